package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const (
	routedApps      = 500
	fewPolicyWrites = 10
)

var sharedListener = netip.MustParseAddrPort("192.0.2.1:80")

// routeOf gives each host to five apps.
func routeOf(i int) (host, path string) {
	return fmt.Sprintf("team-%d.example", i/5), fmt.Sprint("/app-", i)
}

func writesPolicy(r bigipsim.Request) bool {
	return r.IsWrite() && strings.Contains(r.Path, "/ltm/policy")
}

// sharedAddress puts many apps behind one virtual server, each with a route of its own.
func (b bench) sharedAddress(ctx context.Context) (rows []row, err error) {
	r, err := b.newRig(ctx, size{routedApps, reference.tasks}, noVerifies)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	for i := range r.apps {
		app := harness.WebApp(appID(i), r.tasks, sharedListener)
		app.Labels["F5_0_VHOST"], app.Labels["F5_0_PATH"] = routeOf(i)
		if err := r.Marathon.Deploy(app); err != nil {
			return nil, err
		}
	}
	first, err := r.syncRoutes(ctx)
	if err != nil {
		return nil, err
	}
	c, err := r.measureChanges(ctx, min(b.samples, 100))
	if err != nil {
		return nil, err
	}
	requests, _ := r.tap.since(0)
	writes := len(filter(requests, writesPolicy))
	return []row{first, {
		name: thousands(r.apps) + " routes on one address: one task replaced", target: "2 device requests, none for the policy", floor: "2",
		got: fmt.Sprintf("%s requests, %d policy writes in %d changes; %s median", mean(c.requests), writes, len(c.delays), duration(c.delays.median())),
		met: c.requests <= 2 && writes == 0,
	}}, errors.Join(r.allInStep(), r.allRouted())
}

func (r *rig) syncRoutes(ctx context.Context) (row, error) {
	r.say("first sync of routes")
	r.BigIP.SetLatency(slowDevice)
	began := time.Now()
	if err := r.Pacer.Start(); err != nil {
		return row{}, err
	}
	createsPool := func(q bigipsim.Request) bool { return changesObject(q) && strings.HasSuffix(q.Path, "/ltm/pool") }
	if _, _, err := r.tap.await(ctx, 0, r.apps, createsPool); err != nil {
		return row{}, err
	}
	if err := harness.Poll(ctx, "every route", r.allRouted); err != nil {
		return row{}, err
	}
	took := time.Since(began)
	r.BigIP.SetLatency(0)
	_, err := r.settle(ctx)
	requests, _ := r.tap.since(0)
	writes := len(filter(requests, writesPolicy))
	return row{
		name:   fmt.Sprintf("%s routes on one address: first sync, device at %s a request", thousands(r.apps), duration(slowDevice)),
		target: fmt.Sprintf("%d policy writes at most", fewPolicyWrites), floor: "1", met: writes <= fewPolicyWrites,
		got: fmt.Sprintf("%d policy writes; all routed in %s", writes, duration(took)),
	}, err
}

// allRouted fails unless each app's route leads to its pool.
func (r *rig) allRouted() error {
	for i := r.apps - 1; i >= 0; i-- { // The last is the likeliest to be missing.
		host, path := routeOf(i)
		app, _ := r.Marathon.App(appID(i))
		if got := r.BigIP.Ask(bigipsim.Question{To: sharedListener, Host: host, URI: path}); got.Pool != harness.ObjectPath(app) {
			return fmt.Errorf("%s%s gets %+v", host, path, got)
		}
	}
	return nil
}
