package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/elb"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Turn another load balancer's configuration into objects",
		Args:  noArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("name the format: pacer import elb TEMPLATE")}
		},
	}
	cmd.AddCommand(newImportELBCommand())
	return cmd
}

func newImportELBCommand() *cobra.Command {
	var (
		opts                  elb.Options
		instances, parameters []string
		files, profiles       []string
		output                *outputFormat
	)
	cmd := &cobra.Command{
		Use:   "elb TEMPLATE",
		Short: "Print the load balancers of a Heat or CloudFormation template as objects",
		Long: "Print a LoadBalancerService for each listener of each AWS::ElasticLoadBalancing::LoadBalancer in a Heat or\n" +
			"CloudFormation template, and what they leave out on standard error. TEMPLATE is JSON or YAML, or - for standard input.",
		Example: `  pacer import elb stack.yaml --instance WebServer=192.0.2.11 --haproxy-group external | kubectl apply -f -
  pacer import elb stack.json --parameter Port=8080 --partition mesos --bind-address 192.0.2.80`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usageError{errors.New("give one template, and repeat a flag for each of its values")}
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := opts.Complete(instances, parameters); err != nil {
				return usageError{err}
			}
			if err := opts.CompleteTLS(files, profiles); err != nil {
				return usageError{err}
			}
			_, text, err := textfile.ReadArgument(args[0], cmd.InOrStdin(), elb.SizeLimit)
			if err != nil {
				return err
			}
			services, notes, err := elb.Import(text, opts)
			for _, note := range notes {
				cmd.PrintErrln("note:", note)
			}
			if err != nil {
				return err
			}
			if output.name == formatJSON {
				return render.WriteJSON(cmd.OutOrStdout(), render.ListOf(services))
			}
			return render.WriteYAML(cmd.OutOrStdout(), services)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&instances, "instance", nil, "`ID=ADDRESS` of an instance, by its id or the name of its resource; repeats")
	flags.StringArrayVar(&parameters, "parameter", nil, "`NAME=VALUE` of a parameter; repeats")
	flags.StringSliceVar(&opts.HAProxyGroups, "haproxy-group", nil,
		"`name` of an HAProxy group to serve them; repeats; "+elb.DefaultGroup+" if there is no --partition")
	flags.StringVar(&opts.Partition, "partition", "", "`name` of a BIG-IP partition to serve them")
	flags.StringVar(&opts.BindAddress, "bind-address", "",
		"`IP` to listen on; a BIG-IP needs one, and HAProxy otherwise takes its default")
	flags.StringSliceVar(&opts.AllowedSources, "allowed-source", nil,
		"`network` that may connect, or "+elb.AnySource+"; repeats; needed for SecurityGroups or an internal Scheme")
	flags.StringArrayVar(&files, "certificate", nil,
		"`[PORT=]FILE` of the PEM file for HTTPS and SSL listeners on HAProxy; an SSLCertificateId may stand for PORT; repeats")
	flags.StringArrayVar(&profiles, "ssl-profile", nil, "`[PORT=]PATH` of the client SSL profile for those listeners on a BIG-IP; repeats")
	flags.StringVar(&opts.InstanceCA, "instance-ca", "",
		"PEM `file` of the CAs by which HAProxy verifies instances that speak TLS, or "+elb.NoCA+" to accept any certificate")
	flags.StringVar(&opts.NamePrefix, "name-prefix", "", "`text` to put before each name, to keep templates apart")
	output = outputFlag(cmd, "yaml", formatJSON)
	return cmd
}
