package sched

import (
	"math"
	"slices"

	"batchscope/model"
)

// Most steps are quiet: every running request decodes, and nobody joins, leaves or is
// preempted. A scheduler can plan a stretch of those without listing their batches,
// and touch a request only in the steps in which its blocks change.

// QuietPlanner is a Scheduler that can plan quiet steps.
type QuietPlanner interface {
	// BeginQuiet reports whether the next steps would decode all of Batch, and leave the queue
	// waiting for the reasons that it has in latest, the last step that was planned. The caller
	// has seen that each of Batch is decoding. p gets the cache queries that every such step makes.
	BeginQuiet(latest *model.Step, p *PendingStep) bool
	// PlanQuiet takes and caches the blocks of the step that comes after ahead others, which
	// the requests' counts do not include yet. If the step might not be quiet, it changes nothing and returns false.
	PlanQuiet(ahead int, p *PendingStep) bool
	// Batch returns the running list without copying it.
	Batch() []*Seq
}

// quietDues tells for each running request after how many quiet steps its blocks next change.
type quietDues struct {
	at   []int
	next int // none is earlier
	// headCanLoseHits says that the head of the queue waits for memory, and has hits that nobody holds.
	headCanLoseHits bool
}

func (q *quietDues) reset(requests int) {
	q.at, q.next = slices.Grow(q.at[:0], requests)[:requests], 0
}

func (b *base) Batch() []*Seq { return b.running }

func (e *paged) BeginQuiet(latest *model.Step, p *PendingStep) bool {
	if e.drafts.on() || len(e.running) > e.cfg.MaxNumBatchedTokens || e.offload != nil && !e.offloadIsQuiet() {
		return false
	}
	e.quiet.headCanLoseHits = false
	if e.waiting.Len() > 0 && (e.KeysDrift() || !e.staysBlocked(latest, p)) {
		return false
	}
	e.quiet.reset(len(e.running))
	for i, s := range e.running {
		e.quiet.at[i] = s.plainUntil - s.Computed
	}
	return true
}

func (e *paged) offloadIsQuiet() bool {
	o := e.offload
	unstored := func(s *Seq) bool { return e.kv.stateOf(s).offered < e.storable(s, s.Target) }
	return len(o.loads)+len(o.stores)+len(o.loaders)+len(o.draining) == 0 && e.rules.StoresPromptsOnly &&
		!slices.ContainsFunc(e.running, unstored)
}

// staysBlocked reports whether decoding cannot change why the queue waits.
func (e *paged) staysBlocked(latest *model.Step, p *PendingStep) bool {
	if len(latest.Deferred) == 0 {
		return true // for slots, the budget or a static batch
	}
	// A window gives blocks back, and a promise shrinks as it is kept.
	if len(latest.Deferred) > 1 || latest.Deferred[0].Reason != model.KVCapacity || e.kv.hybrid || e.neverEvicts() {
		return false
	}
	if latest.Deferred[0].Have != e.kv.pool.Available() {
		return false // a deferred release came after it was planned
	}
	// Ever fewer blocks are available. The head needs as many as before, unless its hits
	// change. A running request must not cache another, and PlanQuiet watches their eviction.
	head := e.waiting.Head()
	if e.offload != nil && !e.offload.tier.Touched(head.Ref, head.Len/e.cfg.BlockSize) {
		return false // looking it up would still reorder the CPU tier
	}
	extends := func(s *Seq) bool { return s.Path.Common(head.Path) >= (s.Keyed+1)*e.cfg.BlockSize }
	e.quiet.headCanLoseHits = e.lookup(head, p).idle > 0
	// What it loses on the GPU it could find on the CPU.
	return (e.offload == nil || !e.quiet.headCanLoseHits) && !slices.ContainsFunc(e.running, extends)
}

func (e *paged) PlanQuiet(ahead int, p *PendingStep) bool {
	q := &e.quiet
	if ahead < q.next {
		return true
	}
	if room := e.kv.pool.Available(); room < len(e.running)*len(e.kv.groups) || q.headCanLoseHits {
		need := 0
		for i, at := range q.at {
			if s := e.running[i]; at <= ahead {
				need += e.kv.blocksToGrow(s, s.Computed+ahead+1)
			}
		}
		// The head needs at most one block less for each hit that it loses, so it stays
		// blocked if every lost hit is a block that is no longer available either.
		if need > room || q.headCanLoseHits && !e.kv.pool.EvictsHitsFromEnd(need) {
			return false
		}
	}
	next := math.MaxInt
	for i, at := range q.at {
		if at <= ahead {
			s := e.running[i]
			e.kv.decodeAhead(s, ahead, p)
			at = s.plainUntil - s.Computed
			q.at[i] = at
		}
		next = min(next, at)
	}
	if q.next = next; q.headCanLoseHits {
		p.Queried, p.QueryHits = 0, 0
		e.lookup(e.waiting.Head(), p)
	}
	return true
}

func (e *sglang) BeginQuiet(latest *model.Step, _ *PendingStep) bool {
	if e.drafts.on() || e.chunked != nil || len(e.prefilled) > 0 ||
		e.waiting.Len() > 0 && (!e.full || latest.Rest.Reason != model.BatchLocked) {
		return false
	}
	e.quiet.reset(len(e.running))
	for i, s := range e.running {
		e.quiet.at[i] = e.Holds(s)*e.cfg.BlockSize - s.Computed
	}
	return true
}

func (e *sglang) PlanQuiet(ahead int, p *PendingStep) bool {
	size, want := e.cfg.BlockSize, 0
	for _, at := range e.quiet.at {
		if at == ahead {
			want++
		}
	}
	if want > e.tree.Available() {
		return false
	}
	e.decayRatio()
	e.tree.Ensure(size*len(e.running), e.running[0].Ref, &p.Step)
	for i := 0; want > 0; i++ {
		if s := e.running[i]; e.quiet.at[i] == ahead {
			s.Table = e.tree.Take(s.Table, 1)
			e.quiet.at[i] += size
			want--
		}
	}
	return true
}
