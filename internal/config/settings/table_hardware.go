package settings

import (
	"slices"

	"batchscope/internal/config/hardware"
	"batchscope/model"
)

const autoWord = "auto"

func hardwareRows() []Setting {
	const fromPreset, maxBytes = "the preset's", 1e15
	return []Setting{
		{Key: "model", Help: "a preset, a Hugging Face id or a config.json", Kind: Text,
			Default: hardware.DefaultModel, Everyday: true,
			field: func(_ run, w worker) any { return &w.Timing.LLM.Name }},
		{Key: "gpu", Help: "a preset, such as a100, h100, h200, l40s or rtx-4090", Kind: Text,
			Default: hardware.DefaultGPU, Everyday: true,
			field: func(_ run, w worker) any { return &w.Timing.GPU.Name }},
		{Key: "tp", Help: "GPUs in each rank (tensor parallelism)", Unit: "GPUs", Kind: Int,
			Default: "1", Everyday: true, min: 1, max: 1024, usedBy: always, Aliases: []string{"tensor_parallel_size", "tp_size"},
			ServerNames: servers("tensor_parallel_size", "tp_size", "tensor_parallel_size"),
			field:       func(_ run, w worker) any { return &w.TP }},
		{Key: "dtype", Help: "number format of the weights; auto goes by the model", Kind: Choice,
			Choices: []string{autoWord, "bf16", "fp16", "fp8", "int8", "int4", "fp4", "mxfp4"}, Default: autoWord, Everyday: true,
			field: func(_ run, w worker) any { return &w.Timing.LLM.DType }},
		{Key: "kv_cache_dtype", Help: "number format of the KV cache; auto is 16 bits", Kind: Choice,
			Choices: []string{autoWord, "bf16", "fp16", "fp8", "fp4"}, Default: autoWord,
			ServerNames: servers("kv_cache_dtype", "", ""),
			field:       func(_ run, w worker) any { return &w.Timing.LLM.KVDType }},
		{Key: "gpu_memory_utilization", Help: "share of GPU memory for weights and KV, when the pool is not named", Kind: Float,
			Default: "0.9", min: 0.01, max: 1, Aliases: []string{"mem_fraction_static"},
			ServerNames: servers("gpu_memory_utilization", "mem_fraction_static", ""),
			usedBy:      func(_ run, w worker) bool { return w.Memory.Source >= model.PoolLogged },
			field:       func(_ run, w worker) any { return &w.Timing.GPU.MemoryUtilization }},
		{Key: "kv_cache_memory_bytes", Help: "KV memory of one GPU, in place of that share; 0 for none", Unit: "bytes", Kind: Int,
			Default: "0", max: maxBytes, Aliases: []string{"kv_cache_memory"}, ServerNames: servers("kv_cache_memory_bytes", "", ""),
			usedBy: func(_ run, w worker) bool { return w.Memory.Source >= model.PoolBytes },
			field:  func(_ run, w worker) any { return &w.Memory.KVBytes }},
		{Key: "memory_reserve_bytes", Help: "memory of one GPU that is neither weights nor KV", Unit: "bytes", Kind: Int,
			Default: "estimated, or a log's", derived: true, min: -maxBytes, max: maxBytes,
			usedBy: func(_ run, w worker) bool { return w.Memory.Source >= model.PoolLogged },
			field:  func(_ run, w worker) any { return &w.Memory.ReserveBytes }},
		{Key: "enable_expert_parallel", Help: "spread the experts over all of a worker's ranks", Kind: Bool,
			Default: "false", ServerNames: servers("enable_expert_parallel", "", ""),
			usedBy: func(c run, w worker) bool { return hasHardware(c, w) && w.Timing.LLM.Experts > 0 },
			field:  func(_ run, w worker) any { return &w.ExpertParallel }},
		{Key: "roofline_version", Help: "1 keeps the first roofline and pool estimate", Kind: Int,
			Default: "2", min: 1, max: latestRoofline,
			field: func(_ run, w worker) any { return &w.Timing.Roofline.Version }},
		{Key: "gpu_tflops", Help: "dense bf16 arithmetic, without sparsity", Unit: "TFLOPS", Kind: Float,
			Default: fromPreset, derived: true, min: 0.01, max: 1e6,
			field: func(_ run, w worker) any { return &w.Timing.GPU.TFLOPS }},
		{Key: "gpu_bandwidth_gb_s", Help: "memory bandwidth", Unit: "GB/s", Kind: Float,
			Default: fromPreset, derived: true, min: 10, max: 1e6,
			field: func(_ run, w worker) any { return &w.Timing.GPU.BandwidthGBs }},
		{Key: "gpu_memory_gb", Help: "memory of one GPU", Unit: "GB", Kind: Float,
			Default: fromPreset, derived: true, min: 0.1, max: 1e4,
			field: func(_ run, w worker) any { return &w.Timing.GPU.MemoryGB }},
		{Key: "gpu_fp8_tflops", Help: "dense fp8 arithmetic; 0 if the GPU has none", Unit: "TFLOPS", Kind: Float,
			Default: fromPreset, derived: true, max: 1e7,
			field: func(_ run, w worker) any { return &w.Timing.GPU.FP8TFLOPS }},
		{Key: "gpu_fp4_tflops", Help: "the same for fp4", Unit: "TFLOPS", Kind: Float,
			Default: fromPreset, derived: true, max: 1e7,
			field: func(_ run, w worker) any { return &w.Timing.GPU.FP4TFLOPS }},
		{Key: "gpu_usable_share", Help: "share of the memory that the driver reports", Kind: Float,
			Default: fromPreset, derived: true, min: 0.01, max: 1,
			field: func(_ run, w worker) any { return &w.Timing.GPU.UsableShare }},
		{Key: "gpu_link_gb_s", Help: "one-way speed of the link between a rank's GPUs", Unit: "GB/s", Kind: Float,
			Default: fromPreset, derived: true, min: 0.1, max: 1e6,
			field: func(_ run, w worker) any { return &w.Timing.GPU.LinkGBs }},
	}
}

