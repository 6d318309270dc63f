package blocks

import "slices"

// list is a doubly linked list of small numbers.
type list struct {
	links      []link
	head, tail int32
}

type link struct{ prev, next int32 }

var emptyList = list{head: none, tail: none}

// push adds a number at the tail.
func (l *list) push(n int32) {
	for int(n) >= len(l.links) {
		l.links = append(l.links, link{})
	}
	l.links[n] = link{l.tail, none}
	if l.tail == none {
		l.head = n
	} else {
		l.links[l.tail].next = n
	}
	l.tail = n
}

func (l *list) remove(n int32) {
	prev, next := l.links[n].prev, l.links[n].next
	if prev == none {
		l.head = next
	} else {
		l.links[prev].next = next
	}
	if next == none {
		l.tail = prev
	} else {
		l.links[next].prev = prev
	}
}

// all yields the numbers from the head on.
func (l *list) all(yield func(int32) bool) {
	for n := l.head; n != none && yield(n); {
		n = l.links[n].next
	}
}

func (l list) clone() list {
	l.links = slices.Clone(l.links)
	return l
}
