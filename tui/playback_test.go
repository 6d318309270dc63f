package tui

import (
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"batchscope/engine"
	"batchscope/internal/driver"
	"batchscope/internal/screen/view"
	"batchscope/model"
	"batchscope/tui/internal/job"
)

func TestOpensPlayingWithSomethingToSee(t *testing.T) {
	u := sit(t, Options{Scenario: small()})
	u.isAt(0).sees("playing", "2 steps/s", "alpha")
	u.wait(50).isAt(4) // 1.67 s
	u.hit("space").sees("paused").wait(60).isAt(4)
}

func TestPausedWaitsForNothing(t *testing.T) {
	u := sit(t, Options{Scenario: small(), Paused: true})
	if u.isAt(0).commands() != nil {
		t.Error("a paused screen asked for a timer")
	}
	if u.hit("space").commands() == nil {
		t.Error("a playing screen asked for no timer")
	}
	if u.hit("space").wait(1).commands() != nil {
		t.Error("the timer goes on after a pause")
	}
}

func TestSpeedsReachBothEnds(t *testing.T) {
	u := sit(t, Options{Scenario: small()})
	u.hit("- - -").sees("0.5 steps/s is the slowest")
	u.hit("+ + + + +").sees("real time")
	u.hit("+ + + + + +").sees("fastest speed: flat out")
	u.wait(50).sees("ended").hit("space").sees("The run has ended")
}

func TestADialogHoldsPlayback(t *testing.T) {
	u := sit(t, Options{Scenario: small()})
	u.hit("p").wait(60).isAt(0).hit("esc").wait(10).isAt(1).sees("playing")
}

func TestSteppingAndRewinding(t *testing.T) {
	u := sit(t, Options{Scenario: small()})
	u.hit("left").sees("paused", "This is the first step")
	u.hit("G").isAt(39).sees("ended").hit("right").sees("The run has ended")
	u.hit("g right right right").isAt(3)
	was := u.frame.Text()
	u.hit("] [ right right right right left").isAt(3)
	if now := u.frame.Text(); now != was {
		t.Errorf("step 3 was\n%s\nand is now\n%s", was, now)
	}
}

func TestStepPastTheEndSaysSo(t *testing.T) {
	sitAt(t, small(), 500).isAt(39).sees("There is no step 500: the last is 39")
}

func TestGoTo(t *testing.T) {
	for where, step := range map[string]int{
		"12": 12, "step 7": 7, "150ms": 14, "0.2 s": 19, "0:00.1": 9, "0s": 0, "1h": 39, "delta": 3, "#delta": 3, "D": 3,
	} {
		sitAt(t, small(), 20).hit(":").write(where).hit("enter").isAt(step)
	}
	sitAt(t, small(), 20).hit(": nobody enter").isAt(20).sees(`"nobody" is no step`)
	u := sitAt(t, tight(), 0).hit(": #9 enter")
	if u.state.Selected != 8 {
		t.Errorf("#9 selected request %d of a trace, want its ninth row", u.state.Selected)
	}
}

func TestKeysThatArriveTogether(t *testing.T) {
	u := sitAt(t, small(), 0)
	u.write("G:12").hit("enter").isAt(12)
	u.hit("p").send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("g"), Alt: true})
	u.isAt(0).seesNo("one at a time")
	u.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("Gq"), Paste: true})
	if u.isAt(0).quits() {
		t.Error("pasted text was taken for keys")
	}
}

// stall starts a job that reports progress until it is interrupted or released.
func (u *user) stall() (release func()) {
	released, reported := make(chan struct{}), make(chan struct{})
	u.jobs.Add(&job.Job{Label: "Thinking", LastStep: 200, Do: func(_ driver.Driver, p engine.Progress) error {
		p(50, 1_000_000)
		close(reported)
		for p(50, 1_000_000) {
			select {
			case <-released:
				return nil
			default:
			}
		}
		return engine.ErrInterrupted
	}})
	u.refresh()
	<-reported
	u.refresh()
	return func() { close(released) }
}

func TestLongWorkShowsProgressAndCanBeInterrupted(t *testing.T) {
	u := sitAt(t, small(), 0)
	u.stall()
	u.sees("Thinking: at step 50", "esc interrupt").handle(keyNamed("G"))
	u.hit("esc").sees("Interrupted").isAt(0)
}

