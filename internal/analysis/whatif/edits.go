package whatif

import (
	"maps"
	"strconv"

	"batchscope/internal/config/importers"
	"batchscope/internal/config/settings"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// Edits turns a user's edits of the named settings into changes, and returns the
// configuration that they lead to. A model's file is read, and another engine
// keeps the pool's size and a token budget that was named.
func Edits(named, edits model.Settings) (changes model.Settings, cfg model.Config, err error) {
	before, err := resolve(named, nil)
	if err != nil {
		return nil, cfg, err
	}
	if edits, err = importers.ReadModel(edits); err != nil {
		return nil, cfg, err
	}
	changes = maps.Clone(edits)
	cfg, err = resolve(named, changes)
	if err != nil || cfg.Worker.Engine == before.Worker.Engine {
		return changes, cfg, err
	}
	if _, resized := edits["block_size"]; !resized {
		changes = settings.SwitchEngine(named, cfg.Worker.Engine, cfg.Worker.Policy)
		maps.Copy(changes, edits)
	}
	old, tokens := traits.TokenBudget(&before.Worker)
	if budget, _ := traits.TokenBudget(&cfg.Worker); named[old] != "" && budget != "" && budget != old && edits[budget] == "" {
		carried := maps.Clone(changes)
		carried[budget] = strconv.Itoa(tokens)
		if cfg, err := resolve(named, carried); err == nil { // the other engine may refuse so small a budget
			return carried, cfg, nil
		}
	}
	cfg, err = resolve(named, changes)
	return changes, cfg, err
}

// resolve returns the configuration of the named settings under some changes.
func resolve(named, changes model.Settings) (model.Config, error) {
	merged, err := settings.Merge(named, changes)
	if err != nil {
		return model.Config{}, err
	}
	cfg, _, err := settings.Resolve(merged)
	return cfg, err
}
