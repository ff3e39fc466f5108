package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const (
	trafficSteps = 24
	syncGroup    = "ha"
)

// traffic is one seed of the traffic scenario: deploys and evacuations under load, on a BIG-IP pair and a real HAProxy.
type traffic struct {
	*site
	units []*bigipsim.Device
	proxy *harness.HAProxy
	// synced says that pacer writes one unit and syncs the other.
	synced bool

	// rolled has a Rollout, and plain is moved by evacuations. declared has its guard in the store
	// alone, and a member that a person disabled. mistyped gets bad labels, and so no load.
	rolled, plain, declared, mistyped *servedApp
	disabled                          marathonsim.Task
	releases                          int
	// draining is the agent that is being cleared, if any.
	draining string

	clients *clients
	kills   *killWatch
}

func runTraffic(ctx context.Context, seed uint64) (counts tally, err error) {
	site, ctx, cancel := newSite(ctx, "traffic", seed, []string{rolledID, plainID, declaredID, mistypedID})
	defer cancel()
	r := &traffic{site: site}
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.setUp(); err != nil {
		return counts, fmt.Errorf("seed %d: %w", seed, err)
	}
	r.kills = &killWatch{marathon: r.Marathon, units: r.units, proxy: r.proxy, fail: r.fail}
	r.clients = &clients{fail: r.fail}

	err = r.settleIn(ctx)
	if err == nil {
		err = r.storm(ctx)
	}
	if err == nil {
		err = r.calm(ctx)
	}
	r.counts.requests, r.counts.probes = r.clients.stop()
	r.counts.taskKills = r.kills.count()
	return r.counts, r.verdict(ctx, err)
}

func (r *traffic) setUp() (err error) {
	if !harness.WideLoopback() {
		return errors.New("the traffic scenario needs all of 127.0.0.0/8, as on Linux")
	}
	opts := harness.StackOptions{
		VerifyInterval: 4 * time.Second,
		NoBigIP:        true,
		Args: []string{
			"--bigip-timeout", "2s", "--marathon-timeout", "2s", "--sse-timeout", "2s", "--partition", harness.Partition,
			"--enable-rollouts", "--evacuate-prefix", plainID,
		},
		Marathon: marathonsim.Options{
			Version: []string{"1.4", "1.11"}[r.seed%2], FrameworkID: frameworkID,
			Agents: 4, Endpoints: endpoints, TaskKilling: r.chance(2),
			Heartbeat: 200 * time.Millisecond, LeaderWait: 100 * time.Millisecond,
		},
	}
	if r.chance(2) {
		opts.Args = append(opts.Args, "--health-check")
	}
	r.synced = r.chance(2)
	if r.synced {
		opts.Args = append(opts.Args, "--bigip-sync-group", syncGroup)
	}
	r.log("Marathon %s, flags %s", opts.Marathon.Version, opts.Args)
	if r.Stack, err = harness.NewStack(opts); err != nil {
		return err
	}
	for range 2 {
		unit, err := harness.StartBigIP(bigipsim.Options{MonitorSecond: time.Second})
		if err != nil {
			return err
		}
		r.units = append(r.units, unit)
	}
	r.BigIP = r.units[0]
	r.Pacer.Args = append(r.Pacer.Args, harness.BigIPFlags(r.units...)...)
	if r.proxy, err = r.Pacer.UseHAProxy(); err != nil {
		return err
	}
	return bigipsim.Pair(r.units[0], r.units[1], syncGroup, false)
}

func (r *traffic) close() (err error) {
	if r.proxy != nil {
		r.Pacer.Kill()
		err = r.proxy.Stop()
	}
	for _, unit := range r.units {
		if unit != r.BigIP {
			unit.Close()
		}
	}
	if r.Stack != nil {
		err = errors.Join(err, r.Close())
	}
	return err
}

