package sim

import (
	"slices"

	"batchscope/engine/internal/heap"
	"batchscope/engine/internal/sched"
	"batchscope/engine/internal/timing"
	"batchscope/model"
)

// arrivals is how far a State has come through the Shared's requests.
type arrivals struct {
	nextTimed, nextGated int
	// met counts, for a request that waits for others, those that have ended.
	met map[model.Ref]int
	// released holds the requests that now only wait out their delay.
	released heap.Heap[due]
	// frontEnd holds, in order, the requests that were sent and have not reached a scheduler.
	frontEnd []sent
	// hangUps holds the requests whose clients wait only so long.
	hangUps heap.Heap[due]
	arrived int
}

// sent is a request that left its client at atUS and arrives at dueUS.
type sent struct {
	ref         model.Ref
	atUS, dueUS int64
}

func (c *State) expectsArrivals() bool {
	return c.nextTimed < c.Shared.timed.len || c.nextGated < len(c.Shared.gated) || len(c.released)+len(c.frontEnd) > 0
}

func (c *State) timedHead() *model.Request {
	if c.nextTimed == c.Shared.timed.len {
		return nil
	}
	return c.Shared.Roster.Get(c.Shared.timed.at(c.nextTimed))
}

// gatedHead returns the next request at the gate, if the gate is open to it.
func (c *State) gatedHead() *model.Request {
	if c.nextGated == len(c.Shared.gated) {
		return nil
	}
	r := c.Shared.Roster.Get(c.Shared.gated[c.nextGated])
	if c.live.Len()+len(c.released)+len(c.frontEnd) >= r.MaxInFlight {
		return nil
	}
	return r
}

// nextInput returns the time of the next arrival, delivery or command.
func (c *State) nextInput() (atUS int64, ok bool) {
	atUS = Forever
	if r := c.timedHead(); r != nil {
		atUS, ok = r.ArrivalUS, true
	}
	if r := c.gatedHead(); r != nil {
		atUS, ok = min(atUS, r.ArrivalUS), true
	}
	if len(c.released) > 0 {
		atUS, ok = min(atUS, c.released[0].atUS), true
	}
	if len(c.frontEnd) > 0 {
		atUS, ok = min(atUS, c.frontEnd[0].dueUS), true
	}
	if len(c.hangUps) > 0 {
		atUS, ok = min(atUS, c.hangUps[0].atUS), true
	}
	if len(c.transfers) > 0 {
		atUS, ok = min(atUS, c.transfers[0].atUS), true
	}
	if len(c.alarms) > 0 {
		atUS, ok = min(atUS, c.alarms[0].atUS), true
	}
	if future := c.future(); len(future) > 0 {
		atUS, ok = min(atUS, future[0].AtUS), true
	}
	return atUS, ok
}

// takeIn handles all that is due now.
func (c *State) takeIn() {
	for len(c.frontEnd) > 0 && c.frontEnd[0].dueUS <= c.NowUS {
		c.arrive(c.frontEnd[0].ref, c.frontEnd[0].atUS)
		if len(c.frontEnd) > 1 {
			c.frontEnd = c.frontEnd[1:]
		} else {
			c.frontEnd = c.frontEnd[:0] // so that the next request needs no new storage
		}
	}
	now := make([]model.Ref, 0, 8)
	for r := c.timedHead(); r != nil && r.ArrivalUS <= c.NowUS; r = c.timedHead() {
		now = append(now, c.Shared.timed.at(c.nextTimed))
		c.nextTimed++
	}
	for len(c.released) > 0 && c.released[0].atUS <= c.NowUS {
		now = append(now, model.Ref(c.released.Pop().who))
	}
	slices.Sort(now)
	for _, ref := range now {
		c.accept(ref)
	}
	for r := c.gatedHead(); r != nil && r.ArrivalUS <= c.NowUS; r = c.gatedHead() {
		c.nextGated++
		c.accept(c.Shared.gated[c.nextGated-1])
	}
	for len(c.transfers) > 0 && c.transfers[0].atUS <= c.NowUS {
		c.deliver(model.Ref(c.transfers.Pop().who))
	}
	for len(c.alarms) > 0 && c.alarms[0].atUS <= c.NowUS {
		c.wake(c.Ranks[c.alarms.Pop().who])
	}
	c.takeInHangUps()
	for future := c.future(); len(future) > 0 && future[0].AtUS <= c.NowUS; future = future[1:] {
		c.nextCommand++
		c.apply(&future[0])
	}
}

func (c *State) takeInHangUps() {
	for len(c.hangUps) > 0 && c.hangUps[0].atUS <= c.NowUS {
		c.cancel(model.Ref(c.hangUps.Pop().who))
	}
}

// Unstarted returns the record of a request that nothing has happened to.
func Unstarted(ref model.Ref, r *model.Request) model.Result {
	const never = model.Never
	return model.Result{
		Ref: ref, PromptTokens: int32(r.Prompt.Len()),
		ArrivalUS: r.ArrivalUS, AdmittedUS: never, FirstTokenUS: never, EndUS: never, WorstITLUS: never,
		ArrivalStep: never, AdmittedStep: never, FirstTokenStep: never, WorstITLStep: never, EndStep: never,
	}
}

