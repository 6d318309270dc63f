package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"batchscope/internal/files/spelling"
)

// Keys of a flag's annotations.
const (
	groupKey   = "group"   // its heading in help
	defaultKey = "default" // what applies without it, where help should say so
)

// flagFunc is a flag that hands its value to a function.
type flagFunc struct {
	placeholder string
	set         func(string) error
}

func (f flagFunc) Set(value string) error { return f.set(value) }
func (f flagFunc) String() string         { return "" }
func (f flagFunc) Type() string           { return f.placeholder }

// addFlag adds a flag to a group. One without a placeholder is a switch.
func addFlag(cmd *cobra.Command, group, name, placeholder, help string, set func(string) error) *pflag.Flag {
	flag := cmd.Flags().VarPF(flagFunc{placeholder, set}, name, "", help)
	flag.Annotations = map[string][]string{groupKey: {group}}
	if placeholder == "" {
		flag.NoOptDefVal = "true"
	}
	return flag
}

// addChoice adds a flag that takes one of a few words, by default the first.
func addChoice(cmd *cobra.Command, target *string, name, help string, choices ...string) {
	*target = choices[0]
	flag := addFlag(cmd, "", name, "NAME", help+": "+or(choices), func(value string) error {
		*target = strings.ToLower(value)
		if slices.Contains(choices, *target) {
			return nil
		}
		if near := spelling.Nearest(value, choices); near != "" {
			return fmt.Errorf("did you mean %s? It takes %s", near, or(choices))
		}
		return errors.New("it takes " + or(choices))
	})
	flag.Annotations[defaultKey] = choices[:1]
	completeWith(cmd, name, choices)
}

// completeWith has the shell offer these words for a flag's value.
func completeWith(cmd *cobra.Command, flag string, words []string) {
	completeBy(cmd, flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// completeBy does nothing unless a shell is asking, since cobra keeps what is
// registered, and with it the whole tree of commands, for good.
func completeBy(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if len(os.Args) < 2 || !strings.HasPrefix(os.Args[1], cobra.ShellCompRequestCmd) {
		return
	}
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag is missing, or has been given completions twice
	}
}

func or(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
