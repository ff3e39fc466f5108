// Package find picks objects by whichever name the person on call has at hand.
package find

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// ErrNotFound is wrapped by the error for a name that fits nothing.
var ErrNotFound = errors.New("no service has the name, app id or address")

// namings are tried in order, so that an object's name always means that object alone.
var namings = []way{
	func(svc *v1alpha1.LoadBalancerService, query string) bool { return svc.Name == query },
	hasApp, hasDeviceName, hasAddress,
}

type way func(svc *v1alpha1.LoadBalancerService, query string) bool

// Services returns, sorted by name, the services that have this object name, app id or deployment
// group, name on a device, listener ADDRESS[:PORT], or route HOST[/PATH].
func Services(all []v1alpha1.LoadBalancerService, query string) ([]*v1alpha1.LoadBalancerService, error) {
	return search(all, query, append(slices.Clone(namings), hasRoute))
}

// Named is Services without the routes, for a caller that follows a request with Routes.
func Named(all []v1alpha1.LoadBalancerService, query string) ([]*v1alpha1.LoadBalancerService, error) {
	return search(all, query, namings)
}

func search(all []v1alpha1.LoadBalancerService, query string, ways []way) ([]*v1alpha1.LoadBalancerService, error) {
	for _, fits := range ways {
		var found []*v1alpha1.LoadBalancerService
		for i := range all {
			if query != "" && fits(&all[i], query) {
				found = append(found, &all[i])
			}
		}
		if len(found) > 0 {
			slices.SortFunc(found, func(a, b *v1alpha1.LoadBalancerService) int { return strings.Compare(a.Name, b.Name) })
			return found, nil
		}
	}
	return nil, fmt.Errorf("%w %q", ErrNotFound, query)
}

// OneApp is Services for a command that changes something: the services may be several ports
// of one app, but not those of several apps that share an address or a host.
func OneApp(all []v1alpha1.LoadBalancerService, query string) ([]*v1alpha1.LoadBalancerService, error) {
	found, err := Services(all, query)
	if !slices.ContainsFunc(found, func(svc *v1alpha1.LoadBalancerService) bool { return appOf(svc) != appOf(found[0]) }) {
		return found, err
	}
	var names []string
	for _, svc := range found[:min(len(found), 10)] {
		names = append(names, svc.Name)
	}
	return nil, fmt.Errorf("%q fits %d services of different apps; name one, such as %s", query, len(found), strings.Join(names, ", "))
}

// Device returns the LoadBalancer with this name, or whose endpoint has this URL, HOST:PORT or
// host. It returns nil unless exactly one fits.
func Device(all []v1alpha1.LoadBalancer, query string) *v1alpha1.LoadBalancer {
	var found []*v1alpha1.LoadBalancer
	for i := range all {
		lb := &all[i]
		if lb.Name == query {
			return lb
		}
		u, err := url.Parse(lb.Status.Endpoint)
		if err == nil && query != "" && slices.Contains([]string{u.String(), u.Host, u.Hostname()}, query) {
			found = append(found, lb)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

func appOf(svc *v1alpha1.LoadBalancerService) string { return cmp.Or(objects.GroupOf(svc), svc.Name) }

func hasApp(svc *v1alpha1.LoadBalancerService, query string) bool {
	id := "/" + strings.Trim(query, "/")
	is := func(name string) bool { return name == query || name == id }
	return is(appOf(svc)) || (svc.Spec.Source != nil && is(svc.Spec.Source.Group)) ||
		slices.ContainsFunc(svc.Spec.MemberSets, func(set v1alpha1.MemberSet) bool { return set.Name == id })
}

func hasDeviceName(svc *v1alpha1.LoadBalancerService, query string) bool {
	is := func(partition, name string) bool { return query == name || query == "/"+partition+"/"+name }
	if s := settingsOf(svc); s != nil && is(cmp.Or(s.BigIP, &v1alpha1.BigIPSettings{}).Partition, s.Name) {
		return true
	}
	return slices.ContainsFunc(svc.Status.Devices, func(d v1alpha1.DeviceStatus) bool {
		return d.Placement != nil && is(d.Placement.Partition, d.Placement.Name)
	})
}

func hasAddress(svc *v1alpha1.LoadBalancerService, query string) bool {
	address, port := splitAddress(query)
	if !address.IsValid() {
		return false
	}
	is := func(a netip.Addr, p uint16) bool { return a == address && (port == 0 || p == port) }
	if s := settingsOf(svc); s != nil && s.Listener != nil {
		if a, _ := splitAddress(s.Listener.Address); is(a, uint16(s.Listener.Port)) {
			return true
		}
	}
	return slices.ContainsFunc(svc.Status.Devices, func(d v1alpha1.DeviceStatus) bool {
		return slices.ContainsFunc(d.Addresses, func(text string) bool { return is(splitAddress(text)) })
	})
}

// hasRoute takes a host for all of its routes, and a host with a path for that one route.
func hasRoute(svc *v1alpha1.LoadBalancerService, query string) bool {
	host, path, exact := strings.Cut(query, "/")
	s := settingsOf(svc)
	return s != nil && slices.ContainsFunc(s.Routes, func(r v1alpha1.Route) bool {
		named := strings.EqualFold(r.Host, host) || strings.EqualFold(fmt.Sprint(r.Host, ":", r.HostPort), host)
		return named && (!exact || strings.TrimPrefix(r.Path, "/") == path)
	})
}

// splitAddress reads ADDRESS[%ID][:PORT] and drops the route domain, which people seldom know.
func splitAddress(text string) (netip.Addr, uint16) {
	if before, after, ok := strings.Cut(text, "%"); ok {
		text = before + strings.TrimLeft(after, "0123456789")
	}
	if at, err := netip.ParseAddrPort(text); err == nil {
		return at.Addr(), at.Port()
	}
	address, _ := netip.ParseAddr(text)
	return address, 0
}

func settingsOf(svc *v1alpha1.LoadBalancerService) *v1alpha1.Settings {
	settings := cmp.Or(svc.Spec.Settings(), svc.Spec.Generated)
	return cmp.Or(svc.Spec.WithAddress(settings), settings)
}

// Rollout returns the Rollout with this name, or else this app id.
func Rollout(all []v1alpha1.Rollout, query string) (*v1alpha1.Rollout, error) {
	if i := slices.IndexFunc(all, func(ro v1alpha1.Rollout) bool { return ro.Name == query }); i >= 0 {
		return &all[i], nil
	}
	if ro := RolloutOfApp(all, query); ro != nil {
		return ro, nil
	}
	return nil, fmt.Errorf("no rollout has the name or app id %q; pacer deploy makes one", query)
}

// RolloutOfApp returns the Rollout that has claimed an app, or else one that asks for it, or nil.
func RolloutOfApp(all []v1alpha1.Rollout, id string) (asking *v1alpha1.Rollout) {
	wanted := workload.ParseAppID(id)
	for i := range all {
		ro := &all[i]
		var app struct{ ID string }
		switch {
		case ro.Status.App == string(wanted):
			return ro
		case ro.Status.App == "" && json.Unmarshal(ro.Spec.App.Raw, &app) == nil && workload.ParseAppID(app.ID) == wanted:
			asking = ro
		}
	}
	return asking
}
