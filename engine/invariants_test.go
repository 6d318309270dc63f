package engine

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"batchscope/engine/internal/sched"
	"batchscope/engine/internal/sim"
	"batchscope/internal/config/settings"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

func TestInvariantsHoldAtEveryStep(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := randomScenario(t, policy)
		e := must(New(s))
		told := make([]map[groupHash]bool, len(e.core.Ranks))
		emitted := map[model.Ref]int{}
		var last model.Step
		for step := e.Step(); step != nil; step = e.Step() {
			if step.Index > stepLimit {
				t.Fatalf("the run does not end; it is at %+v", step)
			}
			if step.EndUS < last.EndUS || step.EndUS < step.StartUS {
				t.Fatalf("step %d runs from %d to %d us, after one that ended at %d", step.Index, step.StartUS, step.EndUS, last.EndUS)
			}
			last = *step
			for _, w := range step.Scheduled {
				emitted[w.Request] += int(w.Emitted)
			}
			r := e.core.Ranks[step.Rank]
			checkBudgets(t, e, r, step)
			checkBlocks(t, e, r)
			checkEveryoneHasAReason(t, e, r, step)
			told[step.Rank] = checkKVEvents(t, e, r, step, told[step.Rank])
		}
		if err := e.Err(); err != nil {
			t.Fatal(err)
		}
		checkEnd(t, e, emitted)
	})
}

func checkBudgets(t *rapid.T, e *Engine, r *sim.Rank, step *model.Step) {
	cfg := e.core.Config.For(r.Role)
	admitted := slices.ContainsFunc(step.Scheduled, func(w model.Work) bool { return w.Admitted })
	// SGLang's budgets cover only prefills, and the request that spends max_prefill_tokens may exceed it.
	budgeted := cfg.Engine != model.SGLang || admitted && step.BudgetSetting == "chunked_prefill_size"
	if budgeted && step.Tokens() > step.TokenBudget {
		t.Fatalf("step %d computes %d tokens on a budget of %d", step.Index, step.Tokens(), step.TokenBudget)
	}
	// A lowered limit evicts nobody; it only holds back admissions.
	if admitted && len(step.Scheduled) > step.SeqLimit {
		t.Fatalf("step %d runs %d requests under a limit of %d", step.Index, len(step.Scheduled), step.SeqLimit)
	}
	if len(step.Preempted) > 0 && (cfg.Engine == model.Reference || cfg.Engine == model.TRTLLM && cfg.Policy != model.MaxUtilization) {
		t.Fatalf("step %d preempts under %s", step.Index, cfg.Policy)
	}
}

// checkBlocks compares the pool's counts with the requests' tables.
func checkBlocks(t *rapid.T, e *Engine, r *sim.Rank) {
	cfg := e.core.Config.For(r.Role)
	refs := map[int32]int32{}
	var tables [][]int32
	for _, seq := range withLoaders(r, slices.Concat(r.Running(), r.Parked())) {
		for g, table := range tablesOf(r, seq) {
			checkTable(t, cfg, traits.Groups(cfg)[g], seq, table)
			tables = append(tables, table)
		}
	}
	snap := e.Snapshot(model.Query{Rank: r.Index, Selected: model.Nobody})
	if r.Tier != nil {
		tables = append(tables, r.Tier.Draining())
		checkCPUTier(t, snap)
	}
	for _, id := range slices.Concat(tables...) {
		if int(id) >= traits.Of(cfg).NullBlocks {
			refs[id]++
		}
	}
	counts := map[model.BlockState]int{}
	for id, b := range snap.Blocks {
		counts[b.State]++
		if b.Refs != refs[int32(id)] || (b.State == model.BlockHeld) != (b.Refs > 0) {
			t.Fatalf("step %d: block %d is %+v, and %d tables hold it", snap.Step, id, b, refs[int32(id)])
		}
	}
	pool := r.Pool()
	if pool.Total != cfg.UsableBlocks() || pool.Held != len(refs) || pool.Cached != counts[model.BlockCached] ||
		pool.Free < 0 || pool.Held+pool.Cached+pool.Free != pool.Total {
		t.Fatalf("step %d: the pool says %+v; tables hold %d blocks and the map has %v", snap.Step, pool, len(refs), counts)
	}
	if order := r.Cache().EvictionOrder(pool.Total); len(order) != pool.Cached {
		t.Fatalf("step %d: %d blocks are cached and %d in line for eviction", snap.Step, pool.Cached, len(order))
	}
}

