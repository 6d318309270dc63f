package textfile

import (
	"fmt"
	"strings"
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
