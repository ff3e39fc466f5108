package cli

import (
	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/operator"
	"github.com/pacer-lb/pacer/internal/settings"
)

func init() {
	register(newHAProxyCommand)
}

func newHAProxyCommand() *cobra.Command {
	var s settings.FleetMember
	cmd := &cobra.Command{
		Use:   "haproxy",
		Short: "Drive one HAProxy of a fleet",
		Long: "Run beside an HAProxy and keep it in step with the services of a central pacer, until stopped.\n" +
			"HAProxy goes on serving, and is restarted if it dies, while the store is away.",
		Example:     "  pacer haproxy --kubeconfig fleet.kubeconfig --haproxy-group external",
		Args:        noArgs,
		Annotations: map[string]string{usageExitsTwo: ""},
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := startDaemon(cmd, &s.Logging)
			defer func() { _ = log.Sync() }() // A log that is blocked cannot be told so.
			member, err := operator.NewFleetMember(&s, log)
			if err != nil {
				return usageError{err}
			}
			return member.Run(cmd.Context())
		},
	}
	bind(cmd, &s)
	return cmd
}
