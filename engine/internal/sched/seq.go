package sched

import (
	"slices"

	"batchscope/engine/internal/radix"
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// Stage says who is in charge of a Seq.
type Stage uint8

// The stages. AwaitingSend, Reserving and AwaitingKV occur only in a handoff.
const (
	Unrouted     Stage = iota // no rank has it yet
	Arriving                  // waits for its rank to plan
	Queued                    // in the scheduler's queue
	Running                   // admitted
	AwaitingSend              // prefilled; its blocks wait to be sent
	Reserving                 // waits for room on a decode rank
	AwaitingKV                // has room on a decode rank
	Gone                      // holds nothing and is in no list
)

// Seq is a request's state on one rank. A disaggregated request has two.
type Seq struct {
	// Len counts the prompt and the output so far. Computed counts the leading
	// tokens that have KV or will have once the steps in flight complete (num_computed_tokens).
	Len, Computed int
	// InFlight sums its tokens in the steps in flight, and Placeholders the output
	// tokens that those will yield (num_output_placeholders).
	InFlight, Placeholders int
	// plainUntil is a count of computed tokens below which it only decodes, and takes, fills and leaves behind no block.
	plainUntil int
	// Target is the Len at which it finishes.
	Target      int
	LastTokenUS int64
	Prompt      int
	// Lost is the most tokens that it had computed before any preemption.
	Lost int
	// Table holds its blocks; for SGLang, only those past its node; with KV groups, the main group's.
	Table []int32
	// Keyed counts the leading blocks of Table that have a key.
	Keyed int
	Stage Stage
	// Hold keeps its blocks when it finishes, for a transfer.
	Hold bool
	// Received says that another rank computed its prompt.
	Received bool
	// Cancelling says that a cancel has been issued, and Aborted that SGLang has
	// marked it to end with its next token.
	Cancelling, Aborted bool
	// Retracted says that SGLang has retracted it and not admitted it again, so that a token in flight is lost.
	Retracted bool
	// shared says that checkpoints refer to it too, so that it must not change, and pinned that it never will be; see Live.
	shared, pinned bool

	// The fields above are read in every step, and so stand together.
	model.Result
	Request *model.Request
	Path    prefix.Path
	// Order is its place among all arrivals.
	Order int
	// MaxNew is the declared output limit, after the engine's cuts.
	MaxNew int
	node   radix.NodeID
	kv     *kvState
	// deferredAt is its place in Deferred of the last odd and the last even step that listed it.
	deferredAt [2]int32

	// Peer is the same request on the other side of a handoff.
	Peer *Seq
	// Cluster is the cluster's own bookkeeping.
	Cluster Bookkeeping
}

// Bookkeeping is what the cluster keeps with a Seq. No scheduler reads it.
type Bookkeeping struct {
	// Rank is where the Seq was routed.
	Rank int
	// PendingPrefill is what the router expects it to compute before its first token.
	PendingPrefill int
	// Turn counts the requests that came to its rank before it and were not given up
	// unadmitted. If more than that are admitted before it, the surplus overtook it.
	Turn int
	// FreshBlocks counts the reserved blocks that the destination did not have cached.
	FreshBlocks int
	// Followed says that its life may be being told.
	Followed bool
	// Delivered says that its KV has reached the destination, which is due at DeliveryUS once it has been sent.
	Delivered  bool
	DeliveryUS int64
}

// Outputs returns how many tokens it has generated.
func (s *Seq) Outputs() int { return s.Len - s.Prompt }

// Written returns how many of its tokens have KV already.
func (s *Seq) Written() int { return max(s.Computed-s.InFlight, 0) }

func (s *Seq) listedIn(step *model.Step) (at int32, ok bool) {
	for _, at := range s.deferredAt {
		if int(at) < len(step.Deferred) && step.Deferred[at].Request == s.Ref {
			return at, true
		}
	}
	return 0, false
}

// DeferralIn says why it got no tokens in one of its rank's last two steps, if it got none.
func (s *Seq) DeferralIn(step *model.Step) model.Deferral {
	if at, ok := s.listedIn(step); ok {
		return step.Deferred[at]
	}
	why := model.Deferral{By: model.Nobody}
	if s.Stage == Queued {
		why = step.Rest
	}
	why.Request = s.Ref
	return why
}

// AmongRestOf reports whether the request is one of the queue's rest in a step, which share one Deferral.
func (s *Seq) AmongRestOf(step *model.Step) bool {
	_, listed := s.listedIn(step)
	return s.Stage == Queued && !listed
}

// limit sets the output limit, and with it the length at which it finishes.
func (s *Seq) limit(maxNew int) {
	s.MaxNew = maxNew
	s.Target = s.Prompt + min(maxNew, s.Request.OutputLen())
	if s.Hold {
		// The one token that a prefill worker generates is never sent.
		s.MaxNew, s.Target = 1, s.Prompt
	}
}

func without(list []*Seq, s *Seq) []*Seq {
	if i := slices.Index(list, s); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// most returns the request, other than except, with the largest positive measure.
func most(measure func(*Seq) int, except *Seq, lists ...[]*Seq) model.Ref {
	ref, best := model.Nobody, 0
	for _, list := range lists {
		for _, s := range list {
			if m := measure(s); m > best && s != except {
				ref, best = s.Ref, m
			}
		}
	}
	return ref
}

func tableLen(s *Seq) int { return len(s.Table) }

func oldest(list []*Seq) model.Ref {
	for _, s := range list {
		if s.Stage == Running {
			return s.Ref
		}
	}
	return model.Nobody
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
