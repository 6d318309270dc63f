package overview

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"batchscope/internal/analysis/report"
	"batchscope/model"
)

// Episode is a time when requests queued, or their streams stalled.
type Episode struct {
	FromUS, ToUS int64
	// PeakUS and PeakStep are its worst moment.
	PeakUS   int64
	PeakStep int
	// Reason is what most of the time was lost to. It is model.NoReason for a long step.
	Reason model.Reason
	// Sentence tells when it was, how bad, and its cause.
	Sentence string

	// lostUS totals the time that requests lost to it.
	lostUS float64
}

const (
	mostEpisodes = 9
	// searchColumns is how finely the run is cut to find episodes.
	searchColumns = 600
	// A queue's episode lasts while it is above queueFloor of its peak, but for
	// dips of up to longestDip columns.
	queueFloor, longestDip = 0.05, 2
	// A stall is a gap between tokens of stallFactor times the run's median. Its
	// episode lasts while gaps of stallFloor of its length keep coming.
	stallFactor, stallFloor = 4, 0.9
	// An episode is left out if it cost less than this share of the worst.
	leastShare = 0.01
)

// finder looks for episodes among the columns that no episode has taken yet.
type finder struct {
	*Run
	columns []Column
	taken   []bool
	usual   bucket
	// usualITLUS is the run's median gap between tokens.
	usualITLUS int64
}

func (r *Run) findEpisodes() []Episode {
	f := finder{Run: r, columns: r.Columns(0, r.EndUS, int(min(searchColumns, r.EndUS)))}
	f.taken, f.usual, f.usualITLUS = make([]bool, len(f.columns)), r.sum(0, r.EndUS), r.medianITLUS()
	var episodes []Episode
	for range 3 * mostEpisodes {
		first, peak, last := f.take(func(c *Column) float64 { return c.Waiting }, queueFloor, 0)
		if peak == model.Never {
			break
		}
		episodes = append(episodes, f.queue(first, peak, last))
	}
	for range mostEpisodes {
		first, peak, last := f.take(func(c *Column) float64 { return float64(c.ITL.Max) }, stallFloor, float64(stallFactor*f.usualITLUS))
		if peak == model.Never {
			break
		}
		// A request that was preempted has its episode in the queue.
		if e := f.stall(first, peak, last); e.Reason == model.NoReason || !report.Queues(e.Reason) {
			episodes = append(episodes, e)
		}
	}
	slices.SortStableFunc(episodes, func(a, b Episode) int { return cmp.Compare(b.lostUS, a.lostUS) })
	n := 0
	for n < min(len(episodes), mostEpisodes) && episodes[n].lostUS >= leastShare*episodes[0].lostUS {
		n++
	}
	return episodes[:n]
}

// take claims the highest column above least, with those around it that stay
// above a share of its height. peak is model.Never if there is none.
func (f *finder) take(height func(*Column) float64, floor, least float64) (first, peak, last int) {
	peak = model.Never
	for i := range f.columns {
		if h := height(&f.columns[i]); !f.taken[i] && h > least {
			peak, least = i, h
		}
	}
	if peak == model.Never {
		return 0, peak, 0
	}
	reach := func(direction int) int {
		end := peak
		for i := peak; 0 <= i && i < len(f.columns) && !f.taken[i] && (i-end)*direction <= longestDip+1; i += direction {
			if height(&f.columns[i]) > floor*least {
				end = i
			}
		}
		return end
	}
	first, last = reach(-1), reach(1)
	// What is left of its slopes is no episode of its own.
	from, to := first, last
	for from > 0 && height(&f.columns[from-1]) > 0 && height(&f.columns[from-1]) <= height(&f.columns[from]) {
		from--
	}
	for to+1 < len(f.columns) && height(&f.columns[to+1]) > 0 && height(&f.columns[to+1]) <= height(&f.columns[to]) {
		to++
	}
	for i := from; i <= to; i++ {
		f.taken[i] = true
	}
	return first, peak, last
}

// sum joins the buckets that overlap a range of time, without their latencies.
func (r *Run) sum(fromUS, toUS int64) bucket {
	var total bucket
	for _, b := range r.whole.within(fromUS+1, toUS) {
		if b.startUS < toUS {
			b.ttft, b.itl = nil, nil
			total = total.plus(&b)
		}
	}
	return total
}

func (r *Run) medianITLUS() int64 {
	var itl accumulator
	for i := range r.whole.buckets {
		itl.add(r.whole.buckets[i].itl)
	}
	// With speculation most gaps may be 0, which says nothing of a step's length.
	itl.count -= itl.bins[0].count
	itl.bins[0].count = 0
	return max(itl.drain().P50, 0)
}

// episode places an episode, with its peak at the bucket of that column that scores highest.
func (f *finder) episode(first, peak, last int, score func(*bucket) int64) Episode {
	e, c := Episode{FromUS: f.columns[first].FromUS, ToUS: f.columns[last].ToUS}, &f.columns[peak]
	best := int64(-1)
	for _, b := range f.whole.within(c.FromUS, c.ToUS) {
		if b.startUS < c.ToUS && score(&b) > best {
			best, e.PeakUS, e.PeakStep = score(&b), b.endUS, b.lastStep
		}
	}
	e.ToUS = max(e.ToUS, e.PeakUS)
	return e
}

