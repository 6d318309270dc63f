package report

import (
	"fmt"
	"math"

	"batchscope/model"
)

// Overload describes a run that is offered more than it can serve.
type Overload struct {
	// OfferedPerS is the rate of arrivals while the queue grew, and ServedPerS
	// that of admissions while there was one.
	OfferedPerS float64 `json:"offered_per_s"`
	ServedPerS  float64 `json:"served_per_s"`
	PeakWaiting int     `json:"peak_waiting"`
	// Workers counts the run's workers, or is 0 if they have roles.
	Workers int `json:"-"`
	// PoolFull says that the KV pool was nearly full while the queue grew.
	PoolFull bool `json:"-"`
}

// Masks reports whether waits for this reason hide a full pool. A scheduler looks
// at its budget first, and so records it even where no blocks are left either.
func (o *Overload) Masks(reason model.Reason) bool {
	return o != nil && o.PoolFull && reason == model.TokenBudget
}

// headroom is the share of its capacity at which a server is said to cope.
const headroom = 0.95

// Share returns about how much of this traffic the run would cope with, rounded down.
func (o *Overload) Share() float64 {
	share := headroom * o.ServedPerS / o.OfferedPerS
	if share < 0.1 {
		return share
	}
	return math.Floor(share*20) / 20
}

// WorkersNeeded returns about how many workers would cope, in place of so many.
func (o *Overload) WorkersNeeded(workers int) int {
	return int(math.Ceil(float64(workers) * o.OfferedPerS / o.ServedPerS / headroom))
}

// Brief is the verdict for a header.
func (o *Overload) Brief() string {
	return fmt.Sprintf("overloaded: %s requests/s arrive, %s are served", Number(o.OfferedPerS), Number(o.ServedPerS))
}

// Sentence gives the verdict with its figures.
func (o *Overload) Sentence() string {
	return fmt.Sprintf("%s requests/s arrive and %s are served, so the queue grows to %s.",
		Number(o.OfferedPerS), Number(o.ServedPerS), num(o.PeakWaiting))
}

// Remedy tells what would cope, as far as the two rates say.
func (o *Overload) Remedy() string {
	more := Counted(o.WorkersNeeded(o.Workers), "such worker")
	if o.Workers == 0 {
		more = num(o.WorkersNeeded(1)) + " times the workers"
	}
	return fmt.Sprintf("By these rates it would cope with %s of the traffic, or with %s.", Percent(o.Share()), more)
}

// Lines returns the verdict under a heading, or nothing for a run that copes.
func (o *Overload) Lines() []Line {
	var p page
	if o != nil {
		p.heading("The run is overloaded")
		p.say("  %s", o.Sentence())
		p.say("  %s", o.Remedy())
	}
	return p
}
