package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/agent"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const agentForms = "HOST is the agent's host name or IP address, in any letter case."

// agentAction returns one report for a host, or one for each host if none is given. They are printed even with an error.
type agentAction func(ctx context.Context, c *agent.Client, host string) ([]*agent.Report, error)

func newAgentCommand() *cobra.Command {
	var reason string
	drain := agentCommand(&cobra.Command{
		Use:   "drain HOST",
		Short: "Move the tasks off an agent",
		Long: "Replace the agent's tasks elsewhere, drain them and kill them, until pacer agent undrain. This moves Rollouts and\n" +
			"the apps under --evacuate-prefix, and lists the rest. It needs no Mesos schedule.\n\n" + agentForms + "\n\n" +
			"The exit code is 0 once pacer has the request or, with --wait, once the host is clear; 2 if pacer cannot tell\n" +
			"which host is meant; 3 if --timeout passes first; and 1 for an error. After 2 and 3 the drain stays in force.",
		Example: `  pacer agent drain agent-7.example.com --reason "kernel update" --wait`,
		Args:    takes(1, 1),
	}, "until the host is clear", func(ctx context.Context, c *agent.Client, host string) ([]*agent.Report, error) {
		report, err := c.Drain(ctx, host, reason)
		if err == nil && report.State == v1alpha1.ReasonUnknownHost {
			err = fmt.Errorf("cannot tell which agent %[1]s is; if it is misspelt, run pacer agent undrain %[1]s", host)
			err = exitError{code: 2, err: err}
		}
		return []*agent.Report{report}, err
	})
	drain.Flags().StringVar(&reason, "reason", "", "`text` for whoever is on call next")

	undrain := agentCommand(&cobra.Command{
		Use:   "undrain HOST",
		Short: "Call the drain of an agent off",
		Long: "Undo pacer agent drain. Tasks that are still there get their traffic back, and their spares are drained and killed.\n" +
			"Maintenance in Mesos's schedule must be cancelled there.\n\n" + agentForms + "\n\n" +
			"The exit code is 0 once the host is not being drained, 2 if it is still in Mesos's schedule, 3 if --timeout\n" +
			"passes first, and 1 for an error.",
		Example: "  pacer agent undrain agent-7.example.com",
		Args:    takes(1, 1),
	}, "until its apps are back at their own size", func(ctx context.Context, c *agent.Client, host string) ([]*agent.Report, error) {
		report, err := c.Undrain(ctx, host)
		if err == nil && report.Mesos != nil {
			err = exitError{code: 2, err: fmt.Errorf("%s is still in Mesos's maintenance schedule; cancel it there", host)}
		}
		return []*agent.Report{report}, err
	})

	status := agentCommand(&cobra.Command{
		Use:   "status [HOST]",
		Short: "Say whether an agent is clear, or what holds it up",
		Long: "Show what still runs on an agent that is being drained, or on each such agent.\n\n" + agentForms + "\n\n" +
			"The exit code is 0 if it is clear, 2 if it is not or nobody is draining it, " +
			"3 if --timeout passes first, and\n1 for an error.",
		Example: "  pacer agent status\n  pacer agent status 10.0.0.7 --wait --timeout 1h -o json",
		Args:    takes(0, 1),
	}, "until the host is clear", func(ctx context.Context, c *agent.Client, host string) ([]*agent.Report, error) {
		reports, err := c.Reports(ctx, host)
		if err == nil && slices.ContainsFunc(reports, func(r *agent.Report) bool { return !r.Clear }) {
			err = exitError{code: 2}
		}
		return reports, err
	})

	return family("agent", "Clear a Mesos agent of its tasks, with no failed request",
		drain.Example+"\n"+undrain.Example, drain, undrain, status)
}

// agentCommand finishes a command that takes a host and reports on it.
func agentCommand(cmd *cobra.Command, until string, act agentAction) *cobra.Command {
	c := &agent.Client{Session: &session.Session{}}
	output := outputFlag(cmd, formatText, formatJSON)
	cmd.Flags().BoolVar(&c.Wait, "wait", false, "wait "+until)
	timeoutFlag(cmd, c.Session, 30*time.Minute, "how long to wait (default 30m with --wait, and else 30s for pacer to answer)")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	var host string
	checkUsage(cmd, func(args []string) (err error) {
		if len(args) > 0 {
			host, err = agent.ParseHost(args[0])
		} else if c.Wait {
			err = errors.New("--wait needs a HOST")
		}
		return err
	})
	return withSession(cmd, c.Session, func(ctx context.Context, _ []string) error {
		reports, err := act(ctx, c, host)
		if _, verdict := errors.AsType[exitError](err); err != nil && !verdict && !errors.Is(err, session.ErrTimeout) {
			return err
		}
		var document any = reports
		if host != "" {
			document = reports[0]
		}
		err = cmp.Or(output.print(cmd, document, func(out *terminal.Printer) { agent.Print(out, reports) }), err)
		for _, report := range reports {
			report.Warn(c.Notes)
		}
		return err
	})
}
