package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/settings"
	"batchscope/internal/config/traits"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// fact is a piece of the header. Tier 0 is always shown, and the others in turn if they fit.
type fact struct {
	text rich
	tier int
	// width is kept for it however short its text is, so that nothing shifts between steps.
	width int
	right bool
	// origin marks the word "simulated" or "measured". Without room for it, the clock says so.
	origin bool
}

const factGap, lastTier = 2, 6

// excess is how much wider a row of facts is than the room for it.
func excess(facts []fact, room int) int {
	n := -factGap - room
	for _, f := range facts {
		n += f.width + factGap
	}
	return n
}

// fitting returns the facts of tier 0, and of each further tier that there is room for.
func fitting(all []fact, room int) []fact {
	for i := range all {
		all[i].width = max(all[i].width, all[i].text.Width())
	}
	left := map[int]bool{}
	upTo := func(tier int) []fact {
		return slices.DeleteFunc(slices.Clone(all), func(f fact) bool { return f.tier > tier || left[f.tier] })
	}
	for tier := 1; tier <= lastTier; tier++ {
		left[tier] = excess(upTo(tier), room) > 0
	}
	return upTo(lastTier)
}

func (p *painter) drawHeader(a area) {
	a.Fill(theme.Surface)
	a = a.Inset(1, 0)
	facts := fitting(p.facts(p.clock("t "), p.originFact()), a.W)
	if !slices.ContainsFunc(facts, func(f fact) bool { return f.origin }) {
		facts = fitting(p.facts(p.clock("sim ")), a.W)
	}
	// If it is still too long, only tier 0 is left, and the source's name comes first.
	facts[0].width -= clamp(excess(facts, a.W), 0, facts[0].width-4)
	x, spare := 0, max(-excess(facts, a.W), 0)
	for _, f := range facts {
		if f.right {
			x, spare = x+spare, 0
		}
		a.Sub(x, 0, f.width, 1).Write(0, 0, f.text)
		x += f.width + factGap
	}
}

func (p *painter) clock(label string) fact {
	const widestTime = 7
	return fact{text: say(label, muted).Add(report.Duration(p.snap.NowUS), plain), width: len(label) + widestTime, tier: 2}
}

// facts returns all that the header may show, with those about time after the step.
func (p *painter) facts(time ...fact) []fact {
	s := p.snap
	step := say("before step 0", strong)
	if s.Step != model.Never {
		step = say("step ", muted).Add(fmt.Sprint(s.Step), strong)
	}
	nameTier, speedTier := 3, 4
	if p.Playing {
		nameTier, speedTier = 4, 3
	}
	facts := []fact{
		{text: say("batchscope", accent), tier: nameTier},
		{text: say(s.Name, strong)},
	}
	if p.Caption == nil || !p.Caption.Introductory {
		facts = append(facts, fact{text: p.engine()})
	}
	if p.cluster() {
		facts = append(facts, fact{text: say(string(s.Config.Cluster.Router), plain), tier: 1})
	}
	facts = append(facts, fact{text: p.playback()})
	if p.Speed != "" {
		facts = append(facts, fact{text: say(p.Speed, muted), tier: speedTier})
	}
	facts = append(append(facts, fact{text: step, width: 8}), time...)
	if len(s.Defects) > 0 {
		facts = append(facts, fact{text: say(fmt.Sprint("defect at step ", s.Defects[0].FirstStep), bold(bad)), tier: 2, right: true})
	}
	if p.Versus != nil {
		return facts
	}
	return append(facts, fact{text: joinFit(unlimited, dot, p.census()...), tier: 5, right: true})
}

// origin says whether the decisions and times are "measured" or "simulated".
func (p *painter) origin() string { return string(cmp.Or(p.snap.Origin, model.FromTwin)) }

// originFact is always shown where a real server's log is open, since the two could then be confused.
func (p *painter) originFact() fact {
	f := fact{origin: true}
	switch p.snap.Origin {
	case model.FromServer:
		f.text = say(p.origin(), bold(good))
		if p.Versus != nil && p.Versus.Other != nil && p.Versus.Other.Origin == model.FromTwin {
			f.text = f.text.Add(" vs ", muted).Add(string(model.FromTwin), bold(warn))
		}
	case model.FromTwin:
		f.text = say(p.origin(), bold(warn))
	default:
		f.text, f.tier = say(p.origin(), muted), lastTier
	}
	return f
}

