package scenarios

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
)

func TestBadInputIsRefusedByCause(t *testing.T) {
	const (
		table    = "arrival_s,prompt_len,output_len\n0,8,2\n"
		mooncake = `{"timestamp":0,"input_length":8,"output_length":2,"hash_ids":[1],"session_id":"a","request_id":"r"}` + "\n"
		request  = "requests:\n  - {id: a, prompt_len: 8, max_new_tokens: 2}\n"
		lengths  = "  prompt_len: 8\n  output_len: 2\n"
	)
	workload, config := fixture(t, "project/workloads/small.jsonl"), fixture(t, "project/configs/small.json")
	for _, c := range []struct{ source, want string }{
		{" \n\n", "empty"},
		{"# nothing\n", "only comments"},
		{"hello", "line 1: not a format"},
		{"PK\x03\x04rest", "save the sheet as CSV"},
		{"\x00\x00\x00\x01binary", "binary data"},
		{gzipped(table)[:30], "gzip data is cut off"},
		{gzipped(table)[:10] + "garbage, garbage", "gzip data is damaged"},

		{"version: 3\nhologram: true\n", "line 1: this file is version 3…upgrade"},
		{"version: 1\nrequets: []\n", `line 2: unknown key "requets"; did you mean "requests"?`},
		{"verison: 1\nrequests: []\n", `line 1: unknown key "verison"; did you mean "version"?`},
		{"version: 1\nblock_size: 4\n", `line 2: block_size is a setting; put it under "engine"`},
		{"version: 1\nengine:\n  block_size: 4\n  max_num_seq: 2\n", "line 4:…max_num_seqs"},
		{"version: 1\nengine:\n  block_size: many\n", "line 3:…block_size"},
		{"version: 1\n---\nversion: 1\n", "line 3: a second YAML document"},
		{"version: 1\nrequests:\n  - {id: a\n", "line 3: not valid YAML"},
		{"version:\u00a01\nrequests: []\n", "line 1:…no-break space"},
		{"version: 1\nrequests:\n\u00a0\u00a0- {id: a, prompt: hi}\n", "line 3:…no-break space"},
		{"version: 1\nrequests: *gone\n", "line 2:…gone"},
		{"{\"version\": 1,\n \"requests\": [}", "line 2: not valid JSON"},
		{"{\"requests\": []}\n{\"requests\": []}", "line 2: a second JSON document"},
		{"{\"requests\": [],\n\"requests\": []}", "line 2: requests is given twice"},
		{"requests: 5", "requests must be a list, not 5"},
		{request + "  - {id: a, prompt_len: 8, max_new_tokens: 2}", `line 3: the id "a" is taken by the request at line 2`},
		{request + "  - prompt_len: 8\n    max_tokens: 2", `line 4: unknown key "max_tokens"…max_new_tokens`},
		{request + "  - {max_new_tokens: 2}", "line 3:…has no prompt"},
		{request + "  - {prompt_len: 2}", "line 3:…give max_new_tokens"},
		{request + "  - {prompt: hi, prompt_len: 2}", "prompt and prompt_len are both given"},
		{request + "  - {prompt_tokens: 8, max_new_tokens: 2}", "for a length, write prompt_len"},
		{request + "  - {prompt_tokens: [1, 2147483648], max_new_tokens: 2}", "line 3: prompt_tokens must be a whole number…2147483648"},
		{request + "  - {prompt_runs: [[0, 4]], max_new_tokens: 2}", "a named run is"},
		{request + "  - {prompt_len: -1, max_new_tokens: 2}", "prompt_len must be a whole number from 0…-1"},
		{request + "  - {prompt_len: 1.5, max_new_tokens: 2}", "not 1.5"},
		{request + "  - {arrival_us: -1, prompt_len: 1, max_new_tokens: 2}", "arrival_us must be whole microseconds"},
		{request + "  - {after: aa, prompt_len: 1, max_new_tokens: 2}", `line 3: after names "aa"…did you mean "a"?`},
		{request + "  - {id: b, after: b, prompt_len: 1, max_new_tokens: 2}", "line 3:…circle"},
		{request + "  - {continues: z, prompt_len: 1, max_new_tokens: 2}", "no request above"},
		{request + "events:\n  - {at_us: 5, cancel: nobody}", `line 4: cancel names "nobody"`},
		{request + "events:\n  - {cancel: a}", "line 4: at_us is missing"},
		{request + "events:\n  - {at_us: 5}", "does nothing"},
		{request + "events:\n  - {at_us: 5, set: {polcy: lpm}}", "line 4:…policy"},
		{request + "script:\n  stops:\n    - sai: Look.", `line 5: unknown key "sai"; did you mean "say"?`},
		{request + "timing: {type: external, command: rm}", "line 3:…command"},
		{request + "\x1b[2Jkey: 1", `unknown key "\x1b[2Jkey"`},
		{"generate:\n" + lengths, "never ends"},
		{"generate:\n  count: 2\n  arrivals: {type: poison, rate: 1}\n" + lengths, `line 3: unknown type "poison"; did you mean "poisson"?`},
		{"generate:\n  count: 2\n  arrivals: {type: poisson, rate: 0}\n" + lengths, "rate must be a number from"},
		{"generate:\n  count: 2\n  turns: {type: uniform, min: 5, max: 2}\n" + lengths, "max must be at least min"},
		{"generate:\n  count: 2\n  turns: {type: choice, values: [1, 2], weights: [1]}\n" + lengths, "weights must be 2 numbers"},

		{"timestamp,prompt_len,output_len\n0,8,2\n", "line 2:…no time unit…--time-unit"},
		{`{"time":5,"prompt_len":8,"output_len":2}`, "line 1:…--time-unit"},
		{"time,isl,osl\n1710460798,8,2\n5,8,2\n", "line 3:…--time-unit"},
		{"time,isl,osl\n01/02/2024 10:00,8,2\n02/02/2024 10:00,8,2\n", "line 2:…--date-order"},
		{"time_s;isl;osl\n0;8;2\n1,250;8;2\n", "line 3:…--decimal-mark"},
		{"time,isl,osl\n23:59:58,8,2\n00:00:01,8,2\n", "line 3:…midnight"},
		{"time,isl,osl\n24-03-14 10:00:00,8,2\n", "not a date"},
		{"time,isl,osl\n15:46.7,8,2\n", "lost its hour"},
		{"time,isl,osl\n2024-02-30 10:00:00,8,2\n", "not a date"},
		{"time_s,isl,osl\n2024-02-03 10:00:00,8,2\n5,8,2\n", "line 3:…same kind of time"},
		{"when,in,out\n0,8,2\n", `line 1: found no arrival time, prompt length, output length among "when", "in", "out"…--columns`},
		{"isl,osl\n8,2\n", "--request-rate"},
		{"0,8,2\n1,8,2\n", "no header…--columns"},
		{"time_s,input_tokens,prompt_tokens,osl\n0,8,9,2\n", "could be the prompt; choose with --columns prompt=NAME"},
		{table + "1,many,2\n", `line 3: prompt_len "many" is not a number`},
		{table + "1,-8,2\n", "line 3:…negative"},
		{table + "1,8.5,2\n", "line 3:…not a whole number"},
		{table + "1,8.125,2\n", "line 3:…not a whole number"},
		{table + "1,8", "line 3:…cut off"},
		{table + "1,1,200,2\n", "line 3: 4 cells under a header of 3"},
		{table + "1,\"8,2\n2,8,2\n", "line 3: not valid CSV"},
		{"arrival_s,prompt_len,output_len\n0,8,0\n", "no requests: skipped 1 row"},

		{mooncake + `{"timestamp":1,"input_length":600,"output_length":2,"hash_ids":[1]}`, "line 2: hash_ids covers 512 tokens…--trace-block-size"},
		{mooncake + `{"timestamp":1,"input_length":8,"hash_ids":[1]}`, "line 2: this row has no output length"},
		{mooncake + `{"input_length":8,"output_length":2,"hash_ids":[1]}`, "line 2: this row has no arrival time"},
		{mooncake + `{"timestamp":1,"output_length":2,"hash_ids":[1.5]}`, `line 2: hash_ids holds "1.5"`},
		{mooncake + `{"timestamp":1,"input_length":8,"output_len`, "line 2: the JSON is cut off"},
		{mooncake + `[5]`, "line 2: this must be an object"},
		{mooncake + `{"session_id":"a","delay":-1,"output_length":2,"hash_ids":[1]}`, "line 2:…negative"},
		{mooncake + `{"session_id":"b","delay":5,"output_length":2,"hash_ids":[1]}`, "line 2: the first turn"},
		{mooncake + `{"wait_for":["gone"],"output_length":2,"hash_ids":[1]}`, `line 2: wait_for names "gone"`},
		{mooncake + `{"request_id":"me","wait_for":["me"],"output_length":2,"hash_ids":[1]}`, "line 2:…circle"},
		{mooncake + `{"timestamp":1,"output_length":2,"hash_ids":[1],"output_token_ids":[4]}`, "line 2:…make them agree"},
		{`[{"conversations":[{"from":"human"}]}]`, "value is missing"},

		{strings.Replace(workload, `"r3"`, `"r2"`, 1), "line 2:…is taken at line 1"},
		{strings.Replace(workload, `: 12,`, `: 12.0,`, 1), "line 2: prompt_token_count must be a whole number"},
		{strings.Replace(workload, `7, 8, 9]`, `7]`, 1), "line 3:…make them agree"},
		{strings.Replace(workload, `"burst"`, `"bursts"`, 1), `line 2:…did you mean "burst"?`},
		{strings.Replace(workload, `9000`, `null`, 1), "deadline_us is null"},
		{strings.ReplaceAll(workload, `-v1`, `-v2`), `must be "serving-workload-v1"`},
		{strings.Replace(config, `"FcfsMixed"`, `"FCFS"`, 1), "line 6: scheduling_policy must be"},
		{strings.Replace(config, `"run_seed"`, `"run_sed"`, 1), `did you mean "run_seed"?`},
		{config, "the workload workloads/small.jsonl: no such file"},
		{strings.Replace(fixture(t, "workload.tsv"), "7,8,9\t", "7,8\t", 1), "line 3"},

		{`{"num_prompts":4,"mean_ttft_ms":5}`, "only totals…--save-detailed"},
		{`{"input_lens":[1,2],"output_lens":[1,2],"ttfts":[0.1]}`, "ttfts does not have 2 entries"},
		{`{"input_lens":[1],"output_lens":[0],"errors":["refused"]}`, "none of the benchmark's 1 request succeeded"},
		{`{"resourceSpans":[]}`, "no spans named llm_request…--otlp-traces-endpoint"},
		{"INFO 03-14 12:00:00 [loggers.py:123] Engine 000: Avg prompt throughput: 5.0 tokens/s, Running: 3 reqs, Waiting: 0 reqs\n", "vLLM log…--vllm-log…--save-detailed"},
		{"[14:03:07.512] | #   3 | elapsed=   1.25s | model=m | msgs=2\n", "--payload-output"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := tryText(c.source, Options{})
			expectError(t, err, "standard input: …"+c.want)
		})
	}
}

