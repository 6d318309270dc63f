package blocks

import (
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// memo keeps the last lookup. A head of the queue that does not fit is looked
// up again in every step, and its thousands of hits seldom change. The pool
// keeps the memo true: an eviction cuts it short, and a release counts in idle.
type memo struct {
	of   model.Ref
	hits []int32
	// pieces are the entries of the hits, which their pages mark too.
	pieces []piece
	idle   int // hits that nobody holds
}

// Lookup is Peek from the start for the request of, always in the same group.
// It also counts the hits that nobody holds.
// The hits are valid until the next Lookup.
func (p *LRU) Lookup(of model.Ref, group int, path prefix.Path, limit int) (hits []int32, idle int) {
	m := &p.memo
	if m.of != of || len(m.hits) > limit {
		p.forgetLookup()
		m.of = of
	}
	for _, c := range p.along(group, path, len(m.hits), limit) {
		if c.page == none {
			break
		}
		page := &p.pages[c.page]
		page.hits |= c.mask()
		m.hits, m.pieces, m.idle = append(m.hits, p.ids(c)...), append(m.pieces, c), m.idle+(c.mask()&^page.held).count()
	}
	return m.hits, m.idle
}

func (p *LRU) forgetLookup() {
	p.truncateMemo(0)
	p.memo.of = model.Nobody
}

// truncateMemo keeps the first n hits.
func (p *LRU) truncateMemo(n int) {
	for m := &p.memo; len(m.hits) > n; {
		last := &m.pieces[len(m.pieces)-1]
		lost := piece{last.page, max(last.from, last.to-(len(m.hits)-n)), last.to}
		page := &p.pages[lost.page]
		page.hits &^= lost.mask()
		m.hits, m.idle = m.hits[:len(m.hits)-lost.len()], m.idle-(lost.mask()&^page.held).count()
		if last.to = lost.from; last.len() == 0 {
			m.pieces = m.pieces[:len(m.pieces)-1]
		}
	}
}

// EvictsHitsFromEnd reports whether taking n blocks, which must be available, would
// shorten the last Lookup's hits only by those that it evicts.
func (p *LRU) EvictsHitsFromEnd(n int) bool {
	n -= len(p.front) + int(p.end) - len(p.slots)
	hits := len(p.memo.hits)
	for at, entry := range p.queued {
		if n--; n < 0 {
			break
		}
		if page := &p.pages[at]; page.hits.has(entry) {
			if hits--; int(page.first)+entry != hits {
				return false
			}
		}
	}
	return true
}
