package view

import (
	"fmt"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// rankLabel names a rank in a few columns: "w2", or "p0" and "d1" by role.
func (p *painter) rankLabel(rank int) string {
	if rank < 0 || rank >= len(p.snap.Ranks) {
		return ""
	}
	role, place := p.snap.Ranks[rank].Role, 0
	for _, other := range p.snap.Ranks[:rank] {
		if other.Role == role && other.DPRank == 0 {
			place++
		}
	}
	if p.snap.Ranks[rank].DPRank > 0 {
		place--
	}
	letter := "w"
	if role != model.Aggregated {
		letter = string(role[:1])
	}
	return fmt.Sprint(letter, place)
}

// workerTable holds the widths of the workers' columns, 0 for one that is left out.
type workerTable struct {
	name, gauge, batch, queue, hits, transfers, done int
	// longestQueue scales the queues' bars.
	longestQueue int
}

func (p workersPane) newWorkerTable(width int) workerTable {
	t := workerTable{name: 3, queue: 8, hits: 9, longestQueue: 4}
	longest := 0
	for i := range p.snap.Ranks {
		t.longestQueue = max(t.longestQueue, p.snap.Ranks[i].Waiting)
		longest = max(longest, len(report.RankName(&p.snap.Config, i)))
	}
	spare := spareWidth(width - (t.name + 1) - 8 - (t.queue + 1) - (t.hits + 1))
	spare.grant(&t.gauge, 4, true)
	spare.grant(&t.batch, 7, true)
	spare.grant(&t.transfers, 4, p.snap.Config.Disaggregated())
	spare.grant(&t.name, longest, true)
	spare.grant(&t.batch, 16, t.batch > 0)
	spare.grant(&t.transfers, 13, t.transfers > 0)
	spare.grant(&t.done, 9, true)
	spare.grant(&t.queue, t.queue+int(spare)/3, true)
	spare.grant(&t.gauge, t.gauge+int(spare), t.gauge > 0)
	return t
}

// workersPane draws a row for each rank of a cluster.
type workersPane struct{ *painter }

func drawWorkers(p *painter, a area) { workersPane{p}.draw(a) }

func (p workersPane) draw(a area) {
	b := p.drawBox(a, Workers, "Workers")
	ranks, list, chosen := p.snap.Ranks, a.Inset(1, 1), p.snap.Query.Rank
	b.headline(say("router ", muted).Add(string(p.snap.Config.Cluster.Router), strong), p.clusterHitRate())
	b.footnote(key("▸", accent, "shown in the other panes"),
		key("━", canvas.Ink(theme.Accent), "held"), key("═", canvas.Ink(theme.Cached), "cached"))
	t := p.newWorkerTable(list.W - 2)
	first := p.window(Workers, chosen, list.H, len(ranks))
	for y := range min(list.H, len(ranks)-first) {
		row := list.Row(y)
		p.drawWorker(row.Inset(1, 0), t, first+y)
		if first+y == chosen {
			row.Set(0, 0, '▸', accent)
			row.Tint(theme.Highlight)
		}
		p.mark(row, Workers, target(OnWorker, first+y))
	}
	drawScrollbar(a, first, list.H, len(ranks))
	p.keep(Workers, first, control{page: list.H, cursor: target(OnWorker, chosen), move: func(_, dy int, _ Fetch) Target {
		return target(OnWorker, clamp(chosen+dy, 0, len(ranks)-1))
	}})
}

func (p workersPane) clusterHitRate() rich {
	if t := &p.snap.Totals; t.PromptTokens > 0 && !p.snap.NoPrefixData {
		return key(report.Percent(share(t.CachedTokens, t.PromptTokens)), plain, "reused in all")
	}
	return nil
}

func (p workersPane) drawWorker(a area, t workerTable, index int) {
	r, row := &p.snap.Ranks[index], columns{row: a}
	name := p.rankLabel(index)
	if t.name > 3 {
		name = report.RankName(&p.snap.Config, index)
	}
	row.next(t.name).Print(0, 0, name, strong)
	row.next(2).Print(0, 0, "KV", muted)
	drawGauge(row.next(t.gauge), r.Pool.Total,
		gaugeSegment{r.Pool.Held, '━', canvas.Ink(theme.Accent)}, gaugeSegment{r.Pool.Cached, '═', canvas.Ink(theme.Cached)})
	row.next(4).WriteRight(0, say(fmt.Sprintf("%.0f%%", 100*share(r.Pool.Held, r.Pool.Total)), plain))

	batch := key(brief(r.Running), plain, "run")
	if t.batch > 7 {
		tokens := r.BatchTokens
		if r.Idle {
			tokens = 0
		}
		batch = batch.Add(fmt.Sprintf(" %4s", brief(tokens)), plain).Add(" tok", muted)
	}
	row.next(t.batch).WriteRight(0, batch)
	queue, waiting := row.next(t.queue), muted
	if r.Waiting > 0 {
		waiting = bold(warn)
	}
	queue.Sub(0, 0, 8, 1).WriteRight(0, key(brief(r.Waiting), waiting, "wait"))
	if bar := queue.From(9); bar.W > 2 {
		drawGauge(bar, t.longestQueue, gaugeSegment{r.Waiting, '━', warn})
	}
	hits := "-"
	if r.Totals.PromptTokens > 0 && !p.snap.NoPrefixData {
		hits = fmt.Sprintf("%.0f%%", 100*share(r.Totals.CachedTokens, r.Totals.PromptTokens))
	}
	row.next(t.hits).WriteRight(0, key(hits, plain, "hits"))
	transfers := say("→"+brief(r.Transfers), muted)
	if t.transfers > 4 {
		transfers = key(brief(r.Transfers), muted, "in transit")
	}
	if r.Transfers > 0 {
		transfers[0].Style = accent
	}
	row.next(t.transfers).WriteRight(0, transfers)
	if r.Role != model.PrefillRole { // its requests finish on a decode worker
		row.next(t.done).WriteRight(0, key(brief(r.Totals.Completed), plain, "done"))
	}
}
