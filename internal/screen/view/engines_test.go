package view_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"batchscope/internal/screen/view"
	"batchscope/internal/tokens/text"
	"batchscope/model"
)

// current returns the sample under vLLM 0.27, synchronous unless a change says otherwise.
func current(t *testing.T, changes ...string) *model.Scenario {
	return load(t, sample, append([]string{"vllm_rules=0.27", "async_scheduling=false"}, changes...)...)
}

func TestTheBatchShowsThePlannedStepAndWhatWasThrownAway(t *testing.T) {
	scenario := current(t, "async_scheduling=true")
	scenario.Requests[0].Output = model.Listed(text.Encode(" Mice do."))
	discards := func(step *model.Step) bool {
		return slices.ContainsFunc(step.Scheduled, func(w model.Work) bool { return w.Discarded })
	}
	s := show(t, scenario, 120, 50).until(discards).wants("async", "next, planned", "A ✗ thrown away", "1 thrown away", "∅ thrown away")
	s.Width, s.Height = 80, 24
	s.wants("next ", "A ✗", "Queue", "Prefix tree")
	s.only(view.Tokens).wants("do│.│─✗─", "planned ahead, was thrown away")
	s.only(view.Slots).at(s.run.Position() + 3).lacks("○")
	show(t, current(t), 120, 36).at(3).lacks("planned")
}

func TestAWindowSlidesInTheMapTheTableAndTheTree(t *testing.T) {
	s := show(t, current(t, "kv_cache_groups=sliding_window:8,full", "num_gpu_blocks=61", "max_num_seqs=1"), 120, 36)
	s.SetLayout(view.CacheLayout)
	s.until(func(step *model.Step) bool { return len(step.Trimmed) > 0 })
	s.wants("A◐", "← left behind", "◐ window of 8", "window ◐  ·", "full ", "◐ 4 of 4 kept")
}

func TestAStateBlockIsToldFromTheOthers(t *testing.T) {
	s := show(t, current(t, "kv_cache_groups=mamba,full", "mamba_cache_mode=align", "max_num_seqs=1"), 120, 36).at(2)
	s.SetLayout(view.CacheLayout)
	s.wants("A▣", "▣ recurrent state", "state ▣", "▣ at token 16")
}

func TestTheCPUTierShowsItsStoresAndLoads(t *testing.T) {
	scenario := current(t, "num_cpu_blocks=40", "num_gpu_blocks=13", "max_model_len=48", "max_num_seqs=1")
	again := scenario.Requests[0]
	again.ID, again.ArrivalUS = "again", 5e6
	scenario.Requests = append(scenario.Requests[:5], again)
	s := show(t, scenario, 120, 36)
	s.SetLayout(view.CacheLayout)
	s.until(func(step *model.Step) bool { return step.CPU.Storing > 0 }).wants("CPU tier", "storing", "↓ storing to CPU")
	s.until(func(step *model.Step) bool { return len(step.Loads) > 0 }).wants("loading", "↑ loading from CPU")
	s.until(func(step *model.Step) bool { return len(step.Scheduled) > 0 }).wants("from CPU", "on CPU too")
}

func TestADefectOfTheRealEngineIsToldWhenItHappens(t *testing.T) {
	s := show(t, load(t, "../../../engine/testdata/conformance/vllm-current/sync-victim-keeps-keys.json.gz"), 120, 36).at(0).lacks("defect")
	s.until(func(step *model.Step) bool { return len(step.Defects) > 0 }).wants(" defect  A defect of vLLM's")
	first := s.run.Position()
	s.at(math.MaxInt).wants(fmt.Sprint("defect at step ", first))
}

func TestTheHeaderTellsTheReleaseAndWhetherItWasChecked(t *testing.T) {
	s := show(t, current(t), 120, 36).wants("vLLM 0.27").lacks("checked")
	s.Detail = true
	s.wants("(checked)")
	s.Detail, s.Present = false, true
	s.lacks("0.27")
	show(t, current(t, "vllm_rules=0.19"), 80, 24).wants("vLLM 0.19", "Read from vLLM's source")
}

