package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const (
	rolledID, plainID, declaredID, mistypedID = "/rolled", "/plain", "/declared", "/mistyped"

	usualSize = 3
	// allowed lets the load in, and keeps the stranger out.
	allowed                  = "127.0.0.1/32"
	bigIPGuard, haproxyGuard = "F5_0_ALLOWED_SOURCES", "HAPROXY_0_BACKEND_NETWORK_ALLOWED_ACL"
)

type balancerKind int

const (
	onBigIP balancerKind = iota
	onHAProxy
)

// servedApp is an app with a listener on each kind of balancer.
type servedApp struct {
	marathonsim.App
	at [2]netip.AddrPort
}

func (r *traffic) apps() []*servedApp { return []*servedApp{r.rolled, r.plain, r.declared, r.mistyped} }

func (r *traffic) createApps() error {
	// The first agent is never drained, since nothing would move these two.
	home := r.Marathon.Agents()[0].Host
	if err := errors.Join(r.Marathon.Pin(declaredID, home), r.Marathon.Pin(mistypedID, home)); err != nil {
		return err
	}
	var apps []*servedApp
	for _, id := range r.ids {
		app, err := newServedApp(id, pick(r.rng, []string{"http", "tcp"}))
		if err != nil {
			return err
		}
		if id != declaredID {
			app.Labels[bigIPGuard], app.Labels[haproxyGuard] = allowed, allowed
		}
		if err := r.Marathon.Deploy(app.App); err != nil {
			return err
		}
		apps = append(apps, app)
	}
	r.rolled, r.plain, r.declared, r.mistyped = apps[0], apps[1], apps[2], apps[3]
	return nil
}

func newServedApp(id, mode string) (app *servedApp, err error) {
	app = &servedApp{App: marathonsim.App{
		ID: id, Instances: usualSize,
		Labels: map[string]string{"F5_PARTITION": harness.Partition, "HAPROXY_GROUP": harness.Group},
		Fields: map[string]any{
			// A busy machine may miss a few checks.
			"healthChecks": []map[string]any{
				{"protocol": "HTTP", "path": "/", "intervalSeconds": 2, "timeoutSeconds": 2, "maxConsecutiveFailures": 15},
			},
		},
	}}
	for balancer, prefix := range []string{onBigIP: "F5_0_", onHAProxy: "HAPROXY_0_"} {
		at, err := harness.FreeAddress()
		if err != nil {
			return nil, err
		}
		app.at[balancer] = at
		app.Labels[prefix+"BIND_ADDR"] = at.Addr().String()
		app.Labels[prefix+"PORT"] = strconv.Itoa(int(at.Port()))
		app.Labels[prefix+"MODE"] = mode
	}
	return app, nil
}

// declareGuard gives an app an allow-list that only the store knows of.
func (r *traffic) declareGuard(ctx context.Context) error {
	services, err := r.Pacer.Services()
	if err != nil {
		return err
	}
	for _, svc := range services {
		if svc.Spec.Source.Group != declaredID {
			continue
		}
		patch := client.MergeFrom(svc.DeepCopy())
		svc.Spec.Declared = svc.Spec.Generated.DeepCopy()
		svc.Spec.Declared.Listener.AllowedSources = []string{allowed}
		if err := r.Pacer.Client().Patch(ctx, &svc, patch); err != nil {
			return err
		}
	}
	return nil
}

// decisionsStand fails unless every listener has its guard and the disabled member is off, on the standby too.
func (r *traffic) decisionsStand() error {
	for _, app := range r.apps() {
		for _, unit := range r.units {
			if virtual := virtualAt(unit, app.at[onBigIP]); virtual.Source != allowed {
				return fmt.Errorf("on %s the source of %s is %q", unit.URL(), app.ID, virtual.Source)
			}
		}
		if task := askAsStranger(app.at[onHAProxy]); task != "" {
			return fmt.Errorf("HAProxy lets a stranger reach %s", task)
		}
	}
	return r.kills.drained(r.disabled)
}

func virtualAt(unit *bigipsim.Device, at netip.AddrPort) bigipsim.Virtual {
	for _, virtual := range unit.Virtuals() {
		if virtual.Addr == at {
			return virtual
		}
	}
	return bigipsim.Virtual{}
}

// allServe fails unless each app runs once, at its size, and every balancer has exactly its tasks up.
func (r *traffic) allServe() error {
	for _, app := range r.apps() {
		versions := slices.DeleteFunc(r.Marathon.AppIDs(), func(id string) bool { return !strings.HasPrefix(id, app.ID) })
		if len(versions) != 1 {
			return fmt.Errorf("%s runs as %v", app.ID, versions)
		}
		tasks := r.Marathon.Tasks(versions[0])
		// An app with no Rollout keeps its spare tasks if the store that knew its size is lost.
		spares := app == r.plain && r.counts.wipes > 0
		if len(tasks) < app.Instances || (len(tasks) > app.Instances && !spares) {
			return fmt.Errorf("%s has %d tasks, want %d", app.ID, len(tasks), app.Instances)
		}
		for _, unit := range r.units {
			// An offline member that has left the pool, after two wrong replies, is not added again until it is enabled.
			members := slices.DeleteFunc(slices.Clone(tasks), func(task marathonsim.Task) bool {
				return task.ID == r.disabled.ID && len(membersAt(unit, task)) == 0
			})
			if err := harness.HasMembers(unit, virtualAt(unit, app.at[onBigIP]).Pool, members); err != nil {
				return fmt.Errorf("%s: %w", unit.URL(), err)
			}
		}
		for _, task := range tasks {
			if task.ID == r.disabled.ID {
				continue
			}
			if err := r.serves(task); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *traffic) serves(task marathonsim.Task) error {
	for _, unit := range r.units {
		members := membersAt(unit, task)
		if len(members) != 1 || members[0].State != "up" || members[0].Session == "user-disabled" {
			return fmt.Errorf("on %s, %s is %+v", unit.URL(), task.ID, members)
		}
	}
	servers, err := r.proxy.ServersAt(task.Addrs[0])
	if err == nil && (len(servers) != 1 || servers[0].Status != "UP") {
		return fmt.Errorf("on HAProxy, %s is %+v", task.ID, servers)
	}
	return err
}

func membersAt(unit *bigipsim.Device, task marathonsim.Task) (members []bigipsim.Member) {
	for _, pool := range unit.Pools() {
		for _, member := range pool.Members {
			if member.Addr.String() == task.Addrs[0] {
				members = append(members, member)
			}
		}
	}
	return members
}
