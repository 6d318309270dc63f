package whatif

import (
	"cmp"
	"slices"

	"batchscope/internal/analysis/report"
	"batchscope/model"
)

const (
	// mostAdvice is how many changes are recommended.
	mostAdvice = 3
	// noticeable is the least share by which a percentile counts as changed.
	noticeable = 0.02
)

// Advice is a change that was replayed, with its outcome.
type Advice struct {
	Change
	After report.Outcome
}

// Recommendations is what the search for better settings found.
type Recommendations struct {
	// Before is the simulation with nothing changed.
	Before report.Outcome
	// Advice holds up to three changes: first those that take no more hardware,
	// and in each kind the one that helps most.
	Advice []Advice
	// Others holds the best value of each other setting that was tried.
	Others []Advice
	// Screening is set for a large workload. It holds the changes that were tried
	// only on a sample of it.
	Screening *Recommendations
	// Tried counts the changes that were replayed, and Failed those that could
	// not be, the first for the reason Failure.
	Tried, Failed int
	Failure       error

	diagnosis
}

// Advise looks for settings that shorten a run's tail. It picks candidates by
// what the tail spent its time on, and replays the workload under each.
func Advise(s *model.Scenario, tail *model.Tail, progress Progress) (*Recommendations, error) {
	before, err := Run(s, standingStill(progress))
	if err != nil {
		return nil, err
	}
	return AdviseFrom(s, before, tail, progress)
}

// AdviseFrom is Advise for a caller who has the scenario's outcome.
func AdviseFrom(s *model.Scenario, before *report.Outcome, tail *model.Tail, progress Progress) (*Recommendations, error) {
	s, err := With(s, nil)
	if err != nil {
		return nil, err
	}
	r := &Recommendations{Before: *before, diagnosis: diagnose(tail.ByWhat)}
	r.addQueue(&before.Summary)
	if before.Origin == model.FromServer {
		// A change is judged against the twin, so that the twin's error is not taken for its effect.
		twin, err := Run(s, standingStill(progress))
		if err != nil {
			return nil, err
		}
		if r.Before = *twin; twin.Measured != nil {
			twin.Measured.Changed = false
		}
	}
	candidates, err := propose(s, r.diagnosis, before)
	if err != nil {
		return nil, err
	}
	stages := &stages{progress: progress, runs: len(candidates) + 1}
	if sample := sampleAround(s, tail); sample != nil && len(candidates) > mostAdvice {
		return r, r.screen(s, sample, candidates, stages)
	}
	return r, r.search(s, candidates, stages)
}

// standingStill lets a run that only prepares the search be interrupted, without counting it as progress.
func standingStill(progress Progress) Progress {
	return func(float64, int) bool { return progress == nil || progress(0, 1) }
}

// search replays every candidate, and then the two best together.
func (r *Recommendations) search(s *model.Scenario, candidates []Change, stages *stages) error {
	tried, err := r.replay(s, candidates, stages)
	if err != nil {
		return err
	}
	ranked := r.rank(tried)
	free := slices.DeleteFunc(slices.Clone(ranked), func(a Advice) bool { return a.hardware || !r.helps(&a) })
	// Lifting one limit often only uncovers the next.
	for i := 1; i < len(free); i++ {
		both, ok := free[0].and(&free[i].Change)
		if !ok {
			continue
		}
		if tried, err = r.replay(s, []Change{both}, stages); err != nil {
			return err
		}
		if len(tried) == 1 && r.helps(&tried[0]) && tailOf(&tried[0].After).outdoes(tailOf(&free[0].After), worthMore) {
			ranked = r.rank(append(ranked, tried[0]))
		}
		break
	}
	r.choose(ranked)
	return nil
}

