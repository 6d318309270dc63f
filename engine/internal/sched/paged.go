package sched

import (
	"cmp"
	"fmt"
	"maps"

	"batchscope/engine/internal/blocks"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// paged is vLLM's scheduler, and TensorRT-LLM's, which is the same loop under
// other admission rules. This file keeps its state; vllm.go and vllm_admit.go
// plan a step, kv.go holds the blocks and trtllm.go the reservations.
type paged struct {
	base
	rules *traits.Release
	kv    kvManager
	// offload is nil without a CPU tier.
	offload *offloader
	drafts  drafter
	// fruitless counts the preemptions since the last output token.
	fruitless int
	loop      loopWatch
	// batchSize is the most requests that the static batch under way has had.
	batchSize int
	// lastBusy is the Serial of the latest step that scheduled anything.
	lastBusy int
}

func newPaged(cfg *model.WorkerConfig, rank int) *paged {
	e := &paged{base: base{cfg: cfg}, rules: new(traits.Rules(cfg)), drafts: newDrafter(cfg.Speculation, rank)}
	e.kv = newKVManager(cfg, e.rules)
	if n := cfg.VLLM.NumCPUBlocks; n > 0 {
		e.offload = &offloader{tier: blocks.NewCPUTier(n, cfg.BlockSize)}
	}
	return e
}

var noVLLMSettings model.VLLMConfig

// vllm returns the settings that only vLLM reads, all off for TensorRT-LLM.
func (e *paged) vllm() *model.VLLMConfig {
	if e.cfg.Engine != model.VLLM {
		return &noVLLMSettings
	}
	return &e.cfg.VLLM
}

func (e *paged) Refusal(r *model.Request) string {
	prompt, cfg := r.Prompt.Len(), e.cfg
	first := prompt
	if threshold := e.vllm().LongPrefillTokenThreshold; threshold > 0 {
		first = min(first, threshold)
	}
	switch {
	case prompt == 0:
		return emptyPrompt
	case prompt >= cfg.MaxModelLen && prompt >= cfg.UsableBlocks()*cfg.BlockSize && !e.kv.hybrid:
		return fmt.Sprintf("it can never fit: its prompt has %d tokens and the whole pool holds %d (num_gpu_blocks)",
			prompt, cfg.UsableBlocks()*cfg.BlockSize)
	case prompt >= cfg.MaxModelLen:
		return fmt.Sprintf("its prompt of %d tokens leaves no room under max_model_len %d", prompt, cfg.MaxModelLen)
	case !cfg.ChunkedPrefill && first > cfg.MaxNumBatchedTokens:
		return unchunkable(first, cfg.MaxNumBatchedTokens)
	}
	return ""
}

const emptyPrompt = "its prompt is empty"

func unchunkable(tokens, budget int) string {
	return fmt.Sprintf("its %d prompt tokens must be computed in one step, and max_num_batched_tokens is %d", tokens, budget)
}

func (e *paged) limit(s *Seq) { s.limit(min(s.Request.MaxNewTokens, e.cfg.MaxModelLen-s.Prompt)) }

// Add is vLLM's add_request.
func (e *paged) Add(s *Seq) {
	e.limit(s)
	e.enqueue(s)
	e.unsorted++
}

func byPriority(a, b *Seq) int {
	return cmp.Or(cmp.Compare(a.Request.Priority, b.Request.Priority), byArrival(a, b))
}

func byArrival(a, b *Seq) int { return cmp.Compare(a.Order, b.Order) }

func (e *paged) Configure(cfg *model.WorkerConfig) {
	if cfg.Policy != e.cfg.Policy {
		e.restoreArrivalOrder()
	}
	e.cfg, e.kv.cfg, e.loop = cfg, cfg, loopWatch{}
}

// Cancel is vLLM's finish_requests.
func (e *paged) Cancel(s *Seq, _ *PendingStep) bool {
	e.loop = loopWatch{}
	if s.Stage == Queued {
		if len(s.Table) > 0 {
			e.abandonLoad(s)
		}
		e.waiting.Remove(s)
		return true
	}
	e.running, e.parked = without(e.running, s), without(e.parked, s)
	e.release(s)
	s.Stage = Gone
	return true
}

// Flush is vLLM's reset_prefix_cache, which leaves the CPU tier as it is.
func (e *paged) Flush(p *PendingStep) { e.kv.pool.Flush(&p.Step) }

func (e *paged) OnIdle() {}

// release takes a request's blocks from it (_free_request_blocks).
func (e *paged) release(s *Seq) {
	if e.defersRelease(s) {
		e.offload.draining = append(e.offload.draining, drain{s.Ref, s.Table, e.lastBusy})
		s.Table = nil
	}
	e.kv.release(s)
}

// Complete is vLLM's update_from_output.
func (e *paged) Complete(p *PendingStep) {
	if e.offload != nil {
		e.releaseDrained(p)
	}
	if e.drafts.on() || e.cfg.AsyncScheduling {
		e.cacheOutputs(p)
	}
	if p.Emitted > 0 || len(p.Done) > 0 {
		e.fruitless, e.loop = 0, loopWatch{}
	}
	for _, s := range p.Done {
		switch {
		case s.Stage == Queued: // preempted while its last token was in flight
			e.waiting.Remove(s)
		case s.Hold:
			e.park(s, AwaitingSend)
		default:
			e.release(s)
			s.Stage = Gone
		}
	}
	if len(p.Done) > 0 {
		e.dropStopped()
	}
	if e.offload != nil {
		e.completeCopies(p)
	}
}

// cacheOutputs keys the blocks that planning could not, since their tokens were drafts
// or still in flight (_update_request_with_output), and returns rejected drafts' blocks.
func (e *paged) cacheOutputs(p *PendingStep) {
	for i, s := range p.Seqs {
		if w := &p.Scheduled[i]; w.Emitted > 0 && s.Stage == Running {
			e.kv.publish(s, s.Computed-s.Placeholders, p)
			if w.Drafts > 0 {
				e.kv.shrink(s)
			}
		}
	}
}

func (e *paged) Reserve(s *Seq, p *PendingStep) (model.Deferral, bool) {
	if len(e.running) >= e.cfg.MaxNumSeqs {
		return e.slotsTaken(len(e.running), e.cfg.MaxNumSeqs), false
	}
	e.limit(s)
	found := e.kv.noMatch()
	if e.kv.hybrid {
		found.received = s.Prompt - 1
	} else if e.cfg.Engine == model.VLLM {
		found = e.lookup(s, p)
	}
	if why, short := e.shortage(s, found, s.Prompt, 0); short {
		return why, false
	}
	e.countFirstQuery(s, found.blocks*e.cfg.BlockSize, p)
	s.Cluster.FreshBlocks = ceilDiv(s.Prompt, e.cfg.BlockSize) - found.blocks
	e.kv.open(s, found)
	e.kv.grow(s, s.Prompt, p)
	e.park(s, AwaitingKV)
	return model.Deferral{}, true
}

func (e *paged) Activate(s *Seq, p *PendingStep) (model.Deferral, bool) {
	if why, closed := e.closed(); closed {
		return why, false
	}
	e.parked, e.running = without(e.parked, s), append(e.running, s)
	// Its first decode computes the prompt's last token again, to sample from it.
	s.Stage, s.Computed = Running, s.Prompt-1
	e.kv.publish(s, s.Computed, p)
	return model.Deferral{}, true
}

func (e *paged) Clone(c *Cloner) Scheduler {
	clone := *e
	clone.base, clone.offload = e.base.clone(c), e.offload.clone(c)
	clone.kv.pool, clone.kv.uncomputed = c.pool(e.kv.pool), maps.Clone(e.kv.uncomputed)
	clone.kv.resetScratch()
	return &clone
}
