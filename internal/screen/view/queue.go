package view

import (
	"slices"

	"batchscope/internal/analysis/report"
	"batchscope/model"
)

// queuePane draws who waits and why: the head of the queue, and the rest summed by reason.
type queuePane struct {
	*painter
	queue *model.QueueWindow
	// placeWidth and tokensWidth are those of the first and the third column.
	placeWidth, tokensWidth int
}

func askForQueue(q *model.Query, s *State) {
	q.QueueFirst, q.QueueRows, q.FollowQueue = s.Scroll[Queue], max(s.Height, 1), !s.Adrift[Queue]
}

func drawQueue(p *painter, a area) {
	pane := queuePane{painter: p, queue: &p.snap.Queue, placeWidth: 2, tokensWidth: 3}
	if len(p.snap.Roster.Requests) > followable {
		pane.tokensWidth = 7
	}
	pane.draw(a)
}

// oneLineQueue is the width from which a request's figures and its reason share a line.
const oneLineQueue = 70

func (p queuePane) draw(a area) {
	title := "Queue"
	if p.cluster() && a.W >= 56 {
		title += " on " + report.RankName(&p.snap.Config, p.snap.Query.Rank)
	}
	b, q, list := p.drawBox(a, Queue, title), p.queue, a.Inset(1, 1)
	if len(q.Rows) == 0 {
		b.explainEmpty(p.whyEmpty())
		return
	}
	oldest := say("oldest ", muted).Add(shortDuration(p.snap.NowUS-q.OldestUS), plain)
	if q.MayBeOlder {
		oldest = oldest.Add(" or more", muted)
	}
	b.headline(key(count(q.Len), bold(warn), "waiting"), oldest)
	height := 1
	if list.W < oneLineQueue && list.H >= 4 {
		height = 2
	}
	rows := max(list.H/height, 1)
	if q.Len > rows && list.H > 1 {
		rows = max((list.H-1-list.H/12)/height, 1)
	}
	first := clamp(p.window(Queue, q.Selected, rows, q.Len), q.First, q.First+len(q.Rows)-1)
	shown := q.Rows[first-q.First:]
	shown = shown[:min(len(shown), rows)]
	p.placeWidth = len(count(first + rows))
	for i := range shown {
		row := takeTop(&list, height)
		p.drawWaiter(row.Inset(1, 0), first+i, &shown[i])
		p.selectable(row, Queue, shown[i].Ref)
	}
	if rest := p.others(shown, list.W-2, " more "); len(rest) <= list.H {
		for y, line := range rest {
			line = append(say("… ", muted), line...)
			if len(rest) == 1 {
				writeWrapped(list.Inset(1, 0), line)
			} else {
				list.Inset(1, 0).Write(0, y, line)
			}
		}
	} else if list.H > 0 {
		writeWrapped(list.Inset(1, 0), append(say("… ", muted), joinFit(unlimited, dot, p.others(shown, list.W-2, " ")...)...))
	} else {
		b.footnote(rest...)
	}
	drawScrollbar(a, first, len(shown), q.Len)

	c := control{page: rows, cursor: requestTarget(shown[0].Ref), move: func(_, dy int, fetch Fetch) Target {
		if q.Selected == model.Never {
			return requestTarget(shown[0].Ref)
		}
		query := LeanQuery(p.snap.Query.Rank)
		query.QueueFirst, query.QueueRows = max(q.Selected+dy, 0), 1
		if snap := fetch(query); snap != nil && len(snap.Queue.Rows) > 0 {
			return requestTarget(snap.Queue.Rows[0].Ref)
		}
		return requestTarget(p.Selected)
	}}
	if q.Selected != model.Never {
		c.cursor = requestTarget(p.Selected)
	}
	p.keep(Queue, first, c)
}

// besideQueue reports whether the queue's pane is on the screen.
func (p *painter) besideQueue() bool { return !p.placed[Queue].Empty() }

// queueInBrief tells of the head of the queue and its reason, for a border, or is empty.
func (p *painter) queueInBrief(width int) rich {
	q := &p.snap.Queue
	if len(q.Rows) == 0 {
		return nil
	}
	head, verb := &q.Rows[0], " waits: "
	if q.Len > 1 {
		verb = " +" + count(q.Len-1) + " wait: "
	}
	words := say(" "+p.name(head.Ref), bold(hue(head.Ref))).Add(verb, plain)
	return append(words, queuePane{painter: p}.reason(head, width-words.Width()-1)...).Add(" ", plain)
}

