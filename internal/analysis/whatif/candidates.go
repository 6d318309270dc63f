package whatif

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/settings"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// proposer collects the changes worth replaying. Each knob's values go in from
// the mildest to the boldest.
type proposer struct {
	scenario *model.Scenario
	cfg      *model.Config
	diagnosis
	// evicted counts the blocks that the run evicts as it is.
	evicted int
	// worker is the role being tuned, whose keys start with prefix.
	worker     *model.WorkerConfig
	prefix     string
	candidates []Change
}

func propose(s *model.Scenario, d diagnosis, run *report.Outcome) ([]Change, error) {
	cfg, _, err := settings.Resolve(s.Settings)
	if err != nil {
		return nil, err
	}
	p := proposer{scenario: s, cfg: &cfg, diagnosis: d, evicted: run.EvictedBlocks}
	roles := map[string]*model.WorkerConfig{"": &cfg.Worker}
	if cfg.Disaggregated() {
		roles = map[string]*model.WorkerConfig{"prefill.": &cfg.Prefill, "decode.": &cfg.Decode}
	}
	for _, prefix := range slices.Sorted(maps.Keys(roles)) {
		p.prefix, p.worker = prefix, roles[prefix]
		p.slots()
		p.budget()
		p.memory()
		p.cpuTier()
		p.admission()
		p.order()
		p.hardware()
	}
	p.prefix = ""
	p.routing()
	return p.candidates, nil
}

// try adds a candidate, from pairs of a key and a value, unless it is impossible
// or changes nothing that the engine reads. The first key is its knob. The
// result may be amended until the next call.
func (p *proposer) try(pairs ...string) *Change {
	a := Change{Changes: model.Settings{}}
	var flags []string
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0]
		if s, err := settings.Find(key); err == nil && s.PerRole {
			key = p.prefix + key
		}
		if a.knob == "" {
			a.knob = key
		}
		a.Changes[key] = pair[1]
		flags = append(flags, serverFlag(p.worker.Engine, pair[0], pair[1]))
	}
	if !slices.Contains(flags, "") {
		a.ServerFlags = strings.Join(flags, " ")
	}
	cfg, err := resolve(p.scenario.Settings, a.Changes)
	knob, _ := settings.Find(a.knob)
	if err != nil || !knob.UsedBy(&cfg) || knob.Value(&cfg) == knob.Value(p.cfg) {
		return &a
	}
	p.candidates = append(p.candidates, a)
	return &p.candidates[len(p.candidates)-1]
}

func itoa(n int) string { return strconv.Itoa(n) }

func (p *proposer) slots() {
	w := p.worker
	if p.waited(model.SeqLimit) || p.lockedBy("max_num_seqs") || p.lockedBy("policy") {
		for _, factor := range []int{2, 4, 16} {
			seqs := w.MaxNumSeqs * factor
			if traits.Of(w).BudgetCoversSlots && seqs > w.MaxNumBatchedTokens {
				p.try("max_num_seqs", itoa(seqs), "max_num_batched_tokens", itoa(seqs))
			} else {
				p.try("max_num_seqs", itoa(seqs))
			}
		}
	}
	if p.thrashed() {
		p.try("max_num_seqs", itoa(w.MaxNumSeqs/2)).lowers = true
		p.try("max_num_seqs", itoa(w.MaxNumSeqs/8)).lowers = true
	}
}

func (p *proposer) budget() {
	w := p.worker
	key, budget := traits.TokenBudget(w)
	least := w.MaxNumSeqs
	if traits.Of(w).PrefillBudgets {
		least = w.BlockSize
	}
	starved := p.waited(model.TokenBudget)
	if starved || p.busy(model.ComputingPrompt) || p.thrashed() || p.waited(model.PrefillFirst) {
		for _, factor := range []int{2, 4, 16} {
			// No server has the activation memory for steps much beyond this.
			const largest = 1 << 16
			if larger := budget * factor; larger > largest || larger <= 0 {
				break
			} else if key == "chunked_prefill_size" && larger > w.SGLang.MaxPrefillTokens {
				p.try(key, itoa(larger), "max_prefill_tokens", itoa(larger))
			} else {
				p.try(key, itoa(larger))
			}
		}
		if !p.scenario.NoPrefixData {
			p.try("enable_prefix_caching", "true")
		}
	}
	// Smaller steps let the others' tokens through while a long prompt is computed.
	if p.busy(model.Generating) && w.ChunkedPrefill && budget != settings.Unlimited && budget/4 >= least {
		p.try(key, itoa(budget/4)).lowers = true
	}
	if starved || p.busy(model.Generating) {
		p.try("enable_chunked_prefill", "true")
	}
	if w.VLLM.LongPrefillTokenThreshold > 0 && p.busy(model.ComputingPrompt) {
		p.try("long_prefill_token_threshold", "0")
	}
	if starved && w.ChunkedPrefill && budget != settings.Unlimited {
		p.try("long_prefill_token_threshold", itoa(budget/2))
		p.try("long_prefill_token_threshold", itoa(budget/4))
	}
}

