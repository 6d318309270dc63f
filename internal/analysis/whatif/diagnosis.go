package whatif

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"batchscope/engine"
	"batchscope/internal/analysis/report"
	"batchscope/model"
)

// Diagnose finds a run's outcome and its tail, each on a core of its own. The
// tail takes a second pass, so ended is called first, as soon as the run ends.
func Diagnose(t *engine.Timeline, progress Progress, ended func(*report.Outcome) error) (*model.Tail, *report.Outcome, error) {
	scenario := t.Scenario()
	var tail *model.Tail
	var stop atomic.Bool
	var reachedUS atomic.Int64
	found := make(chan error, 1)
	findTail := sync.OnceFunc(func() {
		var err error
		tail, err = t.Tail(func(_ int, nowUS int64) bool {
			reachedUS.Store(nowUS)
			return !stop.Load()
		})
		found <- err
	})
	if runsAtOnce([]*model.Scenario{scenario, scenario}) > 1 {
		go findTail()
	}
	passes := &stages{progress: progress, runs: 2}
	run, err := Run(scenario, passes.next(1))
	if err == nil {
		err = ended(run)
	}
	go findTail() // unless there was room to start it sooner
	if err != nil {
		stop.Store(true)
		<-found
		return nil, nil, err
	}
	share := func() float64 { return float64(reachedUS.Load()) / float64(max(run.MakespanUS, 1)) }
	second, tick := passes.next(1), time.NewTicker(progressInterval)
	defer tick.Stop()
	for {
		select {
		case err := <-found:
			return tail, run, err
		case <-tick.C:
			if !second(share(), 1) {
				stop.Store(true)
			}
		}
	}
}

// diagnosis is where some requests' time goes, as far as picking candidates needs.
// It says what they waited for. Only a replay can say what would help them.
type diagnosis struct {
	// spent holds the uses that take a noticeable share of the time, and binding
	// the setting that was binding longest in each.
	spent   map[report.Use]bool
	binding map[report.Use]string
	// cause is the wait that matters most, or model.NoReason if there is hardly any.
	cause model.Reason
	// elsewhere says that the cause holds up other requests than the slowest.
	elsewhere bool
	// swamped says that most of the time is spent waiting.
	swamped bool
}

// diagnose reads shares of time, of which the largest comes first.
func diagnose(shares []model.TailShare) diagnosis {
	d := diagnosis{spent: map[report.Use]bool{}, binding: map[report.Use]string{}}
	var totalUS, waitedUS int64
	for _, share := range shares {
		totalUS += share.US
	}
	for _, share := range shares {
		use := report.UseOf(share.What)
		d.spent[use], d.binding[use] = share.US > 0 && float64(share.US) >= noticeable*float64(totalUS), share.Setting
		if use.Activity != model.Deferred {
			continue
		}
		waitedUS += share.US
		if d.cause == model.NoReason && d.spent[use] {
			d.cause = use.Reason
		}
	}
	d.swamped = waitedUS > totalUS/2
	return d
}

// addQueue adds what the whole run waits for, if it queues. The slowest requests
// may just be the longest answers, while others wait for their first token.
func (d *diagnosis) addQueue(run *model.Summary) {
	if value(run.Queue.P99) < noticeable*value(run.E2E.P99) {
		return
	}
	totalUS := allWaitsUS(run)
	longest, longestUS := model.NoReason, int64(0)
	for _, what := range slices.Sorted(maps.Keys(run.WaitUS)) {
		use, us := report.UseOf(what), run.WaitUS[what]
		if use.Activity != model.Deferred || us <= totalUS/10 {
			continue
		}
		d.spent[use] = true
		if us > longestUS {
			longest, longestUS = use.Reason, us
		}
	}
	if d.cause == model.NoReason {
		d.cause, d.elsewhere = longest, longest != model.NoReason
	}
}

func allWaitsUS(run *model.Summary) (totalUS int64) {
	for _, us := range run.WaitUS {
		totalUS += us
	}
	return totalUS
}

func (d *diagnosis) busy(activity model.Activity) bool {
	return d.spent[report.Use{Activity: activity}]
}

func (d *diagnosis) waited(reasons ...model.Reason) bool {
	return slices.ContainsFunc(reasons, func(r model.Reason) bool { return d.spent[report.WaitingFor(r)] })
}

// lockedBy reports a wait for a batch that this setting may have closed. A run's
// totals name no setting, and then any may have.
func (d *diagnosis) lockedBy(setting string) bool {
	recorded := d.binding[report.WaitingFor(model.BatchLocked)]
	return d.waited(model.BatchLocked) && (recorded == setting || recorded == "")
}

func (d *diagnosis) thrashed() bool { return d.busy(model.Recomputing) || d.waited(model.Preempting) }

func (d *diagnosis) shortOfMemory() bool {
	return d.thrashed() || d.waited(model.KVCapacity, model.KVReserved, model.Behind) ||
		d.lockedBy("num_gpu_blocks") || d.lockedBy("schedule_conservativeness")
}
