package measured

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"batchscope/internal/config/importers"
	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
)

// summaryOf returns the layout of the tool that wrote a record, or nil.
func summaryOf(v jsonyaml.Value) *summary {
	for _, s := range summaries {
		if firstGiven(v, s.mark).Given() {
			return s
		}
	}
	return nil
}

// IsResult reports whether a record is a benchmark's result.
func IsResult(v jsonyaml.Value) bool { return summaryOf(v) != nil }

// ReadResult reads one of a file's results: its single requests if it has them, or else its totals.
func ReadResult(records *jsonyaml.Records, wanted int) (s *model.Scenario, err error) {
	n := 0
	if err := records.Each(func(jsonyaml.Value) error { n++; return nil }); err != nil {
		return nil, err
	}
	chosen, notices, err := choose(n, wanted)
	if err != nil {
		return nil, err
	}
	err = records.Each(func(root jsonyaml.Value) (err error) {
		if chosen--; chosen == -1 {
			s, err = readOneResult(root)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.Notices = append(notices, s.Notices...)
	return s, nil
}

func readOneResult(root jsonyaml.Value) (s *model.Scenario, err error) {
	t := jsonTotals(cmp.Or(summaryOf(root), &benchServe), root)
	if root.Has("input_lens") && root.Has("output_lens") {
		s, err = readDetails(root, t)
	} else {
		s, err = t.scenario()
	}
	if info := root.Get("server_info"); err == nil && info.Has("model_path") {
		var notices []string
		if s.Settings, notices, err = importers.SGLangInfo(info.JSON()); err != nil {
			return nil, textfile.Errorf(info.Line(), "server_info: %v", err)
		}
		s.Notices = append(s.Notices, notices...)
	} else if err == nil && info.Get("decode").IsList() {
		s.Notices = append(s.Notices, "server_info describes prefill and decode workers, of which only the model is read; "+
			"--launch gives the rest")
		for worker := range info.Get("decode").Items() {
			adoptModel(s, worker.Get("model_path").Scalar(), "")
			break
		}
	}
	return s, err
}

// readDetails reads the parallel arrays that have an entry for each request.
func readDetails(root jsonyaml.Value, t *totals) (*model.Scenario, error) {
	n := root.Get("input_lens").Len(model.MaxRequests)
	if err := textfile.CheckRequests(n, "run a shorter benchmark"); err != nil {
		return nil, err
	}
	if root.Get("output_lens").Len(n) != n {
		return nil, textfile.Errorf(root.Get("output_lens").Line(),
			"output_lens does not have %d entries as input_lens does; save the result again", n)
	}
	b := bench{root: root, requests: make([]model.Request, n)}
	failed := make([]bool, n)
	b.each("input_lens", func(i int, r *model.Request, v jsonyaml.Value) {
		r.ID, r.Prompt = strconv.Itoa(i+1), model.Unique(v.Tokens())
	})
	b.each("output_lens", func(_ int, r *model.Request, v jsonyaml.Value) {
		if v.Given() {
			r.MaxNewTokens = v.Tokens()
		}
	})
	b.each("errors", func(i int, _ *model.Request, v jsonyaml.Value) { failed[i] = v.Scalar() != "" })
	b.each("ttfts", func(_ int, r *model.Request, v jsonyaml.Value) {
		if us := seconds(v); us > 0 {
			r.Measured = &model.Measured{TTFTUS: us, E2EUS: model.Never, QueueUS: model.Never}
		}
	})
	b.each("itls", func(_ int, r *model.Request, gaps jsonyaml.Value) {
		total := 0.0
		for gap := range gaps.Items() {
			if !gap.NotFinite() {
				total += gap.Float(0, maxSeconds)
			}
		}
		if r.Measured != nil && (total > 0 || r.MaxNewTokens <= 1) {
			r.Measured.E2EUS = r.Measured.TTFTUS + int64(math.Round(min(total, maxSeconds)*1e6))
		}
	})
	s := &model.Scenario{NoPrefixData: true}
	l := t.load()
	timed := b.each("start_times", func(_ int, r *model.Request, v jsonyaml.Value) { r.ArrivalUS = max(seconds(v), 0) })
	if !timed {
		l.send(b.requests)
		how := "made up: "
		if l.rate > 0 {
			how = "made up from its rate: "
		}
		s.Notices = append(s.Notices, "the result has no start times, so arrivals are "+how+l.String())
	}
	if err := cmp.Or(root.Err(), t.err); err != nil {
		return nil, err
	}

	s.Requests = b.requests[:0]
	for i, r := range b.requests {
		if !failed[i] && r.MaxNewTokens > 0 && r.Prompt.Len() > 0 {
			s.Requests = append(s.Requests, r)
		}
	}
	if len(s.Requests) == 0 {
		return nil, fmt.Errorf("none of the benchmark's %s succeeded; mend what its errors name and run it again", textfile.Count(n, "request"))
	}
	if len(s.Requests) < n {
		s.Notices = append(s.Notices, fmt.Sprintf("skipped %s of %d", textfile.Count(n-len(s.Requests), "failed request"), n))
	}
	reshape.StartAtZero(s.Requests)
	if timed {
		s.Notices = append(s.Notices, l.keepClosed(s.Requests)...)
	}
	adoptModel(s, t.text(t.model), t.text(t.tokenizer))
	return s, nil
}

type bench struct {
	root     jsonyaml.Value
	requests []model.Request
}

// each visits the entries of one of the parallel arrays, and reports whether it is there.
func (b *bench) each(key string, visit func(int, *model.Request, jsonyaml.Value)) bool {
	list := b.root.Get(key)
	if !list.Given() {
		return false
	}
	if list.Len(len(b.requests)) != len(b.requests) {
		list.Failf("%s does not have %d entries as input_lens does; save the result again", key, len(b.requests))
	}
	i := 0
	for v := range list.Items() {
		visit(i, &b.requests[i], v)
		i++
	}
	return true
}
