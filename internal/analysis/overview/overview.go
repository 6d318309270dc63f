// Package overview sums up a whole run on one time axis, in a bounded amount of
// memory, and finds its worst episodes.
package overview

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"batchscope/engine"
	"batchscope/internal/analysis/report"
	"batchscope/model"
)

// Run is the overview of a run, or of a live run so far. It never changes, and
// may be used from any goroutine.
type Run struct {
	// Steps counts the run's steps, the last of which ends at EndUS.
	Steps int
	EndUS int64
	// Overload is nil unless the run is offered more than it can serve.
	Overload *report.Overload

	config       model.Config
	ranks        int
	noPrefixData bool
	// whole covers the run, and detail the part that Zoom was last asked for.
	whole, detail series
	episodes      func() []Episode
	replay        *replayer
}

// checkEvery is the number of steps between looks at the context.
const checkEvery = 256

// Compute runs a scenario to its end. progress, which may be nil, is told now
// and then the share of the requests that have ended.
func Compute(ctx context.Context, s *model.Scenario, progress func(share float64)) (*Run, error) {
	e, err := engine.New(s)
	if err != nil {
		return nil, err
	}
	e.DiscardRecords()
	c, ended, requests := NewCollector(), 0, max(len(e.Roster().Requests), 1)
	for n := 0; ; n++ {
		advance := e.Leap
		if c.cellUS == 0 { // every step still has a bucket to itself
			advance = e.Step
		}
		step := advance()
		if step == nil {
			break
		}
		c.Add(step, e)
		ended += len(step.Finished) + len(step.Cancelled) + len(step.Rejected)
		if n%checkEvery != 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if progress != nil {
			progress(float64(ended) / float64(requests))
		}
	}
	if err := e.Err(); err != nil {
		return nil, err
	}
	r := c.Run()
	r.noPrefixData, r.replay = s.NoPrefixData, &replayer{scenario: s}
	return r, nil
}

// Episodes returns the times when requests lost the most time, worst first.
func (r *Run) Episodes() []Episode { return r.episodes() }

// finest returns the series that has the most to say of a range of time.
func (r *Run) finest(fromUS, toUS int64) *series {
	if d := &r.detail; d.fromUS <= max(fromUS, 0) && min(toUS, r.EndUS) <= d.toUS && len(d.buckets) > 0 {
		return d
	}
	return &r.whole
}

// Resolves reports whether Columns can fill n columns of this range without
// Zoom. It is true for a live run, which cannot be replayed.
func (r *Run) Resolves(fromUS, toUS int64, n int) bool {
	s := r.finest(fromUS, toUS)
	return r.replay == nil || s.cellUS <= max((toUS-fromUS)/int64(clampColumns(n)), 1) ||
		!slices.ContainsFunc(s.within(fromUS, toUS), func(b bucket) bool { return b.firstStep != b.lastStep })
}

// clampColumns keeps to as many columns as one Zoom is sure to resolve.
func clampColumns(n int) int { return min(max(n, 1), maxBuckets/8) }

// Zoom replays a range of time, with as much again on either side to pan in,
// and returns the same run with that part in finer detail.
func (r *Run) Zoom(ctx context.Context, fromUS, toUS int64) (*Run, error) {
	if r.replay == nil {
		return r, nil
	}
	margin := toUS - fromUS
	detail, err := r.replay.collect(ctx, max(fromUS-margin, 0), toUS+min(margin, math.MaxInt64-toUS))
	if err != nil {
		return nil, err
	}
	zoomed := *r
	zoomed.detail = detail
	return &zoomed, nil
}

// replayer keeps a timeline from the first Zoom on, whose checkpoints make the later ones quick.
type replayer struct {
	scenario *model.Scenario
	mu       sync.Mutex
	timeline *engine.Timeline
}

func (p *replayer) collect(ctx context.Context, fromUS, toUS int64) (_ series, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timeline == nil {
		if p.timeline, err = engine.NewTimeline(p.scenario); err != nil {
			return series{}, err
		}
		p.timeline.DiscardRecords()
	}
	t := p.timeline
	if err := t.SeekTime(fromUS-1, func(int, int64) bool { return ctx.Err() == nil }); err != nil {
		return series{}, cmp.Or(ctx.Err(), err)
	}
	c := NewCollector()
	for step := t.Step(); step != nil && ctx.Err() == nil; step = t.Step() {
		if c.Add(step, t); step.StartUS >= toUS {
			break
		}
	}
	detail := c.snapshot()
	detail.fromUS, detail.toUS = fromUS, toUS
	return detail, cmp.Or(ctx.Err(), t.Err())
}

// StepAt returns the last step that has ended by this time, or model.Never. Where
// the overview does not resolve single steps it is an estimate.
func (r *Run) StepAt(us int64) int {
	buckets := r.finest(us, us).buckets
	i, _ := slices.BinarySearchFunc(buckets, us, func(b bucket, us int64) int {
		return cmp.Or(cmp.Compare(b.endUS, us), -1)
	})
	if i == len(buckets) {
		return r.Steps - 1
	}
	b := &buckets[i]
	return b.firstStep - 1 + int(b.shareBefore(us)*float64(b.lastStep-b.firstStep+1))
}
