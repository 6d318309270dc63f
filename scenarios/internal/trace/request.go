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
	"batchscope/scenarios/internal/tokenruns"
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

// add makes a row's request.
func (t *table) add(r *row, at int64) (err error) {
	n := len(t.requests)
	t.requests = t.requests[:n+1]
	req := &t.requests[n]
	if req.ArrivalUS = at; t.isBare && at != untimed && r.lengths[prompt] > 0 && r.lengths[output] > 0 {
		req.ID, req.Prompt, req.MaxNewTokens = t.labels.number(r.number), t.lengths.Unique(r.lengths[prompt]), r.lengths[output]
		return nil
	}
	req.Class, req.CacheSalt, req.Conversation = t.label(r, class), t.label(r, salt), t.label(r, conversation)
	if req.ID = t.label(r, id); req.ID == "" {
		req.ID = t.labels.number(r.number)
	}
	if r.has(id) || t.ids.InUse() {
		req.ID = t.ids.Unique(req.ID, t.requests[:n])
	}
	if err := t.readPrompt(r, req); err != nil {
		return err
	}
	if err := t.readOutput(r, req); err != nil {
		return err
	}
	if c := r.cells[priority]; r.has(priority) {
		if req.Priority, err = t.whole(c.text); err != nil {
			return c.fault(err)
		}
	}
	if t.layout.hasLatencies() {
		if req.Measured, err = t.measure(r, req); err != nil {
			return err
		}
	}
	if name := r.cells[modelName].text; name != "" && len(t.models) < 2 && !slices.Contains(t.models, name) {
		t.models = append(t.models, strings.Clone(name))
	}
	if err := t.noteLinks(r, req); err != nil {
		return err
	}
	t.shares = t.shares || !req.Prompt.CountOnly()
	return nil
}

func (t *table) label(r *row, role role) string {
	if !r.has(role) {
		return ""
	}
	return t.labels.keep(r.cells[role].text)
}

func (t *table) readPrompt(r *row, req *model.Request) (err error) {
	switch c, length := r.cells[prompt], r.lengths[prompt]; {
	case length == 0 && r.has(prompt):
		req.Prompt, err = listed(c)
	case r.has(hashes):
		req.Prompt, err = t.hashed(r, length)
	case length > 0:
		req.Prompt = t.lengths.Unique(length)
	case r.has(messages):
		req.Prompt, err = tokenruns.Messages(r.cells[messages].text)
		req.IsText = true
	default:
		req.Prompt, err = tokenruns.Text(r.cells[promptText].text, "the prompt")
		req.IsText = true
	}
	return err
}

func (t *table) readOutput(r *row, req *model.Request) (err error) {
	switch c := r.cells[output]; {
	case r.has(output) && c.text[0] == '[':
		req.Output, err = listed(c)
	case r.has(output):
		req.MaxNewTokens = r.lengths[output]
	case r.has(outputText):
		req.Output, err = tokenruns.Text(r.cells[outputText].text, "the output")
	}
	if err == nil && r.has(outputIDs) {
		req.Output, err = listed(r.cells[outputIDs])
		if n := req.Output.Len(); err == nil && req.MaxNewTokens != 0 && n != req.MaxNewTokens {
			err = fmt.Errorf("%s lists %d tokens, but the output length is %d; make them agree",
				r.cells[outputIDs].column.name, n, req.MaxNewTokens)
		}
	}
	req.MaxNewTokens = max(req.MaxNewTokens, req.Output.Len())
	if err != nil || !r.has(limit) {
		return err
	}
	declared, err := t.tokens(r.cells[limit])
	if declared > req.MaxNewTokens {
		if req.Output == nil && req.MaxNewTokens > 0 {
			req.Output = t.lengths.Unique(req.MaxNewTokens)
		}
		req.MaxNewTokens = declared
	}
	return err
}

func listed(c cell) (model.Tokens, error) {
	ids := make([]int32, 0, min(strings.Count(c.text, ",")+1, model.MaxTokens))
	for item, rest := nextItem(c.text); item != ""; item, rest = nextItem(rest) {
		n, err := strconv.ParseInt(withoutZeroDecimals(item), 10, 32)
		if err != nil {
			return nil, fmt.Errorf("%s holds %s, which is not a 32-bit token id; mend or remove the row", c.column.name, textfile.Quote(item))
		}
		if len(ids) == model.MaxTokens {
			return nil, errors.New(textfile.TooManyTokens(c.column.name))
		}
		ids = append(ids, int32(n))
	}
	return model.Listed(ids), nil
}

// labels keeps the ids and classes of a trace in a few long strings, which costs
// less time and memory than a string for each.
type labels struct {
	chunk *strings.Builder
}

const labelChunkBytes = 16 << 10

func (l *labels) keep(s string) string {
	if l.chunk == nil || l.chunk.Cap()-l.chunk.Len() < len(s) {
		l.chunk = &strings.Builder{}
		l.chunk.Grow(max(labelChunkBytes, len(s)))
	}
	l.chunk.WriteString(s)
	return l.chunk.String()[l.chunk.Len()-len(s):]
}

func (l *labels) number(n int) string {
	var digits [20]byte
	return l.keep(string(strconv.AppendInt(digits[:0], int64(n), 10)))
}
