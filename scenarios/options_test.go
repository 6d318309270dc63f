package scenarios

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestOptionsReshapeATrace(t *testing.T) {
	for _, c := range []struct {
		file string
		opts Options
		want string
	}{
		{"vidur.csv", Options{First: 2}, "1@0 1200/40, 2@750000 85/7"},
		{"vidur.csv", Options{First: 99}, fourRows},
		{"vidur.csv", Options{Window: "750ms:13.000001"}, "2@0 85/7, 3@2375000 2048/1500"},
		{"vidur.csv", Options{Window: "1s:", First: 1}, "3@0 2048/1500"},
		{"vidur.csv", Options{Window: "1"}, "1@0 1200/40, 2@750000 85/7"},
		{"vidur.csv", Options{Window: ":4s", RateScale: 2}, "1@0 1200/40, 2@375000 85/7, 3@1562500 2048/1500"},
		{"vidur.csv", Options{First: 3, InFlight: 2}, "1@0 1200/40 of 2, 2@0 85/7 of 2, 3@0 2048/1500 of 2"},
		{"sessions.jsonl", Options{First: 3}, "1@0 600/10, 3@0 100/20 after 1+250000, 2@50500 512/5"},
		{"sessions.jsonl", Options{Window: "10ms:"}, "2@0 512/5, 4@0 512/6 after 2+300000"},
		{"agents.jsonl", Options{InFlight: 1}, "plan@0 512/3 of 1, search@0 700/8 after plan+50000, answer@0 900/9 after plan&search+0"},
		{"sharegpt.json", Options{First: 1}, "tea.1@0 18/5"},
	} {
		expect(t, fmt.Sprintf("%s %+v", c.file, c.opts), outline(loadText(t, fixture(t, c.file), c.opts)), c.want)
	}
}

func TestOptionsReshapeAScenario(t *testing.T) {
	s := loadText(t, fixture(t, "scenario.yaml"), Options{First: 1, RateScale: 0.5, TimeUnit: "s"})
	expect(t, "requests", outline(s), "text@0 2/2")
	expect(t, "the flush and the setting", fmt.Sprint(len(s.Commands), s.Commands[0].AtUS), "2 8000")
	expectNotice(t, s, "--time-unit had no effect")
}

func TestALongTraceIsNarrowedAsItIsRead(t *testing.T) {
	var long strings.Builder
	long.WriteString("arrival_ms,isl,osl\n")
	for i := range 120_000 { // the last row is the earliest, and the rest come in pairs
		fmt.Fprintf(&long, "%d,8,2\n", (i/2+5)*min(1, 119_999-i))
	}
	expect(t, "first", outline(loadText(t, long.String(), Options{First: 2})), "120000@0 8/2, 1@5000 8/2")
	expect(t, "window", outline(loadText(t, long.String(), Options{Window: "105ms:107ms", First: 3})), "201@0 8/2, 202@0 8/2, 203@1000 8/2")
	_, err := tryText(long.String(), Options{Window: "1h:"})
	expectError(t, err, "the last arrives at 1m0.004s")
}

func TestAWindowOfALongTraceKeepsNoTurnWithoutThoseBeforeIt(t *testing.T) {
	source := "arrival_s,isl,osl,user\n0,8,2,ann\n5,8,2,ann\n6,9,2,bob\n" + strings.Repeat("20,8,2,\n", 100_000)
	expect(t, "kept", outline(loadText(t, source, Options{Columns: "session=user", Window: "4s:10s"})), "3@0 9/2")
}

func TestRequestRateMakesUpArrivals(t *testing.T) {
	s := loadText(t, "isl,osl\n"+strings.Repeat("8,2\n", 4001), Options{RequestRate: 100})
	if seconds := float64(s.Requests[4000].ArrivalUS) / 1e6; math.Abs(seconds-40) > 2 {
		t.Errorf("4000 gaps at 100 a second took %v s", seconds)
	}
	s = loadText(t, fixture(t, "bench.json"), Options{RequestRate: 1})
	expect(t, "measurements", s.Requests[0].Measured, nil)
	expectNotice(t, s, "measured latencies are left out")
}

func TestSharedPrefix(t *testing.T) {
	s := loadText(t, fixture(t, "azure.csv"), Options{SharedPrefix: 100})
	expect(t, "requests", outline(s), fourRows)
	expect(t, "shared", [2]int{shared(s, 0, 2), shared(s, 0, 1)}, [2]int{100, 85})
	expect(t, "no prefix data", s.NoPrefixData, false)
	expectNotice(t, loadText(t, fixture(t, "mooncake.jsonl"), Options{SharedPrefix: 100}), "has no effect")
}

func TestBadOptions(t *testing.T) {
	for want, opts := range map[string]Options{
		"--first must be above 0":          {First: -1},
		"--rate-scale must be above 0":     {RateScale: math.NaN()},
		"--shared-prefix must be at most":  {SharedPrefix: 1 << 30},
		"give only one":                    {RateScale: 2, InFlight: 3},
		"would take centuries":             {RateScale: 1e-300},
		"--window takes two times":         {Window: "noon:"},
		"must end after it starts":         {Window: "5m:1m"},
		"the last arrives at 13s":          {Window: "1m:2m"},
		"--time-unit takes":                {TimeUnit: "fortnights"},
		"--session-turns takes whole or":   {SessionTurns: "half"},
		`did you mean "arrival"?`:          {Columns: "arival=x"},
		"--columns takes pairs":            {Columns: "a,b,c"},
		`--columns names "x", which is no`: {Columns: "arrival=x"},
	} {
		_, err := tryText(fixture(t, "vidur.csv"), opts)
		expectError(t, err, want)
	}
}
