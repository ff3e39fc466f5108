package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/cli/shift"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func init() { register(newShiftCommand) }

// shiftFlags are the flags that make up a shift.Request.
type shiftFlags struct {
	shift.Request
	percent, service, family string
	nodePorts                bool
}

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

		ValidArgsFunction: completeNames(serviceNames),
	}
	var (
		where settings.Client
		f     shiftFlags
	)
	flags := cmd.Flags()
	flags.StringVar(&f.percent, "kubernetes", "", "`percentage` of new traffic for Kubernetes, from 0 to 100")
	flags.StringVar(&f.service, "service", "", "the Kubernetes Service, as `NAMESPACE/NAME:PORT`; needed once, and the port only if it has several")
	flags.BoolVar(&f.nodePorts, "node-ports", false, "with --service, send to its node ports and not to pod addresses")
	flags.StringVar(&f.family, "ip-family", "", "with --service, the `family` of addresses to use: IPv4 or IPv6; by default its first")
	flags.BoolVar(&f.Detach, "detach", false, "take the Kubernetes side away from a service that is at 0 percent")
	flags.BoolVar(&f.Force, "force", false, "do not check that the side which gains traffic has a member up")
	flags.BoolVar(&f.Wait, "wait", false, "wait until every device gives the wanted split")
	timeout := flags.Duration("timeout", time.Minute, "how long to wait for new members to come up, and for --wait")
	format := outputFlag(cmd, formatText, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.parse(flags.Changed); err != nil {
			return usageError{err}
		}
		objs, err := connect(cmd.Context(), where)
		if err != nil {
			return err
		}
		shifter := &shift.Shifter{Store: objs, Notes: terminal.New(cmd.ErrOrStderr()), Timeout: *timeout}
		report, err := shifter.Run(cmd.Context(), args[0], f.Request)
		if report != nil && format.name == formatJSON {
			err = errors.Join(err, render.WriteJSON(cmd.OutOrStdout(), report))
		} else if report != nil {
			out := terminal.New(cmd.OutOrStdout())
			report.Print(out)
			err = errors.Join(err, out.Err())
		}
		if errors.Is(err, shift.ErrTimeout) {
			return exitError{code: 3, err: err}
		}
		return err
	}
	bind(cmd, &where)
	return cmd
}

// parse goes by whether a flag was given, since an unset shell variable must not mean "change nothing".
func (f *shiftFlags) parse(given func(name string) bool) (err error) {
	switch {
	case f.Detach && (given("kubernetes") || given("service")):
		return errors.New("--detach goes with neither --kubernetes nor --service")
	case !given("service") && (given("node-ports") || given("ip-family")):
		return errors.New("--node-ports and --ip-family need --service")
	case given("ip-family") && f.family != "IPv4" && f.family != "IPv6":
		return fmt.Errorf("--ip-family: %q must be IPv4 or IPv6", f.family)
	}
	if given("kubernetes") {
		f.Percent = new(int32)
		if *f.Percent, err = shift.ParsePercent(f.percent); err != nil {
			return fmt.Errorf("--kubernetes: %w", err)
		}
	}
	if given("service") {
		if f.Side, err = shift.ParseService(f.service); err != nil {
			return fmt.Errorf("--service: %w", err)
		}
		if f.Side.IPFamily = f.family; f.nodePorts {
			f.Side.Target = v1alpha1.TargetNodePorts
		}
	}
	return nil
}
