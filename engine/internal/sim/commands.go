package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"

	"batchscope/engine/internal/sched"
	"batchscope/internal/config/settings"
	"batchscope/model"
)

type command struct {
	model.Command
	ref model.Ref // of a Submit or a Cancel
	// number orders commands as they were issued.
	number int
	// implied marks the cancel of a request's own CancelAtUS.
	implied bool
}

func byTime(a, b command) int { return cmp.Compare(a.AtUS, b.AtUS) }

func (w *Shared) loadCommands(commands []model.Command) error {
	var all []command
	for i, r := range w.Roster.Requests {
		all = appendImplied(all, model.Ref(i), r, 0)
	}
	// A cancel may be listed before the submit of its target.
	if err := w.checkCommands(commands); err != nil {
		return err
	}
	all = w.bind(all, commands)
	slices.SortStableFunc(all, byTime)
	w.commands.items = all

	named, config := w.Source.Settings, w.config
	for _, c := range all {
		if c.Kind != model.Set {
			continue
		}
		var err error
		if named, config, err = Changed(named, config, c.Settings); err != nil {
			w.Notices = append(w.Notices, fmt.Sprintf("the change of settings at %d us is left out: %v", c.AtUS, err))
		}
	}
	return nil
}

func appendImplied(all []command, ref model.Ref, r *model.Request, earliestUS int64) []command {
	if r.CancelAtUS == nil {
		return all
	}
	cancel := model.Command{AtUS: max(*r.CancelAtUS, earliestUS), Kind: model.Cancel}
	return append(all, command{Command: cancel, ref: ref, implied: true})
}

// checkCommands finds every fault that bind would meet, so that a batch is
// added whole or not at all.
func (w *Shared) checkCommands(commands []model.Command) error {
	submitted := map[string]bool{}
	for _, c := range commands {
		if c.Kind != model.Submit {
			continue
		}
		if c.Request == nil {
			return errors.New("a submit command has no request")
		}
		if err := w.check(c.Request); err != nil {
			return err
		}
		if id := c.Request.ID; submitted[id] && id != "" {
			return fmt.Errorf("two requests have the id %q; ids must differ", id)
		}
		submitted[c.Request.ID] = true
	}
	for _, c := range commands {
		_, known := w.Lookup(c.Target)
		switch {
		case c.AtUS < 0:
			return fmt.Errorf("a command is dated %d us, before the run starts", c.AtUS)
		case c.Kind < model.Submit || c.Kind > model.Set:
			return fmt.Errorf("there is no command of kind %d", c.Kind)
		case c.Kind == model.Cancel && !known && (c.Target == "" || !submitted[c.Target]):
			return fmt.Errorf("cannot cancel %q: no request has that id", c.Target)
		}
		for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
			if _, err := settings.Find(key); err != nil {
				return err
			}
		}
	}
	return nil
}

// bind enrols the requests of checked commands and appends the commands to all.
func (w *Shared) bind(all []command, commands []model.Command) []command {
	from := len(all)
	for _, c := range commands {
		w.issued++
		if c.Kind != model.Submit {
			all = append(all, command{Command: c, number: w.issued})
			continue
		}
		r := *c.Request
		r.ArrivalUS, c.Request = c.AtUS, &r
		for n := int(w.NextRef()) + 1; r.ID == ""; n++ {
			if _, taken := w.Lookup(fmt.Sprint("added-", n)); !taken {
				r.ID = fmt.Sprint("added-", n)
			}
		}
		ref := w.enrol(&r)
		all = appendImplied(append(all, command{Command: c, ref: ref, number: w.issued}), ref, &r, c.AtUS)
	}
	for i := from; i < len(all); i++ {
		if c := &all[i]; c.Kind == model.Cancel && !c.implied {
			c.ref, _ = w.Lookup(c.Target)
		}
	}
	return all
}

// Issued returns how many commands have been added, which Commands and Withdraw count by.
func (w *Shared) Issued() int { return w.issued }

// Add adds commands at a time that no State in use has reached, or none if one is faulty.
func (w *Shared) Add(atUS int64, commands []model.Command) error {
	commands = slices.Clone(commands)
	for i := range commands {
		commands[i].AtUS = atUS
	}
	if err := w.checkCommands(commands); err != nil {
		return err
	}
	added, old := w.bind(nil, commands), w.commands.items
	at := sort.Search(len(old), func(i int) bool { return old[i].AtUS > atUS })
	w.commands.items = append(old, added...)
	// Those of one time stay in the order that they were issued, as a replay has them.
	slices.SortStableFunc(w.commands.items[at:], byTime)
	return nil
}

