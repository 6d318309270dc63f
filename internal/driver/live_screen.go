package driver

import (
	"errors"
	"math"
	"slices"
	"time"

	"batchscope/engine"
	"batchscope/model"
)

var _ Driver = (*Live)(nil)

var (
	errLivePast = errors.New("clients have seen the past, so it cannot be changed; G returns to the present")
	errLiveUndo = errors.New("clients have seen what happened, so it cannot be undone; w saves the traffic as a run that can")
)

// Look implements Driver. The clients wait meanwhile, and then get what is overdue.
func (l *Live) Look(f func(*engine.Timeline)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f(l.engine.View())
}

// Pace implements Driver.
func (l *Live) Pace() Pace {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clock.pace
}

// SetPace implements Driver. Pausing holds the streams, and playing again
// returns to the present.
func (l *Live) SetPace(p Pace) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clockToNow()
	if p.Playing && !l.clock.pace.Playing {
		// The present needs no replay, so going there cannot fail.
		_ = l.engine.View().Seek(math.MaxInt, nil)
	}
	l.clock.set(p, l.engine.NowUS())
	l.played.Moved = true
	signal(l.wake)
}

// StageSpeed is slow enough for an audience to follow steps of about 10 ms.
const StageSpeed = 0.03

// Speeds implements Driver.
func (l *Live) Speeds() []Speed {
	return []Speed{
		{TimesReal: 0.003}, {TimesReal: 0.01}, {TimesReal: StageSpeed}, {TimesReal: 0.1}, {TimesReal: 0.3},
		{TimesReal: 1}, {TimesReal: 3}, {TimesReal: 10}, {},
	}
}

// Play implements Driver. It reports what Run has done since the last call.
func (l *Live) Play(_, _ time.Duration, breakpoints []model.Breakpoint) (Played, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.breakpoints = slices.Clone(breakpoints)
	played := l.played
	l.played = Played{}
	return played, l.engine.Err()
}

// Forward implements Driver. From the past it goes no further than the present,
// and from there it releases the tokens of n steps.
func (l *Live) Forward(n int, p engine.Progress) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if view := l.engine.View(); view.InPast() {
		if n >= view.Overview().LastStep-view.Position() {
			return view.Seek(math.MaxInt, p)
		}
		return view.Seek(view.Position()+n, p)
	}
	defer func() {
		l.clock.set(l.clock.pace, l.engine.NowUS())
		l.publishResults()
	}()
	for i := 1; i <= n && l.advance(math.MaxInt64); i++ {
		if i%burstSteps == 0 && p != nil && !p(l.engine.View().Position(), l.engine.NowUS()) {
			return engine.ErrInterrupted
		}
	}
	return l.engine.Err()
}

// Changed implements Driver.
func (l *Live) Changed() <-chan struct{} { return l.changed }

// Do implements Driver. A cancel ends its client's stream at once, even while paused.
func (l *Live) Do(commands ...model.Command) error {
	return l.command(func() error {
		if err := l.engine.Do(commands...); err != nil {
			return err
		}
		for _, command := range commands {
			if f := l.clients.byID[command.Target]; f != nil && command.Kind == model.Cancel {
				l.clients.end(f, model.Cancelled, "")
			}
		}
		return nil
	})
}

// Change implements Driver. It declines what would need a replay.
func (l *Live) Change(changes model.Settings, _ engine.Progress) (replayed bool, err error) {
	return false, l.command(func() error { return l.engine.Change(changes) })
}

// command runs f in the present, if that is what the screen shows.
func (l *Live) command(f func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.engine.View().InPast() {
		return errLivePast
	}
	l.clockToNow()
	defer l.afterCommand()
	return f()
}

// Undo implements Driver by declining.
func (l *Live) Undo(engine.Progress) (bool, error) { return false, errLiveUndo }

// Scenario implements Driver. It holds the traffic that is still in memory.
func (l *Live) Scenario() *model.Scenario {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.engine.Scenario()
}
