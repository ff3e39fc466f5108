package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/agent"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func init() { register(newAgentCommand) }

const (
	agentForms = "HOST is the agent's host name or IP address, in any letter case."
	agentWait  = 30 * time.Minute
)

// agentAction returns one report for a host, or one for each host if none is given. Reports are printed even with an error.
type agentAction func(cmd *cobra.Command, desk *agent.Desk, host string) ([]*agent.Report, error)

func newAgentCommand() *cobra.Command {
	var reason string
	drain := onAgent(&cobra.Command{
		Use:   "drain HOST",
		Short: "Move the tasks off an agent",
		Long: "Replace the agent's tasks elsewhere, drain them and kill them, until pacer agent undrain. This moves Rollouts and\n" +
			"the apps under --evacuate-prefix, and lists the rest. It needs no Mesos schedule.\n\n" + agentForms + "\n\n" +
			"The exit code is 0 once pacer has the request or, with --wait, once the host is clear; 2 if pacer cannot tell\n" +
			"which host is meant; 3 if --timeout passes first; and 1 for an error. After 2 and 3 the drain stays in force.",
		Example: `  pacer agent drain agent-7.example.com --reason "kernel update" --wait`,
		Args:    takes(1, 1),
	}, "until the host is clear", func(cmd *cobra.Command, desk *agent.Desk, host string) ([]*agent.Report, error) {
		report, err := desk.Drain(cmd.Context(), host, reason)
		if err == nil && report.State == v1alpha1.ReasonUnknownHost {
			err = exitError{code: 2, err: fmt.Errorf("cannot tell which agent %[1]s is; if it is misspelt, run pacer agent undrain %[1]s", host)}
		}
		return []*agent.Report{report}, err
	})
	drain.Flags().StringVar(&reason, "reason", "", "`text` for whoever is on call next")

	undrain := onAgent(&cobra.Command{
		Use:   "undrain HOST",
		Short: "Call the drain of an agent off",
		Long: "Undo pacer agent drain. Tasks that are still there get their traffic back, and their spares are drained and killed.\n" +
			"Maintenance in Mesos's schedule must be cancelled there.\n\n" + agentForms + "\n\n" +
			"The exit code is 0 once the host is not being drained, 2 if it is still in Mesos's schedule, 3 if --timeout\n" +
			"passes first, and 1 for an error.",
		Example: "  pacer agent undrain agent-7.example.com",
		Args:    takes(1, 1),
	}, "until its apps are back at their own size", func(cmd *cobra.Command, desk *agent.Desk, host string) ([]*agent.Report, error) {
		report, err := desk.Undrain(cmd.Context(), host)
		if err == nil && report.Mesos != nil {
			err = exitError{code: 2, err: fmt.Errorf("%s is still in Mesos's maintenance schedule; cancel it there", host)}
		}
		return []*agent.Report{report}, err
	})

	status := onAgent(&cobra.Command{
		Use:   "status [HOST]",
		Short: "Say whether an agent is clear, or what holds it up",
		Long: "Show what still runs on an agent that is being drained, or on each such agent.\n\n" + agentForms + "\n\n" +
			"The exit code is 0 if it is clear, 2 if it is not or nobody is draining it, 3 if --timeout passes first, and\n1 for an error.",
		Example: "  pacer agent status\n  pacer agent status 10.0.0.7 --wait --timeout 1h -o json",
		Args:    takes(0, 1),
	}, "until the host is clear", agentStatus)

	cmd := &cobra.Command{
		Use:     "agent",
		Short:   "Clear a Mesos agent of its tasks, with no failed request",
		Example: drain.Example + "\n" + undrain.Example,
		Args:    noArgs,
		RunE:    func(*cobra.Command, []string) error { return usageError{errors.New("say drain, undrain or status")} },

		SuggestionsMinimumDistance: 2,
	}
	cmd.AddCommand(drain, undrain, status)
	return cmd
}

func agentStatus(cmd *cobra.Command, desk *agent.Desk, host string) (reports []*agent.Report, err error) {
	if host == "" {
		reports, err = desk.All(cmd.Context())
	} else {
		reports = make([]*agent.Report, 1)
		reports[0], err = desk.Status(cmd.Context(), host)
	}
	if err == nil && slices.ContainsFunc(reports, func(r *agent.Report) bool { return !r.Clear }) {
		err = exitError{code: 2}
	}
	return reports, err
}

func onAgent(cmd *cobra.Command, until string, act agentAction) *cobra.Command {
	var where settings.Client
	output := outputFlag(cmd, formatText, formatJSON)
	wait := cmd.Flags().Bool("wait", false, "wait "+until)
	timeout := cmd.Flags().Duration("timeout", 0, "how long to wait (default 30m with --wait, and else 30s for pacer to answer)")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		desk, host := &agent.Desk{Notes: terminal.New(cmd.ErrOrStderr()), Wait: *wait, Timeout: cmp.Or(*timeout, 30*time.Second)}, ""
		switch {
		case *timeout <= 0 && cmd.Flags().Changed("timeout"):
			return usageError{errors.New("--timeout must be above zero")}
		case len(args) > 0:
			if host, err = agent.ParseHost(args[0]); err != nil {
				return usageError{err}
			}
		case *wait:
			return usageError{errors.New("--wait needs a HOST")}
		}
		if *wait {
			desk.Timeout = cmp.Or(*timeout, agentWait)
		}
		desk.Reconnect = func() (*objects.Client, error) { return connectNow(where) }
		if desk.Store, err = connect(cmd.Context(), where); err != nil {
			return err
		}
		reports, err := act(cmd, desk, host)
		if errors.Is(err, agent.ErrTimeout) {
			err = exitError{code: 3, err: err}
		}
		if _, verdict := errors.AsType[exitError](err); err != nil && !verdict {
			return err
		}
		err = cmp.Or(printAgents(cmd, output.name, host, reports), err)
		for _, report := range reports {
			report.Warn(desk.Notes)
		}
		return err
	}
	bind(cmd, &where)
	return cmd
}

func printAgents(cmd *cobra.Command, format, host string, reports []*agent.Report) error {
	switch {
	case format == formatJSON && host != "":
		return render.WriteJSON(cmd.OutOrStdout(), reports[0])
	case format == formatJSON:
		return render.WriteJSON(cmd.OutOrStdout(), reports)
	}
	out := terminal.New(cmd.OutOrStdout())
	if len(reports) == 0 {
		out.Line("No host is being drained.")
	}
	for _, report := range reports {
		report.Print(out)
	}
	return out.Err()
}
