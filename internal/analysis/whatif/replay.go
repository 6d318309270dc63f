// Package whatif answers questions that take several runs of one workload: how
// settings compare, which change would shorten the tail, and which constants
// fit a server's measurements.
package whatif

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"batchscope/engine"
	"batchscope/internal/analysis/overview"
	"batchscope/internal/analysis/report"
	"batchscope/internal/files/memory"
	"batchscope/model"
)

// Progress hears how many of the runs are done, those under way counting by
// their share of ended requests. It is called on the caller's goroutine some
// times a second, and may be nil. False ends the work with engine.ErrInterrupted.
type Progress func(done float64, runs int) bool

const progressInterval = 30 * time.Millisecond

// Trial is how one run went.
type Trial struct {
	report.Outcome
	Err error
	// watched stands in for Outcome in a run that stopped when one request ended.
	watched model.Result
}

// Run runs a scenario to its end.
func Run(s *model.Scenario, progress Progress) (*report.Outcome, error) {
	trials, err := RunAll([]*model.Scenario{s}, progress)
	if err != nil {
		return nil, err
	}
	return &trials[0].Outcome, trials[0].Err
}

// RunAll runs the scenarios to their ends on all cores, and returns their
// trials in the same order.
func RunAll(scenarios []*model.Scenario, progress Progress) ([]Trial, error) {
	return runUntil(scenarios, model.Nobody, progress)
}

// runUntil is RunAll, but stops each run when the watched request ends, unless that is Nobody.
func runUntil(scenarios []*model.Scenario, watched model.Ref, progress Progress) ([]Trial, error) {
	trials := make([]Trial, len(scenarios))
	shares := make([]atomic.Int64, len(scenarios))
	var next atomic.Int64
	var stop atomic.Bool
	var workers sync.WaitGroup
	for range runsAtOnce(scenarios) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(scenarios) && !stop.Load(); i = int(next.Add(1)) - 1 {
				trials[i] = runOne(scenarios[i], watched, &shares[i], &stop)
				shares[i].Store(wholeShare)
			}
		})
	}
	finished := make(chan struct{})
	go func() { workers.Wait(); close(finished) }()

	tick := time.NewTicker(progressInterval)
	defer tick.Stop()
	for {
		var sum int64
		for i := range shares {
			sum += shares[i].Load()
		}
		if progress != nil && !progress(float64(sum)/wholeShare, len(scenarios)) {
			stop.Store(true)
			<-finished
			return nil, engine.ErrInterrupted
		}
		select {
		case <-finished:
			return trials, nil
		case <-tick.C:
		}
	}
}

// runsAtOnce returns how many of the scenarios to run side by side: one for each
// core, as far as memory goes. A last one that would run alone starts with the rest.
func runsAtOnce(scenarios []*model.Scenario) int {
	n, requests := runtime.GOMAXPROCS(0), 0
	if len(scenarios) <= n+1 {
		n = len(scenarios)
	}
	for _, s := range scenarios {
		requests = max(requests, len(s.Requests))
	}
	// They share their requests, which are about half of what one run takes.
	for n > 1 && memory.Check(requests*(n+1)/2) != nil {
		n--
	}
	return n
}

// wholeShare is the share of a run that has ended.
const wholeShare = 1 << 20

func runOne(s *model.Scenario, watched model.Ref, share *atomic.Int64, stop *atomic.Bool) Trial {
	e, err := engine.New(s)
	if err != nil {
		return Trial{Err: err}
	}
	var load overview.LoadMeter
	ended, requests := 0, int64(max(len(s.Requests), 1))
	for step := e.Leap(); step != nil && !stop.Load(); step = e.Leap() {
		load.Add(step)
		if n := len(step.Finished) + len(step.Cancelled) + len(step.Rejected); n > 0 {
			ended += n
			share.Store(min(int64(ended)*wholeShare/requests, wholeShare))
			if slices.Contains(step.Finished, watched) || slices.Contains(step.Cancelled, watched) {
				break
			}
		}
	}
	if err := e.Err(); err != nil || stop.Load() {
		return Trial{Err: err}
	}
	if watched != model.Nobody {
		return Trial{watched: e.Result(watched)}
	}
	cfg := e.Config()
	return Trial{Outcome: report.OutcomeOf(s, e, load.Overload(&cfg))}
}
