package tui

import (
	"cmp"
	"fmt"
	"slices"

	"batchscope/engine"
	"batchscope/internal/analysis/report"
	"batchscope/internal/driver"
	"batchscope/model"
	"batchscope/tui/internal/job"
)

// action is something that the user did to the run.
type action struct {
	// what names it after "Undid".
	what string
	// lasting, if set, stays on screen: the run is no longer the one that was seen.
	lasting string
}

func (s *session) lastAction() *action {
	if len(s.history) == 0 {
		return nil
	}
	return &s.history[len(s.history)-1]
}

// newAction describes what is about to be done at the step shown.
func (s *screen) newAction(what string) action {
	act := action{what: what}
	if s.inPast {
		act.lasting = fmt.Sprintf("new future from step %d", max(s.snap.Step, 0))
	} else if last := s.lastAction(); last != nil {
		act.lasting = last.lasting
	}
	return act
}

// changed follows every change to the run.
func (a *app) changed() {
	a.tail, a.stale = nil, true
	a.versus.Invalidate()
	a.surveyor.invalidate()
	if a.ranOut {
		a.setPlaying(true)
	}
	a.observe()
}

// command gives the run commands as one action, and acknowledges them.
func (a *app) command(what, done string, commands ...model.Command) error {
	act, forked := a.newAction(what), a.inPast
	if err := a.run().Do(commands...); err != nil {
		return err
	}
	if !a.snap.Live {
		a.history = append(a.history, act)
	}
	a.changed()
	if forked {
		done += " A new future starts here."
	}
	if !a.pace.Playing {
		done += " Press → to see it."
	}
	a.status.Info("%s", done)
	return nil
}

func (a *app) undo() {
	last := a.lastAction()
	if last == nil && a.replaced != nil {
		if a.replaced.source == a.source {
			a.restoreReplaced()
			return
		}
		a.guide.Leave("Go back to the earlier run?", func() {
			a.restoreReplaced()
			a.guide.Start()
		})
		return
	}
	if !a.snap.Live {
		a.setPlaying(false)
	}
	undone := false
	a.jobs.Add(&job.Job{Label: "Undoing", LastUS: a.snap.NowUS,
		Do: func(run driver.Driver, p engine.Progress) (err error) {
			undone, err = run.Undo(p)
			return err
		},
		Then: func() {
			if !undone || last == nil {
				a.history = nil // the run keeps only so many versions
				a.status.Warn("There is nothing to undo.")
				return
			}
			a.history = a.history[:len(a.history)-1]
			a.changed()
			a.status.Info("Undid %s: back at step %d.", last.what, max(a.snap.Step, 0))
		}})
}

// inFlight lists the requests that could be cancelled: first those of the rank
// shown, and on each rank the running before the queue. Unless all are wanted,
// it stops a little way into the first queue.
func (a *app) inFlight(all bool) []model.Status {
	var found []model.Status
	seen := map[model.Ref]bool{} // a handoff is listed at both ends
	for i := range a.snap.Ranks {
		rank := (a.state.Rank + i) % len(a.snap.Ranks)
		r := &a.snap.Ranks[rank]
		rows := r.Running + r.Transfers + r.Waiting + len(a.history)
		if !all {
			rows = min(rows, r.Running+r.Transfers+1024)
		}
		for _, row := range a.firstRows(rank, rows) {
			if !row.State.Ended() && !row.Cancelling && !seen[row.Ref] {
				found, seen[row.Ref] = append(found, row), true
			}
		}
		if len(found) > 0 && !all {
			break
		}
	}
	return found
}

// subject returns the selected request, or else the oldest running, or else the
// head of the queue.
func (a *app) subject() model.Ref {
	if a.state.Selected != model.Nobody {
		return a.state.Selected
	}
	rows := a.inFlight(false)
	if len(rows) == 0 {
		return model.Nobody
	}
	return slices.MinFunc(rows, func(x, y model.Status) int {
		return cmp.Or(cmp.Compare(x.QueuePlace, y.QueuePlace), cmp.Compare(x.ArrivalUS, y.ArrivalUS))
	}).Ref
}

func (s *screen) cancelCommand(ref model.Ref) model.Command {
	return model.Command{Kind: model.Cancel, Target: s.snap.Roster.Get(ref).ID}
}

