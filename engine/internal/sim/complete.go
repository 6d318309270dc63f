package sim

import (
	"slices"

	"batchscope/engine/internal/sched"
	"batchscope/model"
)

// A spike is a gap of over spikeFactor times the moving mean of about the last spikeMemory steps.
const (
	spikeFactor = 3
	spikeMemory = 32
)

// complete ends a rank's oldest step in flight: tokens appear, requests finish, and the step is returned.
func (c *State) complete(r *Rank) *model.Step {
	if r.cfg.AsyncScheduling && r.traits.CancelsInFlight {
		c.cancelInFlight(r)
	}
	p := r.inFlight[0]
	p.Index = c.Steps
	c.countTokens(r, p)

	r.CountPool(&p.Pool)
	p.PeakAllocated = p.Pool.Held + p.Pool.Cached
	planned := len(p.Cache)
	r.Complete(&p.PendingStep)
	r.CountPool(&p.Pool)
	if r.Tier != nil {
		r.Tier.Count(&p.CPU)
	}
	p.Running, p.Waiting = r.Counts()
	c.reportCache(r, p, planned)
	c.Lives.completed(r, p)
	for _, s := range p.Done {
		c.finish(r, p, s)
	}
	c.tally(r, p)
	if p.Stalled {
		r.stalled = true
		c.stalled++
	}

	c.Steps++
	c.Returned++
	c.MakespanUS = c.NowUS
	r.Previous.remember(r.Last)
	r.spare, r.done, r.Last = append(r.spare, r.done), p, &p.Step
	r.foundNothing = false
	if w := c.retire(r); !p.Stalled || w.end-w.first > 1 {
		c.wake(r)
	}
	return r.Last
}

// completeSilently ends a step that only collects copies.
func (c *State) completeSilently(r *Rank) {
	p := r.inFlight[0]
	r.Complete(&p.PendingStep)
	r.spare, c.DecidedUS = append(r.spare, p), c.NowUS
	c.retire(r)
	c.wake(r)
}

// retire takes a rank's oldest step out of flight, and returns the rank's worker.
func (c *State) retire(r *Rank) *worker {
	r.inFlight = slices.Delete(r.inFlight, 0, 1)
	w := &c.workers[r.Worker]
	w.busy--
	if w.busy == 0 {
		w.completed++
	}
	return w
}

// cancelInFlight applies the cancels that have come by the end of the running step
// before that step completes, as vLLM's engine core does (_process_aborts_queue).
func (c *State) cancelInFlight(r *Rank) {
	// A command dated this very moment may have been given after the step was shown,
	// and must not change it. A request's own time to hang up was known beforehand.
	c.takeInHangUps()
	for i, future := 0, c.future(); i < len(future) && future[i].AtUS <= c.NowUS; i++ {
		if future[i].implied && c.live.Get(future[i].ref) != nil {
			c.cancel(future[i].ref)
		}
	}
	r.orders = slices.DeleteFunc(r.orders, func(o order) bool {
		joined := o.kind == cancel && o.seq.Stage != sched.Arriving
		if joined {
			c.withdraw(r, o.seq)
		}
		return joined
	})
}

// reportCache shows the router a completed step's changes to the cache. Those from
// place planned on were made at its completion. If a later step has changed the
// cache already they move to that step, so that the steps tell all changes in order.
func (c *State) reportCache(r *Rank, p *flight, planned int) {
	later := p
	if newest := r.inFlight[len(r.inFlight)-1]; len(r.next.Cache) > 0 {
		later = r.next
	} else if len(newest.Cache) > 0 {
		later = newest
	}
	if later != p {
		later.Cache, p.Cache = append(later.Cache, p.Cache[planned:]...), p.Cache[:planned]
	}
	if c.router.view != nil {
		for _, f := range r.inFlight {
			c.router.observe(r, f)
		}
		c.router.observe(r, r.next)
	}
}

// countTokens gives each scheduled request its tokens.
func (c *State) countTokens(r *Rank, p *flight) {
	startUS, endUS, work := p.StartUS, p.EndUS, p.Scheduled[:len(p.Seqs)]
	duration, plain := endUS-startUS, 0
	for i, s := range p.Seqs {
		if i >= p.Plain && !isPlain(&work[i]) || s.LastTokenUS != startUS || s.Stage != sched.Running {
			c.countWork(r, p, s, &work[i])
			continue
		}
		// Most work is a decode that follows another, and needs no more than this.
		plain++
		s.InFlight--
		s.Placeholders--
		s.Len++
		s.LastTokenUS = endUS
		if duration > s.WorstITLUS {
			s.WorstITLUS, s.WorstITLStep = duration, p.Index
		}
		if s.Len >= s.Target {
			p.Done = append(p.Done, s)
		}
	}
	if plain > 0 {
		c.addGaps(duration, plain)
		p.ITLUS = max(p.ITLUS, duration)
	}
	p.Emitted += plain
	r.Totals.Decodes += int64(plain)
	r.Totals.ComputedTokens += int64(plain)
}

func isPlain(w *model.Work) bool {
	return w.Kind == model.Decode && w.Emitted == 1 && !w.Admitted && w.Drafts == 0
}

