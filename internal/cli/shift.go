package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/cli/shift"
)

func newShiftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shift SERVICE",
		Short: "Move a service's traffic between Marathon and Kubernetes",
		Long: "Give a percentage of new traffic to a Kubernetes Service, and the rest to the Marathon app. The address stays the\n" +
			"same. A move to a side with nothing up is refused. With no percentage, show the wanted split beside the actual one.\n\n" +
			serviceForms + "\n\nThe exit code is 1 for a refusal or an error, and 3 if --timeout ends a --wait.",
		Example: `  pacer shift /shop/web --service shop/web:http --kubernetes 0
  pacer shift /shop/web --kubernetes 25 --wait
  pacer shift /shop/web -o json`,
		Args: takes(1, 1),

		ValidArgsFunction: completeFirst(serviceNames),
	}
	c := &shift.Client{Session: &session.Session{}}
	var f shift.Flags
	flags := cmd.Flags()
	flags.StringVar(&f.Percent, "kubernetes", "", "`percentage` of new traffic for Kubernetes, from 0 to 100")
	flags.StringVar(&f.Service, "service", "",
		"the Kubernetes Service, as `NAMESPACE/NAME:PORT`; needed once, and the port only if it has several")
	flags.BoolVar(&f.NodePorts, "node-ports", false, "with --service, send to its node ports and not to pod addresses")
	flags.StringVar(&f.Family, "ip-family", "", "with --service, the `family` of addresses to use: IPv4 or IPv6; by default its first")
	flags.BoolVar(&f.Detach, "detach", false, "take the Kubernetes side away from a service that is at 0 percent")
	flags.BoolVar(&f.Force, "force", false, "do not check that the side which gains traffic has a member up")
	flags.BoolVar(&c.Wait, "wait", false, "wait until every device gives the wanted split")
	flags.DurationVar(&c.Timeout, "timeout", time.Minute, "how long to wait for new members to come up, and for --wait")
	format := outputFlag(cmd, formatText, formatJSON)
	var request shift.Request
	checkUsage(cmd, func([]string) (err error) {
		request, err = f.Request(flags.Changed)
		return err
	})
	return withSession(cmd, c.Session, func(ctx context.Context, args []string) error {
		report, err := c.Run(ctx, args[0], request)
		if report == nil {
			return err
		}
		return errors.Join(err, format.print(cmd, report, report.Print))
	})
}
