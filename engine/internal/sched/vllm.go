package sched

import (
	"slices"

	"batchscope/model"
)

// Plan is vLLM's Scheduler.schedule. It serves the running requests, preempting
// if it must, and then admits from the queue. There are no prefill and decode
// phases: a request just owes the tokens beyond its num_computed_tokens.
func (e *paged) Plan(p *PendingStep) bool {
	p.BudgetSetting, p.TokenBudget, p.SeqLimit = "max_num_batched_tokens", e.cfg.MaxNumBatchedTokens, e.cfg.MaxNumSeqs
	e.followKeys(p)
	if e.loop.steps >= loopLimit {
		return !p.Overlaps && e.stallInLoop(p)
	}
	e.kv.newStates = e.kv.newStates[:0]
	e.sortQueue()
	chunk := e.chunkLimit()
	budget := e.serveRunning(p, chunk)
	if len(p.Preempted) > 0 {
		e.sortQueue()
		p.deferRest(e.waiting.Len()-len(p.Preempted), p.afterPreemption())
		e.loop.steps++
	} else if e.waiting.Len() > 0 {
		e.admit(p, budget, chunk)
	}
	if e.cfg.Policy == model.StaticBatch {
		e.countIdleSlots(p)
	}
	if len(p.Scheduled) == 0 {
		return len(p.Preempted)+len(p.Loads) > 0 || e.planEmpty(p)
	}
	if e.lastBusy = p.Serial; e.offload != nil {
		e.startStores(p)
	}
	return true
}

func (e *paged) sortQueue() {
	if !e.sortByKey(e) && e.unsorted > 0 && e.cfg.Policy == model.Priority {
		e.waiting.Sort(e.unsorted, byPriority)
	}
	e.unsorted = 0
}

func (e *paged) sortsQueue() bool { return e.cfg.Policy == model.Priority || e.keys.queue != nil }

// victimByPriority reports whether victims are picked as real vLLM does under priority, defects included.
func (e *paged) victimByPriority() bool {
	return e.cfg.Policy == model.Priority && e.keys.victim == nil
}

// chunkLimit returns the most tokens that one request may get in this step.
func (e *paged) chunkLimit() int {
	threshold := e.vllm().LongPrefillTokenThreshold
	if threshold == 0 || e.rules.WaivesThresholdAlone && len(e.running)+e.waiting.Len() == 1 {
		return e.cfg.MaxNumBatchedTokens
	}
	return min(threshold, e.cfg.MaxNumBatchedTokens)
}

// owed returns the tokens that a running request can compute next. It is 0 if the
// step in flight is sure to end it, as far as the release foresees that.
func (e *paged) owed(s *Seq) int {
	if s.Placeholders > 0 && e.rules.ForeseesLimit && s.Outputs()+1 >= s.MaxNew {
		return 0
	}
	return max(min(s.Len+s.Placeholders, e.cfg.MaxModelLen-1)-s.Computed, 0)
}

// serveRunning is the loop over running in schedule. It returns the budget that it leaves.
func (e *paged) serveRunning(p *PendingStep, chunk int) int {
	budget := e.cfg.MaxNumBatchedTokens
	for i := 0; i < len(e.running); i++ {
		if !e.drafts.on() {
			n := e.servePlain(p, e.running[i:min(i+budget, len(e.running))])
			if i, budget = i+n, budget-n; i == len(e.running) {
				break
			}
		}
		if budget == 0 {
			e.deferRunning(p, e.running[i:], e.budgetSpent(p))
			break
		}
		s := e.running[i]
		n := min(e.owed(s), chunk, budget)
		if n == 0 {
			e.deferRunning(p, e.running[i:i+1], model.Deferral{})
			continue
		}
		if e.kv.hybrid {
			if n = e.kv.alignChunk(s, s.Computed, n, chunk); n == 0 {
				p.deferOne(s, e.belowOneBlock(p, s.Computed, budget))
				continue
			}
			e.kv.trim(s, e.kv.trimmable(s), p)
		}
		drafts := e.drafts.count(s, n)
		if e.rules.DraftsSpendBudget {
			drafts = min(drafts, min(chunk, budget)-n)
		}
		end, missed := s.Computed+n, 0
		need := e.kv.blocksToGrow(s, end+drafts)
		if need > 0 && need > e.kv.pool.Available() {
			goesOn := e.preemptsOldest() || e.keys.victim != nil
			var returned int
			i, returned, missed = e.makeRoom(p, i, need)
			budget += returned
			if s.Stage == Running && need > e.kv.pool.Available() {
				e.deferRunning(p, e.running[i:], e.noRoom(s, need, e.kv.pool.Available()))
				break
			}
			if s.Stage != Running && !goesOn {
				e.deferRunning(p, e.running[i:], p.afterPreemption())
				break
			}
			if s.Stage != Running {
				i--
				continue
			}
		}
		w := p.schedule(s, n, nil)
		if need > 0 {
			e.kv.grow(s, end+drafts, p)
			e.kv.report(s, w, p)
		}
		e.kv.publish(s, end, p)
		budget -= n
		if drafts > 0 {
			budget -= e.scheduleDrafts(p, s, w, drafts)
		}
		if missed > 0 {
			i += e.miss(p, e.running[i+1:min(i+1+missed, len(e.running))])
		}
	}
	return budget
}

// scheduleDrafts adds drafts to a decode, and returns what they take from the budget.
func (e *paged) scheduleDrafts(p *PendingStep, s *Seq, w *model.Work, drafts int) int {
	e.drafts.verify(s, w, drafts)
	if !e.rules.DraftsSpendBudget {
		return 0
	}
	p.DraftTokens += drafts
	return drafts
}

