package main

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const sslProfile = "Common/soak"

var appIDs = []string{"/web", "/api", "/auth", "/db", "/mail", "/search", "/shop/cart", "/shop/pay", "/team/a/cache", "/team/b/cache"}

// firstAddress is shared with a hand-made virtual server. Listeners are data: the device carries no traffic.
var firstAddress = netip.MustParseAddr("192.0.2.1")

// app is what the soak asks of Marathon for one id.
type app struct {
	id               string
	instances, ports int
	at               netip.AddrPort
	iApp, poolOnly   bool
	// route takes the place of at, which stays reserved.
	route *route
	// extra are the labels that tune the service, and bad those that spoil it.
	extra, bad map[string]string
	healthPath string
	network    marathonsim.Network
}

// estate is the apps that exist. No two ever ask for one listener, so render's answer is the only right one.
type estate struct {
	apps map[string]*app
	// issued counts the listeners made up so far, and vacated holds those that are free again.
	issued       int
	vacated      []netip.AddrPort
	routesIssued int
	// An iApp cannot join a transaction, so it cannot be part of a swap. Its listeners are
	// pinned to their app, and it never takes one that has changed hands.
	pinned, traded map[netip.AddrPort]bool
}

func newEstate() estate {
	return estate{apps: map[string]*app{}, pinned: map[netip.AddrPort]bool{}, traded: map[netip.AddrPort]bool{}}
}

var appSteps = []step[*run]{
	{6, (*run).create}, {5, onApp((*run).remove)}, {1, (*run).removeMany}, {7, onApp((*run).scale)}, {6, onApp((*run).replaceTask)},
	{2, onApp((*run).restart)}, {5, onApp((*run).setHealth)}, {5, onApp((*run).relabel)}, {4, onApp((*run).spoil)},
	{4, onApp((*run).changePort)}, {4, onApp((*run).changeAddress)}, {6, (*run).swap}, {2, onApp((*run).takeVacated)},
	{3, onApp((*run).convert)}, {1, onApp((*run).toggleListener)}, {3, onApp((*run).reshape)},
}

func onApp(change func(*run, *app) error) func(*run) error {
	return func(r *run) error {
		if apps := r.shuffled(); len(apps) > 0 {
			return change(r, apps[0])
		}
		return r.create()
	}
}

func (r *run) shuffled() (apps []*app) {
	for _, i := range r.rng.Perm(len(appIDs)) {
		if a := r.apps[appIDs[i]]; a != nil {
			apps = append(apps, a)
		}
	}
	return apps
}

func (a *app) labels() map[string]string {
	labels := map[string]string{"F5_PARTITION": harness.Partition, "F5_0_PORT": strconv.Itoa(int(a.at.Port()))}
	switch {
	case a.iApp:
		labels["F5_0_IAPP_TEMPLATE"] = "/Common/f5.http"
		labels["F5_0_IAPP_POOL_MEMBER_TABLE_NAME"] = "pool__members"
		labels["F5_0_IAPP_VARIABLE_pool__addr"] = a.at.Addr().String()
		labels["F5_0_IAPP_VARIABLE_pool__port"] = labels["F5_0_PORT"]
		labels["F5_0_IAPP_VARIABLE_pool__lb_method"] = "round-robin"
		if balance := a.extra["F5_0_BALANCE"]; balance != "" {
			labels["F5_0_IAPP_VARIABLE_pool__lb_method"] = balance
		}
	case !a.poolOnly:
		labels["F5_0_BIND_ADDR"] = a.at.Addr().String()
		fallthrough
	default:
		maps.Copy(labels, a.extra)
	}
	if a.route != nil {
		a.route.label(labels)
	}
	maps.Copy(labels, a.bad)
	return labels
}

