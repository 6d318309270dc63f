package settings

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/config/traits"
	"batchscope/model"
)

// Merge lays over on base and returns the result with keys and values in their
// usual spellings. It changes neither argument.
//
// An empty value un-names its key. A key without a role replaces the roles'
// own values too. A policy of another engine switches the engine, and a new
// engine drops the old policy. If the default block size changes with the
// engine, a named pool is rescaled to the same tokens. Naming the costs or the
// hardware of a timing model picks that model.
func Merge(base, over model.Settings) (model.Settings, error) {
	base, err := Normalize(base)
	if err != nil {
		return nil, err
	}
	if over, err = Normalize(over); err != nil {
		return nil, err
	}
	out := maps.Clone(base)
	for _, role := range scopes() {
		layer, changes := ownKeys(out, role), ownKeys(over, role)
		before := maps.Clone(layer)
		if role != "" {
			general := ownKeys(over, "")
			dropOutdated(layer, general)
			maps.DeleteFunc(layer, func(key, _ string) bool { _, ok := general[key]; return ok })
		}
		dropOutdated(layer, changes)
		maps.Copy(layer, changes)
		for key := range before {
			delete(out, roleKey(role, key))
		}
		for key, value := range layer {
			if value != "" {
				out[roleKey(role, key)] = value
			}
		}
	}
	for key, blocks := range rescaledPools(base, out, false) {
		if _, named := over[key]; !named && over["num_gpu_blocks"] == "" {
			out[key] = blocks
		}
	}
	adaptToReference(out, base, over)
	return out, nil
}

// Without returns a copy of named that lacks what changes overrule: their own keys, for
// one role or all, and the engine and the policy together if they name either.
func Without(named, changes model.Settings) model.Settings {
	usual := func(key string) string {
		setting, err := Find(key)
		if err != nil {
			return key
		}
		return setting.Key
	}
	overruled := map[string]bool{}
	for key := range changes {
		overruled[usual(key)] = true
	}
	if overruled["engine_type"] || overruled["policy"] {
		overruled["engine_type"], overruled["policy"] = true, true
	}
	named = maps.Clone(named)
	maps.DeleteFunc(named, func(key, _ string) bool {
		_, bare := splitRole(usual(key))
		return overruled[usual(key)] || overruled[bare]
	})
	return named
}

// adaptToReference lets a run that was written for another engine switch to
// the reference engine, which has neither drafts nor roles, and back. Asking
// for either together with that engine stays an error.
func adaptToReference(out, base, over model.Settings) {
	was, now := engineOf(view(base, "")) == model.Reference, engineOf(view(out, "")) == model.Reference
	if was == now {
		return
	}
	if now && over["num_speculative_tokens"] == "" {
		delete(out, "num_speculative_tokens")
	}
	prefill, _ := strconv.Atoi(out["prefill_workers"])
	decode, _ := strconv.Atoi(out["decode_workers"])
	if prefill == 0 || decode == 0 || namesAny(over, "workers", "prefill_workers", "decode_workers") {
		return
	}
	delete(out, "workers")
	if now {
		out["workers"] = strconv.Itoa(prefill + decode)
	}
}

// Normalize checks each key and value, and gives both their usual spellings.
// It keeps empty values.
func Normalize(named model.Settings) (model.Settings, error) {
	out := make(model.Settings, len(named))
	for _, key := range slices.Sorted(maps.Keys(named)) {
		s, err := Find(key)
		if err != nil {
			return nil, err
		}
		value := strings.TrimSpace(named[key])
		if value != "" {
			if value, err = s.Normalize(value); err != nil {
				return nil, err
			}
		}
		if other, ok := out[s.Key]; ok && other != value {
			return nil, fmt.Errorf("%s is named twice, as %s and as %s: keep one", s.Key, other, value)
		}
		out[s.Key] = value
	}
	return out, nil
}

// ownKeys returns the settings that carry exactly this role, without the prefix.
func ownKeys(named model.Settings, role model.Role) model.Settings {
	out := model.Settings{}
	for key, value := range named {
		if keyRole, bare := splitRole(key); keyRole == role {
			out[bare] = value
		}
	}
	return out
}

