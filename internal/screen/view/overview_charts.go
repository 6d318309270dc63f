package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/NimbleMarkets/ntcharts/canvas/runes"

	"batchscope/internal/analysis/overview"
	"batchscope/internal/analysis/report"
	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// layer is one colour of a chart, up to a height in each column. A negative height is not known.
type layer struct {
	paint  solid
	height func(*overview.Column) float64
}

// overviewChart is one chart of the overview.
type overviewChart struct {
	name string
	// layers has the highest first.
	layers []layer
	format func(float64) string
	// top, if set, is the top of the scale.
	top float64
	// need orders the charts when not all fit, the most needed first. weight is its claim on spare rows.
	need, weight int
	// empty stands in place of a chart that has nothing to draw.
	empty string
	// percentiles says that the layers are a p99 and a p50, of which one row shows the first.
	percentiles bool
}

func (o overviewPane) charts() []overviewChart {
	type column = *overview.Column
	one := func(role theme.Role, height func(column) float64) []layer {
		return []layer{{solid{role, '█'}, height}}
	}
	latency := func(role theme.Role, of func(column) overview.Percentiles) []layer {
		return []layer{
			{solid{role.Soft(), '▒'}, func(c column) float64 { return float64(of(c).P99) }},
			{solid{role, '█'}, func(c column) float64 { return float64(of(c).P50) }},
		}
	}
	number := func(v float64) string { return count(int64(v)) }
	duration := func(us float64) string {
		switch {
		case us > 3600e6:
			return number(us/3600e6) + " h"
		case us > 60e6:
			return number(us/60e6) + " min"
		}
		return report.Duration(int64(us))
	}
	noHits := "none"
	if o.snap.NoPrefixData {
		noHits = "unknown: the source does not say what its prompts share"
	}
	return []overviewChart{
		{name: "arrivals", need: 3, weight: 2, format: number, empty: "none",
			layers: one(theme.Muted, func(c column) float64 { return float64(c.Arrivals) })},
		{name: "queue", need: 1, weight: 5, format: number, empty: "nobody waits", layers: o.queueLayers()},
		{name: "KV use", need: 4, weight: 2, format: report.Percent, top: 1, empty: "none",
			layers: one(theme.Cached, func(c column) float64 { return c.KVUse })},
		{name: "hit rate", need: 6, weight: 1, format: report.Percent, top: 1, empty: noHits,
			layers: one(theme.Good, func(c column) float64 { return c.HitRate })},
		{name: report.PreemptedWord(o.cfg), need: 7, weight: 1, format: number, empty: "nobody",
			layers: one(theme.Bad, func(c column) float64 { return float64(c.Preemptions) })},
		{name: "TTFT", need: 2, weight: 4, format: duration, empty: "no first token", percentiles: true,
			layers: latency(theme.Hue(0), func(c column) overview.Percentiles { return c.TTFT })},
		{name: "ITL", need: 5, weight: 3, format: duration, empty: "no second token", percentiles: true,
			layers: latency(theme.Hue(5), func(c column) overview.Percentiles { return c.ITL })},
	}
}

// waitedFor is something that requests waited for, with its share of the waiting.
type waitedFor struct {
	resource string
	reasons  []model.Reason
	share    float64
	paint    solid
}

// mainReasons sums the waiting in some columns by resource, the largest first.
func mainReasons(cfg *model.WorkerConfig, lists ...[]overview.Column) []waitedFor {
	var all []waitedFor
	var total float64
	for _, reason := range model.Reasons() {
		if !report.Queues(reason) {
			continue
		}
		resource := report.Resource(reason, cfg)
		at := slices.IndexFunc(all, func(w waitedFor) bool { return w.resource == resource })
		if at < 0 {
			at, all = len(all), append(all, waitedFor{resource: resource, paint: reasonPaint(len(all))})
		}
		all[at].reasons = append(all[at].reasons, reason)
		for _, columns := range lists {
			for i := range columns {
				all[at].share += columns[i].Queue[reason]
				total += columns[i].Queue[reason]
			}
		}
	}
	all = slices.DeleteFunc(all, func(w waitedFor) bool { return w.share == 0 })
	for i := range all {
		all[i].share /= total
	}
	slices.SortStableFunc(all, func(a, b waitedFor) int { return cmp.Compare(b.share, a.share) })
	return all
}

// reasonPaint gives the n-th resource the same look in every run.
func reasonPaint(n int) solid {
	hues, textures := []int{1, 6, 3, 4, 8, 9, 2, 7}, []rune("█▒▓░")
	return solid{theme.Hue(hues[n%len(hues)]), textures[n%len(textures)]}
}

// queueLayers splits each column's longest queue as its waiting was split, the main reason at the bottom.
func (o overviewPane) queueLayers() []layer {
	var layers []layer
	var below []model.Reason
	for _, w := range mainReasons(o.cfg, o.columns, o.rivals) {
		reasons := slices.Concat(below, w.reasons)
		below = reasons
		layers = append(layers, layer{w.paint, func(c *overview.Column) float64 {
			var sum float64
			for _, reason := range reasons {
				sum += c.Queue[reason]
			}
			return float64(c.PeakWaiting) * sum / max(c.Waiting, math.SmallestNonzeroFloat64)
		}})
	}
	slices.Reverse(layers)
	return layers
}

