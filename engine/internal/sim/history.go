package sim

import (
	"slices"
	"unsafe"

	"batchscope/engine/internal/stats"
	"batchscope/model"
)

// Log is a list that grows at its end and can forget its start. Indexes never shift.
type Log[T any] struct {
	first int
	items []T
	// discards makes put do nothing.
	discards bool
}

// End returns the index that the next item gets.
func (l *Log[T]) End() int { return l.first + len(l.items) }

// Range returns what is left of items from to to-1.
func (l *Log[T]) Range(from, to int) []T {
	to = max(to-l.first, 0)
	return l.items[min(max(from-l.first, 0), to):to:to]
}

func (l *Log[T]) at(i int) *T { return &l.items[i-l.first] }

// put stores the item that a run counts as its *n-th, and counts it. A replay
// puts the same items again, and they are already there.
func (l *Log[T]) put(n *int, item T) {
	if l.discards {
		return
	}
	if *n == l.End() {
		l.items = append(l.items, item)
	}
	*n++
}

// truncate gives up the room past the new end, because a Range may still be in use.
func (l *Log[T]) truncate(end int) {
	if end < l.End() {
		l.items = slices.Clip(l.items[:end-l.first])
	}
}

func (l *Log[T]) forget(first int) {
	l.items, l.first = slices.Clone(l.items[first-l.first:]), first
}

// History is what a run has produced. It only grows as the run goes on, so it
// stays outside the checkpoints, each of which knows how much of it is its past.
type History struct {
	ended       resultLog
	Preemptions Log[int] // steps
	Spikes      Log[int] // steps
	// Revision changes whenever records are dropped, so that what was worked out from them can be too.
	Revision int
}

// LogLengths is a length for each log of a History.
type LogLengths struct {
	Ended, Preemptions, Spikes int
}

func (h *History) truncate(to LogLengths) {
	if to.Ended < h.ended.end {
		h.Revision++
	}
	h.ended.truncate(to.Ended)
	h.Preemptions.truncate(to.Preemptions)
	h.Spikes.truncate(to.Spikes)
}

func (h *History) forget(before LogLengths) {
	h.Revision++
	h.ended.forget(before.Ended)
	h.Preemptions.forget(before.Preemptions)
	h.Spikes.forget(before.Spikes)
}

// recentTTFTs is how many of the latest first tokens a State remembers.
const recentTTFTs = 512

// latencies is what a State keeps of the times between tokens and to first tokens.
type latencies struct {
	gaps  stats.Histogram
	ttfts []model.Sample // at least the recent ones
	// LacksGaps says that they were dropped from the checkpoint that this State came from.
	LacksGaps bool
}

// addGaps counts gaps of one length between two tokens of a request.
func (l *latencies) addGaps(us int64, count int) {
	if !l.LacksGaps {
		l.gaps.Add(us, int64(count))
	}
}

// DropGaps saves the memory of the gaps, which only a summary needs, and returns how much that is.
func (l *latencies) DropGaps() (bytes int) {
	_, bytes = l.gaps.Clone()
	l.gaps, l.LacksGaps = stats.Histogram{}, true
	return bytes
}

// TakeGaps takes over the gaps of a replay that has come to the same step.
func (l *latencies) TakeGaps(replay *State) { l.gaps, l.LacksGaps = replay.gaps, false }

func (l *latencies) addTTFT(sample model.Sample) {
	if len(l.ttfts) == 2*recentTTFTs {
		l.ttfts = slices.Delete(l.ttfts, 0, recentTTFTs)
	}
	l.ttfts = append(l.ttfts, sample)
}

// TTFTs returns a copy of the latest first tokens, oldest first.
func (l *latencies) TTFTs() []model.Sample {
	return slices.Concat(l.ttfts[max(len(l.ttfts)-recentTTFTs, 0):])
}

func (l *latencies) clone() (latencies, int) {
	gaps, bytes := l.gaps.Clone()
	ttfts := l.TTFTs()
	return latencies{gaps, ttfts, l.LacksGaps}, bytes + len(ttfts)*int(unsafe.Sizeof(model.Sample{}))
}

// Gaps returns a copy of every gap between two tokens so far. A burst of
// accepted drafts shares one time, so each of them adds a gap of 0.
func (c *State) Gaps() *stats.Histogram {
	gaps, _ := c.gaps.Clone()
	gaps.Add(0, c.Totals().AcceptedDrafts)
	return &gaps
}
