package cli

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/doctor"
	"github.com/pacer-lb/pacer/internal/cli/explain"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/plan"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/cli/status"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const verdictCodes = "Exits 0 if nothing failed, 2 if something did, and 1 if it could not look."

func newStatusCommand() *cobra.Command {
	var (
		s   session.Session
		all bool
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the estate on one screen",
		Long: "Show a verdict, the devices, Marathon's freshness, unfinished rollouts, hosts being cleared, holds, pauses, drains,\n" +
			"approvals and orphans, and then the services that need attention.\n\n" + verdictCodes,
		Example: "  pacer status\n  pacer status --strict -o json",
		Args:    noArgs,
	}
	conclude := verdictFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "leave nothing out to fit the screen")
	return withSession(cmd, &s, func(ctx context.Context, _ []string) error {
		report, err := status.Read(ctx, s.Store, time.Now())
		if err != nil {
			return err
		}
		return conclude(report.Level, report, func(out *terminal.Printer) { report.Print(out, all) })
	})
}

// verdictFlags gives cmd -o and --strict. The function returned prints a report and turns its level into the exit code.
func verdictFlags(cmd *cobra.Command) func(level finding.Level, report any, printText func(*terminal.Printer)) error {
	output := outputFlag(cmd, formatText, formatJSON)
	strict := cmd.Flags().Bool("strict", false, "exit 2 for warnings too")
	return func(level finding.Level, report any, printText func(*terminal.Printer)) error {
		if err := cmd.Context().Err(); err != nil {
			return err // After Ctrl-C the findings are only about that.
		}
		err := output.print(cmd, report, printText)
		if err == nil && (level == finding.Failed || (*strict && level == finding.Warning)) {
			return exitError{code: 2}
		}
		return err
	}
}

// storedScope is the settings of labels for a command that can take the partitions and groups from the store.
type storedScope struct{ settings.Labels }

func (s *storedScope) Validate() error {
	scope := s.Labels
	if len(scope.Partitions) == 0 {
		scope.Partitions = []string{"stored"}
	}
	return scope.Validate()
}

// Options leaves the address pools unknown if none is given, as the operator may have some.
func (s *storedScope) Options() labels.Options {
	options := s.Labels.Options()
	if len(options.AddressPools) == 0 {
		options.AddressPools = nil
	}
	return options
}

func newExplainCommand() *cobra.Command {
	var (
		s      session.Session
		source = settings.Marathon{Optional: true}
		auth   settings.MarathonAuth
		scope  storedScope
	)
	cmd := &cobra.Command{
		Use:   "explain APP|SERVICE|VIP|HOST[/PATH]",
		Short: "Follow a service from its labels to its monitors, and name the first broken link",
		Long: "Walk from labels to tasks to spec to device to monitor, and name the first broken link and its fix.\n" +
			"A host and path, or a URL, leads to the service that would get that request.\n\n" +
			"The store is enough for an app that has a service. With --marathon it also finds mistyped labels, and says why\n" +
			"an app has none; give it pacer's own --config or variables, so that it knows of any --app-prefix.\n\n" + verdictCodes,
		Example: "  pacer explain /shop/cart\n  pacer explain 192.0.2.10:80\n  pacer explain shop.example.com/cart/items\n" +
			"  pacer explain /shop/new --marathon http://marathon:8080",
		Args: takes(1, 1),

		ValidArgsFunction: completeFirst(serviceNames),
	}
	conclude := verdictFlags(cmd)
	return withSession(cmd, &s, func(ctx context.Context, args []string) error {
		estate, err := find.Read(ctx, s.Store)
		if err != nil {
			return err
		}
		facts := explain.Facts{Estate: *estate, Options: scope.Options()}
		if source.Followed() {
			client, err := marathon.NewClient(auth.Config(source.URLs...))
			if err != nil {
				return usageError{err}
			}
			facts.Marathon = &explain.Listing{}
			if facts.Marathon.Apps, facts.Marathon.Err = client.Apps(ctx); facts.Marathon.Err == nil {
				pods, err := client.ListPods(ctx)
				facts.Marathon.Apps, facts.Marathon.PodsErr = append(facts.Marathon.Apps, pods...), err
			}
		}
		report := explain.Explain(args[0], facts)
		return conclude(report.Level, report, report.Print)
	}, &source, &auth, &scope)
}

func newDoctorCommand() *cobra.Command {
	var s settings.Run
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings of pacer run against Marathon, the devices and the store",
		Long: "Check each Marathon endpoint and the apps' labels, each BIG-IP unit, HAProxy, and the data directory or cluster.\n" +
			"Then sum up what a start or an upgrade would change.\n" +
			"Given marathon-lb's arguments, also list the apps that would differ from it, and try the ports.\n" +
			"It takes the settings of pacer run, goes on past failures, and writes nothing.\n\n" + verdictCodes,
		Example: "  pacer doctor --config /etc/pacer/pacer.yaml\n" +
			"  pacer doctor sse --marathon http://marathon:8080 --health-check --group external",
		Args: noArgs,
	}
	conclude := verdictFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report := doctor.Run(cmd.Context(), &s, func(ctx context.Context) (*plan.Plan, error) {
			return makePlan(ctx, cmd, &s, "", terminal.New(io.Discard))
		})
		return conclude(report.Level, report, report.Print)
	}
	withCertificates(cmd, &s)
	bind(cmd, &s)
	return cmd
}
