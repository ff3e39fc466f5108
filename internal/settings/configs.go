package settings

import (
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/version"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// Options says how labels are read.
func (l *Labels) Options() labels.Options {
	options := labels.Options{
		Partitions:             l.Partitions,
		HAProxyGroups:          slices.Concat(l.HAProxyGroups, l.FleetGroups),
		HAProxyStrict:          l.HAProxyStrict,
		AllowWildcard:          l.AllowWildcard,
		AddressPools:           l.Addresses.Pools(),
		Limits:                 l.Addresses.Limits(),
		SNATPool:               l.SNATPool,
		HealthCheck:            l.HealthCheck,
		AnyCheckSuffices:       l.AnyCheckSuffices,
		Templates:              l.Templates,
		HashedPorts:            l.HashedPorts,
		Prefixes:               l.AppPrefixes,
		PreferContainerAddress: l.PreferContainerAddress,
	}
	if l.FrameworkName != "" {
		options.IgnoreApp = workload.AppID("/" + l.FrameworkName)
	}
	return options
}

// Config configures a client for the Marathon at urls.
func (m *MarathonAuth) Config(urls ...string) marathon.Config {
	config := m.client
	config.URLs = urls
	config.UserAgent = "pacer/" + version.String()
	if m.InsecureEverywhere && config.CACertFile == "" {
		config.InsecureSkipVerify = true
	}
	return config
}

// Drivers returns a driver for each device, BIG-IP units first. It reaches none of them, so an
// error is a wrong setting. A command that writes nothing passes a nil log.
func (r *Run) Drivers(log *audit.Log) ([]balancer.Driver, error) {
	drivers, err := bigip.New(r.BigIPConfig(log))
	if err != nil || !r.DrivesHAProxy() {
		return drivers, err
	}
	if slices.ContainsFunc(drivers, func(unit balancer.Driver) bool { return unit.Facts().Name == r.HAProxy.Name }) {
		return nil, fmt.Errorf("--haproxy-name: %s is the name of a BIG-IP", r.HAProxy.Name)
	}
	driver, err := haproxy.New(r.HAProxy.Config(r.Labels.HAProxyGroups, r.Store.DataDir, r.Changes, log))
	if err != nil {
		return nil, err
	}
	return append(drivers, driver), nil
}

// BigIPConfig configures the BIG-IP drivers. A command that writes nothing passes a nil log.
func (r *Run) BigIPConfig(log *audit.Log) bigip.Config {
	config := r.BigIP.Config
	config.Hosts = make([]string, len(r.BigIP.Hosts))
	for i, host := range r.BigIP.Hosts {
		config.Hosts[i], _ = bigip.HostPort(host) // Validate has reported any error.
	}
	config.Insecure = r.MarathonAuth.InsecureEverywhere && config.CACert == "" && config.Fingerprint == ""
	config.Partitions = r.Labels.Partitions
	config.Owner, config.Adopt = r.Changes.OwnerID, r.Changes.Adopt
	config.Audit = log
	return config
}
