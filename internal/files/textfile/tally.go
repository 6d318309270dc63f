package textfile

import (
	"fmt"
	"strconv"
	"strings"

	"batchscope/model"
)

// Skipped counts what a reader leaves out, by cause, so that it can be said aloud.
type Skipped struct{ causes []cause }

type cause struct {
	what             string
	count, firstLine int
}

// Add counts one thing, at this line, that has what.
func (s *Skipped) Add(line int, what string) {
	for i := range s.causes {
		if s.causes[i].what == what {
			s.causes[i].count++
			return
		}
	}
	s.causes = append(s.causes, cause{what, 1, line})
}

// Notices words each cause, calling what was skipped a thing.
func (s *Skipped) Notices(thing string) []string {
	var notices []string
	for _, c := range s.causes {
		notices = append(notices, fmt.Sprintf("skipped %s with %s (first at line %d)", Count(c.count, thing), c.what, c.firstLine))
	}
	return notices
}

// NothingLeft words the refusal of a source in which no request was found.
func (s *Skipped) NothingLeft(thing string) error {
	notices := append([]string{"it holds no requests"}, s.Notices(thing)...)
	return fmt.Errorf("%s; give a file with at least one usable %s", strings.Join(notices, ": "), thing)
}

// IDs keeps the ids of a trace apart. Logs repeat them, as when a request is retried.
type IDs struct {
	uses    map[string]int
	renamed int
}

// Unique returns id, with a number added if one of the earlier requests has it.
func (ids *IDs) Unique(id string, earlier []model.Request) string {
	if ids.uses == nil {
		ids.uses = map[string]int{}
	}
	for i := len(ids.uses); i < len(earlier); i++ {
		ids.uses[earlier[i].ID] = 1
	}
	unique := id
	if ids.Has(id) {
		ids.renamed++
	}
	for ids.Has(unique) {
		ids.uses[id]++
		unique = id + "#" + strconv.Itoa(ids.uses[id])
	}
	ids.uses[unique] = 1
	return unique
}

// Has reports whether Unique has seen the id.
func (ids *IDs) Has(id string) bool { return ids.uses[id] > 0 }

// Notices says how many ids were changed.
func (ids *IDs) Notices() []string {
	if ids.renamed == 0 {
		return nil
	}
	return []string{fmt.Sprintf("added #2, #3 and so on to %s", Count(ids.renamed, "repeated id"))}
}

// InUse reports whether Unique has been called, after which every id must go through it.
func (ids *IDs) InUse() bool { return ids.uses != nil }
