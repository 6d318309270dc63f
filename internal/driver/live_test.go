package driver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"batchscope/engine"
	"batchscope/model"
)

// liveStep is how long every step takes in these tests, whose clock is synctest's.
const liveStep = 10 * time.Millisecond

type liveRun struct {
	*Live
	t      *testing.T
	stop   context.CancelFunc
	served int
}

func withLive(t *testing.T, s model.Scenario, test func(*liveRun)) {
	synctest.Test(t, func(t *testing.T) {
		s.Settings = model.Settings{"batch_base_us": "10000", "max_num_seqs": "2"}
		live, err := NewLive(&s, Speed{TimesReal: 1})
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go live.Run(ctx)
		test(&liveRun{Live: live, t: t, stop: stop})
	})
}

func (l *liveRun) request(tokens int) []model.Request {
	l.served++
	return []model.Request{{ID: fmt.Sprint(l.served), Prompt: model.Unique(20), MaxNewTokens: tokens}}
}

func (l *liveRun) submit(tokens int) *Ticket {
	l.t.Helper()
	ticket, err := l.Submit(l.request(tokens), 100)
	if err != nil {
		l.t.Fatal(err)
	}
	return ticket
}

// after lets time pass and checks what a client has by then.
func (l *liveRun) after(d time.Duration, ticket *Ticket, tokens int32, ended bool) model.Result {
	l.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	r := ticket.Read(nil)[0]
	if r.Generated != tokens || r.State.Ended() != ended {
		l.t.Fatalf("the client has %d tokens and is %s; want %d, ended %v", r.Generated, r.State, tokens, ended)
	}
	return r
}

func (l *liveRun) pause() { l.SetPace(Pace{Speed: l.Pace().Speed}) }

func (l *liveRun) position() (step int) {
	l.Look(func(view *engine.Timeline) { step = view.Position() })
	return step
}

func TestLiveTokensGoOutAsStepsEndWithoutDrift(t *testing.T) {
	withLive(t, model.Scenario{}, func(l *liveRun) {
		time.Sleep(time.Hour + 3*time.Millisecond)
		ticket := l.submit(3000)
		l.after(liveStep-time.Microsecond, ticket, 0, false)
		l.after(time.Microsecond, ticket, 1, false)
		l.after(2999*liveStep-time.Microsecond, ticket, 2999, false)
		if r := l.after(time.Microsecond, ticket, 3000, true); r.State != model.Finished || r.E2EUS() != 30_000_000 {
			t.Errorf("result: %+v", r)
		}
	})
}

func TestLiveSpeedChangesFromTheMomentItIsSet(t *testing.T) {
	withLive(t, model.Scenario{}, func(l *liveRun) {
		ticket := l.submit(100)
		l.after(25*time.Millisecond, ticket, 2, false)
		l.SetPace(Pace{Playing: true, Speed: Speed{TimesReal: 0.1}})
		l.after(49*time.Millisecond, ticket, 2, false)
		l.after(2*time.Millisecond, ticket, 3, false)
		l.SetPace(Pace{Playing: true})
		l.after(0, ticket, 100, true)
		l.SetPace(Pace{Playing: true, Speed: Speed{TimesReal: 1}})
		l.after(15*time.Millisecond, l.submit(5), 1, false)
	})
}

func TestLivePauseHoldsAndSteppingReleases(t *testing.T) {
	withLive(t, model.Scenario{}, func(l *liveRun) {
		ticket := l.submit(100)
		l.after(3*liveStep, ticket, 3, false)
		l.pause()
		l.after(time.Minute, ticket, 3, false)
		l.Forward(1, nil)
		l.after(time.Minute, ticket, 4, false)
		l.SetPace(Pace{Playing: true, Speed: Speed{TimesReal: 1}})
		l.after(2*liveStep, ticket, 6, false)
	})
}

func TestLivePastCanBeSeenButNotChanged(t *testing.T) {
	withLive(t, model.Scenario{}, func(l *liveRun) {
		ticket := l.submit(100)
		l.after(10*liveStep, ticket, 10, false)
		l.pause()
		l.Look(func(view *engine.Timeline) { view.Seek(2, nil) })
		_, changeErr := l.Change(model.Settings{"max_num_seqs": "1"}, nil)
		_, undoErr := l.Undo(nil)
		if doErr := l.Do(model.Command{Kind: model.Cancel, Target: "1"}); doErr == nil || changeErr == nil || undoErr == nil {
			t.Errorf("in the past: %v, %v, %v", doErr, changeErr, undoErr)
		}
		if l.Forward(3, nil); l.position() != 5 {
			t.Errorf("at step %d, want 5", l.position())
		}
		if l.Forward(math.MaxInt, nil); l.position() != 9 {
			t.Errorf("at step %d, want the present, 9", l.position())
		}
		l.after(0, ticket, 10, false)

		if _, err := l.Change(model.Settings{"max_num_seqs": "1"}, nil); err != nil || l.State().Config.Worker.MaxNumSeqs != 1 {
			t.Errorf("a live change: %v", err)
		}
		if _, err := l.Change(model.Settings{"engine_type": "sglang"}, nil); err == nil || !strings.Contains(err.Error(), "replay") {
			t.Errorf("a change of engine: %v", err)
		}
	})
}

