package trace

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/reshape"
)

// Turns says what the row of a session's later turn holds.
type Turns uint8

// The readings. The zero value reads as WholeTurns, and says so.
const (
	WholeTurns Turns = iota + 1 // the whole prompt
	DeltaTurns                  // what is added to the earlier prompts and outputs
)

// link is a request that may wait for others.
type link struct {
	request, line int
	session       string
	hasDelay      bool
}

// hasTurns reports whether, under these columns, a session's rows wait for each other.
// In the log of a real service, such as BurstGPT, a session is only a label.
func (t *table) hasTurns(session, delay *column) bool {
	return session != nil && (t.isMooncake || delay != nil || t.opts.Turns != 0 || session.rank == namedRank)
}

// isTurn reports whether a row waits for the turn before it in its session.
func (t *table) isTurn(r *row) bool {
	return r.has(session) && t.hasTurns(r.cells[session].column, r.cells[delay].column)
}

// noteLinks reads what the row of the newest request says about other rows.
func (t *table) noteLinks(r *row, req *model.Request) error {
	if r.has(parent) {
		root, ok := t.rootOf[r.cells[parent].text]
		if !ok {
			root = req.ID
		}
		req.Conversation, t.rootOf[req.ID] = root, root
	}
	l := link{request: len(t.requests) - 1, line: r.line, hasDelay: r.has(delay)}
	if r.has(session) {
		if req.Conversation = t.label(r, session); t.isTurn(r) {
			l.session = req.Conversation
		}
	}
	if r.has(waitFor) {
		req.After = idsIn(r.cells[waitFor].text)
		if err := t.budget.Spend(len(req.After)); err != nil {
			return err
		}
	}
	if l.session == "" && req.After == nil {
		if req.ArrivalUS == untimed {
			t.links = append(t.links, l)
		}
		return nil
	}
	for _, role := range []role{delay, toolWait} {
		if c := r.cells[role]; r.has(role) {
			us, err := t.micros(c, unitOfPauses)
			if err == nil && us < 0 {
				err = errors.New("is negative; mend or remove the row")
			}
			if err != nil {
				return c.fault(err)
			}
			req.DelayUS += us
		}
	}
	t.links = append(t.links, l)
	return nil
}

func idsIn(list string) []string {
	if !strings.HasPrefix(list, "[") {
		return []string{strings.Clone(list)}
	}
	var ids []string
	gjson.Parse(list).ForEach(func(_, id gjson.Result) bool {
		ids = append(ids, strings.Clone(id.String()))
		return len(ids) <= model.MaxRequests
	})
	return ids
}

// link makes later turns wait for earlier ones, and gives every request a time.
func (t *table) link() error {
	if len(t.links) == 0 {
		return nil
	}
	if err := t.checkWaits(); err != nil {
		return err
	}
	sessions := map[string][]link{}
	var names []string
	for _, l := range t.links {
		if l.session != "" && t.requests[l.request].After == nil {
			if sessions[l.session] = append(sessions[l.session], l); len(sessions[l.session]) == 1 {
				names = append(names, l.session)
			}
		}
	}
	laterTurns := 0
	for _, name := range names {
		if err := t.chain(sessions[name]); err != nil {
			return err
		}
		laterTurns += len(sessions[name]) - 1
	}
	if laterTurns > 0 && t.opts.Turns == 0 {
		t.notices = append(t.notices, "reading "+textfile.Count(laterTurns, "later turn")+
			" of sessions as whole prompts; --session-turns delta adds each to the turns before it instead")
	}
	start := int64(reshape.LatestUS)
	for i := range t.requests {
		if r := &t.requests[i]; r.ArrivalUS != untimed && r.After == nil {
			start = min(start, r.ArrivalUS)
		}
	}
	undated := 0
	for _, l := range t.links {
		r := &t.requests[l.request]
		if r.ArrivalUS == untimed && r.After == nil {
			undated++
		}
		if r.ArrivalUS == untimed || r.After != nil {
			r.ArrivalUS = start
		}
	}
	if undated > 0 && t.timeKind != 0 && !t.opts.ArrivalsReplaced {
		t.notef("starting %s without an arrival time at time 0", textfile.Count(undated, "session"))
	}
	return t.followParents()
}

// chain links the turns of one session.
func (t *table) chain(turns []link) error {
	at := func(l link) int64 { return t.requests[l.request].ArrivalUS }
	if !slices.ContainsFunc(turns, func(l link) bool { return at(l) == untimed }) {
		slices.SortStableFunc(turns, func(a, b link) int { return cmp.Compare(at(a), at(b)) })
	}
	if t.requests[turns[0].request].DelayUS != 0 {
		return textfile.Errorf(turns[0].line, "the first turn of session %s has a delay, with no turn to follow; remove it, "+
			"or give a timestamp",
			textfile.Quote(turns[0].session))
	}
	for i, l := range turns[1:] {
		r, before := &t.requests[l.request], &t.requests[turns[i].request]
		if r.After = []string{before.ID}; !l.hasDelay && r.ArrivalUS != untimed && before.ArrivalUS != untimed {
			if r.DelayUS += r.ArrivalUS - before.ArrivalUS; r.DelayUS < 0 {
				return textfile.Errorf(l.line, "this turn of session %s is dated before the turn above it; put them in order",
					textfile.Quote(l.session))
			}
		}
		if t.opts.Turns == DeltaTurns {
			if err := t.budget.Continue(r, before); err != nil {
				return textfile.Errorf(l.line, "%v", err)
			}
			t.shares = true
		}
	}
	return nil
}

// checkWaits refuses a wait for a request that the trace does not have.
func (t *table) checkWaits() error {
	for _, l := range t.links {
		for _, id := range t.requests[l.request].After {
			if !t.ids.Has(id) {
				return textfile.Errorf(l.line, "wait_for names %s, which is the request_id of no usable row; mend or remove it", textfile.Quote(id))
			}
		}
	}
	return nil
}

// followParents gives each waiting request the arrival of the last of those that it
// waits for, which keeps a session's turns together, and refuses circles.
func (t *table) followParents() error {
	waiting := make([]*model.Request, len(t.links))
	for i, l := range t.links {
		waiting[i] = &t.requests[l.request]
	}
	order, stuck := reshape.ParentsFirst(waiting)
	if stuck != nil {
		return textfile.Errorf(t.links[slices.Index(waiting, stuck)].line,
			"this row waits for a circle of rows that wait for each other; break the circle")
	}
	arrivals := make(map[string]int64, len(t.requests))
	for i := range t.requests {
		arrivals[t.requests[i].ID] = t.requests[i].ArrivalUS
	}
	for _, r := range order {
		for _, id := range r.After {
			r.ArrivalUS = max(r.ArrivalUS, arrivals[id])
		}
		arrivals[r.ID] = r.ArrivalUS
	}
	return nil
}
