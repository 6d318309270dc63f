package settings

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"batchscope/internal/config/hardware"
	"batchscope/model"
)

// ForRecording returns every value that decides a run under these settings,
// named or not, or nil if they cannot run.
func ForRecording(named model.Settings) model.Settings {
	cfg, _, err := Resolve(named)
	if err != nil {
		return nil
	}
	values := model.Settings{}
	for _, row := range table().rows {
		own := []model.Role{""}
		if row.PerRole && cfg.Disaggregated() {
			own = roles()
		}
		for _, role := range own {
			s := row
			s.role, s.Key = role, roleKey(role, row.Key)
			// A live setting may come into use by a later change of another.
			if value := s.Value(&cfg); value != "" && (s.UsedBy(&cfg) || s.Live) {
				values[s.Key] = value
			}
		}
	}
	return values
}

// Restore returns named, together with those recorded values that it no longer
// resolves to, and their keys. The rest stay derived, so that a replay under
// another model or engine still derives them anew.
func Restore(named, recorded model.Settings) (restored model.Settings, kept []string) {
	// The pool follows from the other settings, and the context from the pool.
	order := func(key string) int {
		_, bare := splitRole(key)
		return slices.Index([]string{"num_gpu_blocks", "max_model_len"}, bare)
	}
	restored = maps.Clone(named)
	for {
		cfg, _, err := Resolve(restored)
		var differing []string
		for key, value := range recorded {
			if s, _ := Find(key); !slices.Contains(kept, key) && (err != nil || s.Value(&cfg) != value) {
				differing = append(differing, key)
			}
		}
		if len(differing) == 0 {
			slices.Sort(kept)
			return restored, kept
		}
		first := order(slices.MinFunc(differing, func(a, b string) int { return cmp.Compare(order(a), order(b)) }))
		for _, key := range differing {
			if order(key) == first {
				restored[key], kept = recorded[key], append(kept, key)
			}
		}
	}
}

// Digest identifies named settings, so that a recording can tell when they were edited.
func Digest(named model.Settings) string {
	if usual, err := Merge(nil, named); err == nil {
		named = usual
	}
	h := fnv.New32a()
	for _, key := range slices.Sorted(maps.Keys(named)) {
		fmt.Fprintf(h, "%s=%s\n", key, named[key])
	}
	return fmt.Sprintf("h%08x", h.Sum32())
}

// FromVersion1 rewrites the settings of a file that may have been written for
// the first release, which took any name containing a preset's for that preset.
// If the file says that it was, it also keeps that release's roofline and pool.
func FromVersion1(named model.Settings, declared bool) (notices []string) {
	first := false
	for _, role := range scopes() {
		own, key := view(named, role), roleKey(role, "model")
		first = first || declared && (impliedTiming(own) == model.Roofline || namesHardware(own))
		name := named[key]
		if name == "" {
			continue
		}
		preset, dtype := hardware.Version1Model(name)
		exact, known := hardware.FindModel(name)
		switch {
		case known && !declared:
			continue
		case hasWholeShape(own):
		case preset == "" && known: // a later preset, so the file is not as old as it says
			return notices
		case preset == "":
			continue
		case preset != exact.Name:
			notices = append(notices, fmt.Sprintf("the model %.100q runs as %s, whose name it contains", name, preset))
			named[key] = preset
		}
		if today := hardware.DTypeInName(named[key]); unlessAuto(own["dtype"]) == "" && (dtype != today || dtype != "bf16") {
			named[roleKey(role, "dtype")] = dtype
		}
	}
	if first && named["roofline_version"] == "" {
		named["roofline_version"] = "1"
	}
	return notices
}

// WithoutPaths returns the settings with each model called by its preset's name,
// or custom. A model's name may be a folder's, or a private checkpoint's.
func WithoutPaths(named model.Settings) model.Settings {
	out := maps.Clone(named)
	for _, role := range scopes() {
		own, key := view(named, role), roleKey(role, "model")
		name := named[key]
		if name == "" {
			continue
		}
		llm, known := hardware.FindBase(name)
		if !known || hasWholeShape(own) {
			llm = model.LLM{Name: customName, DType: hardware.DTypeInName(name)}
		}
		if out[key] = llm.Name; llm.Name != name && unlessAuto(own["dtype"]) == "" {
			out[roleKey(role, "dtype")] = cmp.Or(llm.DType, "bf16")
		}
	}
	return out
}
