package sim

import (
	"slices"

	"batchscope/engine/internal/record"
	"batchscope/engine/internal/sched"
	"batchscope/engine/internal/timing"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// Rank is one scheduler in its place in the cluster. It plans only when it is idle or
// a step has just completed: what comes meanwhile waits in inbox and orders.
type Rank struct {
	sched.Scheduler
	// Tier is the scheduler's CPU tier, or nil.
	Tier                  *sched.CPUTier
	Index, Worker, DPRank int
	Role                  model.Role
	// Last is its last completed step, with Index Never before the first.
	Last     *model.Step
	Previous PreviousStep
	Totals   model.Totals
	// HeldUS sums the share of the pool that was held over BusyUS, the time of all its steps.
	HeldUS, PeakHeld float64
	BusyUS           int64

	cfg    *model.WorkerConfig
	traits *traits.Engine
	price  timing.Model
	batch  timing.Batch
	// quietUS is how long the last skipped step took. With less time than that to go, skipping is not tried.
	quietUS int64
	// lastPlace is where in the queue a request was last looked up.
	lastPlace int

	// A step goes from next, which collects news until it is planned, through inFlight,
	// oldest first, to done, which Last points into. Its storage is then spare.
	next, done *flight
	inFlight   []*flight
	spare      []*flight
	// plans counts the steps that have been planned.
	plans int
	// foundNothing says that its latest decisions are in next: it found no step to run.
	foundNothing bool
	stalled      bool

	inbox  []*sched.Seq
	orders []order
	// inboxTimesUS sums the times at which the requests in inbox came.
	inboxTimesUS int64
	handoffs

	// waitingBy counts the requests that have gone without tokens since sinceUS.
	waitingBy [model.MaxReasons]int
	waiters   int
	sinceUS   int64

	firstAdmissions, neverAdmitted int
}

// flight is a step with what its rank keeps about it.
type flight struct {
	sched.PendingStep
	// silent marks a step with no request, which only collects the CPU tier's copies. Nobody is told of it.
	silent bool
	// routerCursor counts the entries of Cache that the router has seen.
	routerCursor int
	// keys holds what a user's keys decided about the requests that a LifeRecorder follows.
	keys []followedKey
}

func (f *flight) clone(c *sched.Cloner) *flight {
	clone := *f
	clone.PendingStep = f.PendingStep.Clone(c)
	return &clone
}

// newFlight returns an empty step.
func (r *Rank) newFlight() *flight {
	var f *flight
	if last := len(r.spare) - 1; last >= 0 {
		f, r.spare = r.spare[last], r.spare[:last]
	} else {
		f = new(flight)
	}
	f.Reset()
	f.Index, f.silent, f.routerCursor = model.Never, false, 0
	return f
}

// Planned returns the newest step that is planned and not completed, or nil.
func (r *Rank) Planned() *model.Step {
	for _, f := range slices.Backward(r.inFlight) {
		if !f.silent {
			return &f.Step
		}
	}
	return nil
}

// endsNext returns the step that will complete next, planned or not.
func (r *Rank) endsNext() *model.Step {
	for _, f := range r.inFlight {
		if !f.silent {
			return &f.Step
		}
	}
	return &r.next.Step
}

// decided returns the step whose decisions are the latest in force.
func (r *Rank) decided() *model.Step {
	if planned := r.Planned(); planned != nil {
		return planned
	}
	if r.foundNothing {
		return &r.next.Step
	}
	return r.Last
}

// order is something that a rank does before it plans again.
type order struct {
	kind orderKind
	seq  *sched.Seq
}

type orderKind uint8

const (
	cancel  orderKind = iota
	release           // free the blocks of a prompt that has been sent
	flush
)

func newRank(index, worker, dp int, role model.Role, cfg *model.WorkerConfig, scheduler sched.Scheduler, price timing.Model) *Rank {
	r := &Rank{
		Scheduler: scheduler, Tier: sched.TierOf(scheduler), Index: index, Worker: worker, DPRank: dp, Role: role,
		cfg: cfg, traits: traits.Of(cfg), price: price,
	}
	r.next, r.done = r.newFlight(), r.newFlight()
	r.Last = &r.done.Step
	return r
}

func (r *Rank) clone(c *sched.Cloner) *Rank {
	d := *r
	d.Scheduler = r.Clone(c)
	d.Tier = sched.TierOf(d.Scheduler)
	d.next, d.done, d.inFlight, d.spare = r.next.clone(c), new(flight), nil, nil
	for _, f := range r.inFlight {
		d.inFlight = append(d.inFlight, f.clone(c))
	}
	d.done.Step = record.Clone(r.Last)
	d.Last, d.Previous.deferred = &d.done.Step, slices.Clone(r.Previous.deferred)
	d.inbox, d.orders = c.Seqs(r.inbox), slices.Clone(r.orders)
	for i := range d.orders {
		d.orders[i].seq = c.Seq(d.orders[i].seq)
	}
	d.reserving, d.delivered = r.reserving.Clone(c), c.Seqs(r.delivered)
	return &d
}

func (c *State) send(r *Rank, o order) {
	r.orders = append(r.orders, o)
	c.wake(r)
}

// catchUp gives a rank's scheduler what has come since it last planned.
func (c *State) catchUp(r *Rank) {
	if r.waiters > 0 {
		c.countWaits(r)
	}
	if cfg := c.Config.For(r.Role); cfg != r.cfg {
		r.cfg = cfg
		r.Configure(cfg)
		c.unstall(r)
	}
	if r.Tier != nil && len(r.inFlight) == 0 {
		r.Tier.CatchUp(c.NowUS)
	}
	if len(r.inbox)+len(r.orders) > 0 {
		c.readMail(r)
	}
	if r.Role == model.DecodeRole {
		c.receive(r)
	}
}

func (c *State) readMail(r *Rank) {
	for _, s := range r.inbox {
		if s.Received {
			s.Stage = sched.Reserving
			r.reserving.Push(s)
			continue
		}
		if len(r.inFlight) > 0 && !r.inFlight[0].silent {
			r.inFlight[0].DeferLate(s)
		}
		r.Add(s)
	}
	c.ArrivalWaitUS += int64(len(r.inbox))*c.NowUS - r.inboxTimesUS
	clear(r.inbox)
	r.inbox, r.inboxTimesUS = r.inbox[:0], 0
	for _, o := range r.orders {
		switch o.kind {
		case flush:
			r.Flush(&r.next.PendingStep)
			r.next.Flushed = true
		case cancel, release:
			c.withdraw(r, o.seq)
		}
	}
	clear(r.orders)
	r.orders = r.orders[:0]
}

// withdraw takes one side of a request off a rank. If that side holds the
// request's record, the request is thereby cancelled.
func (c *State) withdraw(r *Rank, s *sched.Seq) {
	if s.Stage == sched.Gone {
		return
	}
	gone := true
	if s.Stage == sched.Reserving {
		r.reserving.Remove(s)
	} else {
		gone = r.Cancel(s, &r.next.PendingStep)
		if at := slices.Index(r.delivered, s); at >= 0 {
			r.delivered = slices.Delete(r.delivered, at, at+1)
		}
	}
	c.unstall(r)
	if gone {
		c.router.leave(s, r)
	}
	if c.live.Get(s.Ref) == s {
		r.next.Cancelled = append(r.next.Cancelled, s.Ref)
		if gone {
			c.cutTransfer(s)
			c.end(s, model.Cancelled)
		}
	}
}

func (c *State) unstall(r *Rank) {
	if r.stalled {
		r.stalled = false
		c.stalled--
	}
}

// Pool returns the counts of the rank's blocks.
func (r *Rank) Pool() (pool model.Pool) {
	r.CountPool(&pool)
	return pool
}
