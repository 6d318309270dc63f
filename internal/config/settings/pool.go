package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"batchscope/internal/config/hardware"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// defaultPoolTokens is what an 8B model leaves of an H100, for runs that name
// no hardware. Every default block size divides it.
const defaultPoolTokens = 420_992

// resolvePool is the one place where a pool gets its size.
func (r *resolver) resolvePool(w *model.WorkerConfig, named model.Settings) error {
	described := describesHardware(w, named)
	switch {
	case w.NumGPUBlocks > 0:
		w.Memory.Source = model.PoolNamed
		if described && named["memory_reserve_bytes"] == "" && hardware.WeightBytes(w) > hardware.AllowedBytes(&w.Timing.GPU) {
			r.notef("%v", hardware.NoRoom(w, 0))
		}
	case !described:
		w.NumGPUBlocks = max(1, defaultPoolTokens/w.BlockSize) + traits.Of(w).NullBlocks
	default:
		if err := sizePool(w, named); err != nil {
			return err
		}
	}
	if described && named["kv_cache_bytes_per_token"] == "" {
		w.KVCacheBytesPerToken = tokenBytes(w) * int64(w.TP)
	}
	if w.UsableBlocks() < 1 {
		return errors.New("num_gpu_blocks must be at least 2 under vllm, which never hands out block 0")
	}
	if w.Engine == model.Reference {
		w.MaxModelLen = cmp.Or(w.MaxModelLen, Unlimited)
		return nil
	}
	meant := w.MaxModelLen != Unlimited && (w.MaxModelLen > 0 || described)
	w.MaxModelLen = cmp.Or(w.MaxModelLen, w.Timing.LLM.Context)
	if w.Engine == model.SGLang {
		return nil
	}
	return r.fitGroups(w, meant)
}

// sizePool fills with blocks the memory that the weights and the reserve leave.
func sizePool(w *model.WorkerConfig, named model.Settings) error {
	memory, null := &w.Memory, traits.Of(w).NullBlocks
	switch {
	case memory.KVBytes > 0:
		memory.Source = model.PoolBytes
		if w.NumGPUBlocks = blocksIn(w, float64(memory.KVBytes)); w.NumGPUBlocks <= null {
			return fmt.Errorf("kv_cache_memory_bytes must be at least %.0f, for one block: try 8G", float64(null+1)*blockBytes(w))
		}
		return nil
	case named["memory_reserve_bytes"] != "":
		memory.Source = model.PoolLogged
	case w.Timing.Roofline.Version == 1:
		memory.Source, memory.ReserveBytes = model.PoolEstimated, hardware.Version1ReserveBytes(&w.Timing.GPU)
		tokens := hardware.Version1PoolTokens(w, tokenBytes(w)*int64(w.TP))
		if w.NumGPUBlocks = max(1, tokens/w.BlockSize) + null; tokens <= 0 {
			return hardware.NoRoom(w, float64(memory.ReserveBytes))
		}
		return nil
	default:
		memory.Source, memory.ReserveBytes = model.PoolEstimated, int64(estimateReserve(w, named))
	}
	w.NumGPUBlocks = blocksIn(w, roomBytes(w)-float64(memory.ReserveBytes))
	if memory.Source == model.PoolEstimated && hardware.PoolGrain%w.BlockSize == 0 {
		perGrain := hardware.PoolGrain / w.BlockSize
		w.NumGPUBlocks = w.NumGPUBlocks/perGrain*perGrain + null
	}
	if w.NumGPUBlocks <= null {
		return hardware.NoRoom(w, float64(memory.ReserveBytes))
	}
	return nil
}

// roomBytes returns what the weights leave of one GPU's share of memory.
func roomBytes(w *model.WorkerConfig) float64 {
	return hardware.AllowedBytes(&w.Timing.GPU) - hardware.WeightBytes(w)
}

func estimateReserve(w *model.WorkerConfig, named model.Settings) float64 {
	parts := hardware.EstimateReserve(w)
	bytes := parts.Runtime + parts.Rotary
	if w.Engine != model.SGLang || named["gpu_memory_utilization"] == "" { // its mem_fraction_static leaves activations outside
		bytes += parts.Activations
	}
	if traits.Rules(w).DeductsGraphs {
		bytes += parts.Graphs
	}
	if m := &w.Timing.LLM; !traits.HasGroup(w, model.Mamba) { // states outside the pool: one for each slot, in up to half of the room
		states := float64(m.StateLayers) * float64(m.StateBytes) * float64(w.MaxNumSeqs) / float64(w.TP)
		bytes += min(states, max(0, roomBytes(w)-bytes)/2)
	}
	return bytes
}

