package sched

import (
	"fmt"
	"math"
	"slices"

	"batchscope/engine/internal/blocks"
	"batchscope/internal/files/steplog"
	"batchscope/model"
)

// Playback is a scheduler that decides nothing: it does what a real vLLM server's
// log says, to the same lists, tables and pool as the simulator's. This file keeps
// those in line with the log, and playback_plan.go turns a logged plan into a step.
type Playback struct {
	*paged
	header *steplog.Header
	// event is what the next call does, and find gives a request that has not ended.
	event *steplog.Event
	find  func(model.Ref) *Seq
	// lost holds the tables that requests have lost and the server has not yet released, oldest first.
	lost []lostTables
	// Fault is the first thing in the log that cannot have happened.
	Fault error
}

// NewPlayback returns the scheduler of a server with this configuration.
func NewPlayback(cfg *model.WorkerConfig, header *steplog.Header) *Playback {
	e := &Playback{paged: newPaged(cfg, 0), header: header}
	// The log tells of loads from a CPU tier, but not what the tier holds.
	e.offload = nil
	e.kv.pool = blocks.NewLRU(1, cfg.NumGPUBlocks, cfg.BlockSize, blocks.InReleaseOrder)
	return e
}

// Cue gives the scheduler the event that its next calls belong to.
func (e *Playback) Cue(event *steplog.Event, find func(model.Ref) *Seq) {
	e.event, e.find = event, find
}

func (e *Playback) fail(format string, args ...any) {
	if e.Fault == nil {
		e.Fault = steplog.Damaged(e.event, fmt.Sprintf(format, args...))
	}
}

// failf records a fault that lies with a request.
func (e *Playback) failf(s *Seq, format string, args ...any) {
	e.fail("request %q %s", s.Request.ID, fmt.Sprintf(format, args...))
}

// Refusal passes every request, since the server did.
func (e *Playback) Refusal(*model.Request) string { return "" }

// Add queues a request, which only the log can end.
func (e *Playback) Add(s *Seq) {
	s.Pin() // the log can name it wherever it stands in the queue
	e.paged.Add(s)
	s.Target = math.MaxInt32
}

// Cancel ends a request. Its blocks stay held until the log frees them.
func (e *Playback) Cancel(s *Seq, _ *PendingStep) bool {
	e.loseTables(s)
	if s.Stage == Queued {
		e.waiting.Remove(s)
	} else {
		e.running, s.Stage = without(e.running, s), Gone
	}
	return true
}

func (e *Playback) loseTables(s *Seq) {
	lost, held := lostTables{s.Ref, make([][]int32, len(e.kv.groups))}, false
	for g := range lost.tables {
		table := e.kv.table(s, g)
		lost.tables[g], *table = *table, nil
		held = held || len(lost.tables[g]) > 0
	}
	if s.Keyed = 0; held {
		e.lost = append(e.lost, lost)
	}
	if s.kv != nil {
		s.kv.loading, s.kv.fromCPU = false, 0
	}
}

// Apply does a Preempt or a Free that comes outside any plan. The next step tells of it.
func (e *Playback) Apply(op *steplog.Op, next *PendingStep) {
	switch op.Kind {
	case steplog.Preempt:
		e.preemptFor(e.find(op.Request), model.Deferral{Request: model.Nobody}, next)
	case steplog.Free:
		e.free(op.Request)
	}
}

func (e *Playback) preemptFor(victim *Seq, refused model.Deferral, p *PendingStep) {
	e.running = without(e.running, victim)
	e.loseTables(victim)
	p.preempt(victim, refused.Request, refused.Need, refused.Have)
	e.requeue(victim)
}

func (e *Playback) free(ref model.Ref) {
	isTheirs := func(l lostTables) bool { return l.ref == ref }
	if s := e.find(ref); s != nil && s.Stage == Queued && !slices.ContainsFunc(e.lost, isTheirs) {
		e.loseTables(s) // a load that failed
		s.Computed = 0
	}
	if at := slices.IndexFunc(e.lost, isTheirs); at >= 0 {
		for g, table := range e.lost[at].tables {
			e.kv.pool.Release(e.kv.withoutNulls(e.kv.groups[g], table))
		}
		e.lost = slices.Delete(e.lost, at, at+1)
	}
}

