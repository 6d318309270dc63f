package engine

import (
	"errors"
	"slices"

	"batchscope/engine/internal/sim"
	"batchscope/internal/config/settings"
	"batchscope/model"
)

// version is a run that an action replaced, and where it was being shown.
type version struct {
	scenario *model.Scenario
	step     int
	pastEnd  bool
}

// maxUndo bounds the actions that can be undone.
const maxUndo = 100

var errReadOnly = errors.New("the past of a live run cannot be changed")

func (t *Timeline) version() version { return version{t.Scenario(), t.Position(), t.pastEnd} }

func (t *Timeline) remember(v version) {
	t.undo = append(t.undo[max(len(t.undo)-maxUndo+1, 0):], v)
}

// present returns the time to stamp on a command given now, and how many of the
// run's commands to keep. Those that the user gave at later times are dropped,
// because a command given in the past starts a new future.
func (t *Timeline) present(commands []model.Command) (atUS int64, keep int) {
	atUS, keep = t.core.StampUS(), t.given
	for limit := max(atUS, t.presentUS); keep < len(commands) && commands[keep].AtUS <= limit; keep++ {
		atUS = max(atUS, commands[keep].AtUS)
	}
	return atUS, keep
}

// Do stamps commands with the present time, so that they apply before the next
// step. In the past this starts a new future. If one is faulty, none applies.
// A Set must be one that the run survives; Change takes any.
func (t *Timeline) Do(commands ...model.Command) error {
	if t.live != nil {
		return errReadOnly
	}
	if t.Origin() == model.FromServer {
		return t.onTwin(nil, func(twin *Timeline) error { return twin.Do(commands...) })
	}
	before, world := t.version(), t.core.Shared
	atUS, keep := t.present(before.scenario.Commands)
	if err := t.checkChanges(atUS, commands); err != nil {
		return err
	}
	world.Truncate(t.core)
	t.past.dropAfter(t.core.Steps)
	t.nearby.dropAfter(t.core.Steps)
	t.explored = frontier{t.core.Steps, t.core.MakespanUS, t.core.LogLengths.Ended, false}

	dropped := before.scenario.Commands[keep:]
	world.Withdraw(keep)
	if err := world.Add(atUS, commands); err != nil {
		for _, c := range dropped {
			err = errors.Join(err, world.Add(c.AtUS, []model.Command{c}))
		}
		return err
	}
	t.presentUS, t.furthest = max(t.presentUS, atUS), t.Position()
	t.remember(before)
	return nil
}

// Change changes settings from the next step on. If the present state could not
// survive that, it replays the same commands under the new settings from the
// start up to the same simulated time, and reports that it did. After an error
// the run is as it was.
func (t *Timeline) Change(changes model.Settings, progress Progress) (replayed bool, err error) {
	if t.Origin() == model.FromServer {
		return true, t.onTwin(progress, func(twin *Timeline) error {
			_, err := twin.Change(changes, progress)
			return err
		})
	}
	err = t.Do(model.Command{Kind: model.Set, Settings: changes})
	if !errors.Is(err, sim.ErrNeedsReplay) {
		return false, err
	}
	before, nowUS := t.version(), max(t.NowUS(), t.presentUS)
	s := *before.scenario
	if s.Settings, err = settings.Merge(s.Settings, changes); err != nil {
		return false, err
	}
	_, keep := t.present(s.Commands)
	s.Commands = withoutSettings(s.Commands[:keep], changes)
	next, err := NewTimeline(&s)
	if err != nil {
		return false, err
	}
	if t.Position() != model.Never || t.presentUS > 0 {
		if err := next.SeekTime(nowUS, progress); err != nil {
			return false, err
		}
	}
	next.presentUS = nowUS
	t.become(next)
	t.remember(before)
	return true, nil
}

// withoutSettings returns the commands without their changes to the given settings,
// which a replay is about to set from the start. A command that is left empty stays,
// so that the others keep their numbers.
func withoutSettings(commands []model.Command, changes model.Settings) []model.Command {
	commands = slices.Clone(commands)
	for i := range commands {
		commands[i].Settings = settings.Without(commands[i].Settings, changes)
	}
	return commands
}

func (t *Timeline) become(next *Timeline) {
	next.given, next.undo = t.given, t.undo
	*t = *next
}

// Undo takes back the last Do or Change, and shows the step at which it was
// made. It reports false if there is none.
func (t *Timeline) Undo(progress Progress) (ok bool, err error) {
	if t.live != nil {
		return false, errReadOnly
	}
	if len(t.undo) == 0 {
		return false, nil
	}
	v := t.undo[len(t.undo)-1]
	next, err := NewTimeline(v.scenario)
	if err != nil {
		return false, err
	}
	if v.pastEnd {
		v.step++
	}
	if err := next.Seek(v.step, progress); err != nil {
		return false, err
	}
	t.undo = t.undo[:len(t.undo)-1]
	t.become(next)
	return true, nil
}
