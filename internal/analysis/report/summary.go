package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"batchscope/internal/config/settings"
	"batchscope/internal/tokens/text"
	"batchscope/model"
)

// noPrefixData stands where a hit rate would, for a source that cannot give one.
const noPrefixData = "no prefix data"

// Summary tells how a run went.
func Summary(o *Outcome) []Line {
	var p page
	p.heading(text.Clean(cmp.Or(o.Name, "run")))
	p.table("l", false, setup(&o.Config, o.Origin))
	p.heading("Results (times are " + Provenance(o.Origin) + ")")
	p.table("l", false, o.figures())
	p.section(o.DefectLines())
	if o.Stalled {
		p.heading("Stalled")
		p.say("  Nothing could run, with %s unfinished: none can get the KV blocks that it needs.", Counted(o.Unfinished, "request"))
		p.say("  Give the pool more blocks (--num-gpu-blocks), or cancel a request.")
	}
	p.section(o.Overload.Lines())
	if o.Overloaded {
		p.note("  To see whether a setting would do, ask why p99.")
	}
	if o.Completed > 0 {
		p.latencies(&o.Summary)
	}
	p.waits(o)
	p.ranks(o)
	if o.Measured != nil {
		p.section(o.Measured.Lines())
	}
	return p
}

// setup describes the engines, their pools and their clocks.
func setup(cfg *model.Config, origin model.Origin) [][]string {
	var rows [][]string
	describe := func(prefix string, w *model.WorkerConfig) {
		pool := fmt.Sprintf("%s of %s", Counted(w.UsableBlocks(), BlockWord(w)), Counted(w.BlockSize, "token"))
		if w.KVCacheBytesPerToken > 0 {
			pool += ", " + Bytes(w.KVCacheBytesPerToken*int64(w.UsableBlocks())*int64(w.BlockSize))
		}
		if n := w.VLLM.NumCPUBlocks; n > 0 {
			pool += ", and " + num(n) + " on the CPU"
		}
		if isCluster(cfg) {
			pool += ", each"
		}
		rows = append(rows,
			[]string{prefix + "engine", settings.Follows(w) + ", " + string(w.Policy)},
			[]string{prefix + "KV pool", pool},
			[]string{prefix + "timing", timingWords(w, origin)})
	}
	layout := Counted(cfg.Cluster.Workers, "worker")
	if cfg.Disaggregated() {
		describe("prefill ", &cfg.Prefill)
		describe("decode ", &cfg.Decode)
		layout = fmt.Sprintf("%s prefill and %s", num(cfg.Cluster.PrefillWorkers), Counted(cfg.Cluster.DecodeWorkers, "decode worker"))
	} else {
		describe("", &cfg.Worker)
		if cfg.Worker.DPSize > 1 {
			layout += " of " + Counted(cfg.Worker.DPSize, "rank")
		}
	}
	if isCluster(cfg) {
		rows = append(rows, []string{"cluster", layout + ", " + string(cfg.Cluster.Router)})
	}
	return rows
}

func timingWords(w *model.WorkerConfig, origin model.Origin) string {
	if origin == model.FromServer {
		return "the server's own"
	}
	if t := &w.Timing; t.Type == model.Roofline {
		return text.Clean(fmt.Sprintf("roofline, %s on %d x %s", t.LLM.Name, w.TP, t.GPU.Name))
	}
	return string(w.Timing.Type)
}

