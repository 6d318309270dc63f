package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"batchscope/internal/analysis/whatif"
	"batchscope/internal/config/hardware"
	"batchscope/internal/config/importers"
	"batchscope/internal/config/settings"
	"batchscope/internal/screen/lesson"
	"batchscope/model"
	"batchscope/scenarios"
)

// sourceFlags are the flags of every command that takes a SOURCE: the settings,
// how to read a trace, and what to import from the user's own server.
type sourceFlags struct {
	named   model.Settings
	trace   scenarios.Options
	imports importers.Options
	// calibrate asks for the roofline to be fitted, and calibration is the result.
	calibrate   bool
	calibration *whatif.Calibration
	// ownsCalibration says that the command prints the fit among its results.
	ownsCalibration bool

	cmd     *cobra.Command
	closers []func()
}

// register adds the flags to cmd, and completion for its first argument.
func (f *sourceFlags) register(cmd *cobra.Command) {
	f.cmd, f.named = cmd, model.Settings{}
	cmd.Flags().SortFlags = false
	addSettingFlags(cmd, f.named)
	for _, o := range f.options() {
		addFlag(cmd, o.group, o.name, o.placeholder, o.help, o.set)
		if o.choices != nil {
			completeWith(cmd, o.name, o.choices)
		}
	}
	cmd.Flags().BoolVar(&f.calibrate, "calibrate", false, "fit the roofline to the first half of the source's measured latencies, and test it on the second")
	cmd.Flags().Lookup("calibrate").Annotations = map[string][]string{groupKey: {serverGroup}}
	completeBy(cmd, "gpu", presets(hardware.GPUNames, cobra.ShellCompDirectiveNoFileComp))
	completeBy(cmd, "model", presets(hardware.ModelNames, cobra.ShellCompDirectiveDefault))
	cmd.ValidArgsFunction = completeSource
}

// load reads a source, applies the flags and prints the notices. The caller
// must call close when it is done with the scenario.
func (f *sourceFlags) load(cmd *cobra.Command, source string) (*model.Scenario, error) {
	s, err := f.read(cmd, source)
	if err != nil {
		return nil, err
	}
	if err := f.apply(cmd, s); err != nil {
		return nil, err
	}
	return s, nil
}

func (f *sourceFlags) read(cmd *cobra.Command, source string) (*model.Scenario, error) {
	options := f.trace
	bar := newProgressBar(cmd, "loading")
	options.Stdin, options.Progress = cmd.InOrStdin(), bar
	s, err := scenarios.Load(source, options)
	bar.clear()
	if err != nil && !cmd.HasParent() && !strings.ContainsAny(source, "./") {
		if mistyped := mistypedCommand(cmd, source); mistyped != nil {
			return nil, mistyped
		}
	}
	return s, err
}

// apply is load for a scenario that was not read from a source.
func (f *sourceFlags) apply(cmd *cobra.Command, s *model.Scenario) error {
	if err := f.configure(s); err != nil {
		return err
	}
	notify(cmd, s.Notices...)
	return nil
}

// configure is apply without printing the scenario's notices.
func (f *sourceFlags) configure(s *model.Scenario) error {
	// A trace comes with no setting but the timing of real hardware, and perhaps a model.
	own := maps.Clone(s.Settings)
	maps.DeleteFunc(own, func(key, _ string) bool { return strings.HasPrefix(key, "model") || key == "dtype" })
	realTraffic := maps.Equal(own, model.Settings{"timing": string(model.Roofline)})
	if err := f.layer(s); err != nil {
		return err
	}
	if notice := settings.DefaultReleaseNotice(s.Settings); realTraffic && notice != "" && f.imports == (importers.Options{}) {
		s.Notices = append(s.Notices, notice)
	}
	if err := checkMemory(s); err != nil {
		return err
	}
	if f.calibrate {
		if err := f.fit(s); err != nil {
			return err
		}
	}
	s.Notices = append(s.Notices, f.idleFlags(s)...)
	return nil
}

// layer lays the imports and the flags over the scenario's own settings.
func (f *sourceFlags) layer(s *model.Scenario) error {
	stop, err := importers.Apply(s, f.imports, f.named)
	f.closers = append(f.closers, stop)
	return err
}

