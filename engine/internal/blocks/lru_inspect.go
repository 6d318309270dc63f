package blocks

import "batchscope/model"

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
		out[id] = describe(1+p.extraRefs[id], false, model.Nobody, p.blockSize)
	}
	for _, id := range p.front {
		out[id] = describe(0, false, model.Nobody, p.blockSize)
	}
	for at := range int32(len(p.pages)) {
		page := &p.pages[at]
		keyed, findable := page.branch != nil, p.findable(at)
		for entry := range page.used.backward {
			b := &out[p.blocks[at][entry]]
			if *b = describe(p.refs(at, entry), keyed, page.owner, p.blockSize); keyed {
				b.Group = uint8(page.group)
			}
			if !findable.has(entry) {
				b.Marks |= model.MarkDuplicate
			}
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
