package engine

import (
	"slices"

	"batchscope/engine/internal/sim"
	"batchscope/engine/internal/stats"
	"batchscope/model"
)

// Summary sums up the run so far. Until the run has ended, its ITL includes the
// gaps of requests that have not finished.
func (s *state) Summary() model.Summary {
	c, totals := s.core, s.core.Totals()
	sum := model.Summary{
		Origin:   s.Origin(),
		Requests: int(c.Shared.NextRef()), Completed: totals.Completed, Cancelled: totals.Cancelled, Rejected: totals.Rejected,
		Stalled: c.Stalled(), Steps: c.Steps, Preemptions: totals.Preemptions, EvictedBlocks: totals.EvictedBlocks,
		OutputTokens: totals.OutputTokens, CachedTokens: totals.CachedTokens, ResumedTokens: totals.ResumedTokens,
		ComputedTokens: totals.ComputedTokens, RecomputedTokens: totals.RecomputedTokens,
		DiscardedTokens: totals.DiscardedTokens, Defects: slices.Clone(c.Defects),
		CPUTokens: totals.CPUTokens, LoadedBlocks: totals.LoadedBlocks, StoredBlocks: totals.StoredBlocks,
		MakespanUS: c.MakespanUS, WaitUS: map[string]int64{},
	}
	sum.Unfinished = sum.Requests - sum.Completed - sum.Cancelled - sum.Rejected
	if !c.Shared.Source.NoPrefixData {
		sum.HitRate = ratio(float64(totals.CachedTokens), float64(totals.PromptTokens))
	}
	if c.Config.Worker.Speculation.Drafts > 0 {
		sum.AcceptanceLength = ratio(float64(totals.Decodes+totals.AcceptedDrafts), float64(totals.Decodes))
	}
	for reason, us := range c.WaitUS {
		if us > 0 {
			sum.WaitUS[model.Reason(reason).String()] = us
		}
	}
	if c.ArrivalWaitUS > 0 {
		sum.WaitUS[new(model.Span{Activity: model.Arriving}).What()] = c.ArrivalWaitUS
	}
	s.addHardware(&sum)
	s.addRequests(&sum)
	gaps := c.Gaps()
	if c.Ended() {
		s.removeUnfinished(gaps)
	}
	sum.ITL = gaps.Describe()
	return sum
}

func ratio(a, b float64) *float64 {
	if b <= 0 {
		return nil
	}
	return new(a / b)
}

func (s *state) addHardware(sum *model.Summary) {
	var held, busy, peak float64
	for _, r := range s.core.Ranks {
		sum.GPUs += s.core.Config.For(r.Role).TP
		held, busy, peak = held+r.HeldUS, busy+float64(r.BusyUS), max(peak, r.PeakHeld)
	}
	sum.KVUseMean = ratio(held, busy)
	if s.core.Steps > 0 {
		sum.KVUsePeak = &peak
	}
}

// manyRequests is the most for which a summary holds all latencies at once.
const manyRequests = 1 << 20

