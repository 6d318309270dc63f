package blocks

import "batchscope/model"

// A real server's log names each block that it hands out. These methods follow
// it, in a pool whose order is InReleaseOrder.

// reach brings the ids up to this one into use, as empty blocks at the tail of the free queue.
func (p *LRU) reach(id int32) {
	for next := int32(len(p.slots)); next <= id; next++ {
		p.bringIntoUse(1)
		p.enqueueEmpty(next)
	}
}

// TakeNamed takes one block from wherever it stands in the free queue, evicting
// what it caches. It reports false, and does nothing, if the block is held.
func (p *LRU) TakeNamed(id int32, by model.Ref, step *model.Step) bool {
	p.reach(id)
	c := p.locate(id)
	if c.page == none || p.pages[c.page].held.has(c.from) {
		return false
	}
	p.takePiece(c, []int32{id}, by, step)
	p.held++
	return true
}

// HoldNamed adds a reference to a block that the server found in its cache, whether or not this pool has keyed it.
func (p *LRU) HoldNamed(id int32, by model.Ref, step *model.Step) {
	if branch, _ := p.Key(id); branch != nil {
		p.Hold([]int32{id})
	} else if !p.TakeNamed(id, by, step) {
		p.extraRefs[id]++
		p.sharesEmpty = true
	}
}
