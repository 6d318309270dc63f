package view

import (
	"cmp"
	"slices"

	"batchscope/internal/screen/canvas"
)

// plan is all that the arrangement of the panes depends on. None of it changes
// from step to step, so panes keep their places while a run plays.
type plan struct {
	width, height int
	layout        Layout
	// panes are those asked for, or none for the layout's.
	panes           []Pane
	focus           Pane
	zoomed, present bool
	// half is one side of a versus, and only says that the focus adds no pane.
	half, only bool
	// live says that it is a server, whose demonstration needs the tokens and the tree.
	live                   bool
	ranks, requests, slots int
	// ahead says that the batch bar has a row for the step that is planned ahead.
	ahead bool
}

// placement holds each pane's rectangle, which is empty if it is not shown.
type placement [numPanes]canvas.Rect

// band is a row of panes of one height.
type band struct {
	panes []Pane
	// It has least rows, and takes a share of the rest by weight until it has enough.
	least, enough, weight int
}

const (
	// The heights of the batch bar: bare, in a box, and with a row for each limit.
	batchBare, batchBoxed, batchTall = 2, 4, 6
	// A pane of leastHeight shows three rows, and one of goodHeight six.
	leastHeight, goodHeight = 5, 8
	// A tallWindow has the rows for every pane of a layout.
	tallWindow = 40
	// A roomyStage has the rows for a server's batch and queue as well as a whole prompt and reply.
	roomyStage = 32
	unlimited  = 1 << 20
)

// focusable lists the panes that tab goes through, in the order of the screen.
func (pl plan) focusable() []Pane {
	pl.zoomed = false
	panes := slices.DeleteFunc(pl.wanted(), func(p Pane) bool { return p.Key() == "" })
	slices.SortFunc(panes, byPlace)
	return panes
}

func byPlace(a, b Pane) int {
	return cmp.Or(paneTable[a].band-paneTable[b].band, paneTable[a].side-paneTable[b].side)
}

// cachesAcross reports whether the blocks pane needs the full width, for a cluster's caches.
func (pl plan) cachesAcross() bool {
	return pl.layout == CacheLayout && pl.ranks > 1 && len(pl.panes) == 0
}

// exists reports whether the run has something to show in a pane.
func (pl plan) exists(p Pane) bool { return p != NoPane && (pl.ranks > 1 || !paneTable[p].clusterOnly) }

// wanted lists the panes to show, the most needed first.
func (pl plan) wanted() []Pane {
	var panes []Pane
	switch {
	case pl.zoomed && pl.exists(pl.focus):
		return []Pane{pl.focus}
	case len(pl.panes) > 0:
		panes = slices.Clone(pl.panes)
	case pl.present && pl.layout == StandardLayout && pl.live && pl.height < roomyStage:
		panes = []Pane{Tokens, Blocks, Tree, Workers}
	case pl.present && pl.layout == StandardLayout && pl.live:
		panes = []Pane{Batch, Tokens, Blocks, Tree, Queue, Requests, Workers}
	case pl.present && pl.layout == StandardLayout && pl.width < 110:
		panes = []Pane{Batch, Requests, Queue, Workers, Blocks}
	case pl.present && pl.layout == StandardLayout:
		panes = []Pane{Batch, Requests, Queue, Workers, Blocks, Tree}
	case pl.cachesAcross():
		panes = []Pane{Blocks, Tree, Queue}
	default:
		panes = slices.Clone(layoutTable[pl.layout].panes)
	}
	// A window opens with the focus on the requests, which must not undo a choice of panes.
	if pl.focus != NoPane && !pl.only && (len(pl.panes) == 0 || pl.focus != Requests) && !slices.Contains(panes, pl.focus) {
		panes = append(panes, pl.focus)
	}
	if panes = slices.DeleteFunc(panes, func(p Pane) bool { return !pl.exists(p) }); len(panes) == 0 {
		return []Pane{Requests}
	}
	return panes
}

// trim cuts a layout down to a window that is not tall. The timeline goes and
// the latency pane becomes a strip of some rows, which it returns. A pane that
// is there only for having the focus takes the place of the largest pictures.
func (pl plan) trim(panes []Pane) (kept []Pane, strip int) {
	if len(pl.panes) > 0 || pl.half || len(panes) < 2 || pl.height >= tallWindow {
		return panes, 0
	}
	own, cramped := layoutTable[pl.layout].panes, pl.height < 3*goodHeight
	if cramped {
		panes = slices.DeleteFunc(panes, func(p Pane) bool { return p != pl.focus && slices.Contains(layoutTable[pl.layout].extras, p) })
	}
	guest := pl.focus == Timeline || pl.focus == Latency ||
		!slices.Contains(own, pl.focus) && !slices.Contains([]Pane{Requests, Queue, Workers}, pl.focus)
	guest = guest && pl.focus != NoPane && !(pl.focus == Tokens && pl.present && pl.live)
	if slices.Contains(panes, Latency) && pl.focus != Latency {
		strip = 1 + pl.height/28
	}
	givesWay := func(p Pane) bool {
		return p == Blocks || p == Tree || p == Tokens && !pl.present || p == Overview && cramped
	}
	return slices.DeleteFunc(panes, func(p Pane) bool {
		return p != pl.focus && (p == Timeline || p == Latency || guest && givesWay(p))
	}), strip
}

