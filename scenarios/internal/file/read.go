// Package file reads and writes scenario files. A recording is one of them.
package file

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"batchscope/internal/config/settings"
	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/memory"
	"batchscope/internal/files/spelling"
	"batchscope/internal/files/textfile"
	"batchscope/internal/tokens/text"
	"batchscope/model"
	"batchscope/scenarios/internal/generate"
	"batchscope/scenarios/internal/reshape"
	"batchscope/scenarios/internal/tokenruns"
)

// Version is the version of the format that Write writes, and the newest that Read reads.
const Version = 2

// Keys lists the top-level keys of a scenario file.
func Keys() []string {
	return append(settings.Sections(), "version", "name", "description", "requests", "generate", "seed", "events",
		"script", "timing_profile", "timing_answers", "no_prefix_data", "notices", "resolved")
}

type reader struct {
	scenario model.Scenario
	byID     map[string]placed
	budget   tokenruns.Budget
	encode   func(string) []int32
	// cancels are checked once every id is known.
	cancels []jsonyaml.Value
}

// placed is a request and the line that it came from.
type placed struct {
	request *model.Request
	line    int
}

// Read reads a scenario file. The paths in it are relative to dir.
func Read(root jsonyaml.Value, dir string) (*model.Scenario, error) {
	// A newer file may have keys that are unknown here, so its version is judged first.
	version := 0 // if the file does not say
	if v := root.Get("version"); v.Given() {
		if version = v.Int(1, 1<<30); version > Version {
			v.Failf("this file is version %s, newer than the version %d that this batchscope reads; upgrade batchscope", v.Scalar(), Version)
		}
	}
	refuseStraySettings(root)
	found := map[string]jsonyaml.Value{}
	for key, v := range root.Only(Keys()...) {
		found[key] = v
	}
	r := &reader{byID: map[string]placed{}, encode: text.Encode}
	if version == 1 {
		r.encode = text.EncodeVersion1
	}
	s := &r.scenario
	s.Settings = readSettings(found)
	for _, key := range Keys() {
		switch v, ok := found[key]; {
		case !ok:
		case key == "name":
			s.Name = v.Text()
		case key == "description":
			s.Description = v.Text()
		case key == "script":
			v.Decode(&s.Script)
		case key == "timing_profile":
			s.Profile = readProfile(v, dir)
		case key == "timing_answers":
			s.Provider = readAnswers(v)
		case key == "no_prefix_data":
			s.NoPrefixData = v.Bool()
		case key == "notices":
			v.Decode(&s.Notices)
		}
	}
	if v, ok := found["resolved"]; ok && root.Err() == nil {
		restore(s, v)
	}
	if root.Err() == nil && version <= 1 {
		s.Notices = append(s.Notices, settings.FromVersion1(s.Settings, version == 1)...)
	}
	r.workload(root, found)
	if err := root.Err(); err != nil {
		return nil, err
	}
	if err := r.checkWaits(); err != nil {
		return nil, err
	}
	return s, nil
}

// refuseStraySettings says where a setting at the top level belongs.
func refuseStraySettings(root jsonyaml.Value) {
	keys := Keys()
	for key, v := range root.Fields() {
		if slices.Contains(keys, key) {
			continue
		}
		if setting, err := settings.Find(key[:min(len(key), 64)]); err == nil {
			for section := range settings.ToSections(model.Settings{setting.Key: "1"}) {
				v.Failf("%s is a setting; put it under %q, or give a file of Dynamo's engine arguments with --engine-args", key, section)
			}
		}
		return
	}
}

func readSettings(found map[string]jsonyaml.Value) model.Settings {
	sections := map[string]any{}
	for _, key := range settings.Sections() {
		if v, ok := found[key]; ok {
			var section any
			v.Decode(&section)
			sections[key] = section
		}
	}
	named, err := settings.FromSections(sections)
	if fault, ok := errors.AsType[*settings.KeyError](err); ok {
		v := found[fault.Path[0]]
		for _, key := range fault.Path[1:] {
			v = v.Get(key)
		}
		v.Failf("%v", fault)
	}
	return named
}