func (f *finder) queue(first, peak, last int) Episode {
	e := f.episode(first, peak, last, func(b *bucket) int64 { return int64(b.peakWaiting) })
	total, worker := f.sum(e.FromUS, e.ToUS), &f.config.Worker
	byResource := map[string]int64{}
	for _, reason := range model.Reasons() {
		if report.Queues(reason) {
			byResource[report.Resource(reason, worker)] += total.waitUS[reason]
			e.lostUS += float64(total.waitUS[reason])
		}
	}
	for _, reason := range model.Reasons() { // the first of those that share a resource stands for them
		if report.Queues(reason) && byResource[report.Resource(reason, worker)] > byResource[report.Resource(e.Reason, worker)] {
			e.Reason = reason
		}
	}
	resource := report.Resource(e.Reason, worker)
	who, what := "up to "+report.Count(int64(total.peakWaiting))+" wait", " for "+resource
	if total.peakWaiting == 1 {
		who = "1 request waits"
	}
	held := total.heldUS / float64(f.ranks) / float64(max(e.ToUS-e.FromUS, 1))
	if f.Overload.Masks(e.Reason) && held > nearlyFull {
		what = " on a KV pool " + report.Percent(min(held, 1)) + " full that no token budget relieves"
	} else if share := float64(byResource[resource]) / e.lostUS; share < 0.995 {
		what = ", " + report.Percent(share) + " of it" + what
	}
	if total.preemptions > 0 {
		what += ", with " + report.Counted(total.preemptions, report.PreemptionWord(worker))
	}
	e.Sentence = fmt.Sprintf("%s: %s%s%s.", f.when(e), who, what, f.trigger(e, first))
	return e
}

// trigger tells what was unusual about the arrivals on the way to a queue's peak.
func (f *finder) trigger(e Episode, first int) string {
	// The arrivals that fill the batch come before anyone waits.
	fromUS := f.columns[max(first-1, 0)].FromUS
	rise, seconds := f.sum(fromUS, e.PeakUS), float64(e.PeakUS-fromUS)/1e6
	if o := f.Overload; o != nil && 2*rise.arrivals >= f.usual.arrivals {
		return fmt.Sprintf(", because %s requests/s arrive and %s are served", report.Number(o.OfferedPerS), report.Number(o.ServedPerS))
	}
	surge := float64(rise.arrivals) / seconds / (float64(f.usual.arrivals) / (float64(f.EndUS) / 1e6))
	burst := fmt.Sprintf(", after %s arrived in %s", report.Counted(rise.arrivals, "request"), report.Duration(e.PeakUS-fromUS))
	if 2*rise.arrivals < f.usual.arrivals {
		burst += fmt.Sprintf(", %s times the run's mean rate", report.Number(math.Round(surge*10)/10))
	}
	if surge >= 2 && rise.arrivals > 2 {
		return burst
	}
	count, over, share := rise.prompts.above(3 * f.usual.prompts.mean())
	switch {
	case share >= 1.0/3:
		return fmt.Sprintf(", after %s of over %s tokens", report.Counted(count, "prompt"), report.Count(over))
	case surge >= 1.3 && rise.arrivals > 2:
		return burst
	}
	return ""
}

func (h histogram) mean() float64 {
	var sum, count float64
	for _, b := range h {
		sum, count = sum+float64(b.largest)*float64(b.count), count+float64(b.count)
	}
	return sum / max(count, 1)
}

// above counts the values in the bins beyond least, and returns a round number
// that they all exceed, and their share of the sum of all values.
func (h histogram) above(least float64) (count, over int64, share float64) {
	var sum, all float64
	for _, b := range h {
		all += float64(b.largest) * float64(b.count)
		if float64(b.largest) < least {
			continue
		}
		if count == 0 {
			below := float64(b.largest) * (1 - 1.0/(1<<binBits))
			unit := math.Pow(10, max(math.Floor(math.Log10(below))-1, 0))
			over = int64(math.Floor(below/unit) * unit)
		}
		count, sum = count+b.count, sum+float64(b.largest)*float64(b.count)
	}
	return count, over, sum / max(all, 1)
}

func (f *finder) stall(first, peak, last int) Episode {
	e := f.episode(first, peak, last, func(b *bucket) int64 {
		if len(b.itl) == 0 {
			return 0
		}
		return b.itl[len(b.itl)-1].largest
	})
	for _, b := range f.whole.within(e.FromUS+1, e.ToUS) {
		for _, gaps := range b.itl {
			if b.startUS < e.ToUS && gaps.largest > stallFactor*f.usualITLUS {
				e.lostUS += float64(gaps.largest-f.usualITLUS) * float64(gaps.count)
			}
		}
	}
	gapUS, worker := f.columns[peak].ITL.Max, &f.config.Worker
	during := f.sum(e.PeakUS-gapUS, e.PeakUS)
	e.FromUS = min(e.FromUS, e.PeakUS-gapUS)
	// If one step took that long, whoever waited meanwhile is not the cause.
	for _, reason := range model.Reasons() {
		if during.longestStepUS < gapUS/2 && during.waitUS[reason] > during.waitUS[e.Reason] {
			e.Reason = reason
		}
	}
	if paused := during.waitUS[model.PrefillFirst]; paused >= gapUS/2 {
		e.Reason = model.PrefillFirst
	}
	cause := ""
	if e.Reason != model.NoReason {
		cause = ", " + report.WaitingFor(e.Reason).Words(worker)
	} else if during.mostPrefill > 0 {
		cause = ", while one step computes " + report.Counted(during.mostPrefill, "prompt token")
	}
	e.Sentence = fmt.Sprintf("%s: tokens come up to %s apart, against the usual %s%s.",
		f.when(e), report.Duration(gapUS), report.Duration(f.usualITLUS), cause)
	return e
}

// when spells an episode's time on a clock, or in a short run as durations.
func (f *finder) when(e Episode) string {
	spell := report.Clock
	if f.EndUS < 120e6 {
		spell = report.Duration
	}
	if from, to := spell(e.FromUS), spell(e.ToUS); from != to {
		return from + " to " + to
	}
	return spell(e.FromUS)
}
