package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// confirmTimeout is how long pacer is given to see a request, unless --timeout says otherwise.
const confirmTimeout = 30 * time.Second

// action is what a command does once it has found the running pacer.
type action func(ctx context.Context, args []string) error

// withSession gives cmd the flags that find the running pacer, and connects s before it calls act.
func withSession(cmd *cobra.Command, s *session.Session, act action, more ...settings.Group) *cobra.Command {
	var where settings.Client
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		s.Out, s.Notes = terminal.New(cmd.OutOrStdout()), terminal.New(cmd.ErrOrStderr())
		s.Reconnect = func() (*objects.Client, error) { return connectNow(where) }
		if s.Store, err = connect(cmd.Context(), where); err != nil {
			return err
		}
		return act(cmd.Context(), args)
	}
	bind(cmd, append([]settings.Group{&where}, more...)...)
	return cmd
}

// timeoutFlag gives cmd a --timeout whose default is longWait with --wait.
func timeoutFlag(cmd *cobra.Command, s *session.Session, longWait time.Duration, usage string) {
	cmd.Flags().DurationVar(&s.Timeout, "timeout", 0, usage)
	checkUsage(cmd, func([]string) error {
		switch given := cmd.Flags().Changed("timeout"); {
		case given && s.Timeout <= 0:
			return errors.New("--timeout must be above zero")
		case !given && s.Wait:
			s.Timeout = longWait
		case !given:
			s.Timeout = confirmTimeout
		}
		return nil
	})
}
