package cli

import (
	"errors"

	"github.com/spf13/cobra"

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
    --hostname bigip.example.com --username pacer --password-file /run/secrets/bigip`,
		Version:     version.String(),
		Args:        noArgs,
		Annotations: map[string]string{usageExitsTwo: ""},
		RunE: func(*cobra.Command, []string) error {
			_ = embedded
			return errors.New("this build has no controllers")
		},
	}
	// Both flags set one value, which is the one that cobra looks at.
	help := cmd.Flags().BoolP("help", "h", false, "show this help")
	cmd.Flags().BoolVar(help, "longhelp", false, "the same as --help")
	cmd.Flags().Bool("version", false, "show the version")
	bind(cmd, &s)
	return cmd
}