// highest returns the largest value of a chart in some columns.
func (c *overviewChart) highest(columns []overview.Column) (top float64) {
	for i := range columns {
		if len(c.layers) > 0 {
			top = max(top, c.layers[0].height(&columns[i]))
		}
	}
	return top
}

// chartTop returns a round top for a scale, closer above the highest value than
// roundUp's, since the whole run is known. Long times are round in minutes or hours.
func chartTop(highest float64, microseconds bool) float64 {
	unit := 1.0
	for _, long := range []float64{60e6, 3600e6} {
		if microseconds && highest > long {
			unit = long
		}
	}
	step := unit * math.Pow(10, max(math.Floor(math.Log10(max(highest/unit, 1))), 0))
	return max(math.Ceil(highest/step-1e-9), 1) * step
}

func (o overviewPane) drawCharts(a area) {
	charts := o.charts()
	bands := make([]band, len(charts))
	for i := range charts {
		c := &charts[i]
		highest := max(c.highest(o.columns), c.highest(o.rivals))
		if highest == 0 {
			c.layers, c.need, c.weight = nil, c.need+len(charts), 0
		}
		c.top = cmp.Or(c.top, chartTop(highest, c.percentiles))
	}
	if a.H < 2*len(charts) {
		charts = slices.DeleteFunc(charts, func(c overviewChart) bool { return c.layers == nil && c.name != "queue" })
	}
	for len(charts) > a.H {
		least := slices.MaxFunc(charts, func(x, y overviewChart) int { return x.need - y.need })
		charts = slices.DeleteFunc(charts, func(c overviewChart) bool { return c.need == least.need })
	}
	for i, c := range charts {
		bands[i] = band{least: 1, enough: unlimited, weight: c.weight}
	}
	for i, rows := range heights(bands[:len(charts)], a.H) {
		o.drawChart(takeTop(&a, rows), &charts[i])
	}
}

func (o overviewPane) drawChart(a area, c *overviewChart) {
	plot, scale := a.Sub(overviewLabelWidth, 0, o.axis.width, a.H), a.From(overviewLabelWidth+o.axis.width+1)
	name := say(c.name, plain)
	switch {
	case c.layers == nil:
		a.Print(0, a.H-1, c.name, muted)
		plot.Print(2, a.H-1, c.empty, faint)
		return
	case c.percentiles && a.H == 1:
		c.layers, name = []layer{{c.layers[1].paint, c.layers[0].height}}, name.Add(" p99", muted)
	case c.percentiles:
		a.Write(0, a.H-2, name)
		a.Write(5, a.H-2, c.layers[0].paint.swatch().Add("p99", muted))
		a.Write(5, a.H-1, c.layers[1].paint.swatch().Add("p50", muted))
		name = nil
	}
	a.Write(0, a.H-1, name)
	if a.H < 5 {
		scale.Print(0, a.H-1, "0-"+c.format(c.top), muted)
	} else {
		scale.Print(0, 0, c.format(c.top), muted)
		scale.Print(0, a.H-1, "0", muted)
	}
	for x := range o.columns {
		drawStack(plot.Sub(x, 0, 1, plot.H), c, &o.columns[x])
	}
}

// drawStack draws one column of a chart, since an ntcharts sparkline takes 3 ms for one
// layer of a zoomed pane, and a frame has 4. A cell has two colours at most:
// that of the lowest layer that ends in it, and behind that the one which fills it.
func drawStack(a area, c *overviewChart, column *overview.Column) {
	// The top row stops short, or it would touch the chart above.
	const eighth = 0.125
	rows := float64(a.H) - 2*eighth
	cells := func(l layer) float64 {
		if v := l.height(column); v > 0 {
			return max(math.Round(v/c.top*rows/eighth), 1) * eighth
		}
		return 0
	}
	tallest := cells(c.layers[0])
	if tallest == 0 {
		a.Set(0, a.H-1, '▁', style{FG: theme.Vacant, Attr: canvas.Trim})
	}
	for y := 0.0; y < tallest; y++ {
		// filling returns the lowest layer that reaches a height.
		filling := func(height float64) layer {
			i := len(c.layers) - 1
			for i > 0 && cells(c.layers[i]) < height {
				i--
			}
			return c.layers[i]
		}
		row := a.H - 1 - int(y)
		switch lower, upper := filling(y+eighth), filling(y+1); {
		case tallest < y+1:
			a.Set(0, row, runes.LowerBlockElementFromFloat64(tallest-y), canvas.Ink(filling((y+tallest)/2).paint.role))
		case lower.paint == upper.paint:
			a.Write(0, row, upper.paint.swatch())
		default:
			both := canvas.Ink(lower.paint.role).On(upper.paint.role).With(canvas.Split)
			a.Set(0, row, runes.LowerBlockElementFromFloat64(cells(lower)-y), both)
		}
	}
}
