package whatif

import (
	"fmt"
	"slices"
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/traits"
	"batchscope/internal/tokens/text"
	"batchscope/model"
)

// Lines tells what was found, with each change's gain and cost.
func (r *Recommendations) Lines() []report.Line {
	var lines []report.Line
	add := func(kind report.LineKind, format string, args ...any) {
		lines = append(lines, report.Line{Text: fmt.Sprintf(format, args...), Kind: kind, Step: model.Never})
	}
	tried := report.Counted(r.Tried, "change")
	switch {
	case len(r.Advice) > 0:
		add(report.Heading, "What helps: %s tried, each by replaying the whole workload (simulated)", tried)
	case r.Tried > 0:
		add(report.Heading, "Nothing helps: %s tried, each by replaying the whole workload (simulated)", tried)
	case r.Failed > 0:
		add(report.Heading, "No change could be tried")
	default:
		add(report.Heading, "No setting bears on where this tail's time goes")
	}
	if r.elsewhere {
		add(report.Plain, "  The slowest hardly queued, but others lose time %s.", r.causeWords())
	}
	for i := range r.Advice {
		a := &r.Advice[i]
		add(report.Plain, "  %d. %s", i+1, r.headline(a))
		for _, line := range r.effects(a) {
			add(report.Plain, "     %s", line)
		}
		if a.Caveat != "" {
			add(report.Faint, "     %s", a.Caveat)
		}
	}
	if len(r.Others) > 0 {
		add(report.Faint, "  Also tried:")
	}
	for i := range r.Others {
		add(report.Faint, "     %s", r.brief(&r.Others[i]))
	}
	if s := r.Screening; s != nil && len(s.Others) > 0 {
		add(report.Faint, "  Tried only on %s around the slowest:", report.Counted(s.Before.Requests, "request"))
		for i := range s.Others {
			add(report.Faint, "     %s", s.brief(&s.Others[i]))
		}
	}
	if r.Failed > 0 {
		add(report.Faint, "  %d could not be replayed: %s", r.Failed, text.Clean(r.Failure.Error()))
	}
	if fit := r.Before.Measured; fit != nil && !fit.Changed {
		add(report.Plain, "%s", fit.Verdict())
		if !fit.Reproduced && r.Before.Origin == model.FromTwin {
			add(report.Plain, "Take this advice as a direction only. batchscope diff shows where the simulator leaves the server.")
		} else if !fit.Reproduced {
			add(report.Plain, "Do not rely on this advice until it does, "+
				"with the server's own settings (--server-log, --gpu) and step times (--calibrate).")
		}
	}
	return lines
}

func (r *Recommendations) causeWords() string {
	return report.WaitingFor(r.cause).Words(&r.Before.Config.Worker)
}

// brief tells in one line how a change did.
func (r *Recommendations) brief(a *Advice) string {
	var moves []string
	for _, d := range report.Versus(r.Before.Summary, a.After.Summary) {
		switch {
		case d.Label == "E2E p99" || d.Label == "TTFT p99":
			moves = slices.Insert(moves, 0, d.Label+" "+d.Change)
		case (d.Label == "preemptions" || d.Label == "finished") && d.A != d.B:
			moves = append(moves, fmt.Sprintf("%s %s -> %s", d.Label, d.A, d.B))
		}
	}
	return a.typed(&r.Before.Config) + ": " + strings.Join(moves, ", ")
}

// headline returns a change as it is typed: on the real server's command line
// if that has flags for it, else on batchscope's.
func (r *Recommendations) headline(a *Advice) string {
	if !a.onServer(&r.Before.Config) {
		return "batchscope ... " + a.Flags()
	}
	return traits.Of(&r.Before.Config.Worker).Command + " ... " + a.ServerFlags
}

// effects tells what a change does to the tail, to its cause, and to
// throughput and ITL.
func (r *Recommendations) effects(a *Advice) []string {
	moves := map[string]string{}
	for _, d := range report.Versus(r.Before.Summary, a.After.Summary) {
		if moves[d.Label] = fmt.Sprintf("%s %s -> %s (%s)", d.Label, d.A, d.B, d.Change); d.A == d.B {
			moves[d.Label] = d.Label + " stays " + d.A
		}
	}
	both := func(first, second string) string { return strings.Trim(moves[first]+", "+moves[second], ", ") }
	effects := []string{"tail:  " + both("E2E p99", "TTFT p99")}
	var causes []string
	words, before, after := r.causeWords(), r.Before.WaitUS[r.cause.String()], a.After.WaitUS[r.cause.String()]
	if r.Before.Overload.Masks(r.cause) {
		words, before, after = "waiting", allWaitsUS(&r.Before.Summary), allWaitsUS(&a.After.Summary)
	}
	if before > 0 && report.Duration(before) != report.Duration(after) {
		causes = append(causes, fmt.Sprintf("%s %s -> %s in all", words, report.Duration(before), report.Duration(after)))
	}
	if r.Before.Preemptions != a.After.Preemptions {
		causes = append(causes, fmt.Sprintf("preemptions %s -> %s",
			report.Count(int64(r.Before.Preemptions)), report.Count(int64(a.After.Preemptions))))
	}
	if r.Before.Overloaded && a.After.Overloaded {
		causes = append(causes, "still overloaded")
	} else if r.Before.Overloaded {
		causes = append(causes, "no longer overloaded")
	}
	if len(causes) > 0 {
		effects = append(effects, "cause: "+strings.Join(causes, ", "))
	}
	return append(effects, "cost:  "+both("tok/s", "ITL p99"))
}
