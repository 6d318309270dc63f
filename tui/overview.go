package tui

import (
	"slices"
	"time"

	"batchscope/engine"
	"batchscope/internal/analysis/overview"
	"batchscope/internal/analysis/report"
	"batchscope/internal/driver"
	"batchscope/internal/screen/survey"
	"batchscope/internal/screen/view"
	"batchscope/model"
	"batchscope/tui/internal/job"
)

// surveys returns those that are computed in the background: of the run, and of its rival.
func (a *app) surveys() []*survey.Background {
	both := []*survey.Background{a.surveyor.background, a.versus.Survey()}
	return slices.DeleteFunc(both, func(b *survey.Background) bool { return b == nil })
}

// overload returns the verdict on a run that is known to be offered more than it can serve, or nil.
func (s *screen) overload() *report.Overload {
	if s.survey.Run == nil {
		return nil
	}
	return s.survey.Run.Overload
}

// withSurvey calls then once the whole run is known.
func (a *app) withSurvey(then func(*overview.Run)) {
	background := a.surveyor.background
	if a.survey.Run != nil {
		then(a.survey.Run)
		return
	}
	j := &job.Job{Label: "Computing the whole run", Then: func() {
		if a.survey = background.Latest(); a.survey.Run == nil {
			a.status.Warn("%s", a.survey.Problem)
			return
		}
		then(a.survey.Run)
	}}
	j.Failed = func(err error) {
		if a.status.Fail(err); a.run().Scenario().Provider != nil {
			a.surveyor.invalidate() // the timing program is needed for the steps on screen
		}
	}
	j.Do = func(driver.Driver, engine.Progress) error {
		for done := background.Start(); j.Report("", background.Latest().Share); {
			select {
			case <-done:
				return nil
			case <-time.After(frameInterval):
			}
		}
		return engine.ErrInterrupted
	}
	a.jobs.Add(j)
}

// walkEpisodes goes to the worst moment of the next or the previous episode, the
// worst first, and selects the head of the queue there, for enter to explain.
func (a *app) walkEpisodes(direction int) {
	a.withSurvey(func(run *overview.Run) {
		episodes, s := run.Episodes(), a.surveyor
		if len(episodes) == 0 {
			a.status.Warn("This run has no episode: nobody queued, and no stream stalled.")
			return
		}
		if s.episode += direction; s.episode < 1 {
			s.episode = len(episodes)
		} else if s.episode > len(episodes) {
			s.episode = 1
		}
		e := episodes[s.episode-1]
		a.seek(e.PeakStep, func() {
			a.state.Focus, a.state.Time, a.state.Adrift[view.Overview] = view.Overview, model.Never, false
			if a.snap.Step != e.PeakStep {
				a.status.Warn("The steps of that episode are no longer kept. %s", e.Sentence)
			} else if head := a.headOfLongestQueue(); head != model.Nobody {
				a.selectRequest(head)
				a.status.Info("Episode %d of %d at its worst. enter tells why %s waits.", s.episode, len(episodes), a.name(head))
			} else {
				a.status.Info("Episode %d of %d at its worst. %s", s.episode, len(episodes), report.StepLine(a.snap))
			}
		})
	})
}

func (a *app) headOfLongestQueue() model.Ref {
	rank := 0
	for i := range a.snap.Ranks {
		if a.snap.Ranks[i].Waiting > a.snap.Ranks[rank].Waiting {
			rank = i
		}
	}
	r := &a.snap.Ranks[rank]
	rows := a.firstRows(rank, r.Running+r.Transfers+1)
	if i := slices.IndexFunc(rows, func(row model.Status) bool { return row.QueuePlace > 0 }); i >= 0 {
		return rows[i].Ref
	}
	return model.Nobody
}

// goToColumn goes to the step that the overview offers for one of its columns.
func (a *app) goToColumn(step int) {
	a.goToStep(step, func() { a.state.Time = model.Never })
}

func (s *screen) zoomOverview(by int) {
	switch {
	case s.frame.ZoomOverview(&s.state, by):
	case s.survey.Run == nil:
		s.status.Warn("The overview is not ready yet.")
	case by > 0:
		s.status.Warn("The overview shows single steps already.")
	default:
		s.status.Warn("The overview shows the whole run already.")
	}
}
