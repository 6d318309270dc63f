package view

import (
	"fmt"
	"slices"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/canvas"
	"batchscope/model"
)

// requestTable holds the widths of the request list's columns, 0 for one that
// is left out. They depend on the source and the pane, never on the step.
type requestTable struct {
	requestsPane
	id, state, worker, priority, class, conversation int
	promptBar, prompt, outputBar, output             int
	time, measured                                   int
}

// listColumns are what a source's requests have to show.
type listColumns struct {
	id, class, conversation int
	priority, measured      bool
	prompt, output          int
}

// sampleColumns looks at a bounded number of requests, spread over the roster.
func (p requestsPane) sampleColumns() listColumns {
	const samples = 32
	var t listColumns
	roster := p.snap.Roster
	stride := max(len(roster.Requests)/samples, 1)
	for i := len(roster.Requests) - 1; i >= 0; i -= stride {
		r := roster.Requests[i]
		if r == nil {
			continue
		}
		if r.ID != p.tag(roster.First+model.Ref(i)) {
			t.id = max(t.id, canvas.Width(r.ID), 2)
		}
		t.class, t.conversation = max(t.class, canvas.Width(r.Class)), max(t.conversation, canvas.Width(r.Conversation))
		t.priority, t.measured = t.priority || r.Priority != 0, t.measured || r.Measured != nil
		t.prompt, t.output = max(t.prompt, len(brief(r.Prompt.Len()))), max(t.output, len(brief(r.MaxNewTokens)))
	}
	if stride > 1 {
		t.prompt, t.output = 4, 4
	}
	return t
}

// roomyList is the width from which the reasons no longer need every spare column.
const roomyList = 90

func (p requestsPane) newRequestTable(width int) *requestTable {
	has := p.sampleColumns()
	t := &requestTable{requestsPane: p, state: 12}
	if width < 48 {
		t.state = 1 // its glyph
	}
	// The reason keeps this much, and the other columns take the rest in order of need.
	reason := clamp(width*2/5, min(30, width-13), 52)
	if p.besideQueue() {
		// The queue has the reasons, so progress comes first.
		t.state, reason = 12, clamp(width-50, 0, 18)
	}
	spare := spareWidth(width - (p.tagWidth + 1) - (t.state + 1) - reason)
	spare.grant(&t.time, 8, p.Sort != model.SortSchedule)
	spare.grant(&t.output, max(2*has.output+1, 3), true)
	spare.grant(&t.priority, 4, has.priority)
	spare.grant(&t.worker, 3, p.cluster() && (p.Sort != model.SortSchedule || p.Filter != ""))
	spare.grant(&t.outputBar, 6, p.besideQueue())
	spare.grant(&t.id, min(has.id, 8), p.besideQueue())
	spare.grant(&t.prompt, max(has.prompt, 2), true)
	spare.grant(&t.promptBar, 6, true)
	spare.grant(&t.id, min(has.id, 8), true)
	spare.grant(&t.outputBar, 6, true)
	spare.grant(&t.time, 8, width >= roomyList)
	spare.grant(&t.measured, 19, has.measured)
	spare.grant(&t.class, clamp(has.class, 5, 10), has.class > 0)
	spare.grant(&t.id, min(has.id, 12), true)
	spare.grant(&t.conversation, clamp(has.conversation, 4, 10), has.conversation > 0)
	spare.grant(&t.id, min(has.id, 24), width > 140)
	if t.outputBar > 0 && (width >= roomyList || p.besideQueue()) {
		more := min(int(spare)/4, 24)
		t.promptBar, t.outputBar = t.promptBar+more, t.outputBar+more
	}
	return t
}

// span returns the width of a bar and its figure together.
func span(bar, figure int) int { return bar + min(bar, 1) + figure }

