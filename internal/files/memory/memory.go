// Package memory keeps the process within the memory that it may use. Go cannot
// recover from running out, so work that will not fit is refused beforehand.
package memory

import (
	"fmt"
	"math"
	"runtime/debug"
)

const mib = 1 << 20

const (
	// bytesPerRequest is what a request takes for the whole of a run: itself, its
	// id, its record, and its share of the room that garbage needs.
	bytesPerRequest = 320
	// baseBytes is what a run of few requests takes.
	baseBytes = 32 * mib
	// fewRequests take less than the program itself, and are never refused.
	fewRequests = 50_000
)

// limit is a bound on the process's memory, with the name that a user knows it by.
type limit struct {
	bytes int64
	name  string
}

var unlimited = limit{bytes: math.MaxInt64}

func lowest(limits ...limit) limit {
	least := unlimited
	for _, l := range limits {
		if l.bytes < least.bytes {
			least = l
		}
	}
	return least
}

// userLimit is GOMEMLIMIT, read before Watch lowers it.
var userLimit = limit{debug.SetMemoryLimit(-1), "GOMEMLIMIT"}

// Check refuses a run of this many requests if it cannot fit.
func Check(requests int) error { return CheckLarger(requests, 0) }

// CheckLarger is Check for requests that each take some bytes more than a row of a trace does.
func CheckLarger(requests, extraBytes int) error {
	if requests <= fewRequests {
		return nil
	}
	return lowest(userLimit, systemLimit()).check(requests, bytesPerRequest+int64(extraBytes))
}

// CheckPool is Check for a run whose requests will fill this many KV blocks, of so many bytes each.
func CheckPool(requests int, blocks, bytesEach int64) error {
	if blocks*bytesEach <= baseBytes {
		return nil
	}
	l, need := lowest(userLimit, systemLimit()), baseBytes+bytesPerRequest*int64(requests)+blocks*bytesEach
	if need <= l.bytes {
		return nil
	}
	return fmt.Errorf("the run fills %d KV blocks and needs about %d MiB of memory, and %s leaves %d MiB: "+
		"allow more, or use a lower --num-gpu-blocks or a higher --block-size", blocks, need/mib, l.name, l.bytes/mib)
}

func (l limit) check(requests int, bytesEach int64) error {
	need := baseBytes + bytesEach*int64(requests)
	if need <= l.bytes {
		return nil
	}
	return fmt.Errorf("%d requests need about %d MiB of memory, and %s leaves %d MiB: allow more, or keep to about %d requests",
		requests, need/mib, l.name, l.bytes/mib, max((l.bytes-baseBytes)/bytesEach/10_000*10_000, fewRequests))
}