func TestMissingSources(t *testing.T) {
	for source, want := range map[string]string{
		"shared-promt":      `no such file or built-in scenario; did you mean "shared-prompt"?`,
		"testdata/azur.csv": `did you mean "testdata/azure.csv"?`,
		"nowhere/at/all":    "nowhere/at/all: no such file…batchscope list",
		"testdata":          "is a folder",
	} {
		_, err := Load(source, Options{})
		expectError(t, err, want)
	}
}

func TestLimits(t *testing.T) {
	aliases := "version: 1\nnotices:\n  - &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		aliases += fmt.Sprintf("  - &a%d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	const generate = "generate:\n  prompt_len: 8\n  output_len: 2\n"
	for _, c := range []struct{ name, source, want string }{
		{"aliases", aliases, "aliases expand to more than the limit"},
		{"JSON depth", `{"requests":` + strings.Repeat("[", 1_000_000), "limit of 64 levels"},
		{"JSON lines depth", fixture(t, "mooncake.jsonl") + strings.Repeat(`{"a":`, 100), "line 5: nested deeper"},
		{"YAML flow depth", "requests: " + strings.Repeat("[", 100_000), "limit of 64 levels"},
		{"YAML block depth", "requests:\n" + strings.Repeat("- ", 100_000), "limit of 64 levels"},
		{"YAML in one piece", "requests: [" + strings.Repeat("1,", 500_000) + "]", "write the file as JSON"},
		{"YAML anchors", "requests: " + strings.Repeat("&a ", 150_000), "write the file as JSON"},
		{"YAML gaps", "requests: [" + strings.Repeat("{a},", 100_000) + "]", "write the file as JSON"},
		{"YAML keys", "requests: {" + strings.Repeat("a: 1, ", 50_000) + "}", "keys side by side"},
		{"JSON keys", "{" + strings.Repeat(`"a":1,`, 50_000) + `"b":1}`, "keys side by side"},
		{"listed requests", `{"requests":[` + strings.Repeat("{},", 5_000_000) + "{}]}", "limit of 5 million requests"},
		{"YAML requests", "requests:\n" + strings.Repeat("-\n", 5_000_001), "limit of 5 million requests"},
		{"rows", "time_s,isl,osl\n" + strings.Repeat("1\n", 5_000_001), "limit of 5 million requests…--first"},
		{"an endless row", "time_s,isl,osl\n\"" + strings.Repeat(",", 9<<20), "line 2: no row ends"},
		{"count", generate + "  count: 1e30", "limit of 5 million requests"},
		{"duration", generate + "  duration_us: 100h\n  arrivals: {type: fixed, interval_us: 0}", "limit of 5 million requests"},
		{"agents", generate + "  count: 1\n  agents: {depth: 30, fanout: 1000}", "limit of 5 million requests"},
		{"turns", "generate: {count: 1, turns: 100, prompt_len: 1000000, output_len: 1}", "limit of 10 million tokens"},
		{"prompt", "requests: [{prompt_len: 10000001, max_new_tokens: 1}]", "limit of 10 million tokens"},
		{"output", "requests: [{prompt_len: 1, max_new_tokens: 99999999999999999999999}]", "limit of 10 million tokens"},
		{"runs", "requests: [{prompt_runs: [[a, 6000000], 6000000], max_new_tokens: 1}]", "limit of 10 million tokens"},
		{"a cell", "time_s,isl,osl\n0,1e400,2\n", "limit of 10 million tokens"},
		{"hash ids", `{"output_length":1,"hash_ids":[` + strings.Repeat("1,", 20_000) + "1]}", "limit of 10 million tokens"},
		{"time", "time_s,isl,osl\n1e300,8,2\n", "centuries"},
	} {
		t.Run(c.name, func(t *testing.T) { expectCheapRefusal(t, strings.NewReader(c.source), c.want) })
	}
}

func TestGzipBombs(t *testing.T) {
	bomb := func(start, filling string, mebibytes int) io.Reader {
		return strings.NewReader(gzipped(start) + strings.Repeat(gzipped(strings.Repeat(filling, 1<<20/len(filling))), mebibytes))
	}
	expectCheapRefusal(t, bomb("\n\n", "a", 257), "line 3: longer than the limit of 256 MiB")
	expectCheapRefusal(t, bomb("{\"requests\": [\n", "\n", 257), "limit of 256 MiB in one YAML or JSON document")
	if !testing.Short() {
		expectCheapRefusal(t, bomb("time_s,isl,osl\n", "\n", 2049), "limit of 2 GiB")
	}
}

// expectCheapRefusal counts all that is allocated, which is more than is ever in use.
func expectCheapRefusal(t *testing.T, source io.Reader, want string) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Load("-", Options{Stdin: source})
	runtime.ReadMemStats(&after)
	expectError(t, err, want)
	if mebibytes := (after.TotalAlloc - before.TotalAlloc) >> 20; mebibytes > 512 {
		t.Errorf("refusing it took %d MiB", mebibytes)
	}
}
