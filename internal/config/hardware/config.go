package hardware

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
	"batchscope/model"
)

// Bounds on a config's sizes, small enough that no count of weights overflows.
const (
	maxWidth   = 1 << 18
	maxHeadDim = 1 << 12
	maxCount   = 1 << 10 // of layers and of heads
	maxExperts = 1 << 12
	maxVocab   = 1 << 22
	maxContext = 1 << 30
)

// config reads a Hugging Face config.json. A fault is kept in top.Err.
type config struct {
	top jsonyaml.Value
	// keys are those of the language model, which a multimodal config nests.
	keys    map[string]jsonyaml.Value
	name    string // of the family
	family  family
	notices []string
	caveat  string
}

// Checkpoint is what a model's files say of it.
type Checkpoint struct {
	// LLM's DType and KVDType are empty unless the files quantize them.
	LLM model.LLM
	// Notices name what is priced only roughly.
	Notices []string

	// caveat is the notice on how its KV is simplified, which a preset gives too.
	caveat          string
	attentionParams int64
}

// ParseConfig reads a Hugging Face config.json. An architecture that would be
// priced wrongly several times over is an error.
func ParseConfig(name, text string) (*Checkpoint, error) {
	root, err := jsonyaml.Object(text)
	if err != nil {
		return nil, err
	}
	return readConfig(name, root)
}

// readConfig reads a config, with the keys of overrides laid over its own.
func readConfig(name string, root jsonyaml.Value, overrides ...jsonyaml.Value) (*Checkpoint, error) {
	c := &config{top: root, keys: map[string]jsonyaml.Value{}}
	layers := []jsonyaml.Value{root}
	for _, path := range []string{"text_config", "llm_config", "language_config", "thinker_config.text_config"} {
		if nested := root.At(path); nested.IsObject() {
			layers = append(layers, nested)
		}
	}
	for _, layer := range append(layers, overrides...) {
		for key, v := range layer.Fields() {
			c.keys[key] = v
		}
	}
	for old, usual := range map[string]string{"n_embd": "hidden_size", "n_layer": "num_hidden_layers", "n_head": "num_attention_heads",
		"n_inner": "intermediate_size", "n_positions": "max_position_embeddings"} { // GPT-2's spellings
		if c.get(old).Given() && !c.get(usual).Given() {
			c.keys[usual] = c.get(old)
		}
	}
	c.name = strings.TrimSuffix(c.text("model_type"), "_text")
	var known bool
	if c.family, known = families()[c.name]; !known {
		c.notef("the %s architecture is not modelled as such: it is priced by its sizes and kinds of layer alone", c.quotedName())
	}
	switch {
	case c.flag("is_encoder_decoder", false):
		c.refuse("an encoder and a decoder")
	case strings.Contains(c.name, "bert"):
		c.refuse("no decoder")
	case c.name == "mamba", c.name == "mamba2", c.name == "falcon_mamba", strings.HasPrefix(c.name, "rwkv"):
		c.refuse("no attention, and so no KV")
	}
	k := c.checkpoint(name)
	if root.Err() == nil {
		k.quantize(c.get("quantization_config", "compression_config"))
		if strings.Contains(c.text("expert_dtype"), "fp4") {
			k.keepDense("mxfp4", k.LLM.DType)
		}
	}
	if err := root.Err(); err != nil {
		return nil, err
	}
	if k.caveat = c.caveat; k.caveat != "" {
		c.notef("%s", k.caveat)
	}
	k.Notices = append(c.notices, k.Notices...)
	return k, Check(&k.LLM, 1)
}

// checkpoint counts the weights. Norms and biases are under a thousandth and left out.
func (c *config) checkpoint(name string) *Checkpoint {
	k := &Checkpoint{LLM: model.LLM{
		Name: name, Hidden: c.need(maxWidth, "hidden_size"), Heads: c.need(maxCount, "num_attention_heads"),
		Vocab: c.need(maxVocab, "vocab_size"), Context: c.context(),
		TiedEmbeddings: c.flag("tie_word_embeddings", c.family.tied), NeedsLaterVLLM: c.family.later,
	}}
	m := &k.LLM
	layers := c.layers(m.Context)
	if c.top.Err() != nil {
		return k
	}
	m.Layers = len(layers)
	k.attentionParams = c.countMixers(m, layers)
	m.Params = k.attentionParams + c.countMLPs(m, layers) + HeadParams(m)
	if !m.TiedEmbeddings {
		m.Params += HeadParams(m)
	}
	m.EncoderParams = c.encoderParams(m)
	if m.FullLayers+m.WindowLayers == 0 {
		c.refuse("no attention, and so no KV")
	}
	return k
}