func (p *proposer) admission() {
	w := p.worker
	if p.thrashed() {
		a := p.try("scheduler_reserve_full_isl", "true")
		if !w.VLLM.RecentRules {
			a.Caveat = "It takes a vLLM newer than 0.10.2."
		}
		p.try("schedule_conservativeness", strconv.FormatFloat(w.SGLang.Conservativeness*1.5, 'g', 3, 64))
	}
	if p.waited(model.KVReserved) || p.lockedBy("schedule_conservativeness") {
		p.try("schedule_conservativeness", strconv.FormatFloat(w.SGLang.Conservativeness/2, 'g', 3, 64))
	}
	if p.shortOfMemory() {
		p.try("watermark", "0")
	}
}

// order tries the engine's other policies, if the tail waited at all.
func (p *proposer) order() {
	ranked := slices.ContainsFunc(p.scenario.Requests, func(r model.Request) bool { return r.Priority != 0 })
	for _, info := range settings.Policies() {
		policy := traits.OfPolicy(info.Policy)
		pointless := policy.Baseline || policy.ByPriority && !ranked
		if p.cause != model.NoReason && info.Engine == p.worker.Engine && !pointless {
			p.try("policy", string(info.Policy))
		}
	}
}

type multiple struct {
	factor int
	words  string
}

// multiples returns the amounts of hardware that are worth trying.
func (p *proposer) multiples() []multiple {
	if p.swamped {
		return []multiple{{2, "twice"}, {4, "four times"}}
	}
	return []multiple{{2, "twice"}}
}

func (p *proposer) hardware() {
	key, workers := "workers", p.cfg.Cluster.Workers
	switch p.prefix {
	case "prefill.":
		key, workers = "prefill_workers", p.cfg.Cluster.PrefillWorkers
	case "decode.":
		key, workers = "decode_workers", p.cfg.Cluster.DecodeWorkers
	}
	onGPUs := p.worker.Timing.Type == model.Roofline
	for _, more := range p.multiples() {
		if onGPUs {
			a := p.try("tp", itoa(p.worker.TP*more.factor))
			a.Caveat, a.hardware = "It takes "+more.words+" the GPUs.", true
		}
		if onGPUs || workers > 1 || p.prefix != "" {
			a := p.try(key, itoa(workers*more.factor))
			a.Caveat, a.hardware = fmt.Sprintf("It takes %s the %s, behind a router.", more.words, strings.ReplaceAll(key, "_", " ")), true
		}
	}
}

func (p *proposer) routing() {
	for _, router := range []model.Router{model.RoundRobin, model.LeastLoaded, model.KVRouter} {
		p.try("router", string(router))
	}
	if cluster := p.cfg.Cluster; cluster.Router == model.KVRouter && p.cause != model.NoReason {
		p.try("overlap_score_credit", strconv.FormatFloat(cluster.OverlapScoreCredit/2, 'g', 3, 64))
	}
	if p.waited(model.InTransfer) {
		p.try("kv_transfer_timing_mode", "destination_missing")
		a := p.try("kv_transfer_bandwidth", strconv.FormatFloat(p.cfg.Prefill.Transfer.BandwidthGBs*2, 'f', -1, 64))
		a.Caveat, a.hardware = "It takes a link twice as fast.", true
	}
}

// serverFlag spells a setting as the real server does, or returns "".
func serverFlag(engine model.EngineType, key, value string) string {
	setting, err := settings.Find(key)
	if err != nil || setting.ServerFlag(engine) == "" {
		return ""
	}
	return spellFlag(setting.ServerFlag(engine), value)
}
