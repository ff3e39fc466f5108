package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/doctor"
	"github.com/pacer-lb/pacer/internal/cli/plan"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func newDoctorCommand() *cobra.Command {
	var s settings.Run
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings of pacer run against Marathon, the devices and the store",
		Long: "Check each Marathon endpoint and the apps' labels, each BIG-IP unit, HAProxy, and the data directory or cluster.\n" +
			"Then sum up what a start or an upgrade would change.\n" +
			"It takes the settings of pacer run, goes on past failures, and writes nothing.\n\n" + verdictCodes,
		Example: "  pacer doctor --config /etc/pacer/pacer.yaml",
		Args:    noArgs,
	}
	conclude := verdictFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report := doctor.Run(cmd.Context(), &s, func(ctx context.Context) (*plan.Plan, error) {
			return makePlan(ctx, cmd, &s, "", terminal.New(io.Discard))
		})
		return conclude(report.Level, report, report.Print)
	}
	bind(cmd, &s)
	return cmd
}
