package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const (
	stepsPerSeed = 40
	endpoints    = 2
)

// run is one seed of the estate scenario: many apps that change, on one BIG-IP that carries no traffic.
type run struct {
	*site
	// scope holds the flags that pacer run and pacer render share.
	scope       []string
	routeDomain int
	estate
	watch *watch
	// monitoredByHand are the apps of which a pool was given handMonitor.
	monitoredByHand []string
}

func runEstate(ctx context.Context, seed uint64) (counts tally, err error) {
	site, ctx, cancel := newSite(ctx, "estate", seed, appIDs)
	defer cancel()
	r := &run{site: site, estate: newEstate()}
	if err := r.setUp(); err != nil {
		return counts, fmt.Errorf("seed %d: %w", seed, err)
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if r.watch, err = startWatch(r.BigIP, r.Marathon.Agents(), r.fail); err != nil {
		return counts, fmt.Errorf("seed %d: %w", seed, err)
	}

	if err = r.storm(ctx); err == nil {
		err = r.calm(ctx)
	}
	err = r.verdict(ctx, err)
	r.counts.checks = r.watch.count()
	return r.counts, err
}

func (r *run) setUp() (err error) {
	opts := harness.StackOptions{
		VerifyInterval: time.Second,
		Args:           []string{"--bigip-timeout", "2s", "--marathon-timeout", "1s", "--sse-timeout", "2s"},
		Marathon: marathonsim.Options{
			Version: fmt.Sprint("1.", 1+r.rng.IntN(11)), FrameworkID: frameworkID,
			Agents: 6, NoTraffic: true, TaskKilling: r.chance(2),
			Heartbeat: 200 * time.Millisecond, LeaderWait: 100 * time.Millisecond,
			Quirks: marathonsim.Quirks{NullHealthResults: r.chance(3), JSONFilterErrors: r.chance(3), ClearHealth: r.chance(3)},
		},
		BigIP: bigipsim.Options{NoTraffic: true, Latency: time.Duration(r.rng.IntN(8)) * time.Millisecond},
	}
	if harness.WideLoopback() {
		opts.Marathon.Endpoints = endpoints
	}
	if r.chance(4) {
		r.routeDomain = 2
		opts.BigIP.Partitions = []string{harness.Partition + "%2"}
	}
	if r.chance(2) {
		r.scope = []string{"--health-check"}
	}
	var quirks []string
	for _, name := range bigipsim.QuirkNames() {
		if r.chance(4) {
			quirks = append(quirks, name)
			if err := opts.BigIP.Quirks.Enable(name); err != nil {
				return err
			}
		}
	}
	opts.Args = append(opts.Args, r.scope...)
	manager := r.chance(3) && !opts.BigIP.Quirks.ManagerCannotSave && !opts.BigIP.Quirks.ManagerMakesNoProfiles
	if manager {
		opts.Args = append(opts.Args, "--username", "manager")
	}
	r.log("Marathon %s, route domain %d, flags %s, device quirks %s", opts.Marathon.Version, r.routeDomain, opts.Args, quirks)
	if r.Stack, err = harness.NewStack(opts); err != nil {
		return err
	}
	r.BigIP.AddUser("manager", "admin", bigipsim.Manager, harness.Partition)
	if err := errors.Join(r.BigIP.AddProfile("client-ssl", "/"+sslProfile), r.BigIP.AddProfile("client-ssl", "/"+otherProfile)); err != nil {
		return errors.Join(err, r.Close())
	}
	return nil
}

// storm starts pacer on some apps, and takes the seed's steps with faults on.
func (r *run) storm(ctx context.Context) error {
	for range 4 + r.rng.IntN(4) {
		if err := r.create(); err != nil {
			return err
		}
	}
	if err := r.start(ctx); err != nil {
		return err
	}
	if err := harness.Poll(ctx, "the first listeners", r.watch.allServed); err != nil {
		return err
	}
	r.BigIP.SetFault(r.faults.device)
	r.Marathon.SetFault(r.faults.marathon)
	if err := r.changeWeather(); err != nil {
		return err
	}

	cards := slices.Concat(deck(r, appSteps), deck(r.site, faultSteps), deck(r, editSteps), deck(r, routeSteps))
	kills := []int{r.rng.IntN(stepsPerSeed), r.rng.IntN(2 * stepsPerSeed)}
	for i := 0; i < stepsPerSeed && ctx.Err() == nil; i++ {
		if err := pick(r.rng, cards)(); err != nil {
			return err
		}
		// Short pauses let the next step land in the middle of pacer's work.
		time.Sleep(time.Duration(pick(r.rng, []int{0, 5, 20, 40, 60, 100, 150, 400})) * time.Millisecond)
		if slices.Contains(kills, i) {
			if err := r.crash(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// crash kills pacer, and changes apps behind its back.
func (r *run) crash(ctx context.Context) error {
	if _, err := r.kill(); err != nil {
		return err
	}
	for range r.rng.IntN(4) {
		if err := pick(r.rng, appSteps).take(r); err != nil {
			return err
		}
	}
	return r.start(ctx)
}
