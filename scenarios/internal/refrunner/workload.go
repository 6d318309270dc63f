// Package refrunner reads the files of the benchmark runner that the reference
// engine follows: its workloads, in JSON lines or TSV, and its configurations.
package refrunner

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
)

const (
	workloadSchema = "serving-workload-v1"
	configSchema   = "serving-benchmark-config-v1"
)

// IsServing reports whether a record is one of the runner's.
func IsServing(v jsonyaml.Value) bool {
	return strings.HasPrefix(v.Get("schema_version").Scalar(), "serving-")
}

// IsConfig reports whether one of the runner's records is a configuration.
func IsConfig(v jsonyaml.Value) bool {
	return strings.HasPrefix(v.Get("schema_version").Scalar(), "serving-benchmark-config")
}

func checkSchema(v jsonyaml.Value, schema string) {
	if given := v.Get("schema_version"); given.Scalar() != schema {
		given.Want(strconv.Quote(schema) + ", the version that batchscope reads")
	}
}

// ReadWorkload reads serving-workload-v1, whose first arrival becomes time 0.
func ReadWorkload(records *jsonyaml.Records) (*model.Scenario, error) {
	s, err := readWorkload(records)
	if err == nil {
		reshape.StartAtZero(s.Requests)
	}
	return s, err
}

// readWorkload orders the requests by arrival and then by id, as the runner does.
func readWorkload(records *jsonyaml.Records) (*model.Scenario, error) {
	if err := textfile.CheckRequests(records.Count(), "cut the file into parts"); err != nil {
		return nil, err
	}
	var requests []model.Request
	lines := map[string]int{}
	err := records.Each(func(v jsonyaml.Value) error {
		r := workloadRequest(v)
		if first, taken := lines[r.ID]; taken {
			v.Failf("the request_id %s is taken at line %d; give each its own", textfile.Quote(r.ID), first)
		}
		lines[r.ID], requests = v.Line(), append(requests, r)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(requests, func(a, b model.Request) int {
		return cmp.Or(cmp.Compare(a.ArrivalUS, b.ArrivalUS), cmp.Compare(a.ID, b.ID))
	})
	return workload(requests), nil
}

func workload(requests []model.Request) *model.Scenario {
	listed := slices.ContainsFunc(requests, func(r model.Request) bool { return r.Prompt.Len() > 0 && !r.Prompt.CountOnly() })
	return &model.Scenario{Requests: requests, NoPrefixData: !listed}
}

func workloadRequest(v jsonyaml.Value) model.Request {
	checkSchema(v, workloadSchema)
	v.Allow("schema_version", "request_id", "workload_class", "arrival_time_us", "prompt_token_count", "max_new_tokens",
		"prompt_tokens", "prefix_group", "deadline_us", "metadata")
	length := integer(v.Get("prompt_token_count")).Tokens()
	r := model.Request{
		ID:           word(v.Get("request_id")),
		Class:        v.Get("workload_class").Choice("chat", "shared_system_prompt", "coding_agent", "mixed", "overload", "burst"),
		ArrivalUS:    integer(v.Get("arrival_time_us")).Micros(),
		Prompt:       model.Unique(length),
		MaxNewTokens: integer(v.Get("max_new_tokens")).Tokens(),
	}
	if strings.ContainsAny(r.ID, "\t\r\n") {
		v.Get("request_id").Want("free of tabs and line ends")
	}
	for key, field := range v.Fields() {
		switch {
		case !field.Given():
			field.Failf("%s is null; give a value or leave the key out", key)
		case key == "prompt_tokens":
			if r.Prompt = model.Listed(field.TokenIDs()); r.Prompt.Len() != length {
				field.Failf("prompt_tokens lists %d tokens, but prompt_token_count is %d; make them agree", r.Prompt.Len(), length)
			}
		case key == "prefix_group":
			word(field)
		case key == "deadline_us":
			integer(field).Int(0, math.MaxInt)
		case key == "metadata" && !field.IsObject():
			field.Want("an object")
		}
	}
	return r
}

// integer holds a value to the runner's rule that 5.0, "5" and true are no integers.
func integer(v jsonyaml.Value) jsonyaml.Value {
	if !v.IsNumber() || strings.ContainsAny(v.JSON(), ".eE") {
		v.Want("a whole number, without quotes or decimals")
	}
	return v
}

func word(v jsonyaml.Value) string {
	if !v.IsText() || v.Scalar() == "" {
		v.Want("some text, in quotes")
	}
	return v.Text()
}
