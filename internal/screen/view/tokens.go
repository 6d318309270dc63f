package view

import (
	"slices"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// tokensPane draws each request as its tokens, and what the last step did to them.
type tokensPane struct{ *painter }

func drawTokens(p *painter, a area) { tokensPane{p}.draw(a) }

func askForTables(q *model.Query, _ *State) { q.Tables = true }

// tokenState is how a token stands after a step.
type tokenState uint8

const (
	tokenToCome tokenState = iota
	tokenReused
	tokenComputed
	// tokenFresh was computed or generated in this step.
	tokenFresh
	tokenWritten
)

// sequence is a request's tokens so far, with the places that part their states.
type sequence struct {
	*model.Result
	request *model.Request
	// Tokens up to reused came from the cache, and those up to computed have KV.
	reused, computed int
	// work is its share of the last step, or nil.
	work *model.Work
}

func (s *sequence) prompt() int { return int(s.PromptTokens) }
func (s *sequence) length() int { return s.prompt() + int(s.Generated) }

// final is the length that it will have, which sizes its place once and for all.
func (s *sequence) final() int { return max(s.prompt()+s.request.OutputLen(), s.length()) }

// rejected counts the tokens that the last step threw away: drafts, or one that was planned ahead in vain.
func (s *sequence) rejected() int {
	switch {
	case s.work == nil:
		return 0
	case s.work.Discarded:
		return 1
	}
	return int(s.work.Drafts) - max(int(s.work.Emitted)-1, 0)
}

func (s *sequence) state(i int) tokenState {
	w := s.work
	switch {
	case w != nil && i >= s.length()-int(w.Emitted),
		w != nil && w.Kind != model.Decode && i >= int(w.Context) && i < int(w.Context+w.Tokens):
		return tokenFresh
	case i < s.reused:
		return tokenReused
	case i >= s.computed:
		return tokenToCome
	case i >= s.prompt():
		return tokenWritten
	}
	return tokenComputed
}

// sequences returns the requests in flight by arrival and, as far as there is room for them, those that ended last.
func (p tokensPane) sequences(room int) []sequence {
	computed, work := map[model.Ref]int{}, map[model.Ref]*model.Work{}
	for i := range p.snap.Tables {
		st := &p.snap.Tables[i].Status
		if computed[st.Ref] = st.Computed; st.State != model.Prefilling {
			computed[st.Ref] = int(st.PromptTokens + st.Generated)
		}
	}
	if next := p.snap.Planned; next != nil {
		// The scheduler counts what it has planned as computed.
		for _, w := range next.Scheduled {
			if w.Kind != model.Decode {
				computed[w.Request] = int(w.Context)
			}
		}
	}
	if p.last != nil && !p.rank.Idle {
		for i := range p.last.Scheduled {
			work[p.last.Scheduled[i].Request] = &p.last.Scheduled[i]
		}
	}
	var all []sequence
	for _, r := range p.lanes(0, room, false) {
		s := sequence{Result: r, request: p.snap.Roster.Get(r.Ref), computed: computed[r.Ref], work: work[r.Ref]}
		if s.request == nil {
			continue
		}
		if r.FirstTokenUS != model.Never && (r.State.Ended() || int(r.Rank) != p.snap.Query.Rank) {
			s.computed = s.length()
		}
		if s.reused = min(int(r.CachedTokens), s.computed); s.work != nil && s.work.Admitted && s.work.Kind != model.Decode {
			s.reused = int(s.work.Context)
		}
		all = append(all, s)
	}
	return all
}

func (p tokensPane) draw(a area) {
	b, list := p.drawBox(a, Tokens, "Tokens"), a.Inset(1, 1)
	rowsEach := 4
	if p.Present {
		rowsEach = 6 // a chat prompt and its reply are seen whole
	}
	all := p.sequences(max(list.H/rowsEach, 1))
	if len(all) == 0 {
		b.explainEmpty("A model reads and writes tokens: words, or pieces of words. Each request's appear here.")
		return
	}
	if p.last != nil && !p.rank.Idle {
		b.headline(append(say("this step: ", muted), makeUp(p.last)...))
	}
	// A request has a line of figures over its tokens, unless the rows are too few.
	height := max(list.H/len(all), 1)
	cursor := slices.IndexFunc(all, func(s sequence) bool { return s.Ref == p.Selected })
	follow := cursor
	if follow < 0 {
		follow = slices.IndexFunc(all, func(s sequence) bool { return s.work != nil && s.work.Kind != model.Decode })
	}
	rows := max(list.H/height, 1)
	first := p.window(Tokens, follow, rows, len(all))
	shown := all[first:min(first+rows, len(all))]
	longest, drafts := 1, false
	for i := range shown {
		longest, drafts = max(longest, shown[i].final()), drafts || shown[i].rejected() > 0
	}
	boxed := p.Caption != nil && !slices.ContainsFunc(shown, func(s sequence) bool {
		return boxedLines(&s, list.W-p.tagWidth-3, list.H/len(shown)-1) == nil
	})
	for i := range shown {
		s := &shown[i]
		entry := list.Sub(0, 0, list.W, ceilDiv(list.H, len(shown)-i))
		entry = takeTop(&list, p.drawSequence(entry.Inset(1, 0), s, int(roundUp(float64(longest))), height > 1, boxed))
		if s.Ref == p.Selected {
			entry.Set(0, 0, '▸', accent)
		}
		p.mark(entry, Tokens, requestTarget(s.Ref))
	}
	if p.snap.Live && p.snap.Queue.Len > 0 && !p.besideQueue() {
		// A small stage has no room for the queue's pane, and who waits matters more than the legend.
		label := say(" Queue ", chip(warn))
		b.bottom.Write(1, 0, append(label, p.queueInBrief(b.bottom.W-label.Width()-1)...))
	} else {
		b.footnote(tokensLegend(drafts)...)
	}
	drawScrollbar(a, first, rows, len(all))
	refs := make([]model.Ref, len(all))
	for i := range all {
		refs[i] = all[i].Ref
	}
	p.keep(Tokens, first, p.walk(refs, rows))
}

func tokensLegend(drafts bool) []rich {
	sample := func(text string, state tokenState) rich { return say(text, tokenStyle(state, 0)) }
	legend := []rich{sample(" this step ", tokenFresh), sample(" computed ", tokenComputed), sample("reused", tokenReused),
		sample("to come", tokenToCome), key("→", muted, "reply")}
	if drafts {
		legend = slices.Insert(legend, 1, key(rejectedDraft, bad, "thrown away"))
	}
	return legend
}

// drawSequence draws one request, and returns how many of the area's rows it keeps.
func (p tokensPane) drawSequence(a area, s *sequence, longest int, headed, boxed bool) int {
	a.Print(0, 0, p.tag(s.Ref), bold(hue(s.Ref)))
	body, facts := a.From(p.tagWidth+1), p.facts(s)
	head := 0
	if headed {
		head = 1
		takeTop(&body, 1).Write(0, 0, joinFit(body.W, dot, facts...))
	} else if w := min(body.W/4, 40); w >= 16 {
		body.From(body.W-w+1).Write(0, 0, joinFit(w-1, dot, facts...))
		body = body.Sub(0, 0, body.W-w, body.H)
	}
	used := 1
	switch {
	case boxed:
		return head + drawBoxedTokens(body, s, boxedLines(s, body.W, body.H))
	case s.request.IsText:
		used = drawTokenText(body, s)
	default:
		drawTokenBar(body.Row(0), s, longest)
	}
	return min(head+used+1, a.H)
}

// facts tell what the last step did for a request, the most needed first.
func (p tokensPane) facts(s *sequence) []rich {
	var facts []rich
	if s.reused > 0 {
		facts = append(facts, say("reused "+count(s.reused), good))
		if s.CPUTokens > 0 {
			facts[0] = facts[0].Add(", "+count(s.CPUTokens)+" from CPU", good)
		}
	}
	reply := say("reply ", muted).Add(count(s.Generated), plain).Add(" of up to "+count(s.request.MaxNewTokens), muted)
	switch w, toGo := s.work, s.length()-s.computed; {
	case w != nil && w.Discarded:
		return []rich{p.stateOf(&model.Status{Result: *s.Result}), say("1 token, planned ahead, was thrown away", bad)}
	case s.State.Ended():
		facts = slices.Insert(facts, 0, p.stateOf(&model.Status{Result: *s.Result}))
		reply = say("reply ", muted).Add(count(s.Generated), plain)
	case s.State == model.Preempted:
		return []rich{say(report.PreemptedWord(p.cfg), bold(bad)), figure(toGo, "tokens lost their KV")}
	case w == nil && s.State == model.Waiting:
		return []rich{say("waiting", warn), figure(toGo, "to go")}
	case w == nil && p.snap.Planned != nil && s.Generated == 0:
		return append(facts, say("planned for the next step", plain), figure(toGo, "to go"))
	case w == nil:
		facts = slices.Insert(facts, 0, say("no token in this step", warn))
	case w.Kind != model.Decode:
		facts = append(facts, say([...]string{"computed ", "", "recomputed "}[w.Kind]+count(w.Tokens), strong))
		if toGo > 0 {
			return append(facts, figure(toGo, "to go"))
		}
	case w.Drafts == 0:
		facts = slices.Insert(facts, 0, say("wrote 1 token", plain))
	default:
		facts = slices.Insert(facts, 0, key(count(int(w.Drafts)-s.rejected())+" of "+count(int(w.Drafts)), strong, "drafts accepted"))
	}
	return append(facts, say("prompt ", muted).Add(count(s.PromptTokens), plain), reply)
}

// drawTokenBar stands in for words that are not known. The longest request would fill it.
func drawTokenBar(a area, s *sequence, longest int) {
	width := min(max(a.W-3, 1), 2*longest)
	x, fresh := 0, s.length()
	if s.work != nil {
		fresh -= int(s.work.Emitted)
	}
	edges := []int{s.reused, min(s.computed, s.length()), s.prompt(), fresh, s.length()}
	if w := s.work; w != nil && w.Kind != model.Decode {
		edges = append(edges, min(int(w.Context), s.length()))
	}
	slices.Sort(edges)
	from := 0
	for _, to := range slices.Compact(edges) {
		if to == from {
			continue
		}
		if from == s.prompt() {
			x = a.Print(x, 0, "→", muted)
		}
		glyph, ink := '▆', soft(hue(s.Ref))
		switch s.state(from) {
		case tokenReused:
			glyph, ink = '═', good
		case tokenFresh:
			glyph, ink = '█', hue(s.Ref)
		case tokenToCome:
			glyph, ink = '░', canvas.Ink(theme.Faint)
		}
		x = a.Repeat(x, 0, max(to*width/longest-from*width/longest, 1), glyph, ink)
		from = to
	}
}
