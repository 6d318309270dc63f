package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/analysis/overview"
	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// Survey is what is known of the run as a whole.
type Survey struct {
	// Run is nil while it is being computed, of which Share is done, or if there is a Problem.
	Run     *overview.Run
	Share   float64
	Problem string
	// Scales fit a short run at every step.
	Scales Scales
	// Steps holds each rank's steps, or nothing for a run of too many steps or requests.
	Steps [][]model.Step

	// columns were last drawn, and cover drawn. Cutting a long run takes longer than the rest of a frame.
	drawn   TimeRange
	columns []overview.Column
}

// TimeRange is some simulated time, cut into equal columns.
type TimeRange struct {
	FromUS, ToUS int64
	Columns      int
}

func (s *Survey) run() *overview.Run {
	if s == nil {
		return nil
	}
	return s.Run
}

func (s *Survey) stepsOf(rank int) []model.Step {
	if s.run() == nil || rank >= len(s.Steps) {
		return nil
	}
	return s.Steps[rank]
}

func (s *Survey) columnsOf(r TimeRange) []overview.Column {
	if s.run() == nil {
		return nil
	}
	if r != s.drawn {
		s.drawn, s.columns = r, s.Run.Columns(r.FromUS, r.ToUS, r.Columns)
	}
	return s.columns
}

// The columns to the left and the right of the charts.
const overviewLabelWidth, overviewScaleWidth = 10, 10

// overviewPane is the overview as it is being drawn.
type overviewPane struct {
	*painter
	run  *overview.Run
	axis overviewAxis
	// columns are this run's, and rivals those of the other side of a versus, which shares their scales.
	columns, rivals []overview.Column
}

func drawOverview(p *painter, a area) {
	b := p.drawBox(a, Overview, "Overview")
	o := overviewPane{painter: p, run: p.Survey.run()}
	switch width := b.inner.W - overviewLabelWidth - overviewScaleWidth; {
	case p.Survey != nil && p.Survey.Problem != "":
		b.explainEmpty(p.Survey.Problem)
	case o.run == nil:
		b.explainEmpty("Computing the whole run…")
		if p.Survey != nil && p.Survey.Share > 0 {
			drawProgressBar(b.inner.Row(b.inner.H/2+1).From((b.inner.W-progressBarWidth)/2), p.Survey.Share)
		}
	case o.run.EndUS == 0:
		b.explainEmpty("No time has passed in this run yet.")
	case width < 8 || b.inner.H < 2:
		b.explainEmpty("Too small for the overview.")
	default:
		o.axis = o.placeAxis(width)
		o.columns = p.Survey.columnsOf(o.axis.shown())
		if p.Versus != nil {
			o.rivals = p.Versus.Survey.columnsOf(o.axis.shown())
		}
		o.draw(b)
	}
}

func (o overviewPane) draw(b box) {
	rest := b.inner
	// The words keep their rows whatever they say, so that the charts hold still.
	const longestSentence = 175
	wordRows := 1
	if len(o.run.Episodes()) > 0 || o.Versus != nil || o.snap.Live {
		wordRows += longestSentence / rest.W
	}
	words := takeBottom(&rest, min(wordRows, rest.H/3))
	strip := func(a area) area { return a.Sub(overviewLabelWidth, 0, o.axis.width, a.H) }
	ticks := strip(takeBottom(&rest, 1))
	if rest.H >= 6 && len(o.run.Episodes()) > 0 {
		row := takeTop(&rest, 1)
		row.Print(0, 0, "episodes", muted)
		o.drawEpisodes(strip(row))
	}
	if x, ok := o.axis.columnInView(o.Time); ok && o.Time != model.Never {
		strip(rest).Sub(x, 0, 1, rest.H).Tint(theme.Highlight)
	}
	now, inView := o.axis.columnInView(o.snap.NowUS)
	if inView {
		for y := range rest.H {
			strip(rest).Set(now, y, '│', faint)
		}
	}
	o.drawCharts(rest)
	o.axis.drawTicks(ticks, now, inView)
	writeWrapped(words, o.words(words))

	b.headline(o.headline()...)
	b.footnote(o.legend()...)
	if o.ASCII { // solid cells would hide their textures, and clash with the rest
		b.outer.Restyle(func(s style) style {
			if s.BG != theme.Highlight {
				s.BG = theme.Page
			}
			return s
		})
	}
	o.region(strip(b.inner), Overview, func(x, _ int) Target { return o.target(o.axis.first + x) })
	o.keepCursor()
}

func (o overviewPane) headline() []rich {
	whole := "whole run, "
	if o.snap.Live {
		whole = "so far, "
	}
	span := say(whole, muted).Add(report.Duration(o.run.EndUS), plain)
	if shown := o.axis.shown(); o.axis.zoom > 0 {
		span = say(report.Duration(shown.ToUS-shown.FromUS), plain).Add(" of "+report.Duration(o.run.EndUS), muted)
	}
	return []rich{span, say("1 column = "+report.Duration(o.axis.columnUS()), muted)}
}

// episodeShown returns the index of the episode that the step shown lies in, or
// else of the worst. It is -1 if there is none.
func (o overviewPane) episodeShown() int {
	episodes := o.run.Episodes()
	at := slices.IndexFunc(episodes, func(e overview.Episode) bool { return e.PeakStep == o.snap.Step })
	if at < 0 {
		at = slices.IndexFunc(episodes, func(e overview.Episode) bool { return e.FromUS <= o.snap.NowUS && o.snap.NowUS <= e.ToUS })
	}
	return min(max(at, 0), len(episodes)-1)
}

