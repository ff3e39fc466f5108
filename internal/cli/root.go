// Package cli is pacer's command line. Its files declare the commands and their flags; the work is in the packages below.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
)

// Process is what a command sees of the outside.
type Process struct {
	// Name is the name that the program was called by.
	Name string
	// Args excludes the program's name.
	Args   []string
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
	// Embedded starts the embedded store. It is passed in because it is slow to link.
	Embedded store.StartFunc
}

// Main runs the process's command line and returns its exit code.
func Main(embedded store.StartFunc) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once, but not an echo: timeout(1) signals its child and then the whole group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	return Execute(ctx, Process{
		Name: filepath.Base(os.Args[0]), Args: os.Args[1:],
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Embedded: embedded,
	})
}

// Execute runs one command line and returns its exit code.
func Execute(ctx context.Context, p Process) int {
	root := newRootCommand(p.Embedded)
	if p.Name == pluginCompleter {
		p.Args = append([]string{cobra.ShellCompRequestCmd}, p.Args...)
	}
	if p.Name == plugin || p.Name == pluginCompleter {
		asPlugin(root)
	}
	root.SetIn(p.Stdin)
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	cmd, args, err := normalize(root, p.Args)
	if err == nil {
		root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads os.Args.
		cmd, err = root.ExecuteContextC(ctx)
	}
	return report(cmd, err)
}

func newRootCommand(embedded store.StartFunc) *cobra.Command {
	root := newRunCommand(embedded)
	root.Use = "pacer"
	root.Short = "Keep load balancers in step with Marathon"
	root.Long = "pacer keeps load balancers in step with Marathon.\n\n" +
		"With no command, it runs the operator: `pacer FLAGS` is `pacer run FLAGS`.\n" +
		"`pacer sse` and `pacer poll` take the arguments and variables of marathon-lb's container."
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SuggestionsMinimumDistance = 2
	root.SetVersionTemplate("pacer {{.Version}}\n")
	root.SetUsageFunc(printUsage)
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(
		newRunCommand(embedded), newHAProxyCommand(), newCRDsCommand(),
		newStatusCommand(), newExplainCommand(), newHistoryCommand(), newDoctorCommand(), newPlanCommand(),
		newRenderCommand(), newCheckCommand(), newImportCommand(), newExportCommand(), newDiffCommand(), newPruneCommand(),
		newDeployCommand(), newRolloutCommand(), newShiftCommand(), newAgentCommand(),
		newPauseCommand(), newResumeCommand(), newMemberCommand(), newServiceCommand(),
		newReleaseCommand(), newAcceptCommand(), newFollowCommand(), newForgetCommand(),
		newBackupCommand(), newRestoreCommand(), newTokenCommand(),
	)
	return root
}

// normalize finds the command and rewrites the old controllers' argument forms for it.
func normalize(root *cobra.Command, args []string) (*cobra.Command, []string, error) {
	if isCompletion(args) {
		return root, args, nil // The last word is unfinished, not shortened.
	}
	args, err := fromMarathonLB(root, args)
	if err != nil {
		return root, nil, err
	}
	cmd, _, err := root.Find(args)
	if err != nil {
		return cmd, nil, usageError{err}
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	args, err = settings.Normalize(cmd.Flags(), args)
	return cmd, args, asUsage(err)
}

// bind gives cmd the groups' flags and --config. Before RunE the groups are filled from flags,
// variables and the file, and validated. A PreRunE that cmd already has runs between those two steps.
func bind(cmd *cobra.Command, groups ...settings.Group) {
	set := settings.Bind(cmd.Flags(), groups...)
	adjust := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		followKubectl(cmd, groups)
		err := set.Load()
		if err == nil && adjust != nil {
			err = adjust(cmd, args)
		}
		if err == nil {
			err = set.Validate()
		}
		return asUsage(err)
	}
}

func printUsage(cmd *cobra.Command) error {
	var out strings.Builder
	out.WriteString("Usage:\n")
	if cmd.Runnable() {
		fmt.Fprintf(&out, "  %s\n", cmd.UseLine())
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&out, "  %s COMMAND\n\nCommands:\n", cmd.CommandPath())
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&out, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
	}
	if cmd.HasExample() {
		fmt.Fprintf(&out, "\nExamples:\n%s\n", cmd.Example)
	}
	out.WriteString(settings.Usage(cmd.Flags()))
	_, err := io.WriteString(cmd.OutOrStderr(), out.String())
	return err
}
