package report

import (
	"fmt"

	"batchscope/model"
)

// RankName returns "worker 2", "decode worker 0" or "worker 1 rank 3".
func RankName(cfg *model.Config, rank int) string {
	role, place := locate(cfg, rank)
	ranks := max(cfg.For(role).DPSize, 1)
	name := fmt.Sprintf("worker %d", place/ranks)
	if role != model.Aggregated {
		name = string(role) + " " + name
	}
	if ranks > 1 {
		name += fmt.Sprintf(" rank %d", place%ranks)
	}
	return name
}

// locate returns a rank's role and its place among the ranks of that role.
func locate(cfg *model.Config, rank int) (model.Role, int) {
	if !cfg.Disaggregated() {
		return model.Aggregated, rank
	}
	if prefill := cfg.Cluster.PrefillWorkers * max(cfg.Prefill.DPSize, 1); rank >= prefill {
		return model.DecodeRole, rank - prefill
	}
	return model.PrefillRole, rank
}

func workerOf(cfg *model.Config, rank int) *model.WorkerConfig {
	role, _ := locate(cfg, rank)
	return cfg.For(role)
}

func isCluster(cfg *model.Config) bool {
	return cfg.Disaggregated() || cfg.Cluster.Workers > 1 || cfg.Worker.DPSize > 1
}
