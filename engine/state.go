package engine

import (
	"errors"
	"slices"

	"batchscope/engine/internal/sim"
	"batchscope/model"
)

// state answers the questions that every kind of run can be asked about the
// moment that it stands at.
type state struct {
	core *sim.State
	// recent is nil if only each rank's last step is kept.
	recent *ring
	// presentUS is the time of the latest command given at this moment.
	presentUS int64
	// listed saves going through every ended request for each snapshot.
	listed *endedRows
}

// Err returns the error that ended the run, such as a timing provider's.
func (s *state) Err() error { return s.core.Err }

// Position returns the index of the last step, or [model.Never] before the first.
func (s *state) Position() int { return s.core.Steps - 1 }

// NowUS returns the simulated time.
func (s *state) NowUS() int64 { return s.core.NowUS }

// Ended reports whether no step can follow without a new command.
func (s *state) Ended() bool { return s.core.Ended() }

func (s *state) pending() sim.Pending {
	return s.core.Pending(max(s.core.StampUS(), s.presentUS))
}

// Config returns the settings that the next step runs under.
func (s *state) Config() model.Config { return *s.pending().Config }

// Notices tells what was adjusted or left out to make the scenario run.
func (s *state) Notices() []string { return slices.Clone(s.core.Shared.Notices) }

// Roster returns the requests of the whole run.
func (s *state) Roster() model.Roster {
	roster := s.core.Shared.Roster
	roster.Requests = slices.Clip(roster.Requests)
	return roster
}

// Lookup finds a request by its id.
func (s *state) Lookup(id string) (model.Ref, bool) { return s.core.Shared.Lookup(id) }

// Totals returns the counts so far.
func (s *state) Totals() model.Totals { return s.core.Totals() }

// Ranks returns the figures of every rank.
func (s *state) Ranks() []model.Rank {
	ranks := make([]model.Rank, len(s.core.Ranks))
	for i, r := range s.core.Ranks {
		ranks[i] = s.core.Glance(r)
	}
	return ranks
}

// Queue returns a rank's queue as its last planning left it, head first.
func (s *state) Queue(rank int) []model.Ref {
	waiting := s.core.Ranks[rank].Waiting()
	refs := make([]model.Ref, len(waiting))
	for i, seq := range waiting {
		refs[i] = seq.Ref
	}
	return refs
}

// ListQueues makes every step that is planned from now on fill in its Queue.
func (e *Engine) ListQueues() { e.core.ListsQueues = true }

// Results returns the requests that have ended, in that order, skipping the first from.
func (s *state) Results(from int) []model.Result {
	first, end := s.core.KeptResults()
	results := make([]model.Result, 0, max(end-max(from, first), 0))
	for r := range s.core.Results(from) {
		results = append(results, *r)
	}
	return results
}

// Result returns a request's record so far. Unlike Status, it does not search the queue for its place.
func (s *state) Result(ref model.Ref) model.Result { return s.core.Result(ref) }

// Status describes a request.
func (s *state) Status(ref model.Ref) model.Status { return s.core.Status(ref) }

// Check says why a request would be rejected on arrival, or returns nil.
func (s *state) Check(r *model.Request) error {
	if why := s.core.Refusal(r); why != "" {
		return errors.New(why)
	}
	return nil
}

// Reusable returns how many tokens of a prompt a rank's cache would serve now.
func (s *state) Reusable(rank int, prompt model.Tokens, salt string) int {
	r := s.rank(rank)
	path := s.core.Shared.Known(&model.Request{Prompt: prompt, CacheSalt: salt})
	return len(r.Match(path, prompt.Len())) * s.core.Config.For(r.Role).BlockSize
}

// rank returns a rank, or the first if there is no such rank: a change of
// settings may have removed the one that the screen was showing.
func (s *state) rank(index int) *sim.Rank {
	if index < 0 || index >= len(s.core.Ranks) {
		index = 0
	}
	return s.core.Ranks[index]
}

// Scenario returns the source with every command given since, which replays to
// the same decisions.
func (s *state) Scenario() *model.Scenario {
	scenario := s.core.Shared.Source
	scenario.Commands = s.core.Shared.Commands()
	return &scenario
}

// checkChanges makes sure that the run survives every Set among the commands.
func (s *state) checkChanges(atUS int64, commands []model.Command) error {
	if !slices.ContainsFunc(commands, func(c model.Command) bool { return c.Kind == model.Set }) {
		return nil
	}
	pending := s.core.Pending(atUS)
	named, config := pending.Settings, pending.Config
	for _, c := range commands {
		if c.Kind != model.Set {
			continue
		}
		var err error
		if named, config, err = sim.Changed(named, config, c.Settings); err != nil {
			return err
		}
	}
	return nil
}

func (s *state) add(atUS int64, commands []model.Command) error {
	if s.Origin() == model.FromServer {
		return errors.New("a real server's log takes no commands; run the scenario's Twin")
	}
	if err := s.checkChanges(atUS, commands); err != nil {
		return err
	}
	if err := s.core.Shared.Add(atUS, commands); err != nil {
		return err
	}
	s.presentUS = atUS
	return nil
}
