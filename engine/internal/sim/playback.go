package sim

import (
	"reflect"
	"slices"

	"batchscope/engine/internal/sched"
	"batchscope/internal/config/settings"
	"batchscope/internal/files/steplog"
	"batchscope/model"
)

// A State that plays a real server's log takes from it when requests come and go,
// and when each step is planned and completes. What is decided comes from its one
// rank's scheduler: the log again, or, to compare the two, the simulator's.

// logSource is what a run has of a log.
type logSource struct {
	// log is nil unless it is being played.
	log *steplog.Log
	// inference supplies the reasons that the log lacks. It is nil until one is needed.
	inference *Lockstep
	// inLockstep marks both runs of a Lockstep, and simulatesLog the one where the simulator decides.
	inLockstep, simulatesLog bool
}

// logCursor is how far a State has come through the log.
type logCursor struct {
	nextEvent int
	added     model.Ref
	// running says that the oldest step in flight has begun.
	running bool
}

// playable returns a scenario's log, if the scenario is still the one that it was written under.
func playable(s *model.Scenario, cfg *model.Config) *steplog.Log {
	log, _ := s.Log.(*steplog.Log)
	if log == nil || s.Simulate || len(s.Requests) != len(log.Requests) || len(s.Requests) > 0 && &s.Requests[0] != &log.Requests[0] {
		return nil
	}
	sameCommand := func(a, b model.Command) bool { return a.Kind == b.Kind && a.AtUS == b.AtUS }
	logged, _, err := settings.Resolve(log.Settings)
	logged.SLO = cfg.SLO // objectives only judge a run
	if err != nil || !slices.EqualFunc(s.Commands, log.Commands, sameCommand) || !reflect.DeepEqual(&logged, cfg) {
		return nil
	}
	return log
}

// Origin says where the run's steps come from.
func (w *Shared) Origin() model.Origin {
	switch {
	case w.log != nil:
		return model.FromServer
	case w.Source.Log != nil:
		return model.FromTwin
	}
	return ""
}

// Growing reports whether the run plays a log that its server is still writing.
func (w *Shared) Growing() bool { return w.log != nil && w.log.Growing }

// Extend takes in a later state of the log that is being played, whose requests and events begin with the present ones.
func (w *Shared) Extend(later *model.Scenario) error {
	for i := int(w.NextRef()); i < len(later.Requests); i++ {
		if err := w.check(&later.Requests[i]); err != nil {
			return err
		}
		w.enrol(&later.Requests[i])
	}
	w.log = later.Log.(*steplog.Log)
	w.Source.Log, w.Source.Requests = later.Log, later.Requests
	if w.inference == nil {
		return nil
	}
	return w.inference.extend(later)
}

// usePlayback puts the log in the place of the scheduler, and of the commands that it was made into.
func (c *State) usePlayback() {
	w, r := c.Shared, c.Ranks[0]
	c.nextCommand = w.commands.End()
	if !w.simulatesLog {
		r.Scheduler, r.Tier = sched.NewPlayback(r.cfg, w.log.Header), nil
	}
}

// nextLogged returns the next event, or nil.
func (c *State) nextLogged() *steplog.Event {
	if events := c.Shared.log.Events; c.nextEvent < len(events) && c.Err == nil {
		return &events[c.nextEvent]
	}
	return nil
}

func completes(e *steplog.Event) bool { return e.Kind == steplog.Done || e.Kind == steplog.Cut }

// logEnded reports whether no step can follow.
func (c *State) logEnded() bool {
	log := c.Shared.log
	for i := c.nextEvent; i < len(log.Events) && c.Err == nil; i++ {
		if completes(&log.Events[i]) {
			return false
		}
	}
	return !log.Growing || c.Err != nil
}

// advanceLog is Advance.
func (c *State) advanceLog(untilUS int64) *model.Step {
	for e := c.nextLogged(); e != nil && e.AtUS <= untilUS; e = c.nextLogged() {
		if step := c.play(e); completes(e) {
			return step
		}
	}
	return nil
}

