package trace

import (
	"math"
	"strconv"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
	"batchscope/scenarios/internal/tokenruns"
)

// IsAgentTrace reports whether a record is one session of a coding agent, as
// kv-cache-tester keeps them: requests with a time, two lengths and hash ids.
func IsAgentTrace(v jsonyaml.Value) bool {
	if requests := v.Get("requests"); requests.IsList() {
		for first := range requests.Items() {
			return first.Has("t") && first.Has("in", "requests")
		}
	}
	return false
}

// ReadAgentTrace reads one or more such sessions, which all start at time 0.
func ReadAgentTrace(records *jsonyaml.Records, opts Options) (*Trace, error) {
	rows := &agentRows{jsonRows: newJSONRows(records, &opts, &agentFormat)}
	rows.first[hashes] = rows.column("hash_ids")
	return read(rows, &opts)
}

// agentRows are the requests of sessions and of their subagents.
type agentRows struct{ *jsonRows }

// agentSession is what the requests of one session have in common.
type agentSession struct {
	name      string
	blockSize int
	// hashScope keeps the session's hash ids apart from those of other sessions, unless it is 0.
	hashScope uint64
}

// count is 0, since sessions nest and are not counted beforehand. The table grows as it must.
func (a *agentRows) count() int { return 0 }

func (a *agentRows) each(visit func(*row) error) error {
	var r row
	var walk func(list jsonyaml.Value, s *agentSession, agent string, startUS int64) error
	walk = func(list jsonyaml.Value, s *agentSession, agent string, startUS int64) error {
		for v := range list.Items() {
			var err error
			if inner := v.Get("requests"); inner.IsList() {
				err = walk(inner, s, agent+"/"+v.Get("agent_id").Text(), startUS+subagentStartUS(v))
			} else {
				r = row{line: v.Line(), number: r.number + 1, agent: s, startUS: startUS}
				if err = a.fill(&r, v, ""); err != nil {
					return textfile.Errorf(r.line, "%v", err)
				}
				r.cells[conversation].text = agent
				err = visit(&r)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	sessions := 0
	return a.records.Each(func(v jsonyaml.Value) error {
		sessions++
		s := &agentSession{name: v.Get("id").Text(), blockSize: 64}
		if s.name == "" {
			s.name = strconv.Itoa(sessions)
		}
		if size := v.Get("block_size"); size.Given() {
			s.blockSize = size.Int(1, MaxBlockSize)
		}
		if v.Get("hash_id_scope").Scalar() != "global" {
			s.hashScope = tokenruns.Name("session", strconv.Itoa(sessions))
		}
		if v.Get("requests").Len(model.MaxRequests) > model.MaxRequests {
			return errTooMany()
		}
		return walk(v.Get("requests"), s, s.name, 0)
	})
}

// subagentStartUS returns what a subagent's times count from. Some traces count
// from its own start, and others, whose first time is then no earlier, from the session's.
func subagentStartUS(subagent jsonyaml.Value) int64 {
	const latest = reshape.LatestUS / 1e6 / model.MaxNesting
	start := subagent.Get("t").Float(0, latest)
	for first := range subagent.Get("requests").Items() {
		if first.Get("t").Float(0, latest) < start {
			return int64(math.Round(start * 1e6))
		}
		break
	}
	return 0
}
