package view

import (
	"fmt"
	"slices"

	"batchscope/internal/analysis/report"
	"batchscope/model"
)

var sortNames = [...]string{"age", "TTFT", "worst ITL", "latency", "preemptions"}

// requestsPane draws the list of requests.
type requestsPane struct{ *painter }

func drawRequests(p *painter, a area) { requestsPane{p}.draw(a) }

func (p requestsPane) draw(a area) {
	s := p.snap
	b := p.drawBox(a, Requests, "Requests")
	b.headline(p.requestsHeadline()...)
	list := a.Inset(1, 1)
	if s.TotalRows == 0 {
		if p.Filter != "" {
			b.explainEmpty("No request matches the filter.")
		} else {
			b.explainEmpty("No request has arrived yet.")
		}
		return
	}
	t := p.newRequestTable(list.W - 2)
	if list.H > 4 {
		t.drawHeadings(takeTop(&list, 1).Inset(1, 0))
	}
	first := p.window(Requests, s.SelectedRow, list.H, s.TotalRows)
	first = clamp(first, s.FirstRow, max(s.FirstRow+len(s.Rows)-list.H, s.FirstRow))
	rows := s.Rows[first-s.FirstRow:]
	rows = rows[:min(len(rows), list.H)]

	// Rows that ended requests would take go to the second lines of long reasons.
	spare := list.H - len(rows)
	for i := len(rows) - 1; i >= 0 && s.SelectedRow < first+i && rows[i].State.Ended() && p.Sort == model.SortSchedule; i-- {
		spare++
	}
	var notes []rich
	if t.promptBar > 0 {
		notes = []rich{key("═", good, "reused"), key("━", plain, "computed"), key("─", border, "to do")}
	}
	y, drawn, explained := 0, 0, false
	for ; drawn < len(rows) && y < list.H; drawn++ {
		st := &rows[drawn]
		words, isReason := p.why(st)
		why := t.drawRow(list.Row(y).Inset(1, 0), st, words.Width())
		height, whole := 1, words.Width() <= why.W
		repeats := drawn > 0 && rows[drawn-1].Deferral.Reason == st.Deferral.Reason && explained
		switch {
		case !isReason:
			facts := slices.DeleteFunc(p.requestFacts(st), func(fact rich) bool { return fact.Width() > why.W })
			why.Write(0, 0, joinFit(why.W, dot, facts...))
		case p.besideQueue() && (st.QueuePlace > 0 || st.State == model.Waiting):
			whole = true
		case whole:
			why.Write(0, 0, words)
		case spare > 0 && y+1 < list.H && !repeats && why.W >= 12:
			height, whole = min(len(words.Wrap(why.W)), spare+1, 3, list.H-y), true
			spare -= height - 1
			writeWrapped(list.Sub(why.X-list.X, y, why.W, height), words)
		case why.W >= 12:
			writeWrapped(why, p.whyBriefly(st, words))
		}
		explained = explained || st.Deferral.Reason != model.NoReason && whole
		p.selectable(list.Sub(0, y, list.W, height), Requests, st.Ref)
		if st.Ref == p.Selected && !whole {
			explained = true
			notes = []rich{append(say(p.tag(st.Ref)+" ", bold(hue(st.Ref))), words...)}
		}
		y += height
	}
	if head := p.queueHead(a.W - 6); head != nil && !explained && !(p.besideQueue() && p.snap.Queue.Len > 0) {
		notes = []rich{head}
	}
	if drawn < s.TotalRows && a.W >= 70 {
		place := padded(say(fmt.Sprintf("%s-%s of %s", count(first+1), count(first+drawn), count(s.TotalRows)), muted))
		b.bottom = b.bottom.Sub(0, 0, b.bottom.WriteRight(0, place), 1)
	}
	b.footnote(notes...)
	drawScrollbar(a, first, drawn, s.TotalRows)

	c := control{page: list.H, move: func(_, dy int, fetch Fetch) Target {
		row := first
		if s.SelectedRow != model.Never {
			row = clamp(s.SelectedRow+dy, 0, s.TotalRows-1)
		}
		return requestTarget(refAtRow(s, row, fetch))
	}}
	if s.Selection != nil {
		c.cursor = requestTarget(p.Selected)
	} else if len(rows) > 0 {
		c.cursor = requestTarget(rows[0].Ref)
	}
	p.keep(Requests, first, c)
}

// refAtRow returns the request at a place in the whole list.
func refAtRow(s *model.Snapshot, row int, fetch Fetch) model.Ref {
	if row < s.FirstRow || row >= s.FirstRow+len(s.Rows) {
		q := s.Query
		q.FirstRow, q.Rows, q.Follow, q.NoBlocks, q.NoTree = row, 1, false, true, true
		s = fetch(q)
	}
	if s == nil || len(s.Rows) == 0 {
		return model.Nobody
	}
	return s.Rows[clamp(row-s.FirstRow, 0, len(s.Rows)-1)].Ref
}

func (p requestsPane) requestsHeadline() []rich {
	var parts []rich
	if p.Filter != "" {
		parts = append(parts, say("filter ", muted).Add(p.Filter, bold(warn)))
	}
	if p.Sort != model.SortSchedule {
		parts = append(parts, say("sorted by ", muted).Add(sortNames[p.Sort], bold(warn)))
	}
	if p.cluster() && p.Sort == model.SortSchedule && p.Versus == nil {
		parts = append(parts, say(report.RankName(&p.snap.Config, p.snap.Query.Rank), strong))
	}
	if p.rank.MidPass && (p.detailed() || !p.cfg.AsyncScheduling) {
		// Its requests and blocks are already as planned for the step after the one in the batch bar.
		parts = append(parts, say("next step under way", warn))
	}
	t := &p.rank.Totals
	parts = append(parts, figure(p.rank.Running, "running"))
	if !p.besideQueue() {
		parts = append(parts, figure(p.rank.Waiting, "waiting"))
	}
	// A request counts as finished where it decodes, though a prefill worker lists it too.
	if p.rank.Role != model.PrefillRole {
		parts = append(parts, figure(t.Completed, "finished"))
	}
	if t.Cancelled > 0 {
		parts = append(parts, figure(t.Cancelled, "cancelled"))
	}
	if t.Rejected > 0 {
		parts = append(parts, key(count(t.Rejected), bad, "rejected"))
	}
	if t.Preemptions > 0 {
		parts = append(parts, say(report.PreemptedWord(p.cfg)+" ", muted).Add(count(t.Preemptions)+"×", bad))
	}
	if t.RecomputedTokens > 0 {
		parts = append(parts, key(count(t.RecomputedTokens), plain, "of "+count(t.ComputedTokens)+" tokens recomputed"))
	}
	return parts
}
