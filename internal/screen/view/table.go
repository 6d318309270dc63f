package view

import (
	"fmt"
	"slices"
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/traits"
	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// tablePane draws block tables: a request's blocks in the order of its text, each with the physical block that stores it.
type tablePane struct {
	*painter
	blocks []model.Block
}

func drawTable(p *painter, a area) { tablePane{p, p.blocksWithLoads()}.draw(a) }

func (p tablePane) draw(a area) {
	b, list := p.drawBox(a, Table, "Block table"), a.Inset(1, 1)
	tables := p.snap.Tables
	if len(tables) == 0 {
		b.explainEmpty("A block table says which " + p.unit() + " of the pool stores each part of a request's text. Nobody holds any now.")
		return
	}
	refs := make([]model.Ref, len(tables))
	for i := range tables {
		refs[i] = tables[i].Status.Ref
	}
	selected := slices.Index(refs, p.Selected)
	headline := []rich{say("1 "+p.unit()+" = ", muted).Add(report.Counted(p.cfg.BlockSize, "token"), plain)}
	if p.Selected != model.Nobody && selected < 0 {
		headline = slices.Insert(headline, 0, key(p.tag(p.Selected), bold(hue(p.Selected)), "holds none here"))
	}
	b.headline(headline...)
	legend := []rich{say("place in the text → "+p.unit()+" of the pool", muted)}
	if legend[0].Width() > b.bottom.W-3 {
		legend[0] = say("place in text → "+p.unit(), muted)
	}
	if groups := p.groupsLegend(); len(groups) > 0 {
		legend = append(groups, key("·", muted, "no longer needed"))
	}
	if slices.ContainsFunc(tables, func(t model.BlockTable) bool { return t.Status.CachedTokens > 0 }) {
		legend = append(legend, key("*", good, "reused"), key("×n", bold(canvas.Ink(theme.Shared)), "shared"))
	}
	if slices.ContainsFunc(tables, func(t model.BlockTable) bool { return t.Status.CPUTokens > 0 }) {
		legend = slices.Insert(legend, 1, key("↑", good, "from CPU"))
	}
	b.footnote(legend...)

	// All tables are drawn in full if each has room for its words. Else one is, and the others get a row each.
	main, scroll := max(selected, 0), 0
	longest := slices.MaxFunc(tables, func(a, b model.BlockTable) int { return p.finalBlocks(&a) - p.finalBlocks(&b) })
	if shape := p.shape(&longest, list.W, (list.H+1)/len(tables)-1); p.showsAll(shape, &longest, list) {
		for i := range tables {
			shape.bands = ceilDiv(p.finalBlocks(&tables[i]), shape.perBand)
			p.drawFull(takeTop(&list, shape.height()+1), &tables[i], shape)
		}
	} else {
		shape = p.shape(&tables[main], list.W, list.H)
		rows, long := shape.height(), p.isLong(&tables[main], shape)
		if long && !p.Zoomed {
			rows = clamp((list.H-1)/shape.bandHeight(), 1, glanceBands) * shape.bandHeight()
			shape = p.shape(&tables[main], list.W, rows)
		}
		scroll = p.drawFull(takeTop(&list, rows), &tables[main], shape)
		p.drawOthers(list.Sub(0, min(list.H/4, 1), list.W, list.H), main, long)
	}
	p.keep(Table, scroll, p.control(refs, &tables[main]))
}

// showsAll reports whether every table is to be drawn in a shape. One without
// words is good enough where the point is to compare a request's KV groups.
func (p tablePane) showsAll(shape tableShape, longest *model.BlockTable, list area) bool {
	tables := p.snap.Tables
	if slices.ContainsFunc(tables, func(t model.BlockTable) bool { return t.Blocks == nil }) {
		return false
	}
	return shape.wordRows > 0 ||
		shape.groups > 1 && p.finalBlocks(longest) <= shape.perBand && len(tables)*(shape.height()+1) <= list.H+1
}

// control moves from request to request with dy, and along the main table with dx.
func (p tablePane) control(refs []model.Ref, t *model.BlockTable) control {
	c := p.walk(refs, 1)
	walk, at := c.move, slices.Index(t.Blocks, int32(p.Block))
	if at >= 0 {
		c.cursor = blockOf(t, at)
	}
	c.move = func(dx, dy int, fetch Fetch) Target {
		if dx == 0 || len(t.Blocks) == 0 {
			return walk(dx, dy, fetch)
		}
		return blockOf(t, clamp(at+dx, 0, len(t.Blocks)-1))
	}
	return c
}

func blockOf(t *model.BlockTable, place int) Target {
	return Target{Kind: OnBlock, Index: int(t.Blocks[place]), Request: t.Status.Ref}
}

// groupName labels a group's row.
func (p tablePane) groupName(group int) string {
	if len(p.cfg.KVGroups) == 0 {
		return "physical"
	}
	look := groupLooks[p.groupType(group)]
	return strings.TrimSpace(look.name + " " + look.mark)
}

// drawFull draws one table, and returns the first band shown.
func (p tablePane) drawFull(a area, t *model.BlockTable, shape tableShape) int {
	ref := t.Status.Ref
	p.mark(a, Table, requestTarget(ref))
	a.Print(1, 0, p.tag(ref), bold(hue(ref)))
	if ref == p.Selected {
		a.Set(0, 0, '▸', accent)
	}
	a = a.From(p.tagWidth + 2)
	var entries []entry
	if shape.runs {
		entries = p.runsOf(t)
	} else {
		for place := range t.Blocks {
			entries = append(entries, entry{place, 1})
		}
	}
	cursor, cursorBand := slices.Index(t.Blocks, int32(p.Block)), -1
	if cursor >= 0 {
		cursor = slices.IndexFunc(entries, func(e entry) bool { return cursor < e.place+e.count })
		cursorBand = cursor / shape.perBand
	}
	first := p.window(Table, cursorBand, shape.bands, ceilDiv(len(entries), shape.perBand))
	for i := first * shape.perBand; i < min(len(entries), (first+shape.bands)*shape.perBand); i++ {
		band := a.Sub(0, (i/shape.perBand-first)*shape.bandHeight(), a.W, shape.bandHeight())
		if i%shape.perBand == 0 {
			band.Print(0, 0, "logical", muted)
			for group := range shape.groups {
				band.Print(0, 1+shape.wordRows+group, p.groupName(group), muted)
			}
		}
		cell := band.Sub(tableMargin+i%shape.perBand*shape.width, 0, shape.width-1, band.H)
		p.mark(cell, Table, blockOf(t, entries[i].place))
		p.drawEntry(cell, t, entries[i], shape.wordRows)
		if i == cursor {
			band.Set(cell.X-band.X-1, 0, '▸', accent)
		}
	}
	if shown := (first + shape.bands) * shape.perBand; shown < len(entries) {
		a.WriteRight(a.H-1, say("…", muted))
	}
	return first
}

func (p tablePane) drawEntry(a area, t *model.BlockTable, e entry, wordRows int) {
	last := e.place + e.count - 1
	logical := spellRun(e.place, last)
	a.Print(1, 0, logical, muted)
	if origin := p.reused(t, last); origin != "" && a.W >= len(logical)+len(origin)+2 {
		a.WriteRight(0, say(origin, good))
	} else if origin != "" {
		a.Print(0, 0, originMarks[origin], bold(good))
	}
	if wordRows > 0 {
		words, start := a.Sub(0, 1, a.W, wordRows), e.place*p.cfg.BlockSize
		words.Fill(p.inkOf(t, p.block(t, traits.MainGroup(p.cfg), e.place)).FG.Wash())
		writeWrapped(words, p.textOf(t.Status.Ref, start, min(start+p.cfg.BlockSize, p.stored(t)), plain))
	}
	for group := range groupsOf(t) {
		row := a.Row(1 + wordRows + group)
		first, held := idAt(t, group, e.place)
		if !held {
			row.Print(1, 0, "·", faint)
			continue
		}
		end, _ := idAt(t, group, last)
		block := p.block(t, group, e.place)
		ink := p.inkOf(t, block)
		if group == traits.MainGroup(p.cfg) {
			ink = chip(ink)
		} else {
			ink = bold(ink).On(ink.FG.Wash())
		}
		x := row.Print(0, 0, " "+spellRun(int(first), int(end))+" ", ink)
		if note := joinFit(row.W-x-1, " ", p.entryNotes(block, e)...); x+1+note.Width() <= row.W {
			row.Write(x+1, 0, note)
		}
		p.mark(row, Table, Target{Kind: OnBlock, Index: int(first), Request: t.Status.Ref})
	}
}

// stored returns how many of a request's tokens are in its blocks, or on their way there.
func (p tablePane) stored(t *model.BlockTable) int {
	if st := &t.Status; st.State == model.Prefilling || st.State == model.Decoding {
		return min(st.Computed, int(st.PromptTokens+st.Generated))
	}
	return int(t.Status.PromptTokens)
}

func spellRun(first, last int) string {
	if first == last {
		return fmt.Sprint(first)
	}
	return fmt.Sprint(first, "-", last)
}

func (p tablePane) entryNotes(b model.Block, e entry) []rich {
	var notes []rich
	if b.Refs > 1 {
		notes = append(notes, say("×"+brief(b.Refs), bold(canvas.Ink(theme.Shared))))
	}
	switch {
	case b.Flags&model.FlagLoading != 0:
		notes = append(notes, say("↑", bold(good)), say("loading", good))
	case b.Flags&model.FlagStoring != 0:
		notes = append(notes, say("↓", accent), say("to CPU", muted))
	case e.count == 1 && int(b.Fill) < p.cfg.BlockSize:
		notes = append(notes, say(fmt.Sprintf("%d of %d", b.Fill, p.cfg.BlockSize), muted))
	}
	return notes
}

// block describes a group's block at a place of a table.
func (p tablePane) block(t *model.BlockTable, group, place int) model.Block {
	id, known := idAt(t, group, place)
	if known && int(id) < len(p.blocks) {
		return p.blocks[id]
	}
	// Without the single blocks, the tree tells which are shared.
	size := p.cfg.BlockSize
	b := model.Block{Refs: 1, Fill: int32(clamp(p.stored(t)-place*size, 0, size))}
	for i := range p.snap.Tree {
		if n := &p.snap.Tree[i]; n.Refs > 1 && uint(place-n.Start/size) < uint(len(n.Blocks)) && n.Blocks[place-n.Start/size] == id {
			b.Refs = int32(n.Refs)
		}
	}
	return b
}

// inkOf gives a block the colour that it has on the map.
func (p tablePane) inkOf(t *model.BlockTable, b model.Block) style {
	if b.Refs > 1 {
		return canvas.Ink(theme.Shared)
	}
	return hue(t.Status.Ref)
}

// originMarks stand for the words of reused where those do not fit.
var originMarks = map[string]string{"": " ", "reused": "*", "from CPU": "↑"}

// reused says in a word where a block came from if it was not computed, or is empty.
// After a preemption that is known only of those that are still shared.
func (p tablePane) reused(t *model.BlockTable, place int) string {
	switch st, end := &t.Status, int32((place+1)*p.cfg.BlockSize); {
	case end > st.CachedTokens || st.Preemptions > 0 && p.block(t, traits.MainGroup(p.cfg), place).Refs < 2:
		return ""
	case end > st.CachedTokens-st.CPUTokens:
		return "from CPU"
	}
	return "reused"
}