// dropOutdated rewrites what in old would contradict or mask the changes about
// to be laid over it. Neither has roles.
func dropOutdated(old, changes model.Settings) {
	was := engineOf(old)
	switch engine, policy := changes["engine_type"], changes["policy"]; {
	case engine != "":
		if engine != string(was) {
			delete(old, "policy")
		}
	case policy != "" && !hasPolicy(was, policy):
		if namesAny(old, "engine_type", "policy") {
			old["engine_type"] = string(engineOf(changes))
			delete(old, "policy")
		}
	case policy != "" && was != engineOf(changes): // fcfs stays with sglang
		old["engine_type"] = string(was)
	}

	if t, was := impliedTiming(changes), impliedTiming(old); t != "" && was != "" && t != was {
		old["timing"] = string(t)
	}

	if changes["model"] != "" {
		maps.DeleteFunc(old, func(key, _ string) bool { return strings.HasPrefix(key, "model_") })
	}
	if changes["gpu"] != "" {
		maps.DeleteFunc(old, func(key, _ string) bool { return slices.Contains(dataSheetKeys(), key) })
	}

	if changes["prefill_workers"] != "" && changes["prefill_workers"] != "0" {
		delete(old, "workers")
	} else if changes["workers"] != "" {
		delete(old, "prefill_workers")
		delete(old, "decode_workers")
	}
}

// rescaledPools returns the num_gpu_blocks keys under which each named pool
// holds as many tokens with the engines of after as it did before, rounded up
// to whole blocks. Unless exact, a pool whose block size stays is left alone.
func rescaledPools(before, after model.Settings, exact bool) model.Settings {
	out := model.Settings{}
	for _, role := range scopes() {
		key := roleKey(role, "num_gpu_blocks")
		was, now := view(before, role), view(after, role)
		from, to := engineOf(was), engineOf(now)
		if before[key] == "" || from == to {
			continue
		}
		fromSize, toSize := blockSize(was), blockSize(now)
		if !exact && (fromSize == toSize || now["block_size"] != "") {
			continue
		}
		blocks, _ := strconv.Atoi(before[key])
		tokens := (blocks - traits.OfEngine(from).NullBlocks) * fromSize
		out[key] = strconv.Itoa(max(1, (tokens+toSize-1)/toSize) + traits.OfEngine(to).NullBlocks)
	}
	return out
}

func blockSize(named model.Settings) int {
	if size, err := strconv.Atoi(named["block_size"]); err == nil {
		return size
	}
	return traits.OfEngine(engineOf(named)).DefaultBlockSize
}

// SwitchEngine returns the changes that move a run to another engine and
// policy while its pool keeps its usable tokens, rounded up to whole blocks.
func SwitchEngine(base model.Settings, e model.EngineType, p model.Policy) model.Settings {
	changes := model.Settings{"engine_type": string(e), "policy": string(p)}
	before, err := Normalize(base)
	if err != nil {
		return changes // merging them reports the error
	}
	after, err := Merge(before, changes)
	if err != nil {
		return changes
	}
	maps.Copy(changes, rescaledPools(before, after, true))
	if changes["num_gpu_blocks"] != "" {
		// A key without a role would replace the roles' own pools.
		for _, role := range roles() {
			if key := roleKey(role, "num_gpu_blocks"); before[key] != "" && changes[key] == "" {
				changes[key] = before[key]
			}
		}
	}
	return changes
}

// NeedsReplay reports whether a run's state could not survive the change, so
// that it must be replayed from the start.
func NeedsReplay(from, to *model.Config) bool {
	patched, kept := *from, *to
	KeepPool(from, &kept)
	for _, role := range []model.Role{model.Aggregated, model.PrefillRole, model.DecodeRole} {
		was, now := from.For(role), to.For(role)
		if !samePolicyFamily(was, now) || chunks(was) && !chunks(now) {
			return true
		}
		for _, s := range table().rows {
			if s.Live {
				s.store(&patched, patched.For(role), s.load(to, now))
			}
		}
	}
	return !reflect.DeepEqual(&patched, &kept)
}

// samePolicyFamily reports whether two policies differ at most in queue order.
func samePolicyFamily(a, b *model.WorkerConfig) bool {
	if a.Policy == b.Policy {
		return true
	}
	return a.Engine != model.TRTLLM && a.Policy != model.SingleActiveFCFS && b.Policy != model.SingleActiveFCFS
}

func chunks(w *model.WorkerConfig) bool {
	switch w.Engine {
	case model.Reference:
		return false
	case model.SGLang:
		return w.ChunkedPrefill && w.SGLang.ChunkedPrefillSize > 0
	}
	return w.ChunkedPrefill
}