// hasHardware holds under the roofline, and where a model sizes the KV cache for other timing.
func hasHardware(_ run, w worker) bool {
	return w.Timing.Type == model.Roofline || w.Memory.Source >= model.PoolBytes ||
		w.KVCacheBytesPerToken > 0 && knowsModel(w) && w.KVCacheBytesPerToken == tokenBytes(w)*int64(w.TP)
}

func dataSheetKeys() []string {
	return []string{"gpu_tflops", "gpu_bandwidth_gb_s", "gpu_memory_gb", "gpu_fp8_tflops", "gpu_fp4_tflops", "gpu_usable_share", "gpu_link_gb_s"}
}

func namesHardware(named model.Settings) bool {
	return namesAny(named, "model", "gpu") || namesAny(named, dataSheetKeys()...) || namesGroup(named, GroupShape)
}

// rooflineRows' defaults are version 2's, which resolveConstants sets.
func rooflineRows() []Setting {
	const maxUS, ofGPU = 1e7, "the GPU's"
	type constants = *model.RooflineConstants
	share := func(key, help string, f func(constants) *float64) Setting {
		return Setting{Key: key, Help: help, Kind: Float, Default: ofGPU, derived: true, min: 0.001, max: 2,
			field: func(_ run, w worker) any { return f(&w.Timing.Roofline) }}
	}
	cost := func(key, help, usual string, f func(constants) *float64) Setting {
		return Setting{Key: key, Help: help, Unit: "us", Kind: Float, Default: usual, max: maxUS,
			field: func(_ run, w worker) any { return f(&w.Timing.Roofline) }}
	}
	expert := cost("expert_us", "the same for each active expert", "11; fused 1", func(k constants) *float64 { return &k.ExpertUS })
	expert.derived = true
	second := func(s Setting) Setting {
		s.usedBy = func(_ run, w worker) bool { return w.Timing.Type == model.Roofline && w.Timing.Roofline.Version > 1 }
		return s
	}
	return []Setting{
		share("compute_efficiency", "share of peak arithmetic reached", func(k constants) *float64 { return &k.ComputeEfficiency }),
		share("bandwidth_efficiency", "share of peak bandwidth reached", func(k constants) *float64 { return &k.BandwidthEfficiency }),
		cost("step_overhead_us", "host work in every step", "220", func(k constants) *float64 { return &k.StepOverheadUS }),
		cost("request_overhead_us", "host work for each request in a step", "12", func(k constants) *float64 { return &k.RequestOverheadUS }),
		cost("all_reduce_us", "latency of one all-reduce over NVLink", "5", func(k constants) *float64 { return &k.AllReduceUS }),
		second(share("kv_read_ratio", "speed of reading KV, relative to weights", func(k constants) *float64 { return &k.KVReadRatio })),
		second(cost("layer_us", "fixed cost of a layer", "58", func(k constants) *float64 { return &k.LayerUS })),
		second(expert),
		second(cost("launch_us", "launching a layer without a CUDA graph", "665", func(k constants) *float64 { return &k.LaunchUS })),
		cost("request_latency_us", "from client to scheduler and back", "7800", func(k constants) *float64 { return &k.RequestLatencyUS }),
	}
}

// hasWholeShape reports whether the settings describe a model without a preset.
func hasWholeShape(named model.Settings) bool {
	sizes := []string{"params", "layers", "hidden_size", "heads", "kv_heads", "head_dim", "vocab_size", "context_len"}
	return !slices.ContainsFunc(sizes, func(size string) bool { return named["model_"+size] == "" })
}

