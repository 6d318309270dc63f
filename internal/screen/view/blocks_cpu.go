package view

import (
	"slices"

	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// cpuRows returns the rows that the CPU tier takes of a pane's, its heading included.
// Both sides of a versus keep the rows of the larger tier, so that their maps look alike.
func (p blocksPane) cpuRows(a area) int {
	total := p.rank.CPU.Total
	if v := p.Versus; v != nil && v.Other != nil {
		total = max(total, v.Other.Ranks[v.Other.Query.Rank].CPU.Total)
	}
	if total == 0 || a.H < 3 {
		return 0
	}
	tiles := ceilDiv(total, max(a.W/(p.tagWidth+4), 1))
	return clamp(1+tiles, 2, max(a.H/3, 2)) - max(5-a.H, 0)/2
}

// drawCPUTier draws the tier under the GPU's pool: a tile for each block if they fit, else a gauge.
// Its blocks have no ids, so they stand in the order in which they will be evicted.
func (p blocksPane) drawCPUTier(a area) {
	cpu := p.rank.CPU
	if a.Empty() {
		return
	}
	if cpu.Total == 0 {
		a.Print(0, 0, "no CPU tier", muted)
		return
	}
	parts := []rich{say("CPU tier", strong), say("░", slate).Add(" "+brief(cpu.Idle), strong).Add(" kept", muted)}
	if cpu.Loading > 0 {
		parts = append(parts, say("↑ "+brief(cpu.Loading)+" loading", bold(good)))
	}
	if cpu.Storing > 0 {
		parts = append(parts, say("↓ "+brief(cpu.Storing)+" storing", accent))
	}
	parts = append(parts, say("· ", muted).Add(brief(cpu.Free), strong).Add(" free", muted))
	takeTop(&a, 1).Write(0, 0, joinFit(a.W, "  ", parts...))
	if a.Empty() {
		return
	}
	width := min(a.W/ceilDiv(cpu.Total, a.H), p.tagWidth+4)
	if width == 0 || len(p.snap.CPUBlocks) < cpu.Total-cpu.Free {
		drawGauge(a.Row(0), cpu.Total, gaugeSegment{cpu.Idle, '░', slate},
			gaugeSegment{cpu.Loading, '↑', bold(good)}, gaugeSegment{cpu.Storing, '↓', accent})
		return
	}
	for i := range cpu.Total {
		tile := a.Sub(i%(a.W/width)*width, i/(a.W/width), max(width-1, 1), 1)
		if i >= len(p.snap.CPUBlocks) {
			tile.Repeat(0, 0, tile.W, '·', faint)
			continue
		}
		b := p.snap.CPUBlocks[i]
		glyph, fill, tag := '░', slate, canvas.Ink(theme.Cached)
		switch b.State {
		case model.CPULoading:
			glyph, fill, tag = '↑', bold(good), bold(hue(b.Owner))
		case model.CPUStoring:
			glyph, fill, tag = '↓', accent, bold(hue(b.Owner))
		}
		if b.Selected {
			tag = chip(hue(p.Selected))
		}
		x := 0
		if name := p.tag(b.Owner); len(name) < tile.W {
			x = tile.Print(0, 0, name, tag)
		} else if b.Selected && b.State == model.CPUIdle {
			glyph, fill = '█', hue(p.Selected)
		}
		tile.Repeat(x, 0, tile.W, glyph, fill)
	}
}

// blocksWithLoads returns the snapshot's blocks, with those flagged too whose load began and ended within the last step.
func (p *painter) blocksWithLoads() []model.Block {
	if p.last == nil || p.rank.Idle || len(p.last.Loads) == 0 || len(p.snap.Blocks) == 0 {
		return p.snap.Blocks
	}
	blocks := slices.Clone(p.snap.Blocks)
	for _, load := range p.last.Loads {
		for _, id := range load.Blocks {
			blocks[id].Flags |= model.FlagLoading
		}
	}
	return blocks
}