func TestKeysWaitForLongWork(t *testing.T) {
	u := sitAt(t, small(), 0)
	release := u.stall()
	u.handle(keyNamed("right"))
	u.isAt(0).sees("keys wait")
	release()
	u.hit("right").isAt(2)
}

func TestNoInputReachesTheRunDuringAJob(t *testing.T) {
	for _, dialog := range []string{"", "?", "a", "b", "s", "o", ":", "v down down enter"} {
		u := sitAt(t, small(), 3).hit(dialog)
		release := u.stall()
		for _, b := range u.keys {
			if key := b.Keys()[0]; key != "esc" && key != "q" {
				u.handle(keyNamed(key))
			}
		}
		u.handle(tea.MouseMsg{X: 5, Y: 1, Button: tea.MouseButtonLeft})
		u.handle(tickMsg{})
		u.handle(timer{do: func() { u.run() }})
		u.handle(tea.WindowSizeMsg{Width: 100, Height: 30})
		u.isAt(3).sees("Thinking")
		release()
	}
}

func TestAHandlerKeepsTheRunUntilItReturns(t *testing.T) {
	u := sitAt(t, small(), 3)
	u.seek(9, nil)
	if u.observe(); u.snap.Step != 3 {
		t.Errorf("the job ran under the handler's feet, to step %d", u.snap.Step)
	}
	u.send(job.Msg{})
	u.isAt(9)
}

func TestAPanicInLongWorkReachesTheUILoop(t *testing.T) {
	u := sitAt(t, small(), 0)
	defer func() {
		if r, _ := recover().(string); !strings.Contains(r, "broken invariant") {
			t.Errorf("recovered %q", r)
		}
	}()
	u.query("Crashing", func(*engine.Timeline, engine.Progress) error { panic("broken invariant") }, nil)
	u.send(job.Msg{})
}

// clickOn clicks the first cell that holds such a target.
func (u *user) clickOn(wanted func(view.Target) bool) *user {
	u.t.Helper()
	for y := range u.state.Height {
		for x := range u.state.Width {
			if wanted(u.frame.Hit(x, y)) {
				u.send(tea.MouseMsg{X: x, Y: y, Button: tea.MouseButtonLeft, Action: tea.MouseActionPress})
				return u
			}
		}
	}
	u.t.Fatalf("nothing to click:\n%s", u.frame.Text())
	return u
}

func TestMouse(t *testing.T) {
	u := sitAt(t, small(), 0).hit("G")
	u.clickOn(func(t view.Target) bool { return t.Kind == view.OnScrubber && t.Index >= 5 }).isAt(5)
	u.clickOn(func(t view.Target) bool { return t.Pane == view.Requests && t.Request == 2 }).sees("c cancel C")
	u.clickOn(func(t view.Target) bool { return t.Kind == view.OnHint && u.drawn.Hints[t.Index].Key == "p" }).sees("one at a time")
	priority := func(t view.Target) bool { return t.Kind == view.OnPanel && t.Index == 2 }
	if u.clickOn(priority).clickOn(priority).snap.Worker().Policy != model.Priority {
		t.Errorf("two clicks did not pick the policy:\n%s", u.frame.Text())
	}
	u.hit("?").sees("play or pause")
	for range 8 {
		u.send(tea.MouseMsg{Button: tea.MouseButtonWheelDown})
	}
	u.seesNo("play or pause")
}

func TestQuitting(t *testing.T) {
	for _, pressed := range []string{"q", "ctrl+c", "? q", "a ctrl+c"} {
		if !sitAt(t, small(), 0).hit(pressed).quits() {
			t.Errorf("%s did not quit", pressed)
		}
	}
	if sitAt(t, small(), 0).hit("a q").quits() {
		t.Error("a q typed into a prompt quit")
	}
}

func TestStageMode(t *testing.T) {
	u := sit(t, Options{Scenario: small(), Paused: true, Present: true}).hit("pgdown pgdown pgup down").isAt(1)
	was := u.frame.Text()
	if u.hit("b . esc f5").frame.Text() != was {
		t.Errorf("a clicker's keys changed the screen to\n%s", u.frame.Text())
	}
	if u.hit("q").sees("Quit batchscope?").hit("q enter").seesNo("Quit batchscope?").quits() {
		t.Error("quit without a yes")
	}
	if !u.hit("q y").quits() {
		t.Error("y did not quit")
	}
}

func TestHAndLMoveAlongTheBlockTable(t *testing.T) {
	sitAt(t, small(), 1).hit("9 l l enter").sees("KV block 2")
}
