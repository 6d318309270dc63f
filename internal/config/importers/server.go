package importers

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/config/hardware"
	"batchscope/internal/config/settings"
	"batchscope/internal/config/traits"
	"batchscope/model"
)

// commonSpecial lists the arguments of every program that are read but are no setting as they stand.
const commonSpecial = "model served_model_name dtype quantization kv_cache_dtype disaggregation_mode is_prefill_worker is_decode_worker"

// server turns one real server's arguments into settings.
type server struct {
	imported
	program *program
	// chosen holds the source's settings under the flags.
	chosen, flags model.Settings
	// special holds the arguments that program.finish and readModel read.
	special map[string]arg
	// version is the program's release, as a log or an image gives it.
	version string
	// defaults are the settings that the server takes because no argument gives them.
	defaults model.Settings
	// hasLog says that the arguments come at least in part from a server that ran.
	hasLog bool
	// stages is the depth of its pipeline, or 0.
	stages int
	// hasPool says that a log gives the pool, so that none need be estimated.
	hasPool bool
	// loggedTokens is that pool, or 0 if the log gives it in another way.
	loggedTokens int

	names, unmodelled, ignored []string
}

func newServer(p *program, chosen, flags model.Settings) *server {
	return &server{imported: imported{origin: traits.OfEngine(p.engine).Name, settings: model.Settings{}}, program: p,
		chosen: chosen, flags: flags, special: map[string]arg{}, defaults: model.Settings{}}
}

func (s *server) read(args []arg) error {
	rows := settings.OfServer(s.program.engine)
	for _, a := range args {
		s.names = append(s.names, a.name)
		row, isSetting := rows[a.name]
		special := listed(commonSpecial, a.name) || listed(s.program.special, a.name)
		unmodelled, known := s.program.isUnmodelled(a)
		if a.name == "pipeline_parallel_size" || a.name == "pp_size" {
			s.stages, _ = strconv.Atoi(a.value)
		}
		switch {
		case strings.HasPrefix(a.name, "$"):
			s.notef("the line does not set %.40s, so the flags in it are missing", a.name)
		case (isSetting || special) && strings.HasPrefix(a.value, "$") && !strings.Contains(a.name, "model_name") && a.name != "model":
			return fmt.Errorf("%s: the line does not set %.40q: write its value in its place", flagOf(a.name), a.value)
		case special:
			s.special[a.name] = a
		case isSetting:
			if err := s.set(row.Key, a.name, row.Translate(s.program.engine, a.value)); err != nil {
				return err
			}
		case unmodelled:
			s.notModelled(a.name)
		case !known && !a.logged:
			s.ignored = append(s.ignored, flagOf(a.name)) // without its value, which may be a key
		}
	}
	return nil
}

// flagOf spells an argument as a flag, or as a key of a configuration file if it is nested.
func flagOf(name string) string {
	if strings.Contains(name, ".") {
		return fmt.Sprintf("%.60s", name)
	}
	if len(name) <= 2 && name != strings.ToLower(name) { // as -O3
		return "-" + name
	}
	return fmt.Sprintf("--%.60s", strings.ReplaceAll(name, "_", "-"))
}

func (s *server) notModelled(name string) { s.unmodelled = append(s.unmodelled, flagOf(name)) }

