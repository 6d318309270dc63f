package conversations

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/internal/tokens/chat"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
	"batchscope/scenarios/internal/tokenruns"
)

// One short line can ask for many long replies, so what a log may come to is
// bounded apart from its size.
const (
	maxExtraChoices = 1_000_000
	maxReplyTokens  = 100_000_000
)

// IsPayloadLog reports whether a record is a line of a server's payload log.
func IsPayloadLog(v jsonyaml.Value) bool {
	return v.Has("body") && v.Has("elapsed_s", "request_number")
}

// ReadPayloadLog makes the requests that the server made of each logged call.
func ReadPayloadLog(records *jsonyaml.Records) (*model.Scenario, error) {
	var calls callReader
	records.OnCutLine = func(line int) { calls.skipped.Add(line, "a line that is cut off") }
	return calls.read(records, func(v jsonyaml.Value, r *model.Request) {
		r.ArrivalUS = int64(math.Round(v.Get("elapsed_s").Float(0, reshape.LatestUS/1e6) * 1e6))
	})
}

// IsBatch reports whether a record is a line of input to OpenAI's Batch API or vllm run-batch.
func IsBatch(v jsonyaml.Value) bool { return v.Has("custom_id") && v.Has("body") }

// ReadBatch makes a request of each call of a batch, and lists the first few models that they name.
func ReadBatch(records *jsonyaml.Records, changes reshape.Changes) (s *model.Scenario, models []string, err error) {
	var calls callReader
	s, err = calls.read(records, func(v jsonyaml.Value, r *model.Request) {
		if id := v.Get("custom_id").Text(); id != "" {
			_, choice, several := strings.Cut(r.ID, ".")
			if r.ID = id; several {
				r.ID += "." + choice
			}
		}
		if name := v.At("body.model").Scalar(); name != "" && len(models) < 2 && !slices.Contains(models, name) {
			models = append(models, strings.Clone(name))
		}
	})
	if err != nil {
		return nil, nil, err
	}
	notice := "a batch has no replies, so they are made up as serve would, within each call's limit"
	if changes.RequestRate == 0 && changes.InFlight == 0 {
		notice += "; all calls arrive at once, unless --request-rate or --in-flight spreads them"
	}
	s.Notices = append(s.Notices, notice)
	return s, models, nil
}

// callReader reads records that each hold the body of a call to a server.
type callReader struct {
	requests []model.Request
	ids      textfile.IDs
	skipped  textfile.Skipped
	refusal  string // why calls are skipped, with the first one's cause
}

// read lets finish add to each request what its record has beside the body.
func (c *callReader) read(records *jsonyaml.Records, finish func(jsonyaml.Value, *model.Request)) (*model.Scenario, error) {
	if err := textfile.CheckRequests(records.Count(), "cut the file into parts"); err != nil {
		return nil, err
	}
	lines, replyTokens := 0, 0
	err := records.Each(func(v jsonyaml.Value) error {
		lines++
		record := payloadRecord(v, lines)
		if v.Err() != nil {
			return nil
		}
		choices, err := record.Requests()
		if err != nil {
			c.refusal = cmp.Or(c.refusal, fmt.Sprintf("a body that the server would refuse, such as for %.100q", err))
			c.skipped.Add(v.Line(), c.refusal)
			return nil
		}
		for _, r := range choices {
			finish(v, &r)
			r.ID = c.ids.Unique(r.ID, c.requests)
			c.requests = append(c.requests, r)
			replyTokens += r.Output.Len()
		}
		if len(c.requests) > min(lines+maxExtraChoices, model.MaxRequests) || replyTokens > maxReplyTokens {
			v.Failf("the calls up to here ask for more than the limit of a million extra choices or 100 million reply tokens; " +
				"cut the file into parts")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(c.requests) == 0 {
		return nil, c.skipped.NothingLeft("call")
	}
	reshape.StartAtZero(c.requests)
	return &model.Scenario{Requests: c.requests, Notices: slices.Concat(c.skipped.Notices("call"), c.ids.Notices())}, nil
}

func payloadRecord(v jsonyaml.Value, number int) *chat.Record {
	record := &chat.Record{RequestNumber: number}
	for key, field := range v.Fields() {
		switch {
		case !field.Given():
		case key == "request_number":
			record.RequestNumber = field.Int(0, math.MaxInt)
		case key == "correlation_id":
			record.CorrelationID = new(field.Text())
		case key == "path", key == "url":
			record.Path = chat.API(field.Text())
		case key == "max_model_len":
			record.MaxModelLen = field.Int(0, math.MaxInt)
		case key == "default_max_tokens":
			record.DefaultMaxTokens = field.Int(0, math.MaxInt)
		case key == "version":
			record.Version = field.Int(0, chat.RecordVersion)
		case key == "body":
			if err := tokenruns.CheckText(field.JSON(), "body"); err != nil {
				field.Failf("%v", err)
				break
			}
			record.Body = []byte(field.Scalar())
		}
	}
	return record
}
