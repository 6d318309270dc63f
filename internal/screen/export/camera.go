package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"batchscope/engine"
	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/lesson"
	"batchscope/internal/screen/survey"
	"batchscope/internal/screen/view"
	"batchscope/model"
)

// maxPixels keeps one picture within a few hundred megabytes of memory.
const maxPixels = 50_000_000

// Camera draws scenes. It keeps each scenario's timeline between them.
type Camera struct {
	// State gives the size and the look. If it names panes, they replace a stop's.
	State view.State
	// Layout, if set, replaces the one that the source opens in, and a stop's panes.
	Layout *view.Layout
	// Select is the id of a request to select in place of a stop's, or "".
	Select string
	// Scale multiplies a picture's pixels; 0 is the format's own.
	Scale int
	// Seeking hears of long runs to a step, Surveying of those to the end, and Drawn of each frame. Any may be nil.
	Seeking   engine.Progress
	Surveying func(share float64)
	Drawn     func(done, total int)

	timelines map[*model.Scenario]*engine.Timeline
	surveys   map[*model.Scenario]*view.Survey
	// boxed tells, for each character beyond ASCII that was drawn in pixels, whether the font lacks it.
	boxed map[rune]bool
}

// Seek returns a scenario's timeline at a step, or at its end if that comes first.
func (c *Camera) Seek(s *model.Scenario, step int) (*engine.Timeline, error) {
	timeline, err := c.timeline(s)
	if err != nil {
		return nil, err
	}
	return timeline, timeline.Seek(step, c.Seeking)
}

func (c *Camera) timeline(s *model.Scenario) (*engine.Timeline, error) {
	if c.timelines == nil {
		c.timelines = map[*model.Scenario]*engine.Timeline{}
	}
	var err error
	if c.timelines[s] == nil {
		c.timelines[s], err = engine.NewTimeline(s)
	}
	return c.timelines[s], err
}

// survey returns what is known of a scenario as a whole, or nil if the state would show nothing of it.
func (c *Camera) survey(s *model.Scenario, state *view.State) *view.Survey {
	if state.Bare && view.LayoutFor(s) == view.TraceLayout && !slices.Contains(state.Panes, view.Overview) {
		return nil
	}
	if c.surveys == nil {
		c.surveys = map[*model.Scenario]*view.Survey{}
	}
	if c.surveys[s] == nil {
		c.surveys[s] = survey.Of(context.Background(), s, c.Surveying)
	}
	return c.surveys[s]
}

// Check returns why the camera cannot draw a scenario in this format, or nil.
func (c *Camera) Check(s *model.Scenario, format Format) error {
	size := pictureSize(c.State.Width, c.State.Height, c.scale(format))
	if format.Raster() && size.X*size.Y > maxPixels {
		return fmt.Errorf("a picture of %d by %d pixels is more than the %s allowed; lower --size or --scale",
			size.X, size.Y, report.Count(maxPixels))
	}
	timeline, err := c.timeline(s)
	if err != nil {
		return err
	}
	if slices.Contains(c.State.Panes, view.Workers) && s.Script == nil && len(timeline.Ranks()) < 2 {
		return errors.New("--pane workers: that pane is there only in a cluster; add --workers N, or pick another")
	}
	if _, known := timeline.Lookup(c.Select); c.Select != "" && !known {
		return fmt.Errorf("--select: no request has the id %q; `batchscope run --format requests` lists them", c.Select)
	}
	return nil
}

func (c *Camera) scale(format Format) int { return cmp.Or(c.Scale, format.defaultScale()) }

// Write draws the scenes into a file. One that is not animated takes a single scene.
func (c *Camera) Write(w io.Writer, format Format, scenes []Scene) error {
	out := newEncoder(w, format, c.scale(format))
	for i, scene := range scenes {
		frame, err := c.Frame(scene)
		if err != nil {
			return err
		}
		if format.Raster() {
			c.noteBoxed(frame)
		}
		if err := out.add(frame, scene.Hold); err != nil {
			return err
		}
		if c.Drawn != nil {
			c.Drawn(i+1, len(scenes))
		}
	}
	return out.close()
}

// Frame draws one scene as the screen would.
func (c *Camera) Frame(scene Scene) (*view.Frame, error) {
	timeline, err := c.Seek(scene.Scenario, scene.Step)
	if err != nil {
		return nil, err
	}
	state, stop := c.State, scene.Stop
	state.Playing, state.Caption = scene.Playing, scene.Caption
	if stop != nil {
		stop.Arrange(&state)
	}
	if stop == nil || scene.Caption == nil {
		overview := timeline.Overview()
		state.Overview = &overview
	}
	if c.Layout != nil || scene.Caption == nil && len(state.Panes) == 0 {
		if state.SetLayout(*cmp.Or(c.Layout, new(view.LayoutFor(scene.Scenario)))); stop != nil && stop.Versus.Scenario != nil {
			state.Focus = state.VersusPane()
		}
	}
	if len(c.State.Panes) > 0 {
		state.Panes, state.Focus = c.State.Panes, lesson.FirstFocus(c.State.Panes)
	}
	if ref, ok := timeline.Lookup(c.Select); ok {
		state.Selected = ref
	}
	if state.Selected != model.Nobody {
		state.Rank = max(int(timeline.Status(state.Selected).Rank), 0)
	} else if scene.Caption == nil { // a caption's figures are the first worker's
		state.Rank = busyRank(timeline, scene.Playing)
	}
	state.Survey = c.survey(scene.Scenario, &state)
	snap := timeline.Snapshot(view.Query(state))

	if stop != nil {
		state.Panel = stop.Explanation(snap)
	}
	if stop != nil && stop.Versus.Scenario != nil {
		if state.Versus, err = c.versus(stop, snap, report.SoFar(timeline)); err != nil {
			return nil, err
		}
		state.Versus.Survey = c.survey(stop.Versus.Scenario, &state)
	}
	return view.Render(snap, state), nil
}

// busyRank returns the first rank unless that is idle, and then the one that made the step.
// An animation takes the first that is busy, or it would flicker between those that take turns.
func busyRank(timeline *engine.Timeline, playing bool) int {
	busy := slices.IndexFunc(timeline.Ranks(), func(r model.Rank) bool { return !r.Idle && r.Totals.Steps > 0 })
	if busy == 0 || busy > 0 && playing {
		return busy
	}
	return view.RankOfStep(timeline.Snapshot(view.LeanQuery(0)), timeline.Snapshot)
}

// versus brings a stop's second run to the time of the first.
func (c *Camera) versus(stop *lesson.Stop, snap *model.Snapshot, summary model.Summary) (*view.Versus, error) {
	nowUS := snap.NowUS
	if snap.Ended {
		nowUS = math.MaxInt64 // whole runs are compared
	}
	other, err := c.timeline(stop.Versus.Scenario)
	if err == nil {
		err = other.SeekTime(nowUS, c.Seeking)
	}
	if err != nil {
		return nil, err
	}
	return &view.Versus{
		Other:           other.Snapshot(snap.Query),
		HideDifferences: stop.HideDifferences,
		Labels:          [2]string{stop.Run.Label, stop.Versus.Label},
		Summaries:       [2]model.Summary{summary, report.SoFar(other)},
	}, nil
}
