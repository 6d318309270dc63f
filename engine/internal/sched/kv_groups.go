package sched

import (
	"math"
	"slices"

	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// A window needs only the blocks of its last tokens, and a recurrent layer only
// its latest state. Their tables have the null block at the other places.

const nullBlock = 0

func appendNulls(table []int32, n int) []int32 {
	return append(table, make([]int32, n)...)
}

// withoutNulls returns the real blocks of a group's table, valid until the next call.
func (m *kvManager) withoutNulls(group model.KVGroup, table []int32) []int32 {
	if group.Type == model.FullAttention {
		return table
	}
	for len(table) > 0 && table[0] == nullBlock {
		table = table[1:]
	}
	if !slices.Contains(table, nullBlock) { // as in any window
		return table
	}
	ids := m.scratch[:0]
	for _, id := range table {
		if id != nullBlock {
			ids = append(ids, id)
		}
	}
	m.scratch = ids
	return ids
}

func (m *kvManager) alignsState(group model.KVGroup) bool {
	return group.Type == model.Mamba && m.cfg.VLLM.MambaCacheMode == model.MambaAlign
}

// tokensKept returns how many of the last computed tokens a group still needs, unless it needs them all.
func (m *kvManager) tokensKept(group model.KVGroup) (tokens int, trims bool) {
	if group.Type == model.SlidingWindow {
		return group.Window - 1, true
	}
	return 1, m.alignsState(group)
}

// behind returns how many leading blocks a group no longer needs once this many
// tokens are computed (get_num_skipped_tokens).
func (m *kvManager) behind(group model.KVGroup, tokens int) int {
	if kept, trims := m.tokensKept(group); trims {
		return m.fullBlocks(tokens - kept)
	}
	return 0
}

// trimmable returns the count of computed tokens that trimming goes by.
func (m *kvManager) trimmable(s *Seq) int {
	if m.rules.TrimsBehindFlight {
		return s.Computed - s.InFlight
	}
	return s.Computed
}

// startLength returns the length with which a group's table opens.
func (m *kvManager) startLength(group model.KVGroup, found *match) int {
	if found.received > 0 && group.Type == model.SlidingWindow {
		return m.behind(group, found.received)
	}
	return found.blocks
}

// freshBlocks returns how many blocks a table of length have takes to reach length want.
func (m *kvManager) freshBlocks(group model.KVGroup, have, want int) int {
	switch {
	case want <= have:
		return 0
	case group.Type != model.Mamba:
		return want - have
	case have == 0 || m.alignsState(group):
		return 1
	}
	return 0
}

// lookupGroups is lookup for a hybrid model. It also notes the request's junction.
func (m *kvManager) lookupGroups(s *Seq) *match {
	found := m.noMatch()
	var dense []int32
	var denseIdle int
	limit := m.matchLimit(s.Len)
	if m.groups[m.main].Type == model.FullAttention {
		dense, denseIdle = m.pool.Lookup(s.Ref, m.main, s.Path, limit)
		found.fullAlone, limit = len(dense), len(dense)
	}
	found.blocks = m.longestHit(s.Path, limit)
	for g, group := range m.groups {
		if g == m.main && group.Type == model.FullAttention {
			found.hits[g] = dense[:found.blocks]
			if found.blocks == len(dense) {
				found.idle += denseIdle
				continue
			}
		} else {
			found.hits[g] = m.pool.Peek(m.sparseHits[g][:0], g, s.Path, m.behind(group, found.blocks*m.cfg.BlockSize), found.blocks)
			m.sparseHits[g] = found.hits[g]
		}
		found.idle += m.pool.CountIdle(found.hits[g])
	}
	state := m.stateOf(s)
	if state.junction = 0; m.rules.CutsAtJunction && found.fullAlone > found.blocks {
		state.junction = found.fullAlone * m.cfg.BlockSize
	}
	return found
}

// longestHit returns the most blocks, up to limit, after which every group has what
// it needs to go on (find_longest_cache_hit). A main group of full attention must have limit.
func (m *kvManager) longestHit(path prefix.Path, limit int) int {
	blocks := m.commonHit(path, limit)
	if blocks > 0 && m.dropsLastHit() {
		return m.commonHit(path, blocks-1)
	}
	return blocks
}

func (m *kvManager) commonHit(path prefix.Path, blocks int) int {
	// One group's shorter hit can fail in another, so all are asked until none shortens it.
	for agreed := false; !agreed && blocks > 0; {
		agreed = true
		for g, group := range m.groups {
			if hit := m.groupHit(g, group, path, blocks); hit < blocks {
				blocks, agreed = hit, false
			}
		}
	}
	return blocks
}

func (m *kvManager) groupHit(g int, group model.KVGroup, path prefix.Path, blocks int) int {
	if group.Type == model.FullAttention {
		if g == m.main {
			return blocks
		}
		return m.pool.CountRun(g, path, 0, blocks)
	}
	for {
		from := m.behind(group, blocks*m.cfg.BlockSize)
		if m.pool.CountRun(g, path, from, blocks) == blocks-from {
			return blocks
		}
		blocks = m.pool.BeforeLastGap(g, path, blocks)
	}
}

// trim releases the blocks that a running request with so many trimmable tokens has left behind (remove_skipped_blocks).
func (m *kvManager) trim(s *Seq, tokens int, p *PendingStep) {
	state := m.stateOf(s)
	if tokens < state.trimAt {
		return
	}
	state.trimAt = math.MaxInt
	for g, group := range m.groups {
		kept, trims := m.tokensKept(group)
		if !trims {
			continue
		}
		table := *m.table(s, g)
		behind := min(m.behind(group, tokens), len(table))
		state.trimAt = min(state.trimAt, (behind+1)*m.cfg.BlockSize+kept)
		from := behind
		for from > 0 && table[from-1] != nullBlock {
			from--
		}
		m.letGo(table[from:behind], p)
		if m.alignsState(group) {
			if former := state.formerState; former >= 0 && former < behind && table[former] != nullBlock {
				m.letGo(table[former:former+1], p)
			}
		}
	}
}

func (m *kvManager) letGo(ids []int32, p *PendingStep) {
	if len(ids) > 0 {
		p.Trimmed = append(p.Trimmed, ids...)
		m.pool.Release(ids)
		clear(ids)
	}
}

// stateKey is a recurrent state that a request keyed.
type stateKey struct {
	branch *prefix.Branch
	place  int
	by     model.Ref
}

func (m *kvManager) branchOf(s *Seq, place int) *prefix.Branch {
	return s.Path.At((place+1)*m.cfg.BlockSize - 1)
}

// publishSparse keys the real blocks of a window's or a state's table, up to place full.
func (m *kvManager) publishSparse(s *Seq, g, full int, p *PendingStep) {
	group, table := m.groups[g], *m.table(s, g)
	keyable := func(place int) bool { return table[place] != nullBlock && m.retains(s, group, place) }
	for from, end := s.Keyed, min(full, len(table)); from < end; from++ {
		if table[from] == nullBlock {
			continue
		}
		to := from
		if group.Type == model.SlidingWindow && !m.rules.RetainsOnlyEnds {
			to = end // its nulls all come first
		}
		for to < end && keyable(to) {
			if group.Type == model.Mamba {
				m.newStates = append(m.newStates, stateKey{m.branchOf(s, to), to, s.Ref})
			}
			to++
		}
		m.pool.Publish(g, s.Path, table, from, to, s.Ref, &p.Step)
		from = to
	}
}

// retains reports whether a window's or a state's block at this place is cached.
func (m *kvManager) retains(s *Seq, group model.KVGroup, place int) bool {
	size := m.cfg.BlockSize
	endsAt := func(blocks int) bool { return m.behind(group, blocks*size) <= place && place < blocks }
	return !m.rules.RetainsOnlyEnds || endsAt((s.Prompt-1)/size) || endsAt(m.stateOf(s).junction/size)
}

// stateComputedBy returns who computes, in the step being planned, the state that a request would reuse.
func (m *kvManager) stateComputedBy(s *Seq, found *match) (model.Ref, bool) {
	if found.blocks == 0 || len(m.newStates) == 0 || !m.rules.WaitsForState {
		return model.Nobody, false
	}
	place := found.blocks - 1
	branch := m.branchOf(s, place)
	for _, key := range m.newStates {
		if key.branch == branch && key.place == place {
			return key.by, true
		}
	}
	return model.Nobody, false
}

// alignChunk shortens a chunk of n tokens from start, so that it ends where a
// recurrent state can be cached (_mamba_block_aligned_split). It may leave none.
// longest is the most that any chunk can have.
func (m *kvManager) alignChunk(s *Seq, start, n, longest int) int {
	size, last := m.cfg.BlockSize, max(s.Prompt, s.Len-1)
	if m.cfg.VLLM.MambaCacheMode != model.MambaAlign || start >= last {
		return n
	}
	end := start + n
	if aligned := end / size * size; end < last && (size <= longest || aligned > start) {
		end = aligned
	}
	for _, stop := range [...]int{s.Len / size * size, m.stateOf(s).junction} {
		if start < stop && stop < end {
			end = stop
		}
	}
	return max(end-start, 0)
}
