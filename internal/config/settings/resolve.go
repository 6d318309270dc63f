package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"batchscope/internal/config/traits"
	"batchscope/model"
)

// maxRanks bounds a cluster, since every rank costs memory before any request does.
const maxRanks = 1 << 14

// Resolve fills in the defaults and checks that the settings can run together.
// The notices say what it had to adjust. In a disaggregated run cfg.Worker
// repeats cfg.Decode, and in any other both roles repeat cfg.Worker.
func Resolve(named model.Settings) (cfg model.Config, notices []string, err error) {
	if named, err = Merge(nil, named); err != nil {
		return model.Config{}, nil, err
	}
	r := resolver{named: named}
	if err := r.resolve(); err != nil {
		return model.Config{}, nil, err
	}
	return r.cfg, r.notices, nil
}

type resolver struct {
	named   model.Settings
	cfg     model.Config
	notices []string
}

func (r *resolver) notef(format string, args ...any) {
	if n := fmt.Sprintf(format, args...); !slices.Contains(r.notices, n) {
		r.notices = append(r.notices, n)
	}
}

func (r *resolver) resolve() error {
	c := &r.cfg
	r.fill(nil, r.named)
	layout := c.Cluster
	switch {
	case layout.PrefillWorkers > 0 && layout.DecodeWorkers == 0:
		return errors.New("prefill workers have nobody to hand over to: add --decode-workers, or use --workers for workers that do both")
	case layout.DecodeWorkers > 0 && layout.PrefillWorkers == 0:
		return errors.New("decode workers have nobody to prefill for them: add --prefill-workers, or use --workers for workers that do both")
	case layout.PrefillWorkers > 0 && layout.Workers > 1 && engineOf(view(r.named, "")) == model.Reference:
		r.notef("the reference engine cannot split prefill from decode, so all %d workers do both, without the roles' own settings", layout.Workers)
		c.Cluster.PrefillWorkers, c.Cluster.DecodeWorkers = 0, 0
	case layout.PrefillWorkers > 0 && layout.Workers > 1:
		return errors.New("workers cannot be combined with prefill_workers and decode_workers: name one layout")
	}
	if c.Disaggregated() {
		if err := r.resolveRoles(); err != nil {
			return err
		}
	} else {
		if err := r.resolveWorker(&c.Worker, view(r.named, "")); err != nil {
			return err
		}
		c.Prefill, c.Decode = c.Worker, c.Worker
		for key := range r.named {
			if role, _ := splitRole(key); role != "" && layout.PrefillWorkers == 0 {
				r.notef("settings for the prefill and decode roles are unused without --prefill-workers and --decode-workers")
			}
		}
	}
	return checkSize(c)
}

func (r *resolver) resolveRoles() error {
	c := &r.cfg
	for _, role := range roles() {
		w := c.For(role)
		if err := r.resolveWorker(w, view(r.named, role)); err != nil {
			return fmt.Errorf("%s workers: %w", role, err)
		}
		if w.Engine == model.Reference {
			return errors.New("the reference engine cannot hand a request from a prefill to a decode worker: use vllm, sglang or trtllm, or plain --workers")
		}
	}
	c.Worker = c.Decode
	if c.Prefill.BlockSize != c.Decode.BlockSize {
		return fmt.Errorf("prefill workers have block_size %d and decode workers %d: KV moves in whole blocks, so give both the same block size",
			c.Prefill.BlockSize, c.Decode.BlockSize)
	}
	switch t, named := c.Prefill.Transfer, view(r.named, model.PrefillRole); {
	case t.BandwidthGBs > 0 && t.BytesPerToken == 0:
		r.notef("KV transfers take no time, because kv_bytes_per_token is not set")
	case t.BytesPerToken > 0 && named["kv_transfer_bandwidth"] == "":
		r.notef("KV transfers take no time, because kv_transfer_bandwidth is not set")
	}
	return nil
}

// view returns the settings that apply to a role, without prefixes. The role
// "" sees only the keys that have none.
func view(named model.Settings, role model.Role) model.Settings {
	out, own := model.Settings{}, model.Settings{}
	for key, value := range named {
		switch keyRole, bare := splitRole(key); keyRole {
		case "":
			out[bare] = value
		case role:
			own[bare] = value
		}
	}
	dropOutdated(out, own)
	maps.Copy(out, own)
	return out
}

