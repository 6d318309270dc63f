package measured

import (
	"cmp"
	"fmt"
	"slices"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/trace"
)

// IsGuideLLM reports whether a record is a report of GuideLLM's benchmarks.
func IsGuideLLM(v jsonyaml.Value) bool { return v.Get("benchmarks").IsList() }

// ReadGuideLLM reads the successful requests of one of a report's benchmarks.
func ReadGuideLLM(records *jsonyaml.Records, wanted int, opts trace.Options) (*model.Scenario, error) {
	root, err := records.Only()
	if err != nil {
		return nil, err
	}
	benchmarks := slices.Collect(root.Get("benchmarks").Items())
	if len(benchmarks) == 0 {
		return nil, textfile.Errorf(root.Line(), "this GuideLLM report has no benchmarks; let one finish")
	}
	i, notices, err := choose(len(benchmarks), wanted)
	if err != nil {
		return nil, err
	}
	s, err := readGuideBenchmark(records, benchmarks[i], opts)
	if err = cmp.Or(root.Err(), err); err != nil {
		return nil, err
	}
	s.Notices = append(notices, s.Notices...)
	if !firstGiven(benchmarks[i], guideLLM.model).Given() {
		adoptModel(s, firstGiven(root, "args.model|args.backend_kwargs.model").Scalar(), "")
	}
	return s, nil
}

func readGuideBenchmark(records *jsonyaml.Records, benchmark jsonyaml.Value, opts trace.Options) (*model.Scenario, error) {
	t := jsonTotals(&guideLLM, benchmark)
	strategy := t.text("config.strategy.type_|args.strategy.type_")
	if find := t.find; strategy == "synchronous" {
		t.find = func(paths string) (string, string) {
			if paths == guideLLM.concurrency {
				return "1", "streams"
			}
			return find(paths)
		}
	}
	list, l := benchmark.At("requests.successful"), t.load()
	listed, all := list.Len(model.MaxRequests), int(t.number(t.requests))
	closed := slices.Contains([]string{"synchronous", "concurrent", "throughput"}, strategy) && l.concurrency > 0
	// A sample of an open loop has thinned arrivals, and would be a lighter load.
	if listed == 0 || listed < all && !closed && t.text(t.inputMean) != "" {
		return t.scenario()
	}
	table, err := trace.ReadJSON(records.Within(list), opts)
	if err = cmp.Or(err, t.err); err != nil {
		return nil, err
	}
	s := table.Scenario
	if listed < all {
		notice := fmt.Sprintf("the report keeps only a sample of %d of its %d requests", listed, all)
		if !closed {
			notice += ", so this load is lighter than the one measured; " + t.details
		}
		s.Notices = append(s.Notices, notice)
	}
	for _, status := range []string{"errored", "incomplete"} {
		counted := t.number("metrics.request_totals." + status + "|request_totals." + status)
		if n := max(int(counted), benchmark.At("requests."+status).Len(model.MaxRequests)); n > 0 {
			s.Notices = append(s.Notices, "skipped "+textfile.Count(n, status+" request"))
		}
	}
	if closed {
		s.Notices = append(s.Notices, l.keepClosed(s.Requests)...)
	}
	adoptModel(s, t.text(t.model), t.text(t.tokenizer))
	return s, nil
}
