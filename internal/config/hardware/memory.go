package hardware

import (
	"errors"
	"fmt"
	"math"

	"batchscope/model"
)

// GiB is the unit that servers log memory in.
const GiB = 1 << 30

// PoolGrain is a multiple of every default block size. An estimate is rounded
// down to it, so that a pool holds the same tokens under each engine.
const PoolGrain = 32

// HeadParams returns the size of the matrix that turns a state into logits.
func HeadParams(m *model.LLM) int64 { return int64(m.Vocab) * int64(m.Hidden) }

// LayerParams returns the weights of all layers, routed experts included.
func LayerParams(m *model.LLM) int64 {
	if m.TiedEmbeddings {
		return m.Params - HeadParams(m)
	}
	return m.Params - 2*HeadParams(m)
}

// activeParams returns the weights of all layers that one token passes through.
func activeParams(m *model.LLM) float64 {
	dense := float64(LayerParams(m) - m.ExpertParams)
	return dense + float64(float64(m.ExpertParams)*float64(m.ActiveExperts))/float64(max(m.Experts, 1))
}

// KeptDType returns the format of the weights that quantization passed over.
func KeptDType(m *model.LLM) string {
	return either(Bytes(m.KeptDType) > Bytes(m.DType), m.KeptDType, m.DType)
}

// ExpertBytes returns the size of all routed experts. The kernels for mxfp4 pad
// their matrices, whose two sides are taken to be alike, as in gpt-oss.
func ExpertBytes(m *model.LLM) float64 {
	padding := 1.0
	if m.DType == "mxfp4" {
		padding = float64(roundUp(m.Hidden, 256)) * float64(roundUp(m.Hidden, 128)) / (float64(m.Hidden) * float64(m.Hidden))
	}
	return float64(float64(m.ExpertParams) * Bytes(m.DType) * padding)
}

// ExpertGPUs returns how many GPUs share the routed experts.
func ExpertGPUs(w *model.WorkerConfig) int { return w.TP * either(w.ExpertParallel, w.DPSize, 1) }

// WeightBytes returns the weights on one GPU. The embedding, the head and any
// encoder stay at 16 bits, as in quantized checkpoints.
func WeightBytes(w *model.WorkerConfig) float64 {
	m := &w.Timing.LLM
	layers := LayerParams(m)
	dense := float64(float64(layers-m.ExpertParams-m.KeptParams)*Bytes(m.DType)) + float64(float64(m.KeptParams)*Bytes(KeptDType(m)))
	return (dense+float64(2*(m.Params-layers+m.EncoderParams)))/float64(w.TP) + ExpertBytes(m)/float64(ExpertGPUs(w))
}

// Check returns an error if the shape contradicts itself or its heads cannot be split over tp GPUs.
func Check(m *model.LLM, tp int) error {
	switch {
	case m.Heads%tp != 0:
		return fmt.Errorf("the %d attention heads of %s cannot be split over %d GPUs: choose a tp that divides them", m.Heads, m.Name, tp)
	case LayerParams(m) <= m.ExpertParams:
		return fmt.Errorf("model_params is %d, no more than the embeddings and experts alone: count every weight", m.Params)
	case m.ActiveExperts > m.Experts, (m.Experts > 0) != (m.ActiveExperts > 0), (m.Experts > 0) != (m.ExpertParams > 0):
		return errors.New("a mixture of experts needs model_experts, model_expert_params, and model_active_experts from 1 to model_experts")
	case m.KeptParams > LayerParams(m)-m.ExpertParams:
		return errors.New("model_kept_params is more than the layers' weights outside the experts")
	case m.FullLayers+m.WindowLayers > m.Layers || m.StateLayers > m.Layers:
		return fmt.Errorf("%s has more layers of one kind or another than its %d model_layers", m.Name, m.Layers)
	case m.WindowLayers > 0 && m.Window == 0, m.StateLayers > 0 && m.StateBytes == 0:
		return errors.New("model_window_layers needs model_window, and model_state_layers needs model_state_bytes")
	case KVBytesPerToken(m, 1) == 0:
		return fmt.Errorf("no layer of %s keeps KV: give it model_full_layers or model_window_layers", m.Name)
	}
	return nil
}

