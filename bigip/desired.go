package bigip

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// desired is a service's settings in the device's terms. Render and the planner both start from it.
type desired struct {
	partition, name string
	iapp            *v1alpha1.IApp

	mode     string
	monitors []desiredMonitor
	// monitorPaths are those of monitors and of the existing ones that the settings name.
	monitorPaths []string
	// keepRule says that the pool keeps the monitors it has.
	keepRule bool
	// retries is the pool's reselectTries, and retriesNamed says that it is from the settings, not the default.
	retries      int64
	retriesNamed bool
	// virtual is the listener that the settings describe. It is made once for each of own, unless there are routes.
	virtual *desiredVirtual
	own     []*desired
	routes  []desiredRoutes
	// routesMayBeHAProxys says that the settings may date from when a BIG-IP had no routes.
	routesMayBeHAProxys bool

	warnings []string
	// unusable stops every write for these settings; unsafe stops only those of the listener.
	unusable, unsafe *balancer.Refusal
}

func (d *desired) path() string    { return fullPath(d.partition, d.name) }
func (d *desired) poolKey() key    { return key{icontrol.Pools, d.path()} }
func (d *desired) virtualKey() key { return key{icontrol.Virtuals, d.path() + d.virtual.suffix} }

func iappKey(partition, name string) key {
	return key{icontrol.IApps, fullPath(partition, name+".app/"+name)}
}

// keys lists the objects that the settings call for, pool first. A nil desired calls for none.
func (d *desired) keys() []key {
	switch {
	case d == nil:
		return nil
	case d.iapp != nil:
		return []key{iappKey(d.partition, d.name)}
	}
	keys := []key{d.poolKey()}
	for _, monitor := range d.monitors {
		keys = append(keys, monitor.key)
	}
	for _, own := range d.own {
		keys = append(keys, own.virtualKey())
	}
	return keys
}

// desiredFrom translates settings, or returns nil if they name no BIG-IP.
func desiredFrom(s *v1alpha1.Settings, weighted bool) *desired {
	if s == nil || s.BigIP == nil {
		return nil
	}
	d := &desired{partition: s.BigIP.Partition, name: s.Name, iapp: s.BigIP.IApp}
	d.refuseUnguarded(s)
	if d.iapp != nil {
		d.checkIApp(weighted)
		if s.Retries != nil {
			d.warn("an iApp takes its retries from the template's variables")
		}
		return d
	}
	d.balance(s.Balance, weighted)
	d.retry(s)
	for i, monitor := range s.Monitors {
		d.addMonitor(i, monitor, s.MonitorHost(monitor))
	}
	d.monitorPaths = append(d.monitorPaths, texts(s.BigIP.Monitors)...)
	slices.Sort(d.monitorPaths)
	d.monitorPaths = slices.Compact(d.monitorPaths)
	if s.Listener != nil {
		d.listen(s)
	}
	return d
}

func (d *desired) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

// balance picks a mode that honours weights, since round-robin ignores them.
func (d *desired) balance(mode v1alpha1.Balance, weighted bool) {
	d.mode = string(cmp.Or(mode, v1alpha1.BalanceRoundRobin))
	if !weighted {
		return
	}
	switch d.mode {
	case "round-robin":
		d.mode = "ratio-member"
	case "least-connections-member":
		d.mode = "ratio-least-connections-member"
	case "ratio-member", "ratio-session", "ratio-least-connections-member":
	default:
		d.warn("the balance mode %s ignores the weights of member sets", d.mode)
	}
}

// paths returns the sorted full paths of references, each once.
func paths(refs []icontrol.Reference) []string {
	out := make([]string, len(refs))
	for i, ref := range refs {
		out[i] = ref.Path()
	}
	slices.Sort(out)
	return slices.Compact(out)
}

func texts(list []v1alpha1.Path) []string {
	out := make([]string, len(list))
	for i, path := range list {
		out[i] = string(path)
	}
	return out
}
