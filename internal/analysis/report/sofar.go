package report

import (
	"slices"

	"batchscope/internal/calc/percentile"
	"batchscope/model"
)

// RunSoFar is a run that may not have come to its end.
type RunSoFar interface {
	Run
	NowUS() int64
}

// SoFar is a run's summary, but its TTFT and E2E count every request that has
// arrived, those that still wait by how long they have. Counting only those that
// have finished would favour the run that leaves its slow requests waiting.
func SoFar(run RunSoFar) model.Summary {
	sum := run.Summary()
	totals, roster, nowUS := run.Totals(), run.Roster(), run.NowUS()
	if sum.Unfinished == 0 {
		return sum
	}
	var ttft, e2e []float64
	orNow := func(us int64, r *model.Result) float64 {
		if us == model.Never {
			return float64(nowUS - r.ArrivalUS)
		}
		return float64(us)
	}
	for i, seen := 0, 0; i < len(roster.Requests) && seen < totals.Arrived; i++ {
		r := run.Result(roster.First + model.Ref(i))
		if r.State != model.Upcoming {
			seen++
		}
		if r.State == model.Finished || r.State != model.Upcoming && !r.State.Ended() {
			ttft, e2e = append(ttft, orNow(r.TTFTUS(), &r)), append(e2e, orNow(r.E2EUS(), &r))
		}
	}
	sum.TTFT, sum.E2E = medianAndTail(ttft), medianAndTail(e2e)
	if nowUS > 0 {
		sum.OutputTokensPerS = new(float64(totals.OutputTokens) / float64(nowUS) * 1e6)
	}
	return sum
}

// medianAndTail fills in the percentiles by which runs are compared.
func medianAndTail(values []float64) model.Distribution {
	if len(values) == 0 {
		return model.Distribution{}
	}
	slices.Sort(values)
	return model.Distribution{P50: new(percentile.Of(values, 50)), P99: new(percentile.Of(values, 99))}
}
