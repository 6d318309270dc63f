// Package versus keeps a second run, under other settings, on the clock of the run on screen.
package versus

import (
	"fmt"
	"maps"
	"math"
	"time"

	"batchscope/engine"
	"batchscope/internal/analysis/report"
	"batchscope/internal/analysis/whatif"
	"batchscope/internal/driver"
	"batchscope/internal/screen/survey"
	"batchscope/internal/screen/view"
	"batchscope/model"
	"batchscope/tui/internal/job"
	"batchscope/tui/internal/status"
)

// A summary sorts every latency, which is too slow for each frame of a long trace. Playback
// lets the table of differences lag by leastLag, or by as much as keeps summing up to a share of the time.
const (
	leastLag     = time.Second / 2
	summingShare = 0.005
)

// Versus is the comparison, whether one is open or not.
type Versus struct {
	jobs   *job.Runner
	status *status.Line
	// surveyed is called, on any goroutine, when the second run's survey has news.
	surveyed func()
	// second is nil unless a comparison is open.
	second *second
}

// second is the run under other settings.
type second struct {
	view.Versus
	changes model.Settings
	// timeline is nil when it has to be built again from the first run.
	timeline *engine.Timeline
	survey   *survey.Background
	// atUS is the time that timeline was brought to, math.MaxInt64 for its end.
	atUS int64
	// rough says that it may be a step past that time.
	rough bool
	// budget is how long the first run may play in a frame, so that this one can catch up within it.
	budget time.Duration
	// beside is the first run's snapshot that Other was taken for.
	beside     *model.Snapshot
	summarised moment
	// summaryDue is how much playback may pass before the next summary.
	summaryDue time.Duration
	// opened, if set, is called when it is first shown.
	opened func()
}

// moment tells apart the states of two runs.
type moment struct {
	timeline *engine.Timeline
	step     int
	atUS     int64
}

// New returns a versus that is closed. The runner owns the first run.
func New(jobs *job.Runner, line *status.Line, surveyed func()) *Versus {
	return &Versus{jobs: jobs, status: line, surveyed: surveyed}
}

// Open sets the run under other settings beside it, from the next Follow on. It
// then calls then, which may be nil.
func (v *Versus) Open(changes model.Settings, then func()) {
	v.Close()
	v.second = &second{changes: changes, budget: driver.FrameBudget / 2, opened: then}
}

// Close ends the comparison.
func (v *Versus) Close() {
	if v.IsOpen() {
		v.second.survey.Stop()
	}
	v.second = nil
}

// IsOpen reports whether there is a second run.
func (v *Versus) IsOpen() bool { return v.second != nil }

// Compares reports whether the second run differs by exactly these changes.
func (v *Versus) Compares(changes model.Settings) bool {
	return v.IsOpen() && maps.Equal(changes, v.second.changes)
}

// Scenario returns the second run, or nil if there is none yet.
func (v *Versus) Scenario() *model.Scenario {
	if !v.IsOpen() || v.second.timeline == nil {
		return nil
	}
	return v.second.timeline.Scenario()
}

// View returns what to draw, or nil.
func (v *Versus) View() *view.Versus {
	if !v.IsOpen() || v.second.Other == nil {
		return nil
	}
	return new(v.second.Versus)
}

// Invalidate notes that the first run was changed, so that the second gets the same commands.
func (v *Versus) Invalidate() {
	if v.IsOpen() {
		v.second.timeline = nil
	}
}

// Survey returns the second run's survey, or nil if there is none yet.
func (v *Versus) Survey() *survey.Background {
	if !v.IsOpen() {
		return nil
	}
	return v.second.survey
}

// Budget returns how long the first run may play in a frame.
func (v *Versus) Budget() time.Duration {
	if !v.IsOpen() {
		return driver.FrameBudget
	}
	return v.second.budget
}

// shareFrame divides the next frames between the runs as their work was divided in this one.
// A checkpoint makes one frame dear, so the budget only goes part of the way.
func (s *second) shareFrame(caughtUpIn time.Duration) {
	const inertia = 8
	s.budget += (driver.FrameBudget*s.budget/(s.budget+caughtUpIn) - s.budget) / inertia
	s.budget = max(s.budget, driver.FrameBudget/16)
}

