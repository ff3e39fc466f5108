package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// deployCommand finishes a command that acts on a Rollout. The context of act ends at --timeout.
func deployCommand(cmd *cobra.Command, c *deploy.Client, canWait bool, act action, more ...settings.Group) *cobra.Command {
	usage := "how long to wait for pacer to confirm (default 30s)"
	if canWait {
		cmd.Flags().BoolVar(&c.Wait, "wait", false, "show progress until the rollout has finished")
		usage = "how long to wait (default 30s, or 1h with --wait); the rollout itself goes on"
	}
	timeoutFlag(cmd, c.Session, time.Hour, usage)
	cmd.Long += "\n\nThe exit code is 0 for success, 1 for a failure, and 3 if --timeout passes first."
	return withSession(cmd, c.Session, func(ctx context.Context, args []string) error {
		ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, session.ErrTimeout)
		defer cancel()
		err := act(ctx, args)
		if err != nil && errors.Is(context.Cause(ctx), session.ErrTimeout) && !errors.Is(err, session.ErrTimeout) {
			return fmt.Errorf("%w: %w", session.ErrTimeout, err)
		}
		return err
	}, more...)
}

type rolloutAction func(context.Context, *deploy.Client, *v1alpha1.Rollout) error

// rolloutCommand makes a command that takes a rollout's name.
func rolloutCommand(verb, short, long string, act rolloutAction) *cobra.Command {
	c := &deploy.Client{Session: &session.Session{}}
	return deployCommand(&cobra.Command{
		Use: verb + " NAME", Short: short, Long: long + "\n\nNAME is a Rollout's name or its app id.",
		Example: "  pacer rollout " + verb + " /shop/web", Args: takes(1, 1),

		ValidArgsFunction: completeFirst(rolloutNames),
	}, c, verb != "pause" && verb != "history", func(ctx context.Context, args []string) error {
		ro, err := c.Find(ctx, args[0])
		if err != nil {
			return err
		}
		return act(ctx, c, ro)
	})
}

func newRolloutCommand() *cobra.Command {
	request := func(action v1alpha1.RolloutAction) rolloutAction {
		return func(ctx context.Context, c *deploy.Client, ro *v1alpha1.Rollout) error {
			return c.Request(ctx, ro, action)
		}
	}
	pause := func(paused bool) rolloutAction {
		return func(ctx context.Context, c *deploy.Client, ro *v1alpha1.Rollout) error {
			return c.SetPaused(ctx, ro, paused)
		}
	}
	var full bool
	promote := rolloutCommand("promote", "End a canary's step", "Go on to a canary's next step, without waiting for this one's pause.",
		func(ctx context.Context, c *deploy.Client, ro *v1alpha1.Rollout) error {
			if full {
				return c.Request(ctx, ro, v1alpha1.ActionPromoteFull)
			}
			return c.Request(ctx, ro, v1alpha1.ActionPromote)
		})
	promote.Flags().BoolVar(&full, "full", false, "skip all the steps that are left")

	return family("rollout", "Watch or steer a deploy", "  pacer rollout status /shop/web --wait\n  pacer rollout undo /shop/web",
		newRolloutStatusCommand(),
		newRolloutHistoryCommand(),
		rolloutCommand("pause", "Stop a rollout where it is",
			"Start, drain and kill nothing more until pacer rollout resume.", pause(true)),
		rolloutCommand("resume", "End a pause",
			"Let a rollout go on that is paused, or that stopped at its progress deadline.", pause(false)),
		promote,
		rolloutCommand("abort", "Give up the version that is being rolled out",
			"Go back to the stable version. Its tasks that are still alive get their traffic back.", request(v1alpha1.ActionAbort)),
		newRolloutUndoCommand(),
		rolloutCommand("retry", "Take up a version that was given up",
			"Roll out the Rollout's definition after an abort, an undo, a missed deadline or a restore.", request(v1alpha1.ActionRetry)),
		rolloutCommand("restart", "Replace every task",
			"Replace every task by the Rollout's method, with the same definition.", request(v1alpha1.ActionRestart)),
		rolloutCommand("take-over", "Drain and delete the apps that pacer did not make",
			"Treat as old versions the apps that have appeared under the Rollout's id or in its group. pacer rollout status names them.",
			request(v1alpha1.ActionTakeOver)),
	)
}

func newRolloutStatusCommand() *cobra.Command {
	var output *outputFormat
	var cmd *cobra.Command
	cmd = rolloutCommand("status", "Show where a rollout stands",
		"Show each version's tasks, drains and connections, and what the rollout is waiting for.\n"+
			"One that has stalled or gone back is a failure.",
		func(ctx context.Context, c *deploy.Client, ro *v1alpha1.Rollout) error {
			if output.name == formatText {
				return c.Show(ctx, ro)
			}
			c.Out = terminal.New(io.Discard)
			failure := c.Show(ctx, ro)
			return errors.Join(failure, render.WriteJSON(cmd.OutOrStdout(), deploy.View(ro)))
		})
	cmd.Example += "\n  pacer rollout status shop-web --wait --timeout 10m -o json"
	output = outputFlag(cmd, formatText, formatJSON)
	return cmd
}
