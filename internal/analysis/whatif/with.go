package whatif

import (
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
	for _, command := range s.Commands {
		if command.Kind == model.Set {
			if command.Settings = settings.Without(command.Settings, changes); len(command.Settings) == 0 {
				continue
			}
		}
		changed.Commands = append(changed.Commands, command)
	}
	return changed, nil
}
