package blocks

import (
	"slices"

	"batchscope/engine/internal/record"
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// LRU is vLLM's BlockPool. Every unreferenced block, cached or empty, stands
// in one free queue, and taking a cached block from its head is the only eviction.
//
// The queue is stored in three parts: front, then the ids never used, then a list.
// The blocks in that list and those with a key are on the index's pages. Any other is held.
type LRU struct {
	index
	first, end int32 // ids that can be handed out
	order      FreeOrder

	front     []int32 // a stack
	queue     list    // of runs
	runs      []run
	spareRuns []int32
	// emptyPage is the page that blocks without a key last went on. It is filled from its end.
	emptyPage int32
	// extraRefs counts each block's references beyond the first.
	extraRefs []int32
	// sharesEmpty says that a block has had two references and no key.
	sharesEmpty bool

	held, cached, keyed int
	memo                memo
	// packed replaces the index and the list in a copy that Pack made.
	packed *packedLRU
}

// FreeOrder says where released blocks that cache nothing join the free queue.
type FreeOrder uint8

// The orders.
const (
	InReleaseOrder      FreeOrder = iota // at the tail, like all others
	EmptyFirst                           // at the head, a table's last block foremost
	EmptyFirstFromStart                  // at the head, a table's first block foremost
)

// NewLRU returns a pool of the ids first to end-1.
func NewLRU(first, end, blockSize int, order FreeOrder) *LRU {
	return &LRU{
		index: newIndex(blockSize, first), first: int32(first), end: int32(end), order: order,
		queue: emptyList, extraRefs: make([]int32, first), memo: memo{of: model.Nobody},
	}
}

// Available returns the length of the free queue.
func (p *LRU) Available() int { return int(p.end-p.first) - p.held }

// Count fills in the number of blocks in each state.
func (p *LRU) Count(into *model.Pool) {
	into.Total, into.Held, into.Cached = int(p.end-p.first), p.held, p.cached
	into.Free, into.Reusable = p.Available()-p.cached, p.keyed
}

// CountIdle counts the cached blocks that no request holds.
func (p *LRU) CountIdle(hits []int32) int {
	idle := 0
	for len(hits) > 0 {
		c := p.lastPiece(hits)
		idle, hits = idle+(c.mask()&^p.pages[c.page].held).count(), hits[:len(hits)-c.len()]
	}
	return idle
}

// BeforeLastGap looks back from a path's place end-1 for places that a group has not
// cached, and returns the first place of the last run of those. There must be one.
func (p *LRU) BeforeLastGap(group int, path prefix.Path, end int) int {
	inGap := false
	for end > 0 {
		branch := path.At(end*p.blockSize - 1)
		key := keyOf(group, branch, end-1)
		first := int(key.first)
		cached, from, to := p.cachedBefore(key, none), max(branch.Start/p.blockSize-first, 0), end-first
		if !inGap {
			to = max(cached.startOf(to), from)
			inGap = to > from
		}
		if inGap {
			if gap := (^cached).startOf(to); gap > from {
				return first + gap
			}
		}
		end = first + from
	}
	return 0
}

// Hold adds a reference to each block of a lookup.
func (p *LRU) Hold(hits []int32) {
	p.forgetLookup()
	for len(hits) > 0 {
		c := p.lastPiece(hits)
		page, entries := &p.pages[c.page], c.mask()
		for entry := range (entries & page.held).backward {
			p.extraRefs[p.blocks[c.page][entry]]++
		}
		idle := entries &^ page.held
		page.held, page.shared = page.held|idle, page.shared|entries&page.held
		p.dequeue(page, idle)
		p.held, p.cached, hits = p.held+idle.count(), p.cached-idle.count(), hits[:len(hits)-c.len()]
	}
}

// Publish gives table[from:to] their keys, after any blocks that have the same.
func (p *LRU) Publish(group int, path prefix.Path, table []int32, from, to int, by model.Ref, step *model.Step) {
	if to == from+1 && p.publishOne(group, path[len(path)-1].Branch, from, table[from], by, step) {
		return
	}
	for blocks := range path.Blocks(p.blockSize, from, to) {
		for place := blocks.From; place < blocks.To; {
			end := min(place&^(pageSize-1)+pageSize, blocks.To)
			p.publishPage(group, blocks.Branch, place, table[place:end], by, step)
			place = end
		}
	}
}

// publishOne is what Publish nearly always comes to for a decode: the block lies on the
// path's last branch, and joins the only page with its key. Otherwise it does nothing and returns false.
func (p *LRU) publishOne(group int, last *prefix.Branch, place int, id int32, by model.Ref, step *model.Step) bool {
	key, entry := keyOf(group, last, place), int(uint(place)%pageSize)
	at := *p.bucket(key)
	if at == none || (place+1)*p.blockSize <= last.Start {
		return false
	}
	page := &p.pages[at]
	if page.pageKey != key || page.owner != by || page.twinned || page.used.has(entry) || p.sharesEmpty {
		return false
	}
	page.used, page.held, p.blocks[at][entry] = page.used|only(entry), page.held|only(entry), id
	p.slots[id], p.keyed = slot(at)*pageSize+slot(entry), p.keyed+1
	record.CacheChange(&step.Cache, true, uint8(group), key.branchID, int32(place), 1, by)
	return true
}

// publishPage keys blocks whose places, from first on, share a page of the index.
func (p *LRU) publishPage(group int, branch *prefix.Branch, first int, ids []int32, by model.Ref, step *model.Step) {
	c, duplicates := p.add(group, branch, first, ids, by)
	page, entries := &p.pages[c.page], c.mask()
	if p.keyed, page.held = p.keyed+len(ids), page.held|entries; p.sharesEmpty {
		page.shared |= entries
	}
	for stored := entries &^ duplicates; stored != 0; {
		from := stored.first()
		to := stored.endOf(from)
		record.CacheChange(&step.Cache, true, uint8(group), branch.ID, page.first+int32(from), int32(to-from), by)
		stored &^= between(from, to)
	}
}

// Unpublish takes their keys from held blocks that will not be computed after all.
func (p *LRU) Unpublish(ids []int32, by model.Ref, step *model.Step) {
	for _, id := range slices.Backward(ids) {
		c := p.locate(id)
		p.dropKeys(c, by, step)
		page := &p.pages[c.page]
		p.sharesEmpty = p.sharesEmpty || p.extraRefs[id] > 0
		page.held, page.shared = page.held&^c.mask(), page.shared&^c.mask()
		p.remove(c.page, c.mask())
	}
}

// Release drops a reference to each block, from the last to the first, so that
// a prompt's end is evicted before its start.
func (p *LRU) Release(table []int32) {
	stacked := len(p.front)
	for len(table) > 0 {
		c := piece{none, 0, len(table)}
		if p.keyed > 0 || p.sharesEmpty {
			c = p.lastPiece(table)
		}
		if c.page == none {
			p.releaseEmpty(table[len(table)-c.len():])
		} else {
			p.releasePiece(c)
		}
		table = table[:len(table)-c.len()]
	}
	if p.order == EmptyFirst {
		slices.Reverse(p.front[stacked:])
	}
}

// releaseEmpty releases blocks that have no key. If those can be shared, it is given one at a time.
func (p *LRU) releaseEmpty(ids []int32) {
	switch {
	case p.sharesEmpty && p.extraRefs[ids[0]] > 0:
		p.extraRefs[ids[0]]--
		return
	case p.order == InReleaseOrder:
		p.enqueueEmpty(ids...)
	default:
		for _, id := range slices.Backward(ids) {
			p.front = append(p.front, id)
		}
	}
	p.held -= len(ids)
}

func (p *LRU) releasePiece(c piece) {
	page, idle := &p.pages[c.page], c.mask()
	for entry := range (idle & page.shared).backward {
		if extra := &p.extraRefs[p.blocks[c.page][entry]]; *extra > 0 {
			*extra--
			idle &^= only(entry)
		}
	}
	if idle != 0 {
		page.held, page.shared = page.held&^idle, page.shared&^idle
		p.held, p.cached = p.held-idle.count(), p.cached+idle.count()
		p.memo.idle += (idle & page.hits).count()
		p.enqueue(c.page, idle)
	}
}

// GiveBack returns blocks that were taken but never written to the head of the
// queue, so that taking them again evicts nothing.
func (p *LRU) GiveBack(ids []int32) {
	for _, id := range slices.Backward(ids) {
		p.front = append(p.front, id)
	}
	p.held -= len(ids)
}
