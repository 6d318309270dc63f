package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/config/settings"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// Sides names two runs in plain words, by what the changes made differ.
func Sides(changes model.Settings, first, second *model.Config) [2]string {
	var phrases [2][]string
	add := func(words func(c, other *model.Config) string) {
		if x, y := words(first, second), words(second, first); x != y {
			phrases[0], phrases[1] = append(phrases[0], x), append(phrases[1], y)
		}
	}
	add(func(c, other *model.Config) string { return schedulerWords(&c.Worker, &other.Worker) })
	_, firstTokens := traits.TokenBudget(&first.Worker)
	budget, tokens := traits.TokenBudget(&second.Worker)
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		s, err := settings.Find(key)
		rescaled := strings.HasSuffix(key, "num_gpu_blocks") && first.Worker.Engine != second.Worker.Engine
		carried := key == budget && tokens == firstTokens
		if err == nil && s.Key != "engine_type" && s.Key != "policy" && !rescaled && !carried {
			add(func(c, _ *model.Config) string { return settingWords(s, c) })
		}
	}
	if len(phrases[0]) == 0 {
		return [2]string{"the same settings", "the same settings"}
	}
	return [2]string{strings.Join(phrases[0], ", "), strings.Join(phrases[1], ", ")}
}

// schedulerWords names a worker's engine and policy, as far as they differ from another's.
func schedulerWords(w, other *model.WorkerConfig) string {
	own, others := traits.OfPolicy(w.Policy), traits.OfPolicy(other.Policy)
	if others.Baseline && !own.Baseline {
		return "continuous batching"
	}
	plain := string(w.Policy)
	for _, info := range settings.Policies() {
		if info.Engine == w.Engine && info.Policy == w.Policy {
			plain = info.Plain
		}
	}
	if w.Engine == other.Engine || own.Baseline {
		return plain
	}
	return traits.Of(w).Short + ": " + plain
}

// plainSettings words the settings that are compared most. A phrase is chosen by
// the value, or else is the one under "", in which % stands for the value.
var plainSettings = map[string]map[string]string{
	"max_num_seqs":                 {"": "% slots", "1": "1 slot", "unlimited": "unlimited slots"},
	"max_num_batched_tokens":       {"": "% tokens a step"},
	"chunked_prefill_size":         {"": "chunks of % tokens"},
	"long_prefill_token_threshold": {"": "chunks of up to % tokens", "0": "chunks as large as the budget"},
	"num_gpu_blocks":               {"": "% KV {block}s"},
	"num_cpu_blocks":               {"": "% CPU {block}s", "0": "no CPU tier"},
	"block_size":                   {"": "{block}s of % tokens", "1": "{block}s of 1 token"},
	"enable_prefix_caching":        {"true": "prefix cache", "false": "no prefix cache"},
	"enable_chunked_prefill":       {"true": "prompts in chunks", "false": "whole prompts"},
	"scheduler_reserve_full_isl":   {"true": "admit if the whole prompt fits", "false": "admit if a chunk fits"},
	"async_scheduling":             {"true": "planning ahead", "false": "planning between steps"},
	"num_speculative_tokens":       {"": "% draft tokens", "1": "1 draft token", "0": "no speculation"},
	"vllm_rules":                   {"": "vLLM %"},
	"workers":                      {"": "% workers", "1": "1 worker"},
	"prefill_workers":              {"": "% prefill workers", "1": "1 prefill worker", "0": "prefill and decode together"},
	"decode_workers":               {"": "% decode workers", "1": "1 decode worker", "0": "no decode workers"},
	"tp":                           {"": "% GPUs a worker", "1": "1 GPU a worker"},
	"kv_cache_dtype":               {"": "% KV cache", "auto": "KV cache as the weights"},
	"router": {"round_robin": "workers in turn", "least_loaded": "least loaded worker",
		"kv_router": "cache-aware routing"},
	"kv_cache_groups":  {"": "layers: %", "none": "full attention only"},
	"mamba_cache_mode": {"none": "states not cached", "align": "states cached"},
	"model":            {"": "%"},
	"gpu":              {"": "%"},
}

func settingWords(s settings.Setting, c *model.Config) string {
	role, key, value := "", s.Key, s.Value(c)
	if before, after, found := strings.Cut(key, "."); found {
		role, key = before+": ", after
	}
	phrase := cmp.Or(plainSettings[key][value], plainSettings[key][""], strings.ReplaceAll(key, "_", " ")+" %")
	if n, err := strconv.ParseInt(value, 10, 64); err == nil && s.Kind == settings.Int {
		value = Count(n)
	}
	phrase = expand(phrase, false, func(placeholder string) string { return engineWord(placeholder, &c.Worker) })
	return role + strings.Replace(phrase, "%", cmp.Or(value, "not set"), 1)
}
