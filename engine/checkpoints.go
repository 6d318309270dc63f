package engine

import (
	"slices"
	"sort"

	"batchscope/engine/internal/sim"
)

const (
	// checkpointBytes is the memory that a timeline's checkpoints may take, unless that leaves fewer than minCheckpoints.
	checkpointBytes = 80 << 20
	minCheckpoints  = 3
	maxCheckpoints  = 1024
	// leastSteps is the fewest steps between two checkpoints.
	leastSteps = 64
	// A run is long once so many requests have ended. Only one checkpoint in gapsEvery
	// then keeps the gaps between tokens, which leaves room for more checkpoints.
	longRun, gapsEvery = 10_000, 8
	// A state of over freeBytes is copied only after a unit of work for every bytesPerWork
	// beyond that, which keeps copying to about a third of a run's time, and a seek to a few milliseconds.
	freeBytes, bytesPerWork = 32 << 10, 28
	// sparingWork takes some ten milliseconds to replay.
	sparingWork = 1 << 17
)

// work estimates how long it takes to replay a run up to a state, in the time of a step that only decodes.
func work(c *sim.State) int {
	const evictionsPerStep = 4
	return c.Steps + c.Totals().EvictedBlocks/evictionsPerStep
}

// checkpoint is a copy of a run's state right after a step.
type checkpoint struct {
	core        *sim.State
	bytes, work int
}

func newCheckpoint(c *sim.State) checkpoint {
	clone, bytes := c.Checkpoint()
	return checkpoint{clone, bytes, work(c)}
}

func (p checkpoint) restore() *sim.State {
	c, _ := p.core.Clone()
	return c
}

// outworked reports whether a later state is far enough on to be worth copying, and by at least these steps and this work.
func (p checkpoint) outworked(c *sim.State, steps, least int) bool {
	return c.Steps >= p.core.Steps+steps && work(c)-p.work >= max(least, (p.bytes-freeBytes)/bytesPerWork)
}

// checkpoints are spread over all of a run, in order of steps. The first is where its history begins.
type checkpoints struct {
	list []checkpoint
	// bytes is their size, and budget its bound.
	bytes, budget int
	// interval is the least work between two, which rises as they are thinned. least overrides it for a while.
	interval, least int
	// nextLook is the step before which offer need not look.
	nextLook int
	// leastSteps and longRun are those constants, but in tests.
	leastSteps, longRun int
}

func newCheckpoints(start *sim.State) *checkpoints {
	cs := &checkpoints{budget: checkpointBytes, leastSteps: leastSteps, longRun: longRun}
	cs.add(start)
	return cs
}

func (cs *checkpoints) add(c *sim.State) {
	p := newCheckpoint(c)
	cs.list, cs.bytes = append(cs.list, p), cs.bytes+p.bytes
}

func (cs *checkpoints) first() *sim.State { return cs.list[0].core }
func (cs *checkpoints) last() *sim.State  { return cs.list[len(cs.list)-1].core }

func (cs *checkpoints) overBudget() bool {
	return len(cs.list) > maxCheckpoints || cs.bytes > cs.budget && len(cs.list) > minCheckpoints
}

// offer keeps a copy of a state that has just completed a step, if one is due.
func (cs *checkpoints) offer(c *sim.State) {
	if c.Steps < cs.nextLook {
		return
	}
	cs.nextLook = c.Steps + cs.leastSteps
	if !cs.list[len(cs.list)-1].outworked(c, cs.leastSteps, max(cs.interval, cs.least)) {
		return
	}
	cs.recoverGaps(c)
	if c.LogLengths.Ended >= cs.longRun {
		cs.spareGaps()
	}
	cs.add(c)
	for cs.overBudget() {
		cs.thin()
	}
}

// withGaps returns the index of the last checkpoint up to i that has the gaps between tokens. The first always has.
func (cs *checkpoints) withGaps(i int) int {
	for cs.list[i].core.LacksGaps {
		i--
	}
	return i
}

