package view_test

import (
	"strconv"
	"testing"

	"batchscope/internal/screen/view"
	"batchscope/model"
)

const mooncake = "../../../../shared/traces/mooncake-conversation.jsonl.gz"

// benchmarkScreens draws a 200x50 frame (snapshot, cells and escape sequences) in each layout, and of each pane zoomed.
func benchmarkScreens(b *testing.B, s *stage) {
	draw := func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			s.frame().ANSI(view.TrueColor)
		}
	}
	for _, layout := range []view.Layout{view.StandardLayout, view.LearnLayout, view.CacheLayout, view.TraceLayout} {
		s.SetLayout(layout)
		b.Run(layout.String(), draw)
	}
	for _, pane := range view.AllPanes() {
		s.Focus, s.Zoomed = pane, true
		b.Run(pane.String(), draw)
	}
}

// BenchmarkFrame draws the middle of the Mooncake hour.
func BenchmarkFrame(b *testing.B) {
	skipWithoutTraces(b, mooncake)
	for _, c := range []struct {
		name     string
		settings []string
	}{
		{"vllm", []string{"num_gpu_blocks=26312"}},
		{"sglang pages", []string{"engine_type=sglang", "num_gpu_blocks=420000"}},
		{"long queue", []string{"num_gpu_blocks=26312", "max_num_seqs=1"}},
		{"kv groups", []string{"num_gpu_blocks=26312", "vllm_rules=0.27", "kv_cache_groups=full,sliding_window:1024"}},
		{"cpu tier", []string{"num_gpu_blocks=26312", "num_cpu_blocks=100000"}},
		{"8 workers", []string{"num_gpu_blocks=26312", "workers=8"}},
	} {
		b.Run(c.name, func(b *testing.B) { benchmarkScreens(b, show(b, load(b, mooncake, c.settings...), 200, 50).at(70_000)) })
	}
}

// BenchmarkFrameWithLongQueue draws the same frames while 100,000 requests wait and 256 run.
func BenchmarkFrameWithLongQueue(b *testing.B) {
	requests := make([]model.Request, 100_000)
	for i := range requests {
		requests[i] = model.Request{ID: strconv.Itoa(i), Prompt: model.Unique(100), MaxNewTokens: 200}
	}
	for _, engine := range []model.EngineType{model.VLLM, model.SGLang, model.TRTLLM, model.Reference} {
		b.Run(string(engine), func(b *testing.B) {
			scenario := &model.Scenario{Requests: requests, Settings: model.Settings{"engine_type": string(engine)}}
			benchmarkScreens(b, show(b, scenario, 200, 50).at(300))
		})
	}
}
