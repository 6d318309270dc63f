// Package record writes to and copies model.Step values, whose slices the
// engine reuses from one step to the next.
package record

import (
	"slices"

	"batchscope/model"
)

// CacheChange notes a change to count blocks of a KV group, from place first along
// a prefix. It extends the last note if it can, in either direction, because a
// prompt is stored front to back and evicted back to front.
func CacheChange(changes *[]model.CacheChange, stored bool, group uint8, prefix uint32, first, count int32, by model.Ref) {
	if n := len(*changes); n > 0 {
		if last := &(*changes)[n-1]; last.Prefix == prefix && last.Stored == stored && last.By == by && last.Group == group {
			if last.First+last.Count == first {
				last.Count += count
				return
			}
			if !stored && first+count == last.First {
				last.First, last.Count = first, last.Count+count
				return
			}
		}
	}
	// Filled in place: copying a struct whose small fields were just written stalls the processor.
	*changes = append(*changes, model.CacheChange{})
	c := &(*changes)[len(*changes)-1]
	c.Stored, c.Group, c.Prefix, c.First, c.Count, c.By = stored, group, prefix, first, count, by
}

// Reset empties the step and keeps its storage.
func Reset(s *model.Step) {
	s.Arrived, s.Rejected, s.Cancelled = s.Arrived[:0], s.Rejected[:0], s.Cancelled[:0]
	s.Scheduled, s.Deferred, s.Preempted = s.Scheduled[:0], s.Deferred[:0], s.Preempted[:0]
	s.Finished, s.HandedOff = s.Finished[:0], s.HandedOff[:0]
	s.Blocks, s.Evicted, s.Cache = s.Blocks[:0], s.Evicted[:0], s.Cache[:0]
	s.BlockGroups, s.Trimmed, s.CPUCache = s.BlockGroups[:0], s.Trimmed[:0], s.CPUCache[:0]
	s.Loads, s.Stores, s.Defects, s.Queue = s.Loads[:0], s.Stores[:0], s.Defects[:0], s.Queue[:0]
	s.Rest, s.RestCount = model.Deferral{Request: model.Nobody, By: model.Nobody}, 0
	s.Flushed, s.Stalled, s.IdleSlots, s.Emitted, s.DraftTokens = false, false, 0, 0, 0
	s.TTFTUS, s.ITLUS = model.Never, model.Never
}

// Outline copies src into dst's storage, without the lists that grow with the
// pool or the queue.
func Outline(dst, src *model.Step) {
	arrived, rejected, cancelled := dst.Arrived[:0], dst.Rejected[:0], dst.Cancelled[:0]
	scheduled, preempted := dst.Scheduled[:0], dst.Preempted[:0]
	finished, handedOff := dst.Finished[:0], dst.HandedOff[:0]
	loads, stores, defects := dst.Loads[:0], dst.Stores[:0], dst.Defects[:0]
	*dst = *src
	dst.Loads, dst.Stores, dst.Defects = append(loads, src.Loads...), append(stores, src.Stores...), append(defects, src.Defects...)
	dst.BlockGroups, dst.Trimmed, dst.CPUCache, dst.Queue = nil, nil, nil, nil
	dst.Arrived = append(arrived, src.Arrived...)
	dst.Rejected = append(rejected, src.Rejected...)
	dst.Cancelled = append(cancelled, src.Cancelled...)
	dst.Scheduled = append(scheduled, src.Scheduled...)
	dst.Preempted = append(preempted, src.Preempted...)
	dst.Finished = append(finished, src.Finished...)
	dst.HandedOff = append(handedOff, src.HandedOff...)
	dst.Deferred, dst.Blocks, dst.Evicted, dst.Cache = nil, nil, nil, nil
}

// DropEmpty makes an outline's empty lists nil.
func DropEmpty(s *model.Step) {
	s.Loads, s.Stores, s.Defects = orNil(s.Loads), orNil(s.Stores), orNil(s.Defects)
	s.Arrived, s.Rejected, s.Cancelled = orNil(s.Arrived), orNil(s.Rejected), orNil(s.Cancelled)
	s.Scheduled, s.Preempted, s.Finished, s.HandedOff = orNil(s.Scheduled), orNil(s.Preempted), orNil(s.Finished), orNil(s.HandedOff)
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return slices.Clip(list)
}

// Clone returns a copy of the step that shares no storage with it. An empty
// list is nil in the copy, so that equal steps give equal copies.
func Clone(src *model.Step) model.Step {
	var dst model.Step
	Outline(&dst, src)
	dst.Deferred = slices.Concat(src.Deferred)
	dst.Blocks = slices.Concat(src.Blocks)
	dst.Evicted = slices.Concat(src.Evicted)
	dst.Cache = slices.Concat(src.Cache)
	dst.BlockGroups, dst.Trimmed = slices.Concat(src.BlockGroups), slices.Concat(src.Trimmed)
	dst.CPUCache, dst.Queue = slices.Concat(src.CPUCache), slices.Concat(src.Queue)
	return dst
}
