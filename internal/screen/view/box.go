package view

import (
	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
)

// box is a pane's frame, and the room inside it.
type box struct {
	outer, inner area
	// top and bottom are the parts of the border that can take text.
	top, bottom area
}

const dot = " · "

// drawBox frames a pane and names it.
func (p *painter) drawBox(a area, pane Pane, title string) box {
	line, name := border, strong
	pointed := p.Caption != nil && p.Caption.Point == pane
	// During a lesson the pointer has the heavy frame to itself.
	focused := p.Focus == pane && !p.Bare && (p.Caption == nil || p.Caption.Point == NoPane)
	var label rich
	switch {
	case pointed:
		line, name = warn, chip(warn)
		label = say(" ► "+title+" ", name)
	case focused:
		line, name = canvas.Ink(theme.Accent), chip(accent)
		fallthrough
	default:
		label = say(" "+title+" ", name)
		if pane.Key() != "" && !p.Bare {
			number := muted
			if focused {
				number = name
			}
			label = append(say(" "+pane.Key(), number), label...)
		}
	}
	a.Box(line, pointed)
	edge := a.Inset(1, 0)
	x := edge.Write(0, 0, append(label, p.sideName...))
	return box{outer: a, inner: a.Inset(2, 1), top: edge.Sub(x, 0, edge.W-x, 1), bottom: edge.Row(a.H - 1)}
}

// headline writes as many leading parts as fit in the upper border, and reports whether all did.
func (b box) headline(parts ...rich) bool {
	room := b.top.W - 2
	if text := joinFit(room, dot, parts...); len(text) > 0 && text.Width() <= room {
		b.top.WriteRight(0, padded(text))
	}
	return joinFit(unlimited, dot, parts...).Width() <= room
}

// footnote writes as many leading parts as fit in the lower border.
func (b box) footnote(parts ...rich) {
	if text := joinFit(b.bottom.W-3, "  ", parts...); len(text) > 0 {
		b.bottom.Write(1, 0, padded(text))
	}
}

// explainEmpty says in the middle of a pane why it has nothing to show.
func (b box) explainEmpty(text string) {
	lines := say(text, muted).Wrap(min(b.inner.W, 60))
	for y, line := range lines {
		b.inner.WriteCentre(max(b.inner.H-len(lines), 0)/2+y, line)
	}
}

// columns hands out the columns of a row from left to right.
type columns struct {
	row area
	x   int
}

// next returns a column, and leaves a space after it unless it has no width.
func (c *columns) next(width int) area {
	a := c.row.Sub(c.x, 0, width, 1)
	if width > 0 {
		c.x += width + 1
	}
	return a
}

func (c *columns) rest() area { return c.row.From(c.x) }

// spareWidth is what a table has left to give to its columns.
type spareWidth int

// grant widens a column to want, if that is needed and there is room. A new column costs a gap too.
func (s *spareWidth) grant(column *int, want int, needed bool) {
	if cost := spareWidth(want - *column + 1 - min(*column, 1)); needed && want > *column && cost <= *s {
		*column, *s = want, *s-cost
	}
}

// drawScrollbar marks on a box's right border which rows of total are in view.
func drawScrollbar(box area, first, rows, total int) {
	track := box.H - 2
	if total <= rows || track < 2 {
		return
	}
	size := clamp(track*rows/total, 1, track-1)
	top := ((track-size)*first + (total-rows)/2) / (total - rows)
	for y := range size {
		box.Set(box.W-1, 1+top+y, '┃', muted)
	}
}
