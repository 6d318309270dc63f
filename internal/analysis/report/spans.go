package report

import (
	"cmp"
	"fmt"
	"slices"

	"batchscope/model"
)

// A life of more than mostSpans spans is told by its longestSpans, with those
// between them folded.
const mostSpans, longestSpans = 40, 10

// SpanShares totals spans by what they were for, largest first, each with the
// setting that was binding longest.
func SpanShares(spans []model.Span) []model.TailShare {
	var shares []model.TailShare
	binding := map[[2]string]int64{}
	for i := range spans {
		span := &spans[i]
		what := span.What()
		at := slices.IndexFunc(shares, func(s model.TailShare) bool { return s.What == what })
		if at < 0 {
			at, shares = len(shares), append(shares, model.TailShare{What: what})
		}
		share := &shares[at]
		share.US += span.US
		if setting := span.Deferral.Setting; span.Activity == model.Deferred && setting != "" {
			binding[[2]string{what, setting}] += span.US
			if binding[[2]string{what, setting}] >= binding[[2]string{what, share.Setting}] {
				share.Setting = setting
			}
		}
	}
	return largestFirst(shares)
}

func largestFirst(shares []model.TailShare) []model.TailShare {
	slices.SortStableFunc(shares, func(a, b model.TailShare) int { return cmp.Compare(b.US, a.US) })
	return shares
}

// shares adds a table of where time went. Under an overload it names no setting:
// some limit has to hold the surplus back, and lifting it only uncovers the next.
func (p *page) shares(shares []model.TailShare, cfg *model.WorkerConfig, overload *Overload) {
	var total int64
	for _, share := range shares {
		total += share.US
	}
	var rows [][]string
	for _, share := range shares {
		words := What(share.What, cfg)
		if share.Setting != "" && overload == nil {
			words += " (" + Flag(share.Setting) + ")"
		}
		rows = append(rows, []string{Duration(share.US), Percent(ratio(share.US, total)), words})
	}
	p.table("rrl", false, rows)
	if len(shares) > 0 && overload.Masks(UseOf(shares[0].What).Reason) {
		p.say("  The KV pool is nearly full too: with a larger budget, the wait would be for KV %ss.", BlockWord(cfg))
	}
}

// spanCulprits totals waits by the request responsible, largest first.
func spanCulprits(spans []model.Span) []model.TailShare {
	var shares []model.TailShare
	places := map[model.Ref]int{}
	for i := range spans {
		span := &spans[i]
		if span.Activity != model.Deferred {
			continue
		}
		by := span.Deferral.By
		if by == span.Deferral.Request {
			by = model.Nobody
		}
		if _, ok := places[by]; !ok {
			places[by], shares = len(shares), append(shares, model.TailShare{By: by})
		}
		shares[places[by]].US += span.US
	}
	return largestFirst(shares)
}

// culprits adds the largest of the shares, which split waits by the request responsible.
func (p *page) culprits(shares []model.TailShare, name Namer) {
	var total, rest int64
	for _, share := range shares {
		total += share.US
	}
	var rows [][]string
	others := 0
	for _, share := range shares {
		switch {
		case share.By == model.Nobody || share.US == 0:
		case len(rows) < tailRows:
			rows = append(rows, []string{Duration(share.US), Percent(ratio(share.US, total)), name(share.By)})
		default:
			others, rest = others+1, rest+share.US
		}
	}
	if others > 0 {
		rows = append(rows, []string{Duration(rest), Percent(ratio(rest, total)), Counted(others, "other")})
	}
	if len(rows) > 0 {
		p.heading("The waiting, by the request responsible")
		p.table("rrl", false, rows)
	}
}

func (p *page) spans(l *model.Life, cfg *model.Config, name Namer) {
	if len(l.Spans) == 0 {
		return
	}
	p.heading("Step by step")
	told := spansWorthTelling(l)
	var rows [][]string
	var lines []Line
	for from, to := 0, 1; from < len(l.Spans); from, to = to, to+1 {
		for !told[from] && !told[to] { // the last span is always told
			to++
		}
		span, line := &l.Spans[from], Line{Step: l.Spans[from].FromStep}
		words, us := Span(l, span, cfg, name), span.US
		if to-from > 1 {
			for _, next := range l.Spans[from+1 : to] {
				us += next.US
			}
			mostly := What(SpanShares(l.Spans[from:to])[0].What, workerOf(cfg, span.Rank))
			words, line.Kind = fmt.Sprintf("%s, mostly %s", Counted(to-from, "shorter span"), mostly), Faint
		}
		if isCluster(cfg) && (from == 0 || span.Rank != l.Spans[from-1].Rank) {
			words += " (on " + RankName(cfg, span.Rank) + ")"
		}
		rows, lines = append(rows, []string{stepRange(span.FromStep, l.Spans[to-1].ToStep), Duration(us), words}), append(lines, line)
	}
	for i, row := range Table("lrl", rows) {
		row.Kind, row.Step = lines[i].Kind, lines[i].Step
		*p = append(*p, row)
	}
}

// spansWorthTelling marks the spans that get a line of their own: in a long life
// the longest, the ends, the first computing and the moment asked about.
func spansWorthTelling(l *model.Life) []bool {
	n := len(l.Spans)
	told, byLength := make([]bool, n), make([]int, n)
	for i := range l.Spans {
		span := &l.Spans[i]
		byLength[i] = i
		told[i] = n <= mostSpans || i == 0 || i == n-1 || span.Rank != l.Spans[i-1].Rank ||
			span.FromStep <= l.Step && l.Step <= span.ToStep || span.FromStep == l.Final.AdmittedStep
	}
	slices.SortStableFunc(byLength, func(a, b int) int { return cmp.Compare(l.Spans[b].US, l.Spans[a].US) })
	for _, i := range byLength[:min(n, longestSpans)] {
		told[i] = true
	}
	return told
}

// Span tells what a request did during one span of its life.
func Span(l *model.Life, span *model.Span, cfg *model.Config, name Namer) string {
	worker := workerOf(cfg, span.Rank)
	switch span.Activity {
	case model.Arriving:
		if t := &cfg.Prefill.Timing; t.Type == model.Roofline && t.Roofline.RequestLatencyUS > 0 {
			return "travelled to the scheduler (--request-latency-us), and waited for its next step"
		}
		return "arrived during a step, waited for the next"
	case model.ComputingPrompt:
		return "computed " + Counted(span.Tokens, "prompt token")
	case model.Generating:
		return "generated " + Counted(span.Tokens, "token")
	case model.Recomputing:
		return "computed " + Counted(span.Tokens, "token") + " to catch up"
	}
	return waitWords(l, span.Deferral, span.FromStep, span.ToStep, worker, name)
}

func stepRange(from, to int) string {
	switch {
	case from < 0:
		return undefined
	case from >= to:
		return fmt.Sprintf("step %d", from)
	}
	return fmt.Sprintf("steps %d-%d", from, to)
}
