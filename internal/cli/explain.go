package cli

import (
	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/explain"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/sources/marathon"
)

func init() { register(newExplainCommand) }

// storedScope is the settings of labels for a command that can take the partitions and groups from the store.
type storedScope struct{ settings.Labels }

func (s *storedScope) Validate() error {
	scope := s.Labels
	if len(scope.Partitions) == 0 {
		scope.Partitions = []string{"stored"}
	}
	return scope.Validate()
}

func newExplainCommand() *cobra.Command {
	var (
		where  settings.Client
		source = settings.Marathon{Optional: true}
		auth   settings.MarathonAuth
		scope  storedScope
	)
	cmd := &cobra.Command{
		Use:   "explain APP|SERVICE|VIP|HOST",
		Short: "Follow a service from its labels to its monitors, and name the first broken link",
		Long: "Walk from labels to tasks to spec to device to monitor, and name the first broken link and its fix.\n\n" +
			"The store is enough for an app that has a service. With --marathon it also finds mistyped labels, and says why\n" +
			"an app has none; give it pacer's own --config or variables, so that it knows of any --app-prefix.\n\n" + verdictCodes,
		Example: "  pacer explain /shop/cart\n  pacer explain 192.0.2.10:80\n  pacer explain /shop/new --marathon http://marathon:8080",
		Args:    takes(1, 1),

		ValidArgsFunction: completeNames(serviceNames),
	}
	conclude := verdictFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, err := connect(cmd.Context(), where)
		if err != nil {
			return err
		}
		estate, err := find.Read(cmd.Context(), store)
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
			facts.Marathon.Apps, facts.Marathon.Err = client.Apps(cmd.Context())
		}
		report := explain.Explain(args[0], facts)
		return conclude(report.Level, report, report.Print)
	}
	bind(cmd, &where, &source, &auth, &scope)
	return cmd
}
