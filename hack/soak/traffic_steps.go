package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func (r *traffic) peopleSteps() []step[*traffic] {
	return []step[*traffic]{
		{10, (*traffic).release}, {3, (*traffic).resize}, {4, (*traffic).steer},
		{6, (*traffic).drainAgent}, {1, (*traffic).undrainAgent}, {4, (*traffic).mistype}, {2, (*traffic).fillCluster},
	}
}

func (r *traffic) balancerSteps(ctx context.Context) []step[*traffic] {
	return []step[*traffic]{
		{3, (*traffic).failOverUnits},
		{2, (*traffic).spoilSync},
		{2, (*traffic).splitPair},
		{1, func(r *traffic) error { return r.breakProxy(ctx) }},
	}
}

// writeApp writes the file of the Rollout's current release.
func (r *traffic) writeApp() (path string, err error) {
	r.counts.deploys++
	r.rolled.Fields["env"] = map[string]string{"RELEASE": strconv.Itoa(r.releases)}
	path = filepath.Join(r.Pacer.Dir, "app.json")
	return path, os.WriteFile(path, r.Marathon.JSON(r.rolled.App), 0o600)
}

// deploy gives the app's file to pacer deploy by run, which is must or try.
func (r *traffic) deploy(run func(...string) error, flags ...string) error {
	path, err := r.writeApp()
	if err != nil {
		return err
	}
	// Marathon's versions take turns, so each policy gets two seeds in a row.
	policy := []string{"versioned", "keep"}[r.seed/2%2]
	return run(append([]string{"deploy", path, "--id-policy", policy}, flags...)...)
}

// mustRelease asks for a new release, which has to be accepted.
func (r *traffic) mustRelease(flags ...string) error {
	r.releases++
	return r.deploy(r.must, flags...)
}

// release uses the methods that promise no outage.
func (r *traffic) release() error {
	r.releases++
	method := pick(r.rng, [][]string{{"crossover"}, {"upthendown"}, {"canary", "--steps", "25:1s,50:1s"}})
	return r.deploy(r.try, append([]string{"--method"}, method...)...)
}

func (r *traffic) resize() error {
	r.rolled.Instances = 2 + r.rng.IntN(4)
	return r.deploy(r.try)
}

func (r *traffic) steer() error {
	r.counts.deploys++
	return r.try("rollout", pick(r.rng, []string{"abort", "undo", "retry", "restart", "promote"}), rolledID)
}

func (r *traffic) drainAgent() error {
	if err := r.undrainAgent(); err != nil {
		return err
	}
	r.counts.evacuations++
	r.draining = pick(r.rng, r.Marathon.Agents()[1:]).Host
	return r.try("agent", "drain", r.draining)
}

func (r *traffic) undrainAgent() error {
	if r.draining == "" {
		return nil
	}
	host := r.draining
	r.draining = ""
	return r.try("agent", "undrain", host)
}

// fillCluster leaves no room for a new task, until the outages end.
func (r *traffic) fillCluster() error {
	const what, everyApp = "the cluster is full", "/"
	r.counts.outages++
	r.log(what)
	r.mend[what] = func() error { return r.Marathon.Release(everyApp) }
	r.Marathon.Hold(everyApp, marathonsim.Hold{Unplaced: true})
	return nil
}

// mistype spoils the name of a label that guards a running app, or of one that keeps its address.
func (r *traffic) mistype() error {
	slip := pick(r.rng, [][2]string{
		{bigIPGuard, "F5_0_ALLOWED_SOURCE"}, {bigIPGuard, "f5_0_allowed_sources"}, {bigIPGuard, bigIPGuard + "\u00a0"},
		{haproxyGuard, "HAPROXY_{0}_BACKEND_NETWORK_ALLOWED_ACL"}, {haproxyGuard, "HAPROXY_0_BACKEND_NETWRK_ALLOWED_ACL"},
		{"F5_0_BIND_ADDR", "F5_0_BIND_ADR"}, {"F5_PARTITION", "F5_PARTITON"},
	})
	labels := maps.Clone(r.mistyped.Labels)
	labels[slip[1]] = labels[slip[0]]
	delete(labels, slip[0])
	r.changed("%s has %q in place of %s", mistypedID, slip[1], slip[0])
	return r.Marathon.SetLabels(mistypedID, labels)
}

// failOverUnits rests the clients, since the device itself cuts their connections. The new active unit must serve at once.
func (r *traffic) failOverUnits() error {
	r.counts.unitFailovers++
	if err := r.endOutage(bothActive); err != nil {
		return err
	}
	return r.clients.without(onBigIP, func() error {
		r.log("the BIG-IP pair fails over")
		r.BigIP.Failover()
		return nil
	})
}

const bothActive = "both units are active"

// splitPair makes the standby active too, until the outages end. The clients stay with the unit that they had.
func (r *traffic) splitPair() error {
	for _, unit := range r.units {
		if !unit.Active() {
			r.counts.outages++
			r.begin(bothActive, func() { unit.SetActive(false) })
			unit.SetActive(true)
		}
	}
	return nil
}

// settleConflict plays the person who forces a sync, which pacer never does, after both units took changes while active.
func (r *traffic) settleConflict() error {
	for _, unit := range r.units {
		if !unit.Active() {
			continue
		}
		status, err := unit.Admin(http.MethodGet, "cm/sync-status", "")
		if err != nil || !r.synced || !bytes.Contains(status, []byte("change conflict")) {
			return err
		}
		r.log("force a sync")
		r.counts.conflicts++
		_, err = unit.Admin(http.MethodPost, "cm", `{"command":"run","utilCmdArgs":"config-sync force-full-load-push to-group `+syncGroup+`"}`)
		return err
	}
	return nil
}

// spoilSync makes config syncs slow, late to show, or failing, until the outages end.
func (r *traffic) spoilSync() error {
	behaviour := pick(r.rng, []bigipsim.SyncBehaviour{
		{Takes: time.Second}, {StatusLag: time.Second}, {Failure: "the peer cannot load the configuration"},
	})
	r.counts.outages++
	r.begin(fmt.Sprintf("syncs go like this: %+v", behaviour), func() { r.BigIP.SetSync(bigipsim.SyncBehaviour{}) })
	r.BigIP.SetSync(behaviour)
	return nil
}

// breakProxy deletes the master socket, which may cost no request, or hangs the worker, which pacer must replace.
func (r *traffic) breakProxy(ctx context.Context) error {
	r.counts.proxyFaults++
	var worker int
	err := harness.Poll(ctx, "HAProxy to answer", func() (err error) {
		worker, err = r.proxy.Worker()
		return err
	})
	if err != nil {
		return err
	}
	if r.chance(2) {
		r.log("HAProxy's master socket is deleted")
		return r.kills.without(func() error {
			return errors.Join(os.Remove(r.proxy.Socket), r.awaitWorker(ctx))
		})
	}
	return r.clients.without(onHAProxy, func() error {
		r.log("HAProxy's worker hangs")
		return r.kills.without(func() error {
			return errors.Join(syscall.Kill(worker, syscall.SIGSTOP), r.awaitWorker(ctx, worker))
		})
	})
}

func (r *traffic) awaitWorker(ctx context.Context, hung ...int) error {
	return harness.Poll(ctx, "HAProxy to answer again", func() error {
		worker, err := r.proxy.Worker()
		if err == nil && slices.Contains(hung, worker) {
			return fmt.Errorf("worker %d has not been replaced", worker)
		}
		return err
	})
}
