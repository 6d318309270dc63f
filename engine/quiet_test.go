package engine

import (
	"math"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"batchscope/engine/internal/sim"
	"batchscope/internal/config/settings"
	"batchscope/model"
)

// quietScenario is a random one on a single worker, spread out so that many steps only decode.
func quietScenario(t *rapid.T, policy settings.PolicyInfo) *model.Scenario {
	s := randomScenario(t, policy)
	for _, key := range []string{"workers", "prefill_workers", "decode_workers", "dp_size", "num_speculative_tokens"} {
		delete(s.Settings, key)
	}
	if oneIn(t, "times follow the context", 2) {
		s.Settings["timing"], s.Settings["speedup_ratio"] = "polynomial", "5"
	}
	spread := int64(oneOf(t, "spread", 1, 4, 10))
	for i := range s.Requests {
		s.Requests[i].ArrivalUS *= spread
	}
	return s
}

// outcome is all that can be asked of a run, but for the records of its last steps.
func outcome(e *Engine) []any {
	snap := e.Snapshot(model.Query{Rows: 100, Selected: model.Nobody, Tables: true})
	order := e.core.Ranks[0].Cache().EvictionOrder(math.MaxInt32)
	for i := range snap.Blocks {
		snap.Blocks[i].Marks &= model.MarkReusable | model.MarkDuplicate
		snap.Blocks[i].Flags &^= model.FlagTrimmed
	}
	return []any{e.NowUS(), snap.Totals, snap.Rows, snap.Tables, snap.Blocks, snap.CPUBlocks, snap.NewTokenRatio, order, e.core.WaitUS}
}

func TestSkippingQuietStepsEqualsRunningThem(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := quietScenario(t, policy)
		leaping, stepping := must(New(s)), must(New(s))
		for before := model.Never; leaping.Leap() != nil; before = leaping.Position() {
			for stepping.Position() < leaping.Position() {
				step := stepping.Step()
				if skipped := step.Index < leaping.Position(); skipped && len(step.Arrived)+len(step.Finished)+len(step.Preempted) > 0 {
					t.Fatalf("it skipped %+v", step)
				}
			}
			if leaping.Position() == before+1 {
				continue
			}
			want := outcome(stepping)
			for i, got := range outcome(leaping) {
				if !reflect.DeepEqual(got, want[i]) {
					t.Fatalf("from step %d to %d:\n got %+v\nwant %+v", before, leaping.Position(), got, want[i])
				}
			}
		}
		if stepping.Step() != nil || !reflect.DeepEqual(leaping.Summary(), stepping.Summary()) ||
			!reflect.DeepEqual(leaping.Results(0), stepping.Results(0)) {
			t.Fatalf(" got %+v\nwant %+v", leaping.Summary(), stepping.Summary())
		}
	})
}

func TestASeekThatSkipsShowsWhatSteppingDoes(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s, q := quietScenario(t, policy), model.Query{Rows: 40, Selected: 1}
		stepping, seeking := denseTimeline(s), denseTimeline(s)
		for range 4 {
			goal := stepping.Position() + between(t, "steps", 1, 80)
			for stepping.Position() < goal && stepping.Step() != nil {
			}
			must(0, seeking.Seek(goal, nil))
			if got, want := seeking.Snapshot(q), stepping.Snapshot(q); !reflect.DeepEqual(got, want) {
				t.Fatalf("step %d:\n got %+v\nwant %+v", goal, got, want)
			}
			if got, want := seeking.Overview(), stepping.Overview(); !reflect.DeepEqual(got.Spikes, want.Spikes) {
				t.Fatalf("step %d: got the spikes %v, want %v", goal, got.Spikes, want.Spikes)
			}
		}
	})
}

func TestSkippingQuietStepsTellsTheSameLives(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := quietScenario(t, policy)
		leaping, stepping := must(New(s)), must(New(s))
		refs := rapid.SliceOfNDistinct(rapid.Int32Range(0, int32(len(s.Requests)-1)), 1, 4, rapid.ID).Draw(t, "followed")
		var followed []model.Ref
		for _, ref := range refs {
			followed = append(followed, model.Ref(ref))
		}
		leaping.core.Lives, stepping.core.Lives = sim.NewLifeRecorder(followed...), sim.NewLifeRecorder(followed...)
		for leaping.Leap() != nil {
		}
		for stepping.Step() != nil {
		}
		for _, ref := range followed {
			got, want := leaping.core.Lives.Story(leaping.core, ref), stepping.core.Lives.Story(stepping.core, ref)
			if !reflect.DeepEqual([]any{got.Spans, got.Preemptions, got.Keys, got.PassedOver}, []any{want.Spans, want.Preemptions, want.Keys, want.PassedOver}) {
				t.Fatalf("request %d:\n got %+v\nwant %+v", ref, got, want)
			}
		}
	})
}

func TestADeferredReleaseEndsAQuietStretch(t *testing.T) {
	// short stops early, so its blocks are released a step later. Only then does big fit.
	short := request("short", 16, 20, 0)
	short.Output = model.Unique(5)
	s := small("num_cpu_blocks=99 num_gpu_blocks=13", request("long", 4, 30, 0), short, request("big", 28, 1, 1))
	stepping, _ := finish(t, s)
	if got, want := must(Run(s, nil)), stepping.Summary(); !reflect.DeepEqual(got, want) {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}
}

// The properties above would hold if nothing were ever skipped.
func TestQuietStepsAreSkipped(t *testing.T) {
	for _, pairs := range []string{
		"", "engine_type=sglang", "engine_type=trtllm", "max_num_seqs=1", "num_gpu_blocks=61", "engine_type=sglang max_num_seqs=1",
		"async_scheduling=true", "engine_type=sglang async_scheduling=true", "vllm_rules=0.27 num_gpu_blocks=61",
		"vllm_rules=0.27 kv_cache_groups=sliding_window:8,full", "mamba_cache_mode=align kv_cache_groups=mamba,full", "num_cpu_blocks=99",
	} {
		e, leaps := must(New(small(pairs, request("a", 120, 100, 0), request("b", 130, 100, 0)))), 0
		e.core.Lives = sim.NewLifeRecorder(0)
		for e.Leap() != nil {
			leaps++
		}
		if steps := e.Totals().Steps; steps < 100 || leaps > 12 {
			t.Errorf("%q: %d steps took %d leaps", pairs, steps, leaps)
		}
	}
}
