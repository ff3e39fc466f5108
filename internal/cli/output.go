package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// The values of -o that several commands share.
const (
	formatText = "text"
	formatJSON = "json"
)

// outputFormat is the value of -o.
type outputFormat struct {
	name    string
	allowed []string
}

// outputFlag gives cmd an -o that takes one of formats, by default the first.
func outputFlag(cmd *cobra.Command, formats ...string) *outputFormat {
	format := &outputFormat{name: formats[0], allowed: formats}
	cmd.Flags().VarP(format, "output", "o", "`format`: "+oneOf(formats))
	// This fails only for a flag that is missing or already has a function.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return format
}

func (f *outputFormat) String() string { return f.name }
func (f *outputFormat) Type() string   { return "format" }

func (f *outputFormat) Set(name string) error {
	if !slices.Contains(f.allowed, name) {
		return fmt.Errorf("must be %s", oneOf(f.allowed))
	}
	f.name = name
	return nil
}

// print writes a report as JSON if that was asked for, and else as text.
func (f *outputFormat) print(cmd *cobra.Command, report any, printText func(*terminal.Printer)) error {
	if f.name == formatJSON {
		return render.WriteJSON(cmd.OutOrStdout(), report)
	}
	out := terminal.New(cmd.OutOrStdout())
	printText(out)
	return out.Err()
}

func oneOf(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
