package whatif

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/settings"
	"batchscope/model"
)

// fewestMeasured leaves each half about as many figures as there are constants to fit.
const fewestMeasured = 8

// Calibration is the roofline fitted to a server's own measurements.
type Calibration struct {
	// Settings holds the fitted constants, to be merged into the scenario's.
	Settings model.Settings
	// SharedPrefix is the number of tokens that the prompts were found to share, or 0.
	SharedPrefix int
	// Fitted counts the first half of the measured requests, which the fit saw.
	Fitted int
	// Before and After compare the second half with its measurements, under the
	// starting and the fitted constants.
	Before, After *report.Fit
	// Whole compares all measured requests. It gives the verdict, as it does for a run that is not calibrated.
	Whole *report.Fit
}

// Calibrate fits the roofline's constants to the first half of the measured
// requests by replaying the workload, and tries them on the second half. If the
// source does not say what its prompts share, it fits a shared prefix too.
func Calibrate(s *model.Scenario, progress Progress) (*Calibration, error) {
	measured := measuredRefs(s)
	if len(measured) < fewestMeasured {
		return nil, fmt.Errorf("--calibrate needs %d or more requests with measured latencies and this source has %d: "+
			"give it the result of `vllm bench serve --save-result --save-detailed`, or OTLP spans", fewestMeasured, len(measured))
	}
	f, err := newServerFit(s, measured)
	if err != nil {
		return nil, err
	}
	c, heldOut := &Calibration{Fitted: f.fitted}, measured[f.fitted:]
	if c.Before, err = compareMeasured(f.scenario, nil, heldOut); err != nil {
		return nil, err
	}
	best, err := f.fit(progress)
	if err != nil {
		return nil, err
	}
	c.Settings, c.SharedPrefix = best.constants, best.tokens
	c.Settings["timing"], c.Settings["roofline_version"] = string(model.Roofline), f.scenario.Settings["roofline_version"]
	s = withPrefix(f.scenario, c.SharedPrefix)
	if c.After, err = compareMeasured(s, c.Settings, heldOut); err != nil {
		return nil, err
	}
	if c.Whole, err = compareMeasured(s, c.Settings, measured); err != nil {
		return nil, err
	}
	c.After.Reproduced = c.Whole.Reproduced
	return c, nil
}

// Apply gives a scenario what was fitted.
func (c *Calibration) Apply(s *model.Scenario) (err error) {
	*s = *withPrefix(s, c.SharedPrefix)
	s.Settings, err = settings.Merge(s.Settings, c.Settings)
	return err
}

// measuredRefs returns the requests that carry a measurement, by arrival.
func measuredRefs(s *model.Scenario) []model.Ref {
	var refs []model.Ref
	for i := range s.Requests {
		if m := s.Requests[i].Measured; m != nil && (m.TTFTUS > 0 || m.E2EUS > 0) {
			refs = append(refs, model.Ref(i))
		}
	}
	slices.SortStableFunc(refs, func(a, b model.Ref) int { return cmp.Compare(s.Requests[a].ArrivalUS, s.Requests[b].ArrivalUS) })
	return refs
}

func compareMeasured(s *model.Scenario, constants model.Settings, refs []model.Ref) (*report.Fit, error) {
	results, roster, err := replayUntilEnded(s, constants, refs)
	if err != nil {
		return nil, err
	}
	return report.Measured(roster, results), nil
}

// latencyErrors returns the errors of the results' first tokens and those of
// their remaining tokens, NaN where there is nothing to compare.
func latencyErrors(s *model.Scenario, results []model.Result) [][]float64 {
	// A measured TTFT includes tokenizing, the network and the luck of arriving
	// early or late in a step, none of which says anything of the GPU. Adding
	// this to both sides keeps a short TTFT from counting for much.
	const frontEndUS = 100_000
	first, rest := make([]float64, len(results)), make([]float64, len(results))
	for i := range results {
		r := &results[i]
		first[i], rest[i] = math.NaN(), math.NaN()
		if r.State != model.Finished || r.FirstTokenUS == model.Never {
			continue
		}
		m := s.Requests[r.Ref].Measured
		if m.TTFTUS <= 0 {
			rest[i] = logRatio(r.E2EUS()+frontEndUS, m.E2EUS+frontEndUS)
			continue
		}
		first[i] = logRatio(r.TTFTUS()+frontEndUS, m.TTFTUS+frontEndUS)
		if r.Generated > 1 && m.E2EUS > m.TTFTUS {
			rest[i] = logRatio(max(1, r.EndUS-r.FirstTokenUS), m.E2EUS-m.TTFTUS)
		}
	}
	return [][]float64{first, rest}
}

func logRatio(a, b int64) float64 { return math.Log(float64(a) / float64(b)) }

// Flags spells the fitted constants as they can be pasted into a later command.
func (c *Calibration) Flags() string {
	flags := []string{"--roofline-version " + c.Settings["roofline_version"]}
	for _, k := range serverConstants() {
		flags = append(flags, report.Flag(k.key)+" "+c.Settings[k.key])
	}
	if c.SharedPrefix > 0 {
		flags = append(flags, fmt.Sprint("--shared-prefix ", c.SharedPrefix))
	}
	return strings.Join(flags, " ")
}

// Lines says how well the fit holds on the requests that it did not see, and
// how to reuse it.
func (c *Calibration) Lines() []string {
	const row = "  %-9s %10s %10s %7s %8s"
	lines := []string{
		fmt.Sprintf("Calibrated the roofline on the first %d measured requests. On the other %d:", c.Fitted, c.After.Requests),
		fmt.Sprintf(row, "", "measured", "simulated", "error", "before"),
	}
	for _, r := range c.After.Rows {
		before := ""
		if i := slices.IndexFunc(c.Before.Rows, func(b report.FitRow) bool { return b.Label == r.Label }); i >= 0 {
			before = briefError(c.Before.Rows[i])
		}
		lines = append(lines, fmt.Sprintf(row, r.Label, report.Duration(r.MeasuredUS), report.Duration(r.SimulatedUS), briefError(r), before))
	}
	if c.SharedPrefix > 0 {
		lines = append(lines,
			fmt.Sprintf("The latencies fit best if the prompts share their first %d tokens, so the run assumes that.", c.SharedPrefix))
	}
	lines = append(lines, fmt.Sprintf("Over all %d: %s", c.Whole.Requests, c.Whole.Verdict()))
	for _, key := range []string{"compute_efficiency", "bandwidth_efficiency"} {
		if share, _ := strconv.ParseFloat(c.Settings[key], 64); share > 1 || share < 0.2 {
			lines = append(lines, "An efficiency above 1 or below 0.2 is not physical: check --model, --gpu, --tp and --dtype, "+
				"and whether the server had cache hits (--shared-prefix).")
			break
		}
	}
	return append(lines, "To reuse the fit, add: "+c.Flags())
}

// briefError spells a row's error for a narrow column, where words would not fit.
func briefError(r report.FitRow) string {
	if math.Abs(r.Error) < 0.0005 {
		return report.Percent(math.Abs(r.Error))
	}
	return r.Change()
}
