package engine

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"batchscope/engine/internal/record"
	"batchscope/engine/internal/sim"
	"batchscope/internal/config/settings"
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// denseTimeline has a long run's checkpoints every few steps, and a short memory,
// so that a small run's seeks really restore and replay.
func denseTimeline(s *model.Scenario) *Timeline {
	t := must(NewTimeline(s))
	t.past.leastSteps, t.past.longRun, t.recent.size = 3, 1, 5
	return t
}

func TestSeekingToAStepEqualsRunningToIt(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := randomScenario(t, policy)
		q := model.Query{Rank: between(t, "rank", 0, 3), Rows: 40, Selected: model.Ref(between(t, "selected", -1, 3)), Sort: model.SortKey(between(t, "sort", 0, 4))}
		running := denseTimeline(s)
		want, sums := []*model.Snapshot{running.Snapshot(q)}, []model.Summary{running.Summary()}
		for running.Step() != nil {
			want, sums = append(want, running.Snapshot(q)), append(sums, running.Summary())
		}
		seeking := denseTimeline(s)
		for range 6 {
			step := between(t, "step", model.Never, len(want)-2)
			if oneIn(t, "by way of the end", 4) {
				must(0, seeking.Seek(math.MaxInt, nil))
			}
			must(0, seeking.Seek(step, nil))
			if got := seeking.Snapshot(q); !reflect.DeepEqual(got, want[step+1]) {
				t.Fatalf("step %d:\n got %+v\nwant %+v", step, got, want[step+1])
			}
			if got := seeking.Summary(); !reflect.DeepEqual(got, sums[step+1]) {
				t.Fatalf("step %d:\n got %+v\nwant %+v", step, got, sums[step+1])
			}
		}
	})
}

func TestALongRunsCheckpointsAreEvenAndMostlyWithoutGaps(t *testing.T) {
	timeline := must(NewTimeline(load{requests: 8000, prompt: 100, output: 20, gapUS: 200_000, settings: "num_gpu_blocks=100"}.scenario()))
	past := timeline.past
	past.budget, past.longRun = 2<<20, 10
	must(0, timeline.Seek(math.MaxInt, nil))
	withGaps, longest := 0, 0
	for i, p := range past.list[1:] {
		if longest = max(longest, p.work-past.list[i].work); !p.core.LacksGaps {
			withGaps++
		}
	}
	mean := past.list[len(past.list)-1].work / len(past.list)
	if past.bytes > past.budget || longest > 2*mean || withGaps == 0 || withGaps > len(past.list)/4 {
		t.Errorf("%d checkpoints in %d bytes, %d with gaps; a replay is up to %d, and %d on average", len(past.list), past.bytes, withGaps, longest, mean)
	}
}

// act does something that a user might: a command, or a switch to any policy.
func act(t *rapid.T, timeline *Timeline, requests []model.Request) {
	cfg := timeline.Config()
	c := randomCommand(t, cfg.Worker.Engine, requests)
	if oneIn(t, "switch", 3) {
		to := oneOf(t, "policy", settings.Policies()...)
		if to.Engine == model.Reference && (cfg.Disaggregated() || cfg.Worker.Speculation.Drafts > 0) || cfg.Worker.BlockSize == 1 {
			to = settings.PolicyInfo{Engine: cfg.Worker.Engine, Policy: cfg.Worker.Policy}
		}
		nowUS := timeline.NowUS()
		replayed := must(timeline.Change(settings.SwitchEngine(timeline.Scenario().Settings, to.Engine, to.Policy), nil))
		if got := timeline.Config().Worker; got.Engine != to.Engine || got.Policy != to.Policy || !replayed && timeline.NowUS() != nowUS {
			t.Fatalf("after a switch to %v at %d us, it runs %s %s at %d us", to, nowUS, got.Engine, got.Policy, timeline.NowUS())
		}
	} else if c.Kind == model.Set {
		must(timeline.Change(c.Settings, nil))
	} else {
		must(0, timeline.Do(c))
	}
}