func (t *requestTable) drawHeadings(a area) {
	row := columns{row: a, x: t.tagWidth + 1}
	for _, c := range []struct {
		width int
		names []string
	}{
		{t.id, []string{"id"}}, {t.state, []string{"state"}}, {t.worker, []string{"on"}}, {t.priority, []string{"prio"}},
		{t.class, []string{"class"}}, {t.conversation, []string{"chat"}},
		{span(t.promptBar, t.prompt), []string{"prompt", "in"}}, {span(t.outputBar, t.output), []string{"output", "out"}},
	} {
		if i := slices.IndexFunc(c.names, func(name string) bool { return len(name) <= c.width }); i >= 0 {
			row.rest().Print(0, 0, c.names[i], muted)
		}
		row.next(c.width)
	}
	row.next(t.time).WriteRight(0, say([...]string{"age", "TTFT", "max ITL", "latency", "preempt"}[t.Sort], muted))
	row.next(t.measured).WriteRight(0, say("TTFT sim / measured", muted))
	if !t.besideQueue() {
		row.rest().Write(1, 0, joinFit(row.rest().W-1, ", ", say("why it waits", muted), say("or how it fares", muted)))
	}
}

// drawRow draws a request, and returns the room for its reason, which is some columns long.
func (t *requestTable) drawRow(a area, st *model.Status, reason int) area {
	request := t.snap.Roster.Get(st.Ref)
	if request == nil {
		request = &model.Request{MaxNewTokens: int(st.Generated)}
	}
	ink, words, reused := hue(st.Ref), plain, good
	if st.State.Ended() && st.Ref != t.Selected {
		ink, words, reused = soft(ink), muted, faint
	}
	row := columns{row: a}
	row.next(t.tagWidth).Print(0, 0, t.tag(st.Ref), bold(hue(st.Ref)))
	row.next(t.id).Print(0, 0, report.ShortID(request.ID, t.id), words)
	state := t.stateOf(st)
	if t.state == 1 {
		state = say(string([]rune(state[0].Text)[:1]), state[0].Style)
	} else if t.justChanged(st) {
		last := &state[len(state)-1]
		last.Style = last.Style.With(canvas.Bold | canvas.Underline)
	}
	row.next(t.state).Write(0, 0, state)
	row.next(t.worker).Print(0, 0, t.rankLabel(int(st.Rank)), muted)
	row.next(t.priority).WriteRight(0, say(fmt.Sprint(request.Priority), words))
	row.next(t.class).Print(0, 0, request.Class, muted)
	row.next(t.conversation).Print(0, 0, request.Conversation, muted)

	prompt, computed := int(st.PromptTokens), st.Computed
	if st.FirstTokenUS != model.Never && (st.State.Ended() || st.State == model.Transferring) {
		computed = prompt
	}
	cached := min(int(st.CachedTokens), computed)
	drawGauge(row.next(t.promptBar), prompt, gaugeSegment{cached, '═', reused}, gaugeSegment{computed - cached, '━', ink})
	row.next(t.prompt).WriteRight(0, say(brief(prompt), words))
	// In a narrow pane the reason matters more than an output that stands still.
	if rest := row.rest(); t.time == 0 && t.measured == 0 && !t.besideQueue() && reason > rest.W-span(t.outputBar, t.output)-2 {
		return rest.From(min(t.prompt, 1))
	}
	drawGauge(row.next(t.outputBar), request.MaxNewTokens, gaugeSegment{int(st.Generated), '━', ink})
	generated := fmt.Sprintf("%*s", t.output/2, brief(st.Generated))
	row.next(t.output).Write(0, 0, say(generated, words).Add("/"+brief(request.MaxNewTokens), muted))
	row.next(t.time).WriteRight(0, say(t.sortValue(st), words))
	if cell := row.next(t.measured); request.Measured != nil {
		cell.WriteRight(0, say(shortDuration(st.TTFTUS()), words).Add(fmt.Sprintf(" / %8s", shortDuration(request.Measured.TTFTUS)), muted))
	}
	return row.rest().From(1)
}

// sortValue returns the figure that the list is sorted by, or else the request's age.
func (t *requestTable) sortValue(st *model.Status) string {
	age := t.snap.NowUS - st.ArrivalUS
	if st.State.Ended() {
		age = st.E2EUS()
	}
	switch {
	case t.Sort == model.SortTTFT && st.FirstTokenUS != model.Never:
		return shortDuration(st.TTFTUS())
	case t.Sort == model.SortWorstITL:
		return shortDuration(st.WorstITLUS)
	case t.Sort == model.SortPreemptions:
		return count(st.Preemptions)
	}
	return shortDuration(age)
}
