package view

import (
	"fmt"
	"slices"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/traits"
	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// queueHead tells why the queue does not move, for when it is out of view.
func (p requestsPane) queueHead(width int) rich {
	if p.last == nil || len(p.last.Deferred)+p.last.RestCount == 0 {
		return nil
	}
	d, who := p.last.Rest, say(count(p.last.RestCount)+" wait: ", plain)
	if len(p.last.Deferred) > 0 {
		d = p.last.Deferred[0]
		verb := " waits: "
		if next := p.snap.Planned; next != nil && slices.ContainsFunc(next.Scheduled, func(w model.Work) bool { return w.Request == d.Request }) {
			verb = " waited: " // the list has it as running already
		}
		who = say(p.name(d.Request), bold(hue(d.Request))).Add(verb, plain)
	}
	reason := report.Deferral(d, p.cfg, p.name)
	if who.Width()+canvas.Width(reason) > width {
		reason = report.BriefDeferral(d, p.cfg, p.name)
	}
	return who.Add(reason, warn)
}

// why words the reason that a request is not generating, if there is one.
func (p *painter) why(st *model.Status) (rich, bool) {
	reason := report.Status(st, p.last, p.cfg, p.name)
	if reason == "" {
		return nil, false
	}
	if st.QueuePlace == 1 && traits.OfPolicy(p.cfg.Policy).ByPriority {
		reason = "first in line; " + reason
	}
	if st.Overtaken > 0 && st.State == model.Waiting {
		reason = "overtaken " + report.Counted(st.Overtaken, "time") + " in " + shortDuration(p.snap.NowUS-st.ArrivalUS) + "; " + reason
	}
	return p.colourReason(st, reason), true
}

// whyBriefly shortens the words of why, if they tell of a deferral.
func (p *painter) whyBriefly(st *model.Status, words rich) rich {
	if st.Deferral.Reason == model.NoReason || st.Cancelling || st.State.Ended() {
		return words
	}
	reason := report.BriefDeferral(st.Deferral, p.cfg, p.name)
	if st.Overtaken > 0 && st.State == model.Waiting {
		reason = fmt.Sprintf("overtaken %s×; %s", count(st.Overtaken), reason)
	}
	return p.colourReason(st, reason)
}

func (p *painter) colourReason(st *model.Status, reason string) rich {
	s := warn
	switch {
	case st.State == model.Rejected || st.Deferral.Reason == model.Preempting && st.State == model.Preempted:
		s = bad
	case st.Deferral.Reason == model.NoReason || st.Deferral.Reason == model.Behind:
		s = plain
	}
	return colourNames(reason, s, map[string]model.Ref{p.name(st.Deferral.By): st.Deferral.By})
}

// requestFacts says what is worth knowing of a request that has no reason to wait.
func (p requestsPane) requestFacts(st *model.Status) []rich {
	var facts []rich
	add := func(s style, format string, args ...any) { facts = append(facts, say(fmt.Sprintf(format, args...), s)) }
	if pool := p.rank.Pool; st.Ref == p.snap.NextVictim && p.rank.Running > 1 &&
		(pool.Available()*8 <= pool.Total || traits.OfPolicy(p.cfg.Policy).ByPriority) {
		add(plain, "next victim if KV runs out")
	}
	if st.Preemptions > 0 {
		add(muted, "%s %d×, %s computed twice", report.PreemptedWord(p.cfg), st.Preemptions, count(st.Recomputed))
	}
	if st.Reserved > 0 {
		add(canvas.Ink(theme.Reserved), "holds %s, %s reserved", report.Counted(st.Blocks, p.unit()), count(st.Reserved))
	}
	if st.CPUTokens > 0 {
		add(good, "loaded %s from CPU", count(st.CPUTokens))
	}
	if st.CachedTokens > 0 {
		add(good, "reused %s of %s", count(st.CachedTokens), count(st.PromptTokens))
	}
	if ttft := st.TTFTUS(); ttft != model.Never {
		add(muted, "first token %s", shortDuration(ttft))
	}
	if st.Blocks > 0 && st.Reserved == 0 {
		add(muted, "holds %s", report.Counted(st.Blocks, p.unit()))
	}
	if st.WorstITLUS > 0 {
		add(muted, "longest gap %s", report.Duration(st.WorstITLUS))
	}
	return facts
}

// stateOf returns a state's glyph, which the timeline uses too, and its word.
func (p *painter) stateOf(st *model.Status) rich {
	if st.Cancelling && !st.State.Ended() {
		return say("✗ cancelling", bold(bad))
	}
	switch st.State {
	case model.Upcoming:
		return say("· arriving", plain)
	case model.Prefilling:
		return say("▆ ", hue(st.Ref)).Add("prefill", plain)
	case model.Decoding:
		return say("● ", hue(st.Ref)).Add("decode", plain)
	case model.Preempted:
		return say("↺ "+report.PreemptedWord(p.cfg), bold(bad))
	case model.Transferring:
		return say("→ transfer", canvas.Ink(theme.Accent))
	case model.Finished:
		return say("✓ ", good).Add("finished", muted)
	case model.Cancelled, model.Rejected:
		return say("✗ ", bad).Add(st.State.String(), muted)
	}
	return say("· "+st.State.String(), warn)
}

// justChanged reports whether the last step admitted, preempted or ended a request.
func (p requestsPane) justChanged(st *model.Status) bool {
	return p.last != nil && (st.AdmittedStep == p.last.Index || st.EndStep == p.last.Index ||
		slices.ContainsFunc(p.last.Preempted, func(pr model.Preemption) bool { return pr.Victim == st.Ref }))
}
