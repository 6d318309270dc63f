package blocks

import (
	"cmp"
	"slices"
	"unsafe"

	"batchscope/engine/internal/heap"
	"batchscope/engine/internal/record"
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// ReferencePool is the reference engine's block pool. It hands out the lowest free
// ids, publishes at most one block for each prefix, and evicts the cached block
// that was published or matched longest ago.
type ReferencePool struct {
	index
	total int

	blocks []epochBlock
	free   idSet // among the ids in blocks
	epoch  int64
	// Epochs only grow, so a list holds the published blocks in eviction order.
	// An eviction skips the held ones, and they wait in late once released.
	byAge list
	late  heap.Heap[aged]

	held, cached, published int
	scratch                 []int32
}

type epochBlock struct {
	epoch             int64
	refs              int32
	owner             model.Ref
	published, listed bool
}

type aged struct {
	epoch int64
	id    int32
}

func (a aged) compare(b aged) int {
	return cmp.Or(cmp.Compare(a.epoch, b.epoch), cmp.Compare(a.id, b.id))
}

// Before orders blocks for eviction.
func (a aged) Before(b aged) bool { return a.epoch < b.epoch || a.epoch == b.epoch && a.id < b.id }

// NewReferencePool returns a pool of the ids 0 to total-1.
func NewReferencePool(total, blockSize int) *ReferencePool {
	return &ReferencePool{index: newIndex(blockSize, 0), total: total, byAge: emptyList}
}

// Available returns the count of blocks that are free or cached.
func (p *ReferencePool) Available() int { return p.total - p.held }

// Count fills in the number of blocks in each state.
func (p *ReferencePool) Count(into *model.Pool) {
	*into = model.Pool{Total: p.total, Held: p.held, Cached: p.cached, Free: p.Available() - p.cached, Reusable: p.published}
}

// Peek returns the published blocks at the start of a path, at most limit of
// them. They are valid until the next Peek.
func (p *ReferencePool) Peek(path prefix.Path, limit int) []int32 {
	p.scratch = p.index.Peek(p.scratch[:0], 0, path, 0, limit)
	return p.scratch
}

// Idle counts the blocks that nobody holds.
func (p *ReferencePool) Idle(ids []int32) int {
	idle := 0
	for _, id := range ids {
		if p.blocks[id].refs == 0 {
			idle++
		}
	}
	return idle
}

// Hold adds a reference to each matched block and gives them all one new
// epoch. It sorts match.
func (p *ReferencePool) Hold(match []int32) {
	p.epoch++
	slices.Sort(match)
	for _, id := range match {
		b := &p.blocks[id]
		if b.refs == 0 {
			p.held++
			p.cached--
		}
		b.refs++
		p.unlist(id)
		p.list(id)
	}
}

// Take evicts until n blocks are free and appends the lowest n to table.
func (p *ReferencePool) Take(table []int32, n int, owner model.Ref, step *model.Step) []int32 {
	for p.Available()-p.cached < n {
		p.evictOldest(owner, step)
	}
	table = slices.Grow(table, n)
	for range n {
		id := int32(len(p.blocks))
		if p.free.count > 0 {
			id = p.free.takeLowest()
		} else {
			p.blocks, p.slots = append(p.blocks, epochBlock{}), append(p.slots, 0)
		}
		p.blocks[id].refs, p.blocks[id].owner = 1, owner
		table = append(table, id)
	}
	p.held += n
	return table
}

func (p *ReferencePool) evictOldest(by model.Ref, step *model.Step) {
	id := p.takeOldest()
	c := p.locate(id)
	page := &p.pages[c.page]
	record.CacheChange(&step.Cache, false, 0, page.branchID, page.first+int32(c.from), 1, by)
	step.Evicted = append(step.Evicted, id)
	p.remove(c.page, c.mask())
	p.blocks[id].published = false
	p.cached--
	p.published--
	p.free.add(id)
}

func (p *ReferencePool) takeOldest() int32 {
	// Whatever left the list is older than all that is still in it.
	for len(p.late) > 0 {
		if a := p.late.Pop(); p.blocks[a.id].epoch == a.epoch {
			return a.id
		}
	}
	for {
		id := p.byAge.head
		p.unlist(id)
		if p.blocks[id].refs == 0 {
			return id
		}
	}
}

// Publish publishes each of table[from:to] whose prefix has no block yet.
func (p *ReferencePool) Publish(path prefix.Path, table []int32, from, to int, by model.Ref, step *model.Step) {
	for place, c := range p.along(0, path, from, to) {
		if c.page != none {
			continue
		}
		branch, ids := path.At((place+1)*p.blockSize-1), table[place:place+c.len()]
		p.add(0, branch, place, ids, model.Nobody)
		for _, id := range ids {
			p.epoch++
			p.blocks[id].published = true
			p.list(id)
		}
		p.published += len(ids)
		record.CacheChange(&step.Cache, true, 0, branch.ID, int32(place), int32(len(ids)), by)
	}
}

// Release drops a reference to each block.
func (p *ReferencePool) Release(table []int32) {
	for _, id := range table {
		b := &p.blocks[id]
		if b.refs--; b.refs > 0 {
			continue
		}
		p.held--
		if !b.published {
			p.free.add(id)
			continue
		}
		p.cached++
		if !b.listed {
			p.late.Push(aged{b.epoch, id})
		}
	}
}

// Flush evicts every cached block.
func (p *ReferencePool) Flush(step *model.Step) {
	for p.cached > 0 {
		p.evictOldest(model.Nobody, step)
	}
}

// list puts a block at the end of the eviction order, with the current epoch.
func (p *ReferencePool) list(id int32) {
	p.blocks[id].epoch, p.blocks[id].listed = p.epoch, true
	p.byAge.push(id)
}

func (p *ReferencePool) unlist(id int32) {
	if b := &p.blocks[id]; b.listed {
		b.listed = false
		p.byAge.remove(id)
	}
}

// Clone returns an independent copy.
func (p *ReferencePool) Clone() *ReferencePool {
	q := *p
	q.index, q.blocks, q.free = p.index.clone(), slices.Clone(p.blocks), p.free.clone()
	q.byAge, q.late, q.scratch = p.byAge.clone(), slices.Clone(p.late), nil
	return &q
}

// Bytes estimates the size of a clone.
func (p *ReferencePool) Bytes() int {
	return p.bytes() + len(p.blocks)*int(unsafe.Sizeof(epochBlock{})+unsafe.Sizeof(link{}))
}

// EvictionOrder returns the first n cached blocks in line for eviction.
func (p *ReferencePool) EvictionOrder(n int) []int32 {
	var ids []int32
	for _, a := range slices.SortedFunc(slices.Values(p.late), aged.compare) {
		if len(ids) < n && p.blocks[a.id].epoch == a.epoch {
			ids = append(ids, a.id)
		}
	}
	for id := p.byAge.head; id != none && len(ids) < n; id = p.byAge.links[id].next {
		if p.blocks[id].refs == 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// Blocks describes every block that has been used. Only a published block is
// given its fill.
func (p *ReferencePool) Blocks() []model.Block {
	out := make([]model.Block, len(p.blocks))
	for id := range p.blocks {
		b := &p.blocks[id]
		out[id] = describe(b.refs, b.published, b.owner, p.blockSize)
	}
	return out
}
