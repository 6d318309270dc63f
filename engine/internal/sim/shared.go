package sim

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"batchscope/internal/config/settings"
	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// Shared is all that the States of one run have in common: its requests, its
// commands and its history.
type Shared struct {
	History
	// Source is the scenario without its commands.
	Source  model.Scenario
	Roster  model.Roster
	Notices []string

	// lean says that no history is kept; see DiscardHistory.
	lean     bool
	config   *model.Config
	start    *State               // nil once something is forgotten
	entries  Log[entry]           // by Ref, from Roster.First
	earlier  map[model.Ref]*entry // of Roster.Earlier
	ids      idIndex
	trie     prefix.Trie
	marks    marks
	commands Log[command] // by time
	issued   int          // counts the commands ever added

	// The scenario's requests arrive by the clock, through the gate that keeps
	// a number in flight, or after others. The first two are sorted by time.
	timed      refList
	gated      []model.Ref
	dependents map[model.Ref][]model.Ref

	logSource
}

// entry finds a request's record.
type entry struct {
	// ended counts the requests that had ended once it did; 0 until then.
	ended uint32
}

// NewShared checks a scenario and interns its requests. It keeps s.Requests.
func NewShared(s *model.Scenario) (*Shared, error) {
	config, notices, err := settings.Resolve(s.Settings)
	if err != nil {
		return nil, err
	}
	if len(s.Requests) > model.MaxRequests {
		return nil, fmt.Errorf("%d requests are more than the limit of %d", len(s.Requests), model.MaxRequests)
	}
	w := &Shared{Source: *s, Notices: notices, config: &config, ids: newIDIndex(s.Requests)}
	w.Source.Commands, w.log = nil, playable(s, &config)
	w.Roster.Requests = make([]*model.Request, 0, len(s.Requests))
	w.entries.items = make([]entry, 0, len(s.Requests))
	for i := range s.Requests {
		if err := w.check(&s.Requests[i]); err != nil {
			return nil, err
		}
		w.enrol(&s.Requests[i])
	}
	if err := w.planArrivals(); err != nil {
		return nil, err
	}
	err = w.loadCommands(s.Commands)
	if len(s.Requests) > manyRequests {
		w.ids.slots = nil
	}
	return w, err
}

func (w *Shared) check(r *model.Request) error {
	if _, taken := w.Lookup(r.ID); taken {
		return fmt.Errorf("two requests have the id %q; ids must differ", r.ID)
	}
	if err := checkRequest(r); err != nil {
		return fmt.Errorf("request %q: %w", r.ID, err)
	}
	return nil
}

func checkRequest(r *model.Request) error {
	for _, tokens := range []model.Tokens{r.Prompt, r.Output} {
		for i := range tokens {
			if run := &tokens[i]; run.Len < 0 || run.IDs != nil && len(run.IDs) != int(run.Len) {
				return errors.New("a run of its tokens has the wrong length")
			}
		}
	}
	switch {
	case r.ArrivalUS < 0 || r.DelayUS < 0:
		return errors.New("its arrival and its delay cannot be negative")
	case r.MaxNewTokens < 0:
		return errors.New("its output limit cannot be negative")
	case r.Prompt.Len() > model.MaxTokens || r.OutputLen() > model.MaxTokens:
		return fmt.Errorf("a prompt or an output may have at most %d tokens", model.MaxTokens)
	}
	return nil
}

func (w *Shared) enrol(r *model.Request) model.Ref {
	ref := model.Ref(w.entries.End())
	w.Roster.Requests = append(w.Roster.Requests, r)
	w.entries.items, w.marks = append(w.entries.items, entry{}), w.marks.with(ref, w.trie.Add(r))
	if r.ID != "" {
		w.ids.add(r.ID, ref)
	}
	return ref
}

// entry returns nil for a request that is forgotten.
func (w *Shared) entry(ref model.Ref) *entry {
	if ref < w.Roster.First {
		return w.earlier[ref]
	}
	return w.entries.at(int(ref))
}

// Requests yields the requests that are not forgotten, in no fixed order.
func (w *Shared) Requests() iter.Seq2[model.Ref, *model.Request] {
	return func(yield func(model.Ref, *model.Request) bool) {
		for ref, r := range w.Roster.Earlier {
			if !yield(ref, r) {
				return
			}
		}
		for i, r := range w.Roster.Requests {
			if !yield(w.Roster.First+model.Ref(i), r) {
				return
			}
		}
	}
}

