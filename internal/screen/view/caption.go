package view

import (
	"fmt"
	"strings"

	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
)

// drawCaption takes rows for the caption, and returns its lower border.
func (p *painter) drawCaption(rest *area) area {
	c, body := p.Caption, plain
	if p.Present {
		body = strong
	}
	width := min(rest.W-4, 130)
	var text rich
	if c.Verdict.Text != "" {
		text = say(c.Verdict.Text+" ", bold(c.Verdict.Tone.style()))
	}
	var lines []rich
	if c.Verbatim {
		lines = say(c.Text, body).Wrap(rest.W)
	} else if text = append(text, emphasise(c.Text, body)...); text.Width() > 0 {
		lines = text.Wrap(width)
	}
	choices := placeChoices(c, width, len(lines))
	rows := len(lines)
	if len(choices) > 0 {
		rows = choices[len(choices)-1].y + 1
	}
	a := takeBottom(rest, clamp(max(rows, c.MinLines), 1, rest.H-leastHeight-2)+2)
	a.Fill(theme.Surface)
	edge, inner := a.Inset(1, 0), a.Inset(2, 1)
	if line := canvas.Ink(theme.Accent); c.Verbatim {
		a.Repeat(0, 0, a.W, '─', line)
		a.Repeat(0, a.H-1, a.W, '─', line)
		inner = a.Inset(0, 1)
	} else {
		a.Box(line, false)
	}
	if c.Place != "" {
		edge.WriteRight(0, padded(say(c.Place, muted)))
	}
	if c.Title != "" {
		edge.Sub(0, 0, edge.W-canvas.Width(c.Place)-2, 1).Print(0, 0, " "+c.Title+" ", chip(accent))
	}
	if c.Hint != "" {
		edge.WriteRight(a.H-1, padded(emphasise(c.Hint, accent)))
	}
	for y, line := range lines {
		inner.Write(0, y, line)
	}
	for i, choice := range choices {
		end := inner.Write(choice.x, choice.y, choice.text)
		p.mark(inner.Sub(choice.x, choice.y, end-choice.x, 1), NoPane, target(OnChoice, i+1))
	}
	return a.Row(a.H - 1)
}

// drawInvitation covers the tokens pane, which has nothing to show yet, with text to be copied.
func (p *painter) drawInvitation(panes area, c *Caption) {
	lines, at := say(c.Text, strong).Wrap(panes.W), p.placed[Tokens]
	a := panes.Sub(0, at.Y, panes.W, max(at.H, len(lines)+2))
	a.Fill(theme.Surface)
	a.Repeat(0, 0, a.W, '─', canvas.Ink(theme.Accent))
	a.Repeat(0, a.H-1, a.W, '─', canvas.Ink(theme.Accent))
	a.Print(1, 0, " "+c.Title+" ", chip(accent))
	writeLines(a.Inset(0, 1), lines)
}

type placedChoice struct {
	text rich
	x, y int
}

// placeChoices sets a question's choices on row y, or one to a row if they do not fit.
func placeChoices(c *Caption, width, y int) []placedChoice {
	const gap = 3
	var out []placedChoice
	x := 0
	for i, choice := range c.Choices {
		text := append(say(fmt.Sprintf(" %d ", i+1), chip(accent)).Add(" ", plain), emphasise(choice, plain)...)
		out = append(out, placedChoice{text, x, y})
		x += text.Width() + gap
	}
	if x-gap > width {
		for i := range out {
			out[i].x, out[i].y = 0, y+i
		}
	}
	return out
}

// emphasise makes *terms* stand out and draws `keys` as keys. A mark that is
// not closed, or that a space follows, stays as it is.
func emphasise(text string, s style) rich {
	var out rich
	for {
		open := strings.IndexAny(text, "*`")
		if open < 0 {
			return out.Add(text, s)
		}
		mark := text[open : open+1]
		inside, after, closed := strings.Cut(text[open+1:], mark)
		switch {
		case !closed || inside == "" || inside[0] == ' ':
			out, after = out.Add(text[:open+1], s), text[open+1:]
		case mark == "*":
			out = out.Add(text[:open], s).Add(inside, bold(warn))
		default:
			out = out.Add(text[:open], s).Add(inside, accent)
		}
		text = after
	}
}
