package blocks

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// packedLRU is a pool's index and list in little more memory than the ids take, so that a timeline can keep thousands.
type packedLRU struct {
	// numbers holds varints: the pages with keys, then the list, then the extra references.
	numbers []byte
	// ids holds the blocks on those pages, and then the list's others.
	ids []byte
	// branches has one for each change of branch from a page to the next.
	branches            []*prefix.Branch
	keyed, pages, slots int
}

// Clone returns an independent copy.
func (p *LRU) Clone() *LRU {
	q := *p
	q.front, q.memo = slices.Clone(p.front), memo{of: model.Nobody}
	if p.packed != nil {
		q.unpack()
		return &q
	}
	q.index, q.queue, q.extraRefs = p.index.clone(), p.queue.clone(), slices.Clone(p.extraRefs)
	q.runs, q.spareRuns = slices.Clone(p.runs), slices.Clone(p.spareRuns)
	for _, c := range p.memo.pieces {
		q.pages[c.page].hits = 0
	}
	return &q
}

// Bytes estimates the size of a clone.
func (p *LRU) Bytes() int {
	if packed := p.packed; packed != nil {
		// A page may be all that keeps its branch alive.
		return len(packed.numbers) + cap(packed.ids) + len(packed.branches)*int(unsafe.Sizeof(prefix.Branch{})+8) + 4*len(p.front)
	}
	return p.bytes() + 4*(len(p.extraRefs)+len(p.front)) + len(p.runs)*int(unsafe.Sizeof(run{})+unsafe.Sizeof(link{}))
}

// Branches visits the branch of every indexed prefix, some more than once.
func (p *LRU) Branches(visit func(*prefix.Branch)) {
	p.index.Branches(visit)
	for i := 0; p.packed != nil && i < len(p.packed.branches); i++ {
		visit(p.packed.branches[i])
	}
}

// Pack returns a copy of which only Clone, Bytes and Branches may be called.
func (p *LRU) Pack() *LRU {
	order := p.chained()
	w := newPacker(len(p.slots), make([]byte, 0, 16*len(p.pages)), nil)
	w.ids = make([]byte, 0, w.idBytes*len(p.slots)+idPadding)
	packed := &packedLRU{keyed: len(order), pages: len(p.pages) - len(p.spare), slots: len(p.slots)}
	numbers, last := make([]int, len(p.pages)), new(page)
	for n, at := range order {
		page := &p.pages[at]
		header := int(page.group) * groupUnit
		if page.branch != last.branch {
			header, packed.branches = header|nextBranch, append(packed.branches, page.branch)
		}
		if page.twinned {
			header |= twinned
		}
		w.put(header, int(page.first/pageSize), int(page.owner-last.owner))
		w.putEntries(page.used)
		w.putIDs(&p.blocks[at], page.used)
		numbers[at], last = n, page
	}
	// A run of blocks without keys is an odd number, and any other an even one.
	previous := 0
	for r := range p.queue.all {
		run := p.runs[r]
		if page := &p.pages[run.page]; page.branch == nil {
			w.put(2*run.entries.count() + 1)
			w.putIDs(&p.blocks[run.page], run.entries)
		} else {
			w.put(2 * (numbers[run.page] - previous))
			w.putEntries(page.used &^ run.entries) // mostly none
			previous = numbers[run.page]
		}
	}
	w.put(1) // a run of no blocks ends the list
	for id, extra := range p.extraRefs {
		if extra > 0 {
			w.put(id, int(extra))
		}
	}
	packed.numbers, packed.ids, packed.branches = slices.Clone(w.numbers), w.ids, slices.Clone(packed.branches)

	return &LRU{
		index: index{blockSize: p.blockSize}, first: p.first, end: p.end, order: p.order, front: slices.Clone(p.front),
		sharesEmpty: p.sharesEmpty, held: p.held, cached: p.cached, keyed: p.keyed, packed: packed,
	}
}

// A packed page begins with its group and these flags in one number.
const (
	nextBranch = 1 << iota
	twinned
	groupUnit
)

// unpack fills in the index and the list of a copy of a packed pool.
func (p *LRU) unpack() {
	packed := p.packed
	r, room := newPacker(packed.slots, packed.numbers, packed.ids), packed.pages+packed.pages/8
	p.packed, p.queue, p.pages = nil, emptyList, make([]page, packed.keyed, room)
	p.blocks = make([][pageSize]int32, packed.keyed, room)
	p.bringIntoUse(packed.slots)
	order, branches, last := make([]int32, packed.keyed), packed.branches, new(page)
	for at := range int32(packed.keyed) {
		page, header := &p.pages[at], r.get()
		if page.branch, page.twinned = last.branch, header&twinned != 0; header&nextBranch != 0 {
			page.branch, branches = branches[0], branches[1:]
		}
		page.pageKey = keyOf(header/groupUnit, page.branch, r.get()*pageSize)
		page.owner, page.pageUse = last.owner+model.Ref(r.get()), unusedPage
		page.used = r.getEntries()
		for entry := range page.used.backward {
			id := r.getID()
			p.blocks[at][entry], p.slots[id] = id, slot(at)*pageSize+slot(entry)
		}
		page.held, order[at], last = page.used, at, page
	}
	for at, n := int32(0), r.get(); n != 1; n = r.get() {
		if n&1 != 0 {
			for range n / 2 {
				p.enqueueEmpty(r.getID())
			}
			continue
		}
		at += int32(n / 2)
		entries := p.pages[at].used &^ r.getEntries()
		p.pages[at].held &^= entries
		p.enqueue(at, entries)
	}
	p.rechain(order)
	for len(r.numbers) > 0 {
		id := int32(r.get())
		p.extraRefs[id] = int32(r.get())
		if c := p.locate(id); c.page != none {
			p.pages[c.page].shared |= c.mask()
		}
	}
}

// packer writes at the end of its two streams, or reads from their start.
type packer struct {
	numbers, ids []byte
	idBytes      int
}

// idPadding lets the last id be written and read as four bytes, like the others.
const idPadding = 4

func newPacker(blocks int, numbers, ids []byte) *packer {
	return &packer{numbers, ids, (bits.Len(uint(blocks)) + 7) / 8}
}

func (k *packer) put(numbers ...int) {
	for _, n := range numbers {
		k.numbers = binary.AppendVarint(k.numbers, int64(n))
	}
}

func (k *packer) get() int {
	n, size := binary.Varint(k.numbers)
	k.numbers = k.numbers[size:]
	return int(n)
}

// putEntries writes the unbroken ranges of a mask, and a 0 after them.
func (k *packer) putEntries(entries mask) {
	for entries != 0 {
		from, to := entries.lastRange()
		k.put(-to, from)
		entries &^= between(from, to)
	}
	k.put(0)
}

func (k *packer) getEntries() (entries mask) {
	for to := -k.get(); to != 0; to = -k.get() {
		entries |= between(k.get(), to)
	}
	return entries
}

func (k *packer) putIDs(blocks *[pageSize]int32, entries mask) {
	ids, width := k.ids, k.idBytes
	for ; entries != 0; entries &^= only(entries.last()) {
		ids = binary.LittleEndian.AppendUint32(ids, uint32(blocks[entries.last()]))[:len(ids)+width]
	}
	k.ids = ids
}

func (k *packer) getID() int32 {
	id := binary.LittleEndian.Uint32(k.ids[:idPadding]) & uint32(1<<(8*k.idBytes)-1)
	k.ids = k.ids[k.idBytes:]
	return int32(id)
}