// shapeRows are what a config.json becomes, so that a recording needs no other file.
func shapeRows() []Setting {
	const maxSize, maxParams = 1 << 22, 1e15
	row := func(key, help string, kind Kind, least, most float64, f func(*model.LLM) any) Setting {
		return Setting{Key: key, Help: help, Kind: kind, Default: "the preset's", derived: true, min: least, max: most,
			field: func(_ run, w worker) any { return f(&w.Timing.LLM) }}
	}
	type llm = *model.LLM
	return []Setting{
		row("model_params", "all weights, such as 8.03g", Int, 1, maxParams, func(m llm) any { return &m.Params }),
		row("model_layers", "transformer layers", Int, 1, 4096, func(m llm) any { return &m.Layers }),
		row("model_hidden_size", "width of the residual stream", Int, 1, maxSize, func(m llm) any { return &m.Hidden }),
		row("model_heads", "attention heads", Int, 1, 4096, func(m llm) any { return &m.Heads }),
		row("model_kv_heads", "key-value heads", Int, 1, 4096, func(m llm) any { return &m.KVHeads }),
		row("model_head_dim", "width of a head", Int, 1, 1<<16, func(m llm) any { return &m.HeadDim }),
		row("model_vocab_size", "tokens in the vocabulary", Int, 1, maxSize, func(m llm) any { return &m.Vocab }),
		row("model_context_len", "longest context, in tokens", Int, 1, Unlimited, func(m llm) any { return &m.Context }),
		row("model_tied_embeddings", "one matrix serves as embedding and output head", Bool, 0, 0, func(m llm) any { return &m.TiedEmbeddings }),
		row("model_experts", "routed experts in a layer; 0 for a dense model", Int, 0, 1<<16, func(m llm) any { return &m.Experts }),
		row("model_active_experts", "experts that each token uses", Int, 0, 1<<16, func(m llm) any { return &m.ActiveExperts }),
		row("model_expert_params", "weights in all routed experts", Int, 0, maxParams, func(m llm) any { return &m.ExpertParams }),
		row("model_kept_params", "weights that quantization passed over", Int, 0, maxParams, func(m llm) any { return &m.KeptParams }),
		{Key: "model_kept_dtype", Help: "their format", Kind: Choice, Choices: []string{"bf16", "fp8", "int8", "fp4", "mxfp4"},
			Default: "the preset's", derived: true, field: func(_ run, w worker) any { return &w.Timing.LLM.KeptDType }},
		row("model_encoder_params", "further weights, of image encoders", Int, 0, maxParams, func(m llm) any { return &m.EncoderParams }),
		row("model_full_layers", "layers of full attention", Int, 0, 4096, func(m llm) any { return &m.FullLayers }),
		row("model_kv_width", "numbers that a KV head keeps of a token", Int, 0, maxSize, func(m llm) any { return &m.KVWidth }),
		row("model_window_layers", "layers with a window", Int, 0, 4096, func(m llm) any { return &m.WindowLayers }),
		row("model_window", "its tokens", Int, 0, Unlimited, func(m llm) any { return &m.Window }),
		row("model_window_kv_heads", "their KV heads", Int, 0, 4096, func(m llm) any { return &m.WindowKVHeads }),
		row("model_window_kv_width", "their KV width", Int, 0, maxSize, func(m llm) any { return &m.WindowKVWidth }),
		row("model_state_layers", "recurrent layers", Int, 0, 4096, func(m llm) any { return &m.StateLayers }),
		row("model_state_bytes", "one such layer's state for a request", Int, 0, 1<<40, func(m llm) any { return &m.StateBytes }),
		row("model_index_bytes", "sparse attention's index of a token", Int, 0, 1<<30, func(m llm) any { return &m.IndexBytes }),
		row("model_sparse_tokens", "tokens that it picks", Int, 0, Unlimited, func(m llm) any { return &m.SparseTokens }),
		row("model_needs_later_vllm", "vLLM 0.10 lacks the model", Bool, 0, 0, func(m llm) any { return &m.NeedsLaterVLLM }),
	}
}

// OfLLM returns the settings that describe a model in full.
func OfLLM(llm model.LLM) model.Settings {
	w := model.WorkerConfig{Timing: model.Timing{LLM: llm}}
	named := model.Settings{"model": llm.Name}
	for _, s := range table().rows {
		if s.Group != GroupShape {
			continue
		}
		// These two would be worked out if they were left out, and any other is then 0.
		derived := s.Key == "model_full_layers" || s.Key == "model_kv_width"
		if value := s.load(nil, &w); derived || value != "" && value != "0" && value != "false" {
			named[s.Key] = value
		}
	}
	return named
}
