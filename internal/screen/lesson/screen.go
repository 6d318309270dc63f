package lesson

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/view"
	"batchscope/model"
)

// Caption returns the words of stop i.
func (l *Lesson) Caption(i int) *view.Caption {
	stop := &l.Stops[i]
	return &view.Caption{
		Title: cmp.Or(stop.Title, l.Title), Place: fmt.Sprintf("%d of %d", i+1, len(l.Stops)),
		Text: unbroken(stop.Text), Choices: stop.Choices, Point: stop.Point, MinLines: CaptionLines,
	}
}

// CaptionLines is the room that every caption gets, so that the panes above
// keep their shape from stop to stop.
const CaptionLines = 3

// timeWithUnit is compiled once, as a caption is asked for in every frame.
var timeWithUnit = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d) (ms|s|min)\b`) })

// unbroken keeps each time on one line with its unit.
func unbroken(words string) string { return timeWithUnit().ReplaceAllString(words, "$1\u00a0$2") }

// Judge words the verdict on the choice with this number, or for 0 just the
// answer. It is empty if the stop asks nothing.
func (s *Stop) Judge(chosen int) view.Span {
	switch {
	case s.Answer == 0:
		return view.Span{}
	case chosen == 0:
		return view.Span{Text: "The answer: " + s.rightChoice(), Tone: view.Strong}
	case chosen == s.Answer:
		return view.Span{Text: "✓ Right: " + s.rightChoice(), Tone: view.Good}
	}
	return view.Span{Text: "✗ The answer: " + s.rightChoice(), Tone: view.Warn}
}

func (s *Stop) rightChoice() string { return strings.TrimSuffix(s.Choices[s.Answer-1], ".") + "." }

// OnTheWay returns what to show during the Approach to stop i: the screen and
// the words of the stop before, which tell what to watch, over the run ahead.
func (l *Lesson) OnTheWay(i int) (*Stop, *view.Caption) {
	stop := l.Stops[i-1]
	stop.Run, stop.Life = l.Stops[i].Run, nil
	return &stop, l.Caption(i - 1)
}

// Explanation returns the panel that the stop shows over its snapshot, or nil.
func (s *Stop) Explanation(snap *model.Snapshot) *view.Panel {
	if s.Life == nil {
		return nil
	}
	return view.LifePanel(s.Life, report.Life(s.Life, snap.Roster, &snap.Config, report.Tags(snap.Roster)), snap.Roster)
}

// Arrange sets up the panes and the selection as the stop wants them.
func (s *Stop) Arrange(state *view.State) {
	state.Panes, state.Selected, state.Chart, state.Scales = s.Panes, s.Select, s.Chart, s.scales
	state.Zoomed, state.Filter, state.Sort, state.Rank = false, "", 0, 0
	state.Cursors = view.NewCursors()
	state.Focus = FirstFocus(s.Panes)
	if s.Point != view.NoPane && s.Point != view.Batch {
		state.Focus = s.Point
	}
}

// FirstFocus returns the pane that has the focus when these are first shown.
func FirstFocus(panes []view.Pane) view.Pane {
	if len(panes) == 0 || slices.Contains(panes, view.Requests) {
		return view.Requests
	}
	if i := slices.IndexFunc(panes, func(p view.Pane) bool { return p != view.Batch }); i >= 0 {
		return panes[i]
	}
	return view.NoPane
}

// Handover returns where the learner gets the controls: at the start of the
// last run shown, before any key changed it, and with every pane.
func (l *Lesson) Handover() *Stop {
	last := l.Stops[len(l.Stops)-1].Run
	first := slices.IndexFunc(l.Stops, func(s Stop) bool { return s.Run.Label == last.Label })
	return &Stop{Run: l.Stops[first].Run, Select: model.Nobody}
}

// Hint returns the footer's hint for the key that the stop asks for.
func (s *Stop) Hint() view.Hint {
	key := keys()[s.Press]
	return view.Hint{Key: key.label, Does: key.does}
}

// Approach returns the steps to show on the way from the stop before to stop i,
// without either's own, and for how long to show each. There are none if the
// two show different runs.
func (l *Lesson) Approach(i int) (steps []int, each time.Duration) {
	const (
		mostSteps = 40
		slowest   = 200 * time.Millisecond
		longest   = 2400 * time.Millisecond
	)
	if i == 0 {
		return nil, 0
	}
	from, to := &l.Stops[i-1], &l.Stops[i]
	between := to.Step - from.Step - 1
	if from.Run.Label != to.Run.Label || between <= 0 {
		return nil, 0
	}
	n := min(between, mostSteps)
	for k := range n {
		steps = append(steps, from.Step+1+k*between/n)
	}
	return steps, min(slowest, longest/time.Duration(n))
}