// Lookup finds a request by its id.
func (w *Shared) Lookup(id string) (model.Ref, bool) {
	if ref, ok := w.ids.find(id); ok && w.Roster.Get(ref) != nil {
		return ref, true
	}
	return model.Nobody, false
}

// NextRef returns the Ref that the next submitted request gets.
func (w *Shared) NextRef() model.Ref { return model.Ref(w.entries.End()) }

// Path returns a request's interned tokens. Paths are not kept, so each call walks the trie.
func (w *Shared) Path(ref model.Ref) prefix.Path {
	return w.trie.Path(w.Roster.Get(ref), w.marks.of(ref))
}

// Known returns the path of as much of a request as others share.
func (w *Shared) Known(r *model.Request) prefix.Path { return w.trie.Known(r) }

// Prefixes returns the number of interned branches that a request could join.
func (w *Shared) Prefixes() int { return w.trie.Size() }

func (w *Shared) planArrivals() error {
	w.dependents = map[model.Ref][]model.Ref{}
	timed := make([]model.Ref, 0, len(w.Roster.Requests))
	for i, r := range w.Roster.Requests {
		ref := model.Ref(i)
		switch {
		case len(r.After) > 0:
			for _, id := range r.After {
				first, ok := w.Lookup(id)
				if !ok {
					return fmt.Errorf("request %q waits for %q, which is not among the requests", r.ID, id)
				}
				w.dependents[first] = append(w.dependents[first], ref)
			}
		case r.MaxInFlight > 0:
			w.gated = append(w.gated, ref)
		default:
			timed = append(timed, ref)
		}
	}
	byTime := func(a, b model.Ref) int {
		return cmp.Or(cmp.Compare(w.Roster.Requests[a].ArrivalUS, w.Roster.Requests[b].ArrivalUS), cmp.Compare(a, b))
	}
	slices.SortFunc(timed, byTime)
	slices.SortFunc(w.gated, byTime)
	w.timed = newRefList(timed)
	return w.checkNoCircle(timed)
}

// refList is a list of different requests. One that counts up from 0, as a trace's arrivals do, takes no memory.
type refList struct {
	refs []model.Ref
	len  int
}

func newRefList(refs []model.Ref) refList {
	if n := len(refs); n == 0 || int(refs[n-1]) == n-1 && slices.IsSorted(refs) {
		return refList{len: n}
	}
	return refList{refs, len(refs)}
}

func (l *refList) at(i int) model.Ref {
	if l.refs == nil {
		return model.Ref(i)
	}
	return l.refs[i]
}

// checkNoCircle refuses requests that could never arrive because they wait for each other.
func (w *Shared) checkNoCircle(timed []model.Ref) error {
	if len(w.dependents) == 0 {
		return nil
	}
	met := make([]int, len(w.Roster.Requests))
	for reached := slices.Concat(timed, w.gated); len(reached) > 0; reached = reached[1:] {
		for _, next := range w.dependents[reached[0]] {
			if met[next]++; met[next] == len(w.Roster.Requests[next].After) {
				reached = append(reached, next)
			}
		}
	}
	for i, r := range w.Roster.Requests {
		if met[i] < len(r.After) {
			return fmt.Errorf("request %q could never arrive: the requests that it waits for wait for each other", r.ID)
		}
	}
	return nil
}

// Truncate drops the history after c, because the future has changed.
func (w *Shared) Truncate(c *State) {
	for i := 0; w.lean && i < len(w.entries.items); i++ {
		if e := &w.entries.items[i]; int(e.ended) > c.LogLengths.Ended {
			e.ended = 0
		}
	}
	var r model.Result
	for i := c.LogLengths.Ended; i < w.ended.end; i++ {
		w.ended.read(i, &r)
		w.entry(r.Ref).ended = 0
	}
	w.truncate(c.LogLengths)
}

// keepResult adds the record of a request that has just ended to the history, unless a replay already has.
func (c *State) keepResult(r *model.Result) {
	c.LogLengths.Ended++
	c.Shared.entry(r.Ref).ended = uint32(c.LogLengths.Ended)
	if c.Shared.lean {
		stale := 0
		for stale < len(c.justEnded) && c.justEnded[stale].EndStep < c.Steps-1 {
			stale++
		}
		c.justEnded = append(slices.Delete(c.justEnded, 0, stale), *r)
	} else if c.LogLengths.Ended > c.Shared.ended.end {
		c.Shared.ended.append(r)
	}
}

// DiscardHistory, before the first step, makes the run keep a request's record only for the step that ends it and the next.
func (w *Shared) DiscardHistory() {
	w.lean, w.Preemptions.discards, w.Spikes.discards = true, true, true
	w.ids.slots = nil
}
