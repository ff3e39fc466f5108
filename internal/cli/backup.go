package cli

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/backup"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/document/textfile"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func init() {
	register(newBackupCommand)
	register(newRestoreCommand)
}

func newBackupCommand() *cobra.Command {
	var where settings.Client
	cmd := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Save what Marathon cannot give back",
		Long: "Save declared settings, hand-written members, weights, pauses, drains, drained agents and Rollouts as JSON.\n\n" +
			"FILE is replaced in one step, and only its owner may read it, as a Rollout can hold an app's secrets.\n" +
			"With no FILE, or -, the backup goes to standard output.",
		Example: "  pacer backup /var/backups/pacer.json\n  pacer backup --context production --namespace pacer > pacer.json",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			objs, err := connect(cmd.Context(), where)
			if err != nil {
				return err
			}
			saved, err := backup.Take(cmd.Context(), objs)
			if err != nil {
				return err
			}
			if len(args) == 1 && args[0] != "-" {
				if err := backup.MayReplace(cmd.Context(), objs, args[0]); err != nil {
					return err
				}
			}
			var text bytes.Buffer
			if err := render.WriteJSON(&text, saved); err != nil {
				return err
			}
			if len(args) == 0 || args[0] == "-" {
				_, err = text.WriteTo(cmd.OutOrStdout())
			} else {
				err = renameio.WriteFile(args[0], text.Bytes(), 0o600)
			}
			if err != nil {
				return fmt.Errorf("write the backup: %w", err)
			}
			cmd.PrintErrf("Saved %s, %s and %s.\n", terminal.Count(len(saved.Services), "service"),
				terminal.Count(len(saved.PausedDevices), "paused device"), terminal.Count(len(saved.Rollouts), "rollout"))
			return nil
		},
	}
	bind(cmd, &where)
	return cmd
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
			saved, err := readBackup(cmd, args[0])
			if err != nil {
				return err
			}
			objs, err := connect(cmd.Context(), where)
			if err != nil {
				return err
			}
			outcomes, err := saved.Restore(cmd.Context(), objs, opts)
			out := terminal.New(cmd.OutOrStdout())
			for _, outcome := range outcomes {
				out.Line("%s %s", outcome.Object, outcome.Result)
				for _, kept := range outcome.Kept {
					out.Line("  kept %s", terminal.Escape(kept))
				}
				if outcome.Unprintable != nil {
					out.Line("  warning: %s", outcome.Unprintable.Error())
				}
			}
			if slices.ContainsFunc(outcomes, func(o backup.Outcome) bool { return len(o.Kept) > 0 }) {
				cmd.PrintErrln("note: what was kept is newer than the backup; --overwrite replaces it, which may move traffic")
			}
			if err == nil && len(saved.Rollouts) > 0 && !opts.Overwrite {
				cmd.PrintErrln("note: a restored rollout waits if Marathon runs another version or size; pacer status lists those")
			}
			if err == nil && len(outcomes) == 0 {
				cmd.PrintErrln("note: the backup holds nothing to restore")
			} else if err == nil && opts.DryRun {
				cmd.PrintErrln("note: this is a dry run, so nothing was written")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "check the backup against the store, and write nothing")
	cmd.Flags().BoolVar(&opts.Overwrite, "overwrite", false, "let the backup replace what is newer, even if that deploys or moves traffic")
	bind(cmd, &where)
	return cmd
}

func readBackup(cmd *cobra.Command, path string) (*backup.Backup, error) {
	var text []byte
	var err error
	if path == "-" {
		path = "standard input"
		text, err = textfile.Decode(cmd.InOrStdin(), backup.SizeLimit)
	} else {
		text, err = textfile.Read(path, backup.SizeLimit)
	}
	if err != nil {
		return nil, err
	}
	saved, err := backup.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}
