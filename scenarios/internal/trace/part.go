package trace

import (
	"errors"
	"math"
	"slices"

	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
)

// part is the rows of a trace that are kept: those from fromUS to toUS, but only
// ties of those at toUS itself.
type part struct {
	originUS, fromUS, toUS int64
	ties, count            int
}

func (p *part) keeps(at int64) bool {
	if at == p.toUS {
		p.ties--
		return p.ties >= 0
	}
	return at >= p.fromUS && at < p.toUS || at == untimed
}

// choose decides what to keep of a long trace by reading its times alone, so that
// one of more rows than the limit can still be looked at in parts.
func (t *table) choose() (part, error) {
	const long, longest = 100_000, 50_000_000
	l, wanted := t.layout, t.opts.Wanted
	all := part{originUS: math.MaxInt64, fromUS: math.MinInt64, toUS: math.MaxInt64, count: t.rows.count()}
	mayWait := l[waitFor] != nil || t.hasTurns(l[session], l[delay])
	if all.count < long || wanted == (reshape.Selection{}) || mayWait || l[arrival] == nil {
		if all.count > model.MaxRequests {
			return all, errTooMany()
		}
		return all, nil
	}
	t.opts.Input.NextPass(0.5)
	defer t.opts.Input.NextPass(1)
	times := make([]int64, 0, min(all.count, model.MaxRequests))
	err := t.eachUsable(&textfile.Skipped{}, func(_ *row, at int64) error {
		if len(times) == cap(times) {
			if len(times) >= longest {
				return errors.New("more than 50 million rows, too many to take a part of; cut the file into parts")
			}
			times = slices.Grow(times, longest-len(times))
		}
		if at != untimed {
			times = append(times, at)
		}
		return nil
	})
	if err != nil || len(times) == 0 {
		return all, err
	}
	slices.Sort(times)
	origin, last := times[0], times[len(times)-1]
	times = slices.DeleteFunc(times, func(at int64) bool { return !wanted.Covers(at - origin) })
	if wanted.First > 0 {
		times = times[:min(len(times), wanted.First)]
	}
	switch {
	case len(times) == 0:
		return all, reshape.EmptyWindow(last - origin)
	case len(times) > model.MaxRequests:
		return all, errTooMany()
	}
	firstTie, _ := slices.BinarySearch(times, times[len(times)-1])
	return part{origin, times[0], times[firstTie], len(times) - firstTie, len(times)}, nil
}
