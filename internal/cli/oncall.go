package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/oncall"
	"github.com/pacer-lb/pacer/internal/cli/session"
)

type oncallAction func(ctx context.Context, c *oncall.Client, args []string) error

// oncallCommand finishes a command that stores a request and waits for pacer to confirm it.
func oncallCommand(cmd *cobra.Command, completion cobra.CompletionFunc, act oncallAction) *cobra.Command {
	c := &oncall.Client{Session: &session.Session{}}
	cmd.Flags().DurationVar(&c.Timeout, "timeout", confirmTimeout, "how long to wait for pacer to confirm; 0 does not wait")
	cmd.Long += "\n\nThe exit code is 0 once pacer confirms, 3 if --timeout passes first, and 1 for an error."
	cmd.ValidArgsFunction = completion
	return withSession(cmd, c.Session, func(ctx context.Context, args []string) error { return act(ctx, c, args) })
}

func setPaused(paused bool) oncallAction {
	return func(ctx context.Context, c *oncall.Client, args []string) error {
		return c.SetPaused(ctx, optional(args), paused)
	}
}

const serviceForms = "SERVICE is an object name, an app id (all its ports), a pool's name, " +
	"a listener's ADDRESS:PORT or a route's HOST[/PATH]."

func newPauseCommand() *cobra.Command {
	return oncallCommand(&cobra.Command{
		Use:   "pause [DEVICE|SERVICE]",
		Short: "Stop writing to every device, one device or one service",
		Long: "Stop writes, member changes included, until pacer resume. The device goes on serving what it has, and status\n" +
			"shows what is pending. A pause survives restarts. With no argument, every device is paused.\n\n" +
			"DEVICE is a LoadBalancer's name or host.\n" + serviceForms,
		Example: "  pacer pause\n  pacer pause bigip.example.com\n  pacer pause /shop/web",
		Args:    takes(0, 1),
	}, completeFirst(serviceNames, deviceNames), setPaused(true))
}

func newResumeCommand() *cobra.Command {
	return oncallCommand(&cobra.Command{
		Use:   "resume [DEVICE|SERVICE]",
		Short: "End a pause",
		Long: "Let pacer write again; pacer plan shows what it will. With no argument every device is resumed, and a service\n" +
			"that was paused by itself stays paused.\n\nDEVICE is a LoadBalancer's name or host.\n" + serviceForms,
		Example: "  pacer resume\n  pacer resume /shop/web",
		Args:    takes(0, 1),
	}, completeFirst(serviceNames, deviceNames), setPaused(false))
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
	}
	disable.Flags().BoolVar(&offline, "offline", false, "force the member offline, which turns sticky clients away too")
	disable.Flags().StringVar(&reason, "reason", "", "`text` for whoever is on call next")
	oncallCommand(disable, completeMember, func(ctx context.Context, c *oncall.Client, args []string) error {
		mode := v1alpha1.DrainDisable
		if offline {
			mode = v1alpha1.DrainOffline
		}
		return c.Disable(ctx, args[0], args[1], mode, reason)
	})
	enable := oncallCommand(&cobra.Command{
		Use:   "enable SERVICE MEMBER|TASK",
		Short: "Send traffic to a disabled member again",
		Long: "Undo pacer member disable, or enable a member that someone disabled on the device.\n" +
			"A drain that something else asked for stays.\n\n" + serviceForms,
		Example: "  pacer member enable /shop/web 10.0.0.7:31002",
		Args:    takes(2, 2),
	}, completeMember, func(ctx context.Context, c *oncall.Client, args []string) error {
		return c.Enable(ctx, args[0], args[1])
	})
	return family("member", "Take a member out of service, or put it back",
		"  pacer member disable /shop/web 10.0.0.7:31002\n"+enable.Example, disable, enable)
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
	}
	cmd.Flags().BoolVar(&orphans, "orphans", false, "retire the orphans that were hand-written, or that a hold names")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only print what would be removed")
	return oncallCommand(cmd, complete(orphanNames), func(ctx context.Context, c *oncall.Client, names []string) error {
		switch {
		case orphans && len(names) > 0:
			return usageError{errors.New("give either --orphans or names")}
		case orphans || len(names) > 0:
			return c.RetireOrphans(ctx, names, dryRun)
		}
		return c.Release(ctx, dryRun)
	})
}

