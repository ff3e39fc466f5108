package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/pacer-lb/pacer/internal/logging"
	"github.com/pacer-lb/pacer/internal/settings"
)

// startDaemon returns the log of a command that runs until it is stopped, and sees to it that nothing
// which happens to its terminal or its log's reader ends it. The caller must Sync the log at the end.
func startDaemon(cmd *cobra.Command, s *settings.Logging) *zap.Logger {
	// HAProxy would inherit signals that were ignored, so these are caught and never read.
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
