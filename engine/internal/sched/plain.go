package sched

import (
	"slices"

	"batchscope/model"
)

// A plain decode computes one token, with no draft, and needs no more room than there is.
// Nearly all work is such, so vLLM's loop serves it without the general tests.

// notePlain sets a decoding request's plainUntil.
func (m *kvManager) notePlain(s *Seq) {
	size := m.cfg.BlockSize
	// Its length is at most one more than its computed tokens.
	s.plainUntil = min(len(s.Table)*size, (s.Keyed+1)*size-1, s.Target-2)
	if m.hybrid {
		s.plainUntil = min(s.plainUntil, s.kv.trimAt)
	}
}

// servePlain schedules the leading requests that only decode, and returns how many
// those are. Even a step in which something happens is mostly made of them.
func (e *paged) servePlain(p *PendingStep, seqs []*Seq) int {
	from := len(p.Scheduled)
	if end := from + len(seqs); end > cap(p.Scheduled) || end > cap(p.Seqs) {
		p.Scheduled, p.Seqs = slices.Grow(p.Scheduled, len(seqs)), slices.Grow(p.Seqs, len(seqs))
	}
	work, n, context := p.Scheduled[from:][:len(seqs)], 0, 0
	for ; n < len(seqs); n++ {
		s, w := seqs[n], &work[n]
		*w = model.Work{}
		w.Request, w.Context, w.Tokens, w.Kind, w.Emitted = s.Ref, int32(s.Computed), 1, model.Decode, 1
		if s.Computed >= s.plainUntil && !e.changeBlocks(p, s, w) {
			break
		}
		context += s.Computed
	}
	if from == 0 {
		p.Plain, p.PlainContext = n, context
	}
	p.Scheduled, p.Seqs = p.Scheduled[:from+n], append(p.Seqs, seqs[:n]...)
	return n
}

// changeBlocks does what a decode does to a request's blocks. It returns false, and does
// nothing, unless the request only decodes, is sure to be owed a token and cannot lack room.
func (e *paged) changeBlocks(p *PendingStep, s *Seq, w *model.Work) bool {
	if s.Computed+1 != s.Len+s.Placeholders || s.Computed < max(s.Prompt, s.Lost) || s.Len+s.Placeholders >= s.Target ||
		e.kv.pool.Available() < len(e.kv.groups) {
		return false
	}
	if e.kv.decodeAhead(s, 0, p) {
		e.kv.report(s, w, p)
	}
	return true
}

// decodeAhead does to a request's blocks what its decode does after ahead more, and reports whether it took any.
func (m *kvManager) decodeAhead(s *Seq, ahead int, p *PendingStep) (grew bool) {
	size, computed := m.cfg.BlockSize, s.Computed+ahead
	if m.hybrid {
		m.trim(s, m.trimmable(s)+ahead, p)
	}
	if grew = computed >= len(s.Table)*size; grew {
		m.grow(s, computed+1, p)
	}
	if known := min(computed+1, s.Len+ahead); known >= (s.Keyed+1)*size {
		m.publishBlocks(s, known, p)
	}
	m.notePlain(s)
	return grew
}