// Age lets some playback pass.
func (v *Versus) Age(by time.Duration) {
	if v.IsOpen() {
		v.second.summaryDue -= by
	}
}

// Follow brings the second run to the time of the first's snapshot, and takes
// its own. pace is the first's, and is not playing while a dialog holds it.
func (v *Versus) Follow(first *model.Snapshot, pace driver.Pace) {
	s := v.second
	if s == nil {
		return
	}
	// Once the first run has ended the clock runs on, so that whole runs are compared.
	wantUS := first.NowUS
	if first.Ended {
		wantUS = math.MaxInt64
	}
	// Stopping at a time takes a replay, as the step past it must be taken back.
	// Flat out, nobody could see the difference.
	rough := pace.Playing && pace.Speed.FlatOut() && !first.Ended && s.timeline != nil && s.atUS <= wantUS
	if s.timeline != nil && s.atUS == wantUS && (rough || !s.rough) {
		v.observe(first, pace)
		return
	}
	timeline, took := s.timeline, time.Duration(0)
	v.jobs.Add(&job.Job{Label: "Running the other side", LastUS: first.NowUS, Routine: timeline != nil && pace.Playing,
		Do: func(run driver.Driver, p engine.Progress) (err error) {
			if timeline == nil {
				if timeline, err = newTimeline(run.Scenario(), s.changes); err != nil {
					return err
				}
			}
			if !rough {
				return timeline.SeekTime(wantUS, p)
			}
			start := time.Now()
			for timeline.NowUS() < wantUS && timeline.Step() != nil {
			}
			took = time.Since(start)
			return timeline.Err()
		},
		Then: func() {
			if s.timeline == nil {
				s.survey.Stop()
				s.Note, s.survey = "", survey.New(timeline.Scenario(), v.surveyed)
			}
			if rough {
				s.shareFrame(took)
			}
			s.timeline, s.atUS, s.rough, s.beside = timeline, wantUS, rough, nil
			v.observe(first, pace)
			if opened := s.opened; opened != nil {
				s.opened = nil
				opened()
			}
		},
		Failed: func(err error) {
			v.Close()
			v.status.Fail(err)
		}})
}

func newTimeline(first *model.Scenario, changes model.Settings) (*engine.Timeline, error) {
	scenario, err := whatif.With(first, changes)
	if err != nil {
		return nil, err
	}
	return engine.NewTimeline(scenario)
}

func (v *Versus) observe(first *model.Snapshot, pace driver.Pace) {
	const fewRequests = 1000
	s := v.second
	if s.Survey = s.survey.Latest(); s.beside != first {
		s.Other, s.beside = s.timeline.Snapshot(first.Query), first
	}
	s.Labels = report.Sides(s.changes, &first.Config, &s.Other.Config)
	now := moment{s.timeline, first.Step, s.atUS}
	mayLag := pace.Playing && s.summarised.timeline == s.timeline && s.summaryDue > 0 && len(first.Roster.Requests) > fewRequests
	if now != s.summarised && !mayLag {
		start := time.Now()
		v.jobs.Run().Look(func(t *engine.Timeline) { s.Summaries[0] = report.SoFar(t) })
		s.Summaries[1], s.summarised = report.SoFar(s.timeline), now
		s.summaryDue = max(leastLag, time.Duration(float64(time.Since(start))/summingShare))
	}
}

// FindDifference finds the first step that the two runs decide differently, and
// calls found with it. horizonUS, if not 0, is when the runs are thought to end.
func (v *Versus) FindDifference(horizonUS int64, found func(step int)) {
	s, other := v.second, v.Scenario()
	var step int
	var differ bool
	v.jobs.Add(&job.Job{Label: "Comparing decisions", LastUS: horizonUS,
		Do: func(run driver.Driver, p engine.Progress) (err error) {
			step, differ, err = engine.FirstDifference(run.Scenario(), other, p)
			return err
		},
		Then: func() {
			if !differ {
				s.Note = "the same decisions throughout"
				v.status.Warn("The two runs decide alike at every step.")
				return
			}
			s.Note = fmt.Sprintf("first difference at step %d", step)
			found(step)
		}})
}