// settleIn brings the site to where people have made their decisions and taken a backup, and starts the clients.
func (r *traffic) settleIn(ctx context.Context) error {
	if err := r.createApps(); err != nil {
		return err
	}
	if err := r.start(ctx); err != nil {
		return err
	}
	if err := harness.Poll(ctx, "every task to serve", r.allServe); err != nil {
		return err
	}
	if _, err := r.proxy.Worker(); err != nil {
		return err
	}
	if err := r.declareGuard(ctx); err != nil {
		return err
	}
	r.disabled = r.Marathon.Tasks(declaredID)[0]
	if err := r.must("member", "disable", declaredID, r.disabled.ID, "--offline"); err != nil {
		return err
	}
	if err := harness.Poll(ctx, "both units to have the decisions", r.decisionsStand); err != nil {
		return err
	}
	r.Marathon.SetFault(r.kills.before(r.faults.marathon))
	r.clients.watchGuards(r.apps(), r.disabled.ID)
	for _, balancer := range []balancerKind{onBigIP, onHAProxy} {
		if err := r.clients.load(balancer, r.rolled, r.plain, r.declared); err != nil {
			return err
		}
	}
	if err := r.mustRelease("--wait", "--timeout", harness.Patience.String()); err != nil {
		return err
	}
	return r.must("backup", r.backupFile())
}

func (r *traffic) backupFile() string { return filepath.Join(r.Pacer.Dir, "backup.json") }

// storm takes the seed's steps with faults on.
func (r *traffic) storm(ctx context.Context) error {
	for _, unit := range r.units {
		unit.SetFault(r.faults.device)
	}
	if err := r.changeWeather(); err != nil {
		return err
	}
	cards := slices.Concat(deck(r, r.peopleSteps()), deck(r, r.balancerSteps(ctx)), deck(r.site, faultSteps))
	crashAt := r.rng.IntN(trafficSteps)
	for i := 0; i < trafficSteps && ctx.Err() == nil; i++ {
		if err := pick(r.rng, cards)(); err != nil {
			return err
		}
		time.Sleep(time.Duration(pick(r.rng, []int{0, 50, 200, 500, 1000, 1500})) * time.Millisecond)
		if i != crashAt {
			continue
		}
		if err := r.crash(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// crash leaves pacer alone with an empty store for a while before the backup is restored, as would happen.
func (r *traffic) crash(ctx context.Context) error {
	wiped, err := r.kill()
	if err != nil {
		return err
	}
	if err := r.start(ctx); err != nil || !wiped {
		return err
	}
	r.draining = ""
	time.Sleep(time.Duration(r.rng.IntN(4000)) * time.Millisecond)
	return r.must("restore", r.backupFile())
}

// calm stops the faults, and checks that one more deploy finishes and leaves every app whole.
func (r *traffic) calm(ctx context.Context) error {
	if err := errors.Join(r.stopFaults(), r.undrainAgent()); err != nil {
		return err
	}
	if err := r.settleConflict(); err != nil {
		return err
	}
	if err := r.Marathon.SetLabels(mistypedID, r.mistyped.Labels); err != nil {
		return err
	}
	// The backup does not explain drains that began after it was taken.
	if err := r.acceptNewStore(ctx); err != nil {
		return err
	}
	if err := r.try("rollout", "resume", rolledID); err != nil {
		return err
	}
	if err := harness.Poll(ctx, "no hold", func() error { return r.noHold(ctx) }); err != nil {
		return err
	}
	r.rolled.Instances = usualSize
	if err := r.mustRelease("--method", "crossover", "--wait", "--timeout", harness.Patience.String()); err != nil {
		return err
	}
	settled := func() error { return errors.Join(r.noHold(ctx), r.allServe()) }
	if err := harness.Poll(ctx, "every task to serve", settled); err != nil {
		return err
	}
	return r.decisionsStand()
}

func (r *traffic) noHold(ctx context.Context) error {
	balancers, err := r.Pacer.Balancers()
	for i := range balancers {
		err = errors.Join(err, r.nothingHeld(ctx, &balancers[i]))
	}
	return err
}

// try runs a command that pacer may refuse, or be slow to take up in a storm.
func (r *traffic) try(args ...string) error {
	result, err := r.Pacer.Exec(append(args, "--timeout", "1s")...)
	r.log("pacer %v: exit %d %.200q", args, result.Code, result.Stderr)
	return err
}
