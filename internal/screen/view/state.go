// Package view draws a snapshot as a frame of cells. It knows no keys, no clock
// and no terminal: the screen and the exporters show the same frames.
package view

import (
	"batchscope/internal/analysis/report"
	"batchscope/model"
)

// The smallest window that shows the panes. A smaller one gets a message.
const (
	MinWidth  = 80
	MinHeight = 24
)

// State is everything beside the snapshot that decides what is drawn. Start
// from NewState, because zero is a valid request, block and step.
type State struct {
	Width, Height int
	// Theme is dark if nil.
	Theme *Theme
	ASCII bool
	// Present is stage mode: few panes, large cells, big captions.
	Present bool
	// Bare leaves out everything but the panes, and allows any size.
	Bare bool

	// Detail adds what a newcomer can do without. A zoomed pane always has it.
	Detail bool

	// Panes lists the panes to show. None means as many of the Layout's as fit.
	Panes  []Pane
	Layout Layout
	Scales Scales
	// Chart, if set, fills the latency pane alone.
	Chart Chart
	// Focus is always among the panes shown. Zoomed gives it the whole window.
	Focus  Pane
	Zoomed bool

	// Rank, Selected, Sort and Filter are as in model.Query.
	Rank     int
	Selected model.Ref
	Sort     model.SortKey
	Filter   string
	Cursors

	// Playing is false while paused. Speed, such as "4 steps/s", stands beside it.
	Playing bool
	Speed   string
	// Overview draws the scrubber, if it is set.
	Overview *model.Overview
	// Overload is the verdict on a run that is offered more than it can serve, or nil.
	Overload *report.Overload
	// Survey, if set, gives the overview pane, the run's length, its scales and the verdict on its load.
	Survey *Survey
	// Breakpoints words those that are set, such as "preemption".
	Breakpoints []string
	// Banners say what lasts, such as "new future from step 12".
	Banners []Span
	// Flash acknowledges an action, in place of the step in words.
	Flash Span
	// Progress and Prompt, a one-line input, take that place too.
	Progress *Progress
	Prompt   *Input
	// Hints fill the footer. Where they do not fit, the last two are kept and
	// those before them are dropped from the end.
	Hints []Hint

	Caption *Caption
	Versus  *Versus
	// Panel is a dialog over everything else.
	Panel *Panel
}

// Cursors holds the places within the panes. Frame's methods move them.
type Cursors struct {
	// Block is a block's id, Node the first block of a tree node, and Point a
	// step in the latency charts. Each is model.Never until it is first moved.
	Block, Node, Point int
	// Series is the latency chart that Point is on.
	Series int
	// MapZoom counts the steps in from the whole pool towards single blocks.
	MapZoom int
	// Time is the overview's cursor, in simulated microseconds, or model.Never. TimeZoom
	// counts the halvings of the time that the overview shows.
	Time     int64
	TimeZoom int
	// Scroll holds each pane's first row.
	Scroll [numPanes]int
	// Adrift says that a pane was scrolled by hand, and does not follow its cursor.
	Adrift [numPanes]bool
}

// NewCursors returns cursors that point at nothing.
func NewCursors() Cursors {
	return Cursors{Block: model.Never, Node: model.Never, Point: model.Never, Time: model.Never}
}

// NewState returns the state of a window that has just opened.
func NewState(width, height int) State {
	return State{Width: width, Height: height, Focus: Requests, Selected: model.Nobody, Cursors: NewCursors()}
}

// Query returns what a snapshot must hold to be drawn in this state.
func Query(s State) model.Query {
	q := model.Query{
		Rank: s.Rank, Selected: s.Selected, Sort: s.Sort, Filter: s.Filter,
		FirstRow: s.Scroll[Requests], Rows: max(s.Height, 1), Follow: !s.Adrift[Requests], NoBlocks: true, NoTree: true,
		Coarse: true, TrimTree: s.Node == model.Never && !s.Adrift[Tree],
	}
	// The run is not known yet, so this allows for a cluster and a live run.
	pl := s.plan(s.Width, s.Height)
	var panes []Pane
	for _, pl.live = range []bool{false, true} {
		for _, pl.ranks = range []int{1, 2} {
			panes = append(panes, pl.wanted()...)
		}
	}
	for _, pane := range panes {
		if ask := paneTable[pane].ask; ask != nil {
			ask(&q, &s)
		}
	}
	return q
}

// LeanQuery asks for a rank's steps and counts, without its blocks, its tree or a selection.
func LeanQuery(rank int) model.Query {
	return model.Query{Rank: rank, Selected: model.Nobody, NoBlocks: true, NoTree: true}
}

// RankOfStep returns the rank that made a snapshot's step, or the snapshot's own before the first.
func RankOfStep(snap *model.Snapshot, fetch Fetch) int {
	for rank := range snap.Ranks {
		if last := fetch(LeanQuery(rank)).Last(); last != nil && last.Index == snap.Step {
			return rank
		}
	}
	return snap.Query.Rank
}

// ShowRank turns the panes to a rank. It drops the selection, which would pull them back to its own.
func (s *State) ShowRank(rank int) { s.Rank, s.Selected, s.Cursors = rank, model.Nobody, NewCursors() }

// Hint is a key and what it does.
type Hint struct{ Key, Does string }

// Progress reports on long work.
type Progress struct {
	Text string
	// Share is how much is done, from 0 to 1, or negative if that is unknown.
	Share float64
}

// Caption is a lesson's or a talk's words under the panes.
type Caption struct {
	// Title and Place, such as "2 of 7", stand in its border.
	Title, Place string
	// Text is wrapped. Words between asterisks stand out, and words between
	// backquotes are drawn as keys.
	Text string
	// Choices answer a question in the text, and are numbered from 1.
	Choices []string
	// Verdict leads the text: Good for a right answer, Warn for a wrong one.
	Verdict Span
	// Hint, such as "press c", stands in the lower border.
	Hint string
	// Verbatim is for text to be copied: it has no borders at its sides, and no emphasis.
	Verbatim bool
	// MinLines keeps room for that many lines, so that panes do not jump between stops.
	MinLines int
	// Point is the pane to look at.
	Point Pane
	// Introductory is for a newcomer's first minute: the header names no engine or policy.
	Introductory bool
}

// Versus sets a second run beside the one being drawn.
type Versus struct {
	// Other is taken with the same Query, at the same simulated time.
	Other  *model.Snapshot
	Survey *Survey
	// Labels name what differs, first for this run and then for the other.
	Labels [2]string
	// Summaries, in the same order, give the table of differences.
	Summaries [2]model.Summary
	// Note stands in that table's border, such as "first difference at step 12".
	Note string
	// HideDifferences leaves that table out.
	HideDifferences bool
}
