package whatif

import (
	"fmt"
	"strconv"
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// memory makes the pool larger, by the settings that size this pool and no others.
func (p *proposer) memory() {
	w := p.worker
	onGPUs := w.Timing.Type == model.Roofline
	if !p.shortOfMemory() && !(p.couldReuseMore() && onGPUs) {
		return
	}
	if p.loggedPool() {
		return
	}
	source := w.Memory.Source
	if source == model.PoolNamed || source == model.PoolDefault {
		p.namedPool()
		return
	}
	if w.Timing.LLM.KVDType != "fp8" {
		p.try("kv_cache_dtype", "fp8").Caveat = "An 8-bit cache can cost accuracy."
	}
	if source == model.PoolBytes {
		a := p.try("kv_cache_memory_bytes", strconv.FormatInt(2*w.Memory.KVBytes, 10))
		a.Caveat, a.hardware = "It takes twice the KV memory.", p.room() < 2*w.NumGPUBlocks
	} else if w.Timing.GPU.MemoryUtilization < 0.95 {
		p.try("gpu_memory_utilization", "0.95").Caveat = "It leaves less GPU memory for anything else."
	}
}

// couldReuseMore reports whether a larger cache might save work on prompts.
func (p *proposer) couldReuseMore() bool {
	return !p.scenario.NoPrefixData && (p.busy(model.ComputingPrompt) || p.waited(model.TokenBudget, model.PrefillFirst))
}

// namedPool raises num_gpu_blocks. That is free as far as the GPU has room.
func (p *proposer) namedPool() {
	w, room := p.worker, p.room()
	blocks := func(factor int) int { return w.NumGPUBlocks + (factor-1)*w.UsableBlocks() }
	if room > w.NumGPUBlocks {
		for _, factor := range []int{2, 4, 16} {
			p.try("num_gpu_blocks", itoa(min(blocks(factor), room))).Caveat =
				fmt.Sprintf("The GPU has room for about %s.", report.Counted(room, report.BlockWord(w)))
			if blocks(factor) >= room {
				break
			}
		}
		return
	}
	for _, more := range p.multiples() {
		a := p.try("num_gpu_blocks", itoa(blocks(more.factor)))
		a.Caveat, a.hardware = "It takes "+more.words+" the KV memory.", true
	}
}

// room returns the blocks that the GPU has room for, or 0 if that is unknown.
func (p *proposer) room() int {
	unnamed := model.Settings{"num_gpu_blocks": ""}
	if p.worker.Memory.KVBytes > 0 {
		unnamed["kv_cache_memory_bytes"] = ""
	}
	cfg, err := resolve(p.scenario.Settings, unnamed)
	if err != nil {
		return 0
	}
	if w := cfg.For(model.Role(strings.TrimSuffix(p.prefix, "."))); w.Memory.Source != model.PoolDefault {
		return w.NumGPUBlocks
	}
	return 0
}

// cpuTier keeps evicted prompts in host memory, in a release that can.
func (p *proposer) cpuTier() {
	w := p.worker
	if !traits.Rules(w).HasCPUTier || !p.couldReuseMore() && !p.thrashed() || p.evicted == 0 {
		return
	}
	blocks := max(2*w.VLLM.NumCPUBlocks, 4*w.UsableBlocks())
	caveat := "It takes host memory."
	if w.KVCacheBytesPerToken > 0 {
		bytes := w.KVCacheBytesPerToken * int64(w.BlockSize) * int64(blocks)
		caveat = fmt.Sprintf("It takes %s of host memory; vLLM's flag is --kv-offloading-size %.4g.", report.Bytes(bytes), float64(bytes)/(1<<30))
	}
	p.try("num_cpu_blocks", itoa(blocks)).Caveat = caveat
}