// fill stores named values and plain defaults: a worker's, or with w nil the run's.
func (r *resolver) fill(w *model.WorkerConfig, named model.Settings) {
	costNamed := namesGroup(named, GroupLinear)
	for _, s := range table().rows {
		switch value := named[s.Key]; {
		case s.PerRole != (w != nil):
		case value != "":
			s.store(&r.cfg, w, value)
		case s.derived, s.Group == GroupLinear && costNamed:
		default:
			s.store(&r.cfg, w, s.Default)
		}
	}
}

func (r *resolver) resolveWorker(w *model.WorkerConfig, named model.Settings) error {
	r.fill(w, named)
	w.Engine = engineOf(named)
	policies := policiesOf(w.Engine)
	w.Policy = cmp.Or(w.Policy, model.Policy(policies[0]))
	if !hasPolicy(w.Engine, string(w.Policy)) {
		return fmt.Errorf("the %s engine has no policy %s: choose %s, or leave engine_type out",
			w.Engine, w.Policy, strings.Join(policies, ", "))
	}
	if err := checkKeys(w); err != nil {
		return err
	}
	w.BlockSize = cmp.Or(w.BlockSize, traits.OfEngine(w.Engine).DefaultBlockSize)
	if err := resolveTiming(&w.Timing, named); err != nil {
		return err
	}
	if err := r.resolveHardware(w, named); err != nil {
		return err
	}
	r.resolveRelease(w, named)
	r.resolveGroups(w, named)
	if err := r.checkFeatures(w); err != nil {
		return err
	}
	if err := r.resolvePool(w, named); err != nil {
		return err
	}
	if err := resolveChunk(w, named); err != nil {
		return err
	}
	return resolveSpeculation(w)
}

func resolveChunk(w *model.WorkerConfig, named model.Settings) error {
	chunk := &w.SGLang.ChunkedPrefillSize
	if w.Engine != model.SGLang || *chunk <= 0 || *chunk%w.BlockSize == 0 {
		return nil
	}
	rounded := max(1, *chunk/w.BlockSize) * w.BlockSize
	if named["chunked_prefill_size"] != "" && w.ChunkedPrefill {
		return fmt.Errorf("chunked_prefill_size %d is not a multiple of block_size %d: try %d", *chunk, w.BlockSize, rounded)
	}
	*chunk = rounded
	return nil
}

func resolveSpeculation(w *model.WorkerConfig) error {
	s := &w.Speculation
	if s.Drafts == 0 {
		return nil
	}
	if w.Engine == model.Reference {
		return errors.New("the reference engine has no speculative decoding: use vllm, sglang or trtllm, or set num_speculative_tokens to 0")
	}
	rates := make([]float64, s.Drafts)
	copy(rates, s.AcceptRates)
	s.AcceptRates = rates
	return nil
}

func ranks(c *model.Config) int {
	if c.Disaggregated() {
		return c.Cluster.PrefillWorkers*c.Prefill.DPSize + c.Cluster.DecodeWorkers*c.Decode.DPSize
	}
	return c.Cluster.Workers * c.Worker.DPSize
}

func checkSize(c *model.Config) error {
	if n := ranks(c); n > maxRanks {
		return fmt.Errorf("the cluster has %d ranks and the limit is %d: lower the workers or dp_size", n, maxRanks)
	}
	blocks := c.Cluster.Workers * c.Worker.DPSize * c.Worker.NumGPUBlocks
	if c.Disaggregated() {
		blocks = c.Cluster.PrefillWorkers*c.Prefill.DPSize*c.Prefill.NumGPUBlocks + c.Cluster.DecodeWorkers*c.Decode.DPSize*c.Decode.NumGPUBlocks
	}
	if blocks > model.MaxBlocks {
		return fmt.Errorf("the pools hold %d blocks in all and the limit is %d: lower num_gpu_blocks or the workers, or use larger blocks", blocks, model.MaxBlocks)
	}
	return nil
}