// A large pool is drawn from less than its single blocks, which must not change what is drawn.
func TestACoarseSnapshotAgreesWithAFullOne(t *testing.T) {
	for _, engine := range []string{"vllm", "sglang"} {
		scenario := &model.Scenario{Settings: model.Settings{
			"engine_type": engine, "block_size": "1", "num_gpu_blocks": "40000", "max_model_len": "9000", "workers": "2",
		}}
		for i := range 40 {
			prompt := slices.Concat(model.Named(1, 500), model.Named(uint64(2+i%6), 2000), model.Unique(1000+50*i))
			scenario.Requests = append(scenario.Requests, model.Request{
				ID: fmt.Sprint(i), ArrivalUS: int64(i) * 90_000, Prompt: prompt, MaxNewTokens: 20,
			})
		}
		s, coarse := show(t, scenario, 0, 0), 0
		for s.run.Step() != nil {
			if s.run.Position()%7 != 0 {
				continue
			}
			q := model.Query{Selected: 20, Holdings: true, Caches: true}
			full := s.run.Snapshot(q)
			q.Coarse = true
			for rank, got := range s.run.Snapshot(q).Caches {
				if !got.Coarse {
					continue
				}
				want := full.Caches[rank]
				if coarse++; rank > 0 {
					want.Holdings.Cached, want.Tree = nil, nil
				}
				for i := range want.Tree {
					want.Tree[i].Marks &= model.MarkSelected | model.MarkHit
				}
				if !reflect.DeepEqual(got.Holdings, want.Holdings) || !reflect.DeepEqual(got.Tree, want.Tree) {
					t.Fatalf("%s, step %d, rank %d: got %+v, want %+v", engine, full.Step, rank, got.Holdings, want.Holdings)
				}
			}
		}
		if coarse == 0 {
			t.Errorf("%s: no snapshot was coarse", engine)
		}
	}
}

func TestATrimmedTreeKeepsWhatIsHeldAndUnfoldsUnderTheCursor(t *testing.T) {
	scenario := &model.Scenario{Requests: []model.Request{{ID: "X", Prompt: model.Named(1, 160), MaxNewTokens: 2000}}}
	for i := range 600 {
		prompt := slices.Concat(model.Named(1, 32), model.Named(uint64(2+i), 64))
		scenario.Requests = append(scenario.Requests, model.Request{
			ID: fmt.Sprint(i), ArrivalUS: int64(i) * 10_000, Prompt: prompt, MaxNewTokens: 1,
		})
	}
	s := show(t, scenario, 80, 12).only(view.Tree).at(1000).wants("request X", "many more folded")
	if n := len(s.snapshot().Tree); n > 200 {
		t.Errorf("the snapshot has %d nodes", n)
	}
	s.move(0, 1).move(0, 2).wants("request 0 ").lacks("folded")
}

func TestAVersusHasRoomForWhatOnlyOneSideHas(t *testing.T) {
	open := func(changes ...string) *stage {
		s := show(t, current(t, changes...), 120, 36).at(3)
		s.Focus = view.Blocks
		return s
	}
	open().versus(open("async_scheduling=true"), "one", "two").wants("planned")
	s := open().versus(open("num_cpu_blocks=40"), "one", "two")
	_, without := s.find("no CPU tier")
	if _, with := s.find("CPU tier  "); with != without {
		t.Errorf("the CPU tier is on row %d, and its place on the other side on row %d", with, without)
	}
}

func TestANarrowVersusKeepsWhatTellsItsSidesApart(t *testing.T) {
	s := show(t, current(t), 80, 24).at(3)
	s.versus(show(t, current(t), 80, 24), "kv cache groups sliding_window:16,full", "kv cache groups none")
	s.Versus.Note = "first difference at step 55"
	s.wants("│ sliding_window:16,full ", "│ none ", "━━ none ", " waiting requests count too ")
}

func TestARequestThatIsPlannedNoLongerWaits(t *testing.T) {
	s := show(t, load(t, "planning-ahead"), 40, 6).at(9).only(view.Requests)
	s.wants("C waited: ")
}