func TestLiveCancelOnScreenEndsTheStreamEvenWhilePaused(t *testing.T) {
	withLive(t, model.Scenario{}, func(l *liveRun) {
		l.pause()
		victim, other := l.submit(100), l.submit(100)
		l.Forward(3, nil)
		if err := l.Do(model.Command{Kind: model.Cancel, Target: "1"}); err != nil {
			t.Fatal(err)
		}
		l.after(0, victim, 3, true)
		l.Forward(5, nil)
		l.after(0, other, 8, false)
		if r := l.after(0, victim, 3, true); r.State != model.Cancelled {
			t.Errorf("the victim is %s", r.State)
		}
	})
}

func TestLiveDisconnectCancelsBeforeTheNextStep(t *testing.T) {
	withLive(t, model.Scenario{}, func(l *liveRun) {
		ticket := l.submit(100)
		l.after(25*time.Millisecond, ticket, 2, false)
		l.Cancel(ticket, 0, 1)
		l.after(time.Second, ticket, 2, true)
		if rank := l.State().Ranks[0]; rank.Totals.OutputTokens != 3 || rank.Totals.Cancelled != 1 || rank.Pool.Held != 0 {
			t.Errorf("after the step under way: %+v", rank)
		}
		if flushed, err := l.FlushIfIdle(); !flushed || err != nil {
			t.Errorf("not idle: %v", err)
		}
	})
}

func TestLiveQueueCountsOnlyThoseNotYetAdmitted(t *testing.T) {
	withLive(t, model.Scenario{}, func(l *liveRun) {
		l.submit(100)
		time.Sleep(time.Millisecond)
		l.after(2*liveStep, l.submit(100), 1, false)
		waiting := l.submit(1)
		if _, err := l.Submit(l.request(1), 1); !errors.Is(err, ErrQueueFull) {
			t.Errorf("with the queue full: %v", err)
		}
		l.Cancel(waiting, 0, 1)
		l.after(2*liveStep, waiting, 0, true)
		if _, err := l.Submit(l.request(1), 1); err != nil {
			t.Errorf("with the queue empty: %v", err)
		}
	})
}

func TestLiveBreakpointPauses(t *testing.T) {
	withLive(t, model.Scenario{}, func(l *liveRun) {
		breakpoints := []model.Breakpoint{{Kind: model.BreakReason, Reason: model.SeqLimit}}
		l.Play(0, FrameBudget, breakpoints)
		ticket := l.submit(100)
		l.after(45*time.Millisecond, ticket, 4, false)
		l.submit(100)
		l.submit(100)
		l.after(time.Second, ticket, 6, false)
		if played, _ := l.Play(0, FrameBudget, breakpoints); played.Hit == nil || l.Pace().Playing {
			t.Errorf("played %+v at pace %+v", played, l.Pace())
		}
	})
}

func TestLiveClientsJoinASourceAndAreSavedWithIt(t *testing.T) {
	source := model.Scenario{Requests: []model.Request{{ID: "1", ArrivalUS: 20_000, Prompt: model.Unique(9), MaxNewTokens: 4}}}
	withLive(t, source, func(l *liveRun) {
		l.after(time.Second, l.submit(7), 7, true)
		summary, err := engine.Run(l.Scenario(), nil)
		if err != nil || summary.Completed != 2 || summary.OutputTokens != 11 || summary.Steps != l.State().Ranks[0].Totals.Steps {
			t.Errorf("the saved run: %+v, %v", summary, err)
		}
	})
}

func TestLiveStoppingEndsEveryTicket(t *testing.T) {
	withLive(t, model.Scenario{}, func(l *liveRun) {
		ticket := l.submit(100)
		l.after(liveStep, ticket, 1, false)
		l.stop()
		l.after(0, ticket, 1, true)
		if _, err := l.Submit(l.request(1), 1); !errors.Is(err, ErrClosed) {
			t.Errorf("after the end: %v", err)
		}
	})
}
