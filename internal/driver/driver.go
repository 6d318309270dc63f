// Package driver owns a run and paces it against the wall clock, for the
// screen and the server alike.
package driver

import (
	"time"

	"batchscope/engine"
	"batchscope/model"
)

// Driver is a run as the screen works on it. Its methods are called by one
// goroutine at a time, though not always the same one. A run that cannot do
// what is asked returns an error that tells the user why.
type Driver interface {
	// Look calls f with sole use of the timeline. f may read it and seek in it,
	// but must not change the run, keep the timeline or call the Driver.
	Look(f func(*engine.Timeline))

	// Pace returns how the run moves, and SetPace changes that.
	Pace() Pace
	SetPace(Pace)
	// Speeds lists the speeds on offer, slowest first.
	Speeds() []Speed
	// Play is called once a frame while the run is playing, with the wall time
	// since the last call. It computes for about as long as budget. The run pauses
	// itself on a step that hits a breakpoint, and when it ends.
	Play(elapsed, budget time.Duration, breakpoints []model.Breakpoint) (Played, error)
	// Forward moves a paused run on by n steps, or by as many as there are.
	Forward(n int, p engine.Progress) error
	// Changed signals that the run changed by itself, as when a client sends a
	// request. It is nil for a run that never does.
	Changed() <-chan struct{}

	// Do applies commands at the moment shown, as one unit for Undo.
	Do(commands ...model.Command) error
	// Change changes settings, and reports whether that took a replay.
	Change(changes model.Settings, p engine.Progress) (replayed bool, err error)
	// Undo takes back the last Do or Change, and reports whether there was one.
	Undo(p engine.Progress) (bool, error)

	// Scenario returns the run so far, for recordings and what-ifs.
	Scenario() *model.Scenario
}

// Host is what a command that owns a run hands to the screen. Its fields are
// behind a constructor so that they are no part of tui's public options.
type Host struct {
	run     Driver
	banner  []string
	notices <-chan string
}

// NewHost returns the host of a run. The screen shows the banner until the
// first request arrives, and the notices as they come. Either may be nil.
func NewHost(run Driver, banner []string, notices <-chan string) Host {
	return Host{run, banner, notices}
}

// Hosted returns what NewHost was given.
func Hosted(h Host) (run Driver, banner []string, notices <-chan string) {
	return h.run, h.banner, h.notices
}

// FrameBudget is how long a frame's playback may compute, so that keys are answered at once.
const FrameBudget = 5 * time.Millisecond

// Pace says whether and how fast a run moves.
type Pace struct {
	Playing bool
	Speed   Speed
}

// Played tells what a call of Play did.
type Played struct {
	// Moved says that there is something new to draw.
	Moved bool
	// SkippedUS is idle simulated time that was not waited for.
	SkippedUS int64
	// Hit is the breakpoint that paused the run, if one did.
	Hit *model.Breakpoint
}
