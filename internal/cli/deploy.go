package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
	"github.com/pacer-lb/pacer/internal/cli/session"
)

func newDeployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy APP.json",
		Short: "Deploy a Marathon app, draining each old task before it is killed",
		Long: "Give an ordinary Marathon app file (JSON or YAML; - for JSON on stdin) to the app's Rollout,\n" +
			"which is made if there is none.\n" +
			"An app that already runs is taken over. pacer must run with --enable-rollouts.\n\n" +
			"The Rollout remembers its method and settings, so a flag that is left out keeps its last value.",
		Example: "  pacer deploy web.json --wait\n" +
			"  pacer deploy web.json --method canary --steps 10:5m,50\n  pacer deploy web.json --dry-run",
		Args: takes(1, 1),
	}
	flags := cmd.Flags()
	method := choiceFlag(cmd, "method", "how the new version replaces the old (initially crossover)",
		"crossover", "upthendown", "canary", "bluegreen", "downthenup", "brutal", "down")
	dryRun := flags.Bool("dry-run", false, "only check the file, and print what would happen and how it differs from what runs")
	against := againstFlag(cmd, dryRun)
	tune := withIDPolicy(cmd, tuningFlags(cmd))
	c := &deploy.Client{Session: &session.Session{}}
	return deployCommand(cmd, c, true, func(ctx context.Context, args []string) error {
		app, err := deploy.ReadApp(args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		order := deploy.Order{App: app, Method: v1alpha1.Method(method.name), Tune: tune, DryRun: *dryRun}
		if order.Against, err = against.connect(); err != nil {
			return err
		}
		return c.Deploy(ctx, order)
	}, against)
}

// choiceFlag declares a flag that takes one of some words, and is empty unless given.
func choiceFlag(cmd *cobra.Command, name, usage string, words ...string) *outputFormat {
	choice := &outputFormat{allowed: words}
	cmd.Flags().Var(choice, name, usage+"; the `name` is "+oneOf(words))
	// This fails only for a flag that is missing or already has a function.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	return choice
}

// tuningFlags declares the settings of a Rollout. The function returned copies those that were given.
func tuningFlags(cmd *cobra.Command) func(*v1alpha1.RolloutSpec) error {
	var t deploy.Tuning
	flags := cmd.Flags()
	flags.Int32Var(&t.Instances, "instances", 0, "`number` of tasks, in place of the file's")
	flags.Int32Var(&t.MarginPercent, "margin-percent", 0,
		"crossover: the `share` of the tasks to keep serving, in place of the file's minimumHealthCapacity (initially 100)")
	flags.StringVar(&t.Steps, "steps", "",
		"canary: a `list` of WEIGHT:PAUSE, such as 10:5m,50; a step with no pause waits to be promoted")
	flags.Int32Var(&t.ErrorMargin, "error-margin", 0,
		"canary: by how many percentage `points` its bad requests may exceed the stable version's; 100 is off (initially 2)")
	flags.Int32Var(&t.MinRequests, "min-requests", 0, "canary: the `number` of requests that a verdict needs (initially 20)")
	flags.BoolVar(&t.RequireVerdict, "require-verdict", false, "canary: hold a step that the load balancers' counts cannot judge")
	flags.StringVar(&t.Analysis, "analysis", "",
		"canary: a YAML or JSON `file` of Prometheus queries with limits; an empty name removes them")
	flags.Int32Var(&t.InitialInstances, "initial-instances", 0,
		"bluegreen: the `number` of tasks that the new colour starts with (initially 1)")
	flags.DurationVar(&t.StepDelay, "step-delay", 0, "bluegreen: how long each step serves (initially 5s)")
	flags.DurationVar(&t.MinUptime, "min-uptime", 0, "how long a new task must have run to count")
	flags.DurationVar(&t.DrainDelay, "drain-delay", 0, "kill a task this long after it went offline, without counting connections")
	flags.DurationVar(&t.DrainTimeout, "drain-timeout", 0, "how long a draining task may stay busy (initially 5m)")
	onTimeout := choiceFlag(cmd, "on-drain-timeout", "what then happens to it (initially kill)", "kill", "wait")
	flags.DurationVar(&t.ProgressDeadline, "progress-deadline", 0, "how long the rollout may make no progress (initially 10m)")
	onDeadline := choiceFlag(cmd, "on-deadline", "what it then does (initially stall)", "stall", "rollback")
	return func(spec *v1alpha1.RolloutSpec) error {
		t.OnDrainTimeout, t.OnDeadline = onTimeout.name, onDeadline.name
		var errs []error
		flags.Visit(func(flag *pflag.Flag) { errs = append(errs, t.Apply(flag.Name, spec)) })
		if err := errors.Join(errs...); err != nil {
			return usageError{err}
		}
		return nil
	}
}
