package refrunner

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/files/spelling"
	"batchscope/model"
)

// Usage describes the stand-in's flags.
const Usage = `batchscope run --input W.tsv --output O.jsonl --mode MODE [flags]

Runs the reference engine on a workload table and writes serving-simulator-v2 records.

  --mode                 continuous_batching (default) or single_active_fcfs
  --policy               DecodeFirst (default) or FcfsMixed
  --max-num-sequences N  requests in one iteration
  --max-batched-tokens N tokens in one iteration
  --kv-total-blocks N    blocks in the pool
  --kv-block-size N      tokens in a block
  --prefix-cache 0|1     on unless 0
  --namespace, --salt    constant for a run, so they change nothing

Costs, in whole microseconds. Naming any makes the unnamed ones 0:
  --batch-base-us, --batch-prefill-per-token-us, --batch-decode-per-sequence-us, --batch-active-overhead-us
  --prefill-base-us, --prefill-per-token-us, --prefill-per-sequence-us, --decode-base-us, --decode-per-sequence-us
`

const (
	batching     = "continuous_batching"
	singleActive = "single_active_fcfs"
)

func costFlags() []string {
	return []string{
		"prefill-base-us", "prefill-per-token-us", "prefill-per-sequence-us", "decode-base-us", "decode-per-sequence-us",
		"batch-base-us", "batch-prefill-per-token-us", "batch-decode-per-sequence-us", "batch-active-overhead-us",
	}
}

func flagNames() []string {
	return append(costFlags(), "input", "output", "mode", "policy", "max-num-sequences", "max-batched-tokens",
		"kv-total-blocks", "kv-block-size", "prefix-cache", "namespace", "salt")
}

// Wanted reports whether the arguments of the run command ask for the stand-in.
func Wanted(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name == "--input" || name == "--mode"
	})
}

type options struct {
	input, output string
	batching      bool
	settings      model.Settings
	// blockSize may be named larger than the engine's largest. What is beyond that
	// changes only the gauges. 0 means the engine's default.
	blocks, blockSize uint64
}

// pairs reads --name value and --name=value. Unlike a flag library it takes any
// text as a value and refuses a repeated name, as the original does.
func pairs(args []string) (map[string]string, error) {
	values := map[string]string{}
	for i := 0; i < len(args); i++ {
		flag, isFlag := strings.CutPrefix(args[i], "--")
		if !isFlag {
			return nil, fmt.Errorf("%.40q is not a flag: with --input, every argument is a pair such as --name value", args[i])
		}
		name, value, joined := strings.Cut(flag, "=")
		name = strings.ToLower(name)
		if !joined && i+1 == len(args) {
			return nil, fmt.Errorf("%.40q has no value", args[i])
		}
		if !slices.Contains(flagNames(), name) {
			if near := spelling.Nearest(name, flagNames()); near != "" {
				return nil, fmt.Errorf("unknown flag %.40q; did you mean --%s?", "--"+name, near)
			}
			return nil, fmt.Errorf("unknown flag %.40q; see batchscope run --help for those that go with --input", "--"+name)
		}
		if _, repeated := values[name]; repeated {
			return nil, fmt.Errorf("--%s is given twice", name)
		}
		if !joined {
			i++
			value = args[i]
		}
		values[name] = value
	}
	return values, nil
}

func parse(args []string) (*options, error) {
	values, err := pairs(args)
	if err != nil {
		return nil, err
	}
	o := &options{input: values["input"], output: values["output"], settings: model.Settings{"engine_type": "reference", "timing": "linear"}}
	if o.input == "" {
		return nil, errors.New("--input is missing: name the workload table")
	}
	if o.output == "" {
		return nil, errors.New("--output is missing: name the file for the records")
	}
	for _, name := range costFlags() {
		if value, given := values[name]; given {
			us, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			if err != nil || us < 0 {
				return nil, fmt.Errorf("--%s is %.40q, and a cost is a whole number of microseconds, 0 or more", name, value)
			}
			o.settings[strings.ReplaceAll(name, "-", "_")] = strconv.FormatInt(us, 10)
		}
	}
	mode, err := choice(values, "mode", batching, singleActive)
	if o.batching = mode == batching; !o.batching {
		o.settings["policy"] = singleActive
		return o, err
	}
	return o, o.parseBatching(values)
}

// choice returns the named one of the choices, in which case, - and _ do not
// matter. The first is the default.
func choice(values map[string]string, name string, choices ...string) (string, error) {
	value, given := values[name]
	plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	for _, c := range choices {
		if !given || strings.EqualFold(plain(value), plain(c)) {
			return c, nil
		}
	}
	return "", fmt.Errorf("--%s is %.40q, and must be %s", name, value, strings.Join(choices, " or "))
}

func (o *options) parseBatching(values map[string]string) (err error) {
	if o.settings["policy"], err = choice(values, "policy", string(model.DecodeFirst), string(model.FcfsMixed)); err != nil {
		return err
	}
	// No request is large enough to tell a limit at the engine's largest from one above it.
	for _, limit := range []struct {
		flag, key string
		largest   uint64
		named     *uint64
	}{
		{"max-num-sequences", "max_num_seqs", math.MaxInt32, new(uint64)},
		{"max-batched-tokens", "max_num_batched_tokens", math.MaxInt32, new(uint64)},
		{"kv-total-blocks", "num_gpu_blocks", math.MaxUint64, &o.blocks},
		{"kv-block-size", "block_size", 2*model.MaxTokens + 1, &o.blockSize},
	} {
		value, given := values[limit.flag]
		if !given {
			continue
		}
		if *limit.named, err = strconv.ParseUint(strings.TrimSpace(value), 10, 64); err != nil || *limit.named == 0 {
			return fmt.Errorf("--%s is %.40q, and must be a whole number, 1 or more", limit.flag, value)
		}
		o.settings[limit.key] = strconv.FormatUint(min(*limit.named, limit.largest), 10)
	}
	if high, _ := bits.Mul64(o.blocks, o.blockSize); high != 0 {
		return errors.New("--kv-total-blocks times --kv-block-size does not fit in 64 bits")
	}
	if o.blocks > model.MaxBlocks {
		return fmt.Errorf("--kv-total-blocks is %d, and the limit is %d", o.blocks, model.MaxBlocks)
	}
	if value, given := values["prefix-cache"]; given {
		on, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
		if err != nil {
			return fmt.Errorf("--prefix-cache is %.40q, and must be 0 for off or 1 for on", value)
		}
		o.settings["enable_prefix_caching"] = strconv.FormatBool(on != 0)
	}
	return nil
}
