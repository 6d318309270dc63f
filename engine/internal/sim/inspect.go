package sim

import (
	"iter"
	"slices"

	"batchscope/engine/internal/sched"
	"batchscope/model"
)

// Seq returns the state of a request that has arrived and not ended, or nil.
func (c *State) Seq(ref model.Ref) *sched.Seq { return c.live.Get(ref) }

// Live yields the requests that have arrived and not ended, in no fixed order.
func (c *State) Live() iter.Seq[*sched.Seq] { return c.live.All() }

// InFlight counts the requests that have arrived and not ended.
func (c *State) InFlight() int { return c.live.Len() }

// KeptResults returns the bounds of the records that are kept, counting requests in the order that they ended.
func (c *State) KeptResults() (from, to int) {
	to = min(c.LogLengths.Ended, c.Shared.ended.end)
	return min(c.Shared.ended.first, to), to
}

// ResultAt returns the i-th record, which must be among the KeptResults.
func (c *State) ResultAt(i int) (r model.Result) {
	c.Shared.ended.read(i, &r)
	return r
}

// ResultIndex returns where a request's record is among the KeptResults, if it is.
func (c *State) ResultIndex(ref model.Ref) (i int, ok bool) {
	if c.Shared.Roster.Get(ref) == nil {
		return 0, false
	}
	from, to := c.KeptResults()
	i = int(c.Shared.entry(ref).ended) - 1
	return i, from <= i && i < to
}

// Results yields the records that are kept, from the from-th on. Each is valid until the next.
func (c *State) Results(from int) iter.Seq[*model.Result] {
	return func(yield func(*model.Result) bool) {
		first, end := c.KeptResults()
		var r model.Result
		for i := max(from, first); i < end; i++ {
			if c.Shared.ended.read(i, &r); !yield(&r) {
				return
			}
		}
	}
}

// Result returns the record of any request of the roster.
func (c *State) Result(ref model.Ref) model.Result {
	if s := c.live.Get(ref); s != nil {
		return Record(s)
	}
	r := c.Shared.Roster.Get(ref)
	if r == nil {
		return Unstarted(ref, new(model.Request))
	}
	if i, ended := c.ResultIndex(ref); ended {
		return c.ResultAt(i)
	}
	for i := range slices.Backward(c.justEnded) {
		if c.justEnded[i].Ref == ref {
			return c.justEnded[i]
		}
	}
	return Unstarted(ref, r)
}

// Record returns the record so far of a request that has not ended.
func Record(s *sched.Seq) model.Result {
	r := s.Result
	r.Generated, r.State = int32(s.Outputs()), StateOf(s)
	return r
}

// StateOf returns the state of a request that has not ended.
func StateOf(s *sched.Seq) model.State {
	switch {
	case s.Stage == sched.Running && (s.Written() < s.Len-1 || s.Written() < s.Prompt && !s.Received):
		return model.Prefilling
	case s.Stage == sched.Running:
		return model.Decoding
	case s.Stage == sched.Queued && s.Preemptions > 0:
		return model.Preempted
	case s.Stage != sched.Queued && s.AdmittedUS != model.Never:
		return model.Transferring
	}
	return model.Waiting
}

// Status describes any request of the roster.
func (c *State) Status(ref model.Ref) model.Status {
	status := model.Status{Result: c.Result(ref), Deferral: model.Deferral{Request: ref, By: model.Nobody}}
	s := c.live.Get(ref)
	if s == nil {
		return status
	}
	r := c.Ranks[s.Cluster.Rank]
	status.Computed, status.Blocks, status.Reserved = s.Written(), r.Holds(s), r.Promised(s)
	status.Deferral, status.Cancelling = c.ownDeferral(s), s.Cancelling
	if s.Stage == sched.Queued {
		status.QueuePlace = r.queuePlace(s)
	}
	if s.AdmittedUS == model.Never && !s.Received {
		status.Overtaken = max(r.firstAdmissions-s.Cluster.Turn, 0)
	}
	return status
}

// queuePlace counts from 1. A screen asks for rows that follow each other, so it looks on from the last.
func (r *Rank) queuePlace(s *sched.Seq) int {
	queue := r.Waiting()
	if s.Cancelling { // it was copied to be cancelled, so pointers cannot be compared
		return 1 + slices.IndexFunc(queue, func(other *sched.Seq) bool { return other.Ref == s.Ref })
	}
	const lookBack = 256
	from := min(max(r.lastPlace-lookBack, 0), len(queue))
	if at := slices.Index(queue[from:], s); at >= 0 {
		r.lastPlace = 1 + from + at
	} else {
		r.lastPlace = 1 + slices.Index(queue[:from], s)
	}
	return r.lastPlace
}

// Reason says why a request got no tokens when its rank last planned.
func (c *State) Reason(s *sched.Seq) model.Reason { return c.deferral(s).Reason }

