package driver

import (
	"fmt"
	"testing"
	"time"

	"batchscope/engine"
	"batchscope/model"
)

// recordedAt returns a playing run of 10 ms steps, with a request of 500 output
// tokens at each of the times.
func recordedAt(t *testing.T, speed Speed, arrivalsUS ...int64) *Recorded {
	t.Helper()
	s := &model.Scenario{Settings: model.Settings{"batch_base_us": "10000", "num_gpu_blocks": "1000"}}
	for i, at := range arrivalsUS {
		s.Requests = append(s.Requests, model.Request{ID: fmt.Sprint(i), ArrivalUS: at, Prompt: model.Unique(8), MaxNewTokens: 500})
	}
	r, err := NewRecorded(s)
	if err != nil {
		t.Fatal(err)
	}
	r.SetPace(Pace{Playing: true, Speed: speed})
	return r
}

// playFor plays frames of 10 ms, and returns the steps taken so far and the time skipped.
func playFor(t *testing.T, r *Recorded, wall time.Duration) (steps int, skippedUS int64) {
	t.Helper()
	const frame = 10 * time.Millisecond
	for range wall / frame {
		played, err := r.Play(frame, FrameBudget, nil)
		if err != nil {
			t.Fatal(err)
		}
		skippedUS += played.SkippedUS
	}
	r.Look(func(tl *engine.Timeline) { steps = tl.Position() + 1 })
	return steps, skippedUS
}

func TestRecordedKeepsItsSpeed(t *testing.T) {
	for _, c := range []struct {
		speed Speed
		steps int
	}{
		{Speed{StepsPerSecond: 0.5}, 2}, // at 0 s and 2 s
		{Speed{StepsPerSecond: 2}, 7},
		{Speed{TimesReal: 1}, 325},
		{Speed{TimesReal: 0.1}, 33},
	} {
		// A frame that the machine cuts short may lose a step, but none is ever early.
		if steps, _ := playFor(t, recordedAt(t, c.speed, 0), 3250*time.Millisecond); steps > c.steps || steps < c.steps*9/10 {
			t.Errorf("%s: %d steps in 3.25 s, want %d", c.speed, steps, c.steps)
		}
	}
}

func TestRecordedSkipsIdleTime(t *testing.T) {
	hour := time.Hour.Microseconds()
	steps, skippedUS := playFor(t, recordedAt(t, Speed{TimesReal: 1}, 0, hour), 7*time.Second)
	if steps < 600 {
		t.Errorf("%d steps after 7 s: the second request should be well under way", steps)
	}
	if want := hour - (5*time.Second + longestWait).Microseconds(); skippedUS != want {
		t.Errorf("skipped %d us, want %d", skippedUS, want)
	}
}

func TestRecordedPausesItself(t *testing.T) {
	r := recordedAt(t, Speed{}, 0, 100_000)
	stop := []model.Breakpoint{{Kind: model.BreakRequest, Request: 1}}
	var played Played
	for r.Pace().Playing {
		played, _ = r.Play(0, FrameBudget, stop)
	}
	if steps, _ := playFor(t, r, time.Second); played.Hit == nil || steps < 10 || steps > 11 {
		t.Fatalf("paused after %d steps with hit %v, want the second request's arrival at 100 ms", steps, played.Hit)
	}
	r.SetPace(Pace{Playing: true})
	for r.Pace().Playing {
		played, _ = r.Play(0, FrameBudget, nil)
	}
	if steps, _ := playFor(t, r, 0); steps != 510 {
		t.Errorf("ended after %d steps, want 510", steps)
	}
}

func TestRecordedStartsAtASpeedThatSuitsItsSize(t *testing.T) {
	for requests, want := range map[int]string{10: "2 steps/s", 1000: "real time"} {
		s := &model.Scenario{}
		for i := range requests {
			s.Requests = append(s.Requests, model.Request{ID: fmt.Sprint(i), Prompt: model.Unique(8), MaxNewTokens: 1})
		}
		r, err := NewRecorded(s)
		if err != nil {
			t.Fatal(err)
		}
		if got := r.Pace().Speed.String(); got != want {
			t.Errorf("%d requests start at %s, want %s", requests, got, want)
		}
	}
}
