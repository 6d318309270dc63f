package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"batchscope/model"
)

// totalsOf gives a scenario as "requests prompt/output", with any limit on those in flight.
func totalsOf(s *model.Scenario) string {
	prompt, output := 0, 0
	for _, r := range s.Requests {
		prompt, output = prompt+r.Prompt.Len(), output+r.OutputLen()
	}
	totals := fmt.Sprintf("%d %d/%d", len(s.Requests), prompt, output)
	if last := s.Requests[len(s.Requests)-1]; last.MaxInFlight > 0 {
		totals += fmt.Sprintf(" of %d at %d", last.MaxInFlight, last.ArrivalUS)
	}
	return totals
}

func measuredOf(s *model.Scenario) string {
	var all []string
	for _, r := range s.Requests {
		if m := r.Measured; m != nil {
			all = append(all, fmt.Sprintf("%d/%d/%d", m.QueueUS, m.TTFTUS, m.E2EUS))
		}
	}
	return strings.Join(all, " ")
}

func TestFourToolsGiveTheSameTenRequests(t *testing.T) {
	for file, want := range map[string]string{
		"guidellm.json": "10 5337/60", "aiperf.jsonl": "10 5337/60", "litellm.json": "10 5337/60", "llmperf.json": "10 5337/60 of 1 at 0",
	} {
		s := mustLoad(t, "testdata/results/"+file)
		expect(t, file, totalsOf(s), want)
		var ttfts []int64
		for _, r := range s.Requests {
			ttfts = append(ttfts, r.Measured.TTFTUS)
		}
		slices.Sort(ttfts)
		expect(t, file+" TTFT p50", ttfts[4], 71_400)
		expect(t, file+" E2E", s.Requests[1].Measured.E2EUS, 143_800)
		if file != "llmperf.json" {
			expect(t, file+" arrival", s.Requests[1].ArrivalUS, 227_000)
		}
	}
	expect(t, "GuideLLM's model", mustLoad(t, "testdata/results/guidellm.json").Settings["model"], "Qwen/Qwen3-8B")
	expect(t, "LiteLLM's model", mustLoad(t, "testdata/results/litellm.json").Settings["model"], "Qwen/Qwen3-8B")
}

func TestInFlightKeepsMeasurementsThatHaveNoArrivals(t *testing.T) {
	expectNotice(t, mustLoad(t, "testdata/results/llmperf.json"), "--in-flight")
	s := loadText(t, fixture(t, "results/llmperf.json"), Options{InFlight: 5})
	expect(t, "load", totalsOf(s), "10 5337/60 of 5 at 0")
	expect(t, "measured", s.Requests[0].Measured.TTFTUS, 62_000)
}

func TestRowsOfOtherReleases(t *testing.T) {
	const perf = `{"start_time":%v,"end_time":%v,"request":"{}","response":"","info":%s,"error":%s}` + "\n"
	perfRows := func(info string) string {
		return fmt.Sprintf(perf, 499, 500, "{}", `{"error_type":"Timeout"}`) + fmt.Sprintf(perf, 500, 500.5, info, "null")
	}
	for name, c := range map[string]struct{ source, notice string }{
		"inference-perf 0.1": {perfRows(`{"input_tokens":9,"output_tokens":3,"output_token_times":[500.1,500.3,500.5]}`), "1 row with an error"},
		"inference-perf 0.5": {perfRows(`{"input_tokens":9,"response_info":{"output_tokens":3,"output_token_times":[500.1],"server_usage":null}}`), "1 row"},
		"inference-perf 0.6": {perfRows(`{"request_metrics":{"text":{"input_tokens":8}},"response_metrics":{"output_tokens":4,` +
			`"server_usage":{"prompt_tokens":9,"completion_tokens":3},"output_token_times":[500.1]}}`), "1 row"},
		"AIPerf, first cancelled": {`{"metadata":{"request_start_ns":1772442000000000000},"metrics":{},"error":{"code":499}}
			{"metadata":{"request_start_ns":1772442001000000000},"metrics":{"input_sequence_length":{"value":9},"output_token_count":{"value":3},` +
			`"ttft":{"value":100},"request_latency":{"value":500}}}`, "1 row with an error"},
		"GuideLLM 0.2": {`{"benchmarks":[{},{"args":{"strategy":{"type_":"constant","rate":2}},"worker":{"backend_model":"qwen3-8b"},
			"request_totals":{"successful":1,"errored":2},"requests":{"successful":[{"type_":"generative_text_response","prompt":"hi","output":"ho",
			"prompt_tokens":9,"output_tokens":3,"start_time":1772442000.5,"request_latency":0.5,"time_to_first_token_ms":100}]}}]}`, "2 errored requests"},
		"LiteLLM as CSV": {"request_id,startTime,endTime,completionStartTime,prompt_tokens,completion_tokens,cache_hit,status\n" +
			"a,2026-03-02 09:00:00,2026-03-02 09:00:00.5,2026-03-02 09:00:00.1,9,3,False,success\n" +
			"b,2026-03-02 09:00:01,2026-03-02 09:00:01.1,,9,3,True,success\nc,2026-03-02 09:00:02,,,9,3,,failure\n", "gateway's own cache"},
		"a page of LiteLLM's API": {`{"data":[{"startTime":1772442000,"completionStartTime":1772442000.1,"endTime":1772442000.5,
			"prompt_tokens":9,"completion_tokens":3,"model":"gpt-x"}],"total":1}`, `"gpt-x", which has no preset`},
	} {
		t.Run(name, func(t *testing.T) {
			s := loadText(t, c.source, Options{})
			expect(t, "requests", totalsOf(s)+" "+measuredOf(s), "1 9/3 -1/100000/500000")
			expectNotice(t, s, c.notice)
		})
	}
}

