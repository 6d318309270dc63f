package blocks

import (
	"slices"

	"batchscope/engine/internal/record"
	"batchscope/model"
)

// Take appends n blocks from the head of the free queue to table, evicting
// what they cache. There must be that many.
func (p *LRU) Take(table []int32, n int, by model.Ref, step *model.Step) []int32 {
	p.held += n
	if n == 1 {
		if id := p.evictOne(by, step); id != none {
			return append(table, id)
		}
	}
	table = slices.Grow(table, n)
	for ; n > 0 && len(p.front) > 0; n-- {
		table, p.front = append(table, p.front[len(p.front)-1]), p.front[:len(p.front)-1]
	}
	if unused := min(n, int(p.end)-len(p.slots)); unused > 0 {
		for id := range unused {
			table = append(table, int32(len(p.slots)+id))
		}
		p.bringIntoUse(unused)
		n -= unused
	}
	return p.takeQueued(table, n, by, step)
}

// evictOne is what Take nearly always comes to for a decode: the head of the queue is
// cached, and leaves a run that goes on. Otherwise it does nothing and returns none.
func (p *LRU) evictOne(by model.Ref, step *model.Step) int32 {
	if len(p.front) > 0 || len(p.slots) < int(p.end) {
		return none
	}
	head := &p.runs[p.queue.head]
	page, entry := &p.pages[head.page], head.entries.last()
	rest := head.entries &^ only(entry)
	if rest == 0 || page.branch == nil || page.twinned || page.hits != 0 {
		return none
	}
	head.entries, page.used = rest, page.used&^only(entry)
	p.cached, p.keyed = p.cached-1, p.keyed-1
	id := p.blocks[head.page][entry]
	step.Evicted = append(step.Evicted, id)
	record.CacheChange(&step.Cache, false, uint8(page.group), page.branchID, page.first+int32(entry), 1, by)
	return id
}

func (p *LRU) bringIntoUse(n int) {
	p.slots, p.extraRefs = append(p.slots, make([]slot, n)...), append(p.extraRefs, make([]int32, n)...)
}

// takeQueued appends n blocks from the head of the list to a table that has room for them.
func (p *LRU) takeQueued(table []int32, n int, by model.Ref, step *model.Step) []int32 {
	for n > 0 {
		head := &p.runs[p.queue.head]
		from, to := head.entries.lastRange()
		c := piece{head.page, max(from, to-n), to}
		ids := p.ids(c)
		taken := table[len(table):][:len(ids)]
		copyReversed(taken, ids)
		p.takePiece(c, taken, by, step)
		table, n = table[:len(table)+len(ids)], n-len(ids)
	}
	return table
}

// copyReversed is kept apart, where its loop has the registers to itself.
//
//go:noinline
func copyReversed(to, from []int32) {
	to = to[:len(from)]
	for i, j := 0, len(from)-1; i < len(to) && j >= 0; i, j = i+1, j-1 {
		to[i] = from[j]
	}
}

// takePiece takes idle entries, whose blocks are ids, out of the list and off their page.
func (p *LRU) takePiece(c piece, ids []int32, by model.Ref, step *model.Step) {
	page, entries := &p.pages[c.page], c.mask()
	p.dequeue(page, entries)
	if page.branch != nil {
		p.cached, step.Evicted = p.cached-len(ids), append(step.Evicted, ids...)
		p.dropKeys(c, by, step)
	}
	p.remove(c.page, entries)
}

// dropKeys accounts for entries that are about to be removed.
func (p *LRU) dropKeys(c piece, by model.Ref, step *model.Step) {
	page, lost := &p.pages[c.page], c.mask()
	if hits := page.hits & lost; hits != 0 {
		p.truncateMemo(int(page.first) + hits.first())
	}
	if p.keyed -= c.len(); !page.twinned {
		record.CacheChange(&step.Cache, false, uint8(page.group), page.branchID, page.first+int32(c.from), int32(c.len()), by)
		return
	}
	// A prefix stays in the cache as long as a duplicate does.
	for at := *p.bucket(page.pageKey); at != none && lost != 0; at = p.pages[at].next {
		if other := &p.pages[at]; other.pageKey == page.pageKey && other != page {
			lost &^= other.used
		}
	}
	for lost != 0 {
		from, to := lost.lastRange()
		record.CacheChange(&step.Cache, false, uint8(page.group), page.branchID, page.first+int32(from), int32(to-from), by)
		lost &^= between(from, to)
	}
}

// Flush evicts every cached block. They keep their places in the queue.
func (p *LRU) Flush(step *model.Step) {
	listed := 0
	for r := range p.queue.all {
		listed += p.runs[r].entries.count()
	}
	for _, id := range p.takeQueued(make([]int32, 0, listed), listed, model.Nobody, step) {
		p.enqueueEmpty(id)
	}
}
