package view

import (
	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

type (
	area  = canvas.Area
	rich  = canvas.Rich
	style = canvas.Style
)

// The styles that all panes share.
var (
	plain  = style{FG: theme.Text}
	strong = style{FG: theme.Strong, Attr: canvas.Bold}
	muted  = style{FG: theme.Muted}
	faint  = style{FG: theme.Faint}
	border = style{FG: theme.Border}
	accent = style{FG: theme.Accent, Attr: canvas.Bold}
	good   = style{FG: theme.Good}
	warn   = style{FG: theme.Warn}
	bad    = style{FG: theme.Bad}
	// slate goes with the glyph of a cached block.
	slate = style{FG: theme.Slate, Attr: canvas.Patch}
)

// chip is dark text on a patch of colour, which shows without colour too.
func chip(s style) style { return s.With(canvas.Reverse | canvas.Bold) }

// hue returns a request's colour.
func hue(ref model.Ref) style {
	if ref == model.Nobody {
		return muted
	}
	return canvas.Ink(theme.Hue(int(ref)))
}

func soft(s style) style { s.FG = s.FG.Soft(); return s }

func bold(s style) style { return s.With(canvas.Bold) }

func say(text string, s style) rich { return rich{{Text: text, Style: s}} }

// Tone says how a Span is meant, and the theme says how that looks.
type Tone int32

// The tones. RequestTone gives more.
const (
	Plain Tone = iota
	Strong
	Muted
	Heading
	Key // a key to press
	Good
	Warn
	Bad
	firstRequestTone
)

// RequestTone returns the tone of a request's own colour.
func RequestTone(ref model.Ref) Tone { return firstRequestTone + 1 + Tone(ref) }

func (t Tone) style() style {
	if t >= firstRequestTone {
		return bold(hue(model.Ref(t - firstRequestTone - 1)))
	}
	return [...]style{plain, strong, muted, accent, accent, good, warn, bad}[t]
}

// Span is text in one tone.
type Span struct {
	Text string
	Tone Tone
}

// joinFit joins as many leading parts as fit in width, and always the first.
func joinFit(width int, separator string, parts ...rich) rich {
	var out rich
	used := 0
	for _, part := range parts {
		w := part.Width()
		if w == 0 {
			continue
		}
		if used > 0 {
			if w += canvas.Width(separator); used+w > width {
				break
			}
			out = out.Add(separator, faint)
		}
		out, used = append(out, part...), used+w
	}
	return out
}

func padded(t rich) rich { return append(append(say(" ", plain), t...), say(" ", plain)...) }

// flow sets items side by side, on as many lines as they need.
func flow(width int, separator string, items []rich) []rich {
	var lines []rich
	used, gap := 0, canvas.Width(separator)
	for _, item := range items {
		w := item.Width()
		if len(lines) == 0 || used+gap+w > width {
			lines, used = append(lines, append(rich(nil), item...)), w
			continue
		}
		last := &lines[len(lines)-1]
		*last, used = append(last.Add(separator, faint), item...), used+gap+w
	}
	return lines
}