func newForgetCommand() *cobra.Command {
	return oncallCommand(&cobra.Command{
		Use:   "forget NAME",
		Short: "Stop waiting for a member of the HAProxy fleet",
		Long: "A silent member may still be routing, so services and drains wait for it. Once you know that its HAProxy\n" +
			"takes no traffic, this removes its LoadBalancer and its reports. It changes nothing on that host.",
		Example: "  pacer forget haproxy-edge-3",
		Args:    takes(1, 1),
	}, completeFirst(deviceNames), func(ctx context.Context, c *oncall.Client, args []string) error {
		return c.Forget(ctx, args[0])
	})
}

func newAcceptCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "accept [SERVICE|ROLLOUT]",
		Short: "Let a new store replace what the devices have",
		Long: "After the store is lost, services keep the settings and disabled members that the devices have, and no Rollout\n" +
			"replaces what Marathon runs. Tasks are still followed. Run pacer restore first if you have a backup.\n\n" +
			"This prints the changes that are withheld and lets them go ahead: for one app, or with no argument for all.\n" +
			"They may take TLS or an allow-list off a service, enable a member, or deploy a release that was undone.\n\n" + serviceForms,
		Example: "  pacer accept --dry-run\n  pacer accept /shop/web\n  pacer accept",
		Args:    takes(0, 1),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only print what would change")
	return oncallCommand(cmd, completeFirst(serviceNames), func(ctx context.Context, c *oncall.Client, args []string) error {
		return c.Accept(ctx, optional(args), dryRun)
	})
}

func newFollowCommand() *cobra.Command {
	return oncallCommand(&cobra.Command{
		Use:   "follow FRAMEWORK_ID",
		Short: "Confirm a move to another Marathon",
		Long: "When a Marathon with another framework id answers, pacer takes nothing from it and writes nothing to it, and\n" +
			"pacer status names both. This confirms the move: that Marathon's apps then decide what the devices serve, and\n" +
			"Rollouts deploy there. pacer plan shows the changes beforehand.",
		Example: "  pacer follow 6f1c2a9e-8d0b-4c57-9a31-5be2f0c7d4aa-0000",
		Args:    takes(1, 1),
	}, cobra.NoFileCompletions, func(ctx context.Context, c *oncall.Client, args []string) error {
		return c.Follow(ctx, args[0])
	})
}

func newServiceCommand() *cobra.Command {
	var reason string
	turn := func(state v1alpha1.SwitchState) oncallAction {
		return func(ctx context.Context, c *oncall.Client, args []string) error {
			return c.Switch(ctx, args[0], state, reason)
		}
	}
	disable := oncallCommand(&cobra.Command{
		Use:   "disable SERVICE",
		Short: "Turn a service's new connections away",
		Long: "Keep a service's address and routes down, and wait for each device to say so. Open connections stay, and members\n" +
			"go on following their tasks. It lasts until pacer service enable, even if the store is lost.\n\n" + serviceForms,
		Example: `  pacer service disable /shop/admin --reason "session leak"
  pacer service disable 192.0.2.10:443`,
		Args: takes(1, 1),
	}, completeFirst(serviceNames), turn(v1alpha1.SwitchDisabled))
	disable.Flags().StringVar(&reason, "reason", "", "`text` for whoever is on call next")
	enable := oncallCommand(&cobra.Command{
		Use:     "enable SERVICE",
		Short:   "Let a disabled service take connections again",
		Long:    "Undo pacer service disable, or enable a virtual server that someone disabled on the device.\n\n" + serviceForms,
		Example: "  pacer service enable /shop/admin",
		Args:    takes(1, 1),
	}, completeFirst(serviceNames), turn(v1alpha1.SwitchEnabled))
	return family("service", "Take a whole service down, or bring it back",
		"  pacer service disable /shop/admin\n"+enable.Example, disable, enable)
}
