package sim

import (
	"slices"

	"batchscope/engine/internal/sched"
	"batchscope/model"
)

// LifeRecorder tells the lives of some requests as a State runs. A span lasts until the
// next begins, so a life's spans add up to its latency. A nil LifeRecorder does nothing.
type LifeRecorder struct {
	stories map[model.Ref]*Story
	open    []*Story
	// Left counts the requests that have not ended.
	Left int
	// Drain, if set, is handed each span that is complete, and no story keeps it.
	Drain func(model.Ref, *model.Span)
}

// Story is what a LifeRecorder has seen of one request.
type Story struct {
	Spans       []model.Span
	Preemptions []model.PreemptionAt
	Routes      []model.Route
	Keys        []model.KeyComparison
	PassedOver  int

	ref model.Ref
	// seq is the side that holds its record, while it is in flight.
	seq *sched.Seq
	// inStep is the rank whose running step knows of the request, or Never.
	inStep int
	// stepped says that the last span has had a step of its rank.
	stepped bool
	// work is its place in that step, or Never.
	work int
}

// NewLifeRecorder follows requests that have not arrived yet.
func NewLifeRecorder(refs ...model.Ref) *LifeRecorder {
	t := &LifeRecorder{stories: make(map[model.Ref]*Story, len(refs)), Left: len(refs)}
	for _, ref := range refs {
		t.stories[ref] = &Story{ref: ref, inStep: model.Never}
	}
	return t
}

// Story returns a request's story up to now.
func (t *LifeRecorder) Story(c *State, ref model.Ref) *Story {
	story := t.stories[ref]
	if c.live.Get(ref) != nil {
		story.extend(c.NowUS)
	}
	return story
}

// carriesOn reports whether quiet steps would only lengthen the last span of each request that is followed.
func (t *LifeRecorder) carriesOn(c *State, decided *model.Step) bool {
	return t == nil || !slices.ContainsFunc(t.open, func(story *Story) bool {
		activity, why := model.Deferred, &decided.Rest
		if !story.seq.AmongRestOf(decided) {
			why = new(c.deferral(story.seq))
		}
		if story.seq.Stage == sched.Running {
			activity = model.Generating
		}
		// Whoever holds the most is blamed for a lack of blocks, and that changes as they grow.
		return !story.stepped || why.Reason == model.KVCapacity || !story.continues(story.seq, activity, why)
	})
}

// lengthen adds the quiet steps that have just ended to the spans that carry on.
func (t *LifeRecorder) lengthen(c *State, steps int) {
	for i := 0; t != nil && i < len(t.open); i++ {
		span := &t.open[i].Spans[len(t.open[i].Spans)-1]
		if span.ToStep = c.Steps - 1; span.Activity == model.Generating {
			span.Tokens += steps
		}
	}
}

func (t *LifeRecorder) follows(ref model.Ref) bool { return t != nil && t.stories[ref] != nil }

func (t *LifeRecorder) routed(ref model.Ref, route model.Route) {
	t.stories[ref].Routes = append(t.stories[ref].Routes, route)
}

func (t *LifeRecorder) arrive(c *State, s *sched.Seq) {
	if t.follows(s.Ref) {
		t.open = append(t.open, t.stories[s.Ref])
		t.moved(c, s)
		t.stories[s.Ref].Spans[0].StartUS = s.ArrivalUS // it has been on its way since it was sent
	}
}

// routedTo notes which side of a new request goes first, and on which rank it therefore waits.
func (t *LifeRecorder) routedTo(s *sched.Seq) {
	if t.follows(s.Ref) {
		story := t.stories[s.Ref]
		story.seq, story.Spans[0].Rank, s.Cluster.Followed = s, s.Cluster.Rank, true
	}
}

// moved notes that a request is on its way to a rank's next step.
func (t *LifeRecorder) moved(c *State, s *sched.Seq) {
	if !t.follows(s.Ref) {
		return
	}
	story := t.stories[s.Ref]
	for _, side := range []*sched.Seq{s, s.Peer} {
		if side != nil {
			side.Pin()
			side.Cluster.Followed = true
		}
	}
	story.seq, story.inStep = s, model.Never
	if s.Stage == sched.AwaitingKV && !s.Cluster.Delivered {
		story.begin(c, s, model.Deferred, c.deferral(s))
	} else {
		story.begin(c, s, model.Arriving, model.Deferral{Request: s.Ref, By: model.Nobody})
	}
}