// set gives a setting the value of the argument called name.
func (s *server) set(key, name, value string) error {
	row, err := settings.Find(key)
	if err == nil {
		s.settings[key], err = row.Normalize(value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", flagOf(name), err)
	}
	return nil
}

// setFrom is set for a special argument, if it was given.
func (s *server) setFrom(key, name string) error {
	if a, ok := s.special[name]; ok {
		return s.set(key, name, a.value)
	}
	return nil
}

func (s *server) arg(name string) string { return s.special[name].value }

// number returns a special argument as a number, or 0.
func (s *server) number(name string) float64 {
	if x, err := strconv.ParseFloat(s.arg(name), 64); err == nil && x > 0 && x < 1e15 {
		return x
	}
	return 0
}

// value returns what a setting will be once the flags are laid over the import, or "" for batchscope's default.
func (s *server) value(key string) string {
	return cmp.Or(s.flags[key], s.settings[key], s.defaults[key])
}

func (s *server) count(key string) int {
	n, _ := strconv.Atoi(s.value(key))
	return n
}

// finish works out what no argument says directly.
func (s *server) finish() error {
	if err := s.readModel(); err != nil {
		return err
	}
	return s.program.finish(s)
}

func (s *server) readModel() error {
	name := s.arg("model")
	// A snapshot in another machine's Hugging Face cache has the id in its path.
	if id := regexp.MustCompile(`models--([\w.-]+?)--([\w.-]+)`).FindStringSubmatch(name); id != nil && !isKnownModel(name) {
		name = id[1] + "/" + id[2]
	}
	served, _, _ := strings.Cut(s.arg("served_model_name"), ",") // a log has a list
	if served = strings.Trim(served, `[]'"`); !isKnownModel(name) && isKnownModel(served) && s.flags["model"] == "" {
		s.notef("the model %.100q is not here, so it is taken to be what it is served as, %.100s", name, served)
		name = served
	}
	switch kv := strings.ToLower(cmp.Or(s.arg("kv_cache_config.dtype"), s.arg("kv_cache_dtype"))); {
	case kv == "", kv == "auto", strings.Contains(kv, "16"):
	case strings.HasPrefix(kv, "fp8"):
		s.settings["kv_cache_dtype"] = "fp8"
	case strings.Contains(kv, "fp4"):
		s.settings["kv_cache_dtype"] = "fp4"
	default:
		s.unmodelled = append(s.unmodelled, fmt.Sprintf("--kv-cache-dtype %.40s", kv))
	}
	if dtype := strings.TrimPrefix(s.arg("dtype"), "torch."); dtype == "float32" || dtype == "float" {
		s.unmodelled = append(s.unmodelled, "--dtype "+dtype)
	}
	if strings.HasPrefix(name, "$") && s.flags["model"] == "" {
		return fmt.Errorf("the line does not set %.40q: write the model in its place, or give --model", name)
	}
	if name == "" && s.flags["model"] == "" {
		s.notef("no model is named, so the run is timed as %s; --model names it", cmp.Or(s.chosen["model"], hardware.DefaultModel))
	} else if err := s.setModel(name, s.flags); err != nil {
		return err
	}
	// A checkpoint that is quantized already says how, more exactly than the name of its method does.
	if method := s.arg("quantization"); method != "" && cmp.Or(s.settings["dtype"], "bf16") == "bf16" {
		if dtype := hardware.DTypeInName(method); dtype != "bf16" {
			s.settings["dtype"] = dtype
		} else if s.flags["dtype"] == "" {
			s.unmodelled = append(s.unmodelled, fmt.Sprintf("--quantization %.40s (--dtype gives the weights' format)", method))
		}
	}
	return nil
}

func isKnownModel(name string) bool {
	path, _ := findConfig(name)
	_, known := hardware.FindModel(name)
	return known || isFile(path)
}

// layer returns the import as a layer over the source's settings. The server is
// described whole, so nothing of the source's own engine stays.
func (s *server) layer() model.Settings {
	whole := model.Settings{"engine_type": string(s.program.engine)}
	for _, engine := range traits.Engines {
		for _, row := range settings.OfServer(engine.Type) {
			whole[row.Key] = ""
		}
	}
	unname(whole, "preemption_mode", "num_speculative_tokens", "num_cpu_blocks", "kv_cache_groups", "memory_reserve_bytes")
	maps.Copy(whole, s.defaults)
	maps.Copy(whole, s.settings)
	return whole
}

// merged returns the settings as they stand, with these flags and then more over them, or nil if they do not go together.
func (s *server) merged(flags, more model.Settings) model.Settings {
	named := s.chosen
	for _, over := range []model.Settings{s.layer(), flags, more} {
		var err error
		if named, err = settings.Merge(named, over); err != nil {
			return nil
		}
	}
	// One worker stands for all.
	maps.DeleteFunc(named, func(key, _ string) bool { return strings.HasSuffix(key, "workers") || strings.Contains(key, ".") })
	return named
}

// worker resolves the settings as they stand, with more over them. It returns nil
// if they cannot run, which starting the run will report.
func (s *server) worker(more model.Settings) *model.WorkerConfig {
	named := s.merged(s.flags, more)
	if cfg, _, err := settings.Resolve(named); err == nil && named != nil {
		return &cfg.Worker
	}
	return nil
}

// shape is worker for questions about the model and the release, which do not depend on what fits.
func (s *server) shape() *model.WorkerConfig {
	return s.worker(model.Settings{"timing": string(model.Linear), "num_gpu_blocks": strconv.Itoa(model.MaxBlocks), "dp_size": "1"})
}

// gpu returns the GPU that the run will have.
func (s *server) gpu() model.GPU {
	gpu, _ := hardware.FindGPU(cmp.Or(s.chosen["gpu"], hardware.DefaultGPU))
	gpu.Name = cmp.Or(gpu.Name, "GPU")
	if gb, err := strconv.ParseFloat(s.chosen["gpu_memory_gb"], 64); err == nil {
		gpu.MemoryGB, gpu.Name = gb, fmt.Sprintf("%g GB GPU", gb)
	}
	return gpu
}

func (s *server) blockSize() int {
	return cmp.Or(s.count("block_size"), traits.OfEngine(s.program.engine).DefaultBlockSize)
}

// splitRanks makes data-parallel ranks that do not wait for each other into workers of their own.
func (s *server) splitRanks() {
	if n := s.count("dp_size"); n > 1 && s.flags["dp_size"] == "" && s.flags["workers"] == "" {
		delete(s.settings, "dp_size")
		s.settings["workers"] = strconv.Itoa(n)
	}
}

// speculate sets the number of drafts from the first of these arguments that is given.
func (s *server) speculate(names ...string) error {
	i := slices.IndexFunc(names, func(name string) bool { return s.arg(name) != "" })
	if i < 0 {
		s.unmodelled = append(s.unmodelled, "speculative decoding (--num-speculative-tokens gives its drafts)")
		return nil
	}
	s.unmodelled = append(s.unmodelled, "the draft method of speculative decoding (drafts are accepted at --speculative-accept-rates)")
	return s.setFrom("num_speculative_tokens", names[i])
}

// report writes the notices that say what became of each argument.
func (s *server) report() {
	maps.DeleteFunc(s.defaults, func(key, _ string) bool { return s.settings[key] != "" })
	s.list("understood", s.describe(s.settings))
	s.list("its defaults on the "+s.gpu().Name+" give", s.describe(s.defaults))
	s.list("not modelled:", s.unmodelled)
	s.list("ignored, as not known to affect scheduling:", s.ignored)
}

// describe lists settings in the table's order, and marks those that a flag overrules.
func (s *server) describe(named model.Settings) (items []string) {
	for _, row := range settings.All() {
		value := named[row.Key]
		if value == "" || row.Group == settings.GroupShape || row.Key == "memory_reserve_bytes" {
			continue
		}
		if flag := s.flags[row.Key]; flag != "" && flag != value {
			value += " (overruled by --" + row.Flag() + ")"
		}
		items = append(items, row.Key+" "+value)
	}
	return items
}

func (s *server) list(heading string, items []string) {
	const most = 40
	var once []string
	for _, item := range items {
		if len(once) < most && !slices.Contains(once, item) {
			once = append(once, item)
		}
	}
	if len(once) > 0 {
		s.notef("%s %s", heading, strings.Join(once, ", "))
	}
}
