package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/settings"
)

// The groups of flags that help shows first, after a command's own.
const (
	everydayGroup = "Everyday settings"
	traceGroup    = "Reading a trace"
	serverGroup   = "Your own server"
)

const sourceHelp = `SOURCE is a built-in scenario (see "batchscope list"), a scenario file, a trace in any known format, gzipped or not, or - for stdin.`

const settingsHelp = `Flags beat the source's own settings. In a disaggregated run, --prefill.FLAG and --decode.FLAG set one role alone. vLLM's spellings, such as --tensor-parallel-size, work too.`

// everydayFlags are the flags of a SOURCE that --help shows. The rest wait for --help-all.
var everydayFlags = []string{
	"engine-type", "policy", "vllm-rules", "model", "gpu", "tp", "num-gpu-blocks", "max-num-seqs", "max-num-batched-tokens",
	"launch", "server-log", "first",
}

// helpPage is a command's help as it is being written.
type helpPage struct {
	strings.Builder
	width int
}

func printHelp(cmd *cobra.Command, _ []string) {
	page := helpPage{width: min(max(cmp.Or(terminalWidth(cmd.OutOrStdout()), 100), 60), 120)}
	page.WriteString(wrap(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), page.width) + "\n")

	page.heading("Usage")
	if cmd.Runnable() {
		page.WriteString("  " + cmd.UseLine() + "\n")
	}
	if cmd.HasAvailableSubCommands() {
		page.WriteString("  " + cmd.CommandPath() + " COMMAND [flags]\n")
		page.heading("Commands")
		var rows [][2]string
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				rows = append(rows, [2]string{sub.Name(), sub.Short})
			}
		}
		page.rows(rows)
	}
	if cmd.Example != "" {
		page.heading("Examples")
		for line := range strings.Lines(strings.TrimSpace(cmd.Example) + "\n") {
			page.WriteString("  " + strings.TrimPrefix(line, "  "))
		}
	}
	if all, _ := cmd.Flags().GetBool("help-all"); all {
		page.allFlags(cmd)
	} else {
		page.everydayFlags(cmd)
	}
	fmt.Fprint(cmd.OutOrStdout(), page.String())
}

func (p *helpPage) heading(title string) { p.WriteString("\n" + title + ":\n") }

// rows writes terms with their wrapped descriptions beside them.
func (p *helpPage) rows(rows [][2]string) {
	const widestTerm = 30
	column := 0
	for _, row := range rows {
		if len(row[0]) <= widestTerm {
			column = max(column, len(row[0]))
		}
	}
	var cells [][]string
	overlong := map[int]string{} // terms that get a line to themselves, by the row that follows
	for _, row := range rows {
		term := row[0]
		if len(term) > column {
			overlong[len(cells)], term = "  "+term+"\n", ""
		}
		for line := range strings.SplitSeq(wrap(row[1], p.width-column-4), "\n") {
			cells, term = append(cells, []string{term, line}), ""
		}
	}
	for i, line := range report.Table("l", cells) {
		p.WriteString(overlong[i] + line.Text + "\n")
	}
}

// wrap breaks text at spaces only, so that no flag or name is split at a dash.
func wrap(text string, width int) string {
	const unbreakable = "\u2011"
	wrapped := ansi.Wordwrap(strings.ReplaceAll(text, "-", unbreakable), width, "")
	return strings.ReplaceAll(wrapped, unbreakable, "-")
}

// everydayFlags writes a command's own flags, and the few settings that most runs need.
func (p *helpPage) everydayFlags(cmd *cobra.Command) {
	var own, shared [][2]string
	others := 0
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden || flag.Name == "help" || flag.Name == "help-all":
		case groupOf(flag) == "":
			own = append(own, flagRow(cmd, flag))
		case !slices.Contains(everydayFlags, flag.Name):
			others++
		}
	})
	for _, name := range everydayFlags {
		if flag := cmd.Flags().Lookup(name); flag != nil && groupOf(flag) != "" {
			row := flagRow(cmd, flag)
			if s, err := settings.Find(name); err == nil {
				row[1] = s.Help // without its choices and default
			}
			shared = append(shared, row)
		}
	}
	if len(own) > 0 {
		p.heading("Flags")
		p.rows(own)
	}
	if len(shared) > 0 {
		p.heading(everydayGroup)
		p.rows(shared)
		fmt.Fprintf(p, "\n--help-all adds their choices and defaults, and %d more flags.\n", others)
	}
}

func (p *helpPage) allFlags(cmd *cobra.Command) {
	groups := []string{"", everydayGroup, traceGroup, serverGroup}
	rows := map[string][][2]string{}
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		group := groupOf(flag)
		if !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
		rows[group] = append(rows[group], flagRow(cmd, flag))
	})
	for _, group := range groups {
		if len(rows[group]) > 0 {
			p.heading(cmp.Or(group, "Flags"))
			p.rows(rows[group])
		}
	}
	if len(rows[everydayGroup]) > 0 {
		p.WriteString("\n" + wrap(settingsHelp, p.width) + "\n")
	}
}

// groupOf returns a flag's heading, or "" for one of the command's own.
func groupOf(flag *pflag.Flag) string { return strings.Join(flag.Annotations[groupKey], "") }

func flagRow(cmd *cobra.Command, flag *pflag.Flag) [2]string {
	placeholder, help := pflag.UnquoteUsage(flag)
	term := "--" + flag.Name
	if cmd.Flags().Lookup("no-"+flag.Name) != nil {
		term = "--[no-]" + flag.Name
	}
	if flag.Shorthand != "" {
		term = "-" + flag.Shorthand + ", " + term
	}
	if strings.HasPrefix(placeholder, "int") || strings.HasPrefix(placeholder, "uint") {
		placeholder = "N"
	}
	if placeholder != "" {
		term += " " + strings.ToUpper(placeholder)
	}
	fallback := strings.Join(flag.Annotations[defaultKey], "")
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		fallback = flag.DefValue
	}
	if s, err := settings.Find(flag.Name); err == nil && s.Unit != "" && flag.Annotations[defaultKey] != nil && !strings.Contains(help, strings.TrimSuffix(s.Unit, "s")) {
		help += ", in " + s.Unit
	}
	if fallback != "" {
		help += " (default: " + fallback + ")"
	}
	return [2]string{term, help}
}
