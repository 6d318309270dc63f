package settings

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/goccy/go-yaml"

	"batchscope/model"
)

func TestWithout(t *testing.T) {
	named := model.Settings{"max-num-seqs": "4", "prefill.max_num_seqs": "2", "policy": "lpm", "decode.tp": "2", "tp": "4"}
	got := Without(named, model.Settings{"max_num_seqs": "8", "engine_type": "vllm", "decode.tp": "1"})
	if want := (model.Settings{"tp": "4"}); !maps.Equal(got, want) || len(named) != 5 {
		t.Errorf("got %v, want %v, and %v unchanged", got, want, named)
	}
}

func TestMerge(t *testing.T) {
	for _, c := range []struct{ base, over, want string }{
		{"max_num_seqs=4 tp=2", "max-num-seqs=1K", "max_num_seqs=1024 tp=2"},
		{"max_num_seqs=4 tp=2", "tp=", "max_num_seqs=4"},
		{"engine_type=vllm policy=priority", "policy=LPM", "engine_type=sglang policy=lpm"},
		{"policy=priority", "engine_type=trtllm", "engine_type=trtllm"},
		{"policy=priority", "engine_type=vllm", "engine_type=vllm policy=priority"},
		{"policy=lpm", "policy=fcfs", "engine_type=sglang policy=fcfs"},
		{"policy=static_batch", "policy=fcfs", "engine_type=vllm policy=fcfs"},
		{"num_gpu_blocks=33", "policy=lpm", "policy=lpm num_gpu_blocks=512"},
		{"num_gpu_blocks=32", "engine_type=trtllm", "engine_type=trtllm num_gpu_blocks=16"},
		{"num_gpu_blocks=33", "engine_type=reference", "engine_type=reference num_gpu_blocks=33"},
		{"num_gpu_blocks=33 block_size=4", "policy=lpm", "policy=lpm num_gpu_blocks=33 block_size=4"},
		{"num_gpu_blocks=33", "policy=lpm num_gpu_blocks=7", "policy=lpm num_gpu_blocks=7"},
		{"decode.num_gpu_blocks=3", "policy=lpm", "policy=lpm decode.num_gpu_blocks=32"},
		{"timing=roofline", "batch_base_us=25000", "timing=linear batch_base_us=25000"},
		{"batch_base_us=1", "gpu=a100", "timing=roofline batch_base_us=1 gpu=a100"},
		{"timing=roofline", "timing=linear gpu=a100", "timing=linear gpu=a100"},
		{"model=x model_layers=2 gpu_tflops=9", "model=qwen3-8b gpu=l4", "model=qwen3-8b gpu=l4"},
		{"prefill.tp=2 decode.policy=priority", "tp=4 engine=sglang", "tp=4 engine_type=sglang"},
		{"prefill.timing=polynomial", "gpu=l4", "gpu=l4 prefill.timing=roofline"},
		{"workers=4", "prefill_workers=1 decode_workers=3", "prefill_workers=1 decode_workers=3"},
		{"prefill_workers=1 decode_workers=3", "workers=4", "workers=4"},
	} {
		base := named(c.base)
		got, err := Merge(base, named(c.over))
		if err != nil || !maps.Equal(got, named(c.want)) {
			t.Errorf("%q under %q = %v, %v; want %s", c.base, c.over, got, err, c.want)
		}
		if !maps.Equal(base, named(c.base)) {
			t.Errorf("Merge changed its base %q to %v", c.base, base)
		}
	}
}

func TestSwitchEngineKeepsUsableTokens(t *testing.T) {
	for _, start := range []string{"", "num_gpu_blocks=33", "num_gpu_blocks=12 block_size=4", "policy=lpm num_gpu_blocks=640 max_num_batched_tokens=64"} {
		s := named(start)
		first := mustResolve(t, s).Worker
		for _, p := range slices.Concat(Policies(), Policies()) {
			var err error
			if s, err = Merge(s, SwitchEngine(s, p.Engine, p.Policy)); err != nil {
				t.Fatal(err)
			}
			w := mustResolve(t, s).Worker
			if w.Engine != p.Engine || w.Policy != p.Policy || w.UsableBlocks()*w.BlockSize != first.UsableBlocks()*first.BlockSize {
				t.Errorf("from %q to %s %s: %v", start, p.Engine, p.Policy, s)
			}
		}
	}
}

