// Package settings holds the one table of settings that feeds scenario files,
// flags, the settings form and the manual, and turns what was named into a
// checked model.Config. It does no I/O.
package settings

import (
	"fmt"
	"slices"
	"strings"

	"batchscope/internal/files/spelling"
	"batchscope/model"
)

// Kind says how a setting's value is spelled.
type Kind uint8

// The kinds of value.
const (
	Int        Kind = iota + 1 // 8192, 8_192, 32k (32,000) or 32K (32,768)
	Float                      // 0.9
	Bool                       // true or false
	Choice                     // one of Setting.Choices; case, "-" and "_" do not matter
	Duration                   // 200ms, 1.5s
	Text                       // a name
	Rates                      // chances separated by commas
	Expression                 // as package policy reads it, or none
)

// Setting describes one key of model.Settings.
type Setting struct {
	Key, Help, Group, Unit string
	Kind                   Kind
	Choices                []string
	// Aliases are other programs' names for the setting, with underscores.
	Aliases     []string
	ServerNames ServerNames
	// Default says what applies when the setting is not named: a value, or a
	// few words where it depends on other settings.
	Default string
	// Everyday settings come first in help. Live ones can change during a run,
	// although NeedsReplay has the last word. PerRole ones may be prefixed with
	// "prefill." or "decode.".
	Everyday, Live, PerRole bool

	role     model.Role // set by Find for a prefixed key
	derived  bool       // Default is words, and Resolve works the value out
	min, max float64
	limit    bool // "unlimited" is a spelling of max
	field    field
	parse    func(string) (string, error) // replaces the Kind's way to normalize
	usedBy   func(*model.Config, *model.WorkerConfig) bool
}

// A field returns a pointer to where a setting's value lives.
type field func(*model.Config, *model.WorkerConfig) any

// All returns every setting, group by group.
func All() []Setting { return slices.Clone(table().rows) }

// Find returns the setting with this key or alias. Dashes may stand for
// underscores, and "prefill." or "decode." may come first.
func Find(keyOrAlias string) (Setting, error) {
	name := strings.ToLower(strings.ReplaceAll(strings.TrimLeft(strings.TrimSpace(keyOrAlias), "-"), "-", "_"))
	role, name := splitRole(name)
	name = strings.TrimPrefix(name, "sglang.")
	t := table()
	i, ok := t.index[name]
	if !ok {
		if near := spelling.Nearest(name, t.names); near != "" {
			return Setting{}, fmt.Errorf("unknown setting %q: did you mean %s?", keyOrAlias, roleKey(role, near))
		}
		return Setting{}, fmt.Errorf("unknown setting %q: `batchscope run --help` lists the settings", keyOrAlias)
	}
	s := t.rows[i]
	if role != "" && !s.PerRole {
		return Setting{}, fmt.Errorf("%s belongs to the whole run and cannot be set for the %s role alone", s.Key, role)
	}
	s.role, s.Key = role, roleKey(role, s.Key)
	return s, nil
}

// Flag returns the setting's flag name, without the leading dashes.
func (s Setting) Flag() string { return strings.ReplaceAll(s.Key, "_", "-") }

// Value returns the setting's value in c, spelled so that it can be named
// again. In a disaggregated run a key without a role reads the decode workers,
// unless only the prefill workers use it.
func (s Setting) Value(c *model.Config) string {
	w := c.For(s.role)
	if s.role == "" && c.Disaggregated() && s.usedBy != nil && !s.usedBy(c, &c.Decode) && s.usedBy(c, &c.Prefill) {
		w = &c.Prefill
	}
	return s.load(c, w)
}

// UsedBy reports whether the setting has any effect on a run configured by c.
func (s Setting) UsedBy(c *model.Config) bool {
	switch {
	case s.role != "" && !c.Disaggregated():
		return false
	case s.usedBy == nil:
		return true
	case s.role == "" && c.Disaggregated():
		return s.usedBy(c, &c.Prefill) || s.usedBy(c, &c.Decode)
	}
	return s.usedBy(c, c.For(s.role))
}

func roles() []model.Role { return []model.Role{model.PrefillRole, model.DecodeRole} }

// scopes lists what can stand before a key: no role, and then each of them.
func scopes() []model.Role { return append([]model.Role{""}, roles()...) }

func splitRole(key string) (model.Role, string) {
	for _, role := range roles() {
		if rest, ok := strings.CutPrefix(key, string(role)+"."); ok {
			return role, rest
		}
	}
	return "", key
}

func roleKey(role model.Role, key string) string {
	if role == "" {
		return key
	}
	return string(role) + "." + key
}

// ForRole returns the settings with each key that can belong to one role
// prefixed by it.
func ForRole(role model.Role, named model.Settings) model.Settings {
	out := make(model.Settings, len(named))
	for key, value := range named {
		if s, err := Find(roleKey(role, key)); err == nil {
			key = s.Key
		}
		out[key] = value
	}
	return out
}
