// Package labels turns Marathon apps into the settings and members of services. It does no
// I/O, so the operator and the command line reach the same result from the same apps.
package labels

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/addresses"
	"github.com/pacer-lb/pacer/internal/core/limits"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Options are the settings of pacer that change what an app means.
type Options struct {
	// Partitions are the BIG-IP partitions to serve. Apps in any other are ignored.
	Partitions []string
	// HAProxyGroups are the HAProxy groups to serve. The group * serves every app, labelled or not.
	HAProxyGroups []string
	// HAProxyStrict serves only the ports whose HAPROXY_n_ENABLED is true.
	HAProxyStrict bool
	// Templates are a site's marathon-lb templates, by name. They hold for each port that has no such label.
	Templates map[string]string
	// SNATPool translates source addresses in place of automap.
	SNATPool string
	// HealthCheck makes Marathon's health results decide which tasks are members.
	HealthCheck bool
	// AnyCheckSuffices counts a task as healthy if one of its checks passes, whatever the others say.
	AnyCheckSuffices bool
	// HashedPorts are for the HAProxy services of IP-per-task apps that have no service ports.
	HashedPorts PortRange
	// AssignedPorts settle the clashes among those, where all of Marathon's apps are known.
	AssignedPorts AssignedPorts
	// IgnoreApp is never published, whatever its labels say.
	IgnoreApp workload.AppID
	// Prefixes limit pacer to the groups at or below these ids. None means all.
	Prefixes []string
	// PreferContainerAddress takes a task's own address even where it also has a host port.
	PreferContainerAddress bool
	// AllowWildcard lets labels ask for every address of a device.
	AllowWildcard bool
	// AddressPools are nil where they are not known, and any name then passes.
	AddressPools addresses.Pools
	// Limits say what the apps under a prefix may ask for.
	Limits limits.Limits

	// onBigIP and onHAProxy say whose labels give the members' guards.
	onBigIP, onHAProxy bool
	borrowed           borrowed
	// pin finds the members' port in place of an index. Unless it is required, the index serves where it finds none.
	pin         *v1alpha1.AppPort
	pinRequired bool
	// mode tells apart a tcp and a udp port that fit the same pin.
	mode v1alpha1.Mode

	checkPortIndex *int32
	// unmonitored says that no device checks the members of the service at hand.
	unmonitored bool
}

// For returns the options for the members of a service with these settings, which may be nil.
func (o Options) For(s *v1alpha1.Settings) Options {
	o.unmonitored, o.checkPortIndex = s.Unmonitored(), s.CheckPortIndex()
	if s != nil {
		o.mode = s.Mode
		o.onBigIP, o.onHAProxy = s.BigIP != nil, s.HAProxy != nil
	}
	return o
}

// Of returns the options for the members of one of the services that labels ask for.
func (o Options) Of(s *Service) Options {
	if s.Name == ObjectName(s.Group, s.PortIndex) {
		return f5Family.options(o)
	}
	return haproxyFamily.options(o)
}

// Pinned returns the options for members that stay on one port, wherever it is in an app's list. port may be nil.
func (o Options) Pinned(port *v1alpha1.AppPort, required bool) Options {
	o.pin, o.pinRequired = port, required && port != nil
	return o
}

func (f family) options(o Options) Options {
	o.onBigIP = o.onBigIP || f.prefix == prefixF5
	o.onHAProxy = o.onHAProxy || f.prefix == prefixHAProxy
	return o
}

// InScope reports whether a group lies under one of the prefixes: /shop covers /shop/cart but not /shopping.
func (o Options) InScope(group string) bool {
	if len(o.Prefixes) == 0 {
		return true
	}
	id := folder(group)
	return slices.ContainsFunc(o.Prefixes, func(prefix string) bool { return strings.HasPrefix(id, folder(prefix)) })
}

// Serves reports whether settings name one of the partitions or HAProxy groups.
func (o Options) Serves(s *v1alpha1.Settings) bool {
	return (s.BigIP != nil && slices.Contains(o.Partitions, s.BigIP.Partition)) ||
		(s.HAProxy != nil && o.servesGroups(s.HAProxy.Groups))
}

func (o Options) servesGroups(groups []string) bool {
	return slices.ContainsFunc(o.HAProxyGroups, func(own string) bool { return own == "*" || slices.Contains(groups, own) })
}

func folder(id string) string {
	return strings.TrimSuffix(string(workload.ParseAppID(id)), "/") + "/"
}
