package whatif

import (
	"maps"
	"slices"
	"strings"

	"batchscope/internal/config/settings"
	"batchscope/model"
)

// With returns a copy of the scenario under other settings, which then hold for
// the whole run: its own commands no longer change them. The two share their requests.
// The copy is always simulated, even if the scenario is a real server's log.
func With(s *model.Scenario, changes model.Settings) (*model.Scenario, error) {
	merged, err := settings.Merge(s.Settings, changes)
	if err != nil {
		return nil, err
	}
	changed := s.Twin()
	changed.Settings, changed.Commands = merged, nil
	fixed := slices.Collect(maps.Keys(changes))
	for i, key := range fixed {
		if setting, err := settings.Find(key); err == nil {
			fixed[i] = setting.Key
		}
	}
	if slices.Contains(fixed, "engine_type") || slices.Contains(fixed, "policy") {
		fixed = append(fixed, "engine_type", "policy")
	}
	for _, command := range s.Commands {
		if command.Kind == model.Set {
			command.Settings = maps.Clone(command.Settings)
			maps.DeleteFunc(command.Settings, func(key, _ string) bool { return isAmong(key, fixed) })
			if len(command.Settings) == 0 {
				continue
			}
		}
		changed.Commands = append(changed.Commands, command)
	}
	return changed, nil
}

// isAmong reports whether keys holds the setting, for its own role or for all.
func isAmong(key string, keys []string) bool {
	if setting, err := settings.Find(key); err == nil {
		key = setting.Key
	}
	_, bare, _ := strings.Cut(key, ".")
	return slices.Contains(keys, key) || slices.Contains(keys, bare)
}
