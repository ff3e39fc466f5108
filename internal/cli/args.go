package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// takes checks the number of arguments. An empty one is refused, since an unset shell variable must not mean "all".
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			return usageError{errors.New("an argument is empty")}
		}
		if len(args) < least || len(args) > most {
			return usageError{fmt.Errorf("wrong number of arguments; the form is: %s", cmd.UseLine())}
		}
		return nil
	}
}

// noArgs is cobra.NoArgs for a command that takes secrets: a stray word may be half a password, so it is not quoted.
func noArgs(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case !cmd.HasSubCommands() || cmd.Flags().NFlag() > 0:
		return usageError{errors.New("an argument belongs to no flag: quote values that hold spaces, " +
			"repeat a flag for each value, and turn a switch off with --flag=false")}
	}
	hint := ""
	if args[0] == "version" {
		hint = "; did you mean --version?"
	} else if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		hint = "; did you mean " + strings.Join(near, " or ") + "?"
	}
	return usageError{fmt.Errorf("unknown command %q%s", args[0], hint)}
}

// checkUsage has cmd call check after its own check of the arguments, and before it connects to anything.
func checkUsage(cmd *cobra.Command, check func(args []string) error) {
	cmd.Args = cobra.MatchAll(cmd.Args, func(_ *cobra.Command, args []string) error { return asUsage(check(args)) })
}

// optional returns the only argument, or "" if there is none.
func optional(args []string) string { return append(args, "")[0] }

// family makes a command that only holds others.
func family(name, short, example string, members ...*cobra.Command) *cobra.Command {
	var names []string
	for _, member := range members {
		names = append(names, member.Name())
	}
	cmd := &cobra.Command{Use: name, Short: short, Example: example, Args: noArgs, SuggestionsMinimumDistance: 2}
	// Without this, cobra answers a mistyped command with the help and exit code 0.
	cmd.RunE = func(*cobra.Command, []string) error { return usageError{errors.New("say " + oneOf(names))} }
	cmd.AddCommand(members...)
	return cmd
}
