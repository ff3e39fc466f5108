package cli

import (
	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/oncall"
)

func init() { register(newFollowCommand) }

func newFollowCommand() *cobra.Command {
	return atDesk(&cobra.Command{
		Use:   "follow FRAMEWORK_ID",
		Short: "Confirm a move to another Marathon",
		Long: "When a Marathon with another framework id answers, pacer takes nothing from it and writes nothing to it, and\n" +
			"pacer status names both. This confirms the move: that Marathon's apps then decide what the devices serve, and\n" +
			"Rollouts deploy there. pacer plan shows the changes beforehand.",
		Example: "  pacer follow 6f1c2a9e-8d0b-4c57-9a31-5be2f0c7d4aa-0000",
		Args:    takes(1, 1),

		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(cmd *cobra.Command, desk *oncall.Desk, args []string) error {
		return desk.Follow(cmd.Context(), args[0])
	})
}
