package labels

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/templates"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const labelHAServerOptions label = "HAPROXY_n_BACKEND_SERVER_OPTIONS"

// TargetHosts returns the hosts that an app's templates send traffic to in place of its tasks.
func TargetHosts(app *workload.App) (hosts []string) {
	for name, text := range app.Labels {
		if !strings.HasSuffix(name, labelHAServerOptions.word()) {
			continue
		}
		if target := templates.FixedTarget(text); target != nil && target.Host != "" {
			hosts = append(hosts, target.Host)
		}
	}
	return hosts
}

// fixedTarget returns nil unless the port's members are a target in place of the tasks.
// Like the service's settings, it is the app's of today, whichever version a task is of.
func fixedTarget(app *workload.App, index int, opts Options) *templates.Target {
	if text, ok := app.Labels[labelHAServerOptions.at(index)]; ok && opts.onHAProxy && !opts.onBigIP {
		return templates.FixedTarget(text)
	}
	return nil
}

func (p *taskPort) fixed() bool { return p != nil && p.target != nil && p.target.Host != "" }

// Why a task's target cannot be a member.
var (
	errTargetUnknown = errors.New("the lookup of the host in its template failed")
	errNoTarget      = errors.New("the host in its template has no address")
	errLocalTarget   = errors.New("the address in its template is local to HAProxy's host")
)

// targetEndpoint returns where the traffic for a task goes, given its own endpoint.
func targetEndpoint(target *templates.Target, app *workload.App, own netip.AddrPort) (netip.AddrPort, error) {
	if target.Host == "" {
		return netip.AddrPortFrom(own.Addr(), target.Port), nil
	}
	address, err := app.HostAddress(target.Host)
	switch address = address.Unmap(); {
	case errors.Is(err, workload.ErrHostUnknown):
		return netip.AddrPort{}, errTargetUnknown
	case err != nil:
		return netip.AddrPort{}, errNoTarget
	case !address.IsGlobalUnicast() && (!address.IsLoopback() || !own.Addr().IsLoopback()):
		// Otherwise any app's owner could publish what only HAProxy's own host is meant to reach.
		return netip.AddrPort{}, errLocalTarget
	}
	return netip.AddrPortFrom(address, target.Port), nil
}
