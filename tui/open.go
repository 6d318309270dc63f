package tui

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"batchscope/engine"
	"batchscope/internal/driver"
	"batchscope/internal/screen/view"
	"batchscope/internal/tokens/text"
	"batchscope/model"
	"batchscope/scenarios"
	"batchscope/tui/internal/dialog"
	"batchscope/tui/internal/job"
	"batchscope/tui/internal/keymap"
	"batchscope/tui/internal/status"
)

// mostFilesOffered bounds the list for a crowded folder; typing narrows it.
const mostFilesOffered = 200

// opener is the dialog that picks a built-in scenario or a file. Typing narrows the list.
type opener struct {
	dialog.List
	dialogs *dialog.Stack
	open    func(source string, failed func(error))
	path    *dialog.Field
	builtIn []scenarios.Entry
	// offers holds the source of each option; a folder ends in a separator.
	offers  []scenarios.Entry
	problem string
}

func (a *app) askOpen() {
	if a.snap.Live {
		a.status.Warn("This run is serving clients and cannot be swapped. Open other sources with batchscope itself.")
		return
	}
	o := &opener{List: dialog.NewList("Open"), dialogs: a.dialogs, open: a.openSource,
		path: dialog.NewField("", "", "type a name or a path"), builtIn: scenarios.BuiltIn()}
	o.NoteRows, o.Input = 3, &o.path.Input
	o.fill()
	a.dialogs.Open(o)
}

// typedPath returns a path as the shell would read it: without the quotes that
// dropping a file on a terminal adds, and with ~ for the home folder.
func typedPath(typed string) string {
	path := strings.TrimSpace(typed)
	if n := len(path); n >= 2 && path[0] == path[n-1] && strings.Contains(`'"`, path[:1]) {
		path = path[1 : n-1]
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return home + string(filepath.Separator) + rest
		}
	}
	return path
}

func (o *opener) fill() {
	var rows []dialog.Row
	o.offers = nil
	typed := typedPath(o.path.Text())
	offer := func(heading string, entries []scenarios.Entry) {
		if len(entries) > 0 {
			rows = append(rows, dialog.Heading(heading))
		}
		for _, e := range entries {
			o.offers = append(o.offers, e)
			rows = append(rows, dialog.Row{Line: view.Text(view.Plain, "  "+text.Clean(e.Name))})
		}
	}
	offer("Built in", slices.DeleteFunc(slices.Clone(o.builtIn), func(e scenarios.Entry) bool {
		return !strings.Contains(e.Name, strings.ToLower(typed))
	}))
	offer("Files", filesStarting(typed))
	o.SetRows(rows)
	o.MoveTo(slices.IndexFunc(o.offers, func(e scenarios.Entry) bool { return e.Name == typed }))
}

// filesStarting lists the files and folders whose paths start as typed.
func filesStarting(typed string) []scenarios.Entry {
	folder, start := filepath.Split(typed)
	entries, _ := os.ReadDir(filepath.Clean(folder)) // opening the path will tell what is wrong with it
	var files []scenarios.Entry
	for _, e := range entries {
		name := e.Name()
		if !strings.HasPrefix(name, start) || start == "" && strings.HasPrefix(name, ".") {
			continue
		}
		if info, err := os.Stat(folder + name); err == nil && info.IsDir() {
			name += string(filepath.Separator)
		}
		if files = append(files, scenarios.Entry{Name: folder + name}); len(files) == mostFilesOffered {
			break
		}
	}
	return files
}

func (o *opener) TakesText() bool { return true }

func (o *opener) Keys() keymap.Table {
	return keymap.Table{
		keymap.Mention("↑/↓", "choose"), keymap.Offer("tab", "complete", o.complete), keymap.Offer("enter", "open", o.submit),
	}
}

func (o *opener) Update(key tea.KeyMsg) {
	if slices.Contains([]tea.KeyType{tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown}, key.Type) {
		o.List.Update(key)
		o.problem = ""
	} else if o.path.Edit(key) {
		o.fill()
		o.problem = ""
	}
}

// source returns what the cursor is on, or else what was typed.
func (o *opener) source() string {
	if i := o.At(); i >= 0 {
		return o.offers[i].Name
	}
	return typedPath(o.path.Text())
}

func (o *opener) complete() {
	o.path.Set(o.source())
	o.fill()
}

