package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// The values of -o that several commands share. Print JSON with render.WriteJSON, and text with a terminal.Printer.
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
	cmd.Flags().VarP(format, "output", "o", "`format`: "+format.choices())
	// This fails only for a flag that is missing or already has a function.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return format
}

func (f *outputFormat) String() string { return f.name }
func (f *outputFormat) Type() string   { return "format" }

func (f *outputFormat) Set(name string) error {
	if !slices.Contains(f.allowed, name) {
		return fmt.Errorf("must be %s", f.choices())
	}
	f.name = name
	return nil
}

func (f *outputFormat) choices() string {
	last := len(f.allowed) - 1
	return strings.Join(f.allowed[:last], ", ") + " or " + f.allowed[last]
}
