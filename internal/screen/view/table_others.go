package view

import (
	"fmt"
	"slices"
	"sort"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// drawOthers gives a row to each table but the main one: its ids if they fit, and else a bar.
// Under a main table that is long all are bars, and its own comes first.
func (p tablePane) drawOthers(a area, main int, long bool) {
	var tables []*model.BlockTable
	for i := range p.snap.Tables {
		if t := &p.snap.Tables[i]; i != main {
			tables = append(tables, t)
		} else if long {
			tables = slices.Insert(tables, 0, t)
		}
	}
	if len(tables) > a.H && a.H > 2 {
		more := len(tables) - (a.H - 1)
		takeBottom(&a, 1).Print(1, 0, "… "+count(more)+" more", muted)
	}
	tables = tables[:min(len(tables), a.H)]
	longest := 1
	for _, t := range tables {
		longest = max(longest, p.finalBlocks(t))
	}
	for y, t := range tables {
		row, ref := a.Row(y), t.Status.Ref
		p.mark(row, Table, requestTarget(ref))
		row.Print(1, 0, p.tag(ref), bold(hue(ref)))
		row = row.From(p.tagWidth + 2)
		if width := p.idWidth() + 3; !long && t.Blocks != nil && tableMargin+p.finalBlocks(t)*width <= row.W {
			p.drawIDs(row, t, width)
		} else {
			p.drawBar(row, t, int(roundUp(float64(longest))))
		}
	}
}

// drawIDs draws the ids of a table's main group, each so many columns wide.
func (p tablePane) drawIDs(row area, t *model.BlockTable, width int) {
	group := traits.MainGroup(p.cfg)
	row.Print(0, 0, p.groupName(group), muted)
	for place, id := range t.Blocks {
		ink := p.inkOf(t, p.block(t, group, place))
		cell := row.Sub(tableMargin+place*width, 0, width-1, 1)
		cell.Print(0, 0, fmt.Sprintf(" %-*d%s", width-3, id, originMarks[p.reused(t, place)]), ink.On(ink.FG.Wash()))
		p.mark(cell, Table, blockOf(t, place))
	}
}

// drawBar draws a table's length, and how much of its start was reused. One of scale blocks would fill the row.
func (p tablePane) drawBar(a area, t *model.BlockTable, scale int) {
	places := len(t.Blocks)
	if t.Blocks == nil {
		places = ceilDiv(p.stored(t), p.cfg.BlockSize)
	}
	reused := sort.Search(places, func(place int) bool { return p.reused(t, place) == "" })
	row := columns{row: a}
	row.next(len(count(scale*max(len(p.cfg.KVGroups), 1)))+len(p.unit())+2).WriteRight(0, counted(t.Status.Blocks, p.unit()))
	if a.W >= 48 && !p.snap.NoPrefixData {
		if cell := row.next(12); reused > 0 {
			cell.WriteRight(0, say(report.Percent(share(reused, places))+" reused", good))
		}
	}
	bar := row.rest()
	cells := apportion([]int64{int64(reused), int64(places - reused)}, min(ceilDiv(places*(bar.W-1), scale), bar.W-1))
	bar.Repeat(bar.Repeat(0, 0, cells[0], '═', good), 0, cells[1], '▆', p.lit(t.Status.Ref))
}
