package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/gitops"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const formatMarkdown = "markdown"

// review is the flags that export and diff share.
type review struct {
	// Labels count only with --from: a running pacer has read the labels already.
	settings.Labels
	dir, from string
	auth      settings.MarathonAuth
	where     settings.Client
}

func (r *review) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.dir, "dir", "", "`folder` of the reviewed files")
	cmd.Flags().StringVar(&r.from, "from", "", fromUsage+"; without it, the running pacer")
	bind(cmd, &r.where, r, &r.auth)
}

func (r *review) Validate() error {
	switch {
	case r.dir == "":
		return errors.New("--dir is required")
	case r.from == "":
		return nil
	}
	return r.Labels.Validate()
}

func (r *review) state(cmd *cobra.Command) (*gitops.State, error) {
	if r.from != "" {
		apps, pods, err := loadApps(cmd, r.from, &r.auth, r.Options())
		state := gitops.FromApps(apps, r.Options())
		state.PodsUnread = pods == workload.PodsUnread
		return state, err
	}
	objs, err := connect(cmd.Context(), r.where)
	if err != nil {
		return nil, err
	}
	estate, err := find.Read(cmd.Context(), objs)
	if err != nil {
		return nil, err
	}
	if len(estate.Balancers) == 0 {
		return nil, fmt.Errorf("pacer has not run in the namespace %s; check --namespace, or give --from", objs.Namespace)
	}
	state := gitops.FromStore(estate)
	if state.Stale {
		cmd.PrintErrln("warning: pacer cannot read Marathon now, so what it knows of the labels may be out of date")
	}
	return state, nil
}

func newExportCommand() *cobra.Command {
	var (
		r    review
		opts gitops.ExportOptions
	)
	cmd := &cobra.Command{
		Use:   "export --dir FOLDER",
		Short: "Write each service's settings to a file, for review in Git",
		Long: "Write one file for each service, with the settings that its labels ask for as spec.declared. Applying a file\n" +
			"approves it. Tasks are left out, so only a change of settings changes a file.\n\n" +
			"Only files that export wrote are ever replaced or removed. A file that you have edited stays as it is, and\n" +
			"if its labels have changed too, export names it and exits 1.",
		Example: "  pacer export --dir services\n  pacer export --dir services --from apps/ --partition mesos --prune",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			state, err := r.state(cmd)
			if err != nil {
				return err
			}
			if err := os.MkdirAll(r.dir, 0o755); err != nil {
				return err
			}
			folder, err := gitops.ReadFolder(r.dir)
			if err != nil {
				return err
			}
			return folder.Export(state, opts, terminal.New(cmd.OutOrStdout()), terminal.New(cmd.ErrOrStderr()))
		},
	}
	cmd.Flags().BoolVar(&opts.Prune, "prune", false, "remove the files that export wrote for services that have vanished")
	cmd.Flags().BoolVar(&opts.Overwrite, "overwrite", false, "give up the hand edits at which export would stop")
	r.bind(cmd)
	return cmd
}

func newDiffCommand() *cobra.Command {
	var r review
	cmd := &cobra.Command{
		Use:   "diff --dir FOLDER",
		Short: "Compare reviewed files with what the labels ask for, and with what is applied",
		Long: "Show the services that are new, changed or gone since their files were written, and the files that are not\n" +
			"applied yet. With --from the files are compared with those apps alone, and no pacer need be running.\n\n" +
			"The exit code is 0 for no differences, 2 for differences and 1 for an error.",
		Example: "  pacer diff --dir services\n  pacer diff --dir services --from apps/ --partition mesos -o markdown",
		Args:    noArgs,
	}
	format := outputFlag(cmd, formatText, formatMarkdown, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		folder, err := gitops.ReadFolder(r.dir)
		if err != nil {
			return err
		}
		state, err := r.state(cmd)
		if err != nil {
			return err
		}
		report, err := folder.Diff(state)
		if err != nil {
			return err
		}
		printText := report.Print
		if format.name == formatMarkdown {
			printText = report.PrintMarkdown
		}
		err = format.print(cmd, report, printText)
		if err == nil && report.Changes {
			return errChanges
		}
		return err
	}
	r.bind(cmd)
	return cmd
}

func newPruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune --dir FOLDER --name NAME",
		Short: "Delete the services whose reviewed files are gone",
		Long: "Run this after each apply. It marks the services that have a file in the folder, and deletes those with its mark\n" +
			"that have none any more. It keeps a service that is paused, that an app still asks for, or that pacer shift\n" +
			"has moved since its file was written.\n\n" +
			"It refuses to delete all of the folder's services, or a quarter if that is three or more.",
		Example: "  pacer prune --dir services --name shop/infra --dry-run",
		Args:    noArgs,
	}
	var opts gitops.PruneOptions
	dir := cmd.Flags().String("dir", "", "`folder` of the reviewed files")
	cmd.Flags().StringVar(&opts.Name, "name", "", "`name` that tells this folder from any other, such as its repository's")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "show what would be deleted, and change nothing")
	cmd.Flags().BoolVar(&opts.Force, "force", false, "delete the services however many they are")
	checkUsage(cmd, func([]string) error {
		if *dir == "" || opts.Name == "" {
			return errors.New("--dir and --name are required")
		}
		return nil
	})
	s := &session.Session{}
	return withSession(cmd, s, func(ctx context.Context, _ []string) error {
		folder, err := gitops.ReadFolder(*dir)
		if err != nil {
			return err
		}
		return folder.Prune(ctx, s, opts)
	})
}