func TestAnyTableSuppliesLatencies(t *testing.T) {
	for _, c := range []struct {
		header, row, want, notice string
		opts                      Options
	}{
		{"TTFT (ms),latency_s,queue_time_us", "100,0.5,7", "7/100000/500000", "", Options{}},
		{"a,b,c", "100,500,7", "7000/100000/500000", "", Options{Columns: "ttft_ms=a,e2e_ms=b,queue_ms=c"}},
		{"a,b", "100,500", "-1/100000/500000", "unit of --time-unit", Options{Columns: "ttft=a,e2e=b", TimeUnit: "ms"}},
		{"a,b", "2.1,2.5", "-1/100000/500000", "", Options{Columns: "first_token=a,end=b"}},
		{"ttft,e2e_s", "100,0.5", "-1/-1/500000", "ttft has no time unit and is left out", Options{}},
		{"ttft_s,e2e_s", "soon,0.5", "-1/-1/500000", "left out a measured latency of 1 row", Options{}},
		{"ttft_s,e2e_s", "0.5,0.5", "-1/-1/500000", "came all at once", Options{}},
		{"ttft_us,recomputed_tokens,measured_ttft_us", "5,0,", "", "", Options{}},
	} {
		s := loadText(t, "arrival_s,isl,osl,"+c.header+"\n2,9,3,"+c.row+"\n", c.opts)
		expect(t, c.header, measuredOf(s), c.want)
		if c.notice != "" {
			expectNotice(t, s, c.notice)
		}
	}
	_, err := tryText("arrival_s,isl,osl,a\n0,9,3,100\n", Options{Columns: "ttft=a"})
	expectError(t, err, "line 2:…no time unit…--columns ttft_ms=a")
}

func TestClosedLoopsStayClosed(t *testing.T) {
	result := fixture(t, "results/closed-loop.json")
	for _, opts := range []Options{{}, {InFlight: 8}} {
		s := loadText(t, result, opts)
		expect(t, "load", totalsOf(s), "40 5120/640 of 8 at 0")
		expect(t, "measured", s.Requests[39].Measured.TTFTUS, 340_800)
		expectNotice(t, s, "closed loop")
	}
	expectNotice(t, loadText(t, result, Options{RateScale: 2}), "--rate-scale has no effect")
	// At 100 a second, the last 32 had to wait for a place.
	s := loadText(t, strings.Replace(result, `"inf"`, "100", 1), Options{})
	expect(t, "with a rate", totalsOf(s), fmt.Sprintf("40 5120/640 of 8 at %d", s.Requests[7].ArrivalUS+320_000))

	guide := fixture(t, "results/guidellm.json")
	for strategy, want := range map[string]string{`"concurrent", "streams": 4}`: " of 4 at 0", `"synchronous"}`: " of 1 at 0"} {
		expect(t, strategy, totalsOf(loadText(t, strings.Replace(guide, `"poisson"}`, strategy, 1), Options{})), "10 5337/60"+want)
	}

	var rows strings.Builder
	for i := range 12 {
		fmt.Fprintf(&rows, `{"start_time":%d.001,"end_time":%d,"request":"","info":{"input_tokens":9,"output_tokens":3}}`+"\n", i/3, i/3+1)
	}
	expect(t, "seen in the times", totalsOf(loadText(t, rows.String(), Options{})), "12 108/36 of 3 at 0")
}