func TestAnEditedRunReplaysIdentically(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := randomScenario(t, policy)
		timeline := denseTimeline(s)
		for range between(t, "actions", 1, 5) {
			must(0, timeline.Seek(between(t, "step", model.Never, 60), nil))
			act(t, timeline, s.Requests)
		}
		from := timeline.Position() + 1
		got := allSteps(t, timeline)
		replay, want := finish(t, timeline.Scenario())
		sameSteps(t, got, want[from:])
		if !slices.Equal(timeline.Results(0), replay.Results(0)) {
			t.Fatalf("got %+v\nand in the replay %+v", timeline.Results(0), replay.Results(0))
		}
		if got, want := timeline.Summary(), replay.Summary(); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v\nand in the replay %+v", got, want)
		}
		must(0, timeline.Seek(model.Never, nil))
		sameSteps(t, allSteps(t, timeline), want)
	})
}

func TestUndoRestoresTheRunAndThePosition(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := randomScenario(t, policy)
		timeline := denseTimeline(s)
		must(0, timeline.Seek(between(t, "step", model.Never, 40), nil))
		step := timeline.Position()
		act(t, timeline, s.Requests)
		allSteps(t, timeline)
		if !must(timeline.Undo(nil)) || must(timeline.Undo(nil)) || timeline.Position() != step {
			t.Fatalf("one undo must lead back to step %d, not %d", step, timeline.Position())
		}
		_, want := finish(t, s)
		sameSteps(t, allSteps(t, timeline), want[step+1:])
	})
}

func TestARedactedRunDecidesTheSame(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := randomScenario(t, policy)
		s.Commands = slices.DeleteFunc(s.Commands, func(c model.Command) bool { return c.Kind == model.Submit })
		redacted := *s
		redacted.Requests = prefix.Redact(s.Requests)
		if step, found, err := FirstDifference(s, &redacted, nil); found || err != nil {
			t.Fatalf("they differ at step %d: %v", step, err)
		}
	})
}

func TestSpansAddUpToLatency(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := randomScenario(t, policy)
		e, _ := finish(t, s)
		timeline := denseTimeline(s)
		tail := must(timeline.Tail(nil))
		for _, share := range tail.ByWhat {
			tail.TotalUS -= share.US
		}
		if tail.TotalUS != 0 {
			t.Fatalf("%d us of the tail are not accounted for", tail.TotalUS)
		}
		for _, want := range e.Results(0) {
			life := must(timeline.Why(want.Ref, math.MaxInt, nil))
			atUS, recomputed := want.ArrivalUS, 0
			for _, span := range life.Spans {
				if span.StartUS != atUS || span.US < 0 || span.What() == "" || span.ToStep < span.FromStep {
					t.Fatalf("request %d: at %d us comes %+v", want.Ref, atUS, span)
				}
				atUS += span.US
			}
			for _, p := range life.Preemptions {
				recomputed += p.Recomputed
			}
			if life.Final != want || atUS != want.EndUS || len(life.Preemptions) != int(want.Preemptions) || recomputed != int(want.Recomputed) {
				t.Fatalf("got %+v\nwant a life that ends as %+v", life, want)
			}
			if life.Cache.Cause == "" || want.AdmittedUS != model.Never && life.Cache.Reused != int(want.CachedTokens) {
				t.Fatalf("request %d reused %d tokens, explained as %+v", want.Ref, want.CachedTokens, life.Cache)
			}
		}
	})
}

