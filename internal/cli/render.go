package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/settings"
)

func newRenderCommand() *cobra.Command {
	var (
		from   string
		output *outputFormat
		strict bool
		scope  settings.Labels
		layout settings.HAProxyLayout
		auth   settings.MarathonAuth
	)
	cmd := &cobra.Command{
		Use:   "render --from FILE|URL|- --partition NAME|--haproxy-group NAME",
		Short: "Print what pacer makes of some apps, with no store or device",
		Long: "Print the LoadBalancerService objects that the apps' labels give, and their problems on standard error.\n\n" +
			"A file holds a saved /v2/apps reply, a list of apps, one app or a group, as JSON or YAML.\n" +
			"It may also hold pods: definitions, or a saved /v2/pods/::status reply.\n" +
			"-o bigip prints what the device would hold instead, and -o haproxy the configuration file.",
		Example: `  pacer render --from apps/ --partition mesos --strict
  pacer render --from http://marathon:8080 --partition mesos -o bigip
  pacer render --from apps/ --haproxy-group external -o haproxy`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output.name == "haproxy" && len(scope.HAProxyGroups) == 0 {
				return usageError{errors.New("-o haproxy needs --haproxy-group")}
			}
			opts := scope.Options()
			apps, _, err := loadApps(cmd, from, &auth, opts)
			if err != nil {
				return err
			}
			if len(apps) == 0 && len(opts.HAProxyGroups) > 0 {
				cmd.PrintErrf("note: no app is labelled with an HAPROXY_GROUP among %q\n", opts.HAProxyGroups)
			}
			if len(apps) == 0 && len(opts.Partitions) > 0 {
				cmd.PrintErrf("note: no app is labelled with an F5_PARTITION among %q\n", opts.Partitions)
			}
			apps, standIns := render.WithStandIns(apps)
			objects, reports := render.Objects(apps, opts)
			if render.UsesPools(objects) {
				cmd.PrintErrln(render.PoolNote)
			}
			for _, note := range standIns.Notes(objects) {
				cmd.PrintErrln("note:", note)
			}
			var haproxyConfig []byte
			if len(opts.HAProxyGroups) > 0 {
				var more []render.Report
				if haproxyConfig, more, err = render.HAProxy(layout.Config(opts.HAProxyGroups), objects); err != nil {
					return usageError{err}
				}
				reports = append(reports, more...)
			}
			out := cmd.OutOrStdout()
			switch output.name {
			case formatJSON:
				err = render.WriteJSON(out, render.ListOf(objects))
			case "bigip":
				err = render.WriteJSON(out, bigip.Render(objects))
			case "haproxy":
				_, err = out.Write(haproxyConfig)
			default:
				err = render.WriteYAML(out, objects)
			}
			for _, report := range reports {
				cmd.PrintErrln(report)
			}
			if err != nil {
				return err
			}
			if strict && len(reports) > 0 {
				return fmt.Errorf("--strict: problems found: %d", len(reports))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "", fromUsage)
	output = outputFlag(cmd, "yaml", formatJSON, "bigip", "haproxy")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 if any app has a problem")
	scope.Addresses.Follow(&layout)
	bind(cmd, &scope, &layout, &auth)
	return cmd
}
