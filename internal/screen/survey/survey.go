// Package survey works out what the screen knows of a run as a whole: at once
// for an export, and in the background for the visualizer.
package survey

import (
	"context"
	"slices"

	"batchscope/engine"
	"batchscope/internal/analysis/overview"
	"batchscope/internal/screen/view"
	"batchscope/model"
)

// A survey keeps the steps of a run up to this size, so that a versus can show both runs whole.
const mostSteps, mostRequests = 4096, 200

// Of runs a scenario to its end. progress, which may be nil, is told now and then
// how much is done. A run that fails gives a survey that says why.
func Of(ctx context.Context, s *model.Scenario, progress func(share float64)) *view.Survey {
	run, err := overview.Compute(ctx, s, progress)
	if err != nil {
		return &view.Survey{Problem: "The run does not reach its end: " + err.Error()}
	}
	survey := &view.Survey{Run: run}
	if run.Steps > model.RecentSteps && (run.Steps > mostSteps || len(s.Requests) > mostRequests) {
		return survey
	}
	t, err := engine.NewTimeline(s)
	if err != nil {
		return survey
	}
	steps := make([][]model.Step, len(t.Ranks()))
	for seen := 0; seen < run.Steps; seen += model.RecentSteps {
		if ctx.Err() != nil || t.Seek(seen+model.RecentSteps-1, nil) != nil {
			return survey
		}
		for rank := range steps {
			snap := t.Snapshot(view.LeanQuery(rank))
			steps[rank] = append(steps[rank], slices.DeleteFunc(slices.Clone(snap.Recent), func(s model.Step) bool { return s.Index < seen })...)
			// A short run's last snapshot holds all of its steps, and so its scales.
			scales := view.ScalesOf(snap)
			if run.Steps > model.RecentSteps {
				scales = scales.OfCounts()
			}
			survey.Scales = survey.Scales.Union(scales)
		}
	}
	survey.Steps = steps
	return survey
}
