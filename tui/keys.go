package tui

import (
	"slices"
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/view"
	"batchscope/model"
	"batchscope/tui/internal/keymap"
)

// The places of hints in the footer. Where they do not fit, the later ones go first, except the last.
const (
	leading = iota + 1
	urgent
	timely
	common
	useful
	occasional
	rare
	last
)

// bindings returns the table of keys. The first row that exists at the moment takes a key.
func (a *app) bindings() keymap.Table {
	return slices.Concat(a.guide.Keys(), a.stageKeys(), a.timeKeys(), a.changeKeys(), a.lookKeys(), a.debugKeys(), a.fileKeys())
}

func (a *app) stageKeys() keymap.Table {
	onStage := func() bool { return a.state.Present }
	return keymap.Group("Stage",
		keymap.BindPairs("pgdown pgup", "with --present: one step forward, back", a.step).When(onStage),
		keymap.Bind("b . esc f5", "with --present: nothing, since a clicker sends them", func() {}).When(onStage),
	)
}

func (a *app) timeKeys() keymap.Table {
	return keymap.Group("Play and rewind",
		keymap.Bind("space", "play or pause", a.togglePlay).HintFrom(a.playHint),
		keymap.BindPairs("+ -", "faster, slower", a.changeSpeed).HintIf(a.moving, urgent, "+/-", "speed"),
		keymap.BindPairs("= _", "", a.changeSpeed),
		keymap.BindPairs("right left", "one step forward, back", a.step).Hint(urgent, "←/→", "step"),
		keymap.BindPairs("] [", "100 steps forward, back", func(direction int) { a.step(100 * direction) }),
		keymap.Bind("g home", "the first step", a.goToFirst),
		keymap.Bind("G end", "the last step", a.goToLast).HintIf(func() bool { return a.snap.Live && a.inPast }, leading, "G", "present"),
		keymap.Bind(":", "go to a step, a time or a request", a.askWhereTo),
	)
}

func (a *app) changeKeys() keymap.Table {
	return keymap.Group("Change the run",
		keymap.Bind("p", "pick a policy or a router, or write your own", a.pickPolicy).Hint(common, "p", "policy"),
		keymap.Bind("s", "edit the settings", a.editSettings).Hint(rare, "s", "settings"),
		keymap.Bind("c", "cancel the selected request, or else the oldest running", a.cancelOne).HintFrom(a.cancelHint),
		keymap.Bind("C", "cancel a random quarter of those in flight", a.cancelQuarter),
		keymap.Bind("a", "add a request by editing the selected prompt", a.compose).Hint(useful, "a", "add"),
		keymap.Bind("A", "add a burst of requests", a.burst),
		keymap.Bind("f", "flush the prefix cache", a.flush),
		keymap.Bind("u", "undo the last change", a.undo).
			HintIf(func() bool { return len(a.history) > 0 }, timely, "u", "undo"),
	)
}

func (a *app) lookKeys() keymap.Table {
	return keymap.Group("Look around",
		keymap.BindPairs("down up j k", "select in the focused pane", a.moveDown).Hint(occasional, "↑/↓", "select"),
		keymap.BindPairs("l h", "move right, left in the map, the table and the charts", a.moveRight).
			HintIf(a.movesSideways, timely, "h/l", "move"),
		keymap.BindPairs("shift+right shift+left", "", a.moveRight),
		keymap.BindPairs("pgdown pgup", "a page down, up", a.movePage),
		keymap.BindPairs("tab shift+tab", "focus the next, previous pane", a.cycleFocus).Hint(occasional, "tab", "focus"),
		keymap.BindEach(paneKeys(), "show the pane with that key in its title", a.focusByKey),
		keymap.Bind("V", "the next layout: standard, learn, cache, trace", a.nextLayout).Hint(common, "V", "layout"),
		keymap.Bind("D", "show or hide full detail", a.toggleDetail).Hint(rare, "D", "detail"),
		keymap.Bind("z", "zoom the focused pane", a.toggleZoom).Hint(occasional, "z", "zoom"),
		keymap.BindPairs("> <", "zoom the map or the overview in, out", a.magnify).
			HintIf(a.canMagnify, timely, ">/<", "magnify"),
		keymap.Bind("M", "show a large pool physically, or by owner", a.togglePhysicalMap),
		keymap.BindPairs("} {", "show the next, previous worker", a.cycleWorker).
			HintIf(func() bool { return len(a.snap.Ranks) > 1 }, useful, "{/}", "worker"),
		keymap.Bind("/", "filter by id, class, conversation, state or reason", a.askFilter),
		keymap.Bind("S", "sort by latency, TTFT, worst ITL or preemptions", a.cycleSort).Hint(rare, "S", "sort"),
		keymap.Bind("esc backspace", "undo a zoom, filter, sort, versus or selection", a.back).HintFrom(a.backHint),
	)
}

