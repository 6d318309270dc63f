package traits

import (
	"fmt"
	"slices"

	"batchscope/model"
)

// Names that vllm_rules takes.
const (
	// DefaultRelease is followed when none is named.
	DefaultRelease = "0.10"
	// LatestRelease is the newest that was checked against the real program.
	LatestRelease = "0.27"
	// RecentRules is no release. It is a reading of vLLM's source from before any later
	// release was checked, kept so that runs which name it decide as they always did.
	RecentRules = "recent"
)

// Release holds the rules and defaults of one release of vLLM. Code asks for a
// rule, never for a version.
type Release struct {
	// Version is the release in full, such as "0.27.1", where that is known.
	Version string
	// Checked says that its decisions were compared with the real program's, and
	// Newer and Older that it came after, or before, all releases that were.
	Checked, Newer, Older bool

	// Defaults.
	Async, ReserveFullISL bool
	// CachesRecurrent turns prefix caching on for a model with recurrent layers.
	CachesRecurrent   bool
	MemoryUtilization float64
	// LargeGPUBudget is the server's token budget on a GPU of 160 GiB or more.
	LargeGPUBudget int

	// DeductsGraphs: the pool leaves room for the CUDA graphs.
	DeductsGraphs bool
	// LogsCapacity: the logged size of a pool with several groups is what requests of max_model_len can use of it.
	LogsCapacity bool

	// SlotsWithinBudget lowers the default max_num_seqs to the token budget.
	SlotsWithinBudget bool
	// ChunkingIsOptional says that its server heeds a flag that turns chunked prefill off.
	ChunkingIsOptional bool
	// DenseRanksRunApart says that the data-parallel ranks of a model without experts do not step together.
	DenseRanksRunApart bool

	// Features that it has at all.
	HasCPUTier, HasMambaAlign bool

	// SurvivesScheduledVictim: preempting a request already scheduled in the step does not crash.
	SurvivesScheduledVictim bool
	// VictimKeepsKeys: that victim's new blocks stay cached, though never computed.
	VictimKeepsKeys bool
	// MissesAfterVictim: a victim that stood earlier and was not scheduled makes the loop miss a request.
	MissesAfterVictim bool
	// UnchunkedEndsScan: with chunking off, a prompt over the budget is not overtaken.
	UnchunkedEndsScan bool
	// WaivesThresholdAlone: long_prefill_token_threshold does not cap a request that is alone.
	WaivesThresholdAlone bool
	// ForeseesLimit: planning ahead leaves out a request whose last allowed token is in flight.
	ForeseesLimit bool
	// DraftsSpendBudget: speculative tokens count against max_num_batched_tokens.
	DraftsSpendBudget bool
	// UnkeyedFirst: released blocks that cache nothing are reused before any that do.
	// UnkeyedFirstUncached says the same of a run without prefix caching.
	UnkeyedFirst, UnkeyedFirstUncached bool
	// UnkeyedFromStart: of those blocks, a table's first is reused first, and not its last.
	UnkeyedFromStart bool
	// WatermarkCountsNull: the watermark is a share of num_gpu_blocks, and not of the usable blocks.
	WatermarkCountsNull bool
	// CountsQueriesOnce: the cache's metrics count a request at its first admission, and not at every lookup.
	CountsQueriesOnce bool

	// CapsWindowAdmission: the whole-input test asks of a window only what it can hold at once.
	CapsWindowAdmission bool
	// TrimsBehindFlight: a window keeps the blocks that steps in flight still read.
	TrimsBehindFlight bool
	// WaitsForState: a recurrent state cannot be hit in the step that computes it.
	WaitsForState bool
	// CutsAtJunction: a chunk ends where a shared prefix does, so that the state there is cached.
	CutsAtJunction bool
	// RetainsOnlyEnds: windows and states are cached only at a prompt's end and at a junction.
	RetainsOnlyEnds bool

	// StoresPromptsOnly: the CPU tier takes no output tokens.
	StoresPromptsOnly bool
	// LoadsReserve: a load from the CPU must leave room for the tokens of all who hold blocks.
	LoadsReserve bool
	// DefersRelease: with a CPU tier, blocks are released only once the steps in flight have completed.
	DefersRelease bool
	// SparesDeferredVictim: no request is preempted if that would free nothing yet.
	SparesDeferredVictim bool

	Metrics Metrics
}

// Metrics says which series a release has gained or dropped since 0.10.
type Metrics struct {
	RequestTPOT, ExternalCache, PrefillComputed, PromptSources, WaitingByReason bool
	NoGPUTwins, NoTimePerOutputToken                                            bool
}

// version is a release's major, minor and patch numbers.
type version [3]int

// lastPatch stands for a release named without one.
const lastPatch = 99

// checked lists the releases whose decisions were recorded, oldest first.
var checked = []version{{0, 10, 2}, {0, 27, 1}}

