package tui

import (
	"slices"

	"batchscope/engine"
	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/view"
	"batchscope/model"
	"batchscope/tui/internal/dialog"
	"batchscope/tui/internal/keymap"
)

// fetch takes a snapshot of the step shown.
func (a *app) fetch(q model.Query) (snap *model.Snapshot) {
	a.run().Look(func(t *engine.Timeline) { snap = t.Snapshot(q) })
	return snap
}

// firstRows returns up to n of a rank's requests, the running before the queue.
func (a *app) firstRows(rank, n int) []model.Status {
	q := view.LeanQuery(rank)
	q.Rows = n
	return a.fetch(q).Rows
}

func (a *app) moveDown(rows int) { a.frame.Move(&a.state, 0, rows, a.fetch) }

func (a *app) movePage(pages int) { a.moveDown(pages * a.frame.Page()) }

func (s *screen) movesSideways() bool {
	return slices.Contains([]view.Pane{view.Blocks, view.Table, view.Latency, view.Overview}, s.state.Focus)
}

func (a *app) moveRight(by int) {
	if !a.movesSideways() {
		a.status.Warn("h and l move in the block map (1), the charts (5), the table (9) and the overview (W).")
		return
	}
	a.frame.Move(&a.state, by, 0, a.fetch)
}

// selectRequest selects a request, and makes it what enter explains.
func (s *screen) selectRequest(ref model.Ref) {
	state := &s.state
	state.Selected, state.Block, state.Node, state.Point, state.Time = ref, model.Never, model.Never, model.Never, model.Never
	state.Adrift[view.Requests], state.Adrift[view.Timeline] = false, false
}

func (s *screen) cycleFocus(by int) {
	if panes := s.frame.Panes(); len(panes) > 0 {
		s.state.Focus = panes[(slices.Index(panes, s.state.Focus)+by+len(panes))%len(panes)]
	}
}

func (s *screen) focusByKey(key keymap.Name) {
	pane := view.PaneWithKey(string(key))
	if pane == view.Workers && s.alone() {
		return
	}
	s.state.Focus = pane
}

// alone reports whether the run has no second worker, and if so says how to get one.
func (s *screen) alone() bool {
	if len(s.snap.Ranks) > 1 {
		return false
	}
	s.status.Warn("This run has one worker. For a cluster, raise workers in the settings (s).")
	return true
}

func (s *screen) toggleZoom() { s.state.Zoomed = !s.state.Zoomed }

// chooseLayout shows the layout that suits the source.
func (s *screen) chooseLayout() {
	if s.source != nil {
		s.state.SetLayout(view.LayoutFor(s.source))
	}
}

func (s *screen) nextLayout() {
	s.state.SetLayout(s.state.Layout.Next())
	s.status.Info("Layout: %s, with %s. V again: %s.", s.state.Layout, s.state.Layout.About(), s.state.Layout.Next())
}

func (s *screen) toggleDetail() {
	if s.state.Detail = !s.state.Detail; s.state.Detail {
		s.status.Info("Full detail. D again: the calm screen.")
	}
}

// focusMap draws the block map with the focus, so that the frame knows how far it zooms.
func (a *app) focusMap() {
	if a.state.Focus != view.Blocks {
		a.state.Focus = view.Blocks
		a.observe()
		a.draw()
	}
}

// togglePhysicalMap goes from the map's summary of a large pool to its blocks, and back.
func (a *app) togglePhysicalMap() {
	if a.focusMap(); a.state.MapZoom > 0 {
		a.state.MapZoom = 0
	} else if !a.frame.ZoomMap(&a.state, 1) {
		a.status.Warn("The map shows single blocks already.")
	}
}

// magnify zooms the overview if it has the focus, and else the block map.
func (a *app) magnify(by int) {
	if a.state.Focus == view.Overview {
		a.zoomOverview(by)
		return
	}
	a.focusMap()
	switch {
	case a.frame.ZoomMap(&a.state, by):
	case by > 0:
		a.status.Warn("The map shows single blocks already.")
	default:
		a.status.Warn("The map shows the whole pool already.")
	}
}

func (s *screen) cycleWorker(by int) {
	if s.alone() {
		return
	}
	n := len(s.snap.Ranks)
	s.state.ShowRank((s.state.Rank + by + n) % n)
	s.status.Info("The panes show %s.", report.RankName(&s.snap.Config, s.state.Rank))
}

const deselect = "deselect"

// wayBack returns what esc would do now, in words and in deed; nothing if they are empty.
func (s *screen) wayBack() (does string, do func()) {
	state := &s.state
	switch {
	case state.Zoomed:
		return "unzoom", s.toggleZoom
	case state.Filter != "":
		return "clear filter", func() { state.Filter = "" }
	case state.Sort != model.SortSchedule:
		return "unsort", func() { state.Sort = model.SortSchedule }
	case state.Focus == view.Overview && state.TimeZoom > 0:
		return "whole run", func() { state.TimeZoom = 0 }
	case s.versus.IsOpen():
		return "end versus", s.endVersus
	case state.Selected != model.Nobody || state.Block != model.Never || state.Node != model.Never ||
		state.Point != model.Never || state.Time != model.Never:
		return deselect, func() { state.Selected, state.Cursors = model.Nobody, view.NewCursors() }
	}
	return "", nil
}

func (s *screen) back() {
	if _, do := s.wayBack(); do != nil {
		do()
	} else {
		s.status.Warn("There is nothing to go back from. q quits.")
	}
}

func (a *app) askFilter() {
	was := a.state.Filter
	apply := func(filter string) {
		a.state.Filter, a.state.Scroll[view.Requests] = filter, 0
	}
	a.state.Focus = view.Requests
	a.dialogs.Ask(dialog.Prompt{Label: "filter", Text: was, Placeholder: "words of an id, class, conversation, state or reason",
		Changed: apply,
		Dropped: func() { apply(was) },
		Accept: func(filter string) error {
			if filter != "" && !a.selectTopRow() {
				a.status.Warn("No request so far matches %q. esc clears the filter.", filter)
			}
			return nil
		}})
}

// selectTopRow selects the first request of the list, and reports whether there is one.
func (a *app) selectTopRow() bool {
	q := view.Query(a.state)
	q.FirstRow, q.Rows, q.Follow, q.NoBlocks, q.NoTree = 0, 1, false, true, true
	rows := a.fetch(q).Rows
	if len(rows) > 0 {
		a.selectRequest(rows[0].Ref)
	}
	return len(rows) > 0
}

// cycleSort goes on to the next order and selects its worst request, so that
// enter explains it.
func (a *app) cycleSort() {
	orders := []model.SortKey{model.SortSchedule, model.SortLatency, model.SortTTFT, model.SortWorstITL, model.SortPreemptions}
	names := []string{"the scheduler's order", "latency", "TTFT", "worst ITL", "preemptions"}
	i := (slices.Index(orders, a.state.Sort) + 1) % len(orders)
	a.state.Sort, a.state.Focus, a.state.Scroll[view.Requests] = orders[i], view.Requests, 0
	next := names[(i+1)%len(names)]
	switch {
	case i == 0 || !a.selectTopRow():
		a.status.Info("Sorted by %s. S again: %s.", names[i], next)
	case a.snap.Ended || a.snap.Live:
		a.status.Info("Sorted by %s, worst first. enter tells why. S again: %s.", names[i], next)
	default:
		a.status.Info("Sorted by %s so far (G runs to the end). enter tells why. S again: %s.", names[i], next)
	}
}
