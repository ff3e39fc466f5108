package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/core/workload"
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
			apps, err := loadApps(cmd, from, &auth, opts)
			if err != nil {
				return err
			}
			if len(apps) == 0 && len(opts.HAProxyGroups) > 0 {
				cmd.PrintErrf("note: no app is labelled with an HAPROXY_GROUP among %q\n", opts.HAProxyGroups)
			}
			if len(apps) == 0 && len(opts.Partitions) > 0 {
				cmd.PrintErrf("note: no app is labelled with an F5_PARTITION among %q\n", opts.Partitions)
			}
			objects, reports := render.Objects(apps, opts)
			switch out := cmd.OutOrStdout(); output.name {
			case formatJSON:
				err = render.WriteList(out, objects)
			case "bigip":
				err = render.WriteJSON(out, bigip.Render(objects))
			case "haproxy":
				var more []render.Report
				more, err = renderHAProxy(out, layout.Config(scope.HAProxyGroups), objects)
				reports = append(reports, more...)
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
	bind(cmd, &scope, &layout, &auth)
	return cmd
}

// renderHAProxy prints the configuration, and returns a line for each thing that HAProxy would leave out.
func renderHAProxy(w io.Writer, config haproxy.Config, objects []v1alpha1.LoadBalancerService) (problems []render.Report, err error) {
	services := make([]*balancer.Service, len(objects))
	for i := range objects {
		services[i] = balancer.ServiceOf(&objects[i], "")
	}
	text, reports, err := haproxy.Render(config, services)
	if err != nil {
		return nil, usageError{err}
	}
	for _, report := range reports {
		note := func(message string, blocking bool) {
			problems = append(problems, render.Report{
				App: workload.AppID(report.Service.Group), PortIndex: int(report.Service.PortIndex), Service: report.Service.Name,
				Problem: v1alpha1.Problem{Message: message, Blocking: blocking},
			})
		}
		if report.Err != nil {
			note(report.Err.Error(), true)
		}
		for _, warning := range report.Warnings {
			note(warning, false)
		}
	}
	_, err = w.Write(text)
	return problems, err
}
