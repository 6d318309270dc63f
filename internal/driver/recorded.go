package driver

import (
	"time"

	"batchscope/engine"
	"batchscope/model"
)

// A scenario of more requests than this is traffic to be watched in real time,
// not an example to be followed step by step.
const mostRequestsToFollow = 200

// Recorded drives a run whose requests are all known beforehand. It has no
// goroutine: the run moves only inside Play and Forward.
type Recorded struct {
	timeline *engine.Timeline
	playing  bool
	pacer    pacer
}

// NewRecorded returns a paused run of s that stands before its first step, at
// a speed that suits its size.
func NewRecorded(s *model.Scenario) (*Recorded, error) {
	timeline, err := engine.NewTimeline(s)
	if err != nil {
		return nil, err
	}
	speed := Speed{StepsPerSecond: 2}
	if len(s.Requests) > mostRequestsToFollow {
		speed = Speed{TimesReal: 1}
	}
	return &Recorded{timeline: timeline, pacer: pacer{speed: speed}}, nil
}

// Look implements Driver.
func (r *Recorded) Look(f func(*engine.Timeline)) { f(r.timeline) }

// Pace implements Driver.
func (r *Recorded) Pace() Pace { return Pace{Playing: r.playing, Speed: r.pacer.speed} }

// SetPace implements Driver. The next step is due at once.
func (r *Recorded) SetPace(p Pace) { r.playing, r.pacer = p.Playing, pacer{speed: p.Speed} }

// Speeds implements Driver.
func (r *Recorded) Speeds() []Speed {
	return []Speed{
		{StepsPerSecond: 0.5}, {StepsPerSecond: 1}, {StepsPerSecond: 2}, {StepsPerSecond: 4}, {StepsPerSecond: 10},
		{TimesReal: 1}, {TimesReal: 3}, {TimesReal: 10}, {TimesReal: 30}, {TimesReal: 100}, {},
	}
}

// Play implements Driver.
func (r *Recorded) Play(elapsed, budget time.Duration, breakpoints []model.Breakpoint) (Played, error) {
	var played Played
	r.pacer.earn(elapsed)
	for start := time.Now(); r.playing && r.pacer.due() && (!played.Moved || time.Since(start) < budget); {
		played.Moved = true
		before := r.timeline.NowUS()
		step := r.timeline.Step()
		if step == nil {
			r.playing = false
			return played, r.timeline.Err()
		}
		played.SkippedUS += r.pacer.spend(before, step)
		if len(breakpoints) == 0 {
			continue
		}
		if hit, ok := r.timeline.Hit(breakpoints); ok {
			r.playing, played.Hit = false, &hit
		}
	}
	return played, nil
}

// Forward implements Driver.
func (r *Recorded) Forward(n int, p engine.Progress) error {
	return r.timeline.Seek(r.timeline.Position()+n, p)
}

// Changed implements Driver.
func (r *Recorded) Changed() <-chan struct{} { return nil }

// Do implements Driver.
func (r *Recorded) Do(commands ...model.Command) error { return r.timeline.Do(commands...) }

// Change implements Driver.
func (r *Recorded) Change(changes model.Settings, p engine.Progress) (replayed bool, err error) {
	return r.timeline.Change(changes, p)
}

// Undo implements Driver.
func (r *Recorded) Undo(p engine.Progress) (bool, error) { return r.timeline.Undo(p) }

// Scenario implements Driver.
func (r *Recorded) Scenario() *model.Scenario { return r.timeline.Scenario() }
