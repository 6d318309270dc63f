package sched

import (
	"math"
	"slices"

	"batchscope/engine/internal/blocks"
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// offloader is the scheduler's side of vLLM's OffloadingConnector: it stores
// prompts in the CPU tier, and loads them back for requests that the GPU's cache fails.
type offloader struct {
	tier *blocks.CPUTier
	// loads and stores are under way, oldest first. Each direction has the link to
	// itself, and is busy until its freeUS.
	loads, stores             []copying
	loadsFreeUS, storesFreeUS int64
	// completedUS is when the last step completed.
	completedUS int64

	// loaders are the waiting requests that hold blocks, loading or loaded.
	loaders []*Seq
	// draining holds the tables of requests that left while a step in flight still used them.
	draining []drain
}

// copying is a load or a store. vLLM learns that it has ended only when a step completes.
type copying struct {
	model.Copy
	entries []int32
	// serial is that of the step that began it. A store runs only after that step, and has doneUS 0 until then.
	serial int
	doneUS int64
	// orphan is the table of a request that was cancelled while it loaded.
	orphan []int32
}

type drain struct {
	ref   model.Ref
	table []int32
	// serial is that of the step whose completion releases it.
	serial int
}

func (o *offloader) clone(c *Cloner) *offloader {
	if o == nil {
		return nil
	}
	clone := *o
	clone.tier, clone.loaders = o.tier.Clone(c.pool), c.Seqs(o.loaders)
	clone.loads, clone.stores, clone.draining = slices.Clone(o.loads), slices.Clone(o.stores), slices.Clone(o.draining)
	return &clone
}

// copyUS prices a copy. Each GPU moves its own share of the bytes.
func copyUS(cfg *model.WorkerConfig, blocks int) int64 {
	bytes := float64(blocks) * float64(cfg.BlockSize) * float64(cfg.KVCacheBytesPerToken) / float64(max(cfg.TP, 1))
	return LinkUS(bytes, cfg.VLLM.CPUBandwidthGBs)
}

// LinkUS returns how long a link takes for this many bytes. One of no known speed takes no time.
func LinkUS(bytes, gbs float64) int64 {
	if gbs == 0 {
		return 0
	}
	const bytesPerUSAtOneGBs = 1e3
	return int64(math.Round(min(bytes/(gbs*bytesPerUSAtOneGBs), math.MaxInt64/4)))
}

// queueOn returns when a copy ends that joins a link's queue now, and moves the link's freeUS there.
func queueOn(freeUS *int64, nowUS, us int64) int64 {
	start := max(*freeUS, nowUS)
	*freeUS = start + min(us, math.MaxInt64-start)
	return *freeUS
}

// cpuHits returns the entries that the tier has after a request's hits on the GPU, or
// why the request must be passed over for now (get_num_new_matched_tokens).
func (e *paged) cpuHits(s *Seq, gpuBlocks int) (entries []int32, why model.Deferral) {
	o, full := e.offload, s.Len/e.cfg.BlockSize
	why = model.Deferral{By: model.Nobody, Setting: "cpu_bandwidth"}
	if slices.ContainsFunc(o.stores, func(c copying) bool { return c.Request == s.Ref }) {
		why.Reason, why.By = model.CPUStore, s.Ref
		return nil, why
	}
	o.tier.Touch(s.Ref, s.Path, full)
	entries = o.tier.Run(s.Path, gpuBlocks, full)
	if by, storing := o.tier.Storing(entries); storing {
		why.Reason, why.By = model.CPUStore, by
	} else if id, loading := o.tier.Loading(entries); loading && e.cfg.PrefixCaching {
		// It will find those blocks on the GPU.
		first := slices.IndexFunc(o.loads, func(c copying) bool { return slices.Contains(c.entries, id) })
		why.Reason, why.By = model.CPULoad, o.loads[first].Request
	}
	return entries, why
}

// startLoad gives a request blocks for its hits in both tiers, and begins to fill
// them (update_state_after_alloc). It stays in the queue meanwhile.
func (e *paged) startLoad(s *Seq, found *match, entries []int32, p *PendingStep) (why model.Deferral, ok bool) {
	o, end := e.offload, (found.blocks+len(entries))*e.cfg.BlockSize
	if why, short := e.shortage(s, found, end, e.lacking()); short {
		return why, false
	}
	e.noteUncomputedHits(s, found, p)
	e.kv.open(s, found)
	e.kv.grow(s, end, p)
	state := e.kv.stateOf(s)
	s.Computed, state.loading, state.offered, state.fromCPU = end, true, len(s.Table), len(entries)*e.cfg.BlockSize

	load := model.Copy{Request: s.Ref, Blocks: slices.Clone(s.Table[s.Keyed:]), US: copyUS(e.cfg, len(entries))}
	doneUS := queueOn(&o.loadsFreeUS, p.StartUS, load.US)
	o.loads = append(o.loads, copying{Copy: load, entries: slices.Clone(entries), serial: p.Serial, doneUS: doneUS})
	o.tier.Load(entries)
	o.loaders, p.Loads = append(o.loaders, s), append(p.Loads, load)
	return e.loadingReason(s), true
}

func (e *paged) loadingReason(s *Seq) model.Deferral {
	return model.Deferral{Reason: model.CPULoad, By: model.Nobody, Need: len(s.Table) - s.Keyed, Setting: "cpu_bandwidth"}
}

// lacking sums the blocks that those who hold some still lack for their tokens.
// A load must leave them that room, since it cannot be preempted.
func (e *paged) lacking() int {
	sum := 0
	for _, holders := range [][]*Seq{e.running, e.offload.loaders} {
		for i := 0; i < len(holders) && e.rules.LoadsReserve; i++ {
			sum += e.lacks(holders[i])
		}
	}
	return sum
}

func (e *paged) lacks(s *Seq) int { return max(ceilDiv(s.Len, e.cfg.BlockSize)-len(s.Table), 0) }

// adoptLoad caches a request's loaded blocks on the GPU (_update_waiting_for_remote_kv).
func (e *paged) adoptLoad(s *Seq, p *PendingStep) {
	e.kv.publish(s, s.Computed, p)
	if s.Computed == s.Len {
		s.Computed--
		s.kv.fromCPU--
	}
}

// storable returns how many of a request's blocks the tier may have, once this many tokens are computed.
func (e *paged) storable(s *Seq, computed int) int {
	if e.rules.StoresPromptsOnly {
		return min(computed, s.Prompt) / e.cfg.BlockSize
	}
	return min(computed, s.Len) / e.cfg.BlockSize
}

// startStores offers the tier the blocks that the planned step completes (build_connector_meta).
func (e *paged) startStores(p *PendingStep) {
	o := e.offload
	for i, s := range p.Seqs {
		state, end := e.kv.stateOf(s), e.storable(s, s.Computed+int(p.Scheduled[i].Tokens))
		if end <= state.offered {
			continue
		}
		entries, ids, ok := o.tier.Store(s.Ref, s.Path, s.Table, state.offered, end, &p.Step)
		if ok {
			state.offered = end
		}
		if len(entries) == 0 {
			continue
		}
		store := model.Copy{Request: s.Ref, Blocks: ids, US: copyUS(e.cfg, len(ids))}
		o.stores, p.Stores = append(o.stores, copying{Copy: store, entries: entries, serial: p.Serial}), append(p.Stores, store)
		o.tier.Touch(s.Ref, s.Path, s.Len/e.cfg.BlockSize)
	}
}

// completeCopies ends the copies that a completing step finds done, and lets its own stores start.
func (e *paged) completeCopies(p *PendingStep) {
	o := e.offload
	e.endStores(func(c *copying) bool { return c.serial < p.Serial && c.doneUS <= p.EndUS })
	e.endLoads(func(c *copying) bool { return c.serial <= p.Serial && c.doneUS <= p.EndUS })
	for i := range o.stores {
		if c := &o.stores[i]; c.serial == p.Serial {
			c.doneUS = queueOn(&o.storesFreeUS, p.EndUS, c.US)
		}
	}
	o.completedUS = p.EndUS
}

func (e *paged) endStores(done func(*copying) bool) {
	o := e.offload
	for ; len(o.stores) > 0 && done(&o.stores[0]); o.stores = o.stores[1:] {
		o.tier.EndStore(o.stores[0].entries)
	}
}

func (e *paged) endLoads(done func(*copying) bool) {
	o := e.offload
	for ; len(o.loads) > 0 && done(&o.loads[0]); o.loads = o.loads[1:] {
		load := &o.loads[0]
		o.tier.EndLoad(load.entries)
		e.kv.pool.Release(load.orphan)
		for _, s := range o.loaders {
			if s.Ref == load.Request {
				s.kv.loading = false
			}
		}
	}
}

// abandonLoad lets go of a cancelled request that holds blocks in the queue.
func (e *paged) abandonLoad(s *Seq) {
	o := e.offload
	o.loaders = without(o.loaders, s)
	if i := slices.IndexFunc(o.loads, func(c copying) bool { return c.Request == s.Ref }); i >= 0 {
		o.loads[i].orphan, s.Table = s.Table, nil
	}
	e.kv.release(s)
}

// defersRelease reports whether a request's blocks must outlast it, because a step in flight
// writes them and a load could otherwise be given them.
func (e *paged) defersRelease(s *Seq) bool {
	return e.offload != nil && s.InFlight > 0 && e.rules.DefersRelease
}

func (e *paged) releaseDrained(p *PendingStep) {
	o := e.offload
	for ; len(o.draining) > 0 && o.draining[0].serial <= p.Serial; o.draining = o.draining[1:] {
		e.kv.pool.Release(o.draining[0].table)
	}
}

// CPUTier is the part of a scheduler that has a CPU tier.
type CPUTier struct{ e *paged }

// TierOf returns a scheduler's CPU tier, or nil.
func TierOf(s Inspector) *CPUTier {
	if e, ok := s.(*paged); ok && e.offload != nil {
		return &CPUTier{e}
	}
	return nil
}

// NextCopyUS returns the earliest time at which a copy under way can end, if there is one.
func (t *CPUTier) NextCopyUS() (int64, bool) { return t.e.offload.nextCopyUS() }

func (o *offloader) nextCopyUS() (us int64, ok bool) {
	us = math.MaxInt64
	for _, copies := range [][]copying{o.loads, o.stores} {
		if len(copies) > 0 {
			us, ok = min(us, copies[0].doneUS), true
		}
	}
	return us, ok
}

// CatchUp ends the copies that have finished since the last step, when none is in flight.
// vLLM would have spun through empty steps meanwhile.
func (t *CPUTier) CatchUp(nowUS int64) {
	if nowUS > t.e.offload.completedUS {
		done := func(c *copying) bool { return c.doneUS <= nowUS }
		t.e.endStores(done)
		t.e.endLoads(done)
	}
}

// Count fills in the number of blocks in each state.
func (t *CPUTier) Count(into *model.CPUPool) { t.e.offload.tier.Count(into) }

// Loaders returns the waiting requests that hold blocks.
func (t *CPUTier) Loaders() []*Seq { return t.e.offload.loaders }

// Copies returns the copies under way.
func (t *CPUTier) Copies() (loads, stores []model.Copy) {
	for _, c := range t.e.offload.loads {
		loads = append(loads, c.Copy)
	}
	for _, c := range t.e.offload.stores {
		stores = append(stores, c.Copy)
	}
	return loads, stores
}

// Draining returns the blocks that no request has and that are not released yet, once for each reference.
func (t *CPUTier) Draining() []int32 {
	var ids []int32
	for _, lost := range t.e.offload.lost() {
		ids = append(ids, lost.tables[0]...)
	}
	return ids
}

func (o *offloader) lost() []lostTables {
	var lost []lostTables
	for _, d := range o.draining {
		lost = append(lost, lostTables{d.ref, [][]int32{d.table}})
	}
	for _, c := range o.loads {
		if c.orphan != nil {
			lost = append(lost, lostTables{c.Request, [][]int32{c.orphan}})
		}
	}
	return lost
}

// Blocks describes the tier, marking the first tokens of a path.
func (t *CPUTier) Blocks(selected prefix.Path, tokens int) []model.CPUBlock {
	return t.e.offload.tier.Blocks(t.e.kv.pool, selected, tokens)
}

// Extends returns how many of a sequence's blocks the tier has, from place first on.
func (t *CPUTier) Extends(path prefix.Path, first, tokens int) int {
	return len(t.e.offload.tier.Run(path, first, tokens/t.e.cfg.BlockSize))
}
