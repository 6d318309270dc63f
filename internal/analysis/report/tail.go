package report

import (
	"fmt"

	"batchscope/model"
)

// tailRows bounds the lists of requests.
const tailRows = 5

// TailUnder explains the slowest 1% of a run: where their time went, behind whom,
// and who they are. The caller has told of the overload already, unless it is nil.
func TailUnder(overload *Overload, t *model.Tail, cfg *model.Config, name Namer) []Line {
	var p page
	n := len(t.Requests)
	if n == 0 {
		p.heading("No request finished, so there is no slowest 1%")
		return p
	}
	took := spread(n, func(i int) int64 { return t.Requests[i].E2EUS() })
	if t.Measured == nil {
		p.heading(fmt.Sprintf("The slowest 1%%: %s that took %s (%s)", Counted(n, "request"), took, Provenance(t.Origin)))
	} else {
		measured := spread(n, func(i int) int64 { return t.Measured[i].E2EUS })
		p.heading(fmt.Sprintf("The slowest 1%%: %s that took %s (measured)", Counted(n, "request"), measured))
		p.phases(t.Measured)
		p.heading(fmt.Sprintf("In the simulation %s took %s", agree(n, "it", "they"), took))
	}
	p.shares(t.ByWhat, workerOf(cfg, int(t.Requests[0].Rank)), overload)
	p.culprits(t.ByRequest, name)
	p.slowest(t, name)
	return p
}

// spread spells the range of n durations.
func spread(n int, us func(int) int64) string {
	least, most := us(0), us(0)
	for i := range n {
		least, most = min(least, us(i)), max(most, us(i))
	}
	if n == 1 {
		return Duration(most)
	}
	return Duration(least) + " to " + Duration(most)
}

// phases splits measured latencies as far as the measurements go.
func (p *page) phases(measured []model.Measured) {
	var queue, prompt, untilFirst, rest, total int64
	for _, m := range measured {
		total += m.E2EUS
		if m.TTFTUS == model.Never {
			return
		}
		rest += m.E2EUS - m.TTFTUS
		if m.QueueUS == model.Never {
			untilFirst += m.TTFTUS
		} else {
			queue, prompt = queue+m.QueueUS, prompt+m.TTFTUS-m.QueueUS
		}
	}
	var rows [][]string
	add := func(us int64, words string) {
		if us > 0 {
			rows = append(rows, []string{Duration(us), Percent(ratio(us, total)), words})
		}
	}
	add(queue, "queued")
	add(prompt, "from admission to the first token")
	add(untilFirst, "until the first token")
	add(rest, "after the first token")
	p.table("rrl", false, rows)
}

func (p *page) slowest(t *model.Tail, name Namer) {
	title, header := "The slowest", []string{"request", "latency", "queued", "first token", "prompt", "output", "preemptions"}
	if t.Measured != nil {
		title, header[6] = "The slowest, as measured", "simulated"
	}
	p.heading(title)
	rows, shown := [][]string{header}, t.Requests[:min(len(t.Requests), tailRows)]
	for i := range shown {
		r := &shown[i]
		times, last := model.Measured{E2EUS: r.E2EUS(), QueueUS: r.QueueUS(), TTFTUS: r.TTFTUS()}, num(r.Preemptions)
		if t.Measured != nil {
			times, last = t.Measured[i], Duration(r.E2EUS())
		}
		rows = append(rows, []string{name(r.Ref), Duration(times.E2EUS), Duration(times.QueueUS), Duration(times.TTFTUS),
			num(r.PromptTokens), num(r.Generated), last})
	}
	p.table("lr", true, rows)
	for i := range shown {
		(*p)[len(*p)-len(shown)+i].Step = shown[i].ArrivalStep
	}
}
