package sched

import (
	"slices"

	"batchscope/engine/internal/record"
	"batchscope/model"
)

// PendingStep is a step from its planning to its completion: vLLM's
// SchedulerOutput, or SGLang's ScheduleBatch.
type PendingStep struct {
	model.Step
	// Serial counts the rank's steps in planning order, from 1. It is set before
	// Plan, as are PlannedUS, StartUS and Overlaps.
	Serial int
	// Overlaps says that the step before is still in flight.
	Overlaps bool
	// ListsAll asks for every request that the scheduler examines to be in Deferred, however long the queue.
	ListsAll bool
	// Seqs holds the request of each entry of Scheduled.
	Seqs []*Seq
	// Done holds those that the step finishes, in the same order.
	Done []*Seq
	// Dropped holds requests that planning found can never run. Their Rejection says why.
	Dropped []*Seq
	// Queried and QueryHits count the tokens of prefix lookups, as the engine's metrics do.
	Queried, QueryHits int
	// Plain counts the leading entries of Scheduled that are known to be decodes of one token, with
	// no drafts. Most of a step is, and those need not be read again. PlainContext sums their contexts.
	Plain, PlainContext int
	// prefillOnly marks a prefill batch of SGLang's.
	prefillOnly bool
}

// Reset empties the step and keeps its storage.
func (p *PendingStep) Reset() {
	record.Reset(&p.Step)
	p.Plain, p.PlainContext = 0, 0
	p.Seqs, p.Done, p.Queried, p.QueryHits, p.prefillOnly = p.Seqs[:0], p.Done[:0], 0, 0, false
}

// ClearDeferrals forgets the reasons of an attempt that formed no batch.
func (p *PendingStep) ClearDeferrals() {
	p.Deferred, p.Rest, p.RestCount = p.Deferred[:0], model.Deferral{Request: model.Nobody, By: model.Nobody}, 0
}

// Clone returns a step over the copies.
func (p *PendingStep) Clone(c *Cloner) PendingStep {
	clone := *p
	clone.Step, clone.Seqs, clone.Done, clone.Dropped = record.Clone(&p.Step), c.Seqs(p.Seqs), nil, nil
	return clone
}

// Dispatch counts the planned tokens as computed, and those that they will yield as
// placeholders, so that the next step can be planned before this one completes. It is
// vLLM's _update_after_schedule. Every draft is taken as accepted until then.
func (p *PendingStep) Dispatch() {
	for _, s := range p.Seqs[:p.Plain] {
		s.Computed++
		s.InFlight++
		s.Placeholders++
	}
	for i := p.Plain; i < len(p.Seqs); i++ {
		s, w := p.Seqs[i], &p.Scheduled[i]
		tokens := int(w.Tokens) + int(w.Drafts)
		s.Computed += tokens
		s.InFlight += tokens
		if w.Emitted > 0 {
			s.Placeholders += 1 + int(w.Drafts)
		}
	}
}

// schedule gives a request n tokens. blocks are those just appended to its table.
func (p *PendingStep) schedule(s *Seq, n int, blocks []int32) *model.Work {
	// Filling the entry in place is several times faster than copying one whose small fields were just written.
	p.Seqs, p.Scheduled = append(p.Seqs, s), append(p.Scheduled, model.Work{})
	w := &p.Scheduled[len(p.Scheduled)-1]
	w.Request, w.Tokens, w.Context, w.Kind = s.Ref, int32(n), int32(s.Computed), model.Decode
	if len(blocks) > 0 {
		w.BlocksFrom = int32(len(p.Blocks))
		p.Blocks = append(p.Blocks, blocks...)
		w.BlocksTo = int32(len(p.Blocks))
	}
	if s.Computed < s.Lost {
		w.Kind = model.Recompute
	} else if s.Computed < s.Prompt && !s.Received {
		w.Kind = model.Prefill
	}
	if s.Computed+n == s.Len+s.Placeholders && s.Len < s.Target {
		w.Emitted = 1
	}
	return w
}

// unschedule takes a request out of the step again and returns its tokens.
func (p *PendingStep) unschedule(s *Seq) int {
	i := slices.Index(p.Seqs, s)
	if i < 0 {
		return 0
	}
	n := int(p.Scheduled[i].Tokens)
	if p.DraftTokens > 0 {
		n += int(p.Scheduled[i].Drafts)
		p.DraftTokens -= int(p.Scheduled[i].Drafts)
	}
	p.Plain, p.PlainContext = 0, 0
	p.Seqs, p.Scheduled = slices.Delete(p.Seqs, i, i+1), slices.Delete(p.Scheduled, i, i+1)
	return n
}

func (p *PendingStep) deferOne(s *Seq, why model.Deferral) {
	why.Request, s.deferredAt[p.Serial%2] = s.Ref, int32(len(p.Deferred))
	p.Deferred = append(p.Deferred, why)
}

// DeferLate records that a request reached the rank after this step was planned, and before it began.
func (p *PendingStep) DeferLate(s *Seq) { p.deferOne(s, TooLate(s)) }

// TooLate is the reason of a request that arrived after the next step was planned.
func TooLate(s *Seq) model.Deferral {
	return model.Deferral{Request: s.Ref, Reason: model.PlannedAhead, By: model.Nobody, Setting: "async_scheduling"}
}

func (p *PendingStep) deferRest(count int, why model.Deferral) {
	if count > 0 {
		why.Request = model.Nobody
		p.Rest, p.RestCount = why, count
	}
}

// preempt records a preemption, and leaves the victim with its tokens but no KV.
func (p *PendingStep) preempt(victim *Seq, by model.Ref, need, have int) {
	p.Preempted = append(p.Preempted, model.Preemption{Victim: victim.Ref, For: by, LostTokens: victim.Computed, Need: need, Have: have})
	why := model.Deferral{Request: victim.Ref, Reason: model.Preempting, By: by, Need: need, Have: have, Setting: "num_gpu_blocks"}
	if at, listed := victim.listedIn(&p.Step); listed {
		p.Deferred[at] = why // it was passed over before it became the victim
	} else {
		p.deferOne(victim, why)
	}
	victim.Lost = max(victim.Lost, victim.Computed)
	victim.Computed, victim.plainUntil, victim.Placeholders, victim.Stage = 0, 0, 0, Queued
	victim.Preemptions++
}

// afterPreemption is the reason of those whom a preempting pass passes over.
func (p *PendingStep) afterPreemption() model.Deferral {
	last := p.Preempted[len(p.Preempted)-1]
	return model.Deferral{Reason: model.Preempting, By: last.Victim, Need: last.Need, Have: last.Have, Setting: "num_gpu_blocks"}
}

// overBudget is the reason of a request that needs more tokens than are left.
// need is 0 if the budget is spent altogether.
func (p *PendingStep) overBudget(need, have int, setting string) model.Deferral {
	why := model.Deferral{Reason: model.TokenBudget, Need: need, Have: have, By: model.Nobody, Setting: setting}
	best := int32(0)
	for i := range p.Scheduled {
		if w := &p.Scheduled[i]; w.Tokens > best {
			why.By, best = w.Request, w.Tokens
		}
	}
	return why
}
