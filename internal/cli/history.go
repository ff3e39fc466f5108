package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

func newRolloutHistoryCommand() *cobra.Command {
	var output *outputFormat
	var number *int32
	var cmd *cobra.Command
	cmd = rolloutCommand("history", "List a rollout's revisions",
		"List the latest 20 revisions, oldest first: when, who, what changed, and the result. A star marks the stable one.",
		func(ctx context.Context, c *deploy.Client, ro *v1alpha1.Rollout) (err error) {
			history := deploy.HistoryOf(ro)
			if *number != 0 {
				if history, err = c.Revision(ctx, ro, *number); err != nil {
					return err
				}
			}
			return output.print(cmd, history, history.Print)
		})
	cmd.Example += "\n  pacer rollout history /shop/web --revision 7"
	number = revisionFlag(cmd, "revision", "show only the revision with this `number`, and each field that it changed")
	output = outputFlag(cmd, formatText, formatJSON)
	return cmd
}

func newRolloutUndoCommand() *cobra.Command {
	var to *int32
	cmd := rolloutCommand("undo", "Go back to the version before, or to any in the history",
		"Abort a rollout that is under way or, after one that has finished, roll out the version before it.\n"+
			"Without --to it never goes to a version that was given up, so a second undo changes nothing.",
		func(ctx context.Context, c *deploy.Client, ro *v1alpha1.Rollout) error {
			return c.Undo(ctx, ro, *to)
		})
	cmd.Example += "\n  pacer rollout undo /shop/web --to 7 --wait"
	to = revisionFlag(cmd, "to", "go to the revision with this `number` in pacer rollout history")
	return cmd
}

// revisionFlag declares a flag that takes the number of a revision, and is 0 unless given.
func revisionFlag(cmd *cobra.Command, name, usage string) *int32 {
	number := cmd.Flags().Int32(name, 0, usage)
	checkUsage(cmd, func([]string) error {
		if cmd.Flags().Changed(name) && *number < 1 {
			return fmt.Errorf("--%s must be a number from pacer rollout history, which begin at 1", name)
		}
		return nil
	})
	return number
}
