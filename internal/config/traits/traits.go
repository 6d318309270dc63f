// Package traits says how the engines and their policies differ, in one row for
// each. Code outside the schedulers asks for a trait and never for an engine's
// name, so that a new engine is one more row.
package traits

import "batchscope/model"

// Engine is what the rest of the program needs to know of a scheduler.
type Engine struct {
	Type model.EngineType
	// Name is the program whose rules it follows, and Short the same for a narrow
	// header. Version is the release that it was checked against, if it was.
	Name, Short, Version string
	// Command starts the real server.
	Command string
	// Block is its word for a unit of KV memory, and Held for one that a request uses.
	Block, Held string
	// Preempted and Preemption are its words for losing one's memory to another request.
	Preempted, Preemption string

	DefaultBlockSize int
	// NullBlocks counts the blocks of the pool that no request can hold.
	NullBlocks int
	// SimulatedBlockBytes is the memory that simulating a block takes, allowing for lists being copied as they grow.
	SimulatedBlockBytes int64

	// PlansAhead is its word for async_scheduling, or "" if it is not simulated with that.
	PlansAhead string
	// CancelsInFlight says that, when it plans ahead, a cancel is applied before the running step completes.
	CancelsInFlight bool
	// RadixTree says that the cache is a tree whose nodes requests lock, and not a table of hashed blocks.
	RadixTree bool
	// PublishesAtPlan says that blocks become reusable when a step is planned, before they are computed.
	PublishesAtPlan bool
	// CachesOutput says that generated tokens become reusable as a prompt's do.
	CachesOutput bool
	// RecomputesLastToken says that a prompt's last token never comes from the cache.
	RecomputesLastToken bool
	// EstimatesOutput says that admission sets aside a share of every output: the new-token ratio.
	EstimatesOutput bool
	// LatchesFull says that once slots or memory ran out, the queue is not examined until a request leaves.
	LatchesFull bool
	// KeepsFinished says that its running list holds finished requests for another step.
	KeepsFinished bool
	// ReservesBeforePrefill says that a decode worker sets room aside before the prefill worker starts.
	ReservesBeforePrefill bool
	// FixedOrder says that it serves requests in arrival order only, and never preempts.
	FixedOrder bool
	// PrefillBudgets says that chunked_prefill_size and max_prefill_tokens bound a step, and not max_num_batched_tokens.
	PrefillBudgets bool
	// BudgetCoversSlots says that the real server refuses a token budget below max_num_seqs.
	BudgetCoversSlots bool
	// SGLangMetrics says that its server names metrics as SGLang does, and not as vLLM does.
	SGLangMetrics bool
}

// Engines lists every engine, the default first.
var Engines = []Engine{
	{
		Type: model.VLLM, Name: "vLLM", Short: "vLLM", Version: "0.10.2", Command: "vllm serve",
		Block: "block", Held: "in use", Preempted: "preempted", Preemption: "preemption", DefaultBlockSize: 16, NullBlocks: 1,
		PublishesAtPlan: true, CachesOutput: true, RecomputesLastToken: true, BudgetCoversSlots: true,
		PlansAhead: "async", CancelsInFlight: true, SimulatedBlockBytes: 40,
	},
	{
		Type: model.SGLang, Name: "SGLang", Short: "SGLang", Version: "0.5.18", Command: "sglang.launch_server",
		Block: "page", Held: "locked", Preempted: "retracted", Preemption: "retraction", DefaultBlockSize: 1, SimulatedBlockBytes: 16,
		RadixTree: true, CachesOutput: true, RecomputesLastToken: true, EstimatesOutput: true, LatchesFull: true,
		KeepsFinished: true, ReservesBeforePrefill: true, PrefillBudgets: true, SGLangMetrics: true, PlansAhead: "overlap",
	},
	{
		Type: model.TRTLLM, Name: "TensorRT-LLM", Short: "TensorRT-LLM", Command: "trtllm-serve",
		Block: "block", Held: "in use", Preempted: "preempted", Preemption: "preemption", DefaultBlockSize: 32,
		PublishesAtPlan: true, CachesOutput: true, RecomputesLastToken: true, SimulatedBlockBytes: 40,
	},
	{
		Type: model.Reference, Name: "reference simulator", Short: "reference", Version: "v2",
		Block: "block", Held: "in use", Preempted: "preempted", Preemption: "preemption", DefaultBlockSize: 16,
		PublishesAtPlan: true, FixedOrder: true, SimulatedBlockBytes: 104,
	},
}

// OfEngine returns an engine's row. An engine that is not named is the default one.
func OfEngine(engine model.EngineType) *Engine {
	for i := range Engines {
		if Engines[i].Type == engine {
			return &Engines[i]
		}
	}
	return &Engines[0]
}

// Of returns the row of a worker's engine.
func Of(cfg *model.WorkerConfig) *Engine { return OfEngine(cfg.Engine) }

// Policy is what the rest of the program needs to know of a policy.
type Policy struct {
	// ByPriority says that requests' priorities order the queue and pick the victim.
	ByPriority bool
	// ReservesOutput says that a request is admitted only with room for its longest output.
	ReservesOutput bool
	// OneAtATime says that there is no batch and no cache.
	OneAtATime bool
	// Baseline marks a policy that is there to be compared with, and is never advised.
	Baseline bool
}

// OfPolicy returns a policy's row.
func OfPolicy(policy model.Policy) Policy {
	switch policy {
	case model.Priority:
		return Policy{ByPriority: true}
	case model.GuaranteedNoEvict:
		return Policy{ReservesOutput: true}
	case model.StaticBatch:
		return Policy{ReservesOutput: true, Baseline: true}
	case model.SingleActiveFCFS:
		return Policy{OneAtATime: true, Baseline: true}
	}
	return Policy{}
}

// Reserves reports whether a worker can promise blocks to output that is still to come.
func Reserves(cfg *model.WorkerConfig) bool {
	return Of(cfg).EstimatesOutput || OfPolicy(cfg.Policy).ReservesOutput
}

// Preempts reports whether a worker ever takes one request's memory for another.
func Preempts(cfg *model.WorkerConfig) bool {
	return !Of(cfg).FixedOrder && !OfPolicy(cfg.Policy).ReservesOutput
}

// TokenBudget returns the setting that bounds a step's tokens, and its value.
func TokenBudget(cfg *model.WorkerConfig) (setting string, tokens int) {
	switch {
	case !Of(cfg).PrefillBudgets:
		return "max_num_batched_tokens", cfg.MaxNumBatchedTokens
	case cfg.ChunkedPrefill && cfg.SGLang.ChunkedPrefillSize > 0:
		return "chunked_prefill_size", cfg.SGLang.ChunkedPrefillSize
	}
	return "max_prefill_tokens", cfg.SGLang.MaxPrefillTokens
}

// LongestPrompt returns the most tokens that a worker takes in a prompt. SGLang
// keeps seven of its context or pool spare; the others need room for one output token.
func LongestPrompt(cfg *model.WorkerConfig) int {
	if Of(cfg).Type == model.SGLang {
		return min(cfg.MaxModelLen, cfg.NumGPUBlocks*cfg.BlockSize) - 7
	}
	return cfg.MaxModelLen - 1
}
