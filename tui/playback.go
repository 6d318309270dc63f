package tui

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"batchscope/internal/analysis/report"
)

const (
	frameInterval = time.Second / 30
	// longestFrame bounds the time that one frame makes up for, as after a suspend.
	longestFrame = time.Second / 4
)

// moving reports whether frames are wanted. A dialog holds a recorded run, so
// that a choice applies to the moment at which it was asked for.
func (s *screen) moving() bool { return s.pace.Playing && (s.snap.Live || !s.dialogs.Any()) }

func (a *app) nextTick() tea.Cmd {
	if a.lastTick.IsZero() {
		a.lastTick = time.Now()
	}
	wait := frameInterval - time.Since(a.lastTick)
	if a.pace.Speed.FlatOut() && a.run().Changed() == nil { // a run that grows by itself has to be waited for
		wait = 0
	}
	// Even flat out there is a gap, for keys to get in.
	return tea.Tick(max(wait, time.Millisecond), func(t time.Time) tea.Msg { return tickMsg(t) })
}

// play runs one frame of playback, and reports whether the screen changed.
func (a *app) play(now time.Time) bool {
	elapsed := min(now.Sub(a.lastTick), longestFrame)
	a.lastTick = now
	if a.jobs.Busy() || !a.moving() {
		return false
	}
	played, err := a.run().Play(elapsed, a.versus.Budget(), a.breakpoints)
	a.stale = a.stale || played.Moved
	a.surveyor.grown = a.surveyor.grown || played.Moved && a.run().Changed() != nil
	a.versus.Age(elapsed)
	faded := a.status.Age(elapsed)
	switch {
	case err != nil:
		a.status.Fail(err)
	case played.Hit != nil:
		a.reportHit(*played.Hit)
	case !a.run().Pace().Playing:
		a.ranOut = true
	case played.SkippedUS > time.Second.Microseconds():
		a.status.Info("Skipped %s in which nothing ran.", report.Duration(played.SkippedUS))
	default:
		return played.Moved || faded
	}
	return true
}

func (a *app) setPlaying(playing bool) {
	a.pace = a.run().Pace()
	a.ranOut = false
	if a.pace.Playing != playing {
		a.pace.Playing = playing
		a.run().SetPace(a.pace)
	}
}

func (a *app) togglePlay() {
	if a.pace.Playing || !a.atEnd() {
		a.setPlaying(!a.pace.Playing)
	}
}

// atEnd reports whether the run can go no further, and if so says why.
func (s *screen) atEnd() bool {
	switch {
	case !s.hasEnded():
		return false
	case s.snap.Stalled:
		s.status.Warn("The run is stalled: nothing can go on until a request is cancelled (c).")
	default:
		s.status.Warn("The run has ended. Press g for its start, a to add a request, o to open.")
	}
	return true
}

func (a *app) changeSpeed(by int) {
	speeds := a.run().Speeds()
	i := slices.Index(speeds, a.pace.Speed) + by
	switch {
	case i < 0:
		a.status.Warn("%s is the slowest speed. → goes one step at a time.", a.pace.Speed)
		return
	case i >= len(speeds):
		a.status.Warn("This is the fastest speed: %s.", a.pace.Speed)
		return
	}
	a.pace.Speed = speeds[i]
	a.run().SetPace(a.pace)
	if !a.pace.Playing {
		a.status.Info("Speed: %s. space plays.", a.pace.Speed)
	}
}