func (c *State) newSeq() *sched.Seq {
	last := len(c.spare) - 1
	if last < 0 {
		return new(sched.Seq)
	}
	s := c.spare[last]
	c.spare = c.spare[:last]
	return s
}

// maxSpare bounds the finished Seqs that are kept for reuse.
const maxSpare = 64

// recycle keeps a finished Seq for a later arrival, unless something may still
// refer to it: a cancel on its way, a step in flight, the other side of a handoff, or SGLang's
// running list, which holds finished requests for another step.
func (c *State) recycle(s *sched.Seq, r *Rank) {
	// One that was preempted with its last token in flight is still in the queue.
	listed := r.traits.KeepsFinished || s.InFlight > 0 || r.cfg.AsyncScheduling && s.Preemptions > 0
	if len(c.spare) < maxSpare && !s.Cancelling && s.Peer == nil && !listed {
		c.spare = append(c.spare, s)
	}
}

// accept takes a request from its client. Its latencies count from now,
// although HTTP and tokenizing keep it from the scheduler for a while.
func (c *State) accept(ref model.Ref) {
	if us := timing.RequestLatencyUS(&c.Config.Prefill); us > 0 {
		c.frontEnd = append(c.frontEnd, sent{ref, c.NowUS, after(c.NowUS, us)})
	} else {
		c.arrive(ref, c.NowUS)
	}
}

func (c *State) arrive(ref model.Ref, sentUS int64) {
	r := c.Shared.Roster.Get(ref)
	s := c.newSeq()
	*s = sched.Seq{}
	s.Result, s.Request, s.Path, s.Order, s.LastTokenUS = Unstarted(ref, r), r, c.Shared.Path(ref), c.arrived, model.Never
	s.Prompt = int(s.PromptTokens)
	s.Len, s.ArrivalUS, s.ArrivalStep = s.Prompt, sentUS, c.Steps
	c.arrived++
	c.ArrivalWaitUS += c.NowUS - sentUS
	c.live.Set(ref, s)
	c.Lives.arrive(c, s)

	s.Rejection = c.Refusal(r)
	switch {
	case s.Rejection != "":
	case c.Config.Disaggregated():
		s = c.beginHandoff(s)
	default:
		c.dispatch(s, model.Aggregated)
	}
	c.Lives.routedTo(s)
	first := c.Ranks[s.Rank]
	first.Totals.Arrived++
	step := first.endsNext()
	step.Arrived = append(step.Arrived, ref)
	if s.Rejection != "" {
		c.end(s, model.Rejected)
	}
	if r.CancelAfterUS != nil {
		c.hangUps.Push(due{max(c.NowUS, after(sentUS, max(*r.CancelAfterUS, 0))), int(ref)})
	}
	if c.cancelOnArrival[ref] {
		delete(c.cancelOnArrival, ref)
		c.cancel(ref)
	}
}

// Refusal says why a request can never run, or is empty.
func (c *State) Refusal(r *model.Request) string {
	if why := c.Ranks[0].Refusal(r); why != "" || !c.Config.Disaggregated() {
		return why
	}
	return c.Ranks[len(c.Ranks)-1].Refusal(r)
}

// dispatch routes a request to a rank of this role, which sees it when it next plans.
func (c *State) dispatch(s *sched.Seq, role model.Role) {
	r := c.route(s, role)
	s.Stage, s.Cluster.Rank, s.Rank = sched.Arriving, r.Index, int32(r.Index)
	if role != model.DecodeRole {
		s.PrefillRank = s.Rank
		s.Cluster.Turn = r.firstAdmissions + r.neverAdmitted
		r.neverAdmitted++
	}
	r.inbox, r.inboxTimesUS = append(r.inbox, s), r.inboxTimesUS+c.NowUS
	c.wake(r)
}

// end closes a request's record and releases those that waited for it.
func (c *State) end(s *sched.Seq, state model.State) {
	r := c.Ranks[s.Rank]
	s.State, s.EndUS, s.EndStep, s.Generated = state, c.NowUS, c.Steps, int32(s.Outputs())
	switch state {
	case model.Finished:
		s.Stopped = s.Outputs() < s.MaxNew
		r.Totals.Completed++
	case model.Cancelled:
		r.Totals.Cancelled++
	case model.Rejected:
		r.Totals.Rejected++
		step := r.endsNext()
		step.Rejected = append(step.Rejected, s.Ref)
	}
	if s.Stage != sched.Unrouted && !s.Received && s.AdmittedUS == model.Never {
		r.neverAdmitted--
	}
	c.live.Set(s.Ref, nil)
	c.keepResult(&s.Result)
	c.Lives.end(c, s)

	for _, ref := range c.Shared.dependents[s.Ref] {
		next := c.Shared.Roster.Get(ref)
		if c.met[ref]++; c.met[ref] == len(next.After) {
			delete(c.met, ref)
			c.released.Push(due{max(after(c.NowUS, next.DelayUS), next.ArrivalUS), int(ref)})
		}
	}
}

// HasEnded reports whether a request has ended by now. A forgotten one has.
func (c *State) HasEnded(ref model.Ref) bool {
	e := c.Shared.entry(ref)
	return e == nil || e.ended > 0 && int(e.ended) <= c.LogLengths.Ended
}

// HasArrived reports whether a request has arrived by now.
func (c *State) HasArrived(ref model.Ref) bool { return c.live.Get(ref) != nil || c.HasEnded(ref) }
