package view

import (
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// drawWords takes the rows above the footer, for a caption or the step in words.
func (p *painter) drawWords(rest *area) {
	urgent := p.Prompt != nil || p.Progress != nil || p.Flash.Text != ""
	switch {
	case p.Caption != nil:
		lower := p.drawCaption(rest)
		if urgent {
			lower.Fill(theme.Page)
			p.drawStatus(lower.Inset(1, 0), plain)
		}
	case p.Present:
		a := takeBottom(rest, 4)
		a.Box(border, false)
		p.drawStatus(a.Inset(2, 1), strong)
	case rest.H >= 38 && rest.W < 160:
		p.drawStatus(takeBottom(rest, 2).Inset(1, 0), plain)
	default:
		p.drawStatus(takeBottom(rest, 1).Inset(1, 0), plain)
	}
}

func (p *painter) drawStatus(a area, s style) {
	var text rich
	switch {
	case p.Prompt != nil:
		a.Write(0, 0, p.Prompt.line(a.W))
		return
	case p.Progress != nil:
		if p.Progress.Share >= 0 {
			a = drawProgressBar(a, p.Progress.Share)
		}
		text = say(p.Progress.Text, plain)
	case p.Flash.Text != "":
		if text = p.flash(); a.H > 1 && text.Width() <= a.W {
			writeWrapped(takeBottom(&a, 1), p.colourTags(report.StepLineWithin(p.snap, a.W), plain))
		}
	default:
		// Wrapping wastes a little of each line but the last.
		text = p.colourTags(report.StepLineWithin(p.snap, a.W*a.H-10*(a.H-1)), s)
	}
	writeWrapped(a, text)
}

func (p *painter) flash() rich {
	return say("► ", accent).Add(p.Flash.Text, bold(p.Flash.Tone.style()))
}

// drawLongFlash lets a message that overflows its row cover the rows above it,
// which keeps the panes where they are.
func (p *painter) drawLongFlash(above area) {
	const most = 4
	if p.Flash.Text == "" || p.Prompt != nil || p.Progress != nil {
		return
	}
	room := 1
	if p.Present && p.Caption == nil {
		room = 2
	}
	if rows := len(p.flash().Wrap(above.W - 2*room)); rows > room {
		a := takeBottom(&above, clamp(rows, 2*room, most))
		a.Fill(theme.Surface)
		writeWrapped(a.Inset(1, 0), p.flash())
	}
}

// writeWrapped fills an area with text, and ends with an ellipsis if it has more.
func writeWrapped(a area, text rich) { writeLines(a, text.Wrap(a.W)) }

// writeLines is writeWrapped for text that is already wrapped.
func writeLines(a area, lines []rich) {
	for y, line := range lines[:min(len(lines), a.H)] {
		x := a.Write(0, y, line)
		if y == a.H-1 && len(lines) > a.H && len(line) > 0 {
			// The next line's first word did not fit, so this ends in an ellipsis.
			a.Write(x, y, append(say(" ", line[len(line)-1].Style), lines[y+1]...))
		}
	}
}

// colourTags gives the requests named in a sentence about the last step their colours.
func (p *painter) colourTags(sentence string, s style) rich {
	refs := map[string]model.Ref{}
	if step := p.last; step != nil {
		const most = 16 // a sentence names only the first few of a list
		add := func(list ...model.Ref) {
			for _, ref := range list[:min(len(list), most)] {
				refs[p.name(ref)] = ref
			}
		}
		for i, w := range step.Scheduled {
			if i < most || w.Kind != model.Decode {
				add(w.Request)
			}
		}
		for _, d := range step.Deferred[:min(len(step.Deferred), most)] {
			add(d.Request, d.By)
		}
		for _, pr := range step.Preempted {
			add(pr.Victim, pr.For)
		}
		add(step.Finished...)
		add(step.Cancelled...)
		add(step.Rejected...)
	}
	return colourNames(sentence, s, refs)
}

func colourNames(sentence string, s style, refs map[string]model.Ref) rich {
	var out rich
	start, at := 0, 0
	for word := range strings.SplitSeq(sentence, " ") {
		name := strings.TrimSuffix(strings.TrimRight(word, ".,:;"), "'s")
		if ref, ok := refs[name]; ok && ref != model.Nobody {
			out = out.Add(sentence[start:at], s).Add(name, bold(hue(ref)))
			start = at + len(name)
		}
		at += len(word) + 1
	}
	return out.Add(sentence[start:], s)
}

// drawDefect covers the last rows of the panes when the step meets a fault of the real engine.
func (p *painter) drawDefect(panes area) {
	if p.last == nil || p.rank.Idle || len(p.last.Defects) == 0 {
		return
	}
	text := say(" defect ", chip(bad)).Add(" "+report.Defect(p.last.Defects[0], p.cfg, p.name)+".", bold(bad))
	a := takeBottom(&panes, min(len(text.Wrap(panes.W-2)), 3))
	a.Fill(theme.Surface)
	writeWrapped(a.Inset(1, 0), text)
}