func (c *State) countWork(r *Rank, p *flight, s *sched.Seq, w *model.Work) {
	t := &r.Totals
	s.InFlight -= int(w.Tokens) + int(w.Drafts)
	t.ComputedTokens += int64(w.Tokens)
	if w.Admitted && s.Stage != sched.Gone {
		r.countAdmission(p, s, w)
	}
	if w.Kind == model.Recompute {
		again := min(w.Tokens, int32(s.Lost)-w.Context)
		s.Recomputed += again
		t.RecomputedTokens += int64(again)
	}
	switch {
	case s.Stage == sched.Gone || s.Retracted:
		w.Discarded, w.Emitted = true, 0
		t.DiscardedTokens += int64(w.Tokens)
	case w.Emitted > 0:
		c.emit(r, p, s, w)
		if s.Len >= s.Target {
			p.Done = append(p.Done, s)
		}
	case s.Stage == sched.Running && s.Len >= s.Target && int(w.Context+w.Tokens) >= s.Prompt:
		p.Done = append(p.Done, s) // it has no output, and ends with its prompt
	}
	// Drafts that were in flight when it was preempted counted as computed.
	s.Lost = min(s.Lost, s.Len)
}

func (r *Rank) countAdmission(p *flight, s *sched.Seq, w *model.Work) {
	t := &r.Totals
	if s.AdmittedUS != model.Never {
		t.ResumedTokens += int64(w.Context)
		return
	}
	s.AdmittedUS, s.AdmittedStep, s.CachedTokens, s.CPUTokens = p.StartUS, p.Index, w.Context, w.FromCPU
	s.Overtaken = max(r.firstAdmissions-s.Cluster.Turn, 0)
	r.firstAdmissions++
	r.neverAdmitted--
	t.PromptTokens += int64(s.Prompt)
	t.CachedTokens += int64(w.Context)
	t.CPUTokens += int64(w.FromCPU)
}

// emit appends a step's output to a request, which may have been preempted since the step was planned.
func (c *State) emit(r *Rank, p *flight, s *sched.Seq, w *model.Work) {
	t := &r.Totals
	w.Emitted = uint8(min(int(w.Emitted), s.Target-s.Len))
	accepted := int(w.Emitted) - 1
	if s.Stage == sched.Running {
		s.Placeholders -= 1 + int(w.Drafts)
		s.Computed -= int(w.Drafts) - accepted
	}
	s.Len += 1 + accepted
	p.Emitted += 1 + accepted
	t.Drafts += int64(w.Drafts)
	t.AcceptedDrafts += int64(accepted)
	if w.Kind == model.Decode {
		t.Decodes++
	}
	if s.LastTokenUS == model.Never {
		s.FirstTokenUS, s.FirstTokenStep = p.EndUS, p.Index
		p.TTFTUS = max(p.TTFTUS, s.TTFTUS())
		c.addTTFT(model.Sample{Step: p.Index, Request: s.Ref, US: s.TTFTUS()})
		c.router.prefilled(s, r)
	} else {
		gap := p.EndUS - s.LastTokenUS
		c.addGaps(gap, 1)
		p.ITLUS = max(p.ITLUS, gap)
		if gap > s.WorstITLUS {
			s.WorstITLUS, s.WorstITLStep = gap, p.Index
		}
	}
	s.LastTokenUS = p.EndUS
}

func (c *State) finish(r *Rank, p *flight, s *sched.Seq) {
	if s.Hold {
		c.prefilled(r, p, s)
		return
	}
	p.Finished = append(p.Finished, s.Ref)
	c.router.leave(s, r)
	if s.Aborted {
		c.end(s, model.Cancelled)
	} else {
		c.end(s, model.Finished)
		c.recycle(s, r)
	}
}

// tally adds a completed step to the totals and to the scrubber's marks.
func (c *State) tally(r *Rank, p *flight) {
	t := &r.Totals
	t.Steps++
	t.OutputTokens += int64(p.Emitted)
	t.Preemptions += len(p.Preempted)
	t.EvictedBlocks += len(p.Evicted)
	t.QueriedTokens += int64(p.Queried)
	t.QueryHitTokens += int64(p.QueryHits)
	for _, load := range p.Loads {
		t.LoadedBlocks += int64(len(load.Blocks))
	}
	for _, store := range p.Stores {
		t.StoredBlocks += int64(len(store.Blocks))
	}
	for _, defect := range p.Defects {
		c.countDefect(defect, p.Index)
	}

	held := float64(p.Pool.Held) / float64(p.Pool.Total)
	r.HeldUS += float64(held * float64(p.DurationUS()))
	r.BusyUS += p.DurationUS()
	if held > r.PeakHeld {
		r.PeakHeld = held
	}

	if len(p.Preempted) > 0 {
		c.Shared.Preemptions.put(&c.LogLengths.Preemptions, p.Index)
	}
	if p.ITLUS == model.Never {
		return
	}
	itl := float64(p.ITLUS)
	if c.meanITLUS == 0 {
		c.meanITLUS = itl
	}
	if itl > spikeFactor*c.meanITLUS {
		c.Shared.Spikes.put(&c.LogLengths.Spikes, p.Index)
	}
	c.meanITLUS += (itl - c.meanITLUS) / spikeMemory
}

func (c *State) countDefect(defect model.Defect, step int) {
	c.Defects = slices.Clone(c.Defects)
	if i := slices.IndexFunc(c.Defects, func(d model.DefectCount) bool { return d.Kind == defect.Kind }); i >= 0 {
		c.Defects[i].Count++
	} else {
		c.Defects = append(c.Defects, model.DefectCount{Kind: defect.Kind, Count: 1, FirstStep: step, First: defect})
	}
}