func TestASplitRunSwitchesToTheReferenceEngineAndBack(t *testing.T) {
	split := named("prefill_workers=1 decode_workers=3 prefill.max_num_seqs=2 aic_nextn=2")
	plain, err := Merge(split, SwitchEngine(split, model.Reference, model.FcfsMixed))
	if err != nil {
		t.Fatal(err)
	}
	cfg, notices, err := Resolve(plain)
	if err != nil || len(notices) != 1 {
		t.Fatalf("notices %q, error %v", notices, err)
	}
	expectValues(t, &cfg, "workers=4 prefill_workers=0 num_speculative_tokens=0")
	back, err := Merge(plain, named("policy=priority"))
	if err != nil {
		t.Fatal(err)
	}
	expectValues(t, mustResolve(t, back), "workers=1 prefill_workers=1 decode_workers=3 prefill.max_num_seqs=2")
}

func TestNeedsReplay(t *testing.T) {
	const split = "prefill_workers=1 decode_workers=1"
	for _, c := range []struct {
		base, change string
		want         bool
	}{
		{"", "policy=priority max_num_seqs=1 max_num_batched_tokens=9 preemption_mode=fifo watermark=0.1 slo_ttft=1s", false},
		{"policy=lpm", "policy=lof chunked_prefill_size=64 schedule_conservativeness=0.3", false},
		{"policy=DecodeFirst", "policy=FcfsMixed", false},
		{"enable_chunked_prefill=false", "enable_chunked_prefill=true", false},
		{"workers=2", "router=kv_router router_temperature=1", false},
		{split, "decode.max_num_seqs=3", false},
		{split, "prefill.num_gpu_blocks=99", true},
		{"", "enable_chunked_prefill=false", true},
		{"policy=lpm", "chunked_prefill_size=-1", true},
		{"", "engine=sglang", true},
		{"engine=trtllm", "policy=static_batch", true},
		{"policy=DecodeFirst", "policy=single_active_fcfs", true},
		{"", "enable_prefix_caching=false", true},
		{"", "batch_base_us=1", true},
		{"", "vllm_rules=recent", true},
		{"", "workers=2", true},
	} {
		after, err := Merge(named(c.base), named(c.change))
		if err != nil {
			t.Fatal(err)
		}
		if got := NeedsReplay(mustResolve(t, named(c.base)), mustResolve(t, after)); got != c.want {
			t.Errorf("%q then %q: NeedsReplay = %v", c.base, c.change, got)
		}
	}
}

func fromYAML(t *testing.T, text string) (model.Settings, error) {
	t.Helper()
	var doc map[string]any
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		t.Fatal(err)
	}
	return FromSections(doc)
}

func TestSectionsRoundTrip(t *testing.T) {
	for text, want := range map[string]string{
		"{name: x, engine: {policy: fcfs, engine_type: sglang, sglang: {schedule_policy: lpm, max_prefill_tokens: 8}}}": "engine_type=sglang policy=lpm max_prefill_tokens=8",
		"{engine: {engine_type: vllm, sglang: {schedule_policy: lpm}}}":                                                 "engine_type=vllm",
		"{engine: {vllm_rules: 0.10, speculative_accept_rates: [0.5, 1], block_size: null}, timing: roofline}":          "vllm_rules=0.10 speculative_accept_rates=0.5,1 timing=roofline",
		"{prefill: {workers: 2, dp_size: 2, timing: {type: fixed}}, decode: {block_size: 4}, slo: {ttft: 1s}}":          "prefill_workers=2 prefill.dp_size=2 prefill.timing=fixed decode.block_size=4 slo_ttft=1s",
		"{cluster: {router_seed: 18446744073709551615}}":                                                                "router_seed=18446744073709551615",
	} {
		got, err := fromYAML(t, text)
		if err != nil || !maps.Equal(got, named(want)) {
			t.Errorf("%s = %v, %v; want %s", text, got, err, want)
		}
		written, err := yaml.Marshal(ToSections(got))
		if err != nil {
			t.Fatal(err)
		}
		if back, err := fromYAML(t, string(written)); err != nil || !maps.Equal(back, got) {
			t.Errorf("%s came back as %v, %v", written, back, err)
		}
	}
}

func TestSectionErrorsLeadToTheirKey(t *testing.T) {
	for text, want := range map[string][]string{
		"{engine: {sglang: {max_prefil_tokens: 1}}}":      {"engine", "sglang", "max_prefil_tokens"},
		"{engine: {sglang: {schedule_policy: priority}}}": {"engine", "sglang", "schedule_policy"},
		"{timing: {batch_base_us: [1]}}":                  {"timing", "batch_base_us"},
		"{cluster: 3}":                                    {"cluster"},
	} {
		_, err := fromYAML(t, text)
		if e, ok := errors.AsType[*KeyError](err); !ok || !slices.Equal(e.Path, want) {
			t.Errorf("%s: error %#v, want the path %v", text, err, want)
		}
	}
}
