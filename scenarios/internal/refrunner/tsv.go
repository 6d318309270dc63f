package refrunner

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strings"

	"batchscope/internal/files/textfile"
	"batchscope/internal/files/workloadtsv"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
)

// headerBytes is how far into a text the header is looked for.
const headerBytes = 4096

// tsvHeader finds the table's header, and the mark between its names.
func tsvHeader(head string) (offset int, delimiter byte, found bool) {
	head = head[:min(len(head), headerBytes)]
	if !strings.Contains(strings.ToLower(head), "workload_class") {
		return 0, 0, false
	}
	at := regexp.MustCompile(`(?im)^[ "]*internal_id[ "]*([\t,;])`).FindStringSubmatchIndex(head)
	if at == nil {
		return 0, 0, false
	}
	return at[0], head[at[2]], true
}

// IsTSV reports whether a text that starts like this is the runner's workload table.
func IsTSV(head string) bool {
	_, _, found := tsvHeader(head)
	return found
}

// RefuseRearranged names what is amiss in a header that has all of the runner's
// columns, but does not start as the runner's does.
func RefuseRearranged(head string) error {
	number, wanted := 0, strings.Split(workloadtsv.Header, "\t")
	tabbed := strings.NewReplacer(",", "\t", ";", "\t", `"`, "")
	for line := range strings.Lines(head[:min(len(head), headerBytes)]) {
		number++
		if lower := strings.ToLower(line); !slices.ContainsFunc(wanted, func(name string) bool { return !strings.Contains(lower, name) }) {
			if err := workloadtsv.CheckHeader(tabbed.Replace(strings.TrimRight(line, "\r\n"))); err != nil {
				return textfile.Errorf(number, "%v", err)
			}
		}
	}
	return nil
}

// ReadTSV reads the workload table, whose first arrival becomes time 0.
func ReadTSV(in *textfile.Input) (*model.Scenario, error) {
	if err := textfile.CheckRequests(in.Rows-1, "cut the file into parts"); err != nil {
		return nil, err
	}
	table, err := asTheRunnerWrites(in)
	if err != nil {
		return nil, err
	}
	rows, err := workloadtsv.Read(table)
	if err != nil {
		return nil, err
	}
	workloadtsv.Order(rows)
	requests := make([]model.Request, len(rows))
	for i := range rows {
		requests[i] = rows[i].Request
	}
	trimLabels(requests)
	reshape.StartAtZero(requests)
	return workload(requests), nil
}

// trimLabels drops the padding around classes and ids, which workloadtsv keeps
// because the runner does. An id keeps it if nothing else sets the id apart.
func trimLabels(requests []model.Request) {
	var taken map[string]bool
	for i := range requests {
		r := &requests[i]
		r.Class = strings.TrimSpace(r.Class)
		id := strings.TrimSpace(r.ID)
		if id == r.ID || id == "" {
			continue
		}
		if taken == nil {
			taken = make(map[string]bool, len(requests))
			for j := range requests {
				taken[requests[j].ID] = true
			}
		}
		if !taken[id] {
			r.ID, taken[id] = id, true
		}
	}
}

// asTheRunnerWrites undoes what a spreadsheet does to the table: a title, quotes,
// another delimiter. Every row stays on its line.
func asTheRunnerWrites(in *textfile.Input) (io.Reader, error) {
	head := in.Head()
	offset, delimiter, _ := tsvHeader(head)
	// The runner itself quotes nothing, but its ids may have quotes in them.
	quoted := head[offset] == '"' || regexp.MustCompile(`\t"[-\d, ]+"\t`).MatchString(head)
	header, _, _ := strings.Cut(head[offset:], "\n")
	if offset == 0 && delimiter == '\t' && !quoted && !strings.HasSuffix(strings.TrimSuffix(header, "\r"), "\t") {
		return in.Reader()
	}
	title := strings.Count(head[:offset], "\n")
	if in.Size > maxResavedBytes {
		return nil, textfile.Errorf(title+1, "a table this large must be as the runner writes it: no title, no quotes, and tabs between cells")
	}
	text, err := in.Text()
	if err != nil {
		return nil, err
	}
	cells := csv.NewReader(strings.NewReader(text[offset:]))
	cells.Comma, cells.FieldsPerRecord, cells.LazyQuotes = rune(delimiter), -1, true
	var table strings.Builder
	for written := 0; ; written++ {
		record, err := cells.Read()
		if err != nil {
			// With lazy quotes and any number of cells, only the end can stop it.
			return strings.NewReader(table.String()), nil
		}
		line, _ := cells.FieldPos(0)
		for ; written < title+line-1; written++ {
			table.WriteByte('\n')
		}
		table.WriteString(strings.TrimRight(strings.Join(record, "\t"), "\t") + "\n")
	}
}

// maxResavedBytes bounds a table that goes through the csv package in memory.
const maxResavedBytes = 8 << 20
