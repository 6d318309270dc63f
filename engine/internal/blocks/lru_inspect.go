package blocks

import (
	"iter"

	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// EvictionOrder returns the first n cached blocks in line for eviction.
func (p *LRU) EvictionOrder(n int) []int32 {
	var ids []int32
	for at, entry := range p.queued {
		if len(ids) >= min(n, p.cached) {
			break
		}
		if p.pages[at].branch != nil {
			ids = append(ids, p.blocks[at][entry])
		}
	}
	return ids
}

// Prefixes yields what some keyed blocks hold, a page at a time, with the offset of each range's first block.
func (p *LRU) Prefixes(ids []int32) iter.Seq2[int, prefix.BlockRange] {
	return func(yield func(int, prefix.BlockRange) bool) {
		for end := len(ids); end > 0; {
			c := p.lastPiece(ids[:end])
			page := &p.pages[c.page]
			if end -= c.len(); !yield(end, prefix.BlockRange{Branch: page.branch, From: int(page.first) + c.from, To: int(page.first) + c.to}) {
				return
			}
		}
	}
}

// CopyCached copies a group's blocks for a range from Prefixes. It leaves the places of the missing ones as they are.
func (p *LRU) CopyCached(into []int32, group int, blocks prefix.BlockRange) {
	for place := blocks.From; place < blocks.To; {
		c := p.find(group, blocks.Branch, place)
		if c.page != none {
			copy(into[place-blocks.From:blocks.To-blocks.From], p.ids(c))
		}
		place += c.len()
	}
}

// refs counts the holders of a page's entry.
func (p *LRU) refs(at int32, entry int) int32 {
	switch page := &p.pages[at]; {
	case page.shared.has(entry):
		return 1 + p.extraRefs[p.blocks[at][entry]]
	case page.held.has(entry):
		return 1
	}
	return 0
}

// Blocks describes every block that has been used. Only a block with a key is
// given its fill and its owner.
func (p *LRU) Blocks() []model.Block {
	out := make([]model.Block, len(p.slots))
	for id := range out {
		out[id] = model.Block{Owner: model.Nobody, Refs: 1 + p.extraRefs[id], State: model.BlockHeld}
	}
	free := describe(0, false, model.Nobody, p.blockSize)
	for _, id := range p.front {
		out[id] = free
	}
	for at := range int32(len(p.pages)) {
		page, ids := &p.pages[at], &p.blocks[at]
		idle, held := free, describe(1, true, page.owner, p.blockSize)
		if page.branch != nil {
			idle = describe(0, true, page.owner, p.blockSize)
			idle.Group, held.Group = uint8(page.group), uint8(page.group)
		}
		for entry := range (page.used &^ page.held).backward {
			out[ids[entry]] = idle
		}
		for entry := range page.held.backward {
			out[ids[entry]] = held
		}
		for entry := range page.shared.backward {
			out[ids[entry]].Refs = p.refs(at, entry)
		}
		for entry := range (page.used &^ p.findable(at)).backward {
			out[ids[entry]].Marks |= model.MarkDuplicate
		}
	}
	for id := range p.first {
		out[id] = model.Block{Owner: model.Nobody, State: model.BlockNull}
	}
	return out
}

func describe(refs int32, keyed bool, owner model.Ref, blockSize int) model.Block {
	b := model.Block{Owner: owner, Refs: refs, State: model.BlockHeld}
	switch {
	case keyed:
		b.Fill, b.Marks = int32(blockSize), model.MarkReusable
		if refs == 0 {
			b.State = model.BlockCached
		}
	case refs == 0:
		b.State, b.Owner = model.BlockFree, model.Nobody
	}
	return b
}

// EachCached calls visit for the cached blocks, some at a time, with who computed them.
func (p *LRU) EachCached(visit func(owner model.Ref, blocks int)) {
	for at := range p.pages {
		if page := &p.pages[at]; page.branch != nil && page.used != page.held {
			visit(page.owner, (page.used &^ page.held).count())
		}
	}
}
