package stats

import (
	"encoding/binary"
	"maps"
	"slices"

	"batchscope/model"
)

const (
	// Latencies below denseUS, about two seconds, are counted in pages of pageUS counters.
	denseUS = 1 << 21
	pageUS  = 128
)

// Histogram counts latencies to the microsecond. Its size follows how many
// different ones there are, however long the run. The zero value is empty.
type Histogram struct {
	// older and newer hold the counts up to the last Clone. They never change, so clones
	// share them. Most clones only add to newer, which is kept much the shorter.
	older, newer packed
	// pages and sparse hold what was added since.
	pages  []*[pageUS]int32
	sparse map[int64]int64
	added  bool
	// spare holds emptied pages. They are taken out so that the next Clone reads only those in use.
	spare []*[pageUS]int32
}

// Add counts n latencies of one length. A negative n takes some away again.
func (h *Histogram) Add(us, n int64) {
	h.added = true
	if page := uint64(us) / pageUS; page < uint64(len(h.pages)) && h.pages[page] != nil {
		counter := &h.pages[page][uint64(us)%pageUS]
		if sum := int64(*counter) + n; sum == int64(int32(sum)) {
			*counter = int32(sum)
			return
		}
	}
	h.addElsewhere(us, n)
}

func (h *Histogram) addElsewhere(us, n int64) {
	if page := int(us / pageUS); us < denseUS && n == int64(int32(n)) && (page >= len(h.pages) || h.pages[page] == nil) {
		h.pages = append(h.pages, make([]*[pageUS]int32, max(page+1-len(h.pages), 0))...)
		if last := len(h.spare) - 1; last >= 0 {
			h.pages[page], h.spare = h.spare[last], h.spare[:last]
		} else {
			h.pages[page] = new([pageUS]int32)
		}
		h.pages[page][us%pageUS] = int32(n)
		return
	}
	if h.sparse == nil {
		h.sparse = map[int64]int64{}
	}
	h.sparse[us] += n
}

// packed holds counts by rising latency, as varints of the distance from the previous latency and of the count.
type packed []byte

// cursor reads or writes a packed. Unless it is done, it stands at n latencies of us.
type cursor struct {
	data  packed
	us, n int64
	done  bool
}

func (p packed) start() cursor {
	c := cursor{data: p}
	c.next()
	return c
}

func (c *cursor) next() {
	if c.done = len(c.data) == 0; c.done {
		return
	}
	distance, first := binary.Uvarint(c.data)
	n, second := binary.Varint(c.data[first:])
	c.us, c.n, c.data = c.us+int64(distance), n, c.data[first+second:]
}

func (c *cursor) put(us, n int64) {
	if n != 0 {
		c.data, c.us = binary.AppendVarint(binary.AppendUvarint(c.data, uint64(us-c.us)), n), us
	}
}

func merge(p, q packed) packed {
	if len(p) == 0 || len(q) == 0 {
		return append(slices.Clip(p), q...)
	}
	sum := cursor{data: make(packed, 0, len(p)+len(q))}
	for a, b := p.start(), q.start(); !a.done || !b.done; {
		switch {
		case b.done || !a.done && a.us < b.us:
			sum.put(a.us, a.n)
			a.next()
		case a.done || b.us < a.us:
			sum.put(b.us, b.n)
			b.next()
		default:
			sum.put(a.us, a.n+b.n)
			a.next()
			b.next()
		}
	}
	return slices.Clone(sum.data)
}

// pack moves the counts that were added into newer, and that into older once it is long.
func (h *Histogram) pack() {
	if !h.added {
		return
	}
	var dense, sparse cursor
	for i, page := range h.pages {
		if page == nil {
			continue
		}
		for j, n := range page {
			dense.put(int64(i*pageUS+j), int64(n))
		}
		clear(page[:])
		h.pages[i], h.spare = nil, append(h.spare, page)
	}
	for _, us := range slices.Sorted(maps.Keys(h.sparse)) {
		sparse.put(us, h.sparse[us])
	}
	h.newer, h.sparse, h.added = merge(h.newer, merge(dense.data, sparse.data)), nil, false
	if len(h.newer) > len(h.older)/4 {
		h.older, h.newer = merge(h.older, h.newer), nil
	}
}

// Clone returns an independent copy, and the bytes that it keeps alive.
func (h *Histogram) Clone() (Histogram, int) {
	h.pack()
	return Histogram{older: h.older, newer: h.newer}, cap(h.older) + cap(h.newer)
}

// Describe returns the mean and the percentiles.
func (h *Histogram) Describe() model.Distribution {
	h.pack()
	all := merge(h.older, h.newer)
	var count int64
	sum := 0.0
	for u := all.start(); !u.done; u.next() {
		count += u.n
		sum += float64(float64(u.us) * float64(u.n)) // the conversion keeps every processor from fusing the two operations
	}
	// describe asks for rising ranks, so one walk serves them all.
	u, below := all.start(), int64(0)
	return describe(count, sum, func(rank int64) float64 {
		for !u.done && below+u.n < rank {
			below += u.n
			u.next()
		}
		return float64(u.us)
	})
}
