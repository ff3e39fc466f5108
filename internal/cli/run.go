package cli

import (
	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/operator"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/internal/version"
)

func newRunCommand(embedded store.StartFunc) *cobra.Command {
	var s settings.Run
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the operator",
		Long:  "Follow Marathon and keep the load balancers in step, until stopped.\n\nEvery flag and variable of F5's marathon-bigip-ctlr works unchanged.",
		Example: `  pacer --marathon http://marathon:8080 --partition mesos \
    --hostname bigip.example.com --username pacer --password-file /run/secrets/bigip
  pacer --marathon http://marathon:8080 --haproxy-group external`,
		Version:     version.String(),
		Args:        noArgs,
		Annotations: map[string]string{usageExitsTwo: ""},
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := startDaemon(cmd, &s.Logging)
			defer func() { _ = log.Sync() }() // A log that is blocked cannot be told so.
			op, err := operator.New(&s, log)
			if err != nil {
				return usageError{err}
			}
			if s.Logging.PythonFormat() {
				log.Warn("A Python --log-format is not followed; logging as text. The formats are text and json")
			}
			return op.Run(cmd.Context(), embedded)
		},
	}
	// Both flags set one value, which is the one that cobra looks at.
	help := cmd.Flags().BoolP("help", "h", false, "show this help")
	cmd.Flags().BoolVar(help, "longhelp", false, "the same as --help")
	cmd.Flags().Bool("version", false, "show the version")
	bind(cmd, &s)
	return cmd
}
