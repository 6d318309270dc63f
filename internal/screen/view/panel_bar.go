package view

import (
	"strings"

	"batchscope/internal/screen/canvas"
)

// Segment is one part of a Panel's bar.
type Segment struct {
	Label string
	Size  int64
	Tone  Tone
	Glyph rune
}

// segmentRows draws a bar and, under it, a key to its parts.
func segmentRows(segments []Segment, width int) []rich {
	sizes := make([]int64, len(segments))
	for i, s := range segments {
		sizes[i] = s.Size
	}
	var bar rich
	var keys []rich
	seen := map[string]bool{"": true}
	for i, n := range apportion(sizes, width) {
		s := segments[i]
		glyph, ink := string(max(s.Glyph, ' ')), canvas.Ink(s.Tone.style().FG)
		bar = bar.Add(strings.Repeat(glyph, n), ink)
		if !seen[s.Label] {
			seen[s.Label] = true
			keys = append(keys, say(glyph, ink).Add(" "+s.Label, muted))
		}
	}
	return append([]rich{bar}, flow(width, "  ", keys)...)
}
