package engine

import (
	"cmp"
	"slices"

	"batchscope/engine/internal/sched"
	"batchscope/engine/internal/sim"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

const (
	// coarsePool is the most blocks in use that a coarse query still gets one by one.
	coarsePool = 1 << 14
	// wordyPool is the most blocks for which tiles might have room for words.
	wordyPool = 1 << 10
	// newestBranches is how many branches that are only cached a trimmed tree keeps.
	newestBranches = 128
	// datedOwners is the most owners of cached blocks whose records are looked up.
	datedOwners = 128
)

// describePool fills in a snapshot's Blocks, Tree and Holdings, as far as a query asks for them.
func (s *state) describePool(snap *model.Snapshot, q model.Query, r *sim.Rank, active []*sched.Seq) {
	if q.NoBlocks && q.NoTree {
		return
	}
	pool, newest := r.Pool(), 0
	if q.TrimTree && pool.Held+pool.Cached > wordyPool {
		newest = newestBranches
	}
	setTree := func(nodes []model.Node) {
		listed := 0
		for i := range nodes {
			listed += len(nodes[i].Blocks)
		}
		snap.Tree, snap.TreeTrimmed = nodes, newest > 0 && len(nodes) >= newest && listed < pool.Reusable
	}
	if q.Coarse && pool.Held+pool.Cached > coarsePool {
		selected := s.blocksOf(r, q.Selected)
		if outline, ok := sched.OutlineOf(r.Scheduler, newest, selected); ok {
			if snap.Coarse = true; !q.NoTree {
				s.markOutline(outline.Tree, r, selected)
				setTree(outline.Tree)
			}
			if q.Holdings {
				t := s.tallyHeld(r, slices.Concat(active, r.Parked()), outline.Tree)
				outline.EachCached(t.cached.add)
				snap.Holdings = s.holdings(t)
			}
			return
		}
	}
	blocks := s.blocks(r, active, q.Selected)
	if !q.NoTree {
		setTree(r.Cache().Tree(blocks, newest))
	}
	if !q.NoBlocks {
		snap.Blocks = blocks
	}
	if q.Holdings {
		snap.Holdings = s.holdingsOfBlocks(blocks)
	}
}

// markOutline marks the nodes on the selected request's path, and those that the last step hit.
func (s *state) markOutline(nodes []model.Node, r *sim.Rank, selected []int32) {
	byFirstBlock := make(map[int32]*model.Node, len(nodes))
	for i := range nodes {
		byFirstBlock[nodes[i].Blocks[0]] = &nodes[i]
	}
	mark := func(path []int32, m model.BlockMarks) {
		for len(path) > 0 && byFirstBlock[path[0]] != nil {
			n := byFirstBlock[path[0]]
			n.Marks, path = n.Marks|m, path[min(len(n.Blocks), len(path)):]
		}
	}
	mark(selected, model.MarkSelected)
	for i := range r.Last.Scheduled {
		if w := &r.Last.Scheduled[i]; w.Admitted && !s.core.Idle(r) {
			hits, _ := splitBlocks(r.Last, w, s.core.Config.For(r.Role))
			mark(hits, model.MarkHit)
		}
	}
}

// tally counts blocks by request. It is a hash table by the low bits of the Ref, in
// which the mostly consecutive owners of a pool hardly collide and are nearly sorted.
// A map took most of a frame's time once there were thousands.
type tally struct {
	slots []owned // a power of two of them; empty if blocks is 0
	used  int
}

type owned struct {
	ref    model.Ref
	blocks int32
}

func (t *tally) add(ref model.Ref, blocks int) {
	if 2*t.used >= len(t.slots) {
		old := t.slots
		*t = tally{slots: make([]owned, max(4*len(old), 256))}
		for _, o := range old {
			if o.blocks > 0 {
				t.add(o.ref, int(o.blocks))
			}
		}
	}
	mask := len(t.slots) - 1
	at := int(ref) & mask
	for step := 1; t.slots[at].blocks > 0 && t.slots[at].ref != ref; step++ {
		at = (at + step) & mask
	}
	if t.slots[at].blocks == 0 {
		t.used++
	}
	t.slots[at] = owned{ref, t.slots[at].blocks + int32(blocks)}
}

// bump is add for one block and the usual case: the request is known, and in its first place.
func (t *tally) bump(ref model.Ref) bool {
	at := int(ref) & (len(t.slots) - 1)
	if uint(at) >= uint(len(t.slots)) || t.slots[at].ref != ref || t.slots[at].blocks == 0 {
		return false
	}
	t.slots[at].blocks++
	return true
}

// holdings returns the counts in order of Ref, and uses the tally up.
func (t *tally) holdings() []model.Holding {
	counts := slices.DeleteFunc(t.slots, func(o owned) bool { return o.blocks == 0 })
	slices.SortFunc(counts, func(a, b owned) int { return cmp.Compare(a.ref, b.ref) })
	out := make([]model.Holding, len(counts))
	for i, o := range counts {
		out[i] = model.Holding{Request: o.ref, Blocks: int(o.blocks), SinceUS: model.Never}
	}
	return out
}

// poolTally is Holdings in the making.
type poolTally struct {
	held, cached tally
	shared       int
}

func (t *poolTally) add(owner model.Ref, refs, blocks int) {
	switch refs {
	case 0:
		t.cached.add(owner, blocks)
	case 1:
		t.held.add(owner, blocks)
	default:
		t.shared += blocks
	}
}

func (s *state) holdingsOfBlocks(blocks []model.Block) model.Holdings {
	var t poolTally
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.Refs == 1 && t.held.bump(b.Owner), b.State == model.BlockCached && t.cached.bump(b.Owner):
		case b.State == model.BlockHeld || b.State == model.BlockCached:
			t.add(b.Owner, int(b.Refs), 1)
		}
	}
	return s.holdings(&t)
}

