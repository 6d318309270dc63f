package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"batchscope/internal/files/spelling"
)

// explainFlagError rewords pflag's errors to give the way out.
func explainFlagError(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		cause := bad.Unwrap()
		switch bad.GetFlag().Value.Type() {
		case "int", "uint64":
			cause = errors.New("it takes a whole number")
		case "bool":
			cause = errors.New("it takes true or false")
		}
		return fmt.Errorf("--%s %s: %w", bad.GetFlag().Name, bad.GetValue(), cause)
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		_, help := pflag.UnquoteUsage(missing.GetFlag())
		return fmt.Errorf("--%s needs a value: %s", missing.GetFlag().Name, help)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name, typed := unknown.GetSpecifiedName(), "--"+unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		name, _, _ = strings.Cut(letters, "=")
		typed = "-" + name
	}
	if other := commandWithFlag(newRoot(), name); other != nil && cmd.Flags().Lookup(name) == nil {
		return fmt.Errorf("unknown flag %s: it belongs to `%s`", typed, other.CommandPath())
	}
	if near := nearestFlag(cmd, name); near != "" {
		return fmt.Errorf("unknown flag %s: did you mean --%s?", typed, near)
	}
	return fmt.Errorf("unknown flag %s: `%s --help` lists the flags", typed, cmd.CommandPath())
}

func nearestFlag(cmd *cobra.Command, name string) string {
	var shown, hidden []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			hidden = append(hidden, flag.Name)
		} else {
			shown = append(shown, flag.Name)
		}
	})
	return spelling.Nearest(name, append(shown, hidden...))
}

func commandWithFlag(cmd *cobra.Command, name string) *cobra.Command {
	if cmd.Flags().Lookup(name) != nil {
		return cmd
	}
	for _, sub := range cmd.Commands() {
		if found := commandWithFlag(sub, name); found != nil {
			return found
		}
	}
	return nil
}

// arguments checks a command's positional arguments against its usage line,
// in which [BRACKETS] mark those that may be left out.
func arguments(cmd *cobra.Command, args []string) error {
	var names []string
	for _, word := range strings.Fields(cmd.Use)[1:] {
		if strings.HasPrefix(word, "-") {
			break
		}
		names = append(names, word)
	}
	usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
	switch {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
		example, _, _ = strings.Cut(example, "#")
		return fmt.Errorf("%s is missing: the usage is `%s`, as in `%s`", names[len(args)], usage, strings.TrimSpace(example))
	case len(args) <= len(names):
		return nil
	}
	for _, arg := range args {
		if word := strings.ToLower(arg); word == "true" || word == "false" {
			return fmt.Errorf("unexpected argument %q: join a switch to its value, as in --enable-prefix-caching=%s", arg, word)
		}
	}
	if err := mistypedCommand(cmd, args[0]); err != nil {
		return err
	}
	return fmt.Errorf("unexpected argument %q: the usage is `%s`", args[len(names)], usage)
}

// mistypedCommand returns an error if word is no file but close to a subcommand.
func mistypedCommand(cmd *cobra.Command, word string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	near := spelling.Nearest(word, names)
	if _, err := os.Stat(word); near == "" || err == nil {
		return nil
	}
	return fmt.Errorf("unknown command or source %q: did you mean `%s %s`?", word, cmd.CommandPath(), near)
}