// context follows vLLM, which lets most kinds of RoPE scaling stretch the trained length.
func (c *config) context() int {
	const usual = 8192
	length := c.size(maxContext, "max_position_embeddings", "seq_length", "model_max_length")
	if length == 0 {
		c.notef("it gives no max_position_embeddings, so a context of %d tokens is assumed: --max-model-len says otherwise", usual)
		return usual
	}
	rope := c.get("rope_scaling", "rope_parameters")
	kind, factor := rope.Get("rope_type"), rope.Get("factor")
	if !kind.Given() {
		kind = rope.Get("type")
	}
	if !kind.Given() || !factor.Given() || strings.HasPrefix(c.name, "gemma3") {
		return length
	}
	switch original := rope.Get("original_max_position_embeddings"); kind.Text() {
	case "su", "longrope", "llama3":
		return length
	case "yarn":
		if original.Given() {
			length = original.Int(1, maxContext)
		}
	}
	return int(min(max(1, float64(length)*factor.Float(0, maxContext)), maxContext))
}

// encoderParams counts the weights that take memory and no time: image and
// audio encoders, and the embeddings that small Gemmas have for each layer.
func (c *config) encoderParams(m *model.LLM) int64 {
	params := int64(c.size(maxVocab, "vocab_size_per_layer_input")) * int64(c.size(maxWidth, "hidden_size_per_layer_input")*m.Layers)
	for _, key := range []string{"vision_config", "audio_config"} {
		encoder := &config{top: c.top, keys: map[string]jsonyaml.Value{}}
		if !c.get(key).IsObject() {
			continue
		}
		for key, v := range c.get(key).Fields() {
			if v.IsNumber() {
				encoder.keys[strings.TrimPrefix(key, "vt_")] = v
			}
		}
		hidden := int64(encoder.size(maxWidth, "embed_dim", "hidden_size", "d_model"))
		mlp := cmp.Or(int64(encoder.size(maxWidth, "intermediate_size")), 4*hidden)
		params += int64(encoder.size(maxCount, "num_hidden_layers", "depth")) * hidden * (4*hidden + 2*mlp)
		c.notef("only the language model is timed: image and audio encoders count as memory alone")
	}
	return params
}

// get returns the first of several spellings that has a value.
func (c *config) get(keys ...string) jsonyaml.Value {
	for _, key := range keys {
		if v, ok := c.keys[key]; ok && v.Given() {
			return v
		}
	}
	return c.top.Absent(keys[0])
}

// size returns a whole number, or the family's default for the first spelling, or 0.
// Of a list with one for each layer it takes the largest.
func (c *config) size(most int, keys ...string) (n int) {
	v := c.get(keys...)
	if _, null := c.keys[keys[0]]; !v.Given() && !null {
		return c.family.defaults[keys[0]]
	}
	if !v.Given() || v.Scalar() == "auto" {
		return 0
	}
	for item := range v.OneOrMore() {
		n = max(n, item.Int(0, most))
	}
	return n
}

// need is size for a key that the model cannot do without.
func (c *config) need(most int, keys ...string) int {
	n := c.size(most, keys...)
	if n == 0 {
		c.get(keys...).Failf("it has no %s, so this %s model cannot be priced: give the config.json of a decoder, or the model_* settings",
			keys[0], c.quotedName())
	}
	return max(n, 1)
}

// numbers returns a list of whole numbers, or nil if the key holds no list.
func (c *config) numbers(keys ...string) []int { return wholeNumbers(c.get(keys...)) }

func wholeNumbers(v jsonyaml.Value) (list []int) {
	if !v.IsList() {
		return nil
	}
	list = []int{}
	for item := range v.Items() {
		list = append(list, item.Int(0, math.MaxInt32))
	}
	return list
}

func (c *config) flag(key string, otherwise bool) bool {
	if v := c.get(key); v.Given() {
		return v.Bool()
	}
	return otherwise
}

func (c *config) text(keys ...string) string { return c.get(keys...).Text() }

func (c *config) quotedName() string { return textfile.Quote(cmp.Or(c.name, "unnamed")) }

func (c *config) notef(format string, args ...any) {
	if n := fmt.Sprintf(format, args...); len(c.notices) == 0 || c.notices[len(c.notices)-1] != n {
		c.notices = append(c.notices, n)
	}
}

func (c *config) refuse(feature string) {
	c.get("model_type").Failf("the %s architecture is not modelled, because it has %s: "+
		"leave it out, and give --num-gpu-blocks and measured times (--timing npz, external or linear)", c.quotedName(), feature)
}