func TestBreakpointsHitTheSameStepsInBothDirections(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		timeline := denseTimeline(randomScenario(t, policy))
		b := model.Breakpoint{
			Kind: model.BreakKind(between(t, "kind", 0, int(model.BreakDefect))), Reason: model.Reason(between(t, "reason", 1, len(model.Reasons()))),
			Request: 1, Block: 2, Value: oneOf(t, "value", 0.5, 2, 1500),
		}
		breakpoints := []model.Breakpoint{b}
		var want []int
		for timeline.Step() != nil {
			if _, hit := timeline.Hit(breakpoints); hit {
				want = append(want, timeline.Position())
			}
		}
		walk := func(from int, forward bool) (steps []int) {
			must(0, timeline.Seek(from, nil))
			for {
				_, found, err := timeline.Find(breakpoints, forward, nil)
				if must(0, err); !found {
					return steps
				}
				steps = append(steps, timeline.Position())
			}
		}
		if got := walk(model.Never, true); !slices.Equal(got, want) {
			t.Fatalf("forwards: got %v, want %v", got, want)
		}
		if len(want) > 0 {
			got := walk(want[len(want)-1], false)
			if slices.Reverse(got); !slices.Equal(got, want[:len(want)-1]) {
				t.Fatalf("backwards: got %v, want all but the last of %v", got, want)
			}
		}
	})
}

func TestBreakpointsFindWhatTheyName(t *testing.T) {
	// a and b fill 8 blocks by step 1, and a needs another at step 5. c waits for a slot.
	s := small("num_gpu_blocks=9 max_num_seqs=2", request("a", 12, 12, 0), request("b", 12, 12, 0), request("c", 4, 9, 2))
	s.Requests[2].CancelAtUS = new(int64(9000))
	for name, test := range map[string]struct {
		breakpoint model.Breakpoint
		step       int
	}{
		"preemption": {model.Breakpoint{Kind: model.BreakPreemption}, 5},
		"eviction":   {model.Breakpoint{Kind: model.BreakEviction}, 5},
		"cancel":     {model.Breakpoint{Kind: model.BreakCancel}, 9},
		"reason":     {model.Breakpoint{Kind: model.BreakReason, Reason: model.Behind}, 6},
		"request":    {model.Breakpoint{Kind: model.BreakRequest, Request: 2}, 2},
		"block":      {model.Breakpoint{Kind: model.BreakBlock, Block: 7}, 1},
		"ITL":        {model.Breakpoint{Kind: model.BreakITL, Value: 1000}, 12},
		"TTFT":       {model.Breakpoint{Kind: model.BreakTTFT, Value: 999}, 0},
		"queue":      {model.Breakpoint{Kind: model.BreakQueue, Value: 1}, 5},
		"KV":         {model.Breakpoint{Kind: model.BreakKV, Value: 0.9}, 1},
	} {
		timeline := must(NewTimeline(s))
		if _, found, _ := timeline.Find([]model.Breakpoint{test.breakpoint}, true, nil); !found || timeline.Position() != test.step {
			t.Errorf("%s: found %t at step %d, want step %d", name, found, timeline.Position(), test.step)
		}
	}
}

func TestSeeksByTimeAndByRequest(t *testing.T) {
	timeline := must(NewTimeline(small("", request("a", 4, 5, 0), request("b", 4, 5, 100))))
	for us, want := range map[int64]int{0: model.Never, 999: model.Never, 1000: 0, 50_000: 4, 101_000: 5, math.MaxInt64: 9} {
		if must(0, timeline.SeekTime(us, nil)); timeline.Position() != want {
			t.Errorf("%d us: at step %d, want %d", us, timeline.Position(), want)
		}
	}
	if must(0, timeline.SeekRequest(1, nil)); timeline.Position() != 5 || !timeline.InPast() {
		t.Errorf("b: at step %d, want step 5, in the past", timeline.Position())
	}
}

func TestALongSeekCanBeInterrupted(t *testing.T) {
	timeline := must(NewTimeline(crowd(3000, ""))) // no two of its steps are alike, so none is skipped
	err := timeline.Seek(math.MaxInt, func(step int, _ int64) bool { return step < 1000 })
	snap := timeline.Snapshot(model.Query{})
	if !errors.Is(err, ErrInterrupted) || snap.Step < 1000 || snap.Step > 1100 || len(snap.Recent) != model.RecentSteps {
		t.Errorf("got %v at step %d with %d recent steps", err, snap.Step, len(snap.Recent))
	}
}

