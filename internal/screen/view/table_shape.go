package view

import (
	"fmt"
	"sort"

	"batchscope/internal/config/traits"
	"batchscope/model"
)

// tableMargin is the width of the words "logical" and "physical", with their gap.
const tableMargin = 9

// tableShape says how one table is set out. Its entries wrap into bands, each
// with a row of logical numbers, some rows of words, and a row of physical ids for each KV group.
type tableShape struct {
	width, wordRows, groups, perBand, bands int
	// runs says that an entry is a run of blocks.
	runs bool
}

func (s tableShape) bandHeight() int { return 1 + s.wordRows + s.groups }
func (s tableShape) height() int     { return s.bands * s.bandHeight() }

// entry is a block of a table or, in a long one, a run of blocks with consecutive ids.
type entry struct{ place, count int }

// finalBlocks returns how many blocks a request will hold in the end, which sizes its table once and for all.
func (p tablePane) finalBlocks(t *model.BlockTable) int {
	n := max(len(t.Blocks), 1)
	if r := p.snap.Roster.Get(t.Status.Ref); r != nil {
		n = max(n, ceilDiv(int(t.Status.PromptTokens)+r.OutputLen()-1, p.cfg.BlockSize))
	}
	return n
}

// shape returns the roomiest shape in which a request's table fits once it has all its blocks.
func (p tablePane) shape(t *model.BlockTable, width, height int) tableShape {
	width = max(width-2-p.tagWidth-1-tableMargin, 1)
	fit := func(entries, cell, wordRows int) tableShape {
		perBand := max((width+1)/cell, 1)
		return tableShape{cell, wordRows, max(len(p.cfg.KVGroups), 1), perBand, max(ceilDiv(entries, perBand), 1), false}
	}
	r, n := p.snap.Roster.Get(t.Status.Ref), p.finalBlocks(t)
	if r != nil && r.IsText && t.Blocks != nil {
		// An English token is about five columns, with its space.
		want, best, bestScore := 5*p.cfg.BlockSize+5, tableShape{}, 0
		for cell := min(want, 9); cell <= min(want+1, 26); cell++ {
			for rows := 1; rows <= 5 && (rows-1)*(cell-1) < want-4; rows++ {
				s := fit(n, cell, rows)
				if s.groups > 1 && s.bands > 1 {
					continue // a window is seen to slide only along one row
				}
				if score := 100*min((cell-1)*rows, want) + 8*min(cell, 13) - 5*s.height(); s.height() <= height && score > bestScore {
					best, bestScore = s, score
				}
			}
		}
		if bestScore > 0 {
			return best
		}
	}
	single := fit(n, p.idWidth()+3, 0)
	if single.height() <= height {
		return single
	}
	width++ // a run may reach the border
	runs := p.runsOf(t)
	s := fit(len(runs), 2*p.idWidth()+4, 0)
	if roomy := fit(len(runs), s.width+len(" reused"), 0); roomy.bands == 1 {
		s = roomy
	}
	s.runs, s.bands = true, clamp(height/s.bandHeight(), 1, s.bands)
	single.bands = max(height/single.bandHeight(), 1)
	// Runs are twice as wide, and show less where the blocks lie scattered.
	if shown := s.bands * s.perBand; shown < len(runs) && runs[shown].place < single.bands*single.perBand {
		return single
	}
	return s
}

// glanceBands is how many bands of bare ids can be taken in at a glance.
const glanceBands = 2

// isLong reports whether a table in its roomiest shape has more ids than fit, or than anyone would read.
func (p tablePane) isLong(t *model.BlockTable, s tableShape) bool {
	return s.wordRows == 0 && p.finalBlocks(t) > min(s.bands, glanceBands)*s.perBand
}

func (p tablePane) highestID() int {
	if p.snap.Coarse {
		return p.rank.Pool.Total
	}
	return max(len(p.snap.Blocks)-1, 10)
}

func (p tablePane) idWidth() int { return len(fmt.Sprint(p.highestID())) }

// groupsOf returns a request's table for each KV group.
func groupsOf(t *model.BlockTable) [][]int32 {
	if len(t.Groups) > 0 {
		return t.Groups
	}
	return [][]int32{t.Blocks}
}

// idAt returns a group's block at a place, and whether it has one there.
func idAt(t *model.BlockTable, group, place int) (int32, bool) {
	ids := groupsOf(t)[group]
	if place >= len(ids) {
		return 0, false
	}
	return ids[place], ids[place] > 0 || len(t.Groups) == 0
}

// runsOf gathers the places at which every group has consecutive ids, rising or falling, or no blocks.
// A run has one origin and one count of holders, so it ends where either changes.
func (p tablePane) runsOf(t *model.BlockTable) []entry {
	follows := func(place int) bool {
		for group := range groupsOf(t) {
			before, had := idAt(t, group, place-1)
			if id, has := idAt(t, group, place); has != had || has && id != before+1 && id != before-1 {
				return false
			}
		}
		return true
	}
	var runs []entry
	for i, end := 0, 0; i < len(t.Blocks); {
		from := i
		if from == end {
			end = p.endOfAlike(t, from)
		}
		for i++; i < end && follows(i); {
			i++
		}
		runs = append(runs, entry{from, i - from})
	}
	return runs
}

// endOfAlike returns the first place after from whose block has another origin or other holders.
// Only the start of a text is shared or reused, so neither comes back further on.
func (p tablePane) endOfAlike(t *model.BlockTable, from int) int {
	holders := func(place int) int32 { return p.block(t, traits.MainGroup(p.cfg), place).Refs }
	origin, refs := p.reused(t, from), holders(from)
	return from + 1 + sort.Search(len(t.Blocks)-from-1, func(i int) bool {
		return p.reused(t, from+1+i) != origin || holders(from+1+i) != refs
	})
}
