package sched

import (
	"slices"

	"batchscope/engine/internal/blocks"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// kvManager owns the block tables of vLLM's loop, one for each KV group of each
// request, over one pool. It is vLLM's KVCacheManager with its coordinator.
// kv_groups.go holds what only windows and recurrent state need.
type kvManager struct {
	cfg   *model.WorkerConfig
	rules *traits.Release
	pool  *blocks.LRU
	spare tables

	groups []model.KVGroup
	// main is the group whose table is Seq.Table.
	main int
	// hybrid says that there is more to it than one group of full attention.
	hybrid bool

	// newStates holds the recurrent states that the step being planned has keyed.
	newStates []stateKey
	// uncomputed holds the blocks that are cached though nothing was written to them.
	uncomputed map[int32]bool

	// found is the latest lookup, and grownFrom each table's length before the latest grow.
	found     match
	grownFrom []int
	// sparseHits is the storage of the hits that the pool does not remember.
	sparseHits [][]int32
	scratch    []int32
}

// match is what the prefix cache has for a request.
type match struct {
	// blocks is the length of the hit, and idle counts its blocks that nobody holds, in all groups.
	blocks, idle int
	// hits holds each group's blocks, without the leading ones that the group does not need.
	hits [][]int32
	// fullAlone is the length that full attention alone would hit.
	fullAlone int
	// received counts tokens whose KV comes from another rank, so that a window need not hold their start.
	received int
}

// kvState is the part of a Seq that only KV groups and the CPU tier use.
type kvState struct {
	// tables holds each group's table but the main one's. Block 0 fills the places that are not needed.
	tables [][]int32
	// formerState is the place of a recurrent group's previous state, or -1.
	formerState int
	// trimAt is the count of trimmable tokens at which a group next leaves a block behind.
	trimAt int
	// junction is where, in tokens, it shares a prefix whose state or window is not cached.
	junction int

	// offered counts its leading blocks that the CPU tier has been offered, and
	// fromCPU the tokens of its latest load.
	offered, fromCPU int
	loading          bool
	// skipped says that admission has passed it over since it last joined the queue.
	skipped bool
}

func (k *kvState) clone() *kvState {
	if k == nil {
		return nil
	}
	clone := *k
	clone.tables = slices.Clone(k.tables)
	for g, table := range k.tables {
		clone.tables[g] = slices.Clone(table)
	}
	return &clone
}

func newKVManager(cfg *model.WorkerConfig, rules *traits.Release) kvManager {
	order := blocks.InReleaseOrder
	switch first := cfg.PrefixCaching && rules.UnkeyedFirst || !cfg.PrefixCaching && rules.UnkeyedFirstUncached; {
	case first && rules.UnkeyedFromStart:
		order = blocks.EmptyFirstFromStart
	case first:
		order = blocks.EmptyFirst
	}
	m := kvManager{
		cfg: cfg, rules: rules, pool: blocks.NewLRU(cfg.NumGPUBlocks-cfg.UsableBlocks(), cfg.NumGPUBlocks, cfg.BlockSize, order),
		groups: traits.Groups(cfg), main: traits.MainGroup(cfg), hybrid: traits.Hybrid(cfg),
	}
	m.resetScratch()
	return m
}

func (m *kvManager) resetScratch() {
	m.spare, m.newStates, m.scratch, m.sparseHits = nil, nil, nil, make([][]int32, len(m.groups))
	m.found, m.grownFrom = match{hits: make([][]int32, len(m.groups))}, make([]int, len(m.groups))
}

// stateOf returns a request's kvState, which it gets when it is first needed.
func (m *kvManager) stateOf(s *Seq) *kvState {
	if s.kv == nil {
		s.kv = &kvState{tables: make([][]int32, len(m.groups)), formerState: -1}
	}
	return s.kv
}

func (m *kvManager) table(s *Seq, group int) *[]int32 {
	if group == m.main {
		return &s.Table
	}
	return &m.stateOf(s).tables[group]
}

// matchLimit returns how many blocks of a sequence a lookup may hit. The last
// token is always computed.
func (m *kvManager) matchLimit(length int) int {
	if !m.cfg.PrefixCaching {
		return 0
	}
	return m.fullBlocks(length - 1)
}

// fullBlocks counts the blocks that some tokens fill. Dividing 32 bits is several times faster than 64.
func (m *kvManager) fullBlocks(tokens int) int {
	return int(uint32(max(tokens, 0)) / uint32(m.cfg.BlockSize))
}

// dropsLastHit reports whether the last hit is given up, as under vLLM's
// speculation, whose drafter needs that block computed again.
func (m *kvManager) dropsLastHit() bool {
	return m.cfg.Speculation.Drafts > 0 && m.cfg.Engine == model.VLLM
}

// lookup finds what a waiting request can reuse (get_computed_blocks). The
// result is valid until the next call.
func (m *kvManager) lookup(s *Seq) *match {
	if m.hybrid {
		return m.lookupGroups(s)
	}
	hits, idle := m.pool.Lookup(s.Ref, 0, s.Path, m.matchLimit(s.Len))
	if last := len(hits) - 1; last >= 0 && m.dropsLastHit() {
		hits, idle = hits[:last], idle-m.pool.CountIdle(hits[last:])
	}
	m.found.blocks, m.found.idle, m.found.hits[0] = len(hits), idle, hits
	return &m.found
}

// noMatch is the match of a request that reuses nothing, or holds its hits already.
func (m *kvManager) noMatch() *match {
	clear(m.found.hits)
	m.found = match{hits: m.found.hits}
	return &m.found
}

// blocksNeeded returns how many blocks would leave the free queue if a request
// took its hits and grew to this many tokens (get_num_blocks_to_allocate).
// wholeInput says that this is the test of scheduler_reserve_full_isl.
func (m *kvManager) blocksNeeded(s *Seq, found *match, tokens int, wholeInput bool) int {
	need, all := found.idle, m.blocksFor(s, tokens)
	for g, group := range m.groups {
		want := all
		if wholeInput && group.Type == model.SlidingWindow && m.rules.CapsWindowAdmission {
			want = min(want, traits.GroupBlocks(m.cfg, group, m.cfg.MaxModelLen))
		}
		need += m.freshBlocks(group, len(*m.table(s, g))+m.startLength(group, found), want)
	}
	return need
}

// blocksToGrow is blocksNeeded for a running request.
func (m *kvManager) blocksToGrow(s *Seq, tokens int) int {
	switch {
	case m.hybrid:
		return m.blocksNeeded(s, &match{}, tokens, false)
	case tokens <= len(s.Table)*m.cfg.BlockSize:
		return 0
	}
	return m.blocksFor(s, tokens) - len(s.Table)
}

// blocksFor returns the length of a dense table for this many tokens. It spares a decode the division.
func (m *kvManager) blocksFor(s *Seq, tokens int) int {
	if tokens == len(s.Table)*m.cfg.BlockSize+1 {
		return len(s.Table) + 1
	}
	return m.fullBlocks(tokens + m.cfg.BlockSize - 1)
}

// open starts a request's tables with its hits (allocate_new_computed_blocks).
func (m *kvManager) open(s *Seq, found *match) {
	room := m.blocksFor(s, s.Target)
	for g, group := range m.groups {
		table := m.spare.get(room)
		table = append(appendNulls(table, m.startLength(group, found)-len(found.hits[g])), found.hits[g]...)
		*m.table(s, g) = table
	}
	// Holding forgets the pool's last lookup, so all hits are copied first.
	for g := range m.groups {
		table := *m.table(s, g)
		m.pool.Hold(table[len(table)-len(found.hits[g]):])
	}
	s.Keyed, s.Computed = found.blocks, found.blocks*m.cfg.BlockSize
}

// grow extends a request's tables to hold this many tokens (allocate_new_blocks).
func (m *kvManager) grow(s *Seq, tokens int, p *PendingStep) {
	want := m.blocksFor(s, tokens)
	if !m.hybrid {
		m.grownFrom[0] = len(s.Table)
		m.take(s, &s.Table, want-len(s.Table), p)
		return
	}
	for g, group := range m.groups {
		table := m.table(s, g)
		m.grownFrom[g] = len(*table)
		fresh := m.freshBlocks(group, len(*table), want)
		if fresh == 0 {
			continue
		}
		if m.alignsState(group) {
			m.stateOf(s).formerState = len(*table) - 1
			*table = appendNulls(*table, want-1-len(*table))
		}
		m.take(s, table, fresh, p)
	}
}

func (m *kvManager) take(s *Seq, table *[]int32, n int, p *PendingStep) {
	if n > 0 {
		*table = m.pool.Take(*table, n, s.Ref, &p.Step)
	}
	for i := 1; len(m.uncomputed) > 0 && i <= n; i++ {
		delete(m.uncomputed, (*table)[len(*table)-i])
	}
}

// report lists in the step what the latest grow added or, for an admission, the whole tables.
func (m *kvManager) report(s *Seq, w *model.Work, p *PendingStep) {
	w.BlocksFrom = int32(len(p.Blocks))
	for g := range m.groups {
		added := *m.table(s, g)
		if !w.Admitted {
			added = added[m.grownFrom[g]:]
		}
		p.Blocks = append(p.Blocks, added...)
		if from := len(p.BlockGroups); len(m.cfg.KVGroups) > 0 {
			p.BlockGroups = append(p.BlockGroups, make([]uint8, len(added))...)
			fill(p.BlockGroups[from:], uint8(g))
		}
	}
	w.BlocksTo = int32(len(p.Blocks))
}

// fill sets every byte, by copies that double, since a prompt has thousands of blocks.
func fill(bytes []uint8, value uint8) {
	if len(bytes) > 0 {
		bytes[0] = value
	}
	for n := 1; n < len(bytes); n *= 2 {
		copy(bytes[n:], bytes[:n])
	}
}

// publish makes the full blocks among a request's first tokens reusable (cache_blocks).
// A token that is still in flight has no id yet, so it completes no block.
func (m *kvManager) publish(s *Seq, tokens int, p *PendingStep) {
	if min(tokens, s.Len) >= (s.Keyed+1)*m.cfg.BlockSize {
		m.publishBlocks(s, min(tokens, s.Len), p)
	}
}

func (m *kvManager) publishBlocks(s *Seq, tokens int, p *PendingStep) {
	full := s.Keyed + 1
	if tokens >= (full+1)*m.cfg.BlockSize {
		full = m.fullBlocks(tokens)
	}
	for g := 0; g < len(m.groups) && m.cfg.PrefixCaching; g++ {
		if !m.hybrid || m.groups[g].Type == model.FullAttention {
			m.pool.Publish(g, s.Path, *m.table(s, g), s.Keyed, full, s.Ref, &p.Step)
		} else {
			m.publishSparse(s, g, full, p)
		}
	}
	s.Keyed = full
}

// uncomputedBlocks returns the blocks that a request keyed for a step that it has now been taken out of.
func (m *kvManager) uncomputedBlocks(s *Seq) []int32 {
	var ids []int32
	for g := range m.groups {
		table := *m.table(s, g)
		for place := s.Computed / m.cfg.BlockSize; place < min(s.Keyed, len(table)); place++ {
			if branch, _ := m.pool.Key(table[place]); branch != nil {
				ids = append(ids, table[place])
			}
		}
	}
	return ids
}

// countUncomputed counts the hits that were never computed.
func (m *kvManager) countUncomputed(found *match) int {
	n := 0
	for g := 0; g < len(found.hits) && len(m.uncomputed) > 0; g++ {
		for _, id := range found.hits[g] {
			if m.uncomputed[id] {
				n++
			}
		}
	}
	return n
}

// shrink gives back the blocks that only rejected drafts needed.
func (m *kvManager) shrink(s *Seq) {
	keep := ceilDiv(s.Computed, m.cfg.BlockSize)
	for g, group := range m.groups {
		if table := m.table(s, g); group.Type != model.Mamba && len(*table) > keep {
			m.pool.GiveBack(m.withoutNulls(group, (*table)[keep:]))
			*table = (*table)[:keep]
		}
	}
}

// release lets go of a request's blocks, group by group (KVCacheManager.free).
func (m *kvManager) release(s *Seq) {
	for g, group := range m.groups {
		table := m.table(s, g)
		m.pool.Release(m.withoutNulls(group, *table))
		m.spare.put(*table)
		*table = nil
	}
	if s.Keyed = 0; s.kv != nil {
		s.kv.formerState, s.kv.trimAt = -1, 0
	}
}

// holds counts a request's blocks in all groups.
func (m *kvManager) holds(s *Seq) int {
	if len(s.Table) == 0 {
		return 0
	}
	n := 0
	for g, group := range m.groups {
		n += len(m.withoutNulls(group, *m.table(s, g)))
	}
	return n
}
