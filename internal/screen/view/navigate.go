package view

import (
	"slices"

	"batchscope/internal/screen/canvas"
	"batchscope/model"
)

// TargetKind says what sort of thing a Target is.
type TargetKind uint8

// The kinds of target, and what Target.Index is for each.
const (
	OnNothing  TargetKind = iota
	OnRequest             // see Target.Request
	OnBlock               // the block's id
	OnNode                // the id of the tree node's first block
	OnPoint               // the step that caused a latency point
	OnWorker              // the rank
	OnScrubber            // the step, which may lie past those explored
	OnHint                // an index into State.Hints
	OnChoice              // the number of one of the caption's choices, from 1
	OnTime                // the busiest step of one of the overview's columns
	OnPanel               // an index into Panel.Lines, or model.Never
)

// Target is something on the screen.
type Target struct {
	Kind  TargetKind
	Index int
	// Pane is where it is, if in one.
	Pane Pane
	// Request is the request that it is or belongs to, or model.Nobody.
	Request model.Ref
	series  int
	us      int64
}

func target(kind TargetKind, index int) Target {
	return Target{Kind: kind, Index: index, Request: model.Nobody}
}

func requestTarget(ref model.Ref) Target { return Target{Kind: OnRequest, Request: ref} }

// region tells what lies at each cell of a rectangle, counted from its corner.
type region struct {
	canvas.Rect
	pane Pane
	at   func(x, y int) Target
}

// Fetch takes a snapshot of the step that is shown.
type Fetch func(model.Query) *model.Snapshot

// control is what a pane leaves behind for the keys, since only drawing it
// tells how its items are arranged.
type control struct {
	// move returns what lies dx items to the right of the cursor and dy rows below it.
	move   func(dx, dy int, fetch Fetch) Target
	cursor Target
	page   int
}

// Panes lists the panes that can take the focus, in order. One that did not fit
// is among them, and is shown once it has the focus.
func (f *Frame) Panes() []Pane { return f.panes }

// Hit returns what lies at a cell. While a dialog is open, all else is OnNothing.
func (f *Frame) Hit(x, y int) Target {
	for _, r := range slices.Backward(f.regions) {
		if r.Contains(x, y) {
			t := r.at(x-r.X, y-r.Y)
			t.Pane = r.pane
			return t
		}
	}
	return target(OnNothing, 0)
}

// Cursor returns what the focused pane's cursor is on, for explaining it.
func (f *Frame) Cursor() Target {
	t := f.controls[f.focus].cursor
	if t.Kind == OnNothing {
		t.Request = model.Nobody
	}
	t.Pane = f.focus
	return t
}

// Page returns how many rows the focused pane shows.
func (f *Frame) Page() int { return max(f.controls[f.focus].page, 1) }

// Settle stores in s how far the panes and the dialog were scrolled to keep
// their cursors in view. Call it after each Render, or lists will jump.
func (f *Frame) Settle(s *State) {
	s.Scroll, s.MapZoom = f.settled.Scroll, f.settled.MapZoom
	if s.Panel != nil {
		s.Panel.settle(&f.panel)
	}
}

// Move moves the focused pane's cursor: through requests, lanes, tree nodes and
// workers by dy, and through blocks and latency points by both. It stops at the ends.
func (f *Frame) Move(s *State, dx, dy int, fetch Fetch) {
	if move := f.controls[f.focus].move; move != nil {
		s.Adrift[f.focus] = false
		s.pick(move(dx, dy, fetch))
	}
}

// Click focuses the pane at a cell and selects what lies there. It returns that,
// so that the caller can act on the scrubber, a hint, a choice or a dialog.
func (f *Frame) Click(s *State, x, y int) Target {
	t := f.Hit(x, y)
	if slices.Contains(f.panes, t.Pane) {
		s.Focus = t.Pane
	}
	s.pick(t)
	return t
}

// Wheel scrolls the pane at a cell down by some rows.
func (f *Frame) Wheel(s *State, x, y, rows int) {
	if p := f.Hit(x, y).Pane; p != NoPane {
		s.Scroll[p], s.Adrift[p] = max(s.Scroll[p]+rows, 0), true
	}
}

// ZoomMap zooms the block map in (1) or out (-1) around its cursor, and reports
// whether it could go any further.
func (f *Frame) ZoomMap(s *State, by int) bool {
	was := min(s.MapZoom, f.mapZooms)
	s.MapZoom, s.Adrift[Blocks] = clamp(was+by, 0, f.mapZooms), false
	return s.MapZoom != was
}

func (s *State) pick(t Target) {
	switch t.Kind {
	case OnBlock:
		s.Block = t.Index
	case OnNode:
		s.Node = t.Index
	case OnPoint:
		s.Point, s.Series = t.Index, t.series
	case OnTime:
		s.Time = t.us
	case OnWorker:
		if s.Rank != t.Index {
			s.ShowRank(t.Index)
		}
	}
	if t.Request != model.Nobody && t.Request != s.Selected {
		s.Selected = t.Request
		s.Adrift[Requests], s.Adrift[Timeline] = false, false
	}
}

// clamp returns v within lo and hi, and lo if hi is less.
func clamp(v, lo, hi int) int { return max(min(v, hi), lo) }

// scrollTo returns the first row of a window of some rows among total that is
// nearest to first and holds the cursor, if that is not negative.
func scrollTo(first, cursor, rows, total int) int {
	if rows = max(rows, 1); cursor >= 0 {
		first = clamp(first, cursor-rows+1, cursor)
	}
	return clamp(first, 0, total-rows)
}