// tokenBytes returns what a block takes for each of its tokens, on one GPU.
func tokenBytes(w *model.WorkerConfig) int64 {
	groups, m := traits.Groups(w), &w.Timing.LLM
	if layout := hardware.Page(m, w.TP, w.BlockSize); layout.Groups() == len(groups) {
		return int64(layout.TokenBytes)
	}
	// The groups are not the model's own, so its KV is dealt out evenly among them.
	attending := 0
	for _, g := range groups {
		if g.Type != model.Mamba {
			attending++
		}
	}
	return max(1, hardware.KVBytesPerToken(m, w.TP)/int64(w.TP*max(attending, 1)))
}

func blockBytes(w *model.WorkerConfig) float64 { return float64(tokenBytes(w)) * float64(w.BlockSize) }

func blocksIn(w *model.WorkerConfig, bytes float64) int {
	return int(min(max(bytes/blockBytes(w), 0), math.MaxInt32))
}

// LoggedPool is what a server's start-up log says of its pool. What it does not say is 0.
type LoggedPool struct {
	// Tokens is vLLM's "GPU KV cache size", or SGLang's max_total_num_tokens.
	Tokens int
	// Concurrency is vLLM's "Maximum concurrency", at max_model_len.
	Concurrency float64
}

// Anchor returns the changes that give a server's settings the pool that it
// logged. They name the memory that it must have kept back, so that another
// share of the GPU or another number format sizes the pool as that server would.
// Without the model's shape they can only name the blocks.
func Anchor(server model.Settings, logged LoggedPool) (changes model.Settings, notices []string) {
	roomy, err := Merge(server, model.Settings{"timing": string(model.Linear), "num_gpu_blocks": strconv.Itoa(model.MaxBlocks)})
	if err != nil {
		return nil, nil // starting the run reports it
	}
	var r resolver
	w, named := &r.cfg.Worker, view(roomy, "")
	if r.resolveWorker(w, named) != nil {
		return nil, nil
	}
	blocks := logged.blocks(w)
	switch {
	case blocks <= 0:
		return nil, nil
	case !knowsModel(w) || named["model"] == "" || w.Memory.KVBytes > 0:
		return model.Settings{"num_gpu_blocks": strconv.Itoa(blocks)}, nil
	}
	reserve := roomBytes(w) - (float64(blocks)+0.5)*blockBytes(w)
	if gpu := &w.Timing.GPU; reserve < -0.02*gpu.MemoryGB*hardware.GiB {
		notices = append(notices, fmt.Sprintf("the logged pool and the weights would not fit on %d x %s: "+
			"check --gpu, --tp and --dtype, on which step times depend", w.TP, gpu.Name))
	}
	return model.Settings{"memory_reserve_bytes": strconv.FormatInt(int64(reserve), 10), "num_gpu_blocks": ""}, notices
}

// blocks counts the null block too. The tokens of a model with several groups
// mean one thing or another by release, so its concurrency is trusted first.
func (l LoggedPool) blocks(w *model.WorkerConfig) int {
	groups, request := len(traits.Groups(w)), float64(traits.RequestBlocks(w, w.MaxModelLen))
	switch hybrid := traits.Hybrid(w); {
	case l.Tokens > 0 && hybrid && traits.Rules(w).LogsCapacity:
		return int(math.Round(float64(l.Tokens) / float64(w.MaxModelLen) * request))
	case l.Concurrency > 0 && (groups > 1 || l.Tokens == 0):
		return int(math.Round(min(l.Concurrency*request, math.MaxInt32)))
	}
	return l.Tokens / w.BlockSize * groups
}

// KeepPool copies each estimated pool of from into to. An estimate follows the limits
// that a server starts with, and a running server's pool does not change with them.
func KeepPool(from, to *model.Config) {
	for _, role := range []model.Role{model.Aggregated, model.PrefillRole, model.DecodeRole} {
		was, now := from.For(role), to.For(role)
		if was.Memory.Source != model.PoolEstimated || now.Memory.Source != model.PoolEstimated {
			continue
		}
		if contextFillsPool(was) && now.MaxModelLen > was.MaxModelLen || contextFillsPool(now) && was.MaxModelLen > now.MaxModelLen {
			now.MaxModelLen = was.MaxModelLen
		}
		now.NumGPUBlocks, now.Memory = was.NumGPUBlocks, was.Memory
	}
}

func contextFillsPool(w *model.WorkerConfig) bool {
	return w.MaxModelLen == w.UsableBlocks()*w.BlockSize
}