func TestAGuideLLMSampleIsNamed(t *testing.T) {
	sample := strings.Replace(fixture(t, "results/guidellm.json"), `"successful": 10`, `"successful": 200`, 1)
	expectNotice(t, loadText(t, sample, Options{}), "only a sample of 10 of its 200 requests")
	means := `"metrics": {"prompt_token_count": {"successful": {"mean": 50}}, "output_token_count": {"successful": {"mean": 5}},`
	s := loadText(t, strings.Replace(sample, `"metrics": {`, means, 1), Options{})
	expect(t, "with means", totalsOf(s), "200 10000/1000")
	expectNotice(t, s, "made up")
}

func TestASecondGuideLLMReportIsNotPassedOver(t *testing.T) {
	_, err := tryText(strings.Repeat(fixture(t, "results/guidellm.json")+"\n", 2), Options{})
	expectError(t, err, "a second JSON document starts here")
}

func TestTotalsBecomeAMadeUpWorkload(t *testing.T) {
	const sglangTable = "============ Serving Benchmark Result ============\nBackend: sglang\nTraffic request rate:  inf\n" +
		"Max request concurrency:  %s\nSuccessful requests:  8\nTotal input tokens:  803\nTotal generated tokens:  80\n" +
		"Total generated tokens (retokenized):  77\nMean TTFT (ms):  12.5\n"
	two := fmt.Sprintf(sglangTable, "2") + fmt.Sprintf(sglangTable, "not set")
	for name, c := range map[string]struct {
		source, want, notice string
		opts                 Options
	}{
		"SGLang":        {fixture(t, "results/sglang-bench.jsonl"), "100 26497/6180 of 32 at 0", "TTFT 42.4 ms, TPOT 8.54 ms", Options{}},
		"vLLM, printed": {fixture(t, "results/bench-table.txt"), "30 480000/6000 of 1 at 0", "measured mean TTFT 3.35 s", Options{}},
		"no load given": {strings.Replace(fixture(t, "results/bench-table.txt"), "Maximum", "", 1), "30 480000/6000 of 1 at 0", "assumed", Options{}},
		"two tables":    {two, "8 803/80", "holds 2 benchmarks", Options{}},
		"the first":     {two, "8 803/80 of 2 at 0", "2 in flight", Options{Benchmark: 1}},
		"by a trace":    {`{"request_rate":"trace","duration":2,"completed":8,"total_input_tokens":80,"total_output_tokens":8}`, "8 80/8", "4 a second", Options{}},
		"AIPerf": {`{"request_count":{"avg":8},"input_sequence_length":{"avg":10.5},"output_sequence_length":{"avg":2},
			"input_config":{"loadgen":{"concurrency":4},"endpoint":{"model_names":["Qwen/Qwen3-8B"]}}}`, "8 84/16 of 4 at 0", "qwen3-8b", Options{}},
		"AIPerf, printed": {"┃ Metric ┃ avg ┃ min ┃\n│ Input Sequence Length │ 1,000.00 │ 1 │\n│ (tokens) │ │ │\n│ Output Sequence │ 5.00 │ 1 │\n" +
			"│ Length (tokens) │ │ │\n│ Request Latency (ms) │ 500 │ 1 │\n│ Request Throughput (requests/sec) │ 4.00 │ N/A │\n" +
			"│ Request Count (requests) │ 20.00 │ N/A │\n", "20 20000/100 of 2 at 0", "E2E 500 ms", Options{}},
		"inference-perf": {`{"load_summary":{"count":9,"requested_rate":3},"successes":{"count":8,"prompt_len":{"mean":10},"output_len":{"mean":2},
			"latency":{"time_to_first_token":{"mean":0.036}}},"failures":{"count":1}}`, "8 80/16", "TTFT 36 ms", Options{}},
		"llmperf": {`{"num_concurrent_requests":5,"results_number_input_tokens_mean":10,"results_number_output_tokens_mean":2,
			"results_num_completed_requests":8}`, "8 80/16 of 5 at 0", "5 in flight", Options{}},
	} {
		t.Run(name, func(t *testing.T) {
			s := loadText(t, c.source, c.opts)
			expect(t, "requests", totalsOf(s), c.want)
			expectNotice(t, s, "the workload is made up")
			expectNotice(t, s, c.notice)
		})
	}
	expect(t, "one at a time", mustLoad(t, "testdata/results/bench-table.txt").Requests[29].Measured.TTFTUS, 3_345_370)
	expect(t, "means of a crowd", measuredOf(mustLoad(t, "testdata/results/sglang-bench.jsonl")), "")
	server := mustLoad(t, "testdata/results/sglang-bench.jsonl").Settings
	expect(t, "SGLang's server", server["engine_type"]+" "+server["model"]+" "+server["num_gpu_blocks"], "sglang qwen2.5-3b 2301720")
	_, err := tryText(two, Options{Benchmark: 3})
	expectError(t, err, "holds only 2 benchmarks")
}