// engine names the engine, the version that it follows and the policy.
func (p *painter) engine() rich {
	follows := say(settings.FollowsBriefly(p.cfg, p.Width < 120), plain)
	switch engine := traits.Of(p.cfg); {
	case settings.Caveat(p.cfg) != "" || engine.Version == "" || p.snap.Origin == model.FromServer:
	case p.detailed() && p.Width >= 120 && engine.Command != "":
		follows = follows.Add(" (checked)", muted)
	case !p.detailed() && (p.Present || p.Caption != nil):
		// A class can do without the release.
		if follows = say(engine.Short, plain); p.cfg.AsyncScheduling {
			follows = follows.Add(" "+engine.PlansAhead, plain)
		}
	}
	return follows.Add(dot, faint).Add(string(p.cfg.Policy), strong)
}

func (p *painter) playback() rich {
	switch {
	case p.snap.Stalled:
		return say(" stalled ", chip(bad))
	case p.snap.Ended && !p.snap.Live:
		return say("  ended  ", chip(muted))
	case p.Playing:
		return say(" playing ", chip(good))
	}
	return say(" paused  ", chip(warn))
}

// census counts the requests of the whole run by how they stand.
func (p *painter) census() []rich {
	running, waiting, t := 0, 0, &p.snap.Totals
	for i := range p.snap.Ranks {
		running, waiting = running+p.snap.Ranks[i].Running, waiting+p.snap.Ranks[i].Waiting
	}
	return []rich{figure(running, "running"), figure(waiting, "waiting"), figure(t.Completed+t.Cancelled+t.Rejected, "done")}
}

// drawOverload takes a row under the header for a run that cannot cope.
func (p *painter) drawOverload(rest *area) {
	o := p.Overload
	if o == nil {
		return
	}
	row := takeTop(rest, 1)
	row.Fill(theme.Surface)
	row = row.Inset(1, 0)
	verdict, figures, _ := strings.Cut(o.Brief(), ":")
	text := say(" "+verdict+" ", chip(bad)).Add(figures+". ", plain)
	remedies := []string{o.Remedy(), "It would cope with " + report.Percent(o.Share()) + "."}
	if workers := report.Counted(o.WorkersNeeded(o.Workers), "worker"); o.Workers > 0 {
		remedies = []string{
			o.Remedy(), "It would cope with " + report.Percent(o.Share()) + " of them, or with " + workers + ".", workers + " would cope.",
		}
	}
	remedy := remedies[len(remedies)-1]
	if i := slices.IndexFunc(remedies, func(r string) bool { return text.Width()+len(r) <= row.W }); i >= 0 {
		remedy = remedies[i]
	}
	row.Write(0, 0, text.Add(remedy, muted))
}

// drawPosition takes rows for the scrubber and the banners. Short banners share
// the scrubber's row, so that the panes stay where they are.
func (p *painter) drawPosition(rest *area) {
	var notes []rich
	for _, b := range p.Banners {
		notes = append(notes, say(b.Text, bold(b.Tone.style())))
	}
	if caveat := settings.Caveat(p.cfg); caveat != "" && p.snap.Origin != model.FromServer {
		notes = append(notes, say(caveat, warn))
	}
	if len(p.Breakpoints) > 0 {
		notes = append(notes, say("◆ ", bad).Add("break on "+strings.Join(p.Breakpoints, ", "), muted))
	}
	text := joinFit(unlimited, dot, notes...)
	// On a small stage the scrubber's row is better spent on the panes.
	if p.Overview != nil && (rest.H >= 30 || !p.Present && p.Caption == nil) {
		row := takeTop(rest, 1).Inset(1, 0)
		if w := text.Width(); w > 0 && w <= row.W-44 {
			row.WriteRight(0, text)
			row, text = row.Sub(0, 0, row.W-w-factGap, 1), nil
		}
		p.drawScrubber(row)
	}
	if len(text) == 0 {
		return
	}
	lines := []rich{text}
	if text.Width() > rest.W-2 {
		lines = nil
		for _, note := range notes {
			lines = append(lines, note.Wrap(rest.W-2)...)
		}
	}
	for _, line := range lines[:min(len(lines), rest.H/4)] {
		takeTop(rest, 1).Inset(1, 0).Write(0, 0, line)
	}
}
