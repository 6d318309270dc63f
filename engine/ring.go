package engine

import (
	"batchscope/engine/internal/record"
	"batchscope/model"
)

// ring keeps the outlines of the latest steps, for the timeline and the charts.
type ring struct {
	steps []model.Step // grows up to size
	// lent marks the steps whose lists a snapshot has, so that their storage is not reused.
	lent []bool
	size int
	// from and to bound the indexes of the steps that it holds.
	from, to int
}

// ringRanks is the most ranks for which each gets a full history.
const ringRanks = 16

func newRing(ranks int) *ring {
	return &ring{size: model.RecentSteps * min(ranks, ringRanks)}
}

func (r *ring) add(step *model.Step) {
	if step.Index != r.to {
		r.from = step.Index
	}
	at := step.Index % r.size
	if missing := at + 1 - len(r.steps); missing > 0 {
		r.steps, r.lent = append(r.steps, make([]model.Step, missing)...), append(r.lent, make([]bool, missing)...)
	}
	if r.lent[at] {
		r.steps[at], r.lent[at] = model.Step{}, false
	}
	record.Outline(&r.steps[at], step)
	r.to = step.Index + 1
	r.from = max(r.from, r.to-r.size)
}

func (r *ring) at(index int) *model.Step { return &r.steps[index%r.size] }

// lend returns a step whose lists never change. An empty one is nil, so that equal steps look equal.
func (r *ring) lend(index int) *model.Step {
	step := r.at(index)
	if lent := &r.lent[index%r.size]; !*lent {
		*lent = true
		record.DropEmpty(step)
	}
	return step
}

// restart empties the ring, to go on with this step.
func (r *ring) restart(index int) { r.from, r.to = index, index }
