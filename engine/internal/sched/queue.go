package sched

import (
	"slices"
	"sort"
)

// chunkSeqs is how many requests Push puts in a chunk. One of twice as many is split.
const chunkSeqs = 128

// Queue is a line of waiting requests. It is kept in chunks, so that an insertion
// moves few of them, and a checkpoint shares the chunks that have not changed.
// A request may be changed only if it came from Head or Pop; see Live.
type Queue struct {
	chunks []chunk // none is empty, unless it is the only one
	// n counts the requests. gone counts those that Remove has marked, which are
	// taken out when they reach the head, so that cancelling needs no search.
	n, gone int
	// live is set once a clone shares any request.
	live *Live
	// flat is what All returns, if it is not empty. It outlasts a Pop, so that a frame need not list a long queue again.
	flat []*Seq
}

type chunk struct {
	seqs []*Seq
	// shared says that other queues hold the same slice. All its Seqs are then shared.
	shared bool
	// What an order has worked out about the whole chunk, or nil: for dfs-weight, and for the reference engine.
	anchor *anchor
	costs  *costBounds
}

// Len returns the number of requests.
func (q *Queue) Len() int { return q.n }

// isGone reports whether Remove was called for a request, or for the copy that replaced it.
func (q *Queue) isGone(s *Seq) bool {
	if q.gone == 0 {
		return false
	}
	if s.shared {
		s = q.live.Get(s.Ref)
	}
	return s == nil || s.Stage == Gone
}

// All returns the requests, head first, for reading until the queue next changes.
func (q *Queue) All() []*Seq {
	if len(q.chunks) == 1 && q.gone == 0 {
		return q.chunks[0].seqs
	}
	if len(q.flat) == 0 {
		q.flat = slices.Grow(q.flat, q.n+q.gone)
		for i := range q.chunks {
			q.flat = append(q.flat, q.chunks[i].seqs...)
		}
		if q.gone > 0 {
			q.flat = slices.DeleteFunc(q.flat, q.isGone)
		}
	}
	return q.flat
}

// edit returns a chunk whose slice may be written to.
func (q *Queue) edit(i int) *chunk {
	q.flat = q.flat[:0]
	return q.chunks[i].edit()
}

func (c *chunk) edit() *chunk {
	if c.shared {
		c.seqs, c.shared = slices.Clone(c.seqs), false
	}
	return c
}

// own returns a request of a chunk for changing.
func (q *Queue) own(i, at int) *Seq {
	s := q.chunks[i].seqs[at]
	if s.shared {
		s = q.live.Own(s.Ref)
		if q.chunks[i].edit().seqs[at] = s; i+at > 0 || q.gone > 0 {
			q.flat = q.flat[:0]
		} else if len(q.flat) > 0 {
			q.flat[0] = s
		}
	}
	return s
}

// Head returns the first request of a queue that is not empty.
func (q *Queue) Head() *Seq {
	for q.isGone(q.chunks[0].seqs[0]) {
		q.gone--
		q.dropHead()
	}
	s := q.own(0, 0)
	s.Pin() // the caller may keep it
	return s
}

// Pop removes and returns the first request.
func (q *Queue) Pop() *Seq {
	s := q.Head()
	if q.n--; len(q.flat) > 0 {
		q.flat = q.flat[1:]
	}
	q.dropHead()
	return s
}

func (q *Queue) dropHead() {
	c := q.chunks[0].edit()
	if c.seqs = slices.Delete(c.seqs, 0, 1); len(c.seqs) == 0 && len(q.chunks) > 1 {
		q.chunks = slices.Delete(q.chunks, 0, 1)
	}
}

// Push adds a request at the tail.
func (q *Queue) Push(s *Seq) {
	last := len(q.chunks) - 1
	if last < 0 || len(q.chunks[last].seqs) >= chunkSeqs || q.chunks[last].anchor != nil && len(q.chunks[last].seqs) > 0 {
		q.chunks, last = append(q.chunks, chunk{}), last+1
	}
	q.insert(last, len(q.chunks[last].seqs), s)
}

// PushFront adds a request at the head.
func (q *Queue) PushFront(s *Seq) {
	if len(q.chunks) == 0 {
		q.chunks = append(q.chunks, chunk{})
	}
	q.insert(0, 0, s)
}