// workload reads the listed requests, then the generated ones, then the events.
func (r *reader) workload(root jsonyaml.Value, found map[string]jsonyaml.Value) {
	get := func(key string) jsonyaml.Value {
		if v, ok := found[key]; ok {
			return v
		}
		return root.Absent(key)
	}
	listed, events := get("requests"), get("events")
	// Everything is counted before anything is built.
	count := listed.Len(model.MaxRequests)
	if count+events.Len(model.MaxRequests) > model.MaxRequests {
		root.Failf("%s", textfile.TooManyRequests("list fewer requests and events"))
	}
	if err := memory.Check(count); err != nil {
		root.Failf("%v", err)
	}
	generators := generate.Read(get("generate"), get("seed"), model.MaxRequests-count)
	if root.Err() != nil {
		return
	}

	s := &r.scenario
	for v := range listed.Items() {
		req := r.request(v, strconv.Itoa(len(s.Requests)+1))
		if s.Requests == nil && v.Err() == nil {
			// The slice never moves, so byID can point into it.
			s.Requests = make([]model.Request, 0, count+generators.Count())
		}
		r.add(req, v)
	}
	s.Requests = slices.Grow(s.Requests, generators.Count())
	generators.Make(&r.budget, r.add)
	for v := range events.Items() {
		s.Commands = append(s.Commands, r.event(v))
	}
	for _, v := range r.cancels {
		if _, ok := r.byID[v.Text()]; !ok && v.Err() == nil {
			v.Failf("cancel names %s, which is no request; %s", textfile.Quote(v.Text()), r.suggestID(v.Text()))
		}
	}
	if !root.Has("requests", "generate", "events", "version", "engine", "timing", "cluster") {
		root.Failf("this is not a scenario: it has no requests; list them under \"requests\" or describe them under \"generate\"")
	}
}

func (r *reader) add(req model.Request, v jsonyaml.Value) {
	r.scenario.Requests = append(r.scenario.Requests, req)
	r.register(&r.scenario.Requests[len(r.scenario.Requests)-1], v)
}

func (r *reader) register(req *model.Request, v jsonyaml.Value) {
	if first, taken := r.byID[req.ID]; taken {
		v.Failf("the id %s is taken by the request at line %d; give each its own", textfile.Quote(req.ID), first.line)
	}
	r.byID[req.ID] = placed{req, v.Line()}
}

func (r *reader) event(v jsonyaml.Value) model.Command {
	var c model.Command
	var action jsonyaml.Value
	for key, field := range v.Only("at_us", "submit", "cancel", "flush", "set") {
		if key != "at_us" {
			action = onlyOne(action, field)
		}
	}
	c.AtUS = v.Get("at_us").Micros()
	switch action.Name() {
	case "submit":
		c.Kind, c.Request = model.Submit, new(r.request(action, strconv.Itoa(len(r.byID)+1)))
		r.register(c.Request, action)
	case "cancel":
		c.Kind, c.Target = model.Cancel, action.Text()
		r.cancels = append(r.cancels, action)
	case "flush":
		if c.Kind = model.Flush; !action.Bool() {
			action.Want("true")
		}
	case "set":
		c.Kind, c.Settings = model.Set, readChanges(action)
	default:
		v.Failf("this event does nothing; give submit, cancel, flush or set")
	}
	return c
}

// readChanges reads flat settings. An empty value returns one to its default.
func readChanges(v jsonyaml.Value) model.Settings {
	changes := model.Settings{}
	for key, field := range v.Fields() {
		setting, err := settings.Find(key)
		value := field.Text()
		if err == nil && value != "" {
			value, err = setting.Normalize(value)
		}
		if err != nil {
			field.Failf("%v", err)
		}
		changes[setting.Key] = value
	}
	return changes
}

// checkWaits refuses a request that waits for one that will never end.
func (r *reader) checkWaits() error {
	var waiting []*model.Request
	check := func(req *model.Request) {
		if len(req.After) > 0 {
			waiting = append(waiting, req)
		}
	}
	for i := range r.scenario.Requests {
		check(&r.scenario.Requests[i])
	}
	for _, c := range r.scenario.Commands {
		if c.Kind == model.Submit {
			check(c.Request)
		}
	}
	for _, req := range waiting {
		for _, id := range req.After {
			if _, ok := r.byID[id]; !ok {
				return textfile.Errorf(r.byID[req.ID].line, "after names %s, which is no request; %s", textfile.Quote(id), r.suggestID(id))
			}
		}
	}
	if _, stuck := reshape.ParentsFirst(waiting); stuck != nil {
		return textfile.Errorf(r.byID[stuck.ID].line,
			"request %s waits, through after, for a circle of requests that wait for each other; break the circle", textfile.Quote(stuck.ID))
	}
	return nil
}

func (r *reader) suggestID(id string) string {
	if len(r.byID) <= 10_000 && len(id) <= 64 {
		if nearest := spelling.Nearest(id, slices.Sorted(maps.Keys(r.byID))); nearest != "" {
			return "did you mean " + textfile.Quote(nearest) + "?"
		}
	}
	return "check the id"
}