func (a *app) debugKeys() keymap.Table {
	return keymap.Group("Debug",
		keymap.Bind("enter", "explain the selection, or go to a chart's cursor", a.explain).HintFrom(a.enterHint),
		keymap.BindPairs("e E", "the next, previous of the run's worst episodes", a.walkEpisodes).
			HintIf(a.showsEpisodes, urgent, "e", "worst episodes"),
		keymap.BindPairs(". ,", "the selection's next, previous event", a.walkEvents),
		keymap.Bind("b B", "set breakpoints", a.editBreakpoints),
		keymap.BindPairs("n N", "run to the next, previous breakpoint hit", a.runToBreakpoint).
			HintIf(func() bool { return len(a.breakpoints) > 0 }, urgent, "n/N", "next/previous hit"),
		keymap.Bind("v", "versus: the same arrivals under other settings", a.pickVersus).Hint(rare, "v", "versus"),
		keymap.Bind("d", "the first difference in a versus, or between a log and the simulator", a.goToDifference).
			HintIf(func() bool { return a.versus.IsOpen() || a.isMeasured() }, urgent, "d", "first difference"),
		keymap.Bind("t", "explain the slowest 1%, and try settings that would help", a.explainTail).
			HintIf(a.hasEnded, timely, "t", "slowest 1%"),
		keymap.Bind("i", "this run's source, notices and figures so far", a.showAbout),
	)
}

func (a *app) fileKeys() keymap.Table {
	return keymap.Group("Files and the rest",
		keymap.Bind("o", "open a scenario or a file", a.askOpen).HintIf(func() bool { return !a.snap.Live }, occasional, "o", "open"),
		keymap.Bind("w", "write a recording of this run", a.askWrite),
		keymap.Bind("P", "save the screen as a picture", a.savePicture),
		keymap.Bind("r", "restart the run as it was opened", a.restart).HintIf(a.hasEnded, leading, "r", "restart"),
		keymap.Bind("?", "help: keys, glyphs and terms", a.showHelp).Hint(last, "?", "help"),
		keymap.Bind("ctrl+z", "suspend", a.suspend),
		keymap.BindEach("q ctrl+c", "quit; ask first on stage or with unsaved stops", a.quit).Hint(last, "q", "quit"),
	)
}

func paneKeys() string {
	var keys []string
	for _, pane := range view.AllPanes() {
		keys = append(keys, pane.Key())
	}
	slices.Sort(keys)
	return strings.Join(keys, " ")
}

func (s *screen) canMagnify() bool {
	const largePool = 1000
	return s.state.Focus == view.Overview || s.state.Focus == view.Blocks && s.snap.Worker().NumGPUBlocks > largePool
}

func (s *screen) showsEpisodes() bool {
	return (s.state.Focus == view.Overview || s.state.Layout == view.TraceLayout) &&
		s.survey != nil && s.survey.Run != nil && len(s.survey.Run.Episodes()) > 0
}

func (s *screen) enterHint() (int, view.Hint) {
	if s.state.Focus == view.Overview && s.state.Time != model.Never {
		return leading, view.Hint{Key: "enter", Does: "go there"}
	}
	return timely, view.Hint{Key: "enter", Does: "why"}
}

// hasEnded reports whether nothing more can happen. A live run only waits.
func (s *screen) hasEnded() bool { return s.snap.Ended && !s.snap.Live }

func (s *screen) playHint() (int, view.Hint) {
	switch {
	case s.pace.Playing:
		return leading, view.Hint{Key: "space", Does: "pause"}
	case s.hasEnded():
		return 0, view.Hint{}
	}
	return leading, view.Hint{Key: "space", Does: "play"}
}

func (s *screen) cancelHint() (int, view.Hint) {
	hint := view.Hint{Key: "c", Does: "cancel"}
	if r := s.snap.Selection; r != nil {
		if r.State.Ended() || r.State == model.Upcoming {
			return 0, hint
		}
		hint.Does += " " + report.Tag(s.snap.Roster, r.Ref)
	}
	switch {
	case s.snap.Stalled:
		return leading, hint
	case s.snap.Ended:
		return 0, hint
	}
	return useful, hint
}

func (s *screen) backHint() (int, view.Hint) {
	does, _ := s.wayBack()
	hint := view.Hint{Key: "esc", Does: does}
	if s.state.Present {
		hint.Key = "backspace"
	}
	switch does {
	case "":
		return 0, hint
	case deselect:
		return occasional, hint
	}
	return urgent, hint
}
