package sim

import (
	"slices"

	"batchscope/engine/internal/sched"
	"batchscope/engine/internal/timing"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// longestStretch bounds the steps that one Leap skips, so that progress is reported and checkpoints are kept.
const longestStretch = 2048

// Leap is Advance for a caller that does not watch single steps. It first takes in one go the
// quiet steps that come next, as long as fewer than limit steps have then run. Totals, times,
// requests and blocks come out exactly as if each had been run. Only the last steps' own records
// do not: the returned step may lack its blocks, and Previous is that of an earlier one.
func (c *State) Leap(limit int) *model.Step {
	// The steps of a cluster's ranks interleave, and are numbered in that order. A log gives each step its own time.
	if len(c.Ranks) == 1 && c.Shared.log == nil {
		c.skipQuiet(c.Ranks[0], min(limit-c.Steps-1, longestStretch))
	}
	return c.Advance(Forever)
}

// stretch is a run of quiet steps under way.
type stretch struct {
	planner sched.QuietPlanner
	seqs    []*sched.Seq
	// steps counts those that have completed, of which the step worstAt was the longest.
	steps, worstAt int
	worstUS        int64
}

func (c *State) skipQuiet(r *Rank, most int) {
	planner, ok := r.Scheduler.(sched.QuietPlanner)
	if !ok || most <= 0 || !c.betweenSteps(r) {
		return
	}
	untilUS, _ := c.nextInput()
	if untilUS-c.NowUS <= r.quietUS {
		r.quietUS = 0 // it may have been longer than the next would be
		return
	}
	s := stretch{planner: planner, seqs: planner.Batch()}
	context, room := c.quietRoom(r, s.seqs)
	if most = min(most, room); most <= 0 || !c.Lives.carriesOn(c, r.decided()) {
		return
	}
	p := r.newFlight()
	r.spare = append(r.spare, p)
	if planner.BeginQuiet(r.decided(), &p.PendingStep) {
		n := len(s.seqs)
		r.batch = timing.Batch{Decodes: n, DecodeContext: context, Emitters: n, EmitterTokens: context}
		for s.steps < most && c.quietStep(r, &s, p, untilUS) {
			r.batch.DecodeContext += n
			r.batch.EmitterTokens += n
		}
		c.endStretch(r, &s)
	}
}

// betweenSteps reports whether a rank has just completed a step, and has no news for the next.
func (c *State) betweenSteps(r *Rank) bool {
	return len(c.awake) > 0 && c.Err == nil && !c.ListsQueues && r.cfg == c.Config.For(r.Role) &&
		len(r.inbox)+len(r.orders)+len(r.next.Cancelled) == 0 && len(r.inFlight) == traits.StepsInFlight(r.cfg)-1
}

// quietRoom returns how many steps can decode the running requests before one of them
// ends, and the tokens that the first such step attends to. It is 0 unless all are decoding.
func (c *State) quietRoom(r *Rank, seqs []*sched.Seq) (context, steps int) {
	running, waiting := r.Counts()
	if running == 0 || running != len(seqs) {
		return 0, 0
	}
	// A step in flight must be quiet itself, and only a quiet step tells why the queue waits during one.
	ahead, latest := len(r.inFlight), r.decided()
	waits := len(latest.Deferred)+latest.RestCount > 0
	if (ahead > 0 || waiting > 0) && (!onlyDecodes(latest, running) || waits != (waiting > 0) || waits && len(r.Last.Finished) > 0) {
		return 0, 0
	}
	steps = longestStretch
	for _, s := range seqs {
		written := s.Computed - ahead
		if s.InFlight != ahead || written != s.Len-1 || written < s.Lost || s.LastTokenUS != c.NowUS {
			return 0, 0
		}
		context, steps = context+s.Computed+1, min(steps, s.Target-s.Len-1)
	}
	return context, steps
}

func onlyDecodes(step *model.Step, requests int) bool {
	other := func(w model.Work) bool { return w.Kind != model.Decode || w.Admitted }
	return len(step.Scheduled) == requests && len(step.Preempted)+len(step.Defects)+len(step.Loads)+len(step.Stores) == 0 &&
		!slices.ContainsFunc(step.Scheduled, other)
}

// quietStep plans a quiet step into p and completes the oldest in flight, which may be that
// one. It does nothing, and returns false, if something else would happen before that ends.
func (c *State) quietStep(r *Rank, s *stretch, p *flight, untilUS int64) bool {
	us, err := r.price.StepUS(&r.batch)
	done, startUS := p, c.NowUS
	if len(r.inFlight) > 0 {
		done, startUS = r.inFlight[0], r.inFlight[0].EndUS
	}
	if err != nil || us > Forever-startUS {
		return false // an ordinary step reports it
	}
	p.StartUS, p.EndUS, p.Evicted, p.Cache, p.Trimmed = startUS, startUS+us, p.Evicted[:0], p.Cache[:0], p.Trimmed[:0]
	if done.EndUS >= untilUS || !s.planner.PlanQuiet(s.steps, &p.PendingStep) {
		return false
	}
	if r.quietUS = us; s.steps == 0 {
		c.beginWaits(r)
	}

	done.Index, done.Emitted, done.ITLUS = c.Steps, len(s.seqs), done.DurationUS()
	r.CountPool(&done.Pool)
	c.addGaps(done.ITLUS, done.Emitted)
	c.tally(r, done)
	if done.ITLUS > s.worstUS || s.steps == 0 {
		s.worstUS, s.worstAt = done.ITLUS, c.Steps
	}
	s.steps++
	c.Steps++
	c.DecidedUS, c.NowUS, c.MakespanUS = c.NowUS, done.EndUS, done.EndUS
	if done != p {
		// The record in flight now stands for the step just planned.
		done.PlannedUS, done.StartUS, done.EndUS = done.StartUS, p.StartUS, p.EndUS
		done.Evicted, p.Evicted, done.QueryHits = p.Evicted, done.Evicted, p.QueryHits
	}
	return true
}

// beginWaits starts counting the waits of a stretch, which stay the same throughout.
func (c *State) beginWaits(r *Rank) {
	if r.waiters > 0 {
		c.countWaits(r)
	}
	if _, waiting := r.Counts(); waiting > 0 {
		c.noteWaits(r)
	} else if r.waiters > 0 {
		r.waiters, r.waitingBy = 0, [model.MaxReasons]int{}
	}
}

// endStretch gives the requests the tokens of a stretch.
func (c *State) endStretch(r *Rank, s *stretch) {
	if s.steps == 0 {
		return
	}
	for _, seq := range s.seqs {
		seq.Len, seq.Computed, seq.LastTokenUS = seq.Len+s.steps, seq.Computed+s.steps, c.NowUS
		if s.worstUS > seq.WorstITLUS {
			seq.WorstITLUS, seq.WorstITLStep = s.worstUS, s.worstAt
		}
	}
	c.Lives.lengthen(c, s.steps)
	tokens := int64(s.steps * len(s.seqs))
	r.Totals.Decodes += tokens
	r.Totals.ComputedTokens += tokens
	for _, f := range r.inFlight {
		f.PlainContext += f.Plain * s.steps
		for i := range f.Scheduled {
			w := &f.Scheduled[i]
			w.Context, w.BlocksFrom, w.BlocksTo = w.Context+int32(s.steps), 0, 0
		}
		f.Blocks, f.BlockGroups, f.Cache, f.Trimmed = f.Blocks[:0], f.BlockGroups[:0], f.Cache[:0], f.Trimmed[:0]
		f.Index, f.Emitted, f.ITLUS, c.workers[r.Worker].endUS = model.Never, 0, model.Never, f.EndUS
	}
}