func (e *paged) budgetSpent(p *PendingStep) model.Deferral {
	return p.overBudget(0, e.cfg.MaxNumBatchedTokens, "max_num_batched_tokens")
}

// belowOneBlock is the reason of a chunk that cannot reach a block's end, where a recurrent state is cached.
func (e *paged) belowOneBlock(p *PendingStep, start, budget int) model.Deferral {
	return p.overBudget(e.cfg.BlockSize-start%e.cfg.BlockSize, budget, "max_num_batched_tokens")
}

// deferRunning gives a reason to those of the requests that the step in flight will not end.
func (e *paged) deferRunning(p *PendingStep, seqs []*Seq, why model.Deferral) {
	for _, s := range seqs {
		if e.owed(s) > 0 {
			p.deferOne(s, why)
		} else if drafts := s.Placeholders - 1; drafts > 0 {
			// They would take it to max_model_len, but may yet be rejected.
			p.deferOne(s, model.Deferral{Reason: model.PlannedAhead, Need: drafts, By: model.Nobody, Setting: "async_scheduling"})
		}
	}
}

// miss records that the loop steps over some running requests, and returns their number.
func (e *paged) miss(p *PendingStep, seqs []*Seq) int {
	victim := p.Preempted[len(p.Preempted)-1].Victim
	e.deferRunning(p, seqs, model.Deferral{Reason: model.Skipped, By: victim, Setting: "policy"})
	for _, s := range seqs {
		if e.owed(s) > 0 {
			p.Defects = append(p.Defects, model.Defect{Kind: model.DefectSkipped, Request: s.Ref, By: victim})
		}
	}
	return len(seqs)
}

// makeRoom preempts until running[i] can have need blocks, or is the victim (_preempt_request).
// It returns that request's new place in running, the tokens that victims already
// scheduled give back to the budget, and how many requests after it vLLM's loop will miss.
func (e *paged) makeRoom(p *PendingStep, i, need int) (place, returned, missed int) {
	s := e.running[i]
	for need > e.kv.pool.Available() && s.Stage == Running {
		if e.neverEvicts() {
			panic("sched: a request ran out of the blocks reserved for it")
		}
		at := e.victim()
		victim, have := e.running[at], e.kv.pool.Available()
		if e.rules.SparesDeferredVictim && e.defersRelease(victim) {
			break
		}
		if at < i {
			i--
			if tokens := p.unschedule(victim); tokens > 0 {
				returned += tokens
				e.unscheduled(p, victim, s.Ref)
			} else if e.rules.MissesAfterVictim && e.victimByPriority() {
				missed++
			}
		}
		e.running = slices.Delete(e.running, at, at+1)
		e.keys.noteVictim(victim, e.running)
		e.loop.preempting(victim)
		e.release(victim)
		p.preempt(victim, s.Ref, need, have)
		e.requeue(victim)
		e.fruitless++
	}
	return i, returned, missed
}

// unscheduled deals with the blocks that a victim keyed earlier in this step, which will never be computed.
func (e *paged) unscheduled(p *PendingStep, victim *Seq, by model.Ref) {
	// Real vLLM picks such a victim only by priority.
	asVLLM, ids := e.victimByPriority(), e.kv.uncomputedBlocks(victim)
	if asVLLM && !e.rules.SurvivesScheduledVictim {
		p.Defects = append(p.Defects, model.Defect{Kind: model.DefectCrash, Request: victim.Ref, By: by})
	}
	if !asVLLM || !e.rules.VictimKeepsKeys || len(ids) == 0 {
		e.kv.pool.Unpublish(ids, by, &p.Step)
		return
	}
	p.Defects = append(p.Defects, model.Defect{Kind: model.DefectUncomputedCached, Request: victim.Ref, By: by, Blocks: len(ids)})
	if e.kv.uncomputed == nil {
		e.kv.uncomputed = map[int32]bool{}
	}
	for _, id := range ids {
		e.kv.uncomputed[id] = true
	}
}

// requeue puts a victim in its place under priority. Otherwise it goes to the head
// (prepend_request), but behind those that admission passed over (skipped_waiting).
func (e *paged) requeue(s *Seq) {
	if e.sortsQueue() {
		e.waiting.Push(s)
		e.unsorted++
		return
	}
	var skipped []*Seq
	for e.offload != nil && e.waiting.Len() > 0 && e.kv.stateOf(e.waiting.Head()).skipped {
		skipped = append(skipped, e.waiting.Pop())
	}
	e.waiting.PushFront(s)
	e.putBack(skipped)
}

// putBack returns requests to the head of the queue, in their order.
func (e *paged) putBack(seqs []*Seq) {
	for _, s := range slices.Backward(seqs) {
		e.waiting.PushFront(s)
	}
}

// fruitlessLimit bounds the preemptions that fifo mode makes without any output
// in between. Long prompts that prefill side by side would otherwise evict each
// other for ever; past the limit the newest is taken until a token comes.
const fruitlessLimit = 64

func (e *paged) preemptsOldest() bool {
	return e.vllm().PreemptOldest && e.cfg.Policy == model.FCFS && e.fruitless < fruitlessLimit
}

// victim returns the place in running of the request to preempt.
func (e *paged) victim() int {
	if e.keys.victim != nil {
		return slices.Index(e.running, slices.MaxFunc(e.running, e.keys.byVictimKey))
	}
	if e.cfg.Policy == model.Priority {
		return slices.Index(e.running, slices.MaxFunc(e.running, byPriority))
	}
	if e.preemptsOldest() {
		return 0
	}
	return len(e.running) - 1
}
