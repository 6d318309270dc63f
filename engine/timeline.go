package engine

import (
	"cmp"
	"math"
	"slices"

	"batchscope/engine/internal/sim"
	"batchscope/model"
)

// Timeline is a run that can be shown at any step. It keeps checkpoints within
// a budget of memory, and goes back by restoring one and replaying.
type Timeline struct {
	state
	past   *checkpoints
	nearby nearby
	// explored is the furthest that any replay has come.
	explored frontier
	// furthest is the latest step that has been shown.
	furthest int
	// pastEnd says that the run has gone on past its last step, through
	// commands that led to no other.
	pastEnd bool

	// given is how many of the commands came with the source, and undo lists the
	// runs that the user's actions replaced.
	given int
	undo  []version
	// live is set if this is the view of a live run, whose future is not known.
	live *Live
}

type frontier struct {
	steps    int
	nowUS    int64
	ended    int
	complete bool
}

// NewTimeline returns a timeline before its first step. An error says what is
// wrong with the scenario, which must not change afterwards.
func NewTimeline(s *model.Scenario) (*Timeline, error) {
	core, err := newCore(s)
	if err != nil {
		return nil, err
	}
	return &Timeline{
		state: state{core: core, recent: newRing(len(core.Ranks))},
		past:  newCheckpoints(core), furthest: model.Never, given: len(s.Commands),
	}, nil
}

// DiscardRecords is as for an [Engine]. The timeline also keeps fewer checkpoints.
func (t *Timeline) DiscardRecords() {
	t.core.Shared.DiscardHistory()
	t.past.budget /= 4
}

// advance runs one step of any state of this run, and notes what is new.
func (t *Timeline) advance(c *sim.State) *model.Step { return t.leap(c, 0) }

// leap is advance that first skips quiet steps, as long as at most limit have then run.
func (t *Timeline) leap(c *sim.State, limit int) *model.Step {
	if t.live != nil {
		return t.live.replay(c)
	}
	step := c.Leap(limit)
	if step == nil || c.Steps > t.explored.steps {
		t.explored = frontier{c.Steps, c.MakespanUS, c.LogLengths.Ended, step == nil}
	}
	if step != nil {
		t.past.offer(c)
	}
	return step
}

// Step shows the next step and returns it. The step is valid until the next
// call. It is nil at the end of the run and after an error; see Err.
func (t *Timeline) Step() *model.Step {
	if t.atPresent() {
		return nil
	}
	step := t.advance(t.core)
	t.presentUS, t.pastEnd = 0, step == nil
	if step == nil {
		if t.live != nil {
			t.follow()
		}
		return nil
	}
	t.recent.add(step)
	if t.live == nil {
		t.nearby.offer(t.core, t.core.Steps, t.past)
	}
	t.furthest = max(t.furthest, step.Index)
	return step
}

// Snapshot returns the state right after the step that is shown.
func (t *Timeline) Snapshot(q model.Query) *model.Snapshot {
	snap := t.state.Snapshot(q)
	snap.Live = t.live != nil
	return snap
}

// Summary sums up the run so far, as an [Engine]'s does.
func (t *Timeline) Summary() model.Summary {
	t.past.recoverGaps(t.core)
	return t.state.Summary()
}

// InPast reports whether a later step has been shown.
func (t *Timeline) InPast() bool {
	if t.live != nil {
		return !t.atPresent()
	}
	return t.Position() < t.furthest
}

// firstStep returns the earliest step that can be shown with all its recent past.
func (t *Timeline) firstStep() int {
	if steps := t.past.first().Steps; steps > 0 {
		return min(steps+t.recent.size, t.explored.steps) - 1
	}
	return model.Never
}

// Seek shows a step. One past the end means the end, and [model.Never] the
// state before the first. If it is interrupted, it shows how far it came.
func (t *Timeline) Seek(step int, progress Progress) error {
	step = max(step, t.firstStep())
	if t.live != nil && step >= t.explored.steps {
		t.follow()
		return nil
	}
	if step == t.Position() && !t.pastEnd && !t.atPresent() && !t.lacksRecent() {
		return nil
	}
	// Only the last steps are shown, and so need to be recorded.
	shownFrom := step - t.recent.size + 1
	if t.explored.complete {
		shownFrom = min(shownFrom, t.explored.steps-t.recent.size)
	}
	from := t.nearby.before(shownFrom, t.past.list[t.past.before(shownFrom)])
	if step <= t.Position() || t.core.Steps < from.core.Steps || t.lacksRecent() {
		t.rewind(from)
	}
	err := t.runUnseen(shownFrom, progress)
	for err == nil && t.Position() < step && t.Step() != nil {
		if t.core.Steps == t.explored.steps && progress.interrupts(t.core) {
			err = ErrInterrupted
		}
	}
	if t.live == nil && t.Position() < step && t.lacksRecent() {
		// It stopped sooner than expected, and so began to record too late.
		if err != nil {
			step = t.Position()
		}
		return cmp.Or(t.Seek(step, nil), err)
	}
	return cmp.Or(err, t.Err())
}

