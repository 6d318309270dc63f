// Package blocks holds the pools of fixed-size KV blocks: vLLM's, which
// TensorRT-LLM shares here, its CPU tier, and the reference engine's.
//
// All grow as ids are first used, so an idle pool of any size costs nothing.
package blocks

import (
	"iter"
	"slices"
	"unsafe"

	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// none is the id of no block, page or run.
const none int32 = -1

// index finds the block that holds a prefix in a KV group. A request's neighbouring blocks
// share a page, and an hour's millions of blocks are found, cached and evicted a page at a time.
//
// Several pages can have one key, if several requests computed those places. Where they overlap
// the blocks are duplicates, and the page that is first in their chain has the one that is found.
type index struct {
	blockSize int
	pages     []page
	// blocks holds each page's entries. They stand apart, so that going through the pages reads little memory.
	blocks  [][pageSize]int32
	buckets []int32 // a power of two of them, each the first page of a chain
	spare   []int32
	// slots tells where each block was last entered, which may be out of date.
	slots []slot
}

type pageKey struct {
	branchID uint32 // a private branch is made anew for each Path, so only its ID identifies it
	first    int32  // the place of the first entry
	group    int32
}

type page struct {
	pageKey
	next   int32          // in its chain
	branch *prefix.Branch // nil if its blocks cache nothing, and then it is in no chain
	used   mask
	owner  model.Ref
	// twinned says that another page may have the same key.
	twinned bool
	pageUse
}

// slot is an entry of a page.
type slot uint32

func (s slot) page() int32 { return int32(s / pageSize) }
func (s slot) entry() int  { return int(s % pageSize) }

// piece is the entries from to to-1 of a page.
type piece struct {
	page     int32
	from, to int
}

func (c piece) mask() mask { return between(c.from, c.to) }
func (c piece) len() int   { return c.to - c.from }

func (x *index) ids(c piece) []int32 { return x.blocks[c.page][c.from:c.to] }

func keyOf(group int, b *prefix.Branch, place int) pageKey {
	return pageKey{b.ID, int32(place &^ (pageSize - 1)), int32(group)}
}

func newIndex(blockSize, blocks int) index {
	return index{blockSize: blockSize, buckets: []int32{none}, slots: make([]slot, blocks)}
}

// findable returns the entries of a page that are not duplicates.
func (x *index) findable(at int32) mask {
	p := &x.pages[at]
	if !p.twinned {
		return p.used
	}
	return p.used &^ x.cachedBefore(p.pageKey, at)
}

// find returns the blocks from a place along a branch on, as far as they share a page. Its page is none if the first is missing.
func (x *index) find(group int, b *prefix.Branch, place int) piece {
	key, from, earlier := keyOf(group, b, place), int(uint(place)%pageSize), mask(0)
	for at := *x.bucket(key); at != none; at = x.pages[at].next {
		if p := &x.pages[at]; p.pageKey == key {
			if p.used.has(from) {
				return piece{at, from, (p.used &^ earlier).endOf(from)}
			}
			earlier |= p.used
		}
	}
	return piece{none, from, (^earlier).endOf(from)}
}

func (x *index) blockAt(group int, p position) int32 {
	if c := x.find(group, p.branch, p.place); c.page != none {
		return x.ids(c)[0]
	}
	return none
}

// along yields the pieces of a path's places from to to-1, with the place of each. Gaps are pieces of no page.
func (x *index) along(group int, path prefix.Path, from, to int) iter.Seq2[int, piece] {
	return func(yield func(int, piece) bool) {
		for blocks := range path.Blocks(x.blockSize, from, to) {
			for place := blocks.From; place < blocks.To; {
				c := x.find(group, blocks.Branch, place)
				if c.to = min(c.to, c.from+blocks.To-place); !yield(place, c) {
					return
				}
				place += c.len()
			}
		}
	}
}

// Peek appends a group's cached blocks at a path's places from to to-1, up to the first that is missing.
func (x *index) Peek(hits []int32, group int, path prefix.Path, from, to int) []int32 {
	for _, c := range x.along(group, path, from, to) {
		if c.page == none {
			break
		}
		hits = append(hits, x.ids(c)...)
	}
	return hits
}

// CountRun counts the blocks that Peek would append.
func (x *index) CountRun(group int, path prefix.Path, from, to int) int {
	n := 0
	for _, c := range x.along(group, path, from, to) {
		if c.page == none {
			break
		}
		n += c.len()
	}
	return n
}

// locate returns a block's entry. Its page is none if the block is on no page.
func (x *index) locate(id int32) piece {
	s := x.slots[id]
	if at, entry := s.page(), s.entry(); int(at) < len(x.pages) && x.pages[at].used.has(entry) && x.blocks[at][entry] == id {
		return piece{at, entry, entry + 1}
	}
	return piece{none, 0, 1}
}

// lastPiece returns the entries of a table's last blocks, as far as they are neighbours on a page.
func (x *index) lastPiece(table []int32) piece {
	c := x.locate(table[len(table)-1])
	if c.page == none {
		return c
	}
	blocks, most := &x.blocks[c.page], min(c.to-x.pages[c.page].used.startOf(c.to), len(table))
	if most == pageSize && *blocks == [pageSize]int32(table[len(table)-pageSize:]) {
		return piece{c.page, 0, pageSize}
	}
	mine, theirs := table[len(table)-most:], blocks[c.to-most:][:most]
	i := most - 1
	for i > 0 && mine[i-1] == theirs[i-1] {
		i--
	}
	c.from = c.to - most + i
	return c
}

// Key returns the prefix that a block holds, or a nil branch.
func (x *index) Key(id int32) (branch *prefix.Branch, place int32) {
	if int(id) >= len(x.slots) {
		return nil, 0
	}
	c := x.locate(id)
	if c.page == none || x.pages[c.page].branch == nil {
		return nil, 0
	}
	return x.pages[c.page].branch, x.pages[c.page].first + int32(c.from)
}

// add enters blocks at places, from first on, that share a page. It also returns those of
// their entries that other blocks have already, and go on being found for.
func (x *index) add(group int, branch *prefix.Branch, first int, ids []int32, owner model.Ref) (c piece, duplicates mask) {
	key, from := keyOf(group, branch, first), int(uint(first)%pageSize)
	c = piece{none, from, from + len(ids)}
	entries, last, cached := c.mask(), none, mask(0)
	for at := *x.bucket(key); at != none; at = x.pages[at].next {
		last = at
		if p := &x.pages[at]; p.pageKey == key {
			if cached |= p.used; p.used&entries != 0 {
				c.page = none // a page before this one would put the new blocks first
			} else if p.owner == owner {
				c.page = at
			}
		}
	}
	if c.page == none {
		c.page = x.newPage()
		p := &x.pages[c.page]
		p.pageKey, p.branch, p.owner = key, branch, owner
		x.chain(c.page, last)
		if cached != 0 {
			x.markTwins(key)
		}
		if len(x.pages) > len(x.buckets)/bucketsPerPage {
			x.rehash()
		}
	}
	x.enter(c, ids)
	return c, cached & entries
}

func (x *index) enter(c piece, ids []int32) {
	p, slots, first := &x.pages[c.page], x.slots, slot(c.page)*pageSize+slot(c.from)
	p.used |= c.mask()
	copy(x.ids(c), ids)
	for i, id := range ids {
		slots[id] = first + slot(i)
	}
}

// newPage returns a page with no key and no entries.
func (x *index) newPage() int32 {
	if n := len(x.spare); n > 0 {
		at := x.spare[n-1]
		x.spare = x.spare[:n-1]
		return at
	}
	x.pages, x.blocks = append(x.pages, page{pageUse: unusedPage}), append(x.blocks, [pageSize]int32{})
	return int32(len(x.pages) - 1)
}

// remove clears some of a page's entries.
func (x *index) remove(at int32, entries mask) {
	p := &x.pages[at]
	if p.used &^= entries; p.used != 0 {
		return
	}
	if p.branch != nil {
		link := x.bucket(p.pageKey)
		for *link != at {
			link = &x.pages[*link].next
		}
		*link, p.branch, p.twinned = p.next, nil, false
	}
	x.spare = append(x.spare, at)
}

func (x index) clone() index {
	x.pages, x.blocks, x.slots = slices.Clone(x.pages), slices.Clone(x.blocks), slices.Clone(x.slots)
	x.buckets, x.spare = slices.Clone(x.buckets), slices.Clone(x.spare)
	return x
}

func (x *index) bytes() int {
	return len(x.pages)*int(unsafe.Sizeof(page{})) + 4*(len(x.blocks)*pageSize+len(x.buckets)+len(x.slots))
}

// Branches visits the branch of every indexed prefix, some more than once.
func (x *index) Branches(visit func(*prefix.Branch)) {
	for i := range x.pages {
		if b := x.pages[i].branch; b != nil {
			visit(b)
		}
	}
}
