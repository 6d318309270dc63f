package memory

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// garbageBytes is how much garbage a large heap collects at a time. Go's default
	// lets a heap double, and a long trace's is nearly all requests that stay.
	garbageBytes = 40 * mib
	// Marking such a heap is slow, so it may grow by a quarter as long as it then stays below roomyBytes.
	roomyBytes = 880 * mib
	// leastGarbage is how much a small one does, so that an hour's run is hardly collected at all.
	leastGarbage = 12 * mib
	// leastPercent keeps a heap of many gigabytes from being marked over and over.
	leastPercent = 4

	// The collector aims to stay twice marginBytes below the system's limit. Once it cannot
	// stay even one below, little is left of what a program can allocate in pollInterval.
	marginBytes  = 24 * mib
	pollInterval = 10 * time.Millisecond
	// idleInterval applies while next to nothing is allocated, as when the screen is paused.
	idleInterval = 100 * time.Millisecond
)

// Watch paces the garbage collector to the heap's size and to the system's limit.
// If the process nears that limit, as a queue of millions can make it, Watch calls
// exhausted, which must end it. It costs nothing until a quarter of the limit is in use.
func Watch(exhausted func(error)) {
	var polling sync.Once
	var collected func(struct{})
	collected = func(struct{}) {
		l := systemLimit()
		debug.SetMemoryLimit(min(userLimit.bytes, max(l.bytes-2*marginBytes, l.bytes/2)))
		Pace()
		if inUse() > l.bytes/4 {
			polling.Do(func() { go poll(l, exhausted) })
		}
		runtime.AddCleanup(new(*int), collected, struct{}{})
	}
	Pace()
	// A cleanup runs after the collection that frees its object.
	runtime.AddCleanup(new(*int), collected, struct{}{})
}

// usualPercent is GOGC, read before Pace lowers it.
var usualPercent = int(read("/gc/gogc:percent"))

// Pace fits the collector to what was live at the last collection. Watch does so after
// each, but only once the sweep has come round, which on a busy machine takes
// seconds. So whoever has just loaded much calls it too.
func Pace() {
	const leastHeap = 4 * mib // Go reckons with no less
	live := max(read("/gc/heap/live:bytes"), leastHeap)
	garbage := max(garbageBytes, min(live/4, roomyBytes-live))
	percent := min(usualPercent, max(int(100*garbage/live), leastPercent))
	if usualPercent == 100 {
		percent = max(percent, int(100*leastGarbage/live))
	}
	debug.SetGCPercent(percent)
}

func poll(l limit, exhausted func(error)) {
	allocated := int64(0)
	for inUse() <= max(l.bytes-marginBytes, l.bytes*3/4) {
		wait, before := pollInterval, allocated
		if allocated = read("/gc/heap/allocs:bytes"); allocated-before < mib/16 {
			wait = idleInterval
		}
		time.Sleep(wait)
	}
	exhausted(fmt.Errorf("the run needs more than the %d MiB of memory that %s leaves: allow more, "+
		"or use fewer requests, a shorter queue or a smaller pool", l.bytes/mib, l.name))
}

func inUse() int64 {
	return read("/memory/classes/total:bytes") - read("/memory/classes/heap/released:bytes")
}

func read(metric string) int64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