// addRequests fills in all that comes from the requests' records.
func (s *state) addRequests(sum *model.Summary) {
	c, slo := s.core, s.Config().SLO
	all := latenciesOf(sum)
	// The latencies of millions take turns in one list, because four would set the run's peak of memory.
	batch, rest := all, all[len(all):]
	if sum.Completed > manyRequests {
		batch, rest = all[:1], all[1:]
	}
	for i := range batch {
		batch[i].values = make([]float64, 0, sum.Completed)
	}
	var good model.Goodput
	var outputs, computed, lastFinish int64
	firstArrival := int64(sim.Forever)
	for seq := range c.Live() {
		firstArrival = min(firstArrival, seq.ArrivalUS)
	}
	for _, r := range c.Shared.Requests() {
		sum.PromptTokens += int64(r.Prompt.Len())
	}
	for r := range c.Results(0) {
		firstArrival = min(firstArrival, r.ArrivalUS)
		if r.State == model.Rejected {
			sum.PromptTokens -= int64(r.PromptTokens)
		}
		if r.State != model.Finished {
			continue
		}
		lastFinish = r.EndUS
		outputs += int64(r.Generated)
		computed += int64(r.PromptTokens - r.CachedTokens)
		for i := range batch {
			batch[i].add(r)
		}
		if violations(float64(r.TTFTUS()), slo.TTFTUS, &good.TTFTViolations)+
			violations(r.TPOTUS(), slo.TPOTUS, &good.TPOTViolations)+
			violations(float64(r.E2EUS()), slo.E2EUS, &good.E2EViolations) == 0 {
			good.Good++
		}
	}
	finished := float64(len(batch[0].values))
	for _, l := range batch {
		*l.into = stats.Of(l.values)
	}
	for _, l := range rest {
		l.values = batch[0].values[:0]
		for r := range c.Results(0) {
			l.add(r)
		}
		*l.into = stats.Of(l.values)
	}

	seconds := float64(lastFinish-firstArrival) / 1e6
	sum.RequestsPerS = ratio(finished, seconds)
	sum.OutputTokensPerS = ratio(float64(outputs), seconds)
	sum.TotalTokensPerS = ratio(float64(outputs+computed), seconds)
	sum.OutputTokensPerSPerGPU = ratio(float64(outputs), seconds*float64(sum.GPUs))
	if slo.TTFTUS != model.Never || slo.TPOTUS != model.Never || slo.E2EUS != model.Never {
		good.Ratio, good.RequestsPerS = ratio(float64(good.Good), finished), ratio(float64(good.Good), seconds)
		sum.Goodput = &good
	}
}

// latency collects one latency of the finished requests.
type latency struct {
	into   *model.Distribution
	of     func(*model.Result) float64
	values []float64
}

// latenciesOf lists a summary's latencies. Every finished request has the first.
func latenciesOf(sum *model.Summary) []latency {
	return []latency{
		{into: &sum.E2E, of: func(r *model.Result) float64 { return float64(r.E2EUS()) }},
		{into: &sum.TTFT, of: func(r *model.Result) float64 { return float64(r.TTFTUS()) }},
		{into: &sum.Queue, of: func(r *model.Result) float64 { return float64(r.QueueUS()) }},
		{into: &sum.TPOT, of: (*model.Result).TPOTUS},
	}
}

func (l *latency) add(r *model.Result) {
	if us := l.of(r); r.State == model.Finished && us != model.Never {
		l.values = append(l.values, us)
	}
}

// violations counts a latency that is above its objective, and returns 1 if it was.
func violations(us float64, objective int64, count *int) int {
	if objective == model.Never || us <= float64(objective) {
		return 0
	}
	*count++
	return 1
}

// removeUnfinished takes away the gaps of the requests that did not finish. No gap
// says whose it was, so this runs the scenario again, which only a run with such
// requests pays for.
func (s *state) removeUnfinished(gaps *stats.Histogram) {
	c := s.core
	if c.InFlight()+c.Totals().Cancelled+c.Totals().Rejected == 0 {
		return
	}
	lastTokenUS := map[model.Ref]int64{}
	for r := range c.Results(0) {
		if r.State != model.Finished && r.Generated > 1 {
			lastTokenUS[r.Ref] = model.Never
		}
	}
	for seq := range c.Live() {
		if seq.Outputs() > 1 {
			lastTokenUS[seq.Ref] = model.Never
		}
	}
	if len(lastTokenUS) == 0 || c.Shared.HasForgotten() {
		return
	}
	again := c.Restart()
	for again.Steps < c.Steps {
		step := again.Advance(sim.Forever)
		if step == nil {
			break
		}
		for i := range step.Scheduled {
			w := &step.Scheduled[i]
			last, unfinished := lastTokenUS[w.Request]
			if !unfinished || w.Emitted == 0 {
				continue
			}
			if last != model.Never {
				gaps.Add(step.EndUS-last, -1)
			}
			if w.Emitted > 1 {
				gaps.Add(0, 1-int64(w.Emitted))
			}
			lastTokenUS[w.Request] = step.EndUS
		}
	}
}
