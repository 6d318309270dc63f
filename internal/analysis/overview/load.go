package overview

import (
	"batchscope/internal/analysis/report"
	"batchscope/model"
)

// A backlog is an overload once it reaches leastBacklog requests and
// leastBacklogShare of those that arrived while it grew.
const (
	leastBacklog      = 10
	leastBacklogShare = 0.05
)

// A pool is nearly full once requests hold this share of it on average.
const nearlyFull = 0.9

// LoadMeter tells from a run's steps whether it is offered more than it can serve.
// Steps in which nobody arrives, joins or leaves need not be added. The zero value is ready.
type LoadMeter struct {
	now reading
	// inFlight counts the requests that have arrived and not ended, and running
	// those that each rank has admitted, of which allRunning is the sum.
	inFlight, allRunning int
	running              []int
	// current is the period since the queue was last empty, and longest the
	// earlier one in which the most requests arrived.
	current, longest busyPeriod
}

// reading is the state of the queue after a step.
type reading struct {
	us int64
	// arrived and gaveUp count from the start of the run.
	arrived, gaveUp, waiting, running int
	// held sums the share of the pool that was held, over samples steps since the start. They
	// are those that gave a first token, which are never among the steps left out.
	held    float64
	samples int
}

// unserved counts those who wait or have hung up.
func (r reading) unserved() int { return r.waiting + r.gaveUp }

// busyPeriod is a time throughout which requests wait. At peak the most were unserved.
type busyPeriod struct{ start, peak, end reading }

func (p *busyPeriod) arrivals() int { return p.peak.arrived - p.start.arrived }

// Add takes in a step.
func (m *LoadMeter) Add(step *model.Step) {
	for len(m.running) <= step.Rank {
		m.running = append(m.running, 0)
	}
	m.allRunning += step.Running - m.running[step.Rank]
	m.running[step.Rank] = step.Running
	arrived := len(step.Arrived) - len(step.Rejected)
	m.inFlight += arrived - len(step.Finished) - len(step.Cancelled)
	m.now.us, m.now.waiting, m.now.running = step.EndUS, m.inFlight-m.allRunning, m.allRunning
	m.now.arrived += arrived
	m.now.gaveUp += len(step.Cancelled)
	if step.TTFTUS != model.Never {
		m.now.held += float64(step.Pool.Held) / float64(max(step.Pool.Total, 1))
		m.now.samples++
	}

	p := &m.current
	p.end = m.now
	// Those who arrived during a step wait for the next even on an idle rank.
	if m.now.waiting < len(step.Arrived)+len(m.running) {
		if p.arrivals() > m.longest.arrivals() {
			m.longest = *p
		}
		*p = busyPeriod{m.now, m.now, m.now}
	} else if m.now.unserved() > p.peak.unserved() {
		p.peak = m.now
	}
}

// Overload returns nil unless the queue grew, without ever emptying, while half
// of the requests or more arrived. A burst that is over before the first of it
// could be served is no overload: it has no rate.
func (m *LoadMeter) Overload(cfg *model.Config) *report.Overload {
	p := &m.longest
	if m.current.arrivals() > p.arrivals() {
		p = &m.current
	}
	arrivals, backlog := float64(p.arrivals()), p.peak.unserved()-p.start.unserved()
	served := float64(p.end.arrived - p.start.arrived - (p.end.unserved() - p.start.unserved()))
	growing, busy := float64(p.peak.us-p.start.us)/1e6, float64(p.end.us-p.start.us)/1e6
	if 2*p.arrivals() < m.now.arrived || p.peak.waiting < leastBacklog || float64(backlog) < leastBacklogShare*arrivals ||
		served <= 0 || growing <= 0 {
		return nil
	}
	o := &report.Overload{OfferedPerS: arrivals / growing, ServedPerS: served / busy, PeakWaiting: p.peak.waiting}
	// By Little's law, a request runs for this long.
	if service := float64(p.peak.running) / o.ServedPerS; growing < service || o.ServedPerS >= o.OfferedPerS {
		return nil
	}
	if !cfg.Disaggregated() {
		o.Workers = cfg.Cluster.Workers
		o.PoolFull = p.peak.held-p.start.held > nearlyFull*float64(p.peak.samples-p.start.samples)
	}
	return o
}
