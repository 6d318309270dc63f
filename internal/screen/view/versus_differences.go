package view

import (
	"slices"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/canvas"
)

// drawDifferences sets the runs' figures in columns, with their names in the upper border.
func (p *painter) drawDifferences(a area) {
	v := p.Versus
	a.Box(border, false)
	table := a.Inset(2, 0)
	noteAt := table.W
	if v.Note != "" {
		noteAt = table.WriteRight(a.H-1, padded(say(v.Note, plain)))
	}
	corner := " whole run "
	if v.Summaries[0].Unfinished+v.Summaries[1].Unfinished > 0 {
		corner = " so far "
		caveat := " requests that still wait count with their time so far "
		if len(caveat) > noteAt {
			caveat = " waiting requests count too "
		}
		table.Sub(0, a.H-1, noteAt, 1).Print(0, 0, caveat, muted)
	}
	differences := report.Versus(v.Summaries[0], v.Summaries[1])
	cells := func(d report.Difference) []rich {
		change := say(d.Change, muted)
		switch {
		case d.Verdict == report.Better:
			change = say(d.Change+" ✓", bold(good))
		case d.Verdict == report.Worse:
			change = say(d.Change+" ✗", bold(bad))
		}
		if d.Change == "about the same" {
			change = say("≈", muted)
		}
		return []rich{padded(say(d.Label, strong)), say(d.A+" ", plain), say(d.B+" ", plain), change.Add(" ", plain)}
	}
	width := func(d report.Difference) int { return max(len(d.Label)+2, 10) }
	spare := func() int {
		n := table.W
		for _, d := range differences {
			n -= width(d)
		}
		return n
	}
	// The sides' names matter more than the lesser figures.
	const longestName = 28
	labels := v.labelsWithin(longestName - 1)
	names := clamp(max(canvas.Width(labels[0]), canvas.Width(labels[1]))+1, len(corner)-1, longestName)
	for _, label := range []string{"finished", "goodput", "E2E p50", "hit rate", "preemptions", "TTFT p50", "E2E p99"} {
		alike := func(d report.Difference) bool { return d.Label == label && d.A == d.B }
		if spare() < names && (label == "hit rate" || label == "preemptions") {
			differences = slices.DeleteFunc(differences, alike)
		} else if spare() < names {
			differences = slices.DeleteFunc(differences, func(d report.Difference) bool { return d.Label == label })
		}
	}
	x := max(min(names, spare()), 0)
	if len(corner) <= x+1 {
		a.Print(1, 0, corner, muted)
	}
	for i, label := range labels {
		table.Sub(0, 1+i, x, 1).Print(0, 0, label, sideStyle(i))
	}
	table.Print(0, 3, "change", muted)
	gap := max(spare()-x, 0) / max(len(differences), 1)
	for _, d := range differences {
		column := table.Sub(x, 0, width(d)+gap, 4)
		for y, cell := range cells(d) {
			column.WriteRight(y, cell)
		}
		x += column.W
	}
}
