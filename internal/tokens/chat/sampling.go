package chat

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"batchscope/model"
)

const (
	maxStops      = 256
	maxStopTokens = 1024
)

// sampling holds what a call says about its replies.
type sampling struct {
	limit, minTokens, samples int
	ignoreEOS                 bool
	stops                     []string
	stopTokens                []int32
	guide                     *guide
	// variety holds the seed and the settings that choose among the words.
	variety [4]uint64
}

// readSamplings returns each prompt's sampling. SGLang takes one for all, or a list.
func readSamplings(api API, f *fields, prompts int) []*sampling {
	const key = "sampling_params"
	if api != Generate {
		return slices.Repeat([]*sampling{readSampling(api, f)}, prompts)
	}
	if !f.get(key).IsArray() {
		return slices.Repeat([]*sampling{readSampling(api, f.object(key))}, prompts)
	}
	var list []*sampling
	f.each(key, f.get(key), MaxChoices, func(value gjson.Result) {
		list = append(list, readSampling(api, f.inner(fmt.Sprintf("%s[%d]", key, len(list)), value)))
	})
	if len(list) != prompts || slices.ContainsFunc(list, func(s *sampling) bool { return s.samples != list[0].samples }) {
		f.fail(key, "must be an object, or a list with one for each of the %d prompts, all with the same n", prompts)
	}
	return list
}

func readSampling(api API, f *fields) *sampling {
	limitKey, minKey, seedKey := "max_tokens", "min_tokens", "seed"
	switch {
	case api == Generate:
		limitKey, minKey = "max_new_tokens", "min_new_tokens"
		if f.has("sampling_seed") {
			seedKey = "sampling_seed"
		}
	case api == Responses:
		limitKey = "max_output_tokens"
	case f.has("max_completion_tokens"):
		limitKey = "max_completion_tokens"
	}
	s := &sampling{
		guide:      readGuide(api, f),
		limit:      f.integer(limitKey, model.Never, 0, model.MaxTokens),
		minTokens:  f.integer(minKey, 0, 0, model.MaxTokens),
		samples:    f.integer("n", 1, 1, maxSamples),
		ignoreEOS:  f.flag("ignore_eos"),
		stopTokens: f.tokenIDs("stop_token_ids", f.get("stop_token_ids"), maxStopTokens),
		variety: [4]uint64{
			readSeed(f, seedKey),
			math.Float64bits(f.number("temperature", 1, 0, 100)),
			math.Float64bits(f.number("top_p", 1, 0, 1)),
			uint64(max(f.integer("top_k", 0, -1, math.MaxInt32), 0)),
		},
	}
	if api == Responses {
		s.samples = 1
	}
	if s.limit != model.Never && s.minTokens > s.limit {
		f.fail(minKey, "is %d, above the limit of %d", s.minTokens, s.limit)
	}
	f.each("stop", f.get("stop"), maxStops, func(value gjson.Result) {
		if stop := f.label("stop", value); stop != "" {
			s.stops = append(s.stops, stop)
		}
	})
	return s
}

// readSeed keeps all 64 bits, signed or not, which a float would not.
func readSeed(f *fields, key string) uint64 {
	value := f.get(key)
	switch {
	case value.Type == gjson.Null:
	case value.Type != gjson.Number || value.Num != math.Trunc(value.Num) || value.Num < math.MinInt64 || value.Num > math.MaxUint64:
		f.fail(key, "must be a whole number of at most 64 bits")
	case value.Num < 0:
		return uint64(value.Int())
	default:
		return value.Uint()
	}
	return 0
}

// seedFor returns the one number that the words of a reply depend on.
func (s *sampling) seedFor(prompt []int32) uint64 {
	buf := make([]byte, 0, 8*len(s.variety)+4*len(prompt))
	for _, v := range s.variety {
		buf = binary.LittleEndian.AppendUint64(buf, v)
	}
	for _, id := range prompt {
		buf = binary.LittleEndian.AppendUint32(buf, uint32(id))
	}
	h := fnv.New64a()
	h.Write(buf)
	return h.Sum64()
}
