// Package measured reads what servers and benchmark clients record about real
// requests: their lengths and times, and the latencies that they met.
package measured

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"batchscope/internal/config/hardware"
	"batchscope/internal/config/importers"
	"batchscope/internal/config/settings"
	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
)

// RefuseLog explains why a log that starts like this is no source, if it is one.
func RefuseLog(head string) error {
	const vLLMLines = `Avg prompt throughput|vLLM API server version|non-default args|GPU KV cache size|` +
		`(INFO|WARNING)\S* \S*\d\d-\d\d \d\d:\d\d:\d\d`
	switch {
	case strings.Contains(head, "guidellm_version:"), strings.Contains(head, "type_: generative_benchmark"):
		return errors.New("this is a GuideLLM report in YAML; give the same report in JSON")
	case regexp.MustCompile(`server_args=|max_total_num_tokens=|(Prefill|Decode) batch\b`).MatchString(head):
		return errors.New("this is an SGLang log, which has settings but no requests; give it as --server-log beside a source. " +
			`To capture the traffic, run "sglang.bench_serving --output-details" and give its JSON lines`)
	case regexp.MustCompile(vLLMLines).MatchString(head):
		return errors.New("this is a vLLM log, which has settings and ten-second averages but no requests; " +
			"give it as --server-log (or --vllm-log) beside a source. " +
			`To capture the traffic, run "vllm bench serve --save-result --save-detailed" and give its JSON file, ` +
			`or start the server with --otlp-traces-endpoint and give the spans that a collector's file exporter writes`)
	case regexp.MustCompile(`(?m)^\[[\d:.]+\] \| # *\d+ \| elapsed=`).MatchString(head):
		return errors.New("this is a server's request log, which has no prompts; give the file that its --payload-output wrote")
	}
	return nil
}

// choose returns the index of the benchmark to read among n, and a notice if there
// was a choice. wanted is the value of --benchmark, and 0 means the last.
func choose(n, wanted int) (index int, notices []string, err error) {
	switch {
	case wanted > n:
		return 0, nil, fmt.Errorf("--benchmark is %d, but it holds only %s", wanted, textfile.Count(n, "benchmark"))
	case wanted > 0:
		return wanted - 1, nil, nil
	case n > 1:
		notices = []string{fmt.Sprintf("the file holds %d benchmarks, and this is the last; --benchmark N picks another", n)}
	}
	return n - 1, notices, nil
}

// maxSeconds is the longest time that is read.
const maxSeconds = reshape.LatestUS / 1e6

// seconds returns a time in microseconds, or Never if it is not given.
func seconds(v jsonyaml.Value) int64 {
	if !v.Given() || v.NotFinite() {
		return model.Never
	}
	return int64(math.Round(v.Float(0, maxSeconds) * 1e6))
}

// firstGiven returns the value under the first of some paths, parted by bars, that has one.
// Of a list it returns the first item.
func firstGiven(root jsonyaml.Value, paths string) jsonyaml.Value {
	for path := range strings.SplitSeq(paths, "|") {
		for v := range root.At(path).OneOrMore() {
			if path != "" && v.Given() && !v.IsObject() {
				return v
			}
			break
		}
	}
	return root.Absent(paths)
}

// adoptModel times the run as the model that a benchmark names. A Hugging Face id,
// a path or a name with a size in it is adopted even if nothing is known of it, so
// that the run is refused unless --model replaces it. Any other unknown name is only
// a server's alias, behind which the benchmark's tokenizer may show the model.
func adoptModel(s *model.Scenario, id, tokenizer string) {
	if !strings.Contains(id, "/") && !hardware.StatesSize(id) || !canNameModel(id) {
		_, known := hardware.FindModel(id)
		if behind, ok := hardware.FindModel(tokenizer); ok && !known && canNameModel(tokenizer) {
			setModel(s, tokenizer, behind.Name+", whose tokenizer")
			return
		}
		AdoptPreset(s, id)
		return
	}
	preset, _ := hardware.FindModel(id)
	setModel(s, id, cmp.Or(preset.Name, id)+", which")
	if shape, err := importers.ReadModel(s.Settings); err == nil { // a config.json that cannot be read leaves the name
		s.Settings = shape
	}
}

// canNameModel reports whether a name from a file can be the model setting, and so be saved and read back.
func canNameModel(id string) bool {
	const longest = 200
	_, err := settings.Normalize(model.Settings{"model": id})
	return err == nil && len(id) <= longest
}

// AdoptPreset times the run as the model that a source names, if it names just
// one and that has a preset. A gateway's names may have a provider in front. As in
// adoptModel, a name with a size is adopted without a preset too.
func AdoptPreset(s *model.Scenario, names ...string) {
	if len(names) == 0 || names[0] == "" {
		return
	}
	for id, more := names[0], len(names) == 1 && canNameModel(names[0]); more; _, id, more = strings.Cut(id, "/") {
		if preset, ok := hardware.FindBase(id); ok && strings.Count(id, "/") <= 1 {
			setModel(s, id, preset.Name+", which")
			return
		}
	}
	if id := names[0]; len(names) == 1 && canNameModel(id) && hardware.StatesSize(id) {
		adoptModel(s, id, "")
		return
	}
	what := "the model " + textfile.Quote(names[0]) + ", which has no preset"
	if len(names) > 1 {
		what = "several models, such as " + textfile.Quote(names[0]) + " and " + textfile.Quote(names[1])
	}
	s.Notices = append(s.Notices, fmt.Sprintf("the file names %s, so the run is timed as %s "+
		"unless --model or the server's own settings say otherwise", what, hardware.DefaultModel))
}

func setModel(s *model.Scenario, id, shown string) {
	if s.Settings == nil {
		s.Settings = model.Settings{}
	}
	s.Settings["model"] = strings.Clone(id)
	s.Notices = append(s.Notices, fmt.Sprintf("timing the run as %s the file names, unless --model says otherwise", shown))
}