// screen searches a sample, and replays the whole workload only under what is
// recommended there. If none of that holds up, the runners-up get their turn.
func (r *Recommendations) screen(s, sample *model.Scenario, candidates []Change, stages *stages) error {
	stages.runs += 1 + mostAdvice
	before, err := Run(sample, stages.next(1))
	if err != nil {
		return err
	}
	screening := &Recommendations{Before: *before}
	if err := screening.search(sample, candidates, stages); err != nil {
		return err
	}
	shortlist, rest := screening.Advice, screening.Others
	var tried []Advice
	for round := 0; round < 2 && len(r.Advice) == 0; round++ {
		if len(shortlist) == 0 {
			n := min(len(rest), mostAdvice)
			shortlist, rest = rest[:n], rest[n:]
		}
		changes := make([]Change, len(shortlist))
		for i := range shortlist {
			changes[i] = shortlist[i].Change
		}
		more, err := r.replay(s, changes, stages)
		if err != nil {
			return err
		}
		tried, shortlist = append(tried, more...), nil
		r.choose(r.rank(tried))
	}
	screening.Advice, screening.Others = nil, rest
	r.Screening, r.Failed, r.Failure = screening, r.Failed+screening.Failed, cmp.Or(r.Failure, screening.Failure)
	return nil
}

// stages reports several calls of RunAll as one piece of work.
type stages struct {
	progress   Progress
	done, runs int
}

// next returns the Progress for the next n runs.
func (s *stages) next(n int) Progress {
	before := float64(s.done)
	s.done += n
	s.runs = max(s.runs, s.done)
	return func(done float64, _ int) bool { return s.progress == nil || s.progress(before+done, s.runs) }
}

// replay returns the candidates that ran, with their outcomes.
func (r *Recommendations) replay(s *model.Scenario, candidates []Change, stages *stages) ([]Advice, error) {
	scenarios, err := under(s, candidates)
	if err != nil {
		return nil, err
	}
	trials, err := RunAll(scenarios, stages.next(len(scenarios)))
	if err != nil {
		return nil, err
	}
	var ran []Advice
	for i, trial := range trials {
		if trial.Err != nil {
			r.Failed, r.Failure = r.Failed+1, cmp.Or(r.Failure, trial.Err)
			continue
		}
		r.Tried++
		trial.Measured = nil // the server was not measured under these settings
		ran = append(ran, Advice{candidates[i], trial.Outcome})
	}
	return ran, nil
}

// rank returns one value of each knob, the shortest tail first. A bolder value
// has to earn its place over a milder one, the more so if it takes hardware.
func (r *Recommendations) rank(tried []Advice) []Advice {
	var ranked []Advice
	for _, a := range tried {
		at := slices.IndexFunc(ranked, func(other Advice) bool { return other.knob == a.knob })
		switch {
		case at < 0:
			ranked = append(ranked, a)
		case r.helps(&a) && (!r.helps(&ranked[at]) || tailOf(&a.After).outdoes(tailOf(&ranked[at].After), a.margin())):
			ranked[at] = a
		}
	}
	slices.SortStableFunc(ranked, func(a, b Advice) int {
		x, y := tailOf(&a.After), tailOf(&b.After)
		return cmp.Or(cmp.Compare(x.e2e, y.e2e), cmp.Compare(x.ttft, y.ttft))
	})
	return ranked
}

// choose splits the ranking into advice and the rest. More hardware nearly
// always helps, so it comes after what helps for free, but keeps one place.
func (r *Recommendations) choose(ranked []Advice) {
	var free, bought, useless []Advice
	for _, a := range ranked {
		switch {
		case !r.helps(&a):
			useless = append(useless, a)
		case a.hardware:
			bought = append(bought, a)
		default:
			free = append(free, a)
		}
	}
	frees := min(len(free), mostAdvice-min(len(bought), 1))
	buys := min(len(bought), mostAdvice-frees)
	r.Advice = slices.Concat(free[:frees], bought[:buys])
	r.Others = slices.Concat(free[frees:], bought[buys:], useless)
}

// helps refuses a change that looks fast only because fewer requests finish, and
// one under which the real engine would meet a defect that it does not meet now.
func (r *Recommendations) helps(a *Advice) bool {
	isNew := func(d model.DefectCount) bool {
		return !slices.ContainsFunc(r.Before.Defects, func(known model.DefectCount) bool { return known.Kind == d.Kind })
	}
	return a.After.Completed >= r.Before.Completed && a.After.Rejected <= r.Before.Rejected &&
		!slices.ContainsFunc(a.After.Defects, isNew) && tailOf(&a.After).outdoes(tailOf(&r.Before), noticeable)
}

func tailOf(o *report.Outcome) latency { return latency{value(o.E2E.P99), value(o.TTFT.P99)} }

func value(v *float64) float64 {
	if v == nil {
		return 0
	}
	return *v
}