func (r *run) deploy(what string, apps ...*app) error {
	var definitions []marathonsim.App
	for _, a := range apps {
		r.changed("%s %s: at %s, iApp %t, pool only %t, %d ports, check %q, %v %v", what, a.id, a.at, a.iApp, a.poolOnly, a.ports, a.healthPath, a.extra, a.bad)
		r.pinned[a.at] = r.pinned[a.at] || a.iApp
		if a.route != nil {
			r.log("with the route %+v", *a.route)
			r.watch.wantRoute(a.id, a.route)
		} else if !a.poolOnly {
			r.watch.want(a.id, a.at)
		}
		definitions = append(definitions, marathonsim.App{
			ID: a.id, Instances: a.instances, Labels: a.labels(), ServicePorts: make([]int, a.ports), HealthPath: a.healthPath, Network: a.network,
		})
	}
	return r.Marathon.Deploy(definitions...)
}

func (r *run) newPort() uint16 {
	r.issued++
	return uint16(8000 + r.issued)
}

func (r *run) newAddress() netip.Addr {
	r.issued++
	return netip.AddrFrom4([4]byte{198, 51, 100, byte(r.issued)})
}

func (r *run) move(a *app, to netip.AddrPort) {
	if !r.pinned[a.at] {
		r.vacated = append(r.vacated, a.at)
	}
	a.at = to
}

func (r *run) create() error {
	free := slices.DeleteFunc(slices.Clone(appIDs), func(id string) bool { return r.apps[id] != nil })
	if len(free) == 0 {
		return r.removeMany()
	}
	a := &app{
		id: pick(r.rng, free), instances: 1 + r.rng.IntN(3), ports: 1 + r.rng.IntN(4)/3, iApp: r.chance(5),
		at:         netip.AddrPortFrom(firstAddress, r.newPort()),
		healthPath: pick(r.rng, []string{"", "/", "/health"}),
		network:    pick(r.rng, []marathonsim.Network{marathonsim.BridgeNetwork, marathonsim.HostNetwork}),
	}
	if r.chance(2) {
		a.at = netip.AddrPortFrom(r.newAddress(), 80)
	}
	if !a.iApp && r.chance(3) {
		a.route = r.newRoute()
	}
	r.apps[a.id] = a
	return r.deploy("create", a)
}

func (r *run) remove(a *app) error {
	r.changed("delete %s", a.id)
	r.watch.unwant(a.id)
	r.move(a, netip.AddrPort{})
	delete(r.apps, a.id)
	return r.Marathon.Delete(a.id)
}

