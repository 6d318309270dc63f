// Package hardware knows the shapes of models and the data sheets of GPUs, and
// works out what fits in memory.
package hardware

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"batchscope/assets"
	"batchscope/internal/files/jsonyaml"
	"batchscope/model"
)

// The presets that apply when none is named.
const (
	DefaultModel = "llama-3.1-8b"
	DefaultGPU   = "h100"
)

// modelPreset is a config.json with names. One that is "like" another gives only the keys that differ.
type modelPreset struct {
	names []string // its own first
	keys  []string // the same, as modelKey gives them
	read  func() *Checkpoint
}

var modelPresets = sync.OnceValue(func() (presets []modelPreset) {
	var reading sync.Mutex // the entries are parts of one document
	entries := map[string]jsonyaml.Value{}
	must(jsonyaml.JSON(assets.Models, 1, func(list jsonyaml.Value) error {
		for entry := range list.Items() {
			p := modelPreset{names: []string{entry.Get("name").Text()}}
			for other := range entry.Get("also").Items() {
				p.names = append(p.names, other.Text())
			}
			for _, name := range p.names {
				p.keys = append(p.keys, modelKey(name))
			}
			entries[p.names[0]] = entry
			base := entries[cmp.Or(entry.Get("like").Text(), p.names[0])]
			p.read = sync.OnceValue(func() *Checkpoint {
				reading.Lock()
				defer reading.Unlock()
				k, err := readConfig(p.names[0], base, entry)
				must(err)
				return k
			})
			presets = append(presets, p)
		}
		return list.Err()
	}))
	return presets
})

func must(err error) {
	if err != nil {
		panic("embedded hardware presets: " + err.Error())
	}
}

// ModelNames lists the model presets.
func ModelNames() (names []string) {
	for _, p := range modelPresets() {
		names = append(names, p.names[0])
	}
	return names
}

// FindModel returns the preset that a name, a Hugging Face id or a path names.
// The name may add words that leave the shape alone, such as Instruct or FP8,
// and no others. DType is empty unless the name or the preset gives a format.
func FindModel(name string) (model.LLM, bool) {
	name = lastName(name)
	return presetWithKey(modelKey(name)).called(name)
}

// FindBase is FindModel, or else the preset that a fine-tune is named after, as
// in Hermes-3-Llama-3.1-8B. The preset's size must be in the name, and no word
// beside it may suggest another shape or context.
func FindBase(name string) (model.LLM, bool) {
	const mostWords = 32
	if llm, ok := FindModel(name); ok {
		return llm, true
	}
	name = lastName(name)
	words := strings.FieldsFunc(strings.ToLower(name), isSeparator)
	for length := min(len(words), mostWords); length > 0; length-- {
		for start := range min(len(words)-length+1, mostWords) {
			part := strings.Join(words[start:start+length], "-")
			p := presetWithKey(modelKey(part))
			if p == nil {
				continue
			}
			if !StatesSize(part) || slices.ContainsFunc(slices.Concat(words[:start], words[start+length:]), reshapes) {
				return model.LLM{}, false
			}
			return p.called(name)
		}
	}
	return model.LLM{}, false
}

// StatesSize reports whether a name holds a count of weights, as a model's does and a server's alias need not.
func StatesSize(name string) bool { return sizeWord().MatchString(name) }

var sizeWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\db([-_ :.]|$)`) })

func reshapes(word string) bool {
	return !variantWord().MatchString(word) && reshapingWord().MatchString(word)
}

// reshapingWord matches the words that tell a size or a context, a dated revision, a part that was added
// or cut away, a model that does not generate, or a number format that is not priced.
var reshapingWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d[kmb]$|\d{3}|bit|bpw|^i?q\d|long|ctx|context|yarn|rope|extend|vision|llava|omni|audio|speech|` +
		`eagle|draft|specul|flash|medusa|embed|rerank|reward|prune|tiny|random|layer|gguf|^(vlm?|mtp|moe|mla|mlx|rm|prm|cls|reap|mini|dspark)$`)
})

// Caveat returns the way in which a preset's KV is simplified, or "".
func Caveat(preset string) string {
	if p := presetWithKey(modelKey(preset)); p != nil {
		return p.read().caveat
	}
	return ""
}

func presetWithKey(key string) *modelPreset {
	presets := modelPresets()
	if i := slices.IndexFunc(presets, func(p modelPreset) bool { return slices.Contains(p.keys, key) }); i >= 0 {
		return &presets[i]
	}
	return nil
}

// called returns the preset, if there is one, in the format that a checkpoint's name gives.
func (p *modelPreset) called(name string) (model.LLM, bool) {
	if p == nil {
		return model.LLM{}, false
	}
	llm := p.read().LLM
	llm.DType = cmp.Or(formatInName(name), llm.DType)
	return llm, true
}

// lastName returns the part of an id or a path that names the checkpoint.
func lastName(name string) string {
	name = strings.NewReplacer("--", "/", `\`, "/", "___", ".").Replace(name) // ModelScope's folders spell a dot as ___
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if at := slices.Index(parts, "snapshots"); at > 0 { // within the Hugging Face cache
		parts = parts[:at]
	}
	if len(parts) == 0 {
		return ""
	}
	return parts[len(parts)-1]
}

// variantWord matches the words of a checkpoint's name that tell its maker, its tuning or its number format.
var variantWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(meta|nvidia|unsloth|instruct|chat|it|hf|base|v0\.\d|(bf|fp)16|fp8|(nv|mx)?fp4|int[48]|[48]bit|` +
		`(quantized\.)?w[48]a\d+|quantized|awq|gptq|autoround|bnb|marlin|dynamic|static|block|per|channel|tensor|qat|kv|g\d+)$`)
})

func modelKey(name string) string {
	words := slices.DeleteFunc(strings.FieldsFunc(strings.ToLower(name), isSeparator), variantWord().MatchString)
	for i := 1; i < len(words); i++ {
		// Where a name cannot have a dot, 3.1 is written 3-1.
		if before := words[i-1]; len(words[i]) == 1 && isDigit(words[i][0]) && isDigit(before[len(before)-1]) {
			words[i] = "." + words[i]
		}
	}
	return strings.Join(words, "")
}

func isDigit(c byte) bool {
	return '0' <= c && c <= '9'
}

// SimilarModel returns the preset whose name occurs within this one, or "". It is only fit to be suggested.
func SimilarModel(name string) string { return containedPreset(name, modelPresets()) }

// containedPreset returns the preset with the longest name that occurs in this one.
func containedPreset(name string, presets []modelPreset) (found string) {
	name, longest := squeeze(name), 0
	for _, p := range presets {
		for _, known := range p.names {
			if known = squeeze(known); len(known) > longest && strings.Contains(name, known) {
				found, longest = p.names[0], len(known)
			}
		}
	}
	return found
}

// squeeze drops the case and the separators that vary between spellings.
func squeeze(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), isSeparator), "")
}

func isSeparator(r rune) bool { return strings.ContainsRune("-_ :", r) }