func (p queuePane) whyEmpty() string {
	elsewhere := 0
	for i := range p.snap.Ranks {
		elsewhere += p.snap.Ranks[i].Waiting
	}
	if elsewhere -= p.rank.Waiting; elsewhere > 0 {
		return "Nobody waits here. On other workers: " + count(elsewhere) + "."
	}
	return "Nobody waits."
}

// drawWaiter draws a request's place, size and age, and then its reason: beside them, below them, or in place of them.
// The age is not its wait if it has run and was preempted.
func (p queuePane) drawWaiter(a area, place int, st *model.Status) {
	row := columns{row: a}
	row.next(p.placeWidth).WriteRight(0, say(count(place+1), muted))
	indent := row.x
	row.next(p.tagWidth).Print(0, 0, p.tag(st.Ref), bold(hue(st.Ref)))
	why := row.rest()
	if a.H > 1 || a.W >= 53+p.tokensWidth {
		row.next(p.tokensWidth+5).WriteRight(0, figure(st.PromptTokens+st.Generated, "tok"))
		row.next(12).WriteRight(0, key(shortDuration(p.snap.NowUS-st.ArrivalUS), plain, "old"))
		why = row.rest().From(1)
	}
	if a.H > 1 {
		why = a.Row(1).From(min(indent, 2))
	}
	why.Write(0, 0, p.reason(st, why.W))
}

// reason words why a request waits, as fully as a width allows.
func (p queuePane) reason(st *model.Status, width int) rich {
	if d := st.Deferral; d.Reason == model.Behind && d.By != model.Nobody && !st.Cancelling {
		words := say("behind ", plain).Add(p.name(d.By), bold(hue(d.By)))
		// The scheduler recorded what was available where its scan stopped.
		if d.Need > 0 && ceilDiv(int(st.PromptTokens+st.Generated), p.cfg.BlockSize)*max(len(p.cfg.KVGroups), 1) <= d.Have {
			return joinFit(width, ", ", words, say("though it would fit", muted))
		}
		return words
	}
	if st.Deferral.Reason == model.NoReason && !st.Cancelling {
		return joinFit(width, ": ", say("just arrived", plain), say("the next step will look at it", muted))
	}
	words, _ := p.why(st)
	if words.Width() > width {
		words = p.whyBriefly(st, words)
	}
	return words
}

// others sums the requests that are not shown by what they wait for, the largest group first.
func (p queuePane) others(shown []model.Status, width int, more string) []rich {
	type group struct {
		words string
		n     int
	}
	counts := slices.Clone(p.queue.Reasons)
	for i := range shown {
		counts[shown[i].Deferral.Reason]--
	}
	var groups []group
	left := p.queue.Len - len(shown)
	for reason, n := range slices.Backward(counts) {
		if n = min(n, left); n <= 0 {
			continue
		}
		left -= n
		words := "just arrived"
		switch reason := model.Reason(reason); reason {
		case model.NoReason:
		case model.Behind:
			words = "behind the first"
			if i := slices.IndexFunc(shown, func(st model.Status) bool { return st.Deferral.Reason == reason }); i >= 0 {
				words = "behind " + p.name(shown[i].Deferral.By)
			} else if p.last != nil && p.last.Rest.Reason == reason && p.last.Rest.By == shown[0].Ref {
				words = "behind " + p.name(shown[0].Ref)
			}
		default:
			words = "for " + report.Resource(reason, p.cfg)
			if last := shown[len(shown)-1].Deferral.Reason; reason == last && len(words) > width-12 {
				words = "likewise"
			}
		}
		if i := slices.IndexFunc(groups, func(g group) bool { return g.words == words }); i >= 0 {
			groups[i].n += n
		} else {
			groups = append(groups, group{words, n})
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return b.n - a.n })
	var lines []rich
	for _, g := range groups {
		lines = append(lines, say(count(g.n), strong).Add(more+g.words, plain))
	}
	return lines
}