// fit calibrates the scenario's timing on its own measurements.
func (f *sourceFlags) fit(s *model.Scenario) (err error) {
	if f.imports.TimingCommand != "" || f.imports.TimingProfile != "" || cmp.Or(f.named["timing"], "roofline") != "roofline" {
		return errors.New("--calibrate fits the roofline, so it cannot go with another timing model: leave one out")
	}
	bar := newProgressBar(f.cmd, "calibrating")
	f.calibration, err = whatif.Calibrate(s, bar.runs)
	bar.clear()
	if err != nil {
		return err
	}
	if !f.ownsCalibration {
		fmt.Fprintln(f.cmd.ErrOrStderr(), strings.Join(f.calibration.Lines(), "\n"))
	}
	return f.calibration.Apply(s)
}

// idleFlags tells of the setting flags that do less than the user may think.
func (f *sourceFlags) idleFlags(s *model.Scenario) []string {
	cfg, _, err := settings.Resolve(s.Settings)
	if err != nil {
		return nil // starting the run reports it
	}
	var notices []string
	for _, key := range slices.Sorted(maps.Keys(f.named)) {
		setting, err := settings.Find(key)
		switch {
		case err != nil:
		case slices.ContainsFunc(s.Commands, func(c model.Command) bool { return c.Settings[key] != "" }):
			notices = append(notices, fmt.Sprintf("--%s holds only until the source's own events change it", setting.Flag()))
		case !strings.Contains(key, "."):
			run := fmt.Sprintf("this run (%s engine, %s timing)", cfg.Worker.Engine, cfg.Worker.Timing.Type)
			if notice := idleNotice(setting, &cfg, run); notice != "" {
				notices = append(notices, notice)
			}
		}
	}
	return notices
}

// idleNotice says that a setting has no effect on what runs names, or none on
// the pool that it would otherwise size. It returns "" if neither is so.
func idleNotice(setting settings.Setting, cfg *model.Config, runs string) string {
	fixedBy := map[model.PoolSource]string{
		model.PoolNamed: "--num-gpu-blocks (vLLM's --num-gpu-blocks-override)", model.PoolBytes: "--kv-cache-memory-bytes",
	}[cfg.Worker.Memory.Source]
	sizesPool := setting.Key == "gpu_memory_utilization" || setting.Key == "kv_cache_dtype" && cfg.Worker.Memory.Source == model.PoolNamed
	switch used := setting.UsedBy(cfg); {
	case fixedBy != "" && sizesPool && used:
		return fmt.Sprintf("--%s has no effect on the pool, which %s fixes; it changes only step times", setting.Flag(), fixedBy)
	case fixedBy != "" && sizesPool:
		return fmt.Sprintf("--%s has no effect on %s: %s fixes the pool", setting.Flag(), runs, fixedBy)
	case !used:
		return fmt.Sprintf("--%s has no effect on %s", setting.Flag(), runs)
	}
	return ""
}

// inputs returns the files that a command reads, which its output must not replace.
func (f *sourceFlags) inputs(source string) []string {
	i := &f.imports
	return []string{source, f.named["model"], i.EngineArgs, i.PrefillEngineArgs, i.DecodeEngineArgs, i.Launch, i.ServerLog, i.TimingProfile}
}

// close stops the timing programs that were started.
func (f *sourceFlags) close() {
	for _, stop := range f.closers {
		stop()
	}
	f.closers = nil
}

// completeSource offers the built-in scenarios and questions, or else files.
func completeSource(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completeRows(entryRows(scenarios.BuiltIn()), args, typed)
}

// completeRows offers names with their descriptions for a first argument, and
// the questions too once something has been typed.
func completeRows(rows [][2]string, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var offers []cobra.Completion
	for _, row := range rows {
		if strings.HasPrefix(row[0], typed) {
			offers = append(offers, cobra.CompletionWithDesc(row[0], row[1]))
		}
	}
	for _, entry := range lesson.Questions() {
		if typed != "" && strings.HasPrefix(entry.Name, typed) {
			offers = append(offers, cobra.CompletionWithDesc(entry.Name, entry.Description))
		}
	}
	return offers, cobra.ShellCompDirectiveDefault
}

// presets offers names that are read only when the shell asks.
func presets(names func() []string, otherwise cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return slices.DeleteFunc(names(), func(name string) bool { return !strings.HasPrefix(name, typed) }), otherwise
	}
}
