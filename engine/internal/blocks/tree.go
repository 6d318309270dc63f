package blocks

import (
	"cmp"
	"slices"

	"batchscope/engine/internal/tree"
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// A block cache has no tree of its own. This file derives one: a node is a run
// of matchable blocks with one holder count and no fork inside it.

type position struct {
	branch *prefix.Branch
	place  int
}

// before returns the position of the block before this one, which must not be the first.
func (p position) before(blockSize int) position {
	return position{p.branch.Ancestor(p.place*blockSize - 1), p.place - 1}
}

// tree returns the prefix tree of a group's indexed blocks, given their descriptions.
// If newest is not 0, it leaves out all but so many of the branches that are only cached.
func (x *index) tree(group int, blocks []model.Block, newest int) []model.Node {
	pieces := x.parentsFirst(x.shown(group, newest, func(at int32, entry int) bool {
		b := &blocks[x.blocks[at][entry]]
		return b.Refs > 0 || b.Marks&(model.MarkSelected|model.MarkHit) != 0
	}))
	return tree.Flatten(x.drafts(group, pieces, func(c piece) (refs int32, end int) {
		ids := x.ids(c)
		refs, n := blocks[ids[0]].Refs, 1
		for n < len(ids) && blocks[ids[n]].Refs == refs {
			n++
		}
		return refs, c.from + n
	}), blocks)
}

// drafts joins pieces into nodes. holders counts those of a piece's first block, and returns the end of the entries that have as many.
func (x *index) drafts(group int, pieces []piece, holders func(piece) (refs int32, end int)) []tree.Draft {
	forks, size := x.forks(group, pieces), 0
	for _, c := range pieces {
		size += c.len()
	}
	drafts, ids := make([]tree.Draft, 0, len(pieces)/2), make([]int32, 0, size)
	// endedBy gives the node that a block is the last of. Only those can have children.
	endedBy := make(map[int32]int, len(pieces)/2)
	last, lastRefs, lastForks := none, int32(0), false
	for _, c := range pieces {
		for p := &x.pages[c.page]; c.len() > 0; {
			at, parent := position{p.branch, int(p.first) + c.from}, none
			if at.place > 0 {
				parent = x.blockAt(group, at.before(x.blockSize))
			}
			refs, end := holders(c)
			if parent == none || parent != last || lastForks || lastRefs != refs {
				endedBy[last] = len(drafts) - 1
				drafts = append(drafts, newDraft(drafts, endedBy, at, parent, x.blockSize))
				drafts[len(drafts)-1].Node.Refs, drafts[len(drafts)-1].Node.Owner = int(refs), p.owner
			}
			// The node goes on through the piece until a fork or another count of holders.
			end = min(end, (forks[c.page]&c.mask()).first()+1)
			d, run := &drafts[len(drafts)-1], x.blocks[c.page][c.from:end]
			ids = append(ids, run...)
			d.Node.Blocks = ids[len(ids)-len(d.Node.Blocks)-len(run) : len(ids) : len(ids)]
			d.Node.Len, d.Branch = d.Node.Len+len(run)*x.blockSize, p.branch
			last, lastRefs, lastForks, c.from = run[len(run)-1], refs, forks[c.page].has(end-1), end
		}
	}
	return drafts
}

// parentsFirst returns the findable blocks of some pages by branch and place. A branch is founded
// after its parent, so its ID is larger.
func (x *index) parentsFirst(pages []int32) []piece {
	// The keys are copied out, since a sort through the pages mostly waits for memory.
	type keyed struct {
		key uint64
		piece
	}
	order := make([]keyed, 0, len(pages))
	for _, at := range pages {
		p := &x.pages[at]
		for entries := x.findable(at); entries != 0; {
			from, to := entries.lastRange()
			order = append(order, keyed{uint64(p.branchID)<<32 | uint64(int(p.first)+from), piece{at, from, to}})
			entries &^= between(from, to)
		}
	}
	slices.SortFunc(order, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	pieces := make([]piece, len(order))
	for i, o := range order {
		pieces[i] = o.piece
	}
	return pieces
}

// shown returns a group's pages. Unless newest is 0, it keeps only those of so many of the newest branches, of those in
// use, and of their ancestors. A request holds a prefix, so inUse is asked only about a page's first findable entry.
func (x *index) shown(group, newest int, inUse func(page int32, entry int) bool) []int32 {
	pages, branches, kept := make([]int32, 0, len(x.pages)), make([]uint32, 0, len(x.pages)), map[uint32]bool{}
	keep := func(at int32) {
		for b := x.pages[at].branch; b != nil && !kept[b.ID]; b = b.Parent {
			kept[b.ID] = true
		}
	}
	for at := range int32(len(x.pages)) {
		if p := &x.pages[at]; p.branch != nil && int(p.group) == group && x.findable(at) != 0 {
			pages, branches = append(pages, at), append(branches, p.branchID)
			if newest > 0 && inUse(at, x.findable(at).first()) {
				keep(at)
			}
		}
	}
	if newest == 0 || len(pages) == 0 {
		return pages
	}
	oldest := nthLargest(branches, newest)
	for i, at := range pages {
		if branches[i] >= oldest {
			keep(at)
		}
	}
	shown := pages[:0]
	for i, at := range pages {
		if kept[branches[i]] {
			shown = append(shown, at)
		}
	}
	return shown
}

// nthLargest returns the n-th largest of the different ids, or 0 if there are fewer. It sorts only those near the top.
func nthLargest(ids []uint32, n int) uint32 {
	top := int(slices.Max(ids))
	for window := 4 * n; ; window *= 4 {
		near := slices.DeleteFunc(slices.Clone(ids), func(id uint32) bool { return int(id) < top-window })
		slices.Sort(near)
		if near = slices.Compact(near); len(near) >= n {
			return near[len(near)-n]
		}
		if window > top {
			return 0
		}
	}
}

func newDraft(drafts []tree.Draft, endedBy map[int32]int, at position, parent int32, blockSize int) tree.Draft {
	d := tree.Draft{Node: model.Node{Start: at.place * blockSize, Orphan: at.place > 0}, Parent: tree.Root}
	if parent != none {
		d.Parent = endedBy[parent]
		d.Node.Orphan = drafts[d.Parent].Node.Orphan
	}
	return d
}

// forks returns, for each page, the entries that have more than one block after them.
func (x *index) forks(group int, pieces []piece) []mask {
	forks, joined := make([]mask, len(x.pages)), make([]mask, len(x.pages))
	for _, c := range pieces {
		p := &x.pages[c.page]
		first := position{p.branch, int(p.first) + c.from}
		if first.place == 0 || first.place != p.branch.Start/x.blockSize {
			continue
		}
		before := first.before(x.blockSize)
		if parent := x.find(group, before.branch, before.place); parent.page != none {
			entry := only(parent.from)
			if joined[parent.page]&entry != 0 || x.blockAt(group, position{before.branch, first.place}) != none {
				forks[parent.page] |= entry
			}
			joined[parent.page] |= entry
		}
	}
	return forks
}

// Tree returns a group's prefix tree, given the pool's Blocks.
func (p *LRU) Tree(group int, blocks []model.Block, newest int) []model.Node {
	return p.tree(group, blocks, newest)
}

// Tree returns the prefix tree, given the pool's Blocks.
func (p *ReferencePool) Tree(blocks []model.Block, newest int) []model.Node {
	return p.tree(0, blocks, newest)
}

// Outline is Tree without the Blocks: its nodes have no marks, and their owner
// is who computed them. However old, the branches of the blocks in keep are kept.
func (p *LRU) Outline(newest int, keep []int32) []model.Node {
	wanted := make([]mask, len(p.pages))
	for len(keep) > 0 {
		c := p.lastPiece(keep)
		if keep = keep[:len(keep)-c.len()]; c.page != none {
			wanted[c.page] |= c.mask()
		}
	}
	pieces := p.parentsFirst(p.shown(0, newest, func(at int32, entry int) bool { return (wanted[at] | p.pages[at].held).has(entry) }))
	return tree.Flatten(p.drafts(0, pieces, func(c piece) (refs int32, end int) {
		refs, end = p.refs(c.page, c.from), c.from+1
		if refs == p.refs(c.page, c.to-1) { // requests hold prefixes, so all between have as many
			return refs, c.to
		}
		for p.refs(c.page, end) == refs {
			end++
		}
		return refs, end
	}), nil)
}