// play does the next event, and returns the step that it plans or completes.
func (c *State) play(e *steplog.Event) (step *model.Step) {
	r := c.Ranks[0]
	playback, _ := r.Scheduler.(*sched.Playback)
	if playback != nil {
		playback.Cue(e, c.Seq)
	}
	// A step that was planned ahead begins as the one before it ends. If the server plans
	// at that moment, the step begins with that plan, once the arrivals have been taken in.
	if e.Kind != steplog.Add && e.Kind != steplog.Plan && !c.running && len(r.inFlight) > 0 {
		c.resume(r)
	}
	c.nextEvent++
	c.NowUS, c.DecidedUS = e.AtUS, e.AtUS
	switch e.Kind {
	case steplog.Add:
		c.addLogged()
	case steplog.Plan:
		step = c.planLogged(r, playback)
	case steplog.Between:
		c.applyLogged(r, e, playback)
	default:
		step = c.completeLogged(r, e, playback)
	}
	if playback != nil && playback.Fault != nil {
		c.Err = playback.Fault
	}
	return step
}

func (c *State) addLogged() {
	sentUS := c.Shared.Roster.Get(c.added).ArrivalUS
	c.arrive(c.added, sentUS)
	// vLLM breaks ties of priority by when the front end got a request.
	if s := c.live.Get(c.added); s != nil {
		s.Order = int(sentUS)
	}
	c.added++
}

// resume gives the scheduler its arrivals, and lets the oldest step in flight begin unless it has.
func (c *State) resume(r *Rank) {
	c.catchUp(r)
	c.noteWaits(r)
	if !c.running && len(r.inFlight) > 0 {
		c.running, r.inFlight[0].StartUS = true, c.NowUS
		c.Lives.started(c, r, r.inFlight[0])
	}
}

func (c *State) planLogged(r *Rank, playback *sched.Playback) *model.Step {
	c.resume(r)
	p := r.next
	r.plans++
	p.Rank, p.Serial, p.Overlaps, p.PlannedUS, p.StartUS, p.EndUS = r.Index, r.plans, len(r.inFlight) > 0, c.NowUS, c.NowUS, c.NowUS
	p.ClearDeferrals()
	r.Plan(&p.PendingStep)
	p.Stalled = false // the log goes on, whatever the simulator makes of it
	if playback != nil && playback.Fault == nil && p.LacksReasons() {
		if simulated := c.Shared.inferredStep(r.plans - 1); simulated != nil {
			p.AdoptReasons(simulated, c.Seq)
		}
	}
	c.listQueue(r, p)
	p.Dispatch()
	r.next, r.inFlight = r.newFlight(), append(r.inFlight, p)
	if !p.Overlaps {
		c.resume(r)
	}
	return &p.Step
}

func (c *State) applyLogged(r *Rank, e *steplog.Event, playback *sched.Playback) {
	c.resume(r)
	for i := range e.Ops {
		switch op := &e.Ops[i]; {
		case op.Kind == steplog.Reset:
			r.Flush(&r.next.PendingStep)
			r.next.Flushed = true
		case op.Kind == steplog.Abort || op.Kind == steplog.Finish:
			c.abortLogged(r, op.Request)
		case playback != nil:
			playback.Apply(op, &r.next.PendingStep)
		}
	}
	c.resume(r)
}

func (c *State) abortLogged(r *Rank, ref model.Ref) {
	if s := c.live.Get(ref); s != nil {
		c.withdraw(r, s)
	}
}

func (c *State) completeLogged(r *Rank, e *steplog.Event, playback *sched.Playback) *model.Step {
	if len(r.inbox) > 0 {
		c.resume(r)
	}
	p := r.inFlight[0]
	p.EndUS = c.NowUS
	if playback != nil {
		playback.Sample(&p.PendingStep)
	}
	for i := 0; i < len(e.Ops) && playback == nil; i++ {
		// In a log that is being followed, the simulator too learns only now where an output stops.
		if s := c.live.Get(e.Ops[i].Request); e.Ops[i].Kind == steplog.Finish && s != nil {
			s.Target = min(s.Target, s.Len+1)
		}
	}
	c.workers[r.Worker].busy, c.running = 1, false
	step := c.complete(r)
	for i := 0; i < len(e.Ops) && playback == nil; i++ {
		if e.Ops[i].Kind == steplog.Abort {
			c.abortLogged(r, e.Ops[i].Request)
		}
	}
	return step
}
