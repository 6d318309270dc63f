package trace

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/files/textfile"
	"batchscope/model"
)

// untimed is the arrival of a row that has no time of its own.
const untimed = math.MinInt64

// eachUsable visits the rows that stand for a request, with their arrivals.
func (t *table) eachUsable(skipped *textfile.Skipped, visit func(r *row, at int64) error) error {
	t.above = sums{}
	return t.rows.each(func(r *row) error {
		at, why, err := t.screen(r)
		if err == nil && why != "" {
			skipped.Add(r.line, why)
		} else if err == nil {
			err = visit(r, at)
		}
		if err != nil {
			return textfile.Errorf(r.line, "%v", err)
		}
		return nil
	})
}

// screen returns a row's arrival, or why the row is to be skipped.
func (t *table) screen(r *row) (at int64, skip string, err error) {
	switch {
	case r.aside != "":
		return 0, r.aside, nil
	case r.totalLabel && t.isTotal(r):
		return 0, totalAside, nil
	case r.says(failure):
		return 0, "an error", nil
	case r.says(responseCached):
		return 0, "a reply from the gateway's own cache", nil
	}
	if t.isBare && t.screenBare(r) {
		at, err = t.arrivalUS(r, r.arrival())
		return at, "", err
	}
	t.sortText(r, prompt, promptText)
	t.sortText(r, output, outputText)
	if skip, err = t.screenSide(r, "prompt", prompt, promptText, messages, hashes); skip != "" || err != nil {
		return 0, skip, err
	}
	if skip, err = t.screenSide(r, "output", output, outputText, outputIDs, limit); skip != "" || err != nil {
		return 0, skip, err
	}
	t.above.add(r)
	when := r.arrival()
	switch l := t.layout; {
	case !isBlank(when.text):
		at, err = t.arrivalUS(r, when)
		return r.startUS + at, "", err
	case l[arrival] == nil && l[date] == nil, t.isTurn(r), r.has(waitFor):
		return untimed, "", nil
	case when.column == nil:
		return 0, "", errors.New("this row has no arrival time, though the first has; add it or remove the row")
	}
	return 0, "no arrival time", nil
}

// screenBare is screen for the usual row of a bare table: a time and two plain numbers.
func (t *table) screenBare(r *row) bool {
	in, plainIn := smallNumber(r.cells[prompt].text)
	out, plainOut := smallNumber(r.cells[output].text)
	if !plainIn || !plainOut || min(in, out) == 0 || max(in, out) > model.MaxTokens || isBlank(r.cells[arrival].text) {
		return false
	}
	r.lengths[prompt], r.lengths[output] = in, out
	t.above.add(r)
	return true
}

// sums adds up the lengths of rows.
type sums struct{ rows, prompt, output int }

func (s *sums) add(r *row) {
	s.rows, s.prompt, s.output = s.rows+1, s.prompt+r.lengths[prompt], s.output+r.lengths[output]
}

// isTotal reports whether a row's lengths are the sums or the means of those above it.
func (t *table) isTotal(r *row) bool {
	matches := func(length role, sum int) bool {
		text, _ := t.plain(r.cells[length].text)
		x, err := strconv.ParseFloat(text, 64)
		return err != nil || x == float64(sum) || math.Abs(x-float64(sum)/float64(t.above.rows)) <= 0.5
	}
	return t.above.rows > 1 && t.above.prompt+t.above.output > 0 && matches(prompt, t.above.prompt) && matches(output, t.above.output)
}

// says reports whether a column such as "error" or "status" says that its thing happened.
func (r *row) says(role role) bool {
	noes := []string{"false", "f", "0", "{}", "ok", "success", "completed", "200"}
	return r.has(role) && !slices.Contains(noes, strings.ToLower(r.cells[role].text))
}

// screenSide says why a row has no usable prompt or output, which is given as a
// length or in one of some other ways.
func (t *table) screenSide(r *row, what string, length role, others ...role) (skip string, err error) {
	r.lengths[length] = 0
	if c := r.cells[length]; r.has(length) {
		if c.text[0] == '[' {
			return "", nil
		}
		if r.lengths[length], err = t.tokens(c); err != nil || r.lengths[length] > 0 {
			return "", err
		}
		return "no " + what + " tokens, as when a request failed", nil
	}
	switch {
	case slices.ContainsFunc(others, r.has):
		return "", nil
	case t.format != nil, r.cells[length].column != nil,
		slices.ContainsFunc(others, func(other role) bool { return r.cells[other].column != nil }):
		return "no " + what + " length", nil
	}
	return "", fmt.Errorf("this row has no %s length; add it or remove the row", what)
}

func (r *row) has(role role) bool {
	text := r.cells[role].text
	return text != "" && (role == promptText || role == outputText || !isBlank(text))
}

// sortText moves a cell to its text role if its column, named just "prompt" or
// the like, held something other than a number when it was first seen.
func (t *table) sortText(r *row, length, text role) {
	c := r.cells[length]
	if c.column == nil || !c.column.mayBeText || c.text == "" {
		return
	}
	if t.holdsText[length] == nil && !isBlank(c.text) {
		t.holdsText[length] = new(strings.Trim(c.text, "0123456789.,'[] -") != "")
	}
	if holds := t.holdsText[length]; holds != nil && *holds {
		r.cells[text], r.cells[length] = c, cell{}
	}
}
