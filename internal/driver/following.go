package driver

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"batchscope/engine"
	"batchscope/internal/config/twin"
	"batchscope/model"
)

// Following drives a step log that its server is still writing. A goroutine reads all
// that comes, whatever the screen shows, so a pause never holds up the writer. A change
// to the run goes to the twin of the log so far, and undoing it leads back to the log.
type Following struct {
	// Recorded has the timeline that is shown: log, or else a twin's.
	*Recorded
	log     *engine.Timeline
	name    string
	changed chan struct{}
	notices chan string

	mu       sync.Mutex
	follower twin.Follower
	// unseen says that log lacks some of what has been read, and ended that no more will be.
	unseen, ended bool
}

// NewFollowing waits for the first line of a log, and reads the others until in ends or fails.
func NewFollowing(name string, in io.Reader) (*Following, error) {
	f := &Following{name: name, changed: make(chan struct{}, 1), notices: make(chan string, 1)}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, model.MaxDocumentBytes)
	for !f.follower.Begun() {
		if !lines.Scan() {
			return nil, cmp.Or(lines.Err(), errors.New("it ended before its first line; check the command that feeds it"))
		}
		if err := f.follower.Read(lines.Text()); err != nil {
			return nil, fmt.Errorf("%w (--follow reads only step logs, and not compressed)", err)
		}
	}
	var err error
	if f.Recorded, err = NewRecorded(f.named(f.follower.Latest(true))); err != nil {
		return nil, err
	}
	f.log, f.pacer = f.timeline, pacer{} // flat out, which keeps up with the server
	go f.read(lines)
	return f, nil
}

func (f *Following) named(s *model.Scenario) *model.Scenario {
	s.Name = f.name
	return s
}

func (f *Following) read(lines *bufio.Scanner) {
	var notice string
	for notice == "" {
		more := lines.Scan()
		f.mu.Lock()
		err := lines.Err()
		if more {
			err = f.follower.Read(lines.Text())
		}
		switch why, closed := f.follower.Closed(); {
		case err != nil:
			notice = fmt.Sprintf("No longer following the log: %v.", err)
		case closed:
			notice = fmt.Sprintf("The recording ended because %s.", why)
		case !more:
			notice = "The log has ended: its pipe was closed."
		}
		f.unseen, f.ended = true, notice != ""
		f.mu.Unlock()
		signal(f.changed)
	}
	f.notices <- notice
	close(f.notices)
}

// Notices tells why the log has ended, once it has.
func (f *Following) Notices() <-chan string { return f.notices }

// catchUp extends the log's timeline with what has been read, and reports whether there was any.
func (f *Following) catchUp() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.unseen {
		return false
	}
	f.unseen = false
	// The reader has checked all that the engine checks of a request.
	return f.log.Extend(f.follower.Latest(!f.ended)) == nil
}

// Look implements Driver.
func (f *Following) Look(look func(*engine.Timeline)) {
	f.catchUp()
	f.Recorded.Look(look)
}

// Play implements Driver. At the present it waits for more, and does not pause.
func (f *Following) Play(elapsed, budget time.Duration, breakpoints []model.Breakpoint) (Played, error) {
	news, playing, shown := f.catchUp(), f.playing, f.timeline.Position()
	played, err := f.Recorded.Play(elapsed, budget, breakpoints)
	if playing && err == nil && played.Hit == nil && !f.timeline.Ended() {
		f.playing, played.Moved = true, news || f.timeline.Position() != shown
	}
	return played, err
}

// Forward implements Driver.
func (f *Following) Forward(n int, p engine.Progress) error {
	f.catchUp()
	return f.Recorded.Forward(n, p)
}

// Changed implements Driver.
func (f *Following) Changed() <-chan struct{} { return f.changed }

// Scenario implements Driver.
func (f *Following) Scenario() *model.Scenario {
	if f.timeline != f.log {
		return f.timeline.Scenario()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	s, err := f.follower.Whole()
	if err != nil { // only the header could cause that, and it has passed
		panic(err)
	}
	return f.named(s)
}

// onCopy makes a change to the log as it stands, at the step that is shown.
func (f *Following) onCopy(p engine.Progress, change func(*engine.Timeline) error) error {
	if f.timeline != f.log {
		return change(f.timeline)
	}
	still, err := engine.NewTimeline(f.Scenario())
	if err == nil {
		err = still.Seek(f.log.Position(), p)
	}
	if err == nil {
		err = change(still)
	}
	if err == nil {
		f.timeline = still
	}
	return err
}

// Do implements Driver.
func (f *Following) Do(commands ...model.Command) error {
	return f.onCopy(nil, func(t *engine.Timeline) error { return t.Do(commands...) })
}

// Change implements Driver.
func (f *Following) Change(changes model.Settings, p engine.Progress) (replayed bool, err error) {
	err = f.onCopy(p, func(t *engine.Timeline) (err error) {
		replayed, err = t.Change(changes, p)
		return err
	})
	return replayed, err
}

// Undo implements Driver.
func (f *Following) Undo(p engine.Progress) (bool, error) {
	undone, err := f.timeline.Undo(p)
	if f.timeline.Origin() == model.FromServer {
		f.timeline = f.log
	}
	return undone, err
}