func (q *Queue) insert(i, at int, s *Seq) {
	q.n++
	c := q.edit(i)
	c.seqs, c.anchor, c.costs = slices.Insert(c.seqs, at, s), nil, nil
	if len(c.seqs) >= 2*chunkSeqs {
		second := chunk{seqs: slices.Clone(c.seqs[chunkSeqs:])}
		c.seqs = slices.Delete(c.seqs, chunkSeqs, len(c.seqs))
		q.chunks = slices.Insert(q.chunks, i+1, second)
	}
}

// Remove takes a request out for good. s must be the caller's own.
func (q *Queue) Remove(s *Seq) {
	s.Stage, q.flat = Gone, q.flat[:0]
	q.n--
	q.gone++
	if q.gone > q.n+chunkSeqs {
		q.sweep(len(q.chunks))
	}
}

// sweep takes the removed requests out of the first chunks.
func (q *Queue) sweep(chunks int) {
	for i := 0; i < chunks && q.gone > 0; i++ {
		q.sweepChunk(i)
	}
	q.dropEmpty()
}

func (q *Queue) sweepChunk(i int) {
	if q.gone > 0 && slices.ContainsFunc(q.chunks[i].seqs, q.isGone) {
		c := q.edit(i)
		before := len(c.seqs)
		c.seqs = slices.DeleteFunc(c.seqs, q.isGone)
		q.gone -= before - len(c.seqs)
	}
}

func (q *Queue) dropEmpty() {
	if len(q.chunks) > 1 {
		q.chunks = slices.DeleteFunc(q.chunks, func(c chunk) bool { return len(c.seqs) == 0 })
	}
}

// cutTail removes and returns the last n entries, but for those that are gone. They are only for putting back.
func (q *Queue) cutTail(n int) []*Seq {
	var tail []*Seq
	for n = min(n, q.n+q.gone); n > 0; n-- {
		last := len(q.chunks) - 1
		c := q.edit(last)
		s := c.seqs[len(c.seqs)-1]
		if c.seqs = slices.Delete(c.seqs, len(c.seqs)-1, len(c.seqs)); len(c.seqs) == 0 && last > 0 {
			q.chunks = q.chunks[:last]
		}
		if q.isGone(s) {
			q.gone--
		} else {
			q.n--
			tail = append(tail, s)
		}
	}
	slices.Reverse(tail)
	return tail
}

// Sort sorts the queue stably, given that all but the last fresh to be pushed are in order.
func (q *Queue) Sort(fresh int, compare func(a, b *Seq) int) {
	if q.n < 2 && q.gone == 0 {
		return
	}
	for _, s := range q.cutTail(fresh) {
		i := sort.Search(len(q.chunks)-1, func(i int) bool { return compare(q.chunks[i+1].seqs[0], s) > 0 })
		seqs := q.chunks[i].seqs
		q.insert(i, sort.Search(len(seqs), func(at int) bool { return compare(seqs[at], s) > 0 }), s)
	}
}

// Reorder lets permute rearrange the first n requests, which it must not change.
func (q *Queue) Reorder(n int, permute func([]*Seq)) {
	var seqs []*Seq
	chunks := 0
	for ; chunks < len(q.chunks) && len(seqs) < n; chunks++ {
		q.sweepChunk(chunks)
		seqs = append(seqs, q.chunks[chunks].seqs...)
	}
	permute(seqs[:min(n, len(seqs))])
	for i := range chunks {
		c := q.edit(i)
		seqs, c.anchor, c.costs = seqs[copy(c.seqs, seqs):], nil, nil
	}
	if slices.ContainsFunc(q.chunks[:chunks], func(c chunk) bool { return len(c.seqs) == 0 }) {
		q.dropEmpty()
	}
}

// SortAll sorts the whole queue by a total order.
func (q *Queue) SortAll(compare func(a, b *Seq) int) {
	// The gone ones go too, since a later Sort would meet them out of order.
	q.sweep(len(q.chunks))
	q.Reorder(q.n, func(all []*Seq) { slices.SortFunc(all, compare) })
}

// Clone returns an independent queue. The requests that can be shared are, from now on.
func (q *Queue) Clone(c *Cloner) Queue {
	q.live = c.from
	clone := Queue{chunks: slices.Clone(q.chunks), n: q.n, gone: q.gone, live: c.to}
	for i := range q.chunks {
		original := &q.chunks[i]
		if !original.shared {
			original.shared = c.share(original.seqs)
		}
		if clone.chunks[i].shared = original.shared; !original.shared {
			clone.chunks[i].seqs = c.Seqs(original.seqs)
		}
	}
	c.Bytes += len(q.chunks) * chunkBytes
	return clone
}