// tallyHeld counts the held blocks from the holders' tables or, where a radix
// tree has the most of each table, from its nodes, if they are at hand.
func (s *state) tallyHeld(r *sim.Rank, holders []*sched.Seq, nodes []model.Node) *poolTally {
	if nodes == nil || !traits.Of(s.core.Config.For(r.Role)).RadixTree {
		return tallyTables(r, holders)
	}
	t := new(poolTally)
	for i := range nodes {
		if n := &nodes[i]; n.Refs > 0 {
			t.add(n.Owner, n.Refs, len(n.Blocks))
		}
	}
	for _, seq := range holders {
		if len(seq.Table) > 0 {
			t.held.add(seq.Ref, len(seq.Table))
		}
	}
	return t
}

func (s *state) holdings(t *poolTally) model.Holdings {
	h, cached := model.Holdings{Held: t.held.holdings(), Shared: t.shared}, t.cached.holdings()
	for neighbours := range slices.Chunk(cached, len(cached)/datedOwners+1) {
		all := neighbours[0]
		for _, other := range neighbours[1:] {
			all.Blocks += other.Blocks
		}
		all.SinceUS = s.core.Result(all.Request).AdmittedUS
		h.Cached = append(h.Cached, all)
	}
	slices.SortFunc(h.Held, func(a, b model.Holding) int { return cmp.Or(b.Blocks-a.Blocks, cmp.Compare(a.Request, b.Request)) })
	slices.SortFunc(h.Cached, func(a, b model.Holding) int {
		return cmp.Or(cmp.Compare(b.SinceUS, a.SinceUS), cmp.Compare(a.Request, b.Request))
	})
	return h
}

// cacheOf returns a snapshot that has one rank's cache, and shares the rest with snap.
func (s *state) cacheOf(snap *model.Snapshot, r *sim.Rank) *model.Snapshot {
	out := *snap
	out.Caches = nil
	if r.Index == snap.Query.Rank {
		return &out
	}
	active, _, _ := s.core.Lists(r)
	out.Query.Rank, out.Recent, out.Reserved = r.Index, nil, 0
	out.Blocks, out.Tree, out.Tables, out.Coarse = nil, nil, nil, false
	for _, seq := range active {
		out.Reserved += r.Promised(seq)
	}
	pool, q := r.Pool(), snap.Query
	out.Reserved = min(out.Reserved, pool.Available())
	if pool.Held+pool.Cached > coarsePool && q.Coarse && len(s.core.Config.For(r.Role).KVGroups) == 0 {
		out.Coarse, out.Holdings = true, s.holdings(s.tallyHeld(r, active, nil))
		return &out
	}
	if q.NoTree = pool.Held+pool.Cached > wordyPool; !q.NoTree {
		out.Tables = s.tables(r, active, model.Nobody)
	}
	s.describePool(&out, q, r, active)
	return &out
}

// tallyTables splits the held blocks by holder.
// Requests share only leading blocks, so in sorted order each shares the most with a neighbour.
func tallyTables(r *sim.Rank, active []*sched.Seq) *poolTally {
	type held struct {
		ref   model.Ref
		table []int32
	}
	var all []held
	for _, seq := range active {
		all = append(all, held{seq.Ref, r.Table(seq)})
	}
	slices.SortFunc(all, func(a, b held) int { return slices.Compare(a.table, b.table) })
	shared := make([]int, len(all))
	for i := 1; i < len(all); i++ {
		a, b := all[i-1].table, all[i].table
		for shared[i] < min(len(a), len(b)) && a[shared[i]] == b[shared[i]] {
			shared[i]++
		}
		shared[i-1] = max(shared[i-1], shared[i])
	}
	t := poolTally{shared: r.Pool().Held}
	for i, h := range all {
		if own := len(h.table) - shared[i]; own > 0 {
			t.held.add(h.ref, own)
			t.shared -= own
		}
	}
	return &t
}
