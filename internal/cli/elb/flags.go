package elb

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// DefaultGroup serves the load balancers if no balancer is named.
const DefaultGroup = "external"

const maxSources = 256

var (
	partitionName = regexp.MustCompile(`^[\w.-]{1,255}$`)
	groupName     = regexp.MustCompile(`^[!-~]{1,255}$`)
	routeDomain   = regexp.MustCompile(`%[0-9]{1,5}$`)
)

// Complete takes in the flags that repeat and checks them all, so that the store accepts whatever is printed.
func (opts *Options) Complete(instances, parameters []string) (err error) {
	if opts.Partition == "" && len(opts.HAProxyGroups) == 0 {
		opts.HAProxyGroups = []string{DefaultGroup}
	}
	address := opts.BindAddress
	if len(opts.HAProxyGroups) == 0 {
		address = routeDomain.ReplaceAllString(address, "")
	}
	badGroup := func(name string) bool { return !groupName.MatchString(name) }
	switch ip, err := netip.ParseAddr(address); {
	case opts.Partition != "" && !partitionName.MatchString(opts.Partition):
		return fmt.Errorf("--partition %q is not the name of a partition", opts.Partition)
	case opts.Partition != "" && opts.BindAddress == "":
		return errors.New("--partition needs --bind-address, the address of the virtual servers")
	case opts.BindAddress != "" && (err != nil || ip.Zone() != ""):
		return fmt.Errorf("--bind-address %q is not an IP address", opts.BindAddress)
	case len(opts.HAProxyGroups) > 64 || slices.ContainsFunc(opts.HAProxyGroups, badGroup):
		return errors.New("--haproxy-group takes up to 64 names with no spaces")
	}
	if err := opts.completeSources(); err != nil {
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

func (opts *Options) completeSources() error {
	if slices.Equal(opts.AllowedSources, []string{AnySource}) {
		return nil
	}
	for i, text := range opts.AllowedSources {
		network, err := netip.ParsePrefix(text)
		if err != nil || network.Addr().Is4In6() {
			return fmt.Errorf("--allowed-source %q is not a network such as 192.0.2.0/24, or %s alone", text, AnySource)
		}
		opts.AllowedSources[i] = network.Masked().String()
	}
	opts.AllowedSources = slices.Compact(slices.Sorted(slices.Values(opts.AllowedSources)))
	if len(opts.AllowedSources) > maxSources {
		return fmt.Errorf("--allowed-source takes up to %d networks", maxSources)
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
