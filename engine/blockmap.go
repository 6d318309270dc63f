package engine

import (
	"slices"

	"batchscope/engine/internal/sched"
	"batchscope/engine/internal/sim"
	"batchscope/internal/config/traits"
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// This file describes a rank's pool, block by block.

// withLoaders adds to a rank's admitted requests the waiting ones that hold blocks.
func withLoaders(r *sim.Rank, active []*sched.Seq) []*sched.Seq {
	if r.Tier == nil {
		return active
	}
	return slices.Concat(active, r.Tier.Loaders())
}

// stored returns how many of a request's tokens its blocks hold or await.
func stored(seq *sched.Seq) int {
	if seq.Stage == sched.AwaitingKV {
		return seq.Prompt
	}
	return seq.Written()
}

// tablesOf returns a request's table in each KV group.
func tablesOf(r *sim.Rank, seq *sched.Seq) [][]int32 {
	if tables := sched.GroupTables(r.Scheduler, seq); tables != nil {
		return tables
	}
	return [][]int32{r.Table(seq)}
}

// wastedSlots counts the token slots that a request holds and has not filled. A state fills its block.
func wastedSlots(r *sim.Rank, seq *sched.Seq, cfg *model.WorkerConfig) int {
	tables := sched.GroupTables(r.Scheduler, seq)
	if tables == nil {
		return max(r.Holds(seq)*cfg.BlockSize-stored(seq), 0)
	}
	wasted := 0
	for g, table := range tables {
		if cfg.KVGroups[g].Type != model.Mamba {
			wasted += max(len(table)*cfg.BlockSize-stored(seq), 0)
		}
	}
	return wasted
}

// blocks describes a rank's pool, with who holds what and what the last step did.
func (s *state) blocks(r *sim.Rank, active []*sched.Seq, selected model.Ref) []model.Block {
	m := blockMap{r.Cache().Blocks(), s.core.Config.For(r.Role)}
	// Going backwards leaves each block with its first holder.
	for _, seq := range slices.Backward(withLoaders(r, slices.Concat(active, r.Parked()))) {
		if tables := sched.GroupTables(r.Scheduler, seq); tables != nil {
			for g, table := range tables {
				m.hold(seq.Ref, g, table, stored(seq))
			}
		} else {
			// SGLang's tree describes the pages before the request's own.
			m.hold(seq.Ref, 0, seq.Table, stored(seq)-(r.Holds(seq)-len(seq.Table))*m.cfg.BlockSize)
		}
	}
	if r.Tier != nil {
		m.flagCopies(r.Tier)
	}
	m.mark(s.blocksOf(r, selected), model.MarkSelected)
	if s.core.Idle(r) {
		return m.blocks
	}
	m.mark(r.Last.Evicted, model.MarkEvicted)
	m.flag(r.Last.Trimmed, model.FlagTrimmed)
	for _, load := range r.Last.Loads {
		m.mark(load.Blocks, model.MarkAllocated)
	}
	for i := range r.Last.Scheduled {
		w := &r.Last.Scheduled[i]
		hits, fresh := splitBlocks(r.Last, w, m.cfg)
		m.mark(hits, model.MarkHit)
		m.mark(fresh, model.MarkAllocated)
		if w.Drafts > 0 {
			m.mark(s.draftBlocks(r, w, m.cfg), model.MarkDraft)
		}
	}
	return m.blocks
}

type blockMap struct {
	blocks []model.Block
	cfg    *model.WorkerConfig
}

// hold gives a table's blocks their owner and their share of its tokens.
func (m blockMap) hold(owner model.Ref, group int, table []int32, tokens int) {
	size, isState := m.cfg.BlockSize, traits.Groups(m.cfg)[group].Type == model.Mamba
	for place, id := range table {
		b := &m.blocks[id]
		if b.State == model.BlockNull {
			continue
		}
		b.State, b.Owner, b.Refs, b.Group = model.BlockHeld, owner, max(b.Refs, 1), uint8(group)
		if b.Fill = max(b.Fill, int32(min(tokens-place*size, size))); isState {
			b.Fill = int32(size)
		}
	}
}

func (m blockMap) mark(ids []int32, marks model.BlockMarks) {
	for _, id := range ids {
		if b := &m.blocks[id]; b.State != model.BlockNull {
			b.Marks |= marks
		}
	}
}

func (m blockMap) flag(ids []int32, flags model.BlockFlags) {
	for _, id := range ids {
		m.blocks[id].Flags |= flags
	}
}

func (m blockMap) flagCopies(tier *sched.CPUTier) {
	loads, stores := tier.Copies()
	for _, load := range loads {
		m.flag(load.Blocks, model.FlagLoading)
	}
	for _, store := range stores {
		m.flag(store.Blocks, model.FlagStoring)
	}
	drains := map[int32]int32{}
	for _, id := range tier.Draining() {
		if drains[id]++; drains[id] == m.blocks[id].Refs {
			m.blocks[id].Flags |= model.FlagDraining
		}
	}
}

// splitBlocks tells the cache hits among the blocks that a step gave a request from the new ones.
func splitBlocks(step *model.Step, w *model.Work, cfg *model.WorkerConfig) (hits, fresh []int32) {
	if !w.Admitted {
		return nil, step.BlocksOf(w)
	}
	// A load can bring the block of the last token, which is computed again.
	reused := (int(w.Context) + min(int(w.FromCPU), 1)) / cfg.BlockSize
	for g := range traits.Groups(cfg) {
		ids := step.BlocksIn(w, g)
		n := min(reused, len(ids))
		hits, fresh = append(hits, ids[:n]...), append(fresh, ids[n:]...)
	}
	return hits, fresh
}

// draftBlocks returns the blocks that had room for a decode's speculative tokens.
func (s *state) draftBlocks(r *sim.Rank, w *model.Work, cfg *model.WorkerConfig) []int32 {
	size, fresh := cfg.BlockSize, r.Last.BlocksIn(w, traits.MainGroup(cfg))
	first, end := int(w.Context+w.Tokens)/size, (int(w.Context+w.Tokens)+int(w.Drafts)+size-1)/size
	var ids []int32
	if seq := s.core.Seq(w.Request); seq != nil && seq.Stage == sched.Running && seq.Cluster.Rank == r.Index {
		table := r.Table(seq)
		ids = table[min(first, len(table)):min(end, len(table))]
	}
	return slices.Concat(ids, fresh[max(len(fresh)-(end-first), 0):])
}

// blocksOf returns the blocks that a request holds or, if none, those that it would reuse.
func (s *state) blocksOf(r *sim.Rank, ref model.Ref) []int32 {
	if ref == model.Nobody {
		return nil
	}
	if seq := s.core.Seq(ref); seq != nil {
		for _, side := range []*sched.Seq{seq, seq.Peer} {
			if side != nil && side.Cluster.Rank == r.Index && r.Holds(side) > 0 {
				return slices.Concat(tablesOf(r, side)...)
			}
		}
	}
	return r.Match(s.tokensOf(ref))
}

// tokensOf returns a request's path, and how much of it the request has so far.
func (s *state) tokensOf(ref model.Ref) (prefix.Path, int) {
	if ref == model.Nobody {
		return nil, 0
	}
	result := s.core.Result(ref)
	return s.core.Shared.Path(ref), int(result.PromptTokens + result.Generated)
}
