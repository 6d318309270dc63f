package view

import (
	"fmt"
	"slices"
	"strings"

	"batchscope/model"
)

// Pane names a part of the screen.
type Pane uint8

// The panes.
const (
	NoPane Pane = iota
	Blocks
	Tree
	Requests
	Timeline
	Latency
	Workers
	Batch
	Queue
	Tokens
	Table
	Slots
	Overview
	numPanes
)

// paneSpec is all that the rest of the screen knows of a pane. To add a pane,
// add a constant, a row of paneTable, and a file with its draw function.
type paneSpec struct {
	// name is what scripts and --pane call it.
	name string
	// key gives it the focus, and stands in its title. A pane without one takes no focus.
	key string
	// band and side place it: bands go from top to bottom, and the panes of one band from left to right.
	band, side int
	// It gets least rows, if that is set, and a share of the rest by weight until it has enough, if that is set.
	least, weight int
	enough        func(plan) int
	// clusterOnly leaves it out of a run with one rank.
	clusterOnly bool
	// ask adds to a query what the pane needs beyond what every snapshot has.
	ask  func(*model.Query, *State)
	draw func(*painter, area)
}

// paneTable is filled in by init, because drawing a pane reads the table.
var paneTable [numPanes]paneSpec

func init() {
	rowForEachRequest := func(pl plan) int { return pl.requests + 4 }
	paneTable = [numPanes]paneSpec{
		Batch:    {name: "batch", draw: drawBatch},
		Overview: {name: "overview", key: "W", band: 1, least: 8, weight: 16, draw: drawOverview},
		Workers: {name: "workers", key: "6", band: 2, least: 6, weight: 6, draw: drawWorkers,
			enough: func(pl plan) int { return pl.ranks + 2 }, clusterOnly: true},
		Tokens:   {name: "tokens", key: "8", band: 3, weight: 14, draw: drawTokens, ask: askForTables},
		Blocks:   {name: "blocks", key: "1", band: 4, weight: 11, draw: drawBlocks, ask: askForPool},
		Tree:     {name: "tree", key: "2", band: 4, side: 1, weight: 11, draw: drawTree, ask: askForBlocks},
		Table:    {name: "table", key: "9", band: 5, weight: 8, draw: drawTable, ask: askForBlocks},
		Requests: {name: "requests", key: "3", band: 7, weight: 8, draw: drawRequests, enough: rowForEachRequest},
		Queue:    {name: "queue", key: "7", band: 7, side: 1, weight: 6, draw: drawQueue, ask: askForQueue, enough: rowForEachRequest},
		Slots:    {name: "slots", key: "0", band: 6, least: 8, weight: 8, draw: drawSlots, enough: func(pl plan) int { return 2*pl.slots + 6 }},
		Timeline: {name: "timeline", key: "4", band: 8, weight: 8, draw: drawTimeline, enough: rowForEachRequest},
		Latency:  {name: "latency", key: "5", band: 8, side: 1, weight: 8, draw: drawLatency},
	}
}

// askForBlocks serves the map, the tree and the table, each of which also reads what the others draw.
func askForBlocks(q *model.Query, _ *State) { q.NoBlocks, q.NoTree, q.Tables = false, false, true }

// AllPanes lists the panes.
func AllPanes() []Pane {
	var all []Pane
	for p := NoPane + 1; p < numPanes; p++ {
		all = append(all, p)
	}
	return all
}

// PaneNames lists the names that ParsePane takes.
func PaneNames() []string {
	var names []string
	for _, p := range AllPanes() {
		names = append(names, p.String())
	}
	return names
}

// String returns the name that ParsePane takes.
func (p Pane) String() string { return paneTable[p].name }

// Key returns the key that focuses the pane, or "" if it takes no focus.
func (p Pane) Key() string { return paneTable[p].key }

// PaneWithKey returns the pane that a key focuses, or NoPane.
func PaneWithKey(key string) Pane {
	return Pane(max(slices.IndexFunc(paneTable[:], func(s paneSpec) bool { return s.key == key }), 0))
}

// ParsePane finds a pane by its name.
func ParsePane(name string) (Pane, error) {
	if i := slices.Index(PaneNames(), strings.ToLower(strings.TrimSpace(name))); i >= 0 {
		return Pane(i + 1), nil
	}
	return NoPane, fmt.Errorf("unknown pane %q: use %s", name, strings.Join(PaneNames(), ", "))
}
