package view

import (
	"slices"
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/canvas"
	"batchscope/model"
)

// A pane that is stacked on its rival has this many rows at least, and takes no more than the second figure from other panes.
const leastStacked, enoughStacked = 6, 13

// alongTime reports whether a pane has time across it, so that two runs are compared by stacking it.
func alongTime(pane Pane) bool { return pane == Slots || pane == Timeline || pane == Overview }

// VersusPane returns the pane that a versus stacks unless it is told otherwise.
func (s *State) VersusPane() Pane {
	if s.Layout == TraceLayout {
		return Overview
	}
	return Slots
}

// drawVersus draws two runs over a table of their differences. Panes with a time
// axis are stacked on it, and the others stand side by side. All share their scales.
func (p *painter) drawVersus(a area) {
	v := p.Versus
	if !p.Zoomed && !v.HideDifferences && (!p.Bare || a.H >= 5+2*leastHeight) {
		p.drawDifferences(takeBottom(&a, 5))
	}
	p.Scales = p.Scales.Union(ScalesOf(p.snap, v.Other))
	if v.Survey != nil {
		p.Scales = p.Scales.Union(v.Survey.Scales)
	}
	// The other side's rival is this one.
	state := p.State
	state.Survey, state.Versus, state.Focus = v.Survey, &Versus{Other: p.snap, Survey: p.Survey}, NoPane
	state.Block, state.Node, state.Point = model.Never, model.Never, model.Never
	sides := [2]*painter{p, newPainter(v.Other, state, p.frame)}
	sides[1].passive = true

	whole := p.plan(a)
	whole.ranks, whole.ahead = max(whole.ranks, len(v.Other.Ranks)), whole.ahead || sides[1].cfg.AsyncScheduling
	beside, stacked, rows := p.splitVersus(whole)
	if len(beside) == 0 {
		p.drawStacked(a, sides, stacked, rows, len(p.Panes) == 0 && !p.Zoomed)
	} else if len(stacked) > 0 {
		p.drawStacked(takeBottom(&a, 2*rows*len(stacked)), sides, stacked, rows, false)
	}
	if len(beside) > 0 {
		p.drawBeside(a, sides, whole, beside)
	}
	if whole.zoomed = false; len(p.Panes) == 0 {
		whole.panes = append(whole.wanted(), p.VersusPane())
	}
	p.frame.panes = slices.Compact(whole.focusable())
}

// splitVersus chooses the panes that stand side by side, and those that are stacked with so many rows for each side.
func (p *painter) splitVersus(whole plan) (beside, stacked []Pane, rows int) {
	wanted := whole.wanted()
	for _, pane := range wanted {
		if alongTime(pane) || pane == Latency && p.Chart != "" {
			stacked = append(stacked, pane)
		} else {
			beside = append(beside, pane)
		}
	}
	asked := len(p.Panes) > 0 || p.Zoomed
	if !asked {
		if stacked = []Pane{p.VersusPane()}; alongTime(p.Focus) {
			stacked[0] = p.Focus
		}
		// The stacked pane shows who runs and the table how fast, so two more panes would only crowd the screen.
		beside = slices.DeleteFunc(beside, func(pane Pane) bool { return pane != p.Focus && (pane == Requests || pane == Latency) })
	}
	if len(stacked) == 0 {
		return beside, nil, 0
	}
	const besideRows = 1 + batchBare + leastHeight // with the sides' names
	pairs := 2 * len(stacked)
	least, enough := leastStacked, min(enoughStacked, whole.height*3/5/pairs)
	switch stacked[0] {
	case Overview:
		least = paneTable[Overview].least
	case Slots:
		// Every slot gets its row before another pane gets any, unless they are too many for that.
		if enough = min(p.Scales.Slots+3, enoughStacked); !asked && p.Scales.Slots < enoughStacked {
			least = max(p.Scales.Slots+2, least)
		}
	}
	switch {
	case len(beside) == 0:
		return nil, stacked, whole.height / pairs
	case whole.height >= pairs*least+besideRows:
		return beside, stacked, max(min(enough, (whole.height-besideRows)/pairs), least)
	case asked:
		return wanted, nil, 0
	case alongTime(p.Focus):
		return nil, stacked, whole.height / pairs
	}
	return beside, nil, 0
}

// labelsWithin returns the sides' labels. If one would be cut off, both lose the words that they start with alike.
func (v *Versus) labelsWithin(width int) [2]string {
	labels := v.Labels
	if max(canvas.Width(labels[0]), canvas.Width(labels[1])) <= width {
		return labels
	}
	for {
		first, rest, _ := strings.Cut(labels[0], " ")
		other, otherRest, _ := strings.Cut(labels[1], " ")
		if first != other || rest == "" || otherRest == "" {
			return labels
		}
		labels = [2]string{rest, otherRest}
	}
}

// sideLabel names a side, and says which is which where a real server stands beside a simulation.
func (p *painter) sideLabel(i, width int) string {
	label := p.Versus.labelsWithin(width)[i]
	origins := [2]model.Origin{p.snap.Origin, p.Versus.Other.Origin}
	if origins[0] == origins[1] {
		return label
	}
	return report.Provenance(origins[i]) + ": " + label
}

// drawStacked draws each pane for one side and then the other. withQueue puts the head of each queue in the titles.
func (p *painter) drawStacked(a area, sides [2]*painter, panes []Pane, rows int, withQueue bool) {
	// Given one spare row, two charts of slots share a border, and so each gains a row.
	overlap := 0
	if len(panes) == 1 && panes[0] == Slots && rows < p.Scales.Slots+2 {
		overlap = a.H - 2*rows
	}
	for _, pane := range panes {
		for i, side := range sides {
			box := a.Sub(0, 0, a.W, rows+overlap)
			takeTop(&a, rows)
			side.sideName = say(" "+p.sideLabel(i, box.W/2)+" ", sideStyle(i))
			if withQueue {
				const titleAndHeadline = 24
				side.sideName = append(side.sideName, side.queueInBrief(box.W-side.sideName.Width()-titleAndHeadline)...)
			}
			side.mark(box, pane, target(OnNothing, 0))
			paneTable[pane].draw(side, box)
			side.sideName = nil
		}
	}
}

func (p *painter) drawBeside(a area, sides [2]*painter, plan plan, panes []Pane) {
	half := a.W / 2
	for i, side := range sides {
		column := a.Sub(i*half, 0, half+i*(a.W%2), a.H)
		title := takeTop(&column, 1).Inset(1, 0)
		title.Repeat(0, 0, title.W, '━', sideStyle(i))
		x := title.Print(2, 0, " "+p.sideLabel(i, half-6)+" ", sideStyle(i))
		step := say("not begun", muted)
		if side.snap.Step != model.Never {
			step = say("step ", muted).Add(count(side.snap.Step), plain)
		}
		if side.snap.Ended {
			step = step.Add(", ended", muted)
		}
		if facts := joinFit(title.W-x-2, dot, append([]rich{step}, side.census()...)...); facts.Width() < title.W-x {
			title.WriteRight(0, append(say(" ", plain), facts...))
		}
		// Both sides follow one plan, so that their panes stand level.
		plan.width, plan.height, plan.panes, plan.only = column.W, column.H, panes, true
		side.drawPanes(column, plan)
	}
}

func sideStyle(side int) style { return [...]style{accent, bold(hue(5))}[side] }