// drawEpisodes marks the time of each episode with its rank. The worse cover the lesser.
func (o overviewPane) drawEpisodes(a area) {
	for i, e := range slices.Backward(o.run.Episodes()) {
		s := muted
		if i == o.episodeShown() {
			s = bold(warn)
		}
		from, to := o.axis.column(e.FromUS+1)-o.axis.first, o.axis.column(e.ToUS)-o.axis.first
		if to-from > 2 { // a shorter line would read as a minus sign
			a.Repeat(from, 0, to-from+1, '─', s)
		}
		if from < a.W && to >= 0 {
			a.Print(clamp(o.axis.column(e.PeakUS)-o.axis.first, 0, a.W-1), 0, strconv.Itoa(i+1), s)
		}
	}
}

// words tells of the cursor's column, or else of an episode.
func (o overviewPane) words(a area) rich {
	if x, ok := o.axis.columnInView(o.Time); ok && o.Time != model.Never {
		return o.columnWords(&o.columns[x])
	}
	i, episodes := o.episodeShown(), o.run.Episodes()
	if i < 0 {
		return say("Nobody queued, and no stream stalled.", muted)
	}
	rank := "Worst episode"
	if i > 0 {
		rank = fmt.Sprintf("Episode %d of %d", i+1, len(episodes))
	}
	// A sentence that is too long loses whole clauses, since a figure that is cut off would be wrong.
	for sentence := episodes[i].Sentence; ; {
		words, last := say(rank+", ", bold(warn)).Add(sentence, plain), strings.LastIndex(sentence, ", ")
		if last < 0 || len(words.Wrap(a.W)) <= a.H {
			return words
		}
		sentence = sentence[:last] + "."
	}
}

func (o overviewPane) columnWords(c *overview.Column) rich {
	parts := []rich{say(o.axis.label(c.FromUS, o.axis.columnUS()), accent), figure(c.Arrivals, "arrive")}
	if reason := mainReasons(o.cfg, []overview.Column{*c}); len(reason) > 0 {
		parts = append(parts, say("up to ", muted).Add(count(c.PeakWaiting), plain).Add(" wait, most for "+reason[0].resource, muted))
	}
	value := func(name, value string) { parts = append(parts, say(name+" ", muted).Add(value, plain)) }
	if c.TTFT.P99 != model.Never {
		value("TTFT p99", report.Duration(c.TTFT.P99))
	}
	if c.ITL.P99 != model.Never {
		value("ITL p99", report.Duration(c.ITL.P99))
	}
	value("KV use", report.Percent(c.KVUse))
	if c.HitRate != model.Never {
		value("hit rate", report.Percent(c.HitRate))
	}
	if c.Preemptions > 0 {
		parts = append(parts, counted(c.Preemptions, report.PreemptionWord(o.cfg)))
	}
	return joinFit(unlimited, dot, parts...)
}

// legend names the layers of the queue's chart, with their shares of the waiting in view.
func (o overviewPane) legend() []rich {
	var keys []rich
	for _, r := range mainReasons(o.cfg, o.columns) {
		keys = append(keys, append(r.paint.swatch(), say(" "+r.resource+" "+report.Percent(r.share), muted)...))
	}
	if len(keys) > 0 {
		keys[0] = append(say("waiting for ", muted), keys[0]...)
	}
	return keys
}

// target returns a column's busiest moment, which is what made it worth a look.
func (o overviewPane) target(column int) Target {
	const parts, rounds = 16, 2
	worst := overview.Column{FromUS: o.axis.edge(column), ToUS: o.axis.edge(column + 1)}
	t := target(OnTime, max(o.run.StepAt(worst.ToUS), 0))
	t.us = worst.ToUS
	for range rounds {
		columns := slices.DeleteFunc(o.run.Columns(worst.FromUS, worst.ToUS, parts), func(c overview.Column) bool { return c.LastStep < 0 })
		if len(columns) > 0 {
			worst = slices.MaxFunc(columns, func(a, b overview.Column) int {
				return cmp.Or(a.PeakWaiting-b.PeakWaiting, cmp.Compare(a.ITL.Max, b.ITL.Max))
			})
			t.Index = worst.LastStep
		}
	}
	return t
}

// keepCursor leaves behind how the keys move and zoom. Without a cursor they start from the step shown.
func (o overviewPane) keepCursor() {
	if o.passive {
		return
	}
	at, cursor := o.axis.column(o.snap.NowUS), target(OnNothing, 0)
	if o.Time != model.Never {
		at = o.axis.column(o.Time)
		cursor = o.target(at)
	}
	o.frame.overview = o.axis
	o.frame.overview.anchor = clamp(at, o.axis.first, o.axis.first+o.axis.width-1)
	o.keep(Overview, o.axis.first, control{cursor: cursor, page: 10, move: func(dx, dy int, _ Fetch) Target {
		return o.target(clamp(at+dx+dy*max(o.axis.width/20, 1), 0, o.axis.column(o.run.EndUS)))
	}})
}

// solid is a colour that fills cells. Where there are no tints its texture tells it from others.
type solid struct {
	role    theme.Role
	texture rune
}

func (s solid) swatch() rich { return say(string(s.texture), canvas.Ink(s.role).On(s.role)) }
