package tui

import (
	"cmp"
	"math"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"batchscope/engine"
	"batchscope/internal/analysis/overview"
	"batchscope/internal/driver"
	"batchscope/internal/screen/survey"
	"batchscope/internal/screen/view"
	"batchscope/model"
)

// surveyMsg says that the survey of a run has news.
type surveyMsg struct{}

// surveyor keeps the survey of the run on screen up to date.
type surveyor struct {
	// news holds a value while a surveyMsg is due.
	news chan struct{}
	// background is nil for a server, and when the run has changed since its survey.
	background *survey.Background
	// history collects a server's steps under the run's lock.
	history *overview.Collector
	// last is the latest survey that was complete. It was begun at begun, and took so long.
	last  *view.Survey
	begun time.Time
	took  time.Duration
	// grown says that a log which is being followed has more steps than were surveyed.
	grown bool
	again *time.Timer
	// episode is the rank of the episode that was last visited, from 1, or 0.
	episode int
}

func newSurveyor(run driver.Driver) *surveyor {
	s := &surveyor{news: make(chan struct{}, 1)}
	s.again = time.AfterFunc(math.MaxInt64, s.announce)
	if live, ok := run.(driver.Watchable); ok {
		s.history = overview.NewCollector()
		live.Watch(func(step *model.Step, t *engine.Timeline) { s.history.Add(step, t) })
	}
	return s
}

// announce may be called from any goroutine.
func (s *surveyor) announce() {
	select {
	case s.news <- struct{}{}:
	default:
	}
}

func (s *surveyor) nextNews() tea.Msg {
	<-s.news
	return surveyMsg{}
}

// invalidate follows a change to the run.
func (s *surveyor) invalidate() {
	s.background.Stop()
	s.background, s.last, s.episode = nil, nil, 0
}

// mostLag is how far the survey of a run that grows may fall behind, since summing up takes several frames' time.
const mostLag = time.Second / 2

// latest returns what is known of the run as a whole. hurried allows a server's history to lag.
func (s *surveyor) latest(run driver.Driver, hurried bool) *view.Survey {
	if s.history == nil {
		return s.computed(run)
	}
	run.Look(func(t *engine.Timeline) {
		if s.last == nil || s.last.Run.Steps <= t.Overview().LastStep && (!hurried || time.Since(s.begun) > mostLag) {
			s.last, s.begun = &view.Survey{Run: s.history.Run()}, time.Now()
		}
	})
	return s.last
}

// computed returns the background's survey. A log that grows is surveyed again, for
// a fifth of the time at most, and meanwhile the last survey stands.
func (s *surveyor) computed(run driver.Driver) *view.Survey {
	if s.background != nil && s.grown && s.took > 0 {
		if wait := max(5*s.took, mostLag) - time.Since(s.begun); wait > 0 {
			s.again.Reset(wait)
		} else {
			s.background.Stop()
			s.background = nil
		}
	}
	if s.background == nil {
		s.background, s.begun, s.took, s.grown = survey.New(run.Scenario(), s.announce), time.Now(), 0, false
	}
	latest := s.background.Latest()
	if latest.Run == nil && latest.Problem == "" {
		return cmp.Or(s.last, latest)
	}
	if s.last = latest; s.took == 0 {
		if s.took = max(time.Since(s.begun), 1); s.grown {
			s.announce()
		}
	}
	return latest
}