func TestAFaultyCommandChangesNothing(t *testing.T) {
	timeline := must(NewTimeline(small("", request("a", 4, 20, 0))))
	must(0, timeline.Seek(10, nil))
	must(0, timeline.Do(model.Command{Kind: model.Submit, Request: new(request("b", 4, 20, 0))}))
	want := timeline.Scenario()
	must(0, timeline.Seek(3, nil))
	if err := timeline.Do(model.Command{Kind: model.Flush}, model.Command{Kind: model.Cancel, Target: "nobody"}); err == nil {
		t.Error("cancelling an unknown request must fail")
	}
	if _, err := timeline.Change(named("num_gpu_blocks=0"), nil); err == nil {
		t.Error("an empty pool must be refused")
	}
	if got := timeline.Scenario(); !reflect.DeepEqual(got, want) || timeline.Position() != 3 {
		t.Errorf("at step %d of %+v, want step 3 of %+v", timeline.Position(), got, want)
	}
}

func TestALiveRunReplaysIdentically(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := randomScenario(t, policy)
		live := must(NewLive(s))
		var got []model.Step
		advance := func(untilUS int64) {
			for step := live.Advance(untilUS); step != nil; step = live.Advance(untilUS) {
				got = append(got, record.Clone(step))
			}
		}
		for range 8 {
			advance(live.NowUS() + int64(between(t, "wait", 0, 12))*250)
			// A window's share of the pool, and so max_model_len, can follow from the token budget.
			if err := live.Do(randomCommand(t, policy.Engine, s.Requests)); !errors.Is(err, sim.ErrNeedsReplay) {
				must(0, err)
			}
			// Looking at the past must not disturb the present.
			must(0, live.View().Seek(between(t, "look at", 0, 30), nil))
			must(live.View().Why(0, math.MaxInt, nil))
		}
		advance(math.MaxInt64)
		_, want := finish(t, live.Scenario())
		sameSteps(t, got, want)
	})
}

func TestASubmittedRequestHangsUpAfterEarlierOnesOfTheSameTime(t *testing.T) {
	first, second := request("first", 8, 50, 0), request("second", 8, 50, 0)
	first.CancelAtUS, second.CancelAtUS = new(int64(5000)), new(int64(5000))
	live := must(NewLive(small("", first)))
	must(live.Submit(&second))
	for live.Advance(math.MaxInt64) != nil {
	}
	if got := live.Results(0); len(got) != 2 || got[0].Ref != 0 || got[0].State != model.Cancelled {
		t.Errorf("they ended as %+v", got)
	}
}

func TestALiveRunForgetsItsOldestHistory(t *testing.T) {
	for _, engine := range []string{"vllm", "sglang"} {
		live := must(NewLive(small("num_gpu_blocks=200 engine_type=" + engine)))
		const total = 3 * liveCheckpoints * segmentRequests
		for i := range total {
			prompt := append(model.Named(1, 8), model.Listed([]int32{int32(i), 1, 2, 3, 4})...)
			ref := must(live.Submit(&model.Request{Prompt: prompt, MaxNewTokens: 1}))
			for live.Advance(math.MaxInt64) != nil {
			}
			if hit := live.Status(ref).CachedTokens; i > 0 && hit != 8 {
				t.Fatalf("%s: request %d reuses %d tokens of the shared 8", engine, i, hit)
			}
			if i == 1000 {
				must(0, live.View().Seek(500, nil))
			}
		}
		const bound = (liveCheckpoints + 2) * segmentRequests
		view := live.View()
		if kept, prefixes := len(live.Roster().Requests), live.core.Shared.Prefixes(); kept > bound || prefixes > bound {
			t.Errorf("%s: %d requests and %d prefixes are kept of %d", engine, kept, prefixes, total)
		}
		first := view.Overview().FirstStep
		if must(0, view.Seek(0, nil)); first < total-bound || view.Snapshot(model.Query{Rows: 5}).Step != first {
			t.Errorf("%s: the view is at step %d, and its history starts at %d", engine, view.Position(), first)
		}
		if saved := must(Run(live.Scenario(), nil)); saved.Completed != len(live.Roster().Requests) {
			t.Errorf("%s: the saved run completes %d requests of %d", engine, saved.Completed, len(live.Roster().Requests))
		}
	}
}