// checkTable makes sure that a request has the blocks that its next token reads.
func checkTable(t *rapid.T, cfg *model.WorkerConfig, group model.KVGroup, seq *sched.Seq, table []int32) {
	first, end := 0, (seq.Computed+cfg.BlockSize-1)/cfg.BlockSize
	switch {
	case cfg.Policy == model.SingleActiveFCFS:
		return
	case group.Type == model.Mamba:
		first, end = len(table)-1, len(table)
	case group.Type == model.SlidingWindow:
		first = max(stored(seq)+seq.InFlight-group.Window+1, 0) / cfg.BlockSize
		if cfg.Speculation.Drafts > 0 && !traits.Rules(cfg).TrimsBehindFlight {
			first = end // it trimmed as if the drafts in flight were accepted
		}
	}
	if len(table) < end || cfg.Engine == model.VLLM && first < end && slices.Contains(table[first:end], 0) {
		t.Fatalf("request %d has %d tokens in the %s table %v", seq.Ref, seq.Computed, group.Type, table)
	}
}

func checkCPUTier(t *rapid.T, snap *model.Snapshot) {
	counts, storing := map[model.CPUBlockState]int{}, 0
	for _, b := range snap.CPUBlocks {
		counts[b.State]++
	}
	for _, store := range snap.Stores {
		storing += len(store.Blocks)
	}
	total := snap.Worker().VLLM.NumCPUBlocks
	want := model.CPUPool{
		Total: total, Idle: counts[model.CPUIdle], Storing: storing, Loading: counts[model.CPULoading], Free: total - len(snap.CPUBlocks),
	}
	if got := snap.Ranks[snap.Query.Rank].CPU; got != want || got.Free < 0 || (got.Loading > 0) != (len(snap.Loads) > 0) {
		t.Fatalf("step %d: the CPU tier says %+v, and its blocks and copies %+v", snap.Step, got, want)
	}
}

func checkEveryoneHasAReason(t *rapid.T, e *Engine, r *sim.Rank, step *model.Step) {
	if e.core.Config.For(r.Role).AsyncScheduling {
		checkEveryoneIsPlannedFor(t, e, r)
		return
	}
	unlisted := 0
	for _, seq := range slices.Concat(r.Running(), r.Waiting()) {
		ran := slices.ContainsFunc(step.Scheduled, func(w model.Work) bool { return w.Request == seq.Ref })
		if why := e.Status(seq.Ref).Deferral; ran == (why.Reason != model.NoReason) {
			t.Fatalf("step %d: request %d ran: %t, and has the reason %+v", step.Index, seq.Ref, ran, why)
		}
		if !ran && !slices.ContainsFunc(step.Deferred, func(d model.Deferral) bool { return d.Request == seq.Ref }) {
			unlisted++
		}
	}
	if unlisted != step.RestCount {
		t.Fatalf("step %d counts %d more waiting, and there are %d", step.Index, step.RestCount, unlisted)
	}
}

// checkEveryoneIsPlannedFor is checkEveryoneHasAReason for a step that was planned before the last one completed.
func checkEveryoneIsPlannedFor(t *rapid.T, e *Engine, r *sim.Rank) {
	step := r.Planned()
	if step == nil {
		return
	}
	for _, seq := range slices.Concat(r.Running(), r.Waiting()) {
		runs := slices.ContainsFunc(step.Scheduled, func(w model.Work) bool { return w.Request == seq.Ref })
		if why := e.Status(seq.Ref).Deferral; runs == (why.Reason != model.NoReason) {
			t.Fatalf("after step %d: request %d runs next: %t, and has the reason %+v", r.Last.Index, seq.Ref, runs, why)
		}
	}
}

type groupHash struct {
	group int
	hash  uint64
}

// tell applies a step's events to what earlier ones told.
func tell(t *rapid.T, e *Engine, step *model.Step, told map[groupHash]bool) {
	for _, event := range e.KVEvents(step) {
		for _, b := range event.Stored {
			if told[groupHash{event.Group, b.Hash}] {
				t.Fatalf("step %d stores a block twice", step.Index)
			}
			told[groupHash{event.Group, b.Hash}] = true
		}
		for _, hash := range event.Removed {
			if !told[groupHash{event.Group, hash}] {
				t.Fatalf("step %d removes a block that was not stored", step.Index)
			}
			delete(told, groupHash{event.Group, hash})
		}
	}
}