// changeTable does a Hit, a Take or a Drop.
func (e *Playback) changeTable(s *Seq, op *steplog.Op, p *PendingStep) {
	// Drafts and recurrent states can take a table only so far beyond the tokens.
	const mostAhead = 1024
	table, first := e.kv.table(s, int(op.Group)), int(op.N)
	dense := e.kv.groups[op.Group].Type == model.FullAttention
	if dense && (op.Kind == steplog.Drop || first != len(*table)) || first > s.Len/e.cfg.BlockSize+mostAhead {
		e.failf(s, "has %d blocks in group %d, so that table cannot change at place %d", len(*table), op.Group, first)
		return
	}
	for i, id := range op.Blocks {
		place, held := first+i, int32(nullBlock)
		if place < len(*table) {
			held = (*table)[place]
		}
		switch {
		case op.Kind == steplog.Drop && held != id:
			e.failf(s, "drops block %d, which it does not have at place %d", id, place)
			return
		case op.Kind == steplog.Drop:
			continue
		case held != nullBlock:
			e.failf(s, "gets block %d at place %d, where it has block %d", id, place, held)
			return
		case op.Kind == steplog.Hit:
			e.kv.pool.HoldNamed(id, s.Ref, &p.Step)
		case !e.kv.pool.TakeNamed(id, s.Ref, &p.Step):
			e.failf(s, "takes block %d, which is in use", id)
			return
		}
		*table = appendNulls(*table, max(place+1-len(*table), 0))
		(*table)[place] = id
	}
	if op.Kind == steplog.Drop && len(op.Blocks) > 0 {
		e.kv.letGo((*table)[first:first+len(op.Blocks)], p)
	}
}

// publish keys the full blocks among a request's first tokens. The log leaves that
// unsaid, since every release does it alike.
func (e *Playback) publish(s *Seq, tokens int, p *PendingStep) {
	size := e.cfg.BlockSize
	if tokens = min(tokens, s.Len); tokens < (s.Keyed+1)*size || !e.cfg.PrefixCaching {
		return
	}
	full := min(tokens, s.Path.Len()) / size
	for g, group := range e.header.Groups {
		table := *e.kv.table(s, g)
		for place := s.Keyed; place < min(full, len(table)) && group.BlockSize == size; place++ {
			if branch, _ := e.kv.pool.Key(table[place]); branch == nil && table[place] != nullBlock {
				e.kv.pool.Publish(g, s.Path, table, place, place+1, s.Ref, &p.Step)
			}
		}
	}
	s.Keyed = full
}

// counts returns the numbers that the event's ops of one kind give to requests.
func (e *Playback) counts(kind steplog.OpKind) map[model.Ref]int {
	var counts map[model.Ref]int
	for i := range e.event.Ops {
		if op := &e.event.Ops[i]; op.Kind == kind {
			if counts == nil {
				counts = map[model.Ref]int{}
			}
			counts[op.Request] = int(op.N)
		}
	}
	return counts
}

// Sample puts into a step that is about to complete how many tokens the model really gave each request.
func (e *Playback) Sample(p *PendingStep) {
	unusual := e.counts(steplog.Tokens)
	for i, s := range p.Seqs {
		w := &p.Scheduled[i]
		said, listed := unusual[w.Request]
		if !listed && e.event.Kind == steplog.Done {
			said = 1
		}
		// Dispatch made placeholders if it expected a token, and completion takes them away if there is one.
		if s.Stage == Running {
			s.Placeholders += (min(said, 1) - int(w.Emitted)) * (1 + int(w.Drafts))
		}
		w.Emitted = uint8(said)
	}
}

// Complete ends the requests that the log ends.
func (e *Playback) Complete(p *PendingStep) {
	if e.drafts.on() || e.cfg.AsyncScheduling {
		for i, s := range p.Seqs {
			if p.Scheduled[i].Emitted > 0 && s.Stage == Running {
				e.publish(s, s.Computed-s.Placeholders, p)
			}
		}
	}
	for i := range e.event.Ops {
		switch op := &e.event.Ops[i]; op.Kind {
		case steplog.Finish, steplog.Abort:
			s := e.find(op.Request)
			e.Cancel(s, p)
			s.Aborted, p.Done = op.Kind == steplog.Abort, append(p.Done, s)
		case steplog.Free:
			e.free(op.Request)
		}
	}
}

// Cache implements Inspector.
func (e *Playback) Cache() Cache { return pagedView{e.kv.pool, e.paged, e.lost} }

// Clone implements Scheduler.
func (e *Playback) Clone(c *Cloner) Scheduler {
	return &Playback{paged: e.paged.Clone(c).(*paged), header: e.header, lost: slices.Clone(e.lost), Fault: e.Fault}
}