func (o *opener) submit() {
	if strings.HasSuffix(o.source(), string(filepath.Separator)) && o.At() >= 0 {
		o.complete()
		return
	}
	o.dialogs.Close()
	o.open(o.source(), func(err error) {
		o.problem = status.Sentence(err)
		o.dialogs.Open(o)
	})
}

func (o *opener) Show(s *view.State) {
	note := "A scenario file, a recording or a trace, plain or gzipped."
	if i := o.At(); i >= 0 && o.offers[i].Description != "" {
		note = o.offers[i].Description
	}
	o.Note = dialog.Note(o.problem, note)
	o.List.Show(s)
}

// openSource replaces the run on screen, after a question if that would lose marked stops.
// failed, if set, takes an error in place of the status line.
func (a *app) openSource(source string, failed func(error)) {
	a.guide.Leave("Open "+text.Clean(source)+"?", func() { a.readSource(source, failed) })
}

// readSource reads a source and plays it. The run on screen stays if that fails.
func (a *app) readSource(source string, failed func(error)) {
	var scenario *model.Scenario
	var run driver.Driver
	var j *job.Job
	j = &job.Job{Label: "Reading " + text.Clean(source), Detached: true, Failed: failed,
		Do: func(driver.Driver, engine.Progress) (err error) {
			if info, err := os.Stat(source); source == "-" || err == nil && info.Mode()&os.ModeCharDevice != 0 {
				return errors.New("the keyboard is in use here: give a file, or pipe a trace into `batchscope -`")
			}
			if scenario, err = scenarios.Load(source, scenarios.Options{Progress: loading{j}}); err != nil {
				return err
			}
			run, err = driver.NewRecorded(scenario)
			return err
		},
		Then: func() {
			a.breakpoints, a.state.Filter, a.state.Sort = nil, "", model.SortSchedule
			a.replace(scenario, run)
			a.chooseLayout()
			a.seek(0, func() {
				a.setPlaying(true)
				a.opened()
			})
		}}
	a.jobs.Add(j)
}

// loading passes on the progress of reading a source to its job.
type loading struct{ job *job.Job }

func (l loading) Loading(share float64) bool { return l.job.Report("", share) }

// replace puts a new run on the screen, keeping the old one for undo if the user had changed it.
func (a *app) replace(source *model.Scenario, run driver.Driver) {
	if old := a.jobs.Swap(run); len(a.history) > 0 {
		a.replaced = &replacedRun{a.session, old}
	}
	a.loaded++
	a.session = session{runID: a.loaded, source: source}
	a.forgetPlaces()
}

// forgetPlaces drops what pointed into another run.
func (a *app) forgetPlaces() {
	a.state.ShowRank(0)
	a.versus.Close()
	a.surveyor.invalidate()
	a.stale = true
	a.breakpoints = slices.DeleteFunc(a.breakpoints, func(b model.Breakpoint) bool { return b.Kind == model.BreakRequest })
	a.observe()
}

// load shows a new run of a scenario, paused at a step and at the same speed,
// and then calls then, which may be nil. The source stays as it was opened.
func (a *app) load(scenario *model.Scenario, step int, then func()) {
	var run driver.Driver
	speed := a.pace.Speed
	a.jobs.Add(&job.Job{Label: "Starting over", Detached: true,
		Do: func(driver.Driver, engine.Progress) (err error) {
			run, err = driver.NewRecorded(scenario)
			return err
		},
		Then: func() {
			run.SetPace(driver.Pace{Speed: speed})
			a.replace(a.source, run)
			a.seek(step, then)
		}})
}

func (a *app) restart() {
	if a.snap.Live {
		a.status.Warn("A live run cannot be restarted. f flushes its cache.")
		return
	}
	if a.run().Changed() != nil {
		a.status.Warn("A log that is being followed cannot be restarted. g goes to its first step, and u undoes a change.")
		return
	}
	playing, changed := a.pace.Playing || a.ranOut, len(a.history) > 0
	a.load(a.source, 0, func() {
		a.setPlaying(playing)
		if changed {
			a.status.Info("Restarted as it was opened. u brings your changes back.")
		} else {
			a.status.Info("Restarted.")
		}
	})
}

// restoreReplaced returns to the changed run that a restart or another source replaced.
func (a *app) restoreReplaced() {
	a.jobs.Swap(a.replaced.run)
	a.session, a.replaced = a.replaced.session, nil
	a.forgetPlaces()
	a.setPlaying(false)
	a.status.Info("Back in the run that you had changed.")
}
