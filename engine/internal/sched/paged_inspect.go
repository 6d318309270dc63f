package sched

import (
	"slices"

	"batchscope/engine/internal/blocks"
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

func (e *paged) CountPool(into *model.Pool) { e.kv.pool.Count(into) }
func (e *paged) Holds(s *Seq) int           { return e.kv.holds(s) }

func (e *paged) Cache() Cache {
	if e.offload == nil {
		return pagedView{e.kv.pool, e, nil}
	}
	return pagedView{e.kv.pool, e, e.offload.lost()}
}

func (e *paged) Match(path prefix.Path, length int) []int32 {
	m := &e.kv
	main, limit := m.groups[m.main], min(m.matchLimit(length), path.Len()/m.cfg.BlockSize)
	if main.Type == model.FullAttention {
		limit = m.pool.CountRun(m.main, path, 0, limit)
	}
	blocks := m.longestHit(path, limit)
	behind := m.behind(main, blocks*m.cfg.BlockSize)
	return m.pool.Peek(appendNulls(nil, behind), m.main, path, behind, blocks)
}

func (e *paged) NextVictim() model.Ref {
	if len(e.running) == 0 || e.neverEvicts() {
		return model.Nobody
	}
	return e.running[e.victim()].Ref
}

// GroupTables returns a request's table in each KV group, or nil if its worker names no groups.
func GroupTables(in Inspector, s *Seq) [][]int32 {
	if playback, ok := in.(*Playback); ok {
		in = playback.paged
	}
	e, ok := in.(*paged)
	if !ok || len(e.cfg.KVGroups) == 0 || len(s.Table) == 0 {
		return nil
	}
	tables := make([][]int32, len(e.kv.groups))
	for g := range tables {
		tables[g] = *e.kv.table(s, g)
	}
	return tables
}

// pagedView adds what the scheduler knows to the pool's description of itself.
type pagedView struct {
	*blocks.LRU
	engine *paged
	lost   []lostTables
}

// lostTables are those that a request has lost, and that are not released yet.
type lostTables struct {
	ref model.Ref
	// tables is never changed.
	tables [][]int32
}

func (v pagedView) Blocks() []model.Block {
	out := v.LRU.Blocks()
	for _, lost := range v.lost {
		for _, id := range slices.Concat(lost.tables...) {
			if b := &out[id]; b.State == model.BlockHeld && b.Owner == model.Nobody {
				b.Owner = lost.ref
			}
		}
	}
	for id := range v.engine.kv.uncomputed {
		if out[id].Marks&model.MarkReusable != 0 {
			out[id].Flags |= model.FlagUncomputed
		}
	}
	return out
}

func (v pagedView) Tree(described []model.Block, newest int) []model.Node {
	m, offload := &v.engine.kv, v.engine.offload
	nodes := v.LRU.Tree(m.main, described, newest)
	if len(m.cfg.KVGroups) == 0 && offload == nil {
		return nodes
	}
	for i := range nodes {
		n := &nodes[i]
		// A window or a state can be hit without the blocks before it.
		n.Orphan = n.Orphan && m.groups[m.main].Type == model.FullAttention
		for range m.cfg.KVGroups {
			n.Groups = append(n.Groups, make([]int32, len(n.Blocks)))
		}
		for at, blocks := range v.Prefixes(n.Blocks) {
			for g, ids := range n.Groups {
				v.CopyCached(ids[at:], g, blocks)
			}
			if offload != nil {
				n.OnCPU += offload.tier.CountCached(blocks)
			}
		}
	}
	return nodes
}

func (v pagedView) Branches(visit func(*prefix.Branch)) {
	v.LRU.Branches(visit)
	if offload := v.engine.offload; offload != nil {
		offload.tier.Branches(visit)
	}
}
