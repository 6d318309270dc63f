package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"batchscope/model"
)

// Sections lists the top-level keys of a scenario file that hold settings.
func Sections() []string { return []string{"engine", "timing", "cluster", "prefill", "decode", "slo"} }

// KeyError is a fault in a scenario file's settings. Path leads from the top
// of the document to the key, so that the caller can find its line.
type KeyError struct {
	Path []string
	Err  error
}

func (e *KeyError) Error() string { return fmt.Sprintf("under %s: %v", e.Path[0], e.Err) }
func (e *KeyError) Unwrap() error { return e.Err }

// FromSections reads the settings in a decoded scenario file, and ignores the
// top-level keys that are not Sections. Its errors are of type *KeyError.
func FromSections(doc map[string]any) (model.Settings, error) {
	r := sectionReader{named: model.Settings{}, sglangPolicy: map[model.Role]string{}}
	for _, section := range Sections() {
		var role model.Role
		if slices.Contains(roles(), model.Role(section)) {
			role = model.Role(section)
		}
		if err := r.read(role, []string{section}, doc[section]); err != nil {
			return nil, err
		}
	}
	// sglang.schedule_policy is the policy, unless the file runs another engine.
	for _, role := range scopes() {
		policy, named := r.sglangPolicy[role], view(r.named, role)
		if policy != "" && (engineOf(named) == model.SGLang || !namesAny(named, "engine_type", "policy")) {
			r.named[roleKey(role, "engine_type")] = string(model.SGLang)
			r.named[roleKey(role, "policy")] = policy
		}
	}
	return r.named, nil
}

type sectionReader struct {
	named        model.Settings
	sglangPolicy map[model.Role]string
}

func (r *sectionReader) read(role model.Role, path []string, value any) error {
	name := path[len(path)-1]
	fields, isMap := value.(map[string]any)
	switch {
	case value == nil && len(path) == 1:
		return nil
	case isMap && (len(path) == 1 || len(path) < 4 && (name == "engine" || name == "timing" || name == "sglang")):
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if err := r.read(role, append(slices.Clip(path), key), fields[key]); err != nil {
				return err
			}
		}
		return nil
	case len(path) == 1 && name != "engine" && name != "timing": // "timing: roofline" is short for its type
		return &KeyError{path, errors.New("expected keys with values")}
	}
	if err := r.readValue(role, path, value); err != nil {
		return &KeyError{path, err}
	}
	return nil
}

func (r *sectionReader) readValue(role model.Role, path []string, value any) error {
	key, parent := path[len(path)-1], path[max(0, len(path)-2)]
	switch {
	case key == "type" && parent == "timing":
		key = roleKey(role, "timing")
	case key == "workers" && role != "":
		key = string(role) + "_workers"
	case parent == "slo" && !strings.HasPrefix(key, "slo_"):
		key = "slo_" + key
	default:
		key = roleKey(role, key)
	}
	s, err := Find(key)
	if err != nil || value == nil {
		return err
	}
	if list, ok := value.([]any); ok && s.Key == roleKey(role, "kv_cache_groups") {
		if value, err = spellGroups(list); err != nil {
			return err
		}
	}
	word, ok := spell(value, s.Kind == Rates)
	if !ok {
		return fmt.Errorf("%s takes a single value", s.Key)
	}
	if word, err = s.Normalize(word); err != nil {
		return err
	}
	if parent == "sglang" && s.Key == roleKey(role, "policy") {
		if !hasPolicy(model.SGLang, word) {
			return fmt.Errorf("sglang has no policy %s: choose %s", word, strings.Join(policiesOf(model.SGLang), ", "))
		}
		r.sglangPolicy[role] = word
		return nil
	}
	if other, ok := r.named[s.Key]; ok && other != word {
		return fmt.Errorf("%s is named twice, as %s and as %s: keep one", s.Key, other, word)
	}
	r.named[s.Key] = word
	return nil
}

// spell writes a decoded YAML or JSON value as on the command line.
func spell(value any, listAllowed bool) (string, bool) {
	switch v := value.(type) {
	case map[string]any, map[any]any:
		return "", false
	case float64:
		return formatFloat(v), true
	case []any:
		words := make([]string, len(v))
		for i, item := range v {
			word, ok := spell(item, false)
			if !ok || !listAllowed {
				return "", false
			}
			words[i] = word
		}
		return strings.Join(words, ","), listAllowed
	}
	return fmt.Sprint(value), true
}

// ToSections is the inverse of FromSections. Values keep their types, so that
// a written file reads as a person would write it.
func ToSections(named model.Settings) map[string]any {
	doc := map[string]any{}
	for key, value := range named {
		if value == "" {
			continue
		}
		s, err := Find(key)
		if err != nil { // kept, so that reading the file reports it
			s = Setting{Key: key, Kind: Text}
		}
		path := s.path()
		section := doc
		for _, name := range path[:len(path)-1] {
			if section[name] == nil {
				section[name] = map[string]any{}
			}
			section = section[name].(map[string]any)
		}
		section[path[len(path)-1]] = s.typed(value)
	}
	return doc
}

// path returns where the setting stands in a scenario file.
func (s Setting) path() []string {
	role, key := splitRole(s.Key)
	var path []string
	switch s.Group {
	case GroupEngine, GroupVLLM, GroupSpeculation, "":
		path = []string{"engine", key}
	case GroupSGLang:
		path = []string{"engine", "sglang", key}
	case GroupCluster, GroupTransfer:
		path = []string{"cluster", key}
	case GroupSLO:
		path = []string{"slo", strings.TrimPrefix(key, "slo_")}
	default:
		if key == "timing" {
			key = "type"
		}
		path = []string{"timing", key}
	}
	if role == "" {
		return path
	}
	if path[0] != "timing" {
		path = path[1:]
	}
	return append([]string{string(role)}, path...)
}

func (s Setting) typed(value string) any {
	if normal, err := s.Normalize(value); err == nil {
		value = normal
	}
	switch s.Kind {
	case Int:
		// Larger numbers stay text, which no reader rounds.
		if n, err := strconv.ParseInt(value, 10, 54); err == nil {
			return n
		}
	case Float:
		if f, err := strconv.ParseFloat(value, 64); err == nil {
			return f
		}
	case Bool:
		if b, err := strconv.ParseBool(value); err == nil {
			return b
		}
	}
	return value
}