func TestAgentTraces(t *testing.T) {
	s := mustLoad(t, "testdata/results/agent-trace.json")
	expect(t, "requests", outline(s), "1@0 640/40, 2@9000000 768/40, 3@18000000 896/40, 4@27000000 1024/40")
	expect(t, "reused", shared(s, 0, 1)+shared(s, 1, 2)+shared(s, 2, 3), 2304)

	const session = `{"block_size":4,"hash_id_scope":"%s","requests":[{"t":0,"in":9,"out":1,"hash_ids":[1,2]},` +
		`{"t":5,"agent_id":"a","requests":[{"t":%d,"in":8,"out":1,"hash_ids":[1,7]}]}]}` + "\n"
	for scope, across := range map[string]int{"local": 0, "global": 8} {
		s = loadText(t, fmt.Sprintf(session, scope, 1)+fmt.Sprintf(session, scope, 7), Options{})
		expect(t, scope, outline(s), "1@0 9/1, 3@0 9/1, 2@6000000 8/1, 4@7000000 8/1")
		expect(t, scope+" sharing", [2]int{shared(s, 0, 1), shared(s, 0, 2)}, [2]int{across, 4})
	}
}

func TestBatchInput(t *testing.T) {
	s := mustLoad(t, "testdata/results/openai-batch.jsonl")
	last := s.Requests[len(s.Requests)-1]
	expect(t, "last", fmt.Sprint(len(s.Requests), last.ID, last.ArrivalUS, last.MaxNewTokens), "4job-30 64")
	if n := shared(s, 0, 3); n < 24 {
		t.Errorf("the calls share %d tokens, less than their system prompt", n)
	}
	expectNotice(t, s, "made up")
}

func TestTheModelThatAResultNames(t *testing.T) {
	for _, c := range []struct{ id, tokenizer, want, notice string }{
		{"prod", "prod", "", `"prod", which has no preset`},
		{"prod", "Qwen/Qwen3-8B", "Qwen/Qwen3-8B", "qwen3-8b, whose tokenizer the file names"},
		{"ours-70b", "Qwen/Qwen3-8B", "ours-70b", "timing the run as ours-70b"}, // which the run then refuses
		{"acme/ours\u00ad70b", "", "", "which has no preset"},                   // a soft hyphen, which no setting can hold
		{"qwen3-32b", "Qwen/Qwen3-8B", "qwen3-32b", "timing the run as qwen3-32b"},
	} {
		s := loadText(t, fmt.Sprintf(`{"model_id":%q,"tokenizer_id":%q,"input_lens":[9],"output_lens":[3]}`, c.id, c.tokenizer), Options{})
		expect(t, c.id, s.Settings["model"], c.want)
		expectNotice(t, s, c.notice)
	}
}

func TestABatchForAnUnknownModelIsNotTimedAsAnother(t *testing.T) {
	const call = `{"custom_id":"a","method":"POST","url":"/v1/completions","body":{"model":"acme/ours-70b","prompt":"hi"}}`
	expect(t, "model", loadText(t, call, Options{}).Settings["model"], "acme/ours-70b")
}
