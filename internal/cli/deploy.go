package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

func init() { register(newDeployCommand) }

func newDeployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy APP.json",
		Short: "Deploy a Marathon app, draining each old task before it is killed",
		Long: "Give an ordinary Marathon app file (- for standard input) to the app's Rollout, which is made if there is none.\n" +
			"An app that already runs is taken over. pacer must run with --enable-rollouts.\n\n" +
			"The Rollout remembers its method and settings, so a flag that is left out keeps its last value.",
		Example: "  pacer deploy web.json --wait\n  pacer deploy web.json --method canary --steps 10:5m,50\n  pacer deploy web.json --dry-run",
		Args:    takes(1, 1),
	}
	flags := cmd.Flags()
	method := choiceFlag(cmd, "method", "how the new version replaces the old (initially crossover)",
		"crossover", "upthendown", "canary", "bluegreen", "downthenup", "brutal", "down")
	dryRun := flags.Bool("dry-run", false, "only check the file, and print what would happen")
	tune := tuningFlags(cmd)
	return atRolloutDesk(cmd, true, func(cmd *cobra.Command, desk *deploy.Desk, args []string) error {
		app, err := deploy.ReadApp(args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		return desk.Deploy(cmd.Context(), deploy.Order{App: app, Method: v1alpha1.Method(method.name), Tune: tune, DryRun: *dryRun})
	})
}

// choiceFlag declares a flag that takes one of some words, and is empty unless given.
func choiceFlag(cmd *cobra.Command, name, usage string, words ...string) *outputFormat {
	choice := &outputFormat{allowed: words}
	cmd.Flags().Var(choice, name, usage+"; the `name` is "+choice.choices())
	// This fails only for a flag that is missing or already has a function.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	return choice
}

// tuningFlags declares the settings of a Rollout. The function returned copies those that were given. The store checks their ranges.
func tuningFlags(cmd *cobra.Command) func(*v1alpha1.RolloutSpec) error {
	flags := cmd.Flags()
	var (
		instances = flags.Int32("instances", 0, "`number` of tasks, in place of the file's")
		margin    = flags.Int32("margin-percent", 0, "crossover: the `share` of the tasks to keep serving, in place of the file's minimumHealthCapacity (initially 100)")
		steps     = flags.String("steps", "", "canary: a `list` of WEIGHT:PAUSE, such as 10:5m,50; a step with no pause waits to be promoted")
		initial   = flags.Int32("initial-instances", 0, "bluegreen: the `number` of tasks that the new colour starts with (initially 1)")
		stepDelay = flags.Duration("step-delay", 0, "bluegreen: how long each step serves (initially 5s)")
		minUptime = flags.Duration("min-uptime", 0, "how long a new task must have run to count")
		delay     = flags.Duration("drain-delay", 0, "kill a task this long after it went offline, without counting connections")
		timeout   = flags.Duration("drain-timeout", 0, "how long a draining task may stay busy (initially 5m)")
		onTimeout = choiceFlag(cmd, "on-drain-timeout", "what then happens to it (initially kill)", "kill", "wait")
		deadline  = flags.Duration("progress-deadline", 0, "how long the rollout may make no progress (initially 10m)")
		onLate    = choiceFlag(cmd, "on-deadline", "what it then does (initially stall)", "stall", "rollback")
	)
	onlyFor := map[string]v1alpha1.Method{
		"margin-percent": v1alpha1.MethodCrossover, "steps": v1alpha1.MethodCanary,
		"initial-instances": v1alpha1.MethodBlueGreen, "step-delay": v1alpha1.MethodBlueGreen,
	}
	capital := func(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
	return func(spec *v1alpha1.RolloutSpec) error {
		var errs []error
		flags.Visit(func(flag *pflag.Flag) {
			if method, ok := onlyFor[flag.Name]; ok && method != cmp.Or(spec.Method, v1alpha1.MethodCrossover) {
				errs = append(errs, fmt.Errorf("--%s needs --method %s", flag.Name, method))
			}
			switch flag.Name {
			case "instances":
				spec.Instances = new(*instances)
			case "margin-percent":
				spec.MarginPercent = new(*margin)
			case "steps":
				parsed, err := parseSteps(*steps)
				spec.Canary.Steps, errs = parsed, append(errs, err)
			case "initial-instances":
				spec.BlueGreen.InitialInstances = new(*initial)
			case "step-delay":
				spec.BlueGreen.StepDelay = &metav1.Duration{Duration: *stepDelay}
			case "min-uptime":
				spec.MinUptime = &metav1.Duration{Duration: *minUptime}
			case "drain-delay":
				spec.Drain.Method, spec.Drain.Delay, spec.Drain.HTTP = v1alpha1.DrainByDelay, &metav1.Duration{Duration: *delay}, nil
			case "drain-timeout":
				spec.Drain.Timeout = &metav1.Duration{Duration: *timeout}
			case "on-drain-timeout":
				spec.Drain.OnTimeout = v1alpha1.TimeoutAction(capital(onTimeout.name))
			case "progress-deadline":
				spec.ProgressDeadline = &metav1.Duration{Duration: *deadline}
			case "on-deadline":
				spec.OnDeadline = v1alpha1.DeadlineAction(capital(onLate.name))
			}
		})
		if err := errors.Join(errs...); err != nil {
			return usageError{err}
		}
		return nil
	}
}

func parseSteps(list string) (steps []v1alpha1.CanaryStep, _ error) {
	for text := range strings.SplitSeq(list, ",") {
		share, pause, timed := strings.Cut(strings.TrimSpace(text), ":")
		weight, err := strconv.ParseInt(strings.TrimSuffix(share, "%"), 10, 32)
		step := v1alpha1.CanaryStep{Weight: int32(weight)}
		if err == nil && timed {
			step.Pause = &metav1.Duration{}
			step.Pause.Duration, err = time.ParseDuration(pause)
		}
		if err != nil || weight < 1 || weight > 100 {
			return nil, fmt.Errorf("--steps: %q is not a weight from 1 to 100 with an optional pause, such as 10:5m", text)
		}
		steps = append(steps, step)
	}
	return steps, nil
}