// spareGaps drops the last checkpoint's gaps, which can be a third of it, if one shortly before has its own.
func (cs *checkpoints) spareGaps() {
	if last := len(cs.list) - 1; last > 0 && last-cs.withGaps(last-1) < gapsEvery {
		saved := cs.list[last].core.DropGaps()
		cs.list[last].bytes, cs.bytes = cs.list[last].bytes-saved, cs.bytes-saved
	}
}

// recoverGaps gives a state its gaps, by a replay, if it lacks them.
func (cs *checkpoints) recoverGaps(c *sim.State) {
	if !c.LacksGaps {
		return
	}
	replay := cs.restore(cs.withGaps(cs.before(c.Steps)))
	for replay.Steps < c.Steps && replay.Leap(c.Steps) != nil {
	}
	c.TakeGaps(replay)
}

// sparingly keeps checkpoints far apart until the function that it returns is called.
func (cs *checkpoints) sparingly() (resume func()) {
	cs.least = sparingWork
	return func() { cs.least = 0 }
}

// thin drops the checkpoint whose loss leaves the shortest replay, and makes
// later ones little denser than that.
func (cs *checkpoints) thin() {
	gap := func(i int) int { return cs.list[i+1].work - cs.list[i-1].work }
	best := 1
	for i := 2; i < len(cs.list)-1; i++ {
		if gap(i) < gap(best) {
			best = i
		}
	}
	cs.interval = max(cs.interval, gap(best)*3/4)
	cs.remove(best, best+1)
}

func (cs *checkpoints) remove(from, to int) {
	for _, c := range cs.list[from:to] {
		cs.bytes -= c.bytes
	}
	cs.list = slices.Delete(cs.list, from, to)
}

// dropAfter removes those of a future that is being replaced.
func (cs *checkpoints) dropAfter(steps int) {
	cs.remove(cs.before(steps)+1, len(cs.list))
	cs.nextLook = 0
}

// latest returns the index of the last checkpoint that is early enough, or of
// the first if none is.
func (cs *checkpoints) latest(early func(*sim.State) bool) int {
	return max(sort.Search(len(cs.list), func(i int) bool { return !early(cs.list[i].core) })-1, 0)
}

// before returns the index of the last checkpoint from which a replay runs this step.
func (cs *checkpoints) before(step int) int {
	return cs.latest(func(c *sim.State) bool { return c.Steps <= step })
}

func (cs *checkpoints) restore(i int) *sim.State { return cs.list[i].restore() }

// nearbyBytes and mostNearby bound the nearby checkpoints.
const nearbyBytes, mostNearby = 16 << 20, 12

// nearby are a few more checkpoints, just before the step that is shown. In a long
// run the others lie far apart, and each step back would replay all the way from one.
type nearby struct {
	list     []checkpoint
	nextLook int
}

// before returns the last of these and the other from which a replay runs this step.
func (n *nearby) before(step int, other checkpoint) checkpoint {
	for _, p := range n.list {
		if other.core.Steps < p.core.Steps && p.core.Steps <= step {
			other = p
		}
	}
	return other
}

// offer keeps a copy of a state on its way to the step goal, each time that it has come
// half of the way that was left. Going back from there then finds them ever further apart.
func (n *nearby) offer(c *sim.State, goal int, past *checkpoints) {
	if c.Steps < n.nextLook {
		return
	}
	n.nextLook = c.Steps + leastSteps
	const leastWork = 8192
	last := n.before(c.Steps, past.list[past.before(c.Steps)])
	if last.bytes > nearbyBytes || c.Steps-last.core.Steps < goal-c.Steps || !last.outworked(c, leastSteps, leastWork) {
		return
	}
	n.list = append(n.list, newCheckpoint(c))
	distance := func(p checkpoint) int { return max(p.core.Steps-c.Steps, c.Steps-p.core.Steps) }
	slices.SortFunc(n.list, func(a, b checkpoint) int { return distance(a) - distance(b) })
	keep := min(mostNearby, max(nearbyBytes/n.list[0].bytes, 1), len(n.list))
	n.list = slices.Delete(n.list, keep, len(n.list))
}

func (n *nearby) dropAfter(steps int) {
	n.list, n.nextLook = slices.DeleteFunc(n.list, func(p checkpoint) bool { return p.core.Steps > steps }), 0
}
