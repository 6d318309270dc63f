package measured

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
)

// spanName is the name of the span that vLLM writes for each request.
const spanName = "llm_request"

// IsOTLP reports whether a record is OpenTelemetry data in JSON.
func IsOTLP(v jsonyaml.Value) bool { return v.Has("resourceSpans", "resourceMetrics", "resourceLogs") }

// ReadSpans makes a request of each of vLLM's request spans.
func ReadSpans(records *jsonyaml.Records) (*model.Scenario, error) {
	if err := textfile.CheckRequests(countSpans(records), "cut the file into parts"); err != nil {
		return nil, err
	}
	var r spanReader
	var cut textfile.Skipped
	records.OnCutLine = func(line int) { cut.Add(line, "JSON that is cut off") }
	err := records.Each(func(v jsonyaml.Value) error {
		for resource := range v.Get("resourceSpans").Items() {
			for scope := range resource.Get("scopeSpans").Items() {
				for span := range scope.Get("spans").Items() {
					r.read(span)
				}
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case r.seen == 0:
		return nil, fmt.Errorf("it has no spans named %s; start vLLM with --otlp-traces-endpoint, and export its traces to this file", spanName)
	case len(r.requests) == 0:
		return nil, r.skipped.NothingLeft("span")
	}
	reshape.StartAtZero(r.requests)
	notices := slices.Concat(r.skipped.Notices("span"), cut.Notices("line"), r.ids.Notices())
	return &model.Scenario{Requests: r.requests, NoPrefixData: true, Notices: notices}, nil
}

// countSpans is quick for any file too small to be over the limit.
func countSpans(records *jsonyaml.Records) (n int) {
	if records.Size() < model.MaxDocumentBytes {
		return 0
	}
	// The reading proper reports any fault.
	_ = records.Each(func(v jsonyaml.Value) error {
		n += strings.Count(v.JSON(), strconv.Quote(spanName))
		return nil
	})
	return n
}

type spanReader struct {
	requests []model.Request
	seen     int
	ids      textfile.IDs
	skipped  textfile.Skipped
}

func (r *spanReader) read(span jsonyaml.Value) {
	if span.Get("name").Scalar() != spanName {
		r.skipped.Add(span.Line(), "a name other than "+spanName)
		return
	}
	r.seen++
	ns := span.Get("startTimeUnixNano").Uint()
	req := model.Request{ID: strconv.Itoa(r.seen), ArrivalUS: int64(ns/1000 + ns%1000/500)}
	m := model.Measured{TTFTUS: model.Never, E2EUS: model.Never, QueueUS: model.Never}
	var prompt, output int
	for attribute := range span.Get("attributes").Items() {
		key, _ := strings.CutPrefix(attribute.Get("key").Scalar(), "gen_ai.")
		switch v := unwrap(attribute); {
		case !v.Given():
		case key == "request.id" && v.Scalar() != "":
			req.ID = v.Text()
		case key == "request.max_tokens":
			req.MaxNewTokens = int(min(v.Float(0, 1e19), model.MaxTokens))
		case key == "usage.prompt_tokens", key == "usage.input_tokens":
			prompt = v.Tokens()
		case key == "usage.completion_tokens", key == "usage.output_tokens":
			output = v.Tokens()
		case key == "latency.time_to_first_token":
			m.TTFTUS = latency(v)
		case key == "latency.time_in_queue":
			m.QueueUS = latency(v)
		case key == "latency.e2e":
			m.E2EUS = latency(v)
		}
	}
	if status := span.Get("status").Get("code").Scalar(); prompt == 0 || output == 0 || status == "2" || status == "STATUS_CODE_ERROR" {
		r.skipped.Add(span.Line(), "an error or no tokens, as when a request failed")
		return
	}
	if req.MaxNewTokens > output {
		req.Output = model.Unique(output)
	}
	if max(m.TTFTUS, m.E2EUS, m.QueueUS) != model.Never {
		req.Measured = &m
	}
	req.ID, req.Prompt, req.MaxNewTokens = r.ids.Unique(req.ID, r.requests), model.Unique(prompt), max(req.MaxNewTokens, output)
	r.requests = append(r.requests, req)
}

// unwrap returns an attribute's value, whichever type it is filed under.
func unwrap(attribute jsonyaml.Value) jsonyaml.Value {
	value := attribute.Get("value")
	if value.IsObject() {
		for _, v := range value.Fields() {
			return v.Named(attribute.Get("key").Scalar())
		}
		return attribute.Absent("value")
	}
	return value
}

// latency takes a negative time, which a server reports for a moment that never
// came, as not measured.
func latency(v jsonyaml.Value) int64 {
	if strings.HasPrefix(v.Scalar(), "-") {
		return model.Never
	}
	return seconds(v)
}
