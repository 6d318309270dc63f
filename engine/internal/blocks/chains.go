package blocks

import "slices"

// Pages are hashed into chains through themselves. Unlike a map, that is copied flat, keeps
// the pages of one key in order, and touches hardly any memory but the page.

// bucket returns the head of a key's chain.
func (x *index) bucket(key pageKey) *int32 {
	const goldenRatio = 0x9E3779B97F4A7C15
	hash := uint32((uint64(key.branchID)+uint64(key.group)<<24)*goldenRatio>>32) + uint32(key.first)/pageSize
	return &x.buckets[hash&uint32(len(x.buckets)-1)]
}

// cachedBefore returns the entries that the pages with a key have, as far as they come before one. That may be none.
func (x *index) cachedBefore(key pageKey, end int32) mask {
	var cached mask
	for at := *x.bucket(key); at != end; at = x.pages[at].next {
		if p := &x.pages[at]; p.pageKey == key {
			cached |= p.used
		}
	}
	return cached
}

// chain puts a page after the last of its chain, or none.
func (x *index) chain(at, last int32) {
	if x.pages[at].next = none; last == none {
		*x.bucket(x.pages[at].pageKey) = at
	} else {
		x.pages[last].next = at
	}
}

func (x *index) markTwins(key pageKey) {
	for at := *x.bucket(key); at != none; at = x.pages[at].next {
		x.pages[at].twinned = x.pages[at].twinned || x.pages[at].pageKey == key
	}
}

const bucketsPerPage = 4

// chained returns the pages that have keys, each chain in its order.
func (x *index) chained() []int32 {
	order := make([]int32, 0, len(x.pages))
	for _, at := range x.buckets {
		for ; at != none; at = x.pages[at].next {
			order = append(order, at)
		}
	}
	return order
}

func (x *index) rehash() { x.rechain(x.chained()) }

// rechain makes the chains anew, with buckets enough. Pages with one key keep the order given.
func (x *index) rechain(order []int32) {
	buckets := max(len(x.buckets), 1)
	for buckets < bucketsPerPage*len(x.pages) {
		buckets *= 2
	}
	x.buckets = slices.Repeat([]int32{none}, buckets)
	for _, at := range slices.Backward(order) {
		head := x.bucket(x.pages[at].pageKey)
		x.pages[at].next, *head = *head, at
	}
}
