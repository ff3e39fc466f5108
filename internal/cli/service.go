package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/oncall"
)

func init() { register(newServiceCommand) }

func newServiceCommand() *cobra.Command {
	var reason string
	turn := func(state v1alpha1.SwitchState) func(*cobra.Command, *oncall.Desk, []string) error {
		return func(cmd *cobra.Command, desk *oncall.Desk, args []string) error {
			return desk.Switch(cmd.Context(), args[0], state, reason)
		}
	}
	disable := atDesk(&cobra.Command{
		Use:   "disable SERVICE",
		Short: "Turn a service's new connections away",
		Long: "Keep a service's address and routes down, and wait for each device to say so. Open connections stay, and members\n" +
			"go on following their tasks. It lasts until pacer service enable, even if the store is lost.\n\n" + serviceForms,
		Example: `  pacer service disable /shop/admin --reason "session leak"
  pacer service disable 192.0.2.10:443`,
		Args: takes(1, 1),

		ValidArgsFunction: completeNames(serviceNames),
	}, turn(v1alpha1.SwitchDisabled))
	disable.Flags().StringVar(&reason, "reason", "", "`text` for whoever is on call next")
	enable := atDesk(&cobra.Command{
		Use:     "enable SERVICE",
		Short:   "Let a disabled service take connections again",
		Long:    "Undo pacer service disable, or enable a virtual server that someone disabled on the device.\n\n" + serviceForms,
		Example: "  pacer service enable /shop/admin",
		Args:    takes(1, 1),

		ValidArgsFunction: completeNames(serviceNames),
	}, turn(v1alpha1.SwitchEnabled))

	cmd := &cobra.Command{
		Use:     "service",
		Short:   "Take a whole service down, or bring it back",
		Example: "  pacer service disable /shop/admin\n" + enable.Example,
		Args:    noArgs,
		// Without this, cobra answers a mistyped command with the help and exit code 0.
		RunE: func(*cobra.Command, []string) error { return usageError{errors.New("say disable or enable")} },

		SuggestionsMinimumDistance: 2,
	}
	cmd.AddCommand(disable, enable)
	return cmd
}
