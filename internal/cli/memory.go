package cli

import (
	"cmp"
	"os"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"batchscope/internal/config/settings"
	"batchscope/internal/config/traits"
	"batchscope/internal/files/memory"
	"batchscope/model"
)

// watchMemory ends the program with a message before it runs out of memory. The
// work that is allocating cannot be waited for, so the terminal is put back from here.
func watchMemory() {
	memory.SpareAddresses()
	terminal := int(os.Stdout.Fd())
	before, err := term.GetState(terminal)
	memory.Watch(func(exhausted error) {
		if err == nil {
			if now, err := term.GetState(terminal); err == nil && *now != *before {
				_ = term.Restore(terminal, before)
				_, _ = os.Stdout.WriteString(ansi.ResetModeMouseButtonEvent + ansi.ResetModeMouseExtSgr + ansi.ResetModeBracketedPaste +
					ansi.ResetModeAltScreenSaveCursor + ansi.ShowCursor)
			}
		}
		os.Exit(exitStatus(exhausted, os.Stderr))
	})
}

// checkMemory refuses a scenario, just loaded, that is sure not to fit in memory.
func checkMemory(s *model.Scenario) error {
	memory.Pace()
	// Requests that arrive at one time are all in flight together.
	const bytesInFlight = 600
	burst, largest := 0, 0
	for i := range s.Requests {
		if r := &s.Requests[i]; i == 0 || r.ArrivalUS != s.Requests[i-1].ArrivalUS {
			burst = 1
		} else if len(r.After) == 0 && r.MaxInFlight == 0 {
			burst++
		}
		largest = max(largest, burst)
	}
	return cmp.Or(memory.CheckLarger(len(s.Requests), largest*bytesInFlight/max(len(s.Requests), 1)), checkPool(s))
}

// checkPool refuses a scenario whose pools, as far as its tokens can fill them, do not fit in memory.
func checkPool(s *model.Scenario) error {
	cfg, _, err := settings.Resolve(s.Settings)
	if err != nil {
		return nil // the engine reports it
	}
	roles := map[*model.WorkerConfig]int{&cfg.Worker: cfg.Cluster.Workers}
	if cfg.Disaggregated() {
		roles = map[*model.WorkerConfig]int{&cfg.Prefill: cfg.Cluster.PrefillWorkers, &cfg.Decode: cfg.Cluster.DecodeWorkers}
	}
	var tokens, blocks int64
	for i := range s.Requests {
		tokens += int64(s.Requests[i].Prompt.Len() + s.Requests[i].OutputLen())
	}
	for w, workers := range roles {
		blocks += min(int64(workers*w.DPSize)*int64(w.NumGPUBlocks), tokens/int64(w.BlockSize)*int64(len(traits.Groups(w))))
	}
	engine := traits.Of(&cfg.Worker)
	bytesEach := engine.SimulatedBlockBytes
	if !engine.RadixTree {
		// Each request also takes a page of the pool's index at least.
		const pageBytes = 760
		bytesEach += pageBytes / max(tokens/int64(cfg.Worker.BlockSize)/int64(max(len(s.Requests), 1)), 1)
	}
	return memory.CheckPool(len(s.Requests), blocks, bytesEach)
}