const nothingInFlight = "No request is running or waiting, so there is none to cancel."

func (a *app) cancelOne() {
	a.observe() // a live run may have moved on
	ref := a.subject()
	if a.snap.Roster.Get(ref) == nil {
		a.status.Warn(nothingInFlight)
		return
	}
	var status model.Status
	a.run().Look(func(t *engine.Timeline) { status = t.Status(ref) })
	switch name := a.name(ref); {
	case status.State.Ended():
		a.status.Warn("%s has ended already (%s). Select another with ↑ ↓.", name, status.State)
	case status.Cancelling:
		a.status.Warn("%s is cancelled already, and leaves with the next step (→).", name)
	case status.State == model.Upcoming && a.snap.Roster.Get(ref).ArrivalUS != a.snap.NowUS:
		a.status.Warn("%s has not arrived yet. Press . to go to its arrival.", name)
	default:
		done := fmt.Sprintf("Cancelled %s.", name)
		if status.Blocks > 0 {
			done = fmt.Sprintf("Cancelled %s, which lets go of %s.", name, report.Counted(status.Blocks, report.BlockWord(a.snap.Worker())))
		}
		a.status.Fail(a.command("cancelling "+name, done, a.cancelCommand(ref)))
	}
}

func (a *app) cancelQuarter() {
	a.observe()
	rows := slices.DeleteFunc(a.inFlight(true), func(s model.Status) bool { return a.snap.Roster.Get(s.Ref) == nil })
	if len(rows) == 0 {
		a.status.Warn(nothingInFlight)
		return
	}
	a.random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	commands := make([]model.Command, (len(rows)+3)/4)
	const mostNamed = 6
	tags := ""
	for i := range commands {
		commands[i] = a.cancelCommand(rows[i].Ref)
		if len(commands) <= mostNamed {
			tags += " " + report.Tag(a.snap.Roster, rows[i].Ref)
		}
	}
	if tags != "" {
		tags = ":" + tags
	}
	a.status.Fail(a.command("cancelling "+report.Counted(len(commands), "request"),
		fmt.Sprintf("Cancelled %s of %s%s.", report.Count(int64(len(commands))), report.Counted(len(rows), "request"), tags), commands...))
}

func (a *app) flush() {
	cached := 0
	for i := range a.snap.Ranks {
		cached += a.snap.Ranks[i].Pool.Cached
	}
	word := report.BlockWord(a.snap.Worker())
	if cached == 0 {
		a.status.Warn("There is nothing to flush: no %s is cached without a request holding it.", word)
		return
	}
	done := fmt.Sprintf("Flushed the cache of %s.", report.Counted(cached, word))
	a.status.Fail(a.command("the flush", done, model.Command{Kind: model.Flush}))
}

// burst adds requests like those of the run: each opens as one of them does,
// and ends in its own way.
func (a *app) burst() {
	const fewest, most = 6, 64
	running := 0
	for i := range a.snap.Ranks {
		running += a.snap.Ranks[i].Running
	}
	commands := make([]model.Command, min(max(running, fewest), most))
	for i := range commands {
		r := a.sampleRequest()
		n := r.Prompt.Len()
		shared := n / 2
		r.Prompt = append(r.Prompt.Slice(0, shared), model.Unique(max(n-shared, 1))...)
		r.Class = "burst"
		commands[i] = model.Command{Kind: model.Submit, Request: r}
	}
	a.status.Fail(a.command("the burst", fmt.Sprintf("Added a burst of %s.", report.Counted(len(commands), "request")), commands...))
}

// sampleRequest returns a copy of a random request of the run.
func (a *app) sampleRequest() *model.Request {
	if requests := a.snap.Roster.Requests; len(requests) > 0 {
		return copyOf(requests[a.random.IntN(len(requests))])
	}
	return &model.Request{Prompt: model.Unique(24 + a.random.IntN(24)), MaxNewTokens: 8 + a.random.IntN(16)}
}

// copyOf returns a new request that asks for what r does.
func copyOf(r *model.Request) *model.Request {
	return &model.Request{Prompt: r.Prompt, IsText: r.IsText, MaxNewTokens: max(r.OutputLen(), 1),
		Priority: r.Priority, CacheSalt: r.CacheSalt}
}
