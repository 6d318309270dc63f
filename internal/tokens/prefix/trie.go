// Package prefix gives every token prefix an exact integer identity, so that
// caches compare numbers, never tokens, and no hash can collide.
//
// The first request to go where none has gone before founds a Branch with the
// rest of its tokens. Branches are never split: a later request that leaves one
// midway founds another there. A prefix is therefore named for good by the
// branch that holds its last token, and by its length.
package prefix

import (
	"maps"

	"batchscope/model"
)

// Branch is the part of one request's tokens that no earlier request had.
type Branch struct {
	ID     uint32
	Parent *Branch // nil for the empty root of a salt
	// Start and End bound its tokens, as places in the whole sequence.
	Start, End int
	// Founder is the request whose tokens these are; nil for a root.
	Founder *model.Request
	tokens  *reader // at Start; nil if the branch is private
}

// Private reports whether the branch with this ID opens with a token that equals
// no other, so that no request but its founder will ever run along it.
func Private(id uint32) bool { return id%2 == 1 }

// Trie interns token sequences. The zero value is empty.
type Trie struct {
	roots  map[string]*Branch
	forks  map[fork]*Branch
	lastID uint32
}

// fork is the way from one branch into another.
type fork struct {
	from uint32
	at   int32
	next token
}

// Intern adds a request and returns its path.
func (t *Trie) Intern(r *model.Request) Path { return t.Path(r, t.Add(r)) }

// Add enters a request's prompt and output, founding a branch if it needs one.
// It returns the Mark from before, by which Path finds the request again.
func (t *Trie) Add(r *model.Request) (mark uint32) {
	mark = t.Mark()
	if t.roots == nil {
		t.roots, t.forks = map[string]*Branch{}, map[fork]*Branch{}
	}
	if t.roots[r.CacheSalt] == nil {
		t.roots[r.CacheSalt] = &Branch{ID: t.nextID()}
	}
	var few [8]Segment
	path, last, rest := t.follow(few[:0], r, t.Mark())
	at, end := path.Len(), r.Prompt.Len()+r.OutputLen()
	if at == end {
		return mark
	}
	// A private branch only takes its ID: no other request can join it, so it is not kept.
	id := t.nextID()
	if next, comparable := rest.peek(); comparable {
		t.forks[fork{last.ID, int32(at), next}] = &Branch{ID: id, Parent: last, Start: at, End: end, Founder: r, tokens: new(rest)}
	}
	return mark
}

// Path returns the path of a request for which Add returned this mark. A private
// branch is made anew by each call, so branches are compared by ID.
func (t *Trie) Path(r *model.Request, mark uint32) Path {
	end := r.Prompt.Len() + r.OutputLen()
	if end == 0 {
		return nil
	}
	mark = max(mark, t.roots[r.CacheSalt].ID)
	path, last, rest := t.follow(nil, r, mark)
	at := path.Len()
	if at == end {
		return path
	}
	if next, comparable := rest.peek(); comparable {
		return append(path, Segment{t.forks[fork{last.ID, int32(at), next}], end})
	}
	return append(path, Segment{&Branch{ID: mark + 1, Parent: last, Start: at, End: end, Founder: r}, end})
}

// Known returns the path of as much of the request as is already interned.
func (t *Trie) Known(r *model.Request) Path {
	if t.roots[r.CacheSalt] == nil {
		return nil
	}
	path, _, _ := t.follow(nil, r, t.Mark())
	return path
}

// MarkPerBranch is how far the Mark moves when a branch is founded.
const MarkPerBranch = 2

// nextID returns an even ID. The odd one below it is for a private branch.
func (t *Trie) nextID() uint32 {
	t.lastID += MarkPerBranch
	return t.lastID
}

// follow goes along the branches founded up to mark as far as the request's tokens
// do, and appends them to path. It also returns the last one and the tokens that are left.
func (t *Trie) follow(path Path, r *model.Request, mark uint32) (_ Path, last *Branch, rest reader) {
	last, rest = t.roots[r.CacheSalt], newReader(r.Prompt, r.Output)
	end := r.Prompt.Len() + r.OutputLen()
	for at := 0; at < end; {
		next, comparable := rest.peek()
		if !comparable {
			break
		}
		branch := t.forks[fork{last.ID, int32(at), next}]
		if branch == nil || branch.ID > mark {
			break
		}
		theirs := *branch.tokens
		at += match(&rest, &theirs, min(end, branch.End)-at)
		path, last = append(path, Segment{branch, at}), branch
	}
	return path, last, rest
}

// Sweep forgets every branch but those that mark visits, and their ancestors.
// Tokens that come again later get a new identity, so mark must visit every
// branch that a request or a cache still refers to.
func (t *Trie) Sweep(mark func(keep func(*Branch))) {
	kept := map[*Branch]bool{}
	mark(func(b *Branch) {
		for ; b != nil && !kept[b]; b = b.Parent {
			kept[b] = true
		}
	})
	maps.DeleteFunc(t.forks, func(_ fork, b *Branch) bool { return !kept[b] })
	maps.DeleteFunc(t.roots, func(_ string, b *Branch) bool { return !kept[b] })
}

// Mark returns a point that Rewind can go back to.
func (t *Trie) Mark() uint32 { return t.lastID }

// Rewind forgets the branches founded since a Mark, as if their requests had never come.
func (t *Trie) Rewind(mark uint32) {
	maps.DeleteFunc(t.forks, func(_ fork, b *Branch) bool { return b.ID > mark })
	maps.DeleteFunc(t.roots, func(_ string, b *Branch) bool { return b.ID > mark })
	t.lastID = mark
}

// Size returns the number of branches that later requests can join.
func (t *Trie) Size() int { return len(t.forks) + len(t.roots) }

// Tokens returns places from to to-1 of the sequence that the branch ends.
func (b *Branch) Tokens(from, to int) model.Tokens {
	r := b.Founder
	output := r.Output
	if output == nil {
		output = model.Unique(r.MaxNewTokens)
	}
	// A snapshot asks for every node's tokens, so joining first saves thousands of allocations.
	var few [8]model.Run
	if len(r.Prompt)+len(output) <= len(few) {
		return model.Tokens(append(append(few[:0], r.Prompt...), output...)).Slice(from, to)
	}
	prompt := r.Prompt.Len()
	return append(r.Prompt.Slice(from, to), output.Slice(from-prompt, to-prompt)...)
}

// Ancestor returns the branch that holds the token at this place of the
// sequence that b ends.
func (b *Branch) Ancestor(place int) *Branch {
	for b.Start > place {
		b = b.Parent
	}
	return b
}