// ownDeferral is deferral with the request's own figures, where it shares a reason with the rest of a long queue.
func (c *State) ownDeferral(s *sched.Seq) model.Deferral {
	r, why := c.Ranks[s.Cluster.Rank], c.deferral(s)
	if rest := r.decided().Rest; why.Reason == rest.Reason && why.Need == rest.Need {
		return sched.OwnNeed(r.Scheduler, s, why)
	}
	return why
}

func (c *State) deferral(s *sched.Seq) model.Deferral {
	r := c.Ranks[s.Cluster.Rank]
	why := model.Deferral{By: model.Nobody}
	switch {
	case s.Stage == sched.Queued || s.Stage == sched.Running:
		why = s.DeferralIn(r.decided())
	case s.Stage == sched.Arriving && !s.Received && r.cfg.AsyncScheduling && r.tooLate(c):
		why = sched.TooLate(s)
	case s.Stage == sched.Reserving && s == r.reserving.Head():
		why = r.whyUnreserved
	case s.Stage == sched.Reserving:
		why = sched.BehindOf(r.reserving.Head(), r.whyUnreserved)
	case s.Stage == sched.AwaitingKV && s.Cluster.Delivered && r.whyInactive.Reason != model.NoReason:
		why = r.whyInactive
	case StateOf(s) == model.Transferring:
		why.Reason, why.Setting = model.InTransfer, "kv_transfer_bandwidth"
	}
	why.Request = s.Ref
	return why
}

// Lists returns a rank's unfinished requests in the order of the screen: those
// that are admitted or in a handoff, the queue, and those that the scheduler
// has not been given.
func (c *State) Lists(r *Rank) (active, queue, outside []*sched.Seq) {
	for _, list := range [][]*sched.Seq{r.Running(), r.Parked()} {
		for _, s := range list {
			if c.live.Get(s.Ref) != nil {
				active = append(active, s)
			}
		}
	}
	outside = append(outside, r.reserving.All()...)
	return active, r.Waiting(), append(outside, r.inbox...)
}

// Glance returns a rank's figures.
func (c *State) Glance(r *Rank) model.Rank {
	running, waiting := r.Counts()
	ratio, _ := sched.Latch(r.Scheduler)
	waitingFor := c.waitingNow(r)
	var cpu model.CPUPool
	if r.Tier != nil {
		r.Tier.Count(&cpu)
	}
	return model.Rank{
		Worker: r.Worker, DPRank: r.DPRank, Role: r.Role, Pool: r.Pool(), CPU: cpu,
		Running: running, Waiting: waiting + len(r.inbox) + r.reserving.Len(),
		BatchTokens: r.Last.Tokens(), BatchSeqs: len(r.Last.Scheduled),
		Transfers: len(r.Parked()), Binding: r.binding(), Totals: r.Totals, NewTokenRatio: ratio,
		WaitingFor: waitingFor, WaitingBy: [model.NumReasons]int(waitingFor[:]),
		MidPass: r.midPass(), Idle: c.Idle(r),
	}
}

// Totals adds up the ranks' totals.
func (c *State) Totals() model.Totals {
	var sum model.Totals
	for _, r := range c.Ranks {
		t := &r.Totals
		sum.Steps += t.Steps
		sum.Arrived += t.Arrived
		sum.Completed += t.Completed
		sum.Cancelled += t.Cancelled
		sum.Rejected += t.Rejected
		sum.Preemptions += t.Preemptions
		sum.EvictedBlocks += t.EvictedBlocks
		sum.PromptTokens += t.PromptTokens
		sum.CachedTokens += t.CachedTokens
		sum.ResumedTokens += t.ResumedTokens
		sum.QueriedTokens += t.QueriedTokens
		sum.QueryHitTokens += t.QueryHitTokens
		sum.ComputedTokens += t.ComputedTokens
		sum.RecomputedTokens += t.RecomputedTokens
		sum.OutputTokens += t.OutputTokens
		sum.Decodes += t.Decodes
		sum.Drafts += t.Drafts
		sum.AcceptedDrafts += t.AcceptedDrafts
		sum.DiscardedTokens += t.DiscardedTokens
		sum.CPUTokens += t.CPUTokens
		sum.LoadedBlocks += t.LoadedBlocks
		sum.StoredBlocks += t.StoredBlocks
	}
	return sum
}

func (r *Rank) midPass() bool {
	step := r.Planned()
	return step != nil && len(step.Scheduled)+len(step.Preempted)+len(step.Loads) > 0
}

// tooLate reports whether a rank has planned a step that has not begun, which an arrival therefore misses.
func (r *Rank) tooLate(c *State) bool {
	step := r.Planned()
	return step != nil && step.StartUS >= c.NowUS
}

// Idle is as in model.Rank.
func (c *State) Idle(r *Rank) bool {
	return r.Last.Index != model.Never && r.Last.EndUS < c.MakespanUS && !r.Last.Stalled && !r.midPass()
}
