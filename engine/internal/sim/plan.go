package sim

import (
	"errors"
	"slices"

	"batchscope/engine/internal/timing"
	"batchscope/model"
)

// startSteps lets each worker that is awake plan.
func (c *State) startSteps() {
	n := len(c.awake)
	if n > 1 {
		slices.Sort(c.awake)
	}
	for i := 0; i < n && c.Err == nil; i++ {
		c.startWorker(&c.workers[c.awake[i]])
	}
	c.awake = c.awake[:copy(c.awake, c.awake[n:])]
}

// startWorker starts a worker's next round of steps, planning it first unless that has
// been done. Under async scheduling it then plans the round after, while that one runs.
func (c *State) startWorker(w *worker) {
	ranks := c.Ranks[w.first:w.end]
	for _, r := range ranks {
		c.catchUp(r)
	}
	if w.planned == w.completed {
		c.planRound(w, c.NowUS)
	}
	for _, r := range ranks {
		c.start(w, r)
	}
	if w.busy > 0 && ranks[0].cfg.AsyncScheduling && c.Err == nil {
		c.planRound(w, w.endUS)
	}
	w.awake = false
}

// start lets a rank's step of the oldest round run, if it has one.
func (c *State) start(w *worker, r *Rank) {
	var running *flight
	if len(r.inFlight) > 0 {
		w.busy++
		c.stepEnds.Push(due{r.inFlight[0].EndUS, r.Index})
		if !r.inFlight[0].silent {
			running = r.inFlight[0]
		}
	} else if r.Tier != nil {
		if us, copying := r.Tier.NextCopyUS(); copying && us > c.NowUS {
			c.alarms.Push(due{us, r.Index})
		}
	}
	c.noteWaits(r)
	c.Lives.started(c, r, running)
}

var errClockOverflow = errors.New("the simulated clock does not fit in 64 bits of microseconds; lower the costs or the arrival times")

// planRound plans a step on each of a worker's ranks. They all end when the slowest does.
func (c *State) planRound(w *worker, startUS int64) {
	var ready [8]*flight
	steps, longest := ready[:0], int64(0)
	for _, r := range c.Ranks[w.first:w.end] {
		p := c.plan(r, startUS)
		if p == nil {
			continue
		}
		us, err := r.duration(p)
		if err != nil {
			c.Err = err
			return
		}
		p.Dispatch()
		steps, longest = append(steps, p), max(longest, us)
	}
	if longest > Forever-startUS {
		c.Err = errClockOverflow
		return
	}
	if len(steps) > 0 {
		w.planned++
		w.endUS = startUS + longest
	}
	for _, p := range steps {
		p.EndUS = w.endUS
	}
}

// plan plans a rank's next step and puts it in flight. It returns nil if there is none.
func (c *State) plan(r *Rank, startUS int64) *flight {
	p, runs := r.next, false
	p.Rank, p.Serial, p.Overlaps, p.PlannedUS, p.StartUS = r.Index, r.plans+1, len(r.inFlight) > 0, c.NowUS, startUS
	running, waiting := r.Counts()
	if !r.stalled {
		p.ClearDeferrals()
		p.ListsAll = c.ListsQueues
		// SGLang's overlap loop still clears out finished requests while their wasted step runs.
		if running+waiting > 0 || p.Overlaps && r.traits.KeepsFinished {
			runs = r.Plan(&p.PendingStep)
		} else if !p.Overlaps {
			r.OnIdle()
		}
		r.foundNothing = !runs
		for _, s := range p.Dropped {
			c.router.leave(s, r)
			c.end(s, model.Rejected)
		}
		p.Dropped = nil
	}
	if r.traits.PublishesAtPlan {
		c.router.observe(r, p)
	}
	switch {
	case runs:
		r.next, p.keys = r.newFlight(), c.Lives.comparedKeys(r, p)
		c.listQueue(r, p)
	case running+waiting == 0 && r.copyDue(startUS):
		serial := p.Serial
		p = r.newFlight()
		p.Serial, p.StartUS, p.silent = serial, startUS, true
	default:
		return nil
	}
	r.plans++
	r.inFlight = append(r.inFlight, p)
	return p
}

func (c *State) listQueue(r *Rank, p *flight) {
	if c.ListsQueues {
		for _, s := range r.Waiting() {
			p.Queue = append(p.Queue, s.Ref)
		}
	}
}

func (r *Rank) copyDue(atUS int64) bool {
	if r.Tier == nil {
		return false
	}
	us, copying := r.Tier.NextCopyUS()
	return copying && us <= atUS
}

// duration prices a planned step. One that schedules nothing still takes the model's
// overhead, unless the scheduler plans ahead and so goes on without waiting for it.
func (r *Rank) duration(p *flight) (int64, error) {
	if p.Stalled || p.silent || len(p.Scheduled) == 0 && r.cfg.AsyncScheduling {
		return 0, nil
	}
	return r.price.StepUS(r.describeBatch(p))
}

// describeBatch sums up a planned step for the timing model.
func (r *Rank) describeBatch(p *flight) *timing.Batch {
	b := &r.batch
	*b = timing.Batch{}
	// Most entries are decodes of one token, which are summed apart to keep the sums in registers.
	plain, plainTokens, work := p.Plain, p.PlainContext+p.Plain, p.Scheduled
	for i := p.Plain; i < len(work); i++ {
		w := &work[i]
		if w.Kind == model.Decode && w.Tokens == 1 && w.Emitted == 1 && w.Drafts == 0 {
			plain, plainTokens = plain+1, plainTokens+int(w.Context)+1
			continue
		}
		tokens, context := int(w.Tokens), int(w.Context)
		if w.Emitted > 0 {
			b.Emitters++
			b.EmitterTokens += context + tokens
		}
		if w.Kind == model.Decode {
			b.Decodes++
			b.DecodeContext += context + 1
			b.Drafts += int(w.Drafts)
			continue
		}
		b.Prefills++
		b.PrefillTokens += tokens
		b.PrefillContext += context
		b.PrefillPairs += int64(tokens) * int64(2*context+tokens+1) / 2
		if ofPrompt := min(tokens, p.Seqs[i].Prompt-context); ofPrompt > 0 {
			b.Prompts++
			b.PromptTokens += ofPrompt
			b.PromptContext += context
		}
	}
	b.Decodes, b.DecodeContext = b.Decodes+plain, b.DecodeContext+plainTokens
	b.Emitters, b.EmitterTokens = b.Emitters+plain, b.EmitterTokens+plainTokens
	return b
}