// checkKVEvents compares what the steps' events have told with the prefixes that the rank really has.
func checkKVEvents(t *rapid.T, e *Engine, r *sim.Rank, step *model.Step, told map[groupHash]bool) map[groupHash]bool {
	if told == nil {
		told = map[groupHash]bool{}
	}
	tell(t, e, step, told)
	want, cfg := told, e.core.Config.For(r.Role)
	if cfg.AsyncScheduling {
		if r.Planned() == nil {
			return told // a flush may wait for a step to tell of it
		}
		want = maps.Clone(told)
		tell(t, e, r.Planned(), want)
	}
	snap := e.Snapshot(model.Query{Rank: r.Index, Selected: model.Nobody})
	cached, inTree := map[groupHash]bool{}, 0
	for id, b := range snap.Blocks {
		if b.Marks&(model.MarkReusable|model.MarkDuplicate) != model.MarkReusable {
			continue
		}
		branch, place := r.Cache().Key(int32(id))
		if cached[groupHash{int(b.Group), blockHash(branch.ID, int(place))}] = true; int(b.Group) == traits.MainGroup(cfg) {
			inTree++
		}
	}
	for _, node := range snap.Tree {
		inTree -= len(node.Blocks)
	}
	if !maps.Equal(want, cached) || inTree != 0 {
		t.Fatalf("step %d: the events tell of %d blocks, the pool has %d, and the tree lacks %d", step.Index, len(want), len(cached), inTree)
	}
	return told
}

func checkEnd(t *rapid.T, e *Engine, emitted map[model.Ref]int) {
	if !e.Ended() {
		t.Fatal("no step follows, but the run has not ended")
	}
	sum := e.Summary()
	if sum.Stalled {
		// Real vLLM stalls with a CPU tier, and with KV groups that its start-up check misjudges.
		cfg := e.Config().Worker
		if explained := len(sum.Defects) > 0 && (cfg.VLLM.NumCPUBlocks > 0 || traits.Hybrid(&cfg)); !explained && cfg.Engine != model.Reference {
			t.Fatalf("it stalls, with the defects %+v", sum.Defects)
		}
		return
	}
	if sum.Unfinished != 0 {
		t.Fatalf("%d requests never end", sum.Unfinished)
	}
	for i, rank := range e.Ranks() {
		if rank.Pool.Held+rank.Running+rank.Waiting+rank.Transfers != 0 {
			t.Fatalf("rank %d is left with %+v", i, rank)
		}
	}
	cfg := e.Config().Worker
	for _, r := range e.Results(0) {
		want := e.Roster().Get(r.Ref).OutputLen()
		length := int(r.PromptTokens + r.Generated)
		// Only the pool's size may cut an output short; SGLang keeps up to two pages clear.
		cut := length > cfg.UsableBlocks()*cfg.BlockSize-2*cfg.BlockSize-2 || length == cfg.MaxModelLen
		if got := int(r.Generated); got != emitted[r.Ref] || got > want || r.State == model.Finished && got < want && !cut {
			t.Fatalf("%+v was sent %d tokens of %d", r, emitted[r.Ref], want)
		}
		if r.State == model.Finished && cfg.Engine != model.Reference && length > cfg.MaxModelLen {
			t.Fatalf("%+v runs past max_model_len %d", r, cfg.MaxModelLen)
		}
	}
}

func TestRunsAreDeterministic(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		s := randomScenario(t, policy)
		first, want := finish(t, s)
		second, got := finish(t, s)
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(first.Summary(), second.Summary()) {
			t.Fatal("two runs of one scenario differ")
		}
	})
}

// The summary keeps no gap by request, so this works them out the plain way.
func TestITLCoversExactlyTheFinishedRequests(t *testing.T) {
	eachPolicy(t, func(t *rapid.T, policy settings.PolicyInfo) {
		e, steps := finish(t, randomScenario(t, policy))
		var gaps []float64
		lastUS := map[model.Ref]int64{}
		for _, step := range steps {
			for _, w := range step.Scheduled {
				for range w.Emitted {
					if us, spoke := lastUS[w.Request]; spoke && e.Status(w.Request).State == model.Finished {
						gaps = append(gaps, float64(step.EndUS-us))
					}
					lastUS[w.Request] = step.EndUS
				}
			}
		}
		slices.Sort(gaps)
		itl, n := e.Summary().ITL, len(gaps)
		if n == 0 != (itl.P50 == nil) {
			t.Fatalf("%d gaps give %+v", n, itl)
		}
		if n > 0 && (*itl.P50 != gaps[(n+1)/2-1] || *itl.P90 != gaps[(9*n+9)/10-1] || *itl.Max != gaps[n-1]) {
			t.Fatalf("got p50 %v, p90 %v and max %v of %v", *itl.P50, *itl.P90, *itl.Max, gaps)
		}
	})
}
