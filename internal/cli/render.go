package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/internal/render"
	"github.com/pacer-lb/pacer/internal/settings"
)

func init() { register(newRenderCommand) }

var renderFormats = map[string]func(io.Writer, []v1alpha1.LoadBalancerService) error{
	"yaml":     render.WriteYAML,
	formatJSON: render.WriteList,
	"bigip": func(w io.Writer, objects []v1alpha1.LoadBalancerService) error {
		return render.WriteJSON(w, bigip.Render(objects))
	},
}

func newRenderCommand() *cobra.Command {
	var (
		from   string
		output *outputFormat
		strict bool
		scope  settings.Labels
		auth   settings.MarathonAuth
	)
	cmd := &cobra.Command{
		Use:   "render --from FILE|URL|- --partition NAME",
		Short: "Print what pacer makes of some apps, with no store or device",
		Long: "Print the LoadBalancerService objects that the apps' labels give, and their problems on standard error.\n\n" +
			"A file holds a saved /v2/apps reply, a list of apps, one app or a group, as JSON or YAML.\n" +
			"-o bigip prints what the device would hold instead.",
		Example: `  pacer render --from apps/ --partition mesos --strict
  pacer render --from http://marathon:8080 --partition mesos -o bigip`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts := scope.Options()
			apps, err := loadApps(cmd, from, &auth, opts)
			if err != nil {
				return err
			}
			if len(apps) == 0 {
				cmd.PrintErrf("note: no app is labelled with an F5_PARTITION among %q\n", opts.Partitions)
			}
			objects, reports := render.Objects(apps, opts)
			for _, report := range reports {
				cmd.PrintErrln(report)
			}
			if err := renderFormats[output.name](cmd.OutOrStdout(), objects); err != nil {
				return err
			}
			if strict && len(reports) > 0 {
				return fmt.Errorf("--strict: problems found: %d", len(reports))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "", fromUsage)
	output = outputFlag(cmd, "yaml", formatJSON, "bigip")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 if any app has a problem")
	bind(cmd, &scope, &auth)
	return cmd
}