// arrange divides the area among the panes, with no gap and no overlap.
func (pl plan) arrange() placement {
	var out placement
	panes, strip := pl.trim(pl.wanted())
	top, height := 0, pl.height-strip
	out[Latency] = canvas.Rect{Y: height, W: pl.width, H: strip}
	if slices.Contains(panes, Batch) {
		panes = slices.DeleteFunc(panes, func(p Pane) bool { return p == Batch })
		if top = pl.batchHeight(pl.bands(panes)); pl.ahead && top < height {
			top++
		}
		out[Batch] = canvas.Rect{W: pl.width, H: top}
	}
	bands := pl.fit(panes, height-top)
	for i, h := range heights(bands, height-top) {
		x := 0
		for j, pane := range bands[i].panes {
			w := pl.width - x
			if j == 0 && len(bands[i].panes) > 1 {
				w = pl.leftWidth(pane, bands[i].panes[1])
			}
			out[pane] = canvas.Rect{X: x, Y: top, W: w, H: h}
			x += w
		}
		top += h
	}
	return out
}

func (pl plan) batchHeight(others []band) int {
	spare := pl.height - goodHeight*len(others)
	asked := len(pl.panes) > 0
	switch {
	case len(others) == 0:
		return pl.height
	case spare >= batchTall && (asked || pl.half || pl.present) || spare >= 20 && pl.height >= tallWindow:
		return batchTall
	case spare >= batchBoxed && (pl.height > 2*goodHeight+batchBoxed || asked) || asked && pl.height-leastHeight*len(others) >= batchBoxed:
		return batchBoxed
	}
	return min(batchBare, pl.height)
}

// leftWidth returns the width of a pane that has another to its right.
func (pl plan) leftWidth(left, right Pane) int {
	switch {
	case right != Queue:
		return pl.width / 2
	case left == Requests:
		return pl.width - clamp(pl.width*2/5, 36, 84)
	}
	return pl.width - clamp(pl.width*3/10, 30+6*min(pl.requests/followable, 1), 60)
}

// bands sets panes in rows.
func (pl plan) bands(panes []Pane) []band {
	stacked := pl.half || pl.width < MinWidth ||
		len(panes) == 2 && pl.height >= 2*goodHeight && (slices.Contains(panes, Timeline) || slices.Contains(panes, Queue))
	var bands []band
	for _, pane := range slices.SortedFunc(slices.Values(panes), byPlace) {
		if last := len(bands) - 1; last >= 0 && !stacked && len(bands[last].panes) == 1 && pl.beside(bands[last].panes[0], pane) {
			bands[last] = pl.band(append(bands[last].panes, pane))
		} else {
			bands = append(bands, pl.band([]Pane{pane}))
		}
	}
	return bands
}

// beside reports whether two panes share a band. The queue is narrow, and goes beside any list.
func (pl plan) beside(left, right Pane) bool {
	if pl.cachesAcross() {
		return left == Tree && right == Queue
	}
	return paneTable[left].band == paneTable[right].band || right == Queue && paneTable[left].band >= paneTable[Table].band
}

func (pl plan) band(panes []Pane) band {
	b := band{panes: panes}
	for _, pane := range panes {
		spec, least, enough := &paneTable[pane], leastHeight, unlimited
		if spec.enough != nil {
			enough = spec.enough(pl)
		}
		if spec.least > 0 {
			least = min(enough, spec.least)
		}
		b.least, b.enough, b.weight = max(b.least, least), max(b.enough, enough), max(b.weight, spec.weight)
	}
	return b
}

// fit returns bands that fit a height. It sets panes side by side where it must, save the
// overview, which needs the width, and then leaves out the least needed, but never the focus, and the queue last.
func (pl plan) fit(panes []Pane, height int) []band {
	for {
		bands := pl.bands(panes)
		tooTall := func() bool {
			need := 0
			for _, b := range bands {
				need += b.least
			}
			return need > height
		}
		for i := 0; i+1 < len(bands) && tooTall() && pl.width >= MinWidth; i++ {
			if pair := slices.Concat(bands[i].panes, bands[i+1].panes); len(pair) == 2 && pair[0] != Overview {
				bands = slices.Replace(bands, i, i+2, pl.band(pair))
			}
		}
		if !tooTall() || len(panes) < 2 {
			return bands
		}
		last := len(panes) - 1
		for last > 0 && (panes[last] == pl.focus || panes[last] == Queue && len(panes) > 2) {
			last--
		}
		panes = slices.Delete(panes, last, last+1)
	}
}

// heights deals out rows one at a time, each to the band furthest below its share.
func heights(bands []band, total int) []int {
	out := make([]int, len(bands))
	for range total * min(len(bands), 1) {
		want := func(i int) float64 {
			switch b := bands[i]; {
			case out[i] < b.least:
				return unlimited - float64(out[i])
			case out[i] >= b.enough && b.panes[0] == Workers:
				return -unlimited
			case out[i] >= b.enough:
				return -float64(out[i]) / float64(b.enough)
			default:
				return float64(b.weight) / float64(out[i]+1)
			}
		}
		next := 0
		for i := range bands {
			if want(i) > want(next) {
				next = i
			}
		}
		out[next]++
	}
	return out
}
