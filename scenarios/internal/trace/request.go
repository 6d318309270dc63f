package trace

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/tokenruns"
)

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
