package scenarios

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"batchscope/internal/config/twin"
	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/steplog"
	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/conversations"
	"batchscope/scenarios/internal/file"
	"batchscope/scenarios/internal/measured"
	"batchscope/scenarios/internal/refrunner"
	"batchscope/scenarios/internal/reshape"
	"batchscope/scenarios/internal/trace"
)

// reader hands a source to the reader of its format.
type reader struct {
	opts     trace.Options
	changes  reshape.Changes
	progress func(share float64) bool // nil if nobody watches
	// benchmark is the value of --benchmark.
	benchmark int
	// dir is the folder that paths in the source start from.
	dir string
	// wasTable and wasResult say that the source turned out to be one that opts, or benchmark, apply to.
	wasTable, wasResult bool
}

func (r *reader) read(src *opened) (*model.Scenario, error) {
	in, err := textfile.Open(src.Reader, r.progress)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	r.opts.Input = in

	head := in.Head()
	start := jsonyaml.Start(head)
	switch {
	case isJSON(start):
		return r.readJSON(in)
	case start == "", start[0] == '{', startsScenario(start):
		return r.readYAML(in)
	case refrunner.IsTSV(head):
		return onHardware(refrunner.ReadTSV(in))
	}
	if err := refrunner.RefuseRearranged(head); err != nil && r.opts.Columns == (trace.Columns{}) {
		return nil, err
	}
	surely, perhaps := trace.LooksLikeCSV(head, &r.opts.Columns)
	if !surely {
		if r.wasResult = measured.IsPrintedTable(in); r.wasResult {
			return onHardware(measured.ReadPrintedTable(in, r.benchmark))
		}
		if err := measured.RefuseLog(head); err != nil {
			return nil, err
		}
		// A scenario's first key may be misspelled.
		if regexp.MustCompile(`(?m)^(requests|generate|engine) *:|\A[\w-]+ *:[^,;\t]*(\n[\w -]+:|\z)`).MatchString(start) {
			return r.readYAML(in)
		}
	}
	if !perhaps {
		return nil, errors.New("line 1: not a format that batchscope reads; give a scenario in YAML or JSON, or a trace in CSV or JSON lines")
	}
	return r.table(trace.ReadCSV(in, r.opts))
}

// table finishes the reading of a table of requests.
func (r *reader) table(t *trace.Trace, err error) (*model.Scenario, error) {
	if err != nil {
		return nil, err
	}
	r.wasTable, r.changes.KeepMeasured = true, t.Untimed
	measured.AdoptPreset(t.Scenario, t.Models...)
	return onHardware(t.Scenario, nil)
}

// startsScenario reports whether a text opens as YAML does, or with a key of a scenario.
func startsScenario(start string) bool {
	key, _, found := strings.Cut(start[:min(len(start), 32)], ":")
	return strings.HasPrefix(start, "---") || strings.HasPrefix(start, "%YAML") ||
		found && slices.Contains(file.Keys(), strings.Trim(key, `"' `))
}

// isJSON tells JSON from YAML in braces, whose keys have no quotes, and from a
// log whose lines start with a bracket.
func isJSON(start string) bool {
	if start == "" || start[0] != '{' && start[0] != '[' {
		return false
	}
	next := jsonyaml.Start(start[1:])
	return next == "" || strings.ContainsRune(`"{}[]`, rune(next[0]))
}

func (r *reader) readYAML(in *textfile.Input) (*model.Scenario, error) {
	content, err := in.Text()
	if err != nil {
		return nil, err
	}
	root, err := jsonyaml.YAML(content)
	if err != nil {
		return nil, err
	}
	return file.Read(root, r.dir)
}

func (r *reader) readJSON(in *textfile.Input) (*model.Scenario, error) {
	records, err := jsonyaml.OpenRecords(in)
	if err != nil {
		return nil, err
	}
	first := records.First
	readOne := func(root jsonyaml.Value) (*model.Scenario, error) { return file.Read(root, r.dir) }
	switch {
	case trace.IsAgentTrace(first):
		return r.table(trace.ReadAgentTrace(records, r.opts))
	case first.Has("requests", "generate"):
	case steplog.Is(first):
		return twin.Read(records)
	case refrunner.IsConfig(first):
		readOne = func(root jsonyaml.Value) (*model.Scenario, error) { return refrunner.ReadConfig(root, r.dir) }
	case refrunner.IsServing(first):
		return onHardware(refrunner.ReadWorkload(records))
	case measured.IsOTLP(first):
		return onHardware(measured.ReadSpans(records))
	case measured.IsGuideLLM(first):
		r.wasResult = true
		return onHardware(measured.ReadGuideLLM(records, r.benchmark, r.opts))
	case measured.IsResult(first):
		r.wasResult = true
		return onHardware(measured.ReadResult(records, r.benchmark))
	case conversations.IsBatch(first):
		s, models, err := conversations.ReadBatch(records, r.changes)
		if err == nil {
			measured.AdoptPreset(s, models...)
		}
		return onHardware(s, err)
	case conversations.IsPayloadLog(first):
		return onHardware(conversations.ReadPayloadLog(records))
	case conversations.IsShareGPT(first):
		return onHardware(conversations.ReadShareGPT(records, r.changes))
	case trace.LooksLikeRow(first, &r.opts.Columns), !first.Has(file.Keys()...) && records.Count() > 1:
		return r.table(trace.ReadJSON(records, r.opts))
	case first.Get("data").IsList() && first.Get("data").Len(0) > 0: // one page of an API's answer
		return r.table(trace.ReadJSON(records.Within(first.Get("data")), r.opts))
	}
	root, err := records.Only()
	if err != nil {
		return nil, err
	}
	return readOne(root)
}

// onHardware gives real traffic the timing of real hardware.
func onHardware(s *model.Scenario, err error) (*model.Scenario, error) {
	if err != nil {
		return nil, err
	}
	if s.Settings == nil {
		s.Settings = model.Settings{}
	}
	s.Settings["timing"] = string(model.Roofline)
	return s, nil
}