// Withdraw removes the commands issued after the first keep, which no State in
// use has reached, with the requests that they submitted.
func (w *Shared) Withdraw(keep int) {
	first := w.NextRef()
	for _, c := range w.commands.items {
		if c.number > keep && c.Kind == model.Submit {
			first = min(first, c.ref)
			delete(w.ids.submitted, c.Request.ID)
		}
	}
	w.commands.items = slices.DeleteFunc(w.commands.items, func(c command) bool {
		return c.number > keep || c.implied && c.ref >= first
	})
	w.issued = keep
	if first == w.NextRef() {
		return
	}
	w.trie.Rewind(w.marks.of(first))
	w.marks = w.marks.before(first)
	w.entries.truncate(int(first))
	// Snapshots share the roster, so its end must not be written again.
	w.Roster.Requests = slices.Clip(w.Roster.Requests[:first-w.Roster.First])
}

// Commands returns the commands that are kept, as they were issued.
func (w *Shared) Commands() []model.Command {
	own := slices.DeleteFunc(slices.Clone(w.commands.items), func(c command) bool { return c.implied })
	slices.SortFunc(own, func(a, b command) int { return cmp.Compare(a.number, b.number) })
	var out []model.Command
	for _, c := range own {
		out = append(out, c.Command)
	}
	return out
}

// ErrNeedsReplay says that a run in progress could not survive a change of settings.
var ErrNeedsReplay = errors.New("the engine, its admission rule, pool, length limit, timing and layout are fixed " +
	"once requests hold memory, and chunking cannot be turned off")

// Changed applies changes to the settings of a run in progress. On an error it
// returns them as they were.
func Changed(named model.Settings, config *model.Config, changes model.Settings) (model.Settings, *model.Config, error) {
	merged, err := settings.Merge(named, changes)
	if err != nil {
		return named, config, err
	}
	resolved, _, err := settings.Resolve(merged)
	if err != nil {
		return named, config, err
	}
	if settings.NeedsReplay(config, &resolved) {
		return named, config, ErrNeedsReplay
	}
	settings.KeepPool(config, &resolved)
	return merged, &resolved, nil
}

// future returns the commands that the State has yet to apply.
func (c *State) future() []command {
	log := &c.Shared.commands
	return log.items[c.nextCommand-log.first:]
}

func (c *State) apply(cmd *command) {
	switch cmd.Kind {
	case model.Submit:
		c.accept(cmd.ref)
	case model.Cancel:
		c.cancel(cmd.ref)
	case model.Flush:
		for _, r := range c.Ranks {
			c.send(r, order{kind: flush})
		}
	case model.Set:
		// A change that does not apply has had its notice.
		c.Settings, c.Config, _ = Changed(c.Settings, c.Config, cmd.Settings)
		for _, r := range c.Ranks {
			c.wake(r)
		}
	}
}

func (c *State) cancel(ref model.Ref) {
	s := c.live.Own(ref)
	if s == nil {
		if !c.HasEnded(ref) {
			c.cancelOnArrival[ref] = true
		}
		return
	}
	for _, side := range []*sched.Seq{s, s.Peer} {
		if side == nil || side.Cancelling {
			continue
		}
		side.Cancelling = true
		if side.Stage != sched.Unrouted && side.Stage != sched.Gone {
			c.send(c.Ranks[side.Cluster.Rank], order{cancel, side})
		}
	}
}

// Pending is what the commands that are due now, but not yet applied, will do.
type Pending struct {
	Settings   model.Settings
	Config     *model.Config
	Submitted  []model.Ref
	Cancelling map[model.Ref]bool
}

// Pending looks at the commands dated up to untilUS.
func (c *State) Pending(untilUS int64) Pending {
	p := Pending{Settings: c.Settings, Config: c.Config, Cancelling: map[model.Ref]bool{}}
	for _, cmd := range c.future() {
		if cmd.AtUS > untilUS {
			break
		}
		switch cmd.Kind {
		case model.Submit:
			p.Submitted = append(p.Submitted, cmd.ref)
		case model.Cancel:
			p.Cancelling[cmd.ref] = true
		case model.Set:
			p.Settings, p.Config, _ = Changed(p.Settings, p.Config, cmd.Settings)
		}
	}
	return p
}
