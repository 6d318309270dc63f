package engine

import (
	"errors"
	"math"

	"batchscope/engine/internal/sim"
	"batchscope/model"
)

var errUnknownRequest = errors.New("that request is not in the run, or no longer in its history")

// Why tells a request's whole life, with its status right after a step. A step
// past the end means the last, and math.MaxInt the one that ends the request.
// The step shown does not change.
func (t *Timeline) Why(ref model.Ref, step int, progress Progress) (*model.Life, error) {
	if t.core.Shared.Roster.Get(ref) == nil || t.past.first().HasArrived(ref) {
		return nil, errUnknownRequest
	}
	c := t.past.restore(t.past.latest(func(c *sim.State) bool { return !c.HasArrived(ref) }))
	c.Lives = sim.NewLifeRecorder(ref)
	life := &model.Life{Step: step, Origin: t.Origin()}
	var miss *miss
	look := func() {
		life.Status = (&state{core: c}).Status(ref)
		if miss == nil && step >= c.Steps-1 {
			miss = examine(c, ref)
		}
	}
	if step < c.Steps {
		look()
	}
	for c.Lives.Left > 0 {
		limit := math.MaxInt
		if c.Steps <= step {
			limit = step
		}
		ran := t.leap(c, limit)
		if ran == nil {
			break
		}
		if c.Result(ref).AdmittedStep == ran.Index {
			miss = examine(c, ref)
		}
		if ran.Index == step {
			look()
		}
		if progress.interrupts(c) {
			return nil, ErrInterrupted
		}
	}
	if c.Err != nil {
		return nil, c.Err
	}
	if step >= c.Steps {
		look()
	}
	story := c.Lives.Story(c, ref)
	life.Final, life.Spans, life.Preemptions, life.Routes = c.Result(ref), story.Spans, story.Preemptions, story.Routes
	life.Keys, life.PassedOver = story.Keys, story.PassedOver
	if miss == nil {
		miss = examine(c, ref)
	}
	for step != math.MaxInt && c.Steps <= step && t.explored.steps <= step && t.leap(c, step) != nil {
		if progress.interrupts(c) {
			return nil, ErrInterrupted
		}
	}
	if life.Step = min(step, t.explored.steps-1); step == math.MaxInt {
		life.Step = c.Steps - 1
	}
	var err error
	life.Cache, err = miss.explain(t, progress)
	return life, err
}
