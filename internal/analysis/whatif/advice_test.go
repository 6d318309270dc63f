package whatif

import (
	"errors"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"batchscope/engine"
	"batchscope/internal/analysis/overview"
	"batchscope/internal/analysis/report"
	"batchscope/model"
	"batchscope/scenarios"
)

func builtIn(t *testing.T, name string) *model.Scenario {
	t.Helper()
	s, err := scenarios.Load(name, scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func adviseOn(t *testing.T, s *model.Scenario) *Recommendations {
	t.Helper()
	timeline, err := engine.NewTimeline(s)
	if err != nil {
		t.Fatal(err)
	}
	tail, err := timeline.Tail(nil)
	if err != nil {
		t.Fatal(err)
	}
	c, err := Advise(s, tail, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAdviceRemovesTheCause(t *testing.T) {
	waitFor := func(reason model.Reason) func(*report.Outcome) int64 {
		return func(o *report.Outcome) int64 { return o.WaitUS[reason.String()] }
	}
	for _, c := range []struct {
		scenario, setting string
		cause             func(*report.Outcome) int64
	}{
		{"q01-queue-with-free-memory", "max_num_seqs", waitFor(model.SeqLimit)},
		{"q02-short-prompt-behind-long", "max_num_batched_tokens", waitFor(model.TokenBudget)},
		{"q05-preemption-loop", "max_num_batched_tokens", func(o *report.Outcome) int64 { return int64(o.Preemptions) }},
	} {
		counsel := adviseOn(t, builtIn(t, c.scenario))
		if c.cause(&counsel.Before) == 0 {
			t.Errorf("%s does not show its cause", c.scenario)
		}
		if !slices.ContainsFunc(counsel.Advice, func(a Advice) bool { return a.Changes[c.setting] != "" && c.cause(&a.After) == 0 }) {
			t.Errorf("%s: no advice removes the cause by %s:\n%s", c.scenario, c.setting, report.Text(counsel.Lines()))
		}
	}
}

func TestAdviceReportsWhatAReplayGives(t *testing.T) {
	advised := 0
	for _, entry := range scenarios.BuiltIn() {
		s := builtIn(t, entry.Name)
		counsel := adviseOn(t, s)
		if counsel.Failed > 0 || len(counsel.Advice) > mostAdvice {
			t.Errorf("%s:\n%s", entry.Name, report.Text(counsel.Lines()))
		}
		for _, a := range counsel.Advice {
			advised++
			changed, err := With(s, a.Changes)
			if err != nil {
				t.Fatal(err)
			}
			got, err := engine.Run(changed, nil)
			if err != nil || !reflect.DeepEqual(got, a.After.Summary) {
				t.Errorf("%s with %s: a replay gives %+v, %v", entry.Name, a.Flags(), got, err)
			}
			if got.Completed < counsel.Before.Completed || *got.E2E.P99 > *counsel.Before.E2E.P99*1.02 {
				t.Errorf("%s: %s makes it worse", entry.Name, a.Flags())
			}
		}
	}
	if advised == 0 {
		t.Error("no scenario got advice")
	}
}

// Admission on the whole input ends the loop but, with chunks this small, not sooner.
func TestWhatEndsPreemptionsWithoutHelpingIsStillShown(t *testing.T) {
	got := report.Text(adviseOn(t, builtIn(t, "q05-preemption-loop")).Lines())
	if !regexp.MustCompile(`--scheduler-reserve-full-isl: .* preemptions 8 -> 0`).MatchString(got) {
		t.Errorf("got\n%s", got)
	}
}

func TestAQueueCountsAlthoughTheSlowestRequestSkippedIt(t *testing.T) {
	s := &model.Scenario{Settings: model.Settings{"max_num_seqs": "2", "batch_base_us": "1000"}}
	for i, output := range []int{1000, 50, 50, 50, 50} {
		s.Requests = append(s.Requests, model.Request{ID: strconv.Itoa(i), Prompt: model.Unique(8), MaxNewTokens: output})
	}
	if c := adviseOn(t, s); len(c.Advice) != 1 || c.Advice[0].ServerFlags != "--max-num-seqs 8" {
		t.Errorf("got\n%s", report.Text(c.Lines()))
	}
}

func TestAnIdleServerGetsNoAdvice(t *testing.T) {
	s := &model.Scenario{Requests: []model.Request{{ID: "a", Prompt: model.Unique(8), MaxNewTokens: 8}}}
	if c := adviseOn(t, s); len(c.Advice) > 0 {
		t.Errorf("got\n%s", report.Text(c.Lines()))
	}
}

// crowded returns requests of which two fit in 201 blocks.
func crowded(named model.Settings) *model.Scenario {
	s := &model.Scenario{Settings: named}
	for i := range 8 {
		s.Requests = append(s.Requests, model.Request{ID: strconv.Itoa(i), Prompt: model.Unique(1500), MaxNewTokens: 50})
	}
	return s
}

func TestUnderAnOverrideOnlyTheOverrideGrowsThePool(t *testing.T) {
	r := adviseOn(t, crowded(model.Settings{"timing": "roofline", "num_gpu_blocks": "201"}))
	got := report.Text(r.Lines())
	if r.Advice[0].ServerFlags != "--num-gpu-blocks-override 801" || regexp.MustCompile("fp8|utilization").MatchString(got) {
		t.Errorf("got\n%s", got)
	}
	for _, a := range slices.Concat(r.Advice, r.Others) {
		if a.Changes["num_gpu_blocks"] == "" && a.After.Config.Worker.NumGPUBlocks != 201 {
			t.Errorf("%s changed the pool", a.Flags())
		}
	}
}

// overloaded returns a large workload whose prompts take twice the time that there is,
// whatever the budget.
func overloaded() *model.Scenario {
	s := &model.Scenario{Settings: model.Settings{
		"workers": "2", "max_num_batched_tokens": "256", "batch_base_us": "100", "batch_prefill_per_token_us": "100",
	}}
	for i := range largeWorkload {
		s.Requests = append(s.Requests, model.Request{ID: strconv.Itoa(i), ArrivalUS: int64(i) * 2500, Prompt: model.Unique(100),
			MaxNewTokens: 2})
	}
	return s
}

func TestALargeWorkloadIsScreenedButItsAdviceReplayedWhole(t *testing.T) {
	s := overloaded()
	r := adviseOn(t, s)
	if r.Screening == nil || r.Screening.Before.Requests != leastSample || len(r.Advice) == 0 || r.Tried > mostAdvice {
		t.Fatalf("got\n%s", report.Text(r.Lines()))
	}
	for _, a := range r.Advice {
		changed, _ := With(s, a.Changes)
		if got, _ := engine.Run(changed, nil); !reflect.DeepEqual(got, a.After.Summary) || a.Changes["workers"] == "" {
			t.Errorf("%s: got\n%s", a.Flags(), report.Text(r.Lines()))
		}
	}
}

func TestASampleKeepsOnlyTheLinksWithinIt(t *testing.T) {
	s := overloaded()
	for i := 1; i < len(s.Requests); i++ {
		s.Requests[i].After = []string{s.Requests[i-1].ID}
	}
	sample := sampleAround(s, &model.Tail{Requests: []model.Result{{Ref: 1999}, {Ref: 1900}, {Ref: 10}}})
	first, last := sample.Requests[0], sample.Requests[leastSample-1]
	if first.ID != "1500" || len(first.After) != 0 || last.ID != "1999" || len(last.After) != 1 || s.Requests[1500].After[0] != "1499" {
		t.Errorf("it runs from %+v to %+v", first, last)
	}
}

func TestWhatARequestWaitedForNeedNotBeWhatHelps(t *testing.T) {
	s := overloaded()
	timeline, _ := engine.NewTimeline(s)
	life, err := timeline.Why(1000, math.MaxInt, nil)
	run, runErr := Run(s, nil)
	if err != nil || runErr != nil || !run.Overloaded || report.SpanShares(life.Spans)[0].Setting != "max_num_batched_tokens" {
		t.Fatalf("it should wait for the budget of an overloaded run: %v, %v", err, runErr)
	}
	remedies, err := AdviseRequest(s, run, life, nil)
	if err != nil || remedies.Before != life.Final {
		t.Fatalf("got %+v, %v", remedies, err)
	}
	got := report.Text(report.Join(
		report.LifeUnder(run.Overload, life, timeline.Roster(), &run.Config, report.Names(timeline.Roster())), remedies.Lines()))
	for _, want := range []string{`waiting for the token budget\n`, "is overloaded", `--workers 8 .* Helps`, `-tokens 4096 .* No real help`} {
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestAFullPoolIsNotTakenForASmallBudget(t *testing.T) {
	for blocks, full := range map[string]bool{"1500": true, "200000": false} {
		s := &model.Scenario{Settings: model.Settings{
			"workers": "2", "num_gpu_blocks": blocks, "max_num_batched_tokens": "256", "batch_base_us": "100", "batch_prefill_per_token_us": "100",
		}}
		for i := range 1000 {
			s.Requests = append(s.Requests, model.Request{ID: strconv.Itoa(i), ArrivalUS: int64(i) * 40_000, Prompt: model.Unique(1000), MaxNewTokens: 200})
		}
		r := adviseOn(t, s)
		whole, err := overview.Compute(t.Context(), s, nil)
		if err != nil || !r.Before.Overloaded || r.cause != model.TokenBudget {
			t.Fatalf("with %s blocks it should wait for the budget of an overloaded run: %v, %v", blocks, r.cause, err)
		}
		summary, advice, episode := report.Text(report.Summary(&r.Before)), report.Text(r.Lines()), whole.Episodes()[0].Sentence
		if strings.Contains(summary, "The KV pool is nearly full too") != full || !strings.Contains(summary, "waiting for the token budget") ||
			strings.Contains(advice, "cause: waiting for the token budget") == full || strings.Contains(episode, "for the token budget") == full {
			t.Errorf("with %s blocks:\n%s\n%s\n%s", blocks, summary, advice, episode)
		}
	}
}

func TestTheCPUTierIsProposedWhereTheReleaseHasOne(t *testing.T) {
	for release, want := range map[string]bool{"0.27": true, "0.10": false} {
		s := &model.Scenario{Settings: model.Settings{"vllm_rules": release, "num_gpu_blocks": "101", "batch_prefill_per_token_us": "100"}}
		for i := range 200 { // three documents in turn, of which the pool holds one
			s.Requests = append(s.Requests, model.Request{
				ID: strconv.Itoa(i), ArrivalUS: int64(i) * 90_000, Prompt: model.Named(uint64(i%3)+1, 1000), MaxNewTokens: 2,
			})
		}
		r := adviseOn(t, s)
		helps := func(a Advice) bool { return a.Changes["num_cpu_blocks"] != "" && a.After.CPUTokens > 0 }
		if slices.ContainsFunc(r.Advice, helps) != want {
			t.Errorf("under %s: got\n%s", release, report.Text(r.Lines()))
		}
	}
}

func TestWithOverridesTheRunsOwnChanges(t *testing.T) {
	s := &model.Scenario{Commands: []model.Command{
		{AtUS: 1, Kind: model.Set, Settings: model.Settings{"policy": "priority"}},
		{AtUS: 2, Kind: model.Set, Settings: model.Settings{"max_num_seqs": "2", "watermark": "0.1"}},
		{AtUS: 3, Kind: model.Flush},
	}}
	changed, err := With(s, model.Settings{"engine_type": "sglang", "max-num-seqs": "4"})
	want := []model.Command{{AtUS: 2, Kind: model.Set, Settings: model.Settings{"watermark": "0.1"}}, {AtUS: 3, Kind: model.Flush}}
	if err != nil || !reflect.DeepEqual(changed.Commands, want) {
		t.Errorf("got %+v, %v", changed, err)
	}
	if len(s.Commands[1].Settings) != 2 {
		t.Error("the original was changed")
	}
}

func TestRunAllCanBeInterrupted(t *testing.T) {
	s := builtIn(t, "tour")
	if _, err := RunAll([]*model.Scenario{s, s, s}, func(float64, int) bool { return false }); !errors.Is(err, engine.ErrInterrupted) {
		t.Errorf("got %v", err)
	}
}