// started notes what each request of a rank does from now on: in the step p, or, if that is nil, while the rank is idle.
func (t *LifeRecorder) started(c *State, r *Rank, p *flight) {
	if t == nil || len(t.open) == 0 {
		return
	}
	for _, story := range t.open {
		if story.seq.Cluster.Rank == r.Index {
			story.work = model.Never
		}
	}
	for i := 0; p != nil && i < len(p.Seqs); i++ {
		if s := p.Seqs[i]; s.Cluster.Followed {
			if story := t.stories[s.Ref]; story != nil && story.seq == s {
				story.work = i
			}
		}
	}
	decided := r.decided()
	for _, story := range t.open {
		s := story.seq
		if s.Cluster.Rank != r.Index {
			continue
		}
		if p != nil {
			story.inStep = r.Index
		}
		if story.work == model.Never && story.stepped && s.AmongRestOf(decided) && story.continues(s, model.Deferred, &decided.Rest) {
			continue // as most of a long queue does, step after step
		}
		if why := c.deferral(s); story.work != model.Never {
			activity := [...]model.Activity{model.ComputingPrompt, model.Generating, model.Recomputing}
			story.begin(c, s, activity[p.Scheduled[story.work].Kind], why)
		} else if why.Reason != model.NoReason {
			story.begin(c, s, model.Deferred, why)
		}
	}
}

func (t *LifeRecorder) completed(r *Rank, p *flight) {
	if t == nil {
		return
	}
	t.noteKeys(p)
	for _, story := range t.open {
		if story.inStep != r.Index {
			continue
		}
		story.inStep = model.Never
		if len(story.Spans) > 1 {
			t.drain(story, 1)
		}
		span := &story.Spans[len(story.Spans)-1]
		if span.ToStep = p.Index; !story.stepped {
			span.FromStep, story.stepped = p.Index, true
		}
		story.notePreemption(&p.Step, p.Index)
		if story.work != model.Never {
			story.count(span, &p.Scheduled[story.work], p.Seqs[story.work])
		}
	}
}

func (s *Story) notePreemption(step *model.Step, index int) {
	for _, preemption := range step.Preempted {
		if preemption.Victim == s.ref {
			s.Preemptions = append(s.Preemptions, model.PreemptionAt{Preemption: preemption, Step: index})
		}
	}
}

func (t *LifeRecorder) drain(story *Story, keep int) {
	if t.Drain == nil || len(story.Spans) <= keep {
		return
	}
	complete := len(story.Spans) - keep
	for i := range complete {
		t.Drain(story.ref, &story.Spans[i])
	}
	story.Spans = slices.Delete(story.Spans, 0, complete)
}

func (s *Story) count(span *model.Span, w *model.Work, seq *sched.Seq) {
	if w.Kind == model.Decode {
		span.Tokens += int(w.Emitted)
	} else {
		span.Tokens += int(w.Tokens)
	}
	if n := len(s.Preemptions); n > 0 {
		last := &s.Preemptions[n-1]
		if w.Admitted {
			last.Resumed = int(w.Context)
		}
		if w.Kind == model.Recompute {
			last.Recomputed += min(int(w.Tokens), seq.Lost-int(w.Context))
		}
	}
}

func (t *LifeRecorder) end(c *State, s *sched.Seq) {
	if !t.follows(s.Ref) {
		return
	}
	story := t.stories[s.Ref]
	story.close(c.NowUS)
	// A step planned ahead can have preempted it, and not have completed.
	for ahead, f := range c.Ranks[s.Cluster.Rank].inFlight {
		if len(story.Preemptions) < int(s.Preemptions) && f.Index != c.Steps {
			story.notePreemption(&f.Step, c.Steps+ahead)
		}
	}
	t.drain(story, 0)
	t.open = slices.DeleteFunc(t.open, func(open *Story) bool { return open == story })
	t.Left--
}

// continues reports whether the last span says the same.
func (s *Story) continues(seq *sched.Seq, activity model.Activity, why *model.Deferral) bool {
	if len(s.Spans) == 0 {
		return false
	}
	last := &s.Spans[len(s.Spans)-1]
	return last.Activity == activity && last.Rank == seq.Cluster.Rank &&
		last.Deferral.Reason == why.Reason && last.Deferral.By == why.By && last.Deferral.Setting == why.Setting
}

// begin starts a span, unless the last one says the same.
func (s *Story) begin(c *State, seq *sched.Seq, activity model.Activity, why model.Deferral) {
	s.close(c.NowUS)
	if s.continues(seq, activity, &why) {
		return
	}
	s.stepped = false
	s.Spans = append(s.Spans, model.Span{
		Activity: activity, Deferral: why, Rank: seq.Cluster.Rank,
		FromStep: c.Steps, ToStep: c.Steps, StartUS: c.NowUS,
	})
}

func (s *Story) extend(nowUS int64) {
	if n := len(s.Spans); n > 0 {
		s.Spans[n-1].US = nowUS - s.Spans[n-1].StartUS
	}
}

// close ends the last span, and drops it if it took no time and no step.
func (s *Story) close(nowUS int64) {
	s.extend(nowUS)
	if n := len(s.Spans); n > 0 && s.Spans[n-1].US == 0 && !s.stepped {
		s.Spans, s.stepped = s.Spans[:n-1], true
	}
}