// changes lists what each release changed, from the first that had it.
var changes = []struct {
	since version
	apply func(*Release)
}{
	{version{}, func(r *Release) { r.MemoryUtilization, r.LargeGPUBudget = 0.9, 8192 }},
	{version{0, 11, 0}, func(r *Release) { r.DraftsSpendBudget = true }},
	{version{0, 11, 1}, func(r *Release) {
		r.SurvivesScheduledVictim, r.VictimKeepsKeys, r.MissesAfterVictim, r.HasCPUTier = true, true, true, true
		r.SlotsWithinBudget, r.ChunkingIsOptional = true, true
	}},
	{version{0, 12, 0}, func(r *Release) { r.UnchunkedEndsScan, r.ForeseesLimit = true, true }},
	{version{0, 14, 0}, func(r *Release) { r.Async, r.DenseRanksRunApart = true, true }},
	{version{0, 15, 0}, func(r *Release) { r.HasMambaAlign = true }},
	{version{0, 17, 0}, func(r *Release) { r.WaitsForState = true }},
	{version{0, 19, 0}, func(r *Release) { r.ReserveFullISL = true }},
	{version{0, 20, 0}, func(r *Release) { r.CapsWindowAdmission, r.DeductsGraphs, r.MemoryUtilization = true, true, 0.92 }},
	{version{0, 21, 0}, func(r *Release) { r.LogsCapacity = true }},
	{version{0, 23, 0}, func(r *Release) { r.StoresPromptsOnly, r.LoadsReserve = true, true }},
	{version{0, 24, 0}, func(r *Release) {
		r.UnkeyedFirst, r.UnkeyedFirstUncached, r.WatermarkCountsNull, r.CutsAtJunction, r.DefersRelease = true, true, true, true, true
	}},
	{version{0, 26, 0}, func(r *Release) { r.TrimsBehindFlight = true }},
	{version{0, 27, 0}, func(r *Release) { r.UnkeyedFirstUncached, r.CountsQueriesOnce = false, true }},
	// The series of /metrics.
	{version{0, 11, 0}, func(r *Release) { r.Metrics.RequestTPOT = true }},
	{version{0, 11, 1}, func(r *Release) { r.Metrics.ExternalCache = true }},
	{version{0, 12, 0}, func(r *Release) { r.Metrics.NoGPUTwins = true }},
	{version{0, 13, 0}, func(r *Release) { r.Metrics.PrefillComputed = true }},
	{version{0, 15, 0}, func(r *Release) { r.Metrics.NoTimePerOutputToken = true }},
	{version{0, 16, 0}, func(r *Release) { r.Metrics.PromptSources = true }},
	{version{0, 20, 0}, func(r *Release) { r.Metrics.WaitingByReason = true }},
	// These two come from development copies, so their first releases are not known.
	{version{0, 28, 0}, func(r *Release) {
		r.UnkeyedFirstUncached, r.MissesAfterVictim, r.RetainsOnlyEnds, r.CachesRecurrent, r.LargeGPUBudget = true, false, true, true, 16384
	}},
	{version{0, 31, 0}, func(r *Release) { r.WaivesThresholdAlone, r.SparesDeferredVictim = true, true }},
}

// OfRelease returns the rules of a release, named as vllm_rules spells it once
// normalized: "0.19", "0.11.1" or "recent". Anything else gets the default.
func OfRelease(name string) Release {
	if name == RecentRules {
		return recent()
	}
	v := version{0, 0, lastPatch}
	if n, _ := fmt.Sscanf(name, "%d.%d.%d", &v[0], &v[1], &v[2]); n < 2 {
		return OfRelease(DefaultRelease)
	}
	r := Release{Version: name}
	for _, c := range checked {
		if v == c || v == (version{c[0], c[1], lastPatch}) {
			v, r.Checked, r.Version = c, true, fmt.Sprintf("%d.%d.%d", c[0], c[1], c[2])
		}
	}
	r.Older, r.Newer = slices.Compare(v[:2], checked[0][:2]) < 0, slices.Compare(v[:2], checked[len(checked)-1][:2]) > 0
	for _, change := range changes {
		if slices.Compare(change.since[:], v[:]) <= 0 {
			change.apply(&r)
		}
	}
	return r
}

// recent has the latest rules for what was not simulated when it was read, and its own for the rest.
func recent() Release {
	r, old := OfRelease(LatestRelease), OfRelease(DefaultRelease)
	r.Version, r.Checked, r.Async, r.MemoryUtilization = RecentRules, false, false, old.MemoryUtilization
	r.VictimKeepsKeys, r.MissesAfterVictim, r.DraftsSpendBudget = false, false, false
	r.WatermarkCountsNull, r.CountsQueriesOnce, r.DeductsGraphs = false, false, false
	r.Metrics = old.Metrics
	r.WaivesThresholdAlone, r.UnkeyedFirstUncached, r.UnkeyedFromStart = true, true, true
	return r
}

// Rules returns the release that a vllm worker follows. Another engine has no
// rule of vLLM's but those that its loop shares.
func Rules(cfg *model.WorkerConfig) Release {
	if Of(cfg).Type != model.VLLM {
		return Release{SurvivesScheduledVictim: true, UnchunkedEndsScan: true}
	}
	return OfRelease(cfg.VLLM.Release)
}
