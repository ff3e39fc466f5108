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
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func init() { register(newRolloutCommand) }

// atRolloutDesk makes cmd find the running pacer, and hand act a desk and a context that ends at --timeout.
func atRolloutDesk(cmd *cobra.Command, canWait bool, act func(*cobra.Command, *deploy.Desk, []string) error) *cobra.Command {
	var (
		where settings.Client
		wait  bool
	)
	usage := "how long to wait for pacer to confirm (default 30s)"
	if canWait {
		cmd.Flags().BoolVar(&wait, "wait", false, "show progress until the rollout has finished")
		usage = "how long to wait (default 30s, or 1h with --wait); the rollout itself goes on"
	}
	timeout := cmd.Flags().Duration("timeout", 0, usage)
	cmd.Long += "\n\nThe exit code is 0 for success, 1 for a failure, and 3 if --timeout passes first."
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch given := cmd.Flags().Changed("timeout"); {
		case given && *timeout <= 0:
			return usageError{errors.New("--timeout must be above zero")}
		case !given && wait:
			*timeout = time.Hour
		case !given:
			*timeout = 30 * time.Second
		}
		reconnect := func() (*objects.Client, error) { return connectNow(where) }
		store, err := connect(cmd.Context(), where)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), *timeout, deploy.ErrTimeout)
		defer cancel()
		cmd.SetContext(ctx)
		err = act(cmd, &deploy.Desk{
			Store: store, Reconnect: reconnect, Wait: wait, Out: terminal.New(cmd.OutOrStdout()), Notes: terminal.New(cmd.ErrOrStderr()),
		}, args)
		if err != nil && errors.Is(context.Cause(ctx), deploy.ErrTimeout) {
			if !errors.Is(err, deploy.ErrTimeout) {
				err = fmt.Errorf("%w: %w", deploy.ErrTimeout, err)
			}
			return exitError{code: 3, err: err}
		}
		return err
	}
	bind(cmd, &where)
	return cmd
}

type rolloutAction func(*cobra.Command, *deploy.Desk, *v1alpha1.Rollout) error

// onRollout makes a command that takes a rollout's name.
func onRollout(verb, short, long string, act rolloutAction) *cobra.Command {
	return atRolloutDesk(&cobra.Command{
		Use: verb + " NAME", Short: short, Long: long + "\n\nNAME is a Rollout's name or its app id.",
		Example: "  pacer rollout " + verb + " /shop/web", Args: takes(1, 1),

		ValidArgsFunction: completeRollouts,
	}, verb != "pause", func(cmd *cobra.Command, desk *deploy.Desk, args []string) error {
		all, err := find.Rollouts(cmd.Context(), desk.Store)
		if err != nil {
			return err
		}
		ro, err := find.Rollout(all, args[0])
		if err != nil {
			return err
		}
		return act(cmd, desk, ro)
	})
}

func newRolloutCommand() *cobra.Command {
	request := func(action v1alpha1.RolloutAction) rolloutAction {
		return func(cmd *cobra.Command, desk *deploy.Desk, ro *v1alpha1.Rollout) error {
			return desk.Request(cmd.Context(), ro, action)
		}
	}
	pause := func(paused bool) rolloutAction {
		return func(cmd *cobra.Command, desk *deploy.Desk, ro *v1alpha1.Rollout) error {
			return desk.SetPaused(cmd.Context(), ro, paused)
		}
	}
	var full bool
	promote := onRollout("promote", "End a canary's step", "Go on to a canary's next step, without waiting for this one's pause.",
		func(cmd *cobra.Command, desk *deploy.Desk, ro *v1alpha1.Rollout) error {
			if full {
				return desk.Request(cmd.Context(), ro, v1alpha1.ActionPromoteFull)
			}
			return desk.Request(cmd.Context(), ro, v1alpha1.ActionPromote)
		})
	promote.Flags().BoolVar(&full, "full", false, "skip all the steps that are left")

	cmd := &cobra.Command{
		Use:     "rollout",
		Short:   "Watch or steer a deploy",
		Example: "  pacer rollout status /shop/web --wait\n  pacer rollout undo /shop/web",
		Args:    noArgs,
		// Without this, cobra answers a mistyped command with the help and exit code 0.
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("say status, pause, resume, promote, abort, undo, retry, restart or take-over")}
		},

		SuggestionsMinimumDistance: 2,
	}
	cmd.AddCommand(newRolloutStatusCommand(), promote,
		onRollout("pause", "Stop a rollout where it is", "Start, drain and kill nothing more until pacer rollout resume.", pause(true)),
		onRollout("resume", "End a pause", "Let a rollout go on that is paused, or that stopped at its progress deadline.", pause(false)),
		onRollout("abort", "Give up the version that is being rolled out",
			"Go back to the stable version. Its tasks that are still alive get their traffic back.", request(v1alpha1.ActionAbort)),
		onRollout("undo", "Go back to the version before",
			"Abort a rollout that is under way or, after one that has finished, roll out the version before it.\n"+
				"It never goes to a version that was given up, so a second undo changes nothing.", request(v1alpha1.ActionUndo)),
		onRollout("retry", "Take up a version that was given up",
			"Roll out the Rollout's definition after an abort, an undo, a missed deadline or a restore.", request(v1alpha1.ActionRetry)),
		onRollout("restart", "Replace every task", "Replace every task by the Rollout's method, with the same definition.", request(v1alpha1.ActionRestart)),
		onRollout("take-over", "Drain and delete the apps that pacer did not make",
			"Treat as old versions the apps that have appeared under the Rollout's id or in its group. pacer rollout status names them.",
			request(v1alpha1.ActionTakeOver)),
	)
	return cmd
}

func newRolloutStatusCommand() *cobra.Command {
	var output *outputFormat
	cmd := onRollout("status", "Show where a rollout stands",
		"Show each version's tasks, drains and connections, and what the rollout is waiting for.\nOne that has stalled or gone back is a failure.",
		func(cmd *cobra.Command, desk *deploy.Desk, ro *v1alpha1.Rollout) error {
			if output.name == formatJSON {
				desk.Out = terminal.New(io.Discard)
			}
			failure := deploy.View(ro).Failure()
			if desk.Wait {
				failure = desk.Follow(cmd.Context(), ro, false)
			} else {
				deploy.View(ro).Print(desk.Out)
			}
			if output.name == formatJSON {
				return errors.Join(failure, render.WriteJSON(cmd.OutOrStdout(), deploy.View(ro)))
			}
			return errors.Join(failure, desk.Out.Err())
		})
	cmd.Example += "\n  pacer rollout status shop-web --wait --timeout 10m -o json"
	output = outputFlag(cmd, formatText, formatJSON)
	return cmd
}
