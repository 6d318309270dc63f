package view

import (
	"fmt"
	"slices"
	"strings"

	"batchscope/model"
)

// Layout is a choice of panes for one job.
type Layout uint8

// The layouts, in the order in which Next goes through them.
const (
	StandardLayout Layout = iota
	LearnLayout
	CacheLayout
	TraceLayout
	numLayouts
)

var layoutTable = [numLayouts]struct {
	name, about string
	// panes has the most needed first. A small window leaves out the last.
	panes []Pane
	// extras are those of its panes that only a window of some height shows.
	extras []Pane
}{
	StandardLayout: {name: "standard", about: "memory, sharing and the requests",
		panes: []Pane{Batch, Requests, Queue, Blocks, Tree, Workers, Latency, Timeline}},
	LearnLayout: {name: "learn", about: "tokens, and slots over time", panes: []Pane{Batch, Tokens, Slots, Queue, Workers}},
	CacheLayout: {name: "cache", about: "what is stored and shared", panes: []Pane{Blocks, Tree, Table, Queue}},
	TraceLayout: {name: "trace", about: "the whole run, and who waits",
		panes: []Pane{Batch, Overview, Queue, Blocks, Tree, Requests, Workers}, extras: []Pane{Batch, Requests}},
}

// String returns the name that ParseLayout takes.
func (l Layout) String() string { return layoutTable[l].name }

// About says in a few words what the layout shows.
func (l Layout) About() string { return layoutTable[l].about }

// Next returns the layout that follows, in a ring.
func (l Layout) Next() Layout { return (l + 1) % numLayouts }

// LayoutNames lists the names that ParseLayout takes.
func LayoutNames() []string {
	var names []string
	for l := range numLayouts {
		names = append(names, l.String())
	}
	return names
}

// ParseLayout finds a layout by its name.
func ParseLayout(name string) (Layout, error) {
	if i := slices.Index(LayoutNames(), strings.ToLower(name)); i >= 0 {
		return Layout(i), nil
	}
	return 0, fmt.Errorf("unknown layout %q: use %s", name, strings.Join(LayoutNames(), ", "))
}

// followable is the most requests that one can follow singly, as in a scenario written by hand.
const followable = 200

// LayoutFor returns the layout that a source opens in. A server's log is opened to find what went wrong in it.
func LayoutFor(s *model.Scenario) Layout {
	if len(s.Requests) > followable || s.Log != nil {
		return TraceLayout
	}
	return StandardLayout
}

// SetLayout shows a layout, with the focus on its main pane.
func (s *State) SetLayout(l Layout) {
	s.Layout, s.Panes, s.Chart, s.Zoomed = l, nil, "", false
	for _, pane := range layoutTable[l].panes {
		if pane.Key() != "" {
			s.Focus = pane
			return
		}
	}
}
