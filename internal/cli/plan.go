package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/plan"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// errChanges ends a comparison that found differences.
var errChanges = exitError{code: 2}

func newPlanCommand() *cobra.Command {
	var (
		s    settings.Run
		from string
	)
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what the operator would change on the devices",
		Long: "Read Marathon and each device, and print field by field what `pacer run` with the same flags would write.\n" +
			"Nothing is written. If pacer's store can be reached, its declared settings, drains and pauses count too.\n\n" +
			"The exit code is 0 for no changes, 2 for changes and 1 for an error.",
		Example: `  pacer plan --marathon http://marathon:8080 --partition mesos \
    --hostname bigip.example.com --username pacer --password-file /run/secrets/bigip
  pacer plan --config pacer.yaml --from apps/ -o json`,
		Args:    noArgs,
		PreRunE: func(*cobra.Command, []string) error { s.Marathon.Optional = from != ""; return nil },
	}
	cmd.Flags().StringVar(&from, "from", "", fromUsage+", in place of --marathon; it must hold all of them")
	format := outputFlag(cmd, formatText, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result, incomplete := makePlan(cmd.Context(), cmd, &s, from, terminal.New(cmd.ErrOrStderr()))
		if result == nil {
			return incomplete
		}
		err := errors.Join(incomplete, format.print(cmd, result, result.Print))
		if err == nil && result.Changes {
			return errChanges
		}
		return err
	}
	withCertificates(cmd, &s)
	bind(cmd, &s)
	return cmd
}

// makePlan returns a plan along with an error if only some devices could be read.
func makePlan(ctx context.Context, cmd *cobra.Command, s *settings.Run, from string, notes *terminal.Printer) (*plan.Plan, error) {
	ctx = logr.NewContext(ctx, logr.Discard())
	drivers, err := s.Drivers(nil)
	if err != nil {
		return nil, usageError{err}
	}
	stored, err := readStoreOf(ctx, &s.Store, notes)
	if err != nil {
		return nil, err
	}
	in := &plan.Input{
		Stored: *cmp.Or(stored, &find.Estate{}), Labels: s.Labels.Options(), NoMarathon: from == "" && !s.Marathon.Followed(),
		RequireApproval: s.Changes.RequireApproval, Threshold: s.Changes.Threshold, ReuseDelay: s.Labels.Addresses.ReuseDelay,
		Polled: s.MarathonLB.Polls(),
	}
	if !in.NoMarathon {
		source, err := appSource(cmd, from, &s.MarathonAuth, s.Marathon.URLs...)
		if err == nil {
			err = in.ReadApps(ctx, source)
		}
		if err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(in.Apps, func(app *workload.App) bool { return app.Tasks == nil && app.Err == nil }) {
		notes.Line("note: apps that list no tasks keep the members they have")
	}

	result, incomplete := plan.Make(ctx, drivers, in)
	result.StoreRead = stored != nil
	return result, incomplete
}

// readStoreOf returns nil if no pacer runs on the data directory, as before the first start.
// A cluster was asked for by name, so not reaching it is an error.
func readStoreOf(ctx context.Context, s *settings.Store, notes *terminal.Printer) (*find.Estate, error) {
	var objs *objects.Client
	var err error
	if s.Kind == settings.StoreKubernetes {
		config, err := store.Cluster(s.Kubeconfig, s.Context)
		if err != nil {
			return nil, usageError{err}
		}
		if objs, err = newClient(config, s.Namespace); err != nil {
			return nil, err
		}
	} else if objs, err = connectIfStarted(ctx, s.DataDir); err != nil {
		notes.Line("note: planning from labels alone, without declared settings, drains or pauses, as %v", err)
		return nil, nil
	}
	estate, err := find.Read(ctx, objs)
	if err != nil {
		return nil, err
	}
	notes.Line("note: planning with the declared settings, drains and pauses of the store (%s in namespace %s)",
		terminal.Count(len(estate.Services), "service"), objs.Namespace)
	return estate, nil
}
