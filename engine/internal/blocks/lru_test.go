package blocks

import (
	"math/rand/v2"
	"slices"
	"testing"

	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

const testBlockSize = 2

type plainKey struct {
	branch uint32
	place  int
}

// plainPool is an LRU written block by block, in the most obvious way.
type plainPool struct {
	order  FreeOrder
	queue  []int32
	refs   map[int32]int32
	keys   map[int32]plainKey
	owners map[int32]model.Ref
	byKey  map[plainKey][]int32
}

func keyAt(path prefix.Path, place int) plainKey {
	return plainKey{path.At((place+1)*testBlockSize - 1).ID, place}
}

func (p *plainPool) peek(path prefix.Path, limit int) (hits []int32, idle int) {
	for place := 0; place < min(limit, path.Len()/testBlockSize) && len(p.byKey[keyAt(path, place)]) > 0; place++ {
		if hits = append(hits, p.byKey[keyAt(path, place)][0]); p.refs[hits[place]] == 0 {
			idle++
		}
	}
	return hits, idle
}

func without(ids []int32, id int32) []int32 {
	return slices.DeleteFunc(ids, func(other int32) bool { return other == id })
}

func (p *plainPool) hold(id int32) {
	if p.refs[id]++; p.refs[id] == 1 {
		p.queue = without(p.queue, id)
	}
}

func (p *plainPool) unkey(id int32) (evicted []int32) {
	key, keyed := p.keys[id]
	if !keyed {
		return nil
	}
	delete(p.keys, id)
	if p.byKey[key] = without(p.byKey[key], id); len(p.byKey[key]) == 0 {
		delete(p.byKey, key)
	}
	return []int32{id}
}

func (p *plainPool) release(table []int32) {
	var empty []int32
	for _, id := range slices.Backward(table) {
		_, keyed := p.keys[id]
		if p.refs[id]--; p.refs[id] == 0 && (keyed || p.order == InReleaseOrder) {
			p.queue = append(p.queue, id)
		} else if p.refs[id] == 0 {
			empty = append(empty, id)
		}
	}
	if p.order == EmptyFirstFromStart {
		slices.Reverse(empty)
	}
	p.queue = append(empty, p.queue...)
}

// poolTrial does the same random things to an LRU and a plainPool.
type poolTrial struct {
	*testing.T
	random  *rand.Rand
	trie    prefix.Trie
	pool    *LRU
	plain   plainPool
	holders []*holder
	step    model.Step
	evicted []int32
	// told is the cache as the steps' changes describe it.
	told map[plainKey]bool
}

type holder struct {
	ref   model.Ref
	path  prefix.Path
	table []int32
	// It has let go of the blocks before dropped, hit those before hits and keyed those before keyed.
	dropped, hits, keyed int
}

func (r *poolTrial) newPath() prefix.Path {
	prompt := append(model.Named(1+r.random.Uint64N(2), 100*r.random.IntN(4)), model.Named(3, 1+r.random.IntN(60))...)
	return r.trie.Intern(&model.Request{Prompt: append(prompt, model.Unique(r.random.IntN(2)*r.random.IntN(40))...)})
}

// admit starts a holder. Taking fewer hits than there are makes duplicates.
func (r *poolTrial) admit(ref model.Ref) {
	h := &holder{ref: ref, path: r.newPath()}
	h.table = r.pool.Peek(nil, 0, h.path, 0, r.random.IntN(400))
	h.hits, h.keyed, r.holders = len(h.table), len(h.table), append(r.holders, h)
	r.pool.Hold(h.table)
	for _, id := range h.table {
		r.plain.hold(id)
	}
}

func (r *poolTrial) grow(h *holder) {
	n := min([]int{1, 5, 150}[r.random.IntN(3)], r.pool.Available(), h.path.Len()/testBlockSize+1-len(h.table))
	want := slices.Concat(h.table, r.plain.queue[:n])
	if h.table = r.pool.Take(h.table, n, h.ref, &r.step); !slices.Equal(h.table, want) {
		r.Fatalf("the table is %v, want %v", h.table, want)
	}
	for _, id := range h.table[len(h.table)-n:] {
		r.plain.hold(id)
		r.evicted = append(r.evicted, r.plain.unkey(id)...)
	}
	full := max(min(len(h.table)-r.random.IntN(2), h.path.Len()/testBlockSize), h.keyed)
	r.pool.Publish(0, h.path, h.table, h.keyed, full, h.ref, &r.step)
	for ; h.keyed < full; h.keyed++ {
		id, key := h.table[h.keyed], keyAt(h.path, h.keyed)
		r.plain.keys[id], r.plain.owners[id], r.plain.byKey[key] = key, h.ref, append(r.plain.byKey[key], id)
	}
}

func (r *poolTrial) release(ids []int32) {
	r.pool.Release(ids)
	r.plain.release(ids)
}

func (r *poolTrial) act(ref model.Ref) {
	at := r.random.IntN(len(r.holders) + 1)
	if at == len(r.holders) {
		r.admit(ref)
		return
	}
	switch h, action := r.holders[at], r.random.IntN(40); {
	case action == 0:
		r.pool.Flush(&r.step)
		for _, id := range r.plain.queue {
			r.evicted = append(r.evicted, r.plain.unkey(id)...)
		}
	case action < 3:
		r.pool = r.pool.Pack().Clone()
	case action < 4:
		r.pool = r.pool.Clone()
	case action < 6 && h.keyed > max(h.hits, h.dropped) && r.plain.refs[h.table[h.keyed-1]] == 1:
		h.keyed--
		r.pool.Unpublish(h.table[h.keyed:h.keyed+1], h.ref, &r.step)
		r.plain.unkey(h.table[h.keyed])
	case action < 12: // as a window leaves blocks behind
		end := min(h.dropped+1+r.random.IntN(3), h.keyed)
		r.release(h.table[h.dropped:end])
		h.dropped = end
	case action < 22:
		r.release(h.table[h.dropped:])
		r.holders = slices.Delete(r.holders, at, at+1)
	default:
		r.grow(h)
	}
}

func (r *poolTrial) checkChanges() {
	if !slices.Equal(r.step.Evicted, r.evicted) {
		r.Fatalf("it evicted %v, want %v", r.step.Evicted, r.evicted)
	}
	for _, change := range r.step.Cache {
		for place := range change.Count {
			key := plainKey{change.Prefix, int(change.First + place)}
			if r.told[key] == change.Stored || change.Stored && len(r.plain.byKey[key]) == 0 {
				r.Fatalf("%+v tells of no change at %v", change, key)
			}
			if r.told[key] = true; !change.Stored {
				delete(r.told, key)
			}
		}
	}
	if len(r.told) != len(r.plain.byKey) {
		r.Fatalf("the changes leave %d prefixes, and the cache has %d", len(r.told), len(r.plain.byKey))
	}
	r.step, r.evicted = model.Step{}, nil
}

func (r *poolTrial) checkBlocks() {
	cached := slices.DeleteFunc(slices.Clone(r.plain.queue), func(id int32) bool { return r.plain.keys[id] == plainKey{} })
	var counts model.Pool
	r.pool.Count(&counts)
	if got := r.pool.EvictionOrder(counts.Total); !slices.Equal(got, cached) || counts.Cached != len(cached) ||
		counts.Reusable != len(r.plain.keys) || r.pool.Available() != len(r.plain.queue) {
		r.Fatalf("the pool has %+v and will evict %v, want %v", counts, got, cached)
	}
	for i, got := range r.pool.Blocks()[1:] {
		id := int32(i + 1)
		key, keyed := r.plain.keys[id]
		want := describe(r.plain.refs[id], false, model.Nobody, testBlockSize)
		if keyed {
			if want = describe(r.plain.refs[id], true, r.plain.owners[id], testBlockSize); r.plain.byKey[key][0] != id {
				want.Marks |= model.MarkDuplicate
			}
		}
		if got != want {
			r.Fatalf("block %d is %+v, want %+v", id, got, want)
		}
	}
}

// checkLookups covers the memo too, of which no whole run is known to show a stale one.
func (r *poolTrial) checkLookups(head prefix.Path) {
	want, wantIdle := r.plain.peek(head, 1000)
	if got, idle := r.pool.Lookup(0, 0, head, 1000); !slices.Equal(got, want) || idle != wantIdle || r.pool.CountIdle(want) != idle {
		r.Fatalf("it hits %v with %d idle, want %v with %d", got, idle, want, wantIdle)
	}
	end := r.random.IntN(head.Len()/testBlockSize + 1)
	gap, has := end, func(place int) bool { return len(r.plain.byKey[keyAt(head, place)]) > 0 }
	for gap > 0 && has(gap-1) {
		gap--
	}
	for gap > 0 && !has(gap-1) {
		gap--
	}
	if got := r.pool.BeforeLastGap(0, head, end); got != gap {
		r.Fatalf("the last gap before %d starts at %d, want %d", end, got, gap)
	}
}

func TestThePoolDoesWhatAPlainOneDoes(t *testing.T) {
	const blocks = 400
	for seed := range uint64(18) {
		order := FreeOrder(seed % 3)
		r := poolTrial{
			T: t, random: rand.New(rand.NewPCG(seed, 0)), pool: NewLRU(1, blocks, testBlockSize, order), told: map[plainKey]bool{},
			plain: plainPool{
				order: order, refs: map[int32]int32{}, keys: map[int32]plainKey{}, owners: map[int32]model.Ref{}, byKey: map[plainKey][]int32{},
			},
		}
		for id := range int32(blocks - 1) {
			r.plain.queue = append(r.plain.queue, id+1)
		}
		head := r.newPath()
		for ref := range model.Ref(300) {
			r.act(ref)
			r.checkChanges()
			r.checkBlocks()
			r.checkLookups(head)
		}
	}
}
