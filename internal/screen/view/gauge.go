package view

// gaugeSegment is one part of a gauge.
type gaugeSegment struct {
	size  int
	glyph rune
	style style
}

// drawGauge fills a row with parts of a whole, and a faint track for the rest.
func drawGauge(a area, whole int, parts ...gaugeSegment) {
	sizes := make([]int64, len(parts)+1)
	rest := max(whole, 1)
	for i, part := range parts {
		sizes[i] = int64(clamp(part.size, 0, rest))
		rest -= int(sizes[i])
	}
	sizes[len(parts)] = int64(rest)
	x := 0
	for i, n := range apportion(sizes, a.W)[:len(parts)] {
		x = a.Repeat(x, 0, n, parts[i].glyph, parts[i].style)
	}
	a.Repeat(x, 0, a.W-x, '─', border)
}

// apportion splits width cells by size. Where there is room, nothing that has a
// size goes without a cell.
func apportion(sizes []int64, width int) []int {
	var total float64
	present := 0
	for _, s := range sizes {
		if s > 0 {
			total += float64(s)
			present++
		}
	}
	cells := make([]int, len(sizes))
	roomy := present <= width
	sum, given := 0.0, 0
	for i, s := range sizes {
		if s <= 0 {
			continue
		}
		sum += float64(s)
		present--
		end := int(sum/total*float64(width) + 0.5)
		if roomy {
			end = clamp(end, given+1, width-present)
		}
		cells[i], given = end-given, end
	}
	return cells
}
