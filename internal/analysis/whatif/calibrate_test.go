package whatif

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"batchscope/engine"
	"batchscope/internal/analysis/report"
	"batchscope/model"
)

// measuredServer returns Poisson traffic whose measurements were simulated
// under the true constants and then blurred by up to noise.
func measuredServer(t *testing.T, seed uint64, truth model.Settings, noise float64) *model.Scenario {
	t.Helper()
	return measuredServerSharing(t, seed, truth, noise, 0)
}

// measuredServerSharing is measuredServer for prompts that shared a prefix, of which the scenario says nothing.
func measuredServerSharing(t *testing.T, seed uint64, truth model.Settings, noise float64, shared int) *model.Scenario {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	s := &model.Scenario{Settings: truth}
	var all []model.Ref
	for i, now := 0, 0.0; i < 160; i++ {
		now += random.ExpFloat64() * 300_000
		s.Requests = append(s.Requests, model.Request{
			ID: strconv.Itoa(i), ArrivalUS: int64(now), Prompt: model.Unique(shared + 50 + random.IntN(3000)), MaxNewTokens: 20 + random.IntN(130),
		})
		all = append(all, model.Ref(i))
	}
	results, _, err := replayUntilEnded(withPrefix(s, shared), nil, all)
	if err != nil {
		t.Fatal(err)
	}
	blur := func(us int64) int64 { return int64(float64(us) * (1 + noise*(2*random.Float64()-1))) }
	for i, r := range results {
		ttft := blur(r.TTFTUS())
		s.Requests[i].Measured = &model.Measured{TTFTUS: ttft, E2EUS: ttft + blur(r.EndUS-r.FirstTokenUS), QueueUS: model.Never}
	}
	return s
}

func constants(compute, bandwidth, step, request string) model.Settings {
	return model.Settings{"compute_efficiency": compute, "bandwidth_efficiency": bandwidth, "step_overhead_us": step, "request_overhead_us": request,
		"roofline_version": "2"}
}

func TestCalibrateRecoversKnownConstantsFromAWrongStart(t *testing.T) {
	for seed, c := range []struct{ truth, start model.Settings }{
		{constants("0.45", "0.6", "3000", "60"), nil},
		{constants("0.9", "0.95", "400", "10"), constants("0.1", "0.2", "20000", "500")},
		{constants("0.3", "0.9", "6000", "150"), constants("1.5", "1.5", "0", "0")},
	} {
		t.Run(fmt.Sprint(c.truth), func(t *testing.T) {
			s := measuredServer(t, uint64(seed), c.truth, 0)
			s.Settings = c.start
			fit, err := Calibrate(s, nil)
			if err != nil {
				t.Fatal(err)
			}
			for key, value := range c.truth {
				want, _ := strconv.ParseFloat(value, 64)
				if got, _ := strconv.ParseFloat(fit.Settings[key], 64); math.Abs(got/want-1) > 0.05 {
					t.Errorf("%s = %v, want %v", key, got, want)
				}
			}
			if said := strings.Join(fit.Lines(), "\n"); fit.Before.Reproduced || !fit.After.Reproduced || !strings.Contains(said, "--step-overhead-us "+fit.Settings["step_overhead_us"]) {
				t.Error(said)
			}
		})
	}
}

func TestCalibrateFindsASharedPrefixOnlyWhereThereIsOne(t *testing.T) {
	for _, c := range []struct {
		shared, within int
		noise          float64
	}{{528, 0, 0}, {1600, 100, 0.05}, {0, 0, 0.05}} {
		s := measuredServerSharing(t, 3, constants("0.45", "0.6", "3000", "60"), c.noise, c.shared)
		s.Settings, s.NoPrefixData, s.Requests = nil, true, s.Requests[:60]
		fit, err := Calibrate(s, nil)
		if err != nil {
			t.Fatal(err)
		}
		named := strings.HasSuffix(fit.Flags(), fmt.Sprint("--shared-prefix ", fit.SharedPrefix))
		if off := fit.SharedPrefix - c.shared; off < -c.within || off > c.within || named != (c.shared > 0) {
			t.Errorf("the prompts shared %d tokens:\n%s", c.shared, strings.Join(fit.Lines(), "\n"))
		}
	}
}

func TestCalibrateKeepsTheRooflineThatWasCalibratedBefore(t *testing.T) {
	s := measuredServer(t, 1, model.Settings{"step_overhead_us": "2000"}, 0)
	s.Requests = s.Requests[:20]
	if fit, err := Calibrate(s, nil); err != nil || !strings.HasPrefix(fit.Flags(), "--roofline-version 1 ") {
		t.Errorf("%+v, %v", fit, err)
	}
}

func TestCalibrateCopesWithNoise(t *testing.T) {
	s := measuredServer(t, 7, constants("0.45", "0.6", "3000", "60"), 0.1)
	s.Settings = nil
	s.Requests[3].Prompt = model.Unique(model.MaxTokens) // one that is rejected must not stop the fit
	fit, err := Calibrate(s, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range fit.After.Rows {
		if strings.HasSuffix(row.Label, "p50") && math.Abs(row.Error) > 0.08 {
			t.Errorf("%s is off by %s under %s", row.Label, row.Change(), fit.Flags())
		}
	}
}

func TestCalibrateNeverSeesTheSecondHalf(t *testing.T) {
	s := measuredServer(t, 1, constants("0.5", "0.7", "2000", "40"), 0)
	s.Settings, s.Requests = nil, s.Requests[:40]
	honest, err := Calibrate(s, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range s.Requests[len(s.Requests)/2:] {
		r.Measured.E2EUS *= 3
	}
	slowed, err := Calibrate(s, nil)
	if err != nil {
		t.Fatal(err)
	}
	if said := strings.Join(slowed.Lines(), "\n"); slowed.Flags() != honest.Flags() || !strings.Contains(said, "does not reproduce") {
		t.Errorf("fitted %s, and with a slower second half:\n%s", honest.Flags(), said)
	}
}

func TestCalibrateRefusals(t *testing.T) {
	s := measuredServer(t, 1, nil, 0)
	if _, err := Calibrate(s, func(float64, int) bool { return false }); !errors.Is(err, engine.ErrInterrupted) {
		t.Errorf("interrupted: %v", err)
	}
	s.Settings = model.Settings{"max_model_len": "10"}
	if _, err := Calibrate(s, nil); err == nil || !strings.Contains(err.Error(), "do not finish") {
		t.Errorf("all rejected: %v", err)
	}
	s.Requests = s.Requests[:fewestMeasured-1]
	if _, err := Calibrate(s, nil); err == nil || !strings.Contains(err.Error(), "--save-detailed") {
		t.Errorf("too few: %v", err)
	}
}

func TestATinyErrorKeepsToItsColumn(t *testing.T) {
	fit := &report.Fit{Rows: []report.FitRow{{Label: "TPOT p50", MeasuredUS: 15_000, SimulatedUS: 15_001, Error: 1.0 / 15_000}}}
	if lines := (&Calibration{Before: fit, After: fit, Whole: fit}).Lines(); len(lines[2]) != len(lines[1]) {
		t.Errorf("got\n%s", strings.Join(lines, "\n"))
	}
}
