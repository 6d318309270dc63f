// Package workloadtsv reads the reference engine's workload table.
package workloadtsv

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/files/textfile"
	"batchscope/model"
)

// Header is the table's first line.
const Header = "internal_id\trequest_id\tworkload_class\tarrival_time_us\tprompt_token_count\tprompt_tokens\tmax_new_tokens"

// Row is one request of the table.
type Row struct {
	InternalID uint64
	Request    model.Request
}

// Order sorts rows into arrival order: by time, then by internal id.
func Order(rows []Row) { slices.SortFunc(rows, Compare) }

// Compare orders two rows by arrival.
func Compare(a, b Row) int {
	return cmp.Or(cmp.Compare(a.Request.ArrivalUS, b.Request.ArrivalUS), cmp.Compare(a.InternalID, b.InternalID))
}

// Read returns the rows as they stand in the file. An error names the line.
func Read(file io.Reader) ([]Row, error) {
	// The reference runner copies an id's bytes unchanged, valid UTF-8 or not.
	text, err := textfile.Unpack(file)
	if err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: text, N: model.MaxInputBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, model.MaxDocumentBytes)
	t := table{internalIDs: map[uint64]int{}, requestIDs: map[string]int{}}
	for lines.Scan() {
		t.line++
		if err := t.add(lines.Bytes()); err != nil {
			return nil, fmt.Errorf("line %d: %w", t.line, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d: it is longer than the limit of %d MiB", t.line+1, model.MaxDocumentBytes>>20)
	case err != nil:
		return nil, err
	case limited.N == 0:
		return nil, fmt.Errorf("it is larger than the limit of %d GiB; split it", model.MaxInputBytes>>30)
	case !t.headed:
		return nil, headerError("the header is missing")
	}
	return t.rows, nil
}

func headerError(cause string) error {
	return fmt.Errorf("%s: the first line must be these names, separated by tabs: %s", cause, strings.ReplaceAll(Header, "\t", " "))
}

// CheckHeader names the first column that is not as in Header.
func CheckHeader(line string) error {
	got, want := strings.SplitN(strings.ToLower(strings.ReplaceAll(line, " ", "")), "\t", 100), strings.Split(Header, "\t")
	if slices.Equal(got, want) {
		return nil
	}
	if !slices.ContainsFunc(got, func(name string) bool { return slices.Contains(want, name) }) {
		return headerError("the header is missing")
	}
	for i, name := range got {
		if !slices.Contains(want, name) || slices.Index(got, name) < i {
			return headerError(fmt.Sprintf("the header has an extra column, %s", textfile.Quote(name)))
		}
	}
	for _, name := range want {
		if !slices.Contains(got, name) {
			return headerError("the header lacks the column " + name)
		}
	}
	return headerError("the header's columns are out of order")
}

type table struct {
	rows   []Row
	line   int
	headed bool
	// These give the line on which each id stands.
	internalIDs map[uint64]int
	requestIDs  map[string]int
}

func (t *table) add(line []byte) error {
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	if !t.headed {
		t.headed = true
		return CheckHeader(string(line))
	}
	if cells := bytes.Count(line, []byte("\t")) + 1; cells != 7 {
		return fmt.Errorf("it has %d cells, and a row has 7, separated by tabs", cells)
	}
	if len(t.rows) == model.MaxRequests {
		return fmt.Errorf("there are more requests than the limit of %d", model.MaxRequests)
	}
	row, err := parseRow(bytes.Split(line, []byte("\t")))
	if err != nil {
		return err
	}
	if first, taken := t.internalIDs[row.InternalID]; taken {
		return fmt.Errorf("internal_id %d is already used on line %d", row.InternalID, first)
	}
	if first, taken := t.requestIDs[row.Request.ID]; taken {
		return fmt.Errorf("request_id %.40q is already used on line %d", row.Request.ID, first)
	}
	t.internalIDs[row.InternalID], t.requestIDs[row.Request.ID] = t.line, t.line
	t.rows = append(t.rows, row)
	return nil
}

func parseRow(cells [][]byte) (Row, error) {
	var fault error
	number := func(name string, cell []byte, most uint64) uint64 {
		n, err := strconv.ParseUint(string(bytes.TrimSpace(cell)), 10, 64)
		if (err != nil || n > most) && fault == nil {
			fault = fmt.Errorf("%s is %.40q, and must be a whole number from 0 to %d", name, cell, most)
		}
		return n
	}
	row := Row{InternalID: number("internal_id", cells[0], math.MaxUint64)}
	r := &row.Request
	r.ID, r.Class = string(cells[1]), string(cells[2])
	r.ArrivalUS = int64(number("arrival_time_us", cells[3], math.MaxInt64))
	count := int(number("prompt_token_count", cells[4], model.MaxTokens))
	r.MaxNewTokens = int(number("max_new_tokens", cells[6], model.MaxTokens))
	switch {
	case fault != nil:
	case r.ID == "":
		fault = errors.New("request_id is empty")
	case r.Class == "":
		fault = errors.New("workload_class is empty")
	default:
		r.Prompt, fault = parsePrompt(bytes.TrimSpace(cells[5]), count)
	}
	return row, fault
}

func parsePrompt(cell []byte, count int) (model.Tokens, error) {
	if string(cell) == "-" {
		return model.Unique(count), nil
	}
	ids := make([]int32, 0, min(count, len(cell)))
	for rest, more := cell, len(cell) > 0; more; {
		var item []byte
		item, rest, more = bytes.Cut(rest, []byte(","))
		id, err := strconv.ParseInt(string(bytes.TrimSpace(item)), 10, 32)
		if err != nil {
			return nil, fmt.Errorf("item %d of prompt_tokens is %.40q, and a token is a whole number that fits in 32 bits", len(ids)+1, item)
		}
		if ids = append(ids, int32(id)); len(ids) > count {
			break
		}
	}
	if len(ids) != count {
		return nil, fmt.Errorf("prompt_token_count is %d, but prompt_tokens lists another number of tokens; "+
			"write - for a prompt known only by its count", count)
	}
	return model.Listed(ids), nil
}
