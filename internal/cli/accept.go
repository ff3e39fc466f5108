package cli

import (
	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/oncall"
)

func init() { register(newAcceptCommand) }

func newAcceptCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "accept [SERVICE|ROLLOUT]",
		Short: "Let a new store replace what the devices have",
		Long: "After the store is lost, services keep the settings and disabled members that the devices have, and no Rollout\n" +
			"replaces what Marathon runs. Tasks are still followed. Run pacer restore first if you have a backup.\n\n" +
			"This prints the changes that are withheld and lets them go ahead: for one app, or with no argument for all.\n" +
			"They may take TLS or an allow-list off a service, enable a member, or deploy a release that was undone.\n\n" + serviceForms,
		Example: "  pacer accept --dry-run\n  pacer accept /shop/web\n  pacer accept",
		Args:    takes(0, 1),

		ValidArgsFunction: completeNames(serviceNames),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only print what would change")
	return atDesk(cmd, func(cmd *cobra.Command, desk *oncall.Desk, args []string) error {
		return desk.Accept(cmd.Context(), append(args, "")[0], dryRun)
	})
}
