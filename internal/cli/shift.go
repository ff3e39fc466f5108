package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/deploy"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/cli/shift"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func newShiftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shift SERVICE",
		Short: "Move a service's traffic between Marathon and Kubernetes",
		Long: "Give a percentage of new traffic to a Kubernetes Service, and the rest to the Marathon app. The address stays the\n" +
			"same. A move to a side with nothing up is refused. With no percentage, show the wanted split beside the actual one.\n\n" +
			"With --manifests, the argument is the app's file, or - for standard input, and no pacer need be running.\n\n" +
			serviceForms + "\n\nThe exit code is 1 for a refusal or an error, and 3 if --timeout ends a --wait.",
		Example: `  pacer shift /shop/web --service shop/web:http --kubernetes 0
  pacer shift /shop/web --kubernetes 25 --wait
  pacer shift /shop/web -o json
  pacer shift --manifests web.json --service shop/web > web.yaml`,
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
	printManifests := flags.Bool("manifests", false, "print the Deployment and Service that match the app in a file, as a start")
	format := outputFlag(cmd, formatText, formatJSON)
	var request shift.Request
	checkUsage(cmd, func([]string) (err error) {
		others := []string{"kubernetes", "ip-family", "detach", "force", "wait", "output"}
		if *printManifests && slices.ContainsFunc(others, flags.Changed) {
			return errors.New("--manifests moves no traffic, and goes only with --service and --node-ports")
		}
		request, err = f.Request(flags.Changed)
		return err
	})
	withSession(cmd, c.Session, func(ctx context.Context, args []string) error {
		report, err := c.Run(ctx, args[0], request)
		if report == nil {
			return err
		}
		return errors.Join(err, format.print(cmd, report, report.Print))
	})
	move := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*printManifests {
			return move(cmd, args)
		}
		app, err := deploy.ReadApp(args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		return shift.PrintManifests(cmd.OutOrStdout(), terminal.New(cmd.ErrOrStderr()), app.JSON, request)
	}
	return cmd
}