// removeMany deletes enough apps, with no event, for pacer to hold their removal.
func (r *run) removeMany() error {
	r.log("with no events:")
	apps := r.shuffled()
	return r.Marathon.Silently(func() error {
		for _, a := range apps[:min(len(apps), 3)] {
			if err := r.remove(a); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *run) scale(a *app) error {
	a.instances = r.rng.IntN(6)
	r.changed("scale %s to %d", a.id, a.instances)
	return r.Marathon.Scale(a.id, a.instances)
}

func (r *run) restart(a *app) error {
	r.changed("restart %s", a.id)
	return r.Marathon.Restart(a.id)
}

func (r *run) anyTask(a *app) (id string) {
	n, tasks := r.rng.IntN(60), r.Marathon.Tasks(a.id)
	if len(tasks) == 0 {
		return ""
	}
	return tasks[n%len(tasks)].ID
}

func (r *run) replaceTask(a *app) error {
	id := r.anyTask(a)
	if id == "" {
		return nil
	}
	r.changed("a task of %s fails", a.id)
	_, err := r.Marathon.ReplaceTask(id)
	return err
}

func (r *run) setHealth(a *app) error {
	id, healthy := r.anyTask(a), r.chance(3)
	if id == "" || a.healthPath == "" {
		return nil
	}
	r.changed("a task of %s is healthy: %t", a.id, healthy)
	if healthy {
		return r.Marathon.SetHealth(id, marathonsim.Healthy)
	}
	return r.Marathon.SetHealth(id, marathonsim.Unhealthy)
}

func (r *run) relabel(a *app) error {
	a.bad, a.extra = nil, map[string]string{
		"F5_0_MODE":    pick(r.rng, []string{"http", "tcp", "udp"}),
		"F5_0_BALANCE": pick(r.rng, []string{"round-robin", "least-connections-member", "ratio-member"}),
	}
	if r.chance(3) && a.extra["F5_0_MODE"] != "udp" {
		a.extra["F5_0_SSL_PROFILE"] = sslProfile
	}
	return r.deploy("relabel", a)
}

// spoil has no port that is out of range: for an iApp that is a valid new name, and so a replacement in place.
func (r *run) spoil(a *app) error {
	a.bad = pick(r.rng, []map[string]string{
		{"F5_0_PORT": "abc"}, {"F5_0_PORT": "80.5"}, {"F5_0_BIND_ADDR": "192.0.2.300"}, {"F5_0_BALANCE": "fastest"}, {"F5_0_MODE": "ftp"},
		{"F5_0_SSL_PROFILE": "Common/missing", "F5_0_MODE": "http"}, {"F5_0_IAPP_TABLE_extra": "{"},
	})
	return r.deploy("spoil", a)
}

func (r *run) reshape(a *app) error {
	a.ports, a.healthPath = 1+r.rng.IntN(2), pick(r.rng, []string{"", "/", "/ping?deep=1"})
	return r.deploy("reshape", a)
}

func (r *run) changePort(a *app) error {
	r.move(a, netip.AddrPortFrom(a.at.Addr(), r.newPort()))
	return r.deploy("change the port of", a)
}

func (r *run) changeAddress(a *app) error {
	r.move(a, netip.AddrPortFrom(r.newAddress(), a.at.Port()))
	return r.deploy("change the address of", a)
}

func (r *run) takeVacated(a *app) error {
	if a.iApp || len(r.vacated) == 0 {
		return r.changeAddress(a)
	}
	to := r.vacated[len(r.vacated)-1]
	r.vacated, r.traded[to] = r.vacated[:len(r.vacated)-1], true
	r.move(a, to)
	return r.deploy("give a vacated listener to", a)
}

// swap has two or three apps each take the next one's listener.
func (r *run) swap() error {
	ring := slices.DeleteFunc(r.shuffled(), func(a *app) bool { return r.pinned[a.at] })
	if ring = ring[:min(len(ring), 2+r.rng.IntN(2))]; len(ring) < 2 {
		return r.create()
	}
	for i, a := range ring {
		if r.traded[a.at] = true; i > 0 {
			a.at, ring[i-1].at = ring[i-1].at, a.at
		}
	}
	return r.deploy("swap", ring...)
}

// convert turns a virtual server into an iApp, or back.
func (r *run) convert(a *app) error {
	a.iApp, a.poolOnly, a.route = !a.iApp, false, nil
	if r.chance(2) || r.traded[a.at] {
		r.move(a, netip.AddrPortFrom(r.newAddress(), a.at.Port()))
		return r.deploy("convert and move", a)
	}
	// The device has no way to do this without a gap.
	r.watch.unwant(a.id)
	return r.deploy("convert in place", a)
}

func (r *run) toggleListener(a *app) error {
	if a.iApp {
		return r.convert(a)
	}
	if a.poolOnly, a.route = !a.poolOnly, nil; a.poolOnly {
		r.watch.unwant(a.id)
	} else {
		r.move(a, netip.AddrPortFrom(r.newAddress(), a.at.Port()))
	}
	return r.deploy("toggle the listener of", a)
}

// repairLabels leaves no service on its last good settings, which render cannot know.
func (r *run) repairLabels() error {
	for _, a := range r.shuffled() {
		if a.bad != nil {
			a.bad = nil
			if err := r.deploy("repair", a); err != nil {
				return fmt.Errorf("repair %s: %w", a.id, err)
			}
		}
	}
	return nil
}
