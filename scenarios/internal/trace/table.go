// Package trace reads tables of requests, in CSV or JSON: the traces of Mooncake,
// Azure, Vidur, BurstGPT and Bailian, the rows that the tools in formats.go write,
// and any other with an arrival and two lengths.
package trace

import (
	"errors"
	"fmt"
	"slices"

	"batchscope/internal/files/jsonyaml"
	"batchscope/internal/files/memory"
	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
	"batchscope/scenarios/internal/tokenruns"
)

// Options settle what a trace leaves open. Zero values leave it to the trace.
type Options struct {
	Columns     Columns
	Unit        Unit
	DateOrder   DateOrder
	DecimalMark byte
	Turns       Turns
	BlockSize   int // tokens to a hash id
	// ArrivalsReplaced says that the trace need have no arrival times.
	ArrivalsReplaced bool
	// Wanted lets the reader of a long trace leave out rows that will not be kept.
	Wanted reshape.Selection
	// Input is what is being read, for its progress.
	Input *textfile.Input
}

// Trace is a table as a scenario, whose first arrival is time 0.
type Trace struct {
	*model.Scenario
	// Untimed says that it has no arrivals, so that its measured latencies go with any that the user gives it.
	Untimed bool
	// Models lists the first few models that its rows name.
	Models []string
}

// row is one request's cells, by role.
type row struct {
	line, number int
	cells        [roleCount]cell
	// aside says what a line that is no request has instead. Its cells are then not filled.
	aside string
	// totalLabel says that the first cell is a word such as "Total".
	totalLabel bool
	// lengths holds the numbers in the prompt and output cells, once screen has read them.
	lengths [output + 1]int
	// agent is set in an agent trace, where the arrival counts from startUS.
	agent   *agentSession
	startUS int64
}

// cell is one value. Its column is nil if the row has no such key or column.
type cell struct {
	text   string
	column *column
}

// rows is a table in CSV or in JSON.
type rows interface {
	// each visits the rows, through one reused value. It can be called again, even by visit.
	each(visit func(*row) error) error
	layout() *layout
	// count is at least the number of rows, unless that is far over the limit. It is 0 if not known.
	count() int
	// format is nil unless a known tool wrote the table.
	format() *format
	// delimiter stands between cells; it is 0 for JSON.
	delimiter() rune
}

// table is the state of reading one trace.
type table struct {
	rows   rows
	layout *layout
	format *format
	opts   *Options
	clock
	latencies

	isMooncake bool
	// isBare says that no row has more than an arrival and two lengths, as in the longest traces.
	isBare bool
	found  *evidence
	// holdsText says, for prompt and output, whether an open name turned out to mean text.
	holdsText [roleCount]*bool
	// above sums the lengths of the rows so far, by which a row of totals is known.
	above sums

	requests []model.Request
	links    []link
	budget   tokenruns.Budget
	lengths  tokenruns.Lengths
	labels   labels
	scratch  model.Tokens
	// rootOf gives the first turn of each chat of a Bailian trace.
	rootOf map[string]string
	ids    textfile.IDs
	models []string

	skipped    textfile.Skipped
	surplusIDs int // rows with more hash ids than blocks
	shares     bool
	notices    []string
}

func (t *table) notef(format string, args ...any) {
	t.notices = append(t.notices, fmt.Sprintf(format, args...))
}

// ReadCSV reads a table of delimited text.
func ReadCSV(in *textfile.Input, opts Options) (*Trace, error) {
	rows, err := openCSV(in, &opts)
	if err != nil {
		return nil, err
	}
	return read(rows, &opts)
}

// ReadJSON reads a table of JSON objects.
func ReadJSON(records *jsonyaml.Records, opts Options) (*Trace, error) {
	rows, err := openJSON(records, &opts)
	if err != nil {
		return nil, err
	}
	return read(rows, &opts)
}

// LooksLikeRow reports whether an object has the keys of a request.
func LooksLikeRow(v jsonyaml.Value, named *Columns) bool {
	for key := range v.Fields() {
		if c := newNaming(named, nil).understand(key); c.role >= arrival && c.role <= hashes {
			return true
		}
	}
	return formatOf(v) != nil
}

func read(rows rows, opts *Options) (*Trace, error) {
	t := &table{rows: rows, layout: rows.layout(), format: rows.format(), opts: opts, rootOf: map[string]string{}}
	t.isMooncake, t.formatUnit = t.layout.isMooncake(), t.layout.knownUnit(rows.delimiter() == 0)
	t.isBare = rows.delimiter() != 0 && t.layout.isBare()
	if t.format != nil {
		t.formatUnit = t.format.unit
	}
	part, err := t.choose()
	if err == nil {
		err = memory.Check(part.count)
	}
	if err != nil {
		return nil, err
	}
	err = t.eachUsable(&t.skipped, func(r *row, at int64) error {
		if !part.keeps(at) {
			return nil
		}
		if len(t.requests) == model.MaxRequests {
			return errTooMany()
		}
		if len(t.requests) == cap(t.requests) {
			t.grow(part.count)
		}
		return t.add(r, at)
	})
	if err != nil {
		return nil, err
	}
	if len(t.requests) == 0 {
		return nil, t.skipped.NothingLeft("row")
	}
	if err := t.link(); err != nil {
		return nil, err
	}
	reshape.SortByArrival(t.requests)
	origin := min(part.originUS, t.requests[0].ArrivalUS)
	for i := range t.requests {
		t.requests[i].ArrivalUS -= origin
	}
	t.settleArrivals()
	if t.surplusIDs > 0 {
		t.notef("left out the hash ids beyond the end of the prompt in %s", textfile.Count(t.surplusIDs, "row"))
	}
	notices := slices.Concat(t.skipped.Notices("row"), t.ids.Notices(), t.notices, t.latencies.describe())
	s := &model.Scenario{Requests: t.requests, NoPrefixData: !t.shares, Notices: notices}
	return &Trace{Scenario: s, Untimed: t.timeKind == 0, Models: t.models}, nil
}

// settleArrivals deals with arrivals that are missing, or that were not the client's choice.
func (t *table) settleArrivals() {
	switch {
	case t.opts.ArrivalsReplaced:
	case t.timeKind == 0 && t.format != nil && t.format.untimed:
		reshape.KeepInFlight(t.requests, 1)
		t.notef("%s records no arrivals, so requests are assumed to go one at a time; give its concurrency as --in-flight", t.format.name)
	case t.timeKind == 0:
		t.notef("the trace has no arrival times, so all arrive at once; --request-rate or --in-flight spreads them")
	case t.format != nil && t.format.client:
		if n := closedLoop(t.requests); n > 0 {
			reshape.KeepInFlight(t.requests, n)
			t.notef("requests start as earlier ones end, so this is replayed as a closed loop of %d in flight", n)
		}
	}
}

// grow makes room for the expected number of requests, but for a great many only
// once the first of them have proved to be sound.
func (t *table) grow(expected int) {
	const trial = 1 << 16
	room := max(expected, len(t.requests)+len(t.requests)/4+1)
	if len(t.requests) == 0 {
		room = min(room, trial)
	}
	t.requests = append(make([]model.Request, 0, room), t.requests...)
}

func errTooMany() error {
	return errors.New(textfile.TooManyRequests("take a part with --first or --window"))
}
