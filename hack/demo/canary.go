package main

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const search = "/shop/search"

// canary starts one under load, and returns what to tell its watcher.
func (d *demo) canary(ctx context.Context, bad bool) (string, error) {
	build, note := haproxyApp, ""
	if d.haproxy == nil {
		build, note = harness.WebApp, "\nIt has no figures and no verdict, as a BIG-IP counts no errors. For those, install HAProxy and start again."
	}
	app, err := d.running(ctx, search, build)
	if err != nil {
		return "", err
	}
	d.stopLoad()
	d.load, err = harness.StartLoad(harness.LoadOptions{
		Address: d.addresses[search], Path: "/results", Fresh: 2, Slow: 4, SlowFor: 3 * time.Second, Interval: 100 * time.Millisecond,
	})
	if err != nil {
		return "", err
	}
	env := map[string]string{}
	if bad {
		env[marathonsim.StatusVariable] = "500"
	}
	err = d.deployVersion(app, env, "--method", "canary", "--steps", "25:30s,50")
	return fmt.Sprintf("A canary of %s gets 25%% for 30 seconds, and then 50%% until you promote it.\nWatch it at %s/rollouts/%s%s",
		search, d.page, rolloutName(search), note), err
}

func (d *demo) stopLoad() {
	if d.load != nil {
		d.load.Stop()
	}
}

func haproxyApp(id string, instances int, at netip.AddrPort) marathonsim.App {
	return marathonsim.App{ID: id, Instances: instances, HealthPath: "/", Labels: map[string]string{
		"HAPROXY_GROUP": harness.Group, "HAPROXY_0_MODE": "http", "HAPROXY_0_PORT": strconv.Itoa(int(at.Port())),
	}}
}

// running returns an app's first definition. The first call deploys it, and waits until it serves.
func (d *demo) running(ctx context.Context, id string, build func(string, int, netip.AddrPort) marathonsim.App) (marathonsim.App, error) {
	const instances = 4
	if app, made := d.apps[id]; made {
		return app, nil
	}
	at, err := harness.LocalAddress()
	if err != nil {
		return marathonsim.App{}, err
	}
	app := build(id, instances, at)
	if err := d.Marathon.Deploy(app); err != nil {
		return app, err
	}
	d.apps[id], d.addresses[id] = app, at
	return app, harness.Poll(ctx, id+" to be served", func() error {
		service, err := d.Pacer.Service(id)
		if err == nil && service.Status.Members != fmt.Sprintf("%d/%d", instances, instances) {
			err = fmt.Errorf("its members are %s", service.Status.Members)
		}
		return err
	})
}
