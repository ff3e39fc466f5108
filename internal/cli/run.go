package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/pacer-lb/pacer/internal/logging"
	"github.com/pacer-lb/pacer/internal/operator"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/internal/version"
	"github.com/pacer-lb/pacer/internal/web"
)

func newRunCommand(embedded store.StartFunc) *cobra.Command {
	var s settings.Run
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the operator",
		Long: "Follow Marathon and keep the load balancers in step, until stopped.\n\n" +
			"Every flag and variable of F5's marathon-bigip-ctlr works unchanged.\n" +
			"So do marathon-lb's, in a command line that begins with sse or poll, or that has --group.",
		Example: `  pacer --marathon http://marathon:8080 --partition mesos \
    --hostname bigip.example.com --username pacer --password-file /run/secrets/bigip
  pacer --marathon http://marathon:8080 --haproxy-group external
  pacer sse --marathon http://marathon:8080 --health-check --group external`,
		Version:     version.String(),
		Args:        noArgs,
		Annotations: map[string]string{usageExitsTwo: ""},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if s.MarathonLB.Mode == settings.ModeDry {
				return printConfig(cmd, &s)
			}
			log := startDaemon(cmd, &s.Logging)
			defer func() { _ = log.Sync() }() // A log that is blocked cannot be told so.
			op, err := operator.New(&s, log)
			if err != nil {
				return usageError{err}
			}
			if s.Logging.PythonFormat() {
				log.Warn("A Python --log-format is not followed; logging as text. The formats are text and json")
			}
			return op.WithPage(web.Setup).Run(cmd.Context(), embedded)
		},
	}
	// Both flags set one value, which is the one that cobra looks at.
	help := cmd.Flags().BoolP("help", "h", false, "show this help")
	cmd.Flags().BoolVar(help, "longhelp", false, "the same as --help")
	cmd.Flags().Bool("version", false, "show the version")
	bind(cmd, &s)
	return cmd
}

func newHAProxyCommand() *cobra.Command {
	var s settings.FleetMember
	cmd := &cobra.Command{
		Use:   "haproxy",
		Short: "Drive one HAProxy of a fleet",
		Long: "Run beside an HAProxy and keep it in step with the services of a central pacer, until stopped.\n" +
			"HAProxy goes on serving, and is restarted if it dies, while the store is away.",
		Example:     "  pacer haproxy --kubeconfig edge-1.kubeconfig --haproxy-group external",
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

// startDaemon returns the log of a command that runs until it is stopped, and sees to it that nothing
// which happens to its terminal or its log's reader ends it. The caller must Sync the log at the end.
func startDaemon(cmd *cobra.Command, s *settings.Logging) *zap.Logger {
	// HAProxy would inherit signals that were ignored, so these are caught. Whoever acts on one asks for it again.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	cmd.SetErr(lastWords{logging.NewOutput(cmd.ErrOrStderr(), "log")})
	log := logging.New(cmd.OutOrStdout(), s.Level(), s.JSON())
	logging.Install(log)
	return log
}

// lastWords writes the error that a process ends with, and gives up on a reader that does not take it.
type lastWords struct{ *logging.Output }

func (w lastWords) Write(text []byte) (int, error) {
	n, err := w.Output.Write(text)
	if err != nil {
		return n, err
	}
	return n, w.Sync()
}
