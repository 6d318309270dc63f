package sched

import (
	"slices"

	"batchscope/engine/internal/radix"
	"batchscope/model"
)

// Outline describes a pool without describing each block, which is much quicker for a large one.
type Outline struct {
	// Tree is as from Cache.Tree, but its nodes have no Marks.
	Tree []model.Node
	// EachCached calls visit for the cached blocks, some at a time, with who computed them.
	EachCached func(visit func(owner model.Ref, blocks int))
}

// OutlineOf reports false for a pool that cannot be outlined. The tree may lack all
// but the newest cached branches, unless that is 0, and those of the blocks in keep.
func OutlineOf(s Inspector, newest int, keep []int32) (Outline, bool) {
	switch e := s.(type) {
	case *sglang:
		nodes := e.tree.Outline(e.holders(), e.planTick)
		return Outline{nodes, func(visit func(model.Ref, int)) {
			for i := range nodes {
				if nodes[i].Refs == 0 {
					visit(nodes[i].Owner, len(nodes[i].Blocks))
				}
			}
		}}, true
	case *paged:
		if len(e.cfg.KVGroups) > 0 || e.offload != nil {
			break
		}
		nodes, holders := e.kv.pool.Outline(newest, keep), slices.Concat(e.running, e.parked)
		for i := range nodes {
			n := &nodes[i]
			place := n.Start / e.cfg.BlockSize
			holds := func(s *Seq) bool { return place < len(s.Table) && s.Table[place] == n.Blocks[0] }
			if n.Refs > 0 {
				if first := slices.IndexFunc(holders, holds); first >= 0 {
					n.Owner = holders[first].Ref
				}
			}
		}
		return Outline{nodes, e.kv.pool.EachCached}, true
	}
	return Outline{}, false
}

func (e *sglang) holders() []radix.Holder {
	var holders []radix.Holder
	for _, list := range [][]*Seq{e.Running(), e.parked} {
		for _, s := range list {
			holders = append(holders, radix.Holder{Ref: s.Ref, Node: s.node})
		}
	}
	return holders
}
