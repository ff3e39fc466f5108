package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/backup"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func newBackupCommand() *cobra.Command {
	var s session.Session
	cmd := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Save what Marathon cannot give back",
		Long: "Save declared settings, hand-written members, weights, pauses, drains, drained agents and Rollouts as JSON.\n\n" +
			"FILE is replaced in one step, and only its owner may read it, as a Rollout can hold an app's secrets.\n" +
			"With no FILE, or -, the backup goes to standard output.",
		Example: "  pacer backup /var/backups/pacer.json\n  pacer backup --context production --namespace pacer > pacer.json",
		Args:    takes(0, 1),
	}
	return withSession(cmd, &s, func(ctx context.Context, args []string) error {
		return backup.Save(ctx, &s, cmp.Or(optional(args), "-"), cmd.OutOrStdout())
	})
}

func newRestoreCommand() *cobra.Command {
	var (
		where settings.Client
		opts  backup.Options
	)
	cmd := &cobra.Command{
		Use:   "restore FILE|-",
		Short: "Put a backup into the store",
		Long: "Check the whole backup, then add what the store lacks. What the store holds and what the devices serve are newer\n" +
			"than the backup, so they stay, and each such difference is printed. A Rollout that asks for another version or\n" +
			"size than Marathon runs waits for pacer deploy or pacer rollout retry. It is safe to run again.\n\n" +
			"After the store is lost, services keep what the devices have. A restore ends that for each service that it\n" +
			"explains; pacer accept ends it for the rest.",
		Example: "  pacer restore /var/backups/pacer.json --dry-run\n  pacer restore /var/backups/pacer.json",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			saved, err := backup.Read(args[0], cmd.InOrStdin())
			if err != nil {
				return err
			}
			objs, err := connect(cmd.Context(), where)
			if err != nil {
				return err
			}
			outcomes, err := saved.Restore(cmd.Context(), objs, opts)
			notes := terminal.New(cmd.ErrOrStderr())
			backup.Print(terminal.New(cmd.OutOrStdout()), notes, outcomes)
			if err == nil {
				saved.NoteResult(notes, outcomes, opts)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "check the backup against the store, and write nothing")
	cmd.Flags().BoolVar(&opts.Overwrite, "overwrite", false, "let the backup replace what is newer, even if that deploys or moves traffic")
	bind(cmd, &where)
	return cmd
}
