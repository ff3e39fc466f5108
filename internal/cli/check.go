package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/check"
	"github.com/pacer-lb/pacer/internal/settings"
)

func newCheckCommand() *cobra.Command {
	var (
		tree     settings.AppTree
		rollouts settings.Rollouts
		shared   settings.Defaults
		output   *outputFormat
		opts     check.Options
	)
	cmd := &cobra.Command{
		Use:   "check [--apps-dir FOLDER] [--defaults-dir FOLDER]",
		Short: "Check app files and shared defaults, with no store or Marathon",
		Long: "Read either folder, or both, as pacer run would. The Rollouts go to standard output, and each problem to standard\n" +
			"error with its path and line. It exits 1 if there is an error, or if --apps-dir has no app at all.",
		Example: `  pacer check --apps-dir soa-configs --apps-cluster prod
  pacer check --apps-dir apps --defaults-dir defaults --strict -o yaml`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if tree.Dir == "" && shared.Dir == "" {
				return usageError{errors.New("give --apps-dir, --defaults-dir or both")}
			}
			opts.Files = tree.Options(rollouts)
			opts.AppsDir, opts.DefaultsDir = tree.Dir, shared.Dir
			opts.Format = output.name
			return check.Run(opts, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	output = outputFlag(cmd, formatText, "yaml", formatJSON)
	cmd.Flags().BoolVar(&opts.Strict, "strict", false, "exit 1 for a warning too")
	bind(cmd, &tree, &rollouts, &shared)
	for _, name := range []string{"enable-rollouts", "defaults-rate", "defaults-max-rolling"} {
		_ = cmd.Flags().MarkHidden(name) // It was declared just above.
	}
	return cmd
}
