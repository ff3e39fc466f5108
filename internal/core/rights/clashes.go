package rights

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// checkClaims refuses what is wanted, is not the team's already, and touches another team's. It adds to own.
//
// A balancer lets the holder keep what is wanted twice. That is not enough: a longer path or a narrower
// address takes traffic with no clash, and a free port of someone's address passes for them.
func (g Grant) checkClaims(own, wanted *claims, site *Site) error {
	others := &claims{}
	for i := range site.Services {
		if service := &site.Services[i]; g.ownsService(service) {
			own.addService(service)
		} else {
			others.addService(service)
		}
	}
	addApp := site.appReader()
	for i := range site.Rollouts {
		if ro := &site.Rollouts[i]; !g.CoversRollout(ro) {
			addApp(others, ro.Spec.App.Raw)
		}
	}

	if len(added(own.iApps, wanted.iApps)) > 0 {
		return g.refusal("add or change an iApp, whose template can configure anything" + askOperator)
	}
	if targets := added(own.targets, wanted.targets); len(targets) > 0 {
		return g.refusal("send traffic to the fixed target %q, which HAProxy would call from its own host"+askOperator, targets[0])
	}
	if err := g.checkRoutes(own, wanted, others); err != nil {
		return err
	}
	for _, l := range wanted.listeners {
		if err := g.checkListener(l, own, others, site.SharedPorts); err != nil {
			return err
		}
	}
	for _, name := range wanted.names {
		if !slices.Contains(own.names, name) && slices.Contains(others.names, name) {
			return g.refusal("use the name %s, which another team's service has on the load balancer", name.name)
		}
	}
	for _, volume := range added(own.volumes, wanted.volumes) {
		if slices.Contains(others.volumes, volume) {
			return g.refusal("use the external volume %.80q, which another team's app has"+askOperator, volume)
		}
	}
	for _, vip := range added(own.vips, wanted.vips) {
		if slices.Contains(others.vips, vip) {
			return g.refusal("join the VIP %.80q, which another team's app has"+askOperator, vip)
		}
	}
	return nil
}

// sameHost is false of another's route for every host. That is a last resort, which keeps nobody from naming one.
func sameHost(route, other v1alpha1.Route) bool {
	return route.SharesHost(other) && (other.Host != v1alpha1.AnyHost || route.Host == other.Host)
}

func (g Grant) checkRoutes(own, wanted, others *claims) error {
	for _, route := range wanted.routes {
		switch {
		case slices.Contains(own.routes, route):
		case slices.ContainsFunc(others.routes, func(other v1alpha1.Route) bool { return sameHost(route, other) }):
			return g.refusal("add a route on the host %s, which another team's service has"+askOperator, route.Host)
		case route.Host == v1alpha1.AnyHost && g.Limited(): // In the order by weight it would go before the hosts that are named later.
			return g.refusal("add a route for every host of HAProxy" + askOperator)
		}
	}
	for _, c := range wanted.covers {
		if !slices.Contains(own.covers, c) && slices.ContainsFunc(others.routes, c.reaches) {
			return g.refusal("put %s on %s, where it would hold for another team's service too"+askOperator, c.kind, c.route)
		}
	}
	return nil
}

func (g Grant) checkListener(l listener, own, others *claims, sharedPorts []int32) error {
	wildcard := !l.address.IsValid()
	shared := !l.onBigIP && slices.Contains(sharedPorts, l.port)
	sameAddress := func(other listener) bool { return other.onBigIP == l.onBigIP && other.address == l.address }
	byHost := func(other listener) bool { return shared || (other.onBigIP && other.routed) }
	isHeld := func(held listener) bool {
		return sameAddress(held) && held.port == l.port && (held.routed == l.routed || !byHost(held))
	}
	overlaps := func(other listener) bool {
		return other.onBigIP == l.onBigIP && other.port == l.port && (wildcard || !other.address.IsValid() || other.address == l.address)
	}
	// A BIG-IP address that has routes is open to more routes, and is no team's own.
	opens := func(other listener) bool { return sameAddress(other) && byHost(other) }
	owns := func(other listener) bool { return sameAddress(other) && !byHost(other) }
	excludes := func(other listener) bool { return overlaps(other) && !opens(other) }
	switch {
	case slices.ContainsFunc(own.listeners, isHeld), shared && wildcard && l.routed:
		return nil
	case shared:
		return g.refusal("listen on HAProxy's shared port %d, except by host and with no address of its own"+askOperator, l.port)
	case wildcard && l.onBigIP:
		return g.refusal("give a virtual server an address that is a wildcard, or is not valid" + askOperator)
	case byHost(l) && slices.ContainsFunc(others.listeners, opens) && !slices.ContainsFunc(others.listeners, excludes):
		return nil
	case l.port != 0 && slices.ContainsFunc(others.listeners, overlaps):
		return g.refusal("listen on port %d where another team's service does", l.port)
	case !wildcard && slices.ContainsFunc(others.listeners, sameAddress) && !slices.ContainsFunc(own.listeners, owns):
		return g.refusal("listen on %s, which is the address of another team's service"+askOperator, l.address)
	}
	return nil
}
