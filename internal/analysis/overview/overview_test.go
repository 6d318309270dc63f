package overview

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	"batchscope/engine"
	"batchscope/model"
	"batchscope/scenarios"
)

func compute(t testing.TB, s *model.Scenario) *Run {
	t.Helper()
	r, err := Compute(t.Context(), s, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func builtIn(t *testing.T, name string) *model.Scenario {
	t.Helper()
	s, err := scenarios.Load(name, scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// steady returns Poisson arrivals at four slots, which serve 20 requests a second.
func steady(requests int, perSecond float64) *model.Scenario {
	s := &model.Scenario{Settings: model.Settings{"max_num_seqs": "4", "timing": "linear", "batch_base_us": "10000"}}
	random, atUS := rand.New(rand.NewPCG(1, 2)), 0.0
	for i := range requests {
		s.Requests = append(s.Requests, model.Request{ID: strconv.Itoa(i), ArrivalUS: int64(atUS), Prompt: model.Unique(100), MaxNewTokens: 20})
		atUS += random.ExpFloat64() / perSecond * 1e6
	}
	return s
}

func TestColumnsAddUpToTheSummary(t *testing.T) {
	all := []*model.Scenario{steady(2000, 15)}
	for _, entry := range scenarios.BuiltIn() {
		all = append(all, builtIn(t, entry.Name))
	}
	for _, s := range all {
		want, err := engine.Run(s, nil)
		if err != nil {
			t.Fatal(err)
		}
		r := compute(t, s)
		if r.Steps != want.Steps || r.EndUS != want.MakespanUS || len(r.whole.buckets) > maxBuckets {
			t.Errorf("%s: %d steps to %d in %d buckets, want %d to %d", s.Name, r.Steps, r.EndUS, len(r.whole.buckets), want.Steps, want.MakespanUS)
		}
		for _, n := range []int{1, 7, 200} {
			arrivals, preemptions, slotWaitUS := 0, 0, 0.0
			for _, c := range r.Columns(0, r.EndUS, n) {
				arrivals, preemptions = arrivals+c.Arrivals, preemptions+c.Preemptions
				slotWaitUS += c.Queue[model.SeqLimit] * float64(c.ToUS-c.FromUS)
			}
			if arrivals < want.Completed || arrivals > want.Requests || preemptions != want.Preemptions ||
				math.Abs(slotWaitUS-float64(want.WaitUS["seq_limit"])) > 1 {
				t.Errorf("%s in %d columns: %d arrivals, %d preemptions and %f us for a slot; want %+v", s.Name, n, arrivals,
					preemptions, slotWaitUS, want)
			}
		}
		if want.Completed < want.Requests {
			continue // the summary leaves out the latencies of the others
		}
		c := r.Columns(0, r.EndUS, 1)[0]
		for _, figure := range []struct {
			got  int64
			want *float64
		}{{c.TTFT.P50, want.TTFT.P50}, {c.TTFT.P99, want.TTFT.P99}, {c.ITL.P50, want.ITL.P50}, {c.ITL.P99, want.ITL.P99}} {
			if got := float64(figure.got); figure.want != nil && (got < *figure.want || got > *figure.want*1.0625) {
				t.Errorf("%s: a percentile is %v, want %v", s.Name, got, *figure.want)
			}
		}
		if want.HitRate != nil && c.HitRate != *want.HitRate {
			t.Errorf("%s: the hit rate is %v, want %v", s.Name, c.HitRate, *want.HitRate)
		}
	}
}

func TestSkippingQuietStepsKeepsThePicture(t *testing.T) {
	for _, named := range []model.Settings{
		{"timing": "roofline"},
		{"timing": "roofline", "vllm_rules": "0.27", "num_gpu_blocks": "60"},
		{"timing": "roofline", "engine_type": "sglang"},
	} {
		s := steady(600, 3)
		maps.Copy(s.Settings, named)
		delete(s.Settings, "batch_base_us")
		for i := range s.Requests {
			s.Requests[i].MaxNewTokens = 50 + i%7*50
		}
		e, err := engine.New(s)
		if err != nil {
			t.Fatal(err)
		}
		c := NewCollector()
		for step := e.Step(); step != nil; step = e.Step() {
			c.Add(step, e)
		}
		stepped, leapt := c.Run(), compute(t, s)
		near := func(got, want, slack float64) bool { return math.Abs(got-want) <= 0.03*want+slack }
		want := stepped.Columns(0, stepped.EndUS, 40)
		for i, got := range leapt.Columns(0, leapt.EndUS, 40) {
			if w := want[i]; got.TTFT != w.TTFT || got.Arrivals != w.Arrivals || !near(float64(got.LastStep), float64(w.LastStep), 1) ||
				!near(got.Waiting, w.Waiting, 0.02) || !near(got.KVUse, w.KVUse, 0.03) ||
				!near(float64(got.ITL.P50), float64(w.ITL.P50), 0) || !near(float64(got.ITL.Max), float64(w.ITL.Max), 0) {
				t.Fatalf("%v: got\n%+v, want\n%+v", named, got, w)
			}
		}
		if !reflect.DeepEqual(leapt.Overload, stepped.Overload) {
			t.Errorf("%v: got %+v, want %+v", named, leapt.Overload, stepped.Overload)
		}
	}
}

func TestZoomResolvesSingleSteps(t *testing.T) {
	s := steady(2000, 15)
	e, _ := engine.New(s)
	var step model.Step
	for step.Index < 9000 {
		step = *e.Step()
	}
	r, from, to := compute(t, s), step.EndUS-100_000, step.EndUS+100_000
	if r.Resolves(from, to, 100) || !r.Resolves(0, r.EndUS, 200) {
		t.Fatal("it should resolve the whole run, and not 20 steps of it")
	}
	for range 2 { // the second goes back by a checkpoint
		zoomed, err := r.Zoom(t.Context(), from, to)
		if err != nil || !zoomed.Resolves(from, to, 100) {
			t.Fatalf("it is still not resolved: %v", err)
		}
		c := zoomed.Columns(step.StartUS, step.EndUS, 1)[0]
		if c.FirstStep != 9000 || c.LastStep != 9000 || c.Arrivals != len(step.Arrived) || c.ITL.Max != step.ITLUS {
			t.Errorf("got %+v for %+v", c, step)
		}
		if zoomed.StepAt(step.EndUS) != 9000 || zoomed.StepAt(step.EndUS-1) != 8999 {
			t.Errorf("step 9000 ends at %d, and that is step %d", step.EndUS, zoomed.StepAt(step.EndUS))
		}
	}
}

func TestALiveRunsOverviewHoldsStill(t *testing.T) {
	live, err := engine.NewLive(steady(2000, 15))
	if err != nil {
		t.Fatal(err)
	}
	c := NewCollector()
	var early *Run
	var columns []Column
	for step := live.Advance(math.MaxInt64); step != nil; step = live.Advance(math.MaxInt64) {
		if c.Add(step, live); step.Index == 5000 {
			early = c.Run()
			columns = early.Columns(0, early.EndUS, 50)
		}
	}
	if !reflect.DeepEqual(columns, early.Columns(0, early.EndUS, 50)) || c.Run().Steps <= early.Steps {
		t.Error("later steps changed an overview that was handed out")
	}
}

func TestComputeCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Compute(ctx, steady(500, 15), func(float64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEpisodesTellTheirCause(t *testing.T) {
	burst, long := steady(1000, 4), steady(1000, 4)
	long.Settings["max_num_seqs"], long.Settings["max_num_batched_tokens"] = "64", "64"
	for i := range 100 {
		burst.Requests[i+500].ArrivalUS = 125e6 + int64(i)*1000
	}
	for i := range 3 {
		long.Requests[i+500].Prompt = model.Unique(8000)
	}
	for _, c := range []struct {
		scenario *model.Scenario
		want     string
	}{
		{burst, "2:04 to 2:09: up to 96 wait for a sequence slot, after 100 requests arrived in 861 ms, 28.9 times the run's mean rate."},
		{long, "2:01 to 2:05: up to 16 wait for the token budget, after 3 prompts of over 7,500 tokens."},
		{steady(1000, 40), "750 ms to 48.6 s: up to 500 wait for a sequence slot, because 40.1 requests/s arrive and 20 are served."},
		{builtIn(t, "q06-frozen-stream"),
			"53.2 ms to 192 ms: tokens come up to 138 ms apart, against the usual 10 ms, while one step computes 128 prompt tokens."},
	} {
		if got := compute(t, c.scenario).Episodes(); len(got) == 0 || got[0].Sentence != c.want {
			t.Errorf("got %+v, want %q first", got, c.want)
		}
	}
	if got := compute(t, steady(3, 0.01)).Episodes(); len(got) > 0 {
		t.Errorf("an idle server has episodes: %+v", got)
	}
}

func TestWhatIsSaidToCopeWithAnOverloadDoes(t *testing.T) {
	o := compute(t, steady(1000, 50)).Overload
	if o == nil || math.Abs(o.OfferedPerS-50) > 3 || math.Abs(o.ServedPerS-20) > 0.5 {
		t.Fatalf("got %+v, want 50 offered and 20 served", o)
	}
	spread, atOnce, closed, impatient := steady(1000, 50), steady(1000, 1e5), steady(1000, 1e9), steady(1000, 50)
	spread.Settings["workers"] = strconv.Itoa(o.WorkersNeeded(1))
	for i := range closed.Requests {
		closed.Requests[i].MaxInFlight, impatient.Requests[i].CancelAfterUS = 100, new(int64(2e6))
	}
	for name, s := range map[string]*model.Scenario{
		"less traffic": steady(1000, 50*o.Share()), "more workers": spread, "one burst": atOnce, "a closed loop": closed,
	} {
		if o := compute(t, s).Overload; o != nil {
			t.Errorf("%s is overloaded: %+v", name, o)
		}
	}
	if compute(t, impatient).Overload == nil {
		t.Error("clients that hang up hide the overload")
	}
}

func TestRequestsThatShareASlotKeepTheirLastTokens(t *testing.T) {
	var l lastTokens
	other := model.Ref(len(l.table))
	got := []int64{l.swap(0, 10), l.swap(other, 11), l.swap(0, 20), l.swap(other, 21)}
	l.forget(0)
	l.forget(other)
	if want := []int64{model.Never, model.Never, 10, 11}; !reflect.DeepEqual(got, want) || len(l.displaced) > 0 {
		t.Errorf("got %v, and %v left", got, l.displaced)
	}
}

func BenchmarkColumns(b *testing.B) {
	r := compute(b, steady(20_000, 15))
	for b.Loop() {
		r.Columns(0, r.EndUS, 190)
	}
}
