package export

import (
	"fmt"
	"math"

	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/view"
	"batchscope/model"
)

// mostStories bounds the requests that a page explains, since each takes a replay.
const mostStories = 2000

// pageStories holds the explanations of a page's requests.
type pageStories struct {
	// Stories holds each request's whole life, and Moments how one stands at a step.
	Stories [][]storyLine `json:"stories"`
	Moments []string      `json:"moments"`

	seenStories interned[storyKey]
	seenMoments interned[string]
}

type storyKey struct {
	scenario *model.Scenario
	request  model.Ref
}

type storyLine struct {
	Text    string `json:"text"`
	Heading bool   `json:"heading,omitempty"`
}

// pageRequest indexes Stories and Moments. The first is -1 past mostStories.
type pageRequest [2]int

func newPageStories() *pageStories {
	return &pageStories{Stories: [][]storyLine{}, Moments: []string{}, seenStories: interned[storyKey]{}, seenMoments: interned[string]{}}
}

// explain returns the explanations of the requests that a scene shows.
func (p *pageStories) explain(c *Camera, scene Scene, shown []model.Ref) (map[int]pageRequest, error) {
	timeline, err := c.Seek(scene.Scenario, scene.Step)
	if err != nil {
		return nil, err
	}
	snap := timeline.Snapshot(view.LeanQuery(0))
	name := report.Tags(snap.Roster)
	requests := map[int]pageRequest{}
	for _, ref := range shown {
		if snap.Roster.Get(ref) == nil {
			continue
		}
		key := storyKey{scene.Scenario, ref}
		story, told := p.seenStories[key]
		if !told && len(p.Stories) == mostStories {
			story = -1
		} else if !told {
			life, err := timeline.Why(ref, math.MaxInt, c.Seeking)
			if err != nil {
				return nil, err
			}
			story = number(p.seenStories, key, &p.Stories, storyOf(report.Life(life, snap.Roster, &snap.Config, name)))
		}
		status := timeline.Status(ref)
		worker := snap.Config.For(snap.Ranks[max(status.Rank, 0)].Role)
		moment := fmt.Sprintf("%s: %s", name(ref), status.State)
		if reason := report.Status(&status, nil, worker, name); reason != "" {
			moment += " (" + reason + ")"
		}
		requests[int(ref)] = pageRequest{story, number(p.seenMoments, moment, &p.Moments, moment)}
	}
	return requests, nil
}

func storyOf(lines []report.Line) []storyLine {
	story := make([]storyLine, len(lines))
	for i, line := range lines {
		story[i] = storyLine{line.Text, line.Kind == report.Heading}
	}
	return story
}
