package blocks

import "math/bits"

// pageSize is the number of entries on a page, and of bits in a mask.
const pageSize = 64

// mask is a set of a page's entries.
type mask uint64

// between returns the entries from to to-1, of which there must be one.
func between(from, to int) mask {
	return ^mask(0) >> (uint(from-to) % pageSize) << (uint(from) % pageSize)
}

func only(entry int) mask { return 1 << (uint(entry) % pageSize) }

func (m mask) has(entry int) bool { return m>>(uint(entry)%pageSize)&1 != 0 }
func (m mask) count() int         { return bits.OnesCount64(uint64(m)) }
func (m mask) first() int         { return bits.TrailingZeros64(uint64(m)) }
func (m mask) last() int          { return (bits.Len64(uint64(m)) - 1) & (pageSize - 1) }

// endOf returns the end of the unbroken range that starts at an entry.
func (m mask) endOf(from int) int { return from + (^(m >> (uint(from) % pageSize))).first() }

// startOf returns the start of the unbroken range that ends before to.
func (m mask) startOf(to int) int {
	return to - bits.LeadingZeros64(^uint64(m<<(uint(-to)%pageSize)))
}

// lastRange returns the bounds of the last unbroken range. The mask must not be empty.
func (m mask) lastRange() (from, to int) {
	to = bits.Len64(uint64(m))
	return m.startOf(to), to
}

// backward yields the entries from the last to the first.
func (m mask) backward(yield func(entry int) bool) {
	for m != 0 {
		entry := m.last()
		if m &^= only(entry); !yield(entry) {
			return
		}
	}
}
