package cli

import (
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/cli/status"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func init() { register(newStatusCommand) }

const verdictCodes = "Exits 0 if nothing failed, 2 if something did, and 1 if it could not look."

func newStatusCommand() *cobra.Command {
	var (
		where settings.Client
		all   bool
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the estate on one screen",
		Long: "Show a verdict, the devices, Marathon's freshness, unfinished rollouts, hosts being cleared, holds, pauses, drains,\n" +
			"approvals and orphans, and then the services that need attention.\n\n" + verdictCodes,
		Example: "  pacer status\n  pacer status --strict -o json",
		Args:    noArgs,
	}
	conclude := verdictFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "leave nothing out to fit the screen")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		store, err := connect(cmd.Context(), where)
		if err != nil {
			return err
		}
		estate, err := find.Read(cmd.Context(), store)
		if err != nil {
			return err
		}
		rollouts, err := find.Rollouts(cmd.Context(), store)
		more := append(status.Leader(cmd.Context(), store, time.Now()), status.Rollouts(rollouts)...)
		if apierrors.IsForbidden(err) {
			more = append(more, finding.New("rollouts", finding.Unknown, "this role may not read them, as they hold apps' env"))
		} else if err != nil {
			more = append(more, finding.New("rollouts", finding.Unknown, "%v", err))
		}
		// A role made for on-call work may leave Evacuations out.
		if evacuations, err := find.Evacuations(cmd.Context(), store); err == nil {
			more = append(more, status.Hosts(evacuations, time.Now())...)
		} else if !apierrors.IsForbidden(err) {
			more = append(more, finding.New("hosts", finding.Unknown, "%v", err))
		}
		report := status.Of(estate, time.Now(), more...)
		return conclude(report.Level, report, func(out *terminal.Printer) { report.Print(out, all) })
	}
	bind(cmd, &where)
	return cmd
}

// verdictFlags gives cmd -o and --strict. The function returned prints a report and turns its level into the exit code.
func verdictFlags(cmd *cobra.Command) func(level finding.Level, report any, printText func(*terminal.Printer)) error {
	output := outputFlag(cmd, formatText, formatJSON)
	strict := cmd.Flags().Bool("strict", false, "exit 2 for warnings too")
	return func(level finding.Level, report any, printText func(*terminal.Printer)) error {
		err := cmd.Context().Err() // After Ctrl-C the findings are only about that.
		switch {
		case err != nil:
		case output.name == formatJSON:
			err = render.WriteJSON(cmd.OutOrStdout(), report)
		default:
			out := terminal.New(cmd.OutOrStdout())
			printText(out)
			err = out.Err()
		}
		if err == nil && (level == finding.Failed || (*strict && level == finding.Warning)) {
			return exitError{code: 2}
		}
		return err
	}
}
