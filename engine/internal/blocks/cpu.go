package blocks

import (
	"slices"

	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// CPUTier is the cache of vLLM's offloading connector (CPUOffloadingManager). It is an LRU whose
// entries are held while they are being stored or loaded, so that only idle ones can be evicted.
type CPUTier struct {
	pool *LRU
	// loading counts the entries that are being loaded, which isLoading marks. The other held ones are being stored.
	loading   int
	isLoading []bool

	// touched is the last Touch, as long as nothing has changed since. A head of the
	// queue that does not fit repeats it in every step.
	touched touch

	// These are storage to reuse. The pool tells of its changes in a step, as a GPU's.
	ids     []int32
	pieces  []piece
	changes model.Step
}

type touch struct {
	by     model.Ref
	blocks int
}

var noTouch = touch{by: model.Nobody}

// NewCPUTier returns an empty tier of this many blocks.
func NewCPUTier(total, blockSize int) *CPUTier {
	return &CPUTier{pool: NewLRU(0, total, blockSize, InReleaseOrder), touched: noTouch}
}

// Count fills in the number of blocks in each state.
func (t *CPUTier) Count(into *model.CPUPool) {
	p := t.pool
	*into = model.CPUPool{Total: int(p.end), Idle: p.cached, Storing: p.held - t.loading, Loading: t.loading, Free: p.Available() - p.cached}
}

// Run returns the entries of a path's blocks from to to-1, up to the first that
// is missing. They are valid until the next call.
func (t *CPUTier) Run(path prefix.Path, from, to int) []int32 {
	t.ids = t.pool.Peek(t.ids[:0], 0, path, from, to)
	return t.ids
}

func (t *CPUTier) loads(id int32) bool { return int(id) < len(t.isLoading) && t.isLoading[id] }

// Storing returns who is still storing the first of the entries that anyone is.
func (t *CPUTier) Storing(ids []int32) (by model.Ref, storing bool) {
	by = model.Nobody
	for t.pool.held > t.loading && len(ids) > 0 {
		c := t.pool.lastPiece(ids)
		page := &t.pool.pages[c.page]
		for entry := range (c.mask() & page.held).backward {
			if !t.loads(t.pool.blocks[c.page][entry]) {
				by, storing = page.owner, true
				break
			}
		}
		ids = ids[:len(ids)-c.len()]
	}
	return by, storing
}

// Loading returns the first of the entries that is being loaded, if any is.
func (t *CPUTier) Loading(ids []int32) (int32, bool) {
	for i := 0; t.loading > 0 && i < len(ids); i++ {
		if t.loads(ids[i]) {
			return ids[i], true
		}
	}
	return none, false
}

// Touch makes the idle entries of a request's first blocks the most recently
// used, its first block most of all, so that a prompt's end is evicted first.
func (t *CPUTier) Touch(by model.Ref, path prefix.Path, blocks int) {
	if !t.Touched(by, blocks) {
		t.survey(path, 0, blocks)
		t.refresh()
		t.touched = touch{by, blocks}
	}
}

// Touched reports whether that Touch would change nothing.
func (t *CPUTier) Touched(by model.Ref, blocks int) bool { return t.touched == touch{by, blocks} }

// survey lists the pieces of a path's places from to to-1, and counts the entries that are idle and those that are missing.
func (t *CPUTier) survey(path prefix.Path, from, to int) (idle, missing int) {
	t.pieces = t.pieces[:0]
	for _, c := range t.pool.along(0, path, from, to) {
		if t.pieces = append(t.pieces, c); c.page == none {
			missing += c.len()
		} else {
			idle += (c.mask() &^ t.pool.pages[c.page].held).count()
		}
	}
	return idle, missing
}

// refresh moves the idle entries of the last survey to the tail of the queue.
func (t *CPUTier) refresh() {
	for _, c := range slices.Backward(t.pieces) {
		if c.page == none {
			continue
		}
		page := &t.pool.pages[c.page]
		if idle := c.mask() &^ page.held; idle != 0 {
			t.pool.dequeue(page, idle)
			t.pool.enqueue(c.page, idle)
		}
	}
}

// Store begins to store those of a request's blocks from to to-1 that the tier lacks, evicting the oldest
// idle entries outside that range. It returns their entries, and the blocks of table that they are copied from.
// It returns false and changes nothing if there is no room for all. If there are any, a Touch must follow.
func (t *CPUTier) Store(by model.Ref, path prefix.Path, table []int32, from, to int, step *model.Step) (entries, sources []int32, ok bool) {
	idle, missing := t.survey(path, from, to)
	if missing == 0 || missing > t.pool.Available()-idle {
		return nil, nil, missing == 0
	}
	t.refresh() // out of the eviction's way
	t.changes.Cache, t.changes.Evicted = step.CPUCache, t.changes.Evicted[:0]
	entries, sources = t.pool.Take(make([]int32, 0, missing), missing, by, &t.changes), make([]int32, 0, missing)
	place := from
	for _, c := range t.pieces {
		if c.page == none {
			branch := path.At((place+1)*t.pool.blockSize - 1)
			t.pool.publishPage(0, branch, place, entries[len(sources):][:c.len()], by, &t.changes)
			sources = append(sources, table[place:place+c.len()]...)
		}
		place += c.len()
	}
	step.CPUCache, t.touched = t.changes.Cache, noTouch
	return entries, sources, true
}

// EndStore makes stored entries idle.
func (t *CPUTier) EndStore(ids []int32) {
	t.pool.Release(ids)
	t.touched = noTouch
}

// Load keeps entries from eviction until EndLoad. None may be being stored.
func (t *CPUTier) Load(ids []int32) {
	t.loading += t.pool.CountIdle(ids)
	t.pool.Hold(ids)
	t.isLoading = append(t.isLoading, make([]bool, len(t.pool.slots)-len(t.isLoading))...)
	for _, id := range ids {
		t.isLoading[id] = true
	}
}

// EndLoad undoes Load.
func (t *CPUTier) EndLoad(ids []int32) {
	for _, id := range ids {
		t.isLoading[id] = t.pool.extraRefs[id] > 0
	}
	held := t.pool.held
	t.pool.Release(ids)
	t.loading, t.touched = t.loading-(held-t.pool.held), noTouch
}

// CountCached counts the blocks of a range from LRU.Prefixes that the tier holds.
func (t *CPUTier) CountCached(blocks prefix.BlockRange) int {
	key := keyOf(0, blocks.Branch, blocks.From)
	return (t.pool.cachedBefore(key, none) & between(blocks.From-int(key.first), blocks.To-int(key.first))).count()
}

// Blocks describes the entries, as Snapshot.CPUBlocks orders them. Those of
// the first tokens of selected are marked, as are those that gpu has too.
func (t *CPUTier) Blocks(gpu *LRU, selected prefix.Path, tokens int) []model.CPUBlock {
	p := t.pool
	marked, onGPU := make([]mask, len(p.pages)), make([]mask, len(p.pages))
	for _, c := range p.along(0, selected, 0, tokens/p.blockSize) {
		if c.page != none {
			marked[c.page] |= c.mask()
		}
	}
	var held []int32
	for at := range p.pages {
		page := &p.pages[at]
		onGPU[at] = gpu.cachedBefore(page.pageKey, none)
		for entry := range page.held.backward {
			held = append(held, p.blocks[at][entry])
		}
	}
	out := make([]model.CPUBlock, 0, len(p.slots))
	add := func(at int32, entries mask, state model.CPUBlockState) {
		owner, onGPU, marked, list := p.pages[at].owner, onGPU[at], marked[at], out
		for entry := range entries.backward {
			list = append(list, model.CPUBlock{Owner: owner, State: state, OnGPU: onGPU.has(entry), Selected: marked.has(entry)})
		}
		out = list
	}
	for r := range p.queue.all {
		add(p.runs[r].page, p.runs[r].entries, model.CPUIdle)
	}
	slices.Sort(held)
	for _, id := range held {
		state := model.CPUStoring
		if t.loads(id) {
			state = model.CPULoading
		}
		add(p.slots[id].page(), only(p.slots[id].entry()), state)
	}
	return out
}

// Clone returns an independent copy, whose pool is the given kind of copy of this one's.
func (t *CPUTier) Clone(copyOf func(*LRU) *LRU) *CPUTier {
	clone := &CPUTier{pool: copyOf(t.pool), loading: t.loading, touched: t.touched}
	if t.loading > 0 {
		clone.isLoading = slices.Clone(t.isLoading)
	}
	return clone
}

// Branches visits the branch of every stored prefix, some more than once.
func (t *CPUTier) Branches(visit func(*prefix.Branch)) { t.pool.Branches(visit) }