func (o *Outcome) figures() [][]string {
	worker := &o.Config.Worker
	ends := []string{fmt.Sprintf("%s of %s finished", num(o.Completed), num(o.Requests))}
	for _, end := range []struct {
		n    int
		word string
	}{{o.Cancelled, "cancelled"}, {o.Rejected, "rejected"}, {o.Unfinished, "unfinished"}} {
		if end.n > 0 {
			ends = append(ends, num(end.n)+" "+end.word)
		}
	}
	rows := [][]string{{"requests", strings.Join(ends, ", ")}}
	add := func(label, format string, args ...any) {
		rows = append(rows, []string{label, fmt.Sprintf(format, args...)})
	}
	if o.FirstRejection != "" {
		add("first rejected", "%s", o.FirstRejection)
	}
	add("time", "%s in %s", Duration(o.MakespanUS), Counted(o.Steps, "step"))
	add("tokens", "%s prompt, %s output", num(o.PromptTokens), num(o.OutputTokens))
	if o.OutputTokensPerS != nil {
		add("throughput", "%s requests/s, %s output tokens/s, %s tokens/s with uncached prompts",
			optional(o.RequestsPerS, Number), optional(o.OutputTokensPerS, Number), optional(o.TotalTokensPerS, Number))
	}
	if o.GPUs > 1 {
		add("GPUs", "%s, %s output tokens/s each", num(o.GPUs), optional(o.OutputTokensPerSPerGPU, Number))
	}
	if g := o.Goodput; g != nil {
		add("goodput", "%s requests/s: %s of the finished met every objective", optional(g.RequestsPerS, Number), optional(g.Ratio, Percent))
		add("objectives", "%s", objectives(o.Config.SLO, g))
	}
	add("hit rate", "%s", o.hitRate())
	if o.KVUseMean != nil {
		add("KV use", "%s held on average, %s at the peak; %s evicted",
			optional(o.KVUseMean, Percent), optional(o.KVUsePeak, Percent), Counted(o.EvictedBlocks, BlockWord(worker)))
	}
	if o.Preemptions == 0 {
		add(PreemptionWord(worker)+"s", "0")
	} else {
		add(PreemptionWord(worker)+"s", "%s; %s recomputed (%s of all computed), %s found cached on return", num(o.Preemptions),
			Counted(o.RecomputedTokens, "token"), Percent(ratio(o.RecomputedTokens, o.ComputedTokens)), num(o.ResumedTokens))
	}
	if o.Config.Worker.VLLM.NumCPUBlocks > 0 {
		add("CPU tier", "%s stored, %s loaded back", Counted(o.StoredBlocks, BlockWord(worker)), num(o.LoadedBlocks))
	}
	if o.DiscardedTokens > 0 {
		add("thrown away", "%s planned ahead and not needed", Counted(o.DiscardedTokens, "token"))
	}
	if o.AcceptanceLength != nil {
		add("speculation", "%s tokens for each decode", Number(*o.AcceptanceLength))
	}
	return rows
}

func (o *Outcome) hitRate() string {
	switch {
	case !o.Config.Prefill.PrefixCaching:
		return "the prefix cache is off"
	case o.NoPrefixData:
		return noPrefixData + " in this source; --shared-prefix N assumes some"
	case o.HitRate == nil:
		return undefined
	}
	return fmt.Sprintf("%s: %s reused at first admission%s",
		Percent(*o.HitRate), Counted(o.CachedTokens, "prompt token"), fromCPU(o.CPUTokens))
}

func objectives(slo model.SLO, g *model.Goodput) string {
	var parts []string
	add := func(name string, us int64, missed int) {
		if us != model.Never {
			parts = append(parts, fmt.Sprintf("%s %s missed by %s", name, Duration(us), num(missed)))
		}
	}
	add("TTFT", slo.TTFTUS, g.TTFTViolations)
	add("TPOT", slo.TPOTUS, g.TPOTViolations)
	add("E2E", slo.E2EUS, g.E2EViolations)
	return strings.Join(parts, ", ")
}

func (p *page) latencies(s *model.Summary) {
	p.heading("Latency (" + Provenance(s.Origin) + ")")
	rows := [][]string{{"", "mean", "p50", "p90", "p95", "p99", "max"}}
	add := func(label string, d *model.Distribution) {
		row := []string{label}
		for _, v := range []*float64{d.Mean, d.P50, d.P90, d.P95, d.P99, d.Max} {
			row = append(row, optional(v, micros))
		}
		rows = append(rows, row)
	}
	add("queue", &s.Queue)
	add("TTFT (first token)", &s.TTFT)
	add("TPOT (per token)", &s.TPOT)
	add("ITL (between tokens)", &s.ITL)
	add("E2E (end to end)", &s.E2E)
	p.table("lr", true, rows)
}

func (p *page) waits(o *Outcome) {
	var shares []model.TailShare
	for _, what := range slices.Sorted(maps.Keys(o.WaitUS)) {
		if us := o.WaitUS[what]; us > 0 {
			shares = append(shares, model.TailShare{What: what, US: us})
		}
	}
	if len(shares) == 0 {
		return
	}
	p.heading("Waiting, summed over all requests")
	p.shares(largestFirst(shares), &o.Config.Worker, o.Overload)
}

func (p *page) ranks(o *Outcome) {
	if len(o.Ranks) == 0 {
		return
	}
	p.heading("Workers")
	rows := [][]string{{"", "requests", "steps", "output tokens", "hit rate", "preemptions"}}
	for i, r := range o.Ranks {
		hitRate := undefined
		if o.NoPrefixData {
			hitRate = noPrefixData
		} else if r.PromptTokens > 0 {
			hitRate = Percent(ratio(r.CachedTokens, r.PromptTokens))
		}
		rows = append(rows, []string{RankName(&o.Config, i), num(r.Requests), num(r.Steps), num(r.OutputTokens), hitRate, num(r.Preemptions)})
	}
	p.table("lr", true, rows)
}
