package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/changes"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/store/journals"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func newHistoryCommand() *cobra.Command {
	var (
		s     session.Session
		since time.Time
	)
	cmd := &cobra.Command{
		Use:   "history [APP]",
		Short: "Tell what changed, when, why and who asked",
		Long: "List changes, oldest first: members, settings, drains, holds, pauses, rollouts, drift, and services that came and went.\n" +
			"APP is an app id, a folder of apps, or the name of a service, Rollout, device or agent. It need not exist any more.\n" +
			"Times are in UTC. A note says where the history is cut.",
		Example: "  pacer history --since 1h\n  pacer history /shop/web\n" +
			"  pacer history /shop --since 2026-03-01T03:00:00Z -o json",
		Args:              takes(0, 1),
		ValidArgsFunction: completeFirst(serviceNames, deviceNames),
	}
	output := outputFlag(cmd, formatText, formatJSON)
	given := cmd.Flags().String("since", "", "show only changes after this `time`: an age such as 1h or 2d, or 2026-03-01T03:00:00Z")
	checkUsage(cmd, func([]string) (err error) {
		if cmd.Flags().Changed("since") {
			since, err = changes.ParseSince(*given, time.Now())
		}
		return err
	})
	return withSession(cmd, &s, func(ctx context.Context, args []string) error {
		report, err := journals.Read(ctx, s.Store.Live(), s.Store.Namespace, optional(args), since)
		if err != nil {
			return err
		}
		return output.print(cmd, report, func(out *terminal.Printer) { changes.Print(out, s.Notes, report, since) })
	})
}
