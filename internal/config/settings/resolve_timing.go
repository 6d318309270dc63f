package settings

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"batchscope/internal/config/hardware"
	"batchscope/model"
)

// latestRoofline is the version of the roofline, and of the pool's estimate, that applies unless another is asked for.
const latestRoofline = 2

// version1Keys are the constants that the first roofline had. A value for one comes from calibrating that model.
func version1Keys() []string {
	return []string{"compute_efficiency", "bandwidth_efficiency", "step_overhead_us", "request_overhead_us", "all_reduce_us"}
}

func (r *resolver) resolveRooflineVersion(t *model.Timing, named model.Settings) {
	if named["roofline_version"] != "" {
		return
	}
	t.Roofline.Version = latestRoofline
	if namesAny(named, version1Keys()...) && !namesAny(named, "kv_read_ratio", "layer_us", "expert_us", "launch_us") {
		t.Roofline.Version = 1
		r.notef("a roofline constant is named, so the first roofline applies, to which such values were fitted; " +
			"--roofline-version 2 gives the more accurate one")
	}
}

// resolveConstants fills in the roofline's constants that are not named. docs/timing.md says where they come from.
func (r *resolver) resolveConstants(w *model.WorkerConfig, named model.Settings) {
	t := &w.Timing
	if t.Roofline.Version == 1 {
		t.Roofline = model.RooflineConstants{Version: 1, ComputeEfficiency: hardware.Version1ComputeEfficiency(&t.GPU),
			BandwidthEfficiency: 0.96, KVReadRatio: 1, StepOverheadUS: 810, RequestOverheadUS: 30, AllReduceUS: 19.5}
	} else {
		reached := hardware.EfficiencyOf(&t.GPU)
		if hardware.Bytes(t.LLM.KVDType) < 2 {
			reached.KV = reached.NarrowKV
		}
		t.Roofline = model.RooflineConstants{Version: latestRoofline, ComputeEfficiency: reached.Compute,
			BandwidthEfficiency: reached.Weights, KVReadRatio: math.Round(1000*reached.KV/reached.Weights) / 1000,
			StepOverheadUS: 220, RequestOverheadUS: 12, AllReduceUS: 5, LayerUS: 58, ExpertUS: 11, LaunchUS: 665, RequestLatencyUS: 7800}
		if fusesExperts(t) {
			t.Roofline.ExpertUS = 1
		}
	}
	for _, s := range table().rows {
		if value := named[s.Key]; value != "" && s.Group == GroupRoofline {
			s.store(&r.cfg, w, value)
		}
	}
}

// fusesExperts reports whether a layer's experts run in one fused kernel, as they do with
// fp4 weights and on the GPUs that have fp4 arithmetic. int4 has the older kernels everywhere.
func fusesExperts(t *model.Timing) bool {
	return strings.HasSuffix(t.LLM.DType, "fp4") || t.GPU.FP4TFLOPS > 0 && t.LLM.DType != "int4"
}

func resolveTiming(t *model.Timing, named model.Settings) error {
	t.Type = cmp.Or(impliedTiming(named), model.Linear)
	if t.Type == model.Fixed && (named["prefill_ms"] == "" || named["decode_ms"] == "") {
		return errors.New("fixed timing needs both of its costs: give --prefill-ms and --decode-ms")
	}
	// A scenario written for batching still takes time when run one at a time.
	if !namesAny(named, "prefill_base_us", "prefill_per_token_us", "prefill_per_sequence_us", "decode_base_us", "decode_per_sequence_us") {
		l := &t.Linear
		l.PrefillBaseUS, l.PrefillPerTokenUS, l.PrefillPerSequenceUS = l.BatchBaseUS, l.BatchPrefillPerTokenUS, l.BatchActiveOverheadUS
		l.DecodeBaseUS, l.DecodePerSequenceUS = l.BatchBaseUS, saturatingSum(l.BatchDecodePerSequenceUS, l.BatchActiveOverheadUS)
	}
	return nil
}

func saturatingSum(a, b int64) int64 { return int64(min(uint64(a)+uint64(b), 1<<63-1)) }
