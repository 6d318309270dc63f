package hardware

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/textfile"
)

// Bytes returns the size of one number in a format.
func Bytes(dtype string) float64 {
	switch dtype {
	case "fp8", "int8":
		return 1
	case "fp4":
		return 0.5625 // NVFP4, with a scale for every 16 numbers
	case "mxfp4":
		return 0.53125 // with a scale for every 32
	case "int4":
		return 0.53 // with a scale and a zero point for every 128
	}
	return 2
}

// DTypeInName returns the weight format that a checkpoint's or a method's name announces, or bf16.
func DTypeInName(name string) string { return cmp.Or(formatInName(name), "bf16") }

func formatInName(name string) string {
	name = strings.ToLower(name)
	for _, mark := range [][2]string{
		{"mxfp4", "mxfp4"}, {"fp4", "fp4"}, {"fp8", "fp8"}, {"int8", "int8"}, {"w8a", "int8"}, {"8bit", "int8"},
		{"int4", "int4"}, {"w4a", "int4"}, {"4bit", "int4"}, {"awq", "int4"}, {"gptq", "int4"}, {"bf16", "bf16"},
	} {
		if strings.Contains(name, mark[0]) {
			return mark[1]
		}
	}
	return ""
}

// ReadQuantConfig applies the hf_quant_config.json that NVIDIA's checkpoints keep beside their config.
func (k *Checkpoint) ReadQuantConfig(text string) error {
	root, err := jsonyaml.Object(text)
	if err != nil {
		return err
	}
	if nested := root.Get("quantization"); nested.IsObject() {
		root = nested
	}
	k.quantize(root)
	return root.Err()
}

// quantize reads a quantization config. Of several formats, the bulk of the
// weights are taken to have the narrowest, and attention the widest.
func (k *Checkpoint) quantize(q jsonyaml.Value) {
	if !q.Given() {
		return
	}
	if !q.IsObject() {
		q.Want("keys and values")
	}
	method := strings.TrimSpace(q.Get("quant_algo").Text() + " " + q.Get("quant_method").Text())
	var narrowest, widest string
	for _, format := range formatsOf(q, method) {
		if narrowest == "" || Bytes(format) < Bytes(narrowest) {
			narrowest = format
		}
		if widest == "" || Bytes(format) > Bytes(widest) {
			widest = format
		}
	}
	switch {
	case narrowest == "":
		k.Notices = append(k.Notices, fmt.Sprintf("%s quantization is not modelled: --dtype says how large a weight is", textfile.Quote(method)))
	case Bytes(widest) > Bytes(narrowest):
		k.keepDense(narrowest, widest)
	case method == "mxfp4" || skipsAttention(q, k.LLM.Layers):
		k.keepDense(narrowest, "bf16")
	default:
		k.LLM.DType = narrowest
	}
	scheme := q.Get("kv_cache_scheme")
	if kv := q.Get("kv_cache_quant_algo").Text(); kv != "" {
		k.LLM.KVDType = formatInName(kv)
	} else if scheme.IsText() || scheme.Get("num_bits").Scalar() == "8" {
		k.LLM.KVDType = "fp8"
	}
}

// keepDense quantizes to bulk the routed experts, or a dense model's MLPs, and the rest to kept.
func (k *Checkpoint) keepDense(bulk, kept string) {
	m := &k.LLM
	m.DType, m.KeptDType, m.KeptParams = bulk, cmp.Or(kept, "bf16"), k.attentionParams
	if m.Experts > 0 {
		m.KeptParams = LayerParams(m) - m.ExpertParams
	}
}

// formatsOf lists the weight formats that a quantization config mentions.
func formatsOf(q jsonyaml.Value, method string) (formats []string) {
	add := func(format string) {
		if format != "" {
			formats = append(formats, format)
		}
	}
	byBits := map[string]string{"8": "int8", "4": "int4", "8float": "fp8", "4float": "fp4", "8int": "int8", "4int": "int4"}
	if groups := q.Get("config_groups"); groups.Given() {
		for _, group := range groups.Fields() {
			format := byBits[group.At("weights.num_bits").Scalar()+group.At("weights.type").Text()]
			add(either(format == "fp4" && group.At("weights.group_size").Scalar() == "32", "mxfp4", format))
		}
	}
	if layers := q.Get("quantized_layers"); layers.IsObject() {
		// It can name every expert, which is more keys than Fields allows.
		for _, algo := range gjson.Get(layers.JSON(), "@values.#.quant_algo").Array() {
			add(formatInName(algo.String()))
		}
	}
	for key, format := range map[string]string{"load_in_4bit": "int4", "load_in_8bit": "int8"} {
		if v := q.Get(key); v.Given() && v.Bool() {
			add(format)
		}
	}
	if bits := q.Get("bits"); bits.Given() {
		add(byBits[bits.Scalar()])
	} else {
		add(formatInName(method))
	}
	return formats
}

// skipsAttention reports whether the config leaves attention unquantized, by a pattern or in most layers.
func skipsAttention(q jsonyaml.Value, layers int) bool {
	whole, numbered, skipped := regexp.MustCompile(`attn(\.o_proj|\.out_proj|[.*]*)$`), regexp.MustCompile(`\d`), 0
	for _, key := range []string{"ignore", "exclude_modules", "modules_to_not_convert"} {
		for item := range q.Get(key).OneOrMore() {
			if name := item.Text(); whole.MatchString(name) && !strings.Contains(name, "vis") {
				skipped += either(numbered.MatchString(name), 1, layers)
			}
		}
	}
	return 2*skipped > layers
}