// lacksRecent reports whether some of the steps that a snapshot shows were run without being recorded.
func (t *Timeline) lacksRecent() bool {
	return t.recent.to < t.core.Steps || t.recent.from > max(t.core.Steps-t.recent.size, t.past.first().Steps)
}

// runUnseen runs up to a number of steps, or to the end, without recording them.
// Only steps that are new to the timeline can be interrupted, since a replay is short.
func (t *Timeline) runUnseen(steps int, progress Progress) error {
	for t.core.Steps < steps && t.leap(t.core, steps) != nil {
		t.presentUS = 0
		if t.live == nil {
			t.nearby.offer(t.core, steps, t.past)
		}
		if t.core.Steps == t.explored.steps && progress.interrupts(t.core) {
			return ErrInterrupted
		}
	}
	return nil
}

func (t *Timeline) rewind(to checkpoint) {
	if t.atPresent() {
		t.recent = t.live.replayed
	}
	t.core, t.presentUS, t.pastEnd = to.restore(), 0, false
	t.nearby.nextLook = 0
	t.recent.restart(t.core.Steps)
}

// SeekTime shows the last step that ends by this time.
func (t *Timeline) SeekTime(us int64, progress Progress) error {
	early := func(c *sim.State) bool { return c.MakespanUS <= us }
	last, err := t.lastStepWhile(early, progress)
	if err != nil {
		return err
	}
	return t.Seek(last, nil)
}

// SeekRequest shows the first step that ends after a request's arrival.
func (t *Timeline) SeekRequest(ref model.Ref, progress Progress) error {
	if t.core.Shared.Roster.Get(ref) == nil {
		return errUnknownRequest
	}
	last, err := t.lastStepWhile(func(c *sim.State) bool { return !c.HasArrived(ref) }, progress)
	if err != nil {
		return err
	}
	return t.Seek(min(last, math.MaxInt-1)+1, nil)
}

// lastStepWhile returns the last step after which a condition still holds, or
// math.MaxInt if it holds to the end. It must not hold again once it has failed.
func (t *Timeline) lastStepWhile(holds func(*sim.State) bool, progress Progress) (int, error) {
	start := t.past.list[t.past.latest(holds)]
	for _, p := range append(slices.Clip(t.nearby.list), checkpoint{core: t.core}) {
		if p.core.Steps > start.core.Steps && holds(p.core) {
			start = p
		}
	}
	// What is sought is mostly a few steps ahead, as when one run follows another's clock.
	// Further on it leaps, and then goes through the last leap again step by step.
	c := start.restore()
	for leapFrom, held := c.Steps+t.recent.size, c.Steps; ; held = c.Steps {
		limit := 0
		if held >= leapFrom {
			limit = math.MaxInt
		}
		switch {
		case t.leap(c, limit) == nil:
			return math.MaxInt, c.Err
		case holds(c):
			if progress.interrupts(c) {
				return 0, ErrInterrupted
			}
		case c.Steps == held+1:
			return held - 1, nil
		default:
			if err := t.Seek(held-1, nil); err != nil {
				return 0, err
			}
			c, leapFrom = checkpoint{core: t.core}.restore(), math.MaxInt
			progress = nil // the step shown has changed, so the seek must end
		}
	}
}

// Overview describes the part of the run that has been explored. Its lists never
// change, and must not be written to.
func (t *Timeline) Overview() model.Overview {
	w, e := t.core.Shared, t.explored
	o := model.Overview{
		FirstStep: max(t.firstStep(), 0), LastStep: e.steps - 1, LastUS: e.nowUS, Share: 1,
		Complete:    t.live == nil && (e.complete || t.core.Steps == e.steps && t.Ended()),
		Preemptions: w.Preemptions.Range(0, w.Preemptions.End()),
		Spikes:      w.Spikes.Range(0, w.Spikes.End()),
	}
	if !o.Complete && t.live == nil && w.NextRef() > 0 {
		o.Share = float64(e.ended) / float64(w.NextRef())
	}
	return o
}
