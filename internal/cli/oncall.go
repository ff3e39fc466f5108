package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/oncall"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const waitingExits = "The exit code is 0 once pacer confirms, 3 if --timeout passes first, and 1 for an error."

func init() {
	register(newPauseCommand)
	register(newResumeCommand)
	register(newMemberCommand)
	register(newReleaseCommand)
}

// atDesk makes cmd find the running pacer and hand act a desk for it.
func atDesk(cmd *cobra.Command, act func(*cobra.Command, *oncall.Desk, []string) error) *cobra.Command {
	var where settings.Client
	timeout := cmd.Flags().Duration("timeout", 30*time.Second, "how long to wait for pacer to confirm; 0 does not wait")
	cmd.Long += "\n\n" + waitingExits
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		objs, err := connect(cmd.Context(), where)
		if err != nil {
			return err
		}
		err = act(cmd, &oncall.Desk{Store: objs, Out: terminal.New(cmd.OutOrStdout()), Notes: terminal.New(cmd.ErrOrStderr()), Timeout: *timeout}, args)
		if errors.Is(err, oncall.ErrTimeout) {
			return exitError{code: 3, err: err}
		}
		return err
	}
	bind(cmd, &where)
	return cmd
}

// takes checks the number of arguments. An empty one is refused, since an unset shell variable must not mean "all".
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			if arg == "" {
				return usageError{errors.New("an argument is empty")}
			}
		}
		if len(args) < least || len(args) > most {
			return usageError{fmt.Errorf("wrong number of arguments; the form is: %s", cmd.UseLine())}
		}
		return nil
	}
}

func setPaused(paused bool) func(*cobra.Command, *oncall.Desk, []string) error {
	return func(cmd *cobra.Command, desk *oncall.Desk, args []string) error {
		return desk.SetPaused(cmd.Context(), append(args, "")[0], paused)
	}
}

const serviceForms = "SERVICE is an object name, an app id (all its ports), a pool's name, a listener's ADDRESS:PORT or a route's HOST[/PATH]."

func newPauseCommand() *cobra.Command {
	return atDesk(&cobra.Command{
		Use:   "pause [DEVICE|SERVICE]",
		Short: "Stop writing to every device, one device or one service",
		Long: "Stop writes, member changes included, until pacer resume. The device goes on serving what it has, and status\n" +
			"shows what is pending. A pause survives restarts. With no argument, every device is paused.\n\n" +
			"DEVICE is a LoadBalancer's name or host.\n" + serviceForms,
		Example: "  pacer pause\n  pacer pause bigip.example.com\n  pacer pause /shop/web",
		Args:    takes(0, 1),

		ValidArgsFunction: completeNames(serviceNames, deviceNames),
	}, setPaused(true))
}

func newResumeCommand() *cobra.Command {
	return atDesk(&cobra.Command{
		Use:   "resume [DEVICE|SERVICE]",
		Short: "End a pause",
		Long: "Let pacer write again; pacer plan shows what it will. With no argument every device is resumed, and a service\n" +
			"that was paused by itself stays paused.\n\nDEVICE is a LoadBalancer's name or host.\n" + serviceForms,
		Example: "  pacer resume\n  pacer resume /shop/web",
		Args:    takes(0, 1),

		ValidArgsFunction: completeNames(serviceNames, deviceNames),
	}, setPaused(false))
}

func newMemberCommand() *cobra.Command {
	var (
		offline bool
		reason  string
	)
	disable := &cobra.Command{
		Use:   "disable SERVICE MEMBER|TASK",
		Short: "Stop sending new traffic to a member",
		Long: "Disable a member, given as ADDRESS:PORT or a task id, and wait for each device to say so. Open connections stay.\n" +
			"It lasts across restarts, until pacer member enable or the end of the task.\n\n" + serviceForms,
		Example: `  pacer member disable /shop/web 10.0.0.7:31002 --reason "heap dump"
  pacer member disable /shop/web shop_web.4f2c9a1e-0b7d-11ef-9c3a-0242ac110002 --offline`,
		Args: takes(2, 2),

		ValidArgsFunction: completeMember,
	}
	disable.Flags().BoolVar(&offline, "offline", false, "force the member offline, which turns sticky clients away too")
	disable.Flags().StringVar(&reason, "reason", "", "`text` for whoever is on call next")
	atDesk(disable, func(cmd *cobra.Command, desk *oncall.Desk, args []string) error {
		mode := v1alpha1.DrainDisable
		if offline {
			mode = v1alpha1.DrainOffline
		}
		return desk.Disable(cmd.Context(), args[0], args[1], mode, reason)
	})
	enable := atDesk(&cobra.Command{
		Use:     "enable SERVICE MEMBER|TASK",
		Short:   "Send traffic to a disabled member again",
		Long:    "Undo pacer member disable, or enable a member that someone disabled on the device.\nA drain that something else asked for stays.\n\n" + serviceForms,
		Example: "  pacer member enable /shop/web 10.0.0.7:31002",
		Args:    takes(2, 2),

		ValidArgsFunction: completeMember,
	}, func(cmd *cobra.Command, desk *oncall.Desk, args []string) error {
		return desk.Enable(cmd.Context(), args[0], args[1])
	})

	cmd := &cobra.Command{
		Use:     "member",
		Short:   "Take a member out of service, or put it back",
		Example: "  pacer member disable /shop/web 10.0.0.7:31002\n" + enable.Example,
		Args:    noArgs,
		// Without this, cobra answers a mistyped command with the help and exit code 0.
		RunE: func(*cobra.Command, []string) error { return usageError{errors.New("say disable or enable")} },

		SuggestionsMinimumDistance: 2,
	}
	cmd.AddCommand(disable, enable)
	return cmd
}

func newReleaseCommand() *cobra.Command {
	var orphans, dryRun bool
	cmd := &cobra.Command{
		Use:   "release [ORPHAN...]",
		Short: "Let held removals go ahead, or retire orphans",
		Long: "When much vanishes at once, or an app that still answers does, pacer holds the removals.\n" +
			"This prints them and lets exactly those go ahead.\n\n" +
			"With names or --orphans it retires orphans instead: services on a device that have pacer's mark and no object.\n" +
			"One from another Marathon or app prefix may be another installation's, so it must be named.",
		Example: "  pacer release --dry-run\n  pacer release\n  pacer release --orphans --dry-run\n  pacer release shop-web-0-1a2b3c4d5e",
		Args:    cobra.ArbitraryArgs,

		ValidArgsFunction: completeOrphans,
	}
	cmd.Flags().BoolVar(&orphans, "orphans", false, "retire the orphans that were hand-written, or that a hold names")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only print what would be removed")
	return atDesk(cmd, func(cmd *cobra.Command, desk *oncall.Desk, names []string) error {
		switch {
		case orphans && len(names) > 0:
			return usageError{errors.New("give either --orphans or names")}
		case orphans || len(names) > 0:
			return desk.RetireOrphans(cmd.Context(), names, dryRun)
		}
		return desk.Release(cmd.Context(), dryRun)
	})
}