func TestALongStreamHoldsOnToNoOtherRequest(t *testing.T) {
	live := must(NewLive(small("num_gpu_blocks=100000")))
	stream := must(live.Submit(&model.Request{ID: "stream", Prompt: model.Named(1, 8), MaxNewTokens: 100_000}))
	const total, bound = 2 * liveCheckpoints * segmentRequests, (liveCheckpoints + 2) * segmentRequests
	for i := range total {
		must(live.Submit(&model.Request{Prompt: append(model.Named(1, 8), model.Listed([]int32{int32(i)})...), MaxNewTokens: 1}))
		live.Advance(math.MaxInt64)
	}
	if kept, prefixes := len(live.Roster().Requests), live.core.Shared.Prefixes(); kept > bound || prefixes > bound {
		t.Errorf("%d requests and %d prefixes are kept of %d", kept, prefixes, total)
	}
	view := live.View()
	must(0, view.Seek(0, nil))
	if snap := view.Snapshot(model.Query{Rows: 5, Selected: stream}); snap.Roster.Get(stream).ID != "stream" || snap.SelectedRow != 0 {
		t.Errorf("the stream is in row %d of the oldest step", snap.SelectedRow)
	}
	must(0, live.Do(model.Command{Kind: model.Cancel, Target: "stream"}))
	for live.Advance(math.MaxInt64) != nil {
	}
	if status := live.Status(stream); status.State != model.Cancelled || status.Generated < total {
		t.Errorf("the stream is %+v", status)
	}
}

func TestSeekingByTimeFindsTheStepFromAnywhere(t *testing.T) {
	// Long outputs give long quiet stretches, which a seek leaps over.
	s := small("num_gpu_blocks=4000", request("a", 8, 3000, 0), request("b", 8, 3000, 2500), request("c", 8, 900, 7000))
	_, steps := finish(t, s)
	timeline := must(NewTimeline(s))
	for _, want := range []int{4000, 4001, 4300, 17, 6000, 5499, 5500, 2999, 0} {
		if must(0, timeline.SeekTime(steps[want].EndUS+1, nil)); timeline.Position() != want {
			t.Errorf("at step %d, want %d", timeline.Position(), want)
		}
		if recent := timeline.Snapshot(model.Query{}).Recent; len(recent) != min(want+1, model.RecentSteps) {
			t.Errorf("step %d has %d recent steps", want, len(recent))
		}
	}
}

func TestARunThatDiscardsRecordsStillHasThoseOfItsLastStep(t *testing.T) {
	s := crowd(300, "")
	full, lean := must(New(s)), must(NewTimeline(s))
	lean.DiscardRecords()
	must(0, lean.Seek(math.MaxInt, nil))
	must(0, lean.Seek(model.Never, nil))
	for step := full.Step(); step != nil; step = full.Step() {
		for _, w := range lean.Step().Scheduled {
			if got, want := lean.Result(w.Request), full.Result(w.Request); got != want {
				t.Fatalf("step %d:\n got %+v\nwant %+v", step.Index, got, want)
			}
		}
	}
	if ref, _ := lean.Lookup("r7"); ref != 7 || len(lean.Results(0)) != 0 || lean.Totals() != full.Totals() {
		t.Errorf("r7 is request %d, and %d records are kept", ref, len(lean.Results(0)))
	}
}