// CheckKVHeads returns an error unless the KV heads can be dealt out evenly to tp GPUs, or copied evenly.
func CheckKVHeads(m *model.LLM, tp int) error {
	for _, heads := range []int{m.KVHeads, max(m.WindowKVHeads, 1)} {
		if heads%tp != 0 && tp%heads != 0 {
			return fmt.Errorf("the %d KV heads of %s cannot be split over %d GPUs: choose a tp that divides them, or a multiple", heads, m.Name, tp)
		}
	}
	return nil
}

// Reserve is the memory of one GPU that goes to neither weights nor KV, in bytes.
type Reserve struct {
	// Activations is the peak of the trial step by which vLLM sizes its pool.
	Activations float64
	// Runtime lies outside PyTorch: the CUDA libraries' workspaces and the collectives' buffers.
	Runtime float64
	// Graphs holds the captured CUDA graphs.
	Graphs float64
	// Rotary is the table of RoPE's angles, with a row for each position of the model's context.
	Rotary float64
}

// NVLinkGBs is the speed from which a link between GPUs counts as NVLink, and not as PCIe.
const NVLinkGBs = 100

// EstimateReserve's figures come from start-up logs of vLLM 0.19, which list these parts.
func EstimateReserve(w *model.WorkerConfig) Reserve {
	const (
		bytesPerLogit        = 14 // the sampler's copies of a row of logits
		runtime              = 0.25 * GiB
		nvlinkBuffers        = 1.85 * GiB
		pcieBuffers          = 0.15 * GiB
		graphsPerLayer       = 0.022 * GiB
		longestContext       = 1 << 24       // beyond it a context stands for no limit
		largestGraph         = 512           // tokens
		mostTokens, mostSeqs = 1 << 15, 2048 // a higher limit stands for none, and no trial step is that large
	)
	m := &w.Timing.LLM
	tokens := min(w.MaxNumBatchedTokens, mostTokens)
	seqs := min(w.MaxNumSeqs, mostSeqs, tokens)
	// A token's widest moment is within a layer, whose matrices put out weights/hidden numbers.
	widest := activeParams(m)/float64(m.Layers*m.Hidden*w.TP) + float64(m.Hidden)
	forward := float64(tokens) * widest * 2
	sampling := float64(seqs)*float64(m.Vocab)*bytesPerLogit + float64(tokens)*float64(m.Hidden)*4
	r := Reserve{Activations: max(forward, sampling), Runtime: runtime}
	r.Graphs = float64(graphsPerLayer * float64(m.Layers) * float64(min(2*seqs, largestGraph)) / largestGraph)
	if m.Context <= longestContext {
		r.Rotary = float64(2 * m.Context * m.HeadDim)
	}
	if ExpertGPUs(w) > 1 {
		r.Runtime += either(w.Timing.GPU.LinkGBs >= NVLinkGBs, nvlinkBuffers, pcieBuffers)
	}
	return r
}

// AllowedBytes returns the memory of one GPU that the server may use.
func AllowedBytes(g *model.GPU) float64 {
	return float64(g.MemoryGB * g.UsableShare * GiB * g.MemoryUtilization)
}

// NoRoom words the failure of a worker whose weights and reserve leave no room for KV.
func NoRoom(w *model.WorkerConfig, reserveBytes float64) error {
	m, g := &w.Timing.LLM, &w.Timing.GPU
	weights, way := WeightBytes(w)*float64(w.TP), "raise --gpu-memory-utilization"
	if perGPU := AllowedBytes(g) - reserveBytes; perGPU > 0 {
		enough := math.Exp2(math.Ceil(math.Log2(max(weights/perGPU, float64(w.TP+1)))))
		way = fmt.Sprintf("try --tp %.0f, a smaller --dtype or a larger --gpu", enough)
	}
	return fmt.Errorf("%s in %s needs %.0f GiB, which leaves no room for KV on %d x %s (%g GB each): %s",
		m.Name, m.DType, weights/GiB, w.TP, g.Name, g.MemoryGB, way)
}
