package engine

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"batchscope/engine/internal/sim"
	"batchscope/model"
)

// Tail explains the slowest 1% of the requests that finish in the whole run.
// The step shown does not change.
func (t *Timeline) Tail(progress Progress) (*model.Tail, error) {
	// The answer is waited for, so new ground gets few checkpoints. A seek there keeps some nearby.
	defer t.past.sparingly()()
	c := t.past.restore(len(t.past.list) - 1)
	if err := t.runWhile(c, func() bool { return true }, progress); err != nil {
		return nil, err
	}
	tail := t.slowest(c)
	var refs []model.Ref
	for _, r := range tail.Requests {
		refs = append(refs, r.Ref)
		tail.TotalUS += r.E2EUS()
	}

	c = t.past.restore(t.past.latest(func(c *sim.State) bool { return !slices.ContainsFunc(refs, c.HasArrived) }))
	c.Lives = sim.NewLifeRecorder(refs...)
	var totals spanTotals
	c.Lives.Drain = totals.add
	if err := t.runWhile(c, func() bool { return c.Lives.Left > 0 }, progress); err != nil {
		return nil, err
	}
	tail.ByWhat, tail.ByRequest = totals.shares()
	return tail, nil
}

// slowest picks the slowest 1% of the finished requests whose whole life can be
// replayed. Where the source has measurements, it goes by those.
func (t *Timeline) slowest(c *sim.State) *model.Tail {
	roster := c.Shared.Roster
	isMeasured := func(r *model.Request) bool { return r != nil && r.Measured != nil && r.Measured.E2EUS != model.Never }
	measured := c.Shared.Source.Log == nil && slices.ContainsFunc(roster.Requests, isMeasured)
	latency := func(r *model.Result) int64 {
		if measured {
			return roster.Get(r.Ref).Measured.E2EUS
		}
		return r.E2EUS()
	}
	counts := func(r *model.Result) bool {
		return r.State == model.Finished && !t.past.first().HasArrived(r.Ref) && (!measured || isMeasured(roster.Get(r.Ref)))
	}
	latencies := make([]int64, 0, c.LogLengths.Ended-t.past.first().LogLengths.Ended)
	for r := range c.Results(0) {
		if counts(r) {
			latencies = append(latencies, latency(r))
		}
	}
	slices.Sort(latencies)
	n := (len(latencies) + 99) / 100
	var slowest []model.Result
	for r := range c.Results(0) {
		if counts(r) && latency(r) >= latencies[len(latencies)-n] {
			slowest = append(slowest, *r)
		}
	}
	slices.SortStableFunc(slowest, func(a, b model.Result) int { return cmp.Compare(latency(&b), latency(&a)) })
	tail := &model.Tail{Requests: slices.Clone(slowest[:n]), Origin: t.Origin()}
	for i := 0; i < n && measured; i++ {
		tail.Measured = append(tail.Measured, *roster.Get(slowest[i].Ref).Measured)
	}
	return tail
}

func (t *Timeline) runWhile(c *sim.State, more func() bool, progress Progress) error {
	for more() && t.leap(c, math.MaxInt) != nil {
		if progress.interrupts(c) {
			return ErrInterrupted
		}
	}
	return c.Err
}

// spanKind is what Tail tells spans apart by.
type spanKind struct {
	activity model.Activity
	reason   model.Reason
	by       model.Ref
	setting  string
}

// spanTotals adds up spans by kind. A long queue's spans come in runs of one kind,
// so the latest kind is kept at hand.
type spanTotals struct {
	us       map[spanKind]*int64
	latest   spanKind
	latestUS *int64
}

func (s *spanTotals) add(ref model.Ref, span *model.Span) {
	kind := spanKind{span.Activity, span.Deferral.Reason, span.Deferral.By, span.Deferral.Setting}
	if span.Activity != model.Deferred || kind.by == ref {
		kind.by = model.Nobody
	}
	if s.latestUS == nil || kind != s.latest {
		if s.us == nil {
			s.us = map[spanKind]*int64{}
		}
		if s.us[kind] == nil {
			s.us[kind] = new(int64)
		}
		s.latest, s.latestUS = kind, s.us[kind]
	}
	*s.latestUS += span.US
}

func (s *spanTotals) shares() (byWhat, byRequest []model.TailShare) {
	whats, requests := shares[string]{}, shares[model.Ref]{}
	for kind, us := range s.us {
		span := &model.Span{Activity: kind.activity, Deferral: model.Deferral{Reason: kind.reason, Setting: kind.setting}, US: *us}
		whats.add(span.What(), span, model.Nobody)
		if kind.by != model.Nobody {
			requests.add(kind.by, span, kind.by)
		}
	}
	return whats.largestFirst(), requests.largestFirst()
}

// shares totals spans by a key, and within it by what they were.
type shares[K cmp.Ordered] map[K]map[model.TailShare]int64

func (s shares[K]) add(key K, span *model.Span, by model.Ref) {
	if s[key] == nil {
		s[key] = map[model.TailShare]int64{}
	}
	waiting := span.Activity == model.Deferred || span.Activity == model.Arriving
	s[key][model.TailShare{What: span.What(), Waiting: waiting, Setting: span.Deferral.Setting, By: by}] += span.US
}

// largestFirst returns each key's total under the name of its largest part.
func (s shares[K]) largestFirst() []model.TailShare {
	larger := func(a, b model.TailShare) int {
		return cmp.Or(cmp.Compare(b.US, a.US), cmp.Compare(a.What, b.What), cmp.Compare(a.Setting, b.Setting), cmp.Compare(a.By, b.By))
	}
	var out []model.TailShare
	for parts := range maps.Values(s) {
		var all []model.TailShare
		var total int64
		for part, us := range parts {
			part.US = us
			all, total = append(all, part), total+us
		}
		share := slices.MinFunc(all, larger)
		share.US = total
		out = append(out, share)
	}
	slices.SortFunc(out, larger)
	return out
}
