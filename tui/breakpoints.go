package tui

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/view"
	"batchscope/model"
	"batchscope/tui/internal/dialog"
	"batchscope/tui/internal/keymap"
)

// threshold describes a kind of breakpoint that takes a value.
type threshold struct {
	kind          model.BreakKind
	name, example string
	parse         func(string) (float64, error)
	format        func(float64) string
}

func thresholds() []threshold {
	duration := func(us float64) string { return report.Duration(int64(us)) }
	count := func(n float64) string { return report.Count(int64(n)) }
	return []threshold{
		{model.BreakTTFT, "TTFT", "a time, such as 500ms", parseLatency, duration},
		{model.BreakITL, "ITL", "a time, such as 50ms", parseLatency, duration},
		{model.BreakQueue, "queue length", "a number of requests, such as 10", parseQueueLength, count},
		{model.BreakKV, "KV use", "a share of the pool, such as 90%", parseShare, report.Percent},
	}
}

func parseLatency(s string) (float64, error) {
	us, ok := parseTime(s)
	if !ok {
		return 0, errors.New("give a time with its unit, such as 50ms or 1.5s")
	}
	return float64(us), nil
}

func parseQueueLength(s string) (float64, error) {
	n, err := strconv.ParseUint(strings.ReplaceAll(s, ",", ""), 10, 31)
	if err != nil {
		return 0, errors.New("give a whole number of requests, such as 10")
	}
	return float64(n), nil
}

// parseShare takes "90%", "90" and "0.9" alike.
func parseShare(s string) (float64, error) {
	digits, percent := strings.CutSuffix(s, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if percent || share >= 1 {
		share /= 100
	}
	if err != nil || !(share >= 0 && share < 1) {
		return 0, errors.New("give a share below 100%, such as 90%")
	}
	return share, nil
}

func (s *screen) breakpointWords(b model.Breakpoint) string {
	if t, takesValue := thresholdOf(b.Kind); takesValue {
		return t.name + " above " + t.format(b.Value)
	}
	switch b.Kind {
	case model.BreakReason:
		return "wait: " + b.Reason.String()
	case model.BreakRequest:
		return s.name(b.Request) + " changes"
	case model.BreakBlock:
		return fmt.Sprintf("%s %d changes", report.BlockWord(s.snap.Worker()), b.Block)
	}
	return map[model.BreakKind]string{
		model.BreakPreemption: "preemption", model.BreakEviction: "eviction",
		model.BreakCancel: "cancellation", model.BreakStall: "stall", model.BreakDefect: "a defect of the real engine",
	}[b.Kind]
}

// breakpointList is the dialog that turns the screen's breakpoints on and off.
type breakpointList struct {
	dialog.List
	screen *screen
	runTo  func(direction int)
	// rows holds the breakpoint, without its value, of each option.
	rows []model.Breakpoint
}

func (a *app) editBreakpoints() {
	l := &breakpointList{List: dialog.NewList("Breakpoints"), screen: &a.screen, runTo: a.runToBreakpoint}
	events := []model.BreakKind{model.BreakPreemption, model.BreakEviction, model.BreakCancel, model.BreakStall, model.BreakDefect}
	for _, kind := range events {
		l.rows = append(l.rows, model.Breakpoint{Kind: kind})
	}
	for _, b := range a.breakpoints {
		if b.Kind == model.BreakRequest {
			l.rows = append(l.rows, b)
		}
	}
	own := model.Breakpoint{Kind: model.BreakRequest, Request: a.subject()}
	if own.Request != model.Nobody && !slices.Contains(l.rows, own) {
		l.rows = append(l.rows, own)
	}
	for _, t := range thresholds() {
		l.rows = append(l.rows, model.Breakpoint{Kind: t.kind})
	}
	for _, reason := range model.Reasons() {
		l.rows = append(l.rows, model.Breakpoint{Kind: model.BreakReason, Reason: reason})
	}
	a.dialogs.Open(l)
}

// breakpointLike returns the index of the breakpoint that is row but for its value, or -1.
func (s *screen) breakpointLike(row model.Breakpoint) int {
	return slices.IndexFunc(s.breakpoints, func(b model.Breakpoint) bool { b.Value = 0; return b == row })
}

func thresholdOf(kind model.BreakKind) (threshold, bool) {
	all := thresholds()
	if i := slices.IndexFunc(all, func(t threshold) bool { return t.kind == kind }); i >= 0 {
		return all[i], true
	}
	return threshold{}, false
}

func (l *breakpointList) Keys() keymap.Table {
	s := l.screen
	return keymap.Table{
		keymap.Offer("space enter", "set or clear", func() { l.toggle() }),
		keymap.BindPairs("n N", "", func(direction int) {
			if len(s.breakpoints) > 0 || l.toggle() {
				s.dialogs.Close()
				l.runTo(direction)
			}
		}).Hint(leading, "n/N", "run to a hit"),
		keymap.Offer("x", "clear all", func() { s.breakpoints = nil }),
		keymap.Offer("esc b B", "back", s.dialogs.Close),
	}
}

// toggle turns the cursor's breakpoint on or off, and reports whether that is
// done; one that takes a value asks for it first.
func (l *breakpointList) toggle() bool {
	s, row := l.screen, l.rows[l.At()]
	t, takesValue := thresholdOf(row.Kind)
	switch i := s.breakpointLike(row); {
	case i >= 0:
		s.breakpoints = slices.Delete(s.breakpoints, i, i+1)
	case !takesValue:
		s.breakpoints = append(s.breakpoints, row)
	default:
		s.dialogs.Ask(dialog.Prompt{Title: "Breakpoint", Label: t.name + " above", Placeholder: t.example,
			Accept: func(answer string) (err error) {
				if row.Value, err = t.parse(answer); err == nil {
					s.breakpoints = append(s.breakpoints, row)
				}
				return err
			}})
		return false
	}
	return true
}

func (l *breakpointList) Show(state *view.State) {
	s := l.screen
	var rows []dialog.Row
	for _, row := range l.rows {
		words, remark, set := s.breakpointWords(row), "", s.breakpointLike(row)
		if set >= 0 {
			words = s.breakpointWords(s.breakpoints[set])
		} else if t, takesValue := thresholdOf(row.Kind); takesValue {
			words = t.name + " above …"
		}
		if row.Kind == model.BreakReason {
			remark = report.What(row.Reason.String(), s.snap.Worker())
		}
		rows = append(rows, dialog.Row{Line: view.Line{dialog.Checkbox(set >= 0), {Text: words + "\t"}, {Text: remark, Tone: view.Muted}}})
	}
	l.SetRows(rows)
	l.List.Show(state)
}

func (a *app) runToBreakpoint(direction int) {
	if len(a.breakpoints) == 0 {
		a.status.Warn("No breakpoint is set. b sets some.")
		return
	}
	a.find(a.breakpoints, direction, func(hit model.Breakpoint, found bool) {
		if found {
			a.reportHit(hit)
		} else {
			a.status.Warn("No %s step hits a breakpoint.", laterOrEarlier(direction))
		}
	})
}

// reportHit names the breakpoint that the step shown hit, and points the panes at
// the rank that hit it.
func (a *app) reportHit(hit model.Breakpoint) {
	a.observe()
	if rank := view.RankOfStep(a.snap, a.fetch); rank != a.state.Rank {
		a.state.ShowRank(rank)
		a.observe()
	}
	a.status.Info("Breakpoint: %s. %s", a.breakpointWords(hit), report.StepLine(a.snap))
}
