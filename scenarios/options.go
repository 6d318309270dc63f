package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
	"batchscope/scenarios/internal/trace"
)

// Options say how to read a source and what to change in its traffic. Each but
// Stdin and Progress is the command-line flag of the same name, and errors call it by that
// name. A zero value leaves the matter to the source.
type Options struct {
	// Stdin is read for the source "-". Nil means os.Stdin.
	Stdin io.Reader
	// Progress, if not nil, follows the loading and can interrupt it.
	Progress Progress

	// Columns names a trace's unusual columns, as "arrival=sent,prompt=in,output=out".
	Columns string
	// TimeUnit is the unit of a trace's arrivals: s, ms, us, ns, minutes, hours or days.
	TimeUnit string
	// DateOrder is dmy or mdy, for dates such as 01/02/2024.
	DateOrder string
	// DecimalMark is point or comma, for numbers such as 1,234.
	DecimalMark string
	// SessionTurns says what a session's later rows hold: the whole prompt, or the delta.
	SessionTurns string
	// TraceBlockSize is the number of tokens that a hash id stands for.
	TraceBlockSize int
	// Benchmark picks one of several results in a file, from 1. Without it the last is read.
	Benchmark int

	// Window keeps the arrivals between two times, as "10m:15m", "10m:" or ":90s".
	Window string
	// First keeps that many of the earliest requests.
	First int
	// RateScale multiplies the arrival rate.
	RateScale float64
	// RequestRate replaces the arrivals with random ones, that many a second.
	RequestRate float64
	// InFlight replaces the arrivals with a closed loop of that many requests.
	InFlight int
	// SharedPrefix makes prompts known only by their length share that many tokens.
	SharedPrefix int
}

// Progress follows a call of Load. It is not a function, so that Options stay comparable.
type Progress interface {
	// Loading is called often, on Load's goroutine, with a share from 0 to 1 that
	// never falls. Returning false ends Load with ErrInterrupted.
	Loading(share float64) bool
}

// changes checks the options that apply to every source.
func (o *Options) changes() (c reshape.Changes, err error) {
	for _, number := range []struct {
		flag        string
		value, most float64
	}{
		{"first", float64(o.First), math.MaxInt},
		{"benchmark", float64(o.Benchmark), math.MaxInt},
		{"rate-scale", o.RateScale, 1e9},
		{"request-rate", o.RequestRate, 1e9},
		{"in-flight", float64(o.InFlight), model.MaxRequests},
		{"shared-prefix", float64(o.SharedPrefix), model.MaxTokens},
		{"trace-block-size", float64(o.TraceBlockSize), trace.MaxBlockSize},
	} {
		if !(number.value >= 0) {
			return c, fmt.Errorf("--%s must be above 0, not %v", number.flag, number.value)
		}
		if number.value > number.most {
			return c, fmt.Errorf("--%s must be at most %.0f, not %v", number.flag, number.most, number.value)
		}
	}
	if scaled := o.RateScale != 0 && o.RateScale != 1; scaled && o.RequestRate > 0 || o.InFlight > 0 && (scaled || o.RequestRate > 0) {
		return c, errors.New("--rate-scale, --request-rate and --in-flight each decide when requests arrive; give only one")
	}
	c = reshape.Changes{RateScale: o.RateScale, RequestRate: o.RequestRate, InFlight: o.InFlight, SharedPrefix: o.SharedPrefix}
	c.First = o.First
	c.FromUS, c.ToUS, err = parseWindow(o.Window)
	return c, err
}

// parseWindow reads FROM:TO, or TO alone. A bare number is seconds.
func parseWindow(window string) (fromUS, toUS int64, err error) {
	from, to, both := strings.Cut(window, ":")
	if !both {
		from, to = "", from
	}
	var bounds [2]int64
	for i, bound := range []string{from, to} {
		if _, err := strconv.ParseFloat(cmp.Or(bound, "0"), 64); err == nil {
			bound = cmp.Or(bound, "0") + "s"
		}
		d, err := time.ParseDuration(bound)
		if err != nil || d < 0 {
			return 0, 0, fmt.Errorf("--window takes two times from the first arrival, as 10m:15m, 10m: or :90s, not %s", textfile.Quote(window))
		}
		bounds[i] = d.Microseconds()
	}
	if to != "" && bounds[1] <= bounds[0] {
		return 0, 0, fmt.Errorf("--window %s must end after it starts", textfile.Quote(window))
	}
	return bounds[0], bounds[1], nil
}

// forTraces checks the options that say how to read a table.
func (o *Options) forTraces(c reshape.Changes) (t trace.Options, err error) {
	t = trace.Options{BlockSize: o.TraceBlockSize, Wanted: c.Selection, ArrivalsReplaced: o.RequestRate > 0 || o.InFlight > 0}
	var errs [5]error
	t.Columns, errs[0] = trace.ParseColumns(o.Columns)
	t.Unit, errs[1] = trace.ParseUnit(o.TimeUnit)
	t.DateOrder, errs[2] = either("date-order", o.DateOrder, "dmy", trace.DayFirst, "mdy", trace.MonthFirst)
	t.DecimalMark, errs[3] = either[byte]("decimal-mark", o.DecimalMark, "point", '.', "comma", ',')
	t.Turns, errs[4] = either("session-turns", o.SessionTurns, "whole", trace.WholeTurns, "delta", trace.DeltaTurns)
	return t, cmp.Or(errs[:]...)
}

func either[T any](flag, given, wordA string, a T, wordB string, b T) (none T, err error) {
	switch strings.ToLower(given) {
	case "":
		return none, nil
	case wordA:
		return a, nil
	case wordB:
		return b, nil
	}
	return none, fmt.Errorf("--%s takes %s or %s, not %s", flag, wordA, wordB, textfile.Quote(given))
}

// tableFlags lists the flags that were given and that only a table's reader heeds.
func (o *Options) tableFlags() []string {
	var given []string
	for _, flag := range []struct {
		name  string
		given bool
	}{
		{"--columns", o.Columns != ""}, {"--time-unit", o.TimeUnit != ""}, {"--date-order", o.DateOrder != ""},
		{"--decimal-mark", o.DecimalMark != ""}, {"--session-turns", o.SessionTurns != ""}, {"--trace-block-size", o.TraceBlockSize != 0},
	} {
		if flag.given {
			given = append(given, flag.name)
		}
	}
	return given
}
