package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/elb"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

const (
	defaultImportGroup = "external"
	maxImportedSources = 256
)

var (
	importedName        = regexp.MustCompile(`^[\w.-]{1,255}$`)
	importedGroup       = regexp.MustCompile(`^[!-~]{1,255}$`)
	importedRouteDomain = regexp.MustCompile(`%[0-9]{1,5}$`)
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
			if err := completeImport(&opts, instances, parameters); err != nil {
				return usageError{err}
			}
			text, err := readTemplate(cmd, args[0])
			if err != nil {
				return err
			}
			services, notes, err := elb.Import(text, opts)
			if err != nil {
				return err
			}
			for _, note := range notes {
				cmd.PrintErrln("note:", note)
			}
			if output.name == formatJSON {
				return render.WriteList(cmd.OutOrStdout(), services)
			}
			return render.WriteYAML(cmd.OutOrStdout(), services)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&instances, "instance", nil, "`ID=ADDRESS` of an instance, by its id or the name of its resource; repeats")
	flags.StringArrayVar(&parameters, "parameter", nil, "`NAME=VALUE` of a parameter; repeats")
	flags.StringSliceVar(&opts.HAProxyGroups, "haproxy-group", nil, "`name` of an HAProxy group to serve them; repeats; "+defaultImportGroup+" if there is no --partition")
	flags.StringVar(&opts.Partition, "partition", "", "`name` of a BIG-IP partition to serve them")
	flags.StringVar(&opts.BindAddress, "bind-address", "", "`IP` to listen on; a BIG-IP needs one, and HAProxy otherwise takes its default")
	flags.StringSliceVar(&opts.AllowedSources, "allowed-source", nil, "`network` that may connect, or "+elb.AnySource+"; repeats; needed for SecurityGroups or an internal Scheme")
	flags.StringVar(&opts.NamePrefix, "name-prefix", "", "`text` to put before each name, to keep templates apart")
	output = outputFlag(cmd, "yaml", formatJSON)
	return cmd
}

func readTemplate(cmd *cobra.Command, path string) ([]byte, error) {
	if path == "-" {
		return textfile.Decode(cmd.InOrStdin(), elb.SizeLimit)
	}
	return textfile.Read(path, elb.SizeLimit)
}

// completeImport checks the flags, so that the store accepts whatever is printed.
func completeImport(opts *elb.Options, instances, parameters []string) (err error) {
	if opts.Partition == "" && len(opts.HAProxyGroups) == 0 {
		opts.HAProxyGroups = []string{defaultImportGroup}
	}
	address := opts.BindAddress
	if len(opts.HAProxyGroups) == 0 {
		address = importedRouteDomain.ReplaceAllString(address, "")
	}
	switch ip, err := netip.ParseAddr(address); {
	case opts.Partition != "" && !importedName.MatchString(opts.Partition):
		return fmt.Errorf("--partition %q is not the name of a partition", opts.Partition)
	case opts.Partition != "" && opts.BindAddress == "":
		return errors.New("--partition needs --bind-address, the address of the virtual servers")
	case opts.BindAddress != "" && (err != nil || ip.Zone() != ""):
		return fmt.Errorf("--bind-address %q is not an IP address", opts.BindAddress)
	case len(opts.HAProxyGroups) > 64 || slices.ContainsFunc(opts.HAProxyGroups, func(g string) bool { return !importedGroup.MatchString(g) }):
		return errors.New("--haproxy-group takes up to 64 names with no spaces")
	}
	if err := completeSources(opts); err != nil {
		return err
	}
	if opts.Parameters, err = splitPairs("--parameter", "NAME=VALUE", parameters); err != nil {
		return err
	}
	addresses, err := splitPairs("--instance", "ID=ADDRESS", instances)
	opts.Instances = map[string]netip.Addr{}
	for id, text := range addresses {
		ip, err := netip.ParseAddr(text)
		if err != nil || ip.Zone() != "" || ip.IsUnspecified() {
			return fmt.Errorf("--instance %q: %q is not the IP address of a host", id, text)
		}
		opts.Instances[id] = ip
	}
	return err
}

func completeSources(opts *elb.Options) error {
	if slices.Equal(opts.AllowedSources, []string{elb.AnySource}) {
		return nil
	}
	for i, text := range opts.AllowedSources {
		network, err := netip.ParsePrefix(text)
		if err != nil || network.Addr().Is4In6() {
			return fmt.Errorf("--allowed-source %q is not a network such as 192.0.2.0/24, or %s alone", text, elb.AnySource)
		}
		opts.AllowedSources[i] = network.Masked().String()
	}
	opts.AllowedSources = slices.Compact(slices.Sorted(slices.Values(opts.AllowedSources)))
	if count := len(opts.AllowedSources); count > maxImportedSources || (count > 1 && opts.Partition != "") {
		return fmt.Errorf("--allowed-source takes one network for a BIG-IP, and up to %d for HAProxy", maxImportedSources)
	}
	return nil
}

// splitPairs never quotes a value, as a parameter may be a password.
func splitPairs(flag, form string, args []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%s takes %s", flag, form)
		}
		if first, repeated := pairs[key]; repeated && first != value {
			return nil, fmt.Errorf("%s gives %q two values", flag, key)
		}
		pairs[key] = value
	}
	return pairs, nil
}
