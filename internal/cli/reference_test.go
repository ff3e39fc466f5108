package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const commandsIntroduction = `# Commands

<!-- Generated from internal/cli by "make generate". -->

Add ´--help´ to a command for more, with examples. A default is in brackets.
*Settings* names the sections of [Flags](flags.md) from which a command also takes flags.
`

func TestCommandReference(t *testing.T) {
	const path = "../../docs/reference/commands.md"
	shared, err := os.ReadFile("../../docs/reference/flags.md")
	must(t, err)
	var want strings.Builder
	want.WriteString(strings.ReplaceAll(commandsIntroduction, "´", "`"))
	describeCommands(&want, newRootCommand(nil), string(shared))
	if *update {
		must(t, os.WriteFile(path, []byte(want.String()), 0o644))
	}
	got, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(string(got), want.String()); diff != "" {
		t.Errorf("docs/reference/commands.md is out of date; run make generate:\n%s", diff)
	}
}

// describeCommands writes a section for each command under parent. A setting that the page of flags has is not repeated.
func describeCommands(out *strings.Builder, parent *cobra.Command, flagsPage string) {
	for _, cmd := range parent.Commands() {
		if cmd.HasAvailableSubCommands() {
			describeCommands(out, cmd, flagsPage)
			continue
		}
		var rows, sections []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			section := f.Annotations["pacer.dev/section"]
			switch {
			case f.Hidden, f.Name == "config", f.Name == "help":
			case section != nil && strings.Contains(flagsPage, "`PACER_"+strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))+"`"):
				sections = append(sections, section[0])
			default:
				rows = append(rows, flagRow(f))
			}
		})
		fmt.Fprintf(out, "\n## `%s %s`\n\n%s.", parent.CommandPath(), cmd.Use, cmd.Short)
		if slices.Sort(sections); len(sections) > 0 {
			fmt.Fprintf(out, " Settings: %s.", strings.Join(slices.Compact(sections), "; "))
		}
		out.WriteString("\n")
		if len(rows) > 0 {
			out.WriteString("\n" + strings.Join(rows, ""))
		}
	}
}

func flagRow(f *pflag.Flag) string {
	argument, usage := pflag.UnquoteUsage(f)
	name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(argument))
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
		usage += " (`" + f.DefValue + "`)"
	}
	return fmt.Sprintf("- `%s`: %s\n", name, usage)
}
