package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const (
	stepsPerSeed = 40
	endpoints    = 2
)

// run is one seed. Steps draw on rng alone and never on what pacer has done, so a seed always takes the same ones.
type run struct {
	*harness.Stack
	rng *rand.Rand
	// scope holds the flags that pacer run and pacer render share.
	scope       []string
	routeDomain int
	estate
	watch  *watch
	faults *faults
	// mend holds the ends of the outages under way, by name.
	mend map[string]func() error

	counts tally
	mu     sync.Mutex
	steps  []string
}

// step is one thing that can happen, with its weight.
type step struct {
	weight int
	take   func(*run) error
}

func runSeed(ctx context.Context, seed uint64) (counts tally, err error) {
	r := &run{rng: rand.New(rand.NewPCG(seed, 0)), estate: newEstate(), mend: map[string]func() error{}}
	if err := r.setUp(); err != nil {
		return counts, fmt.Errorf("seed %d: %w", seed, err)
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r.faults = newFaults(seed)
	if r.watch, err = startWatch(r.BigIP, r.Marathon.Agents(), func(err error) { r.log("FAILED: %v", err); fail(err) }); err != nil {
		return counts, fmt.Errorf("seed %d: %w", seed, err)
	}

	if err = r.storm(ctx); err == nil {
		err = r.calm(ctx)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if output := r.Pacer.Output(); strings.Contains(output, "\npanic: ") || strings.Contains(output, "Observed a panic") {
		err = errors.Join(errors.New("pacer panicked"), err)
	}
	r.counts.faults, r.counts.checks = r.faults.count(), r.watch.count()
	if err != nil && !errors.Is(err, context.Canceled) {
		err = r.describe(seed, err)
	}
	return r.counts, err
}

func (r *run) setUp() (err error) {
	opts := harness.StackOptions{
		VerifyInterval: time.Second,
		Args:           []string{"--bigip-timeout", "2s", "--marathon-timeout", "1s", "--sse-timeout", "2s"},
		Marathon: marathonsim.Options{
			Version: fmt.Sprint("1.", 1+r.rng.IntN(11)), Agents: 6, NoTraffic: true, TaskKilling: r.chance(2),
			Heartbeat: 200 * time.Millisecond, LeaderWait: 100 * time.Millisecond,
			Quirks: marathonsim.Quirks{NullHealthResults: r.chance(3), JSONFilterErrors: r.chance(3), InheritHealth: r.chance(3)},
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
	manager := r.chance(3) && !opts.BigIP.Quirks.ManagerCannotSave
	if manager {
		opts.Args = append(opts.Args, "--username", "manager")
	}
	r.log("Marathon %s, route domain %d, flags %s, device quirks %s", opts.Marathon.Version, r.routeDomain, opts.Args, quirks)
	if r.Stack, err = harness.NewStack(opts); err != nil {
		return err
	}
	r.BigIP.AddUser("manager", "admin", bigipsim.Manager, harness.Partition)
	if err := r.BigIP.AddProfile("client-ssl", "/"+sslProfile); err != nil {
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

	var deck []func(*run) error
	for _, s := range slices.Concat(appSteps, faultSteps, []step{{8, (*run).edit}}) {
		deck = append(deck, slices.Repeat([]func(*run) error{s.take}, s.weight)...)
	}
	kills := []int{r.rng.IntN(stepsPerSeed), r.rng.IntN(2 * stepsPerSeed)}
	for i := 0; i < stepsPerSeed && ctx.Err() == nil; i++ {
		if err := pick(r.rng, deck)(r); err != nil {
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
	if !r.Pacer.Running() {
		return errors.New("pacer ended by itself")
	}
	// The worst moment is when a write has landed and pacer has not heard so.
	landed, killed := make(chan struct{}), make(chan struct{})
	r.BigIP.OnRequest(func(req bigipsim.Request) {
		if req.IsWrite() {
			select {
			case landed <- struct{}{}:
				<-killed
			case <-killed:
			}
		}
	})
	select {
	case <-landed:
	case <-time.After(500 * time.Millisecond):
	}
	r.log("kill -9")
	r.Pacer.Kill()
	close(killed)
	r.counts.kills++
	if r.chance(3) {
		r.log("wipe the store")
		r.counts.wipes++
		if err := r.Pacer.Wipe(); err != nil {
			return err
		}
	}
	for range r.rng.IntN(4) {
		if err := pick(r.rng, appSteps).take(r); err != nil {
			return err
		}
	}
	return r.start(ctx)
}

func (r *run) start(ctx context.Context) error {
	r.log("start pacer")
	if err := r.Pacer.Launch(); err != nil {
		return err
	}
	return r.Pacer.WaitReady(ctx)
}

func (r *run) chance(oneIn int) bool { return r.rng.IntN(oneIn) == 0 }

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func (r *run) log(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.steps = append(r.steps, time.Now().Format("  15:04:05.000 ")+fmt.Sprintf(format, args...))
}

// describe adds the steps to a failure, and keeps the evidence in a directory.
func (r *run) describe(seed uint64, failure error) error {
	var requests strings.Builder
	for _, req := range r.BigIP.Requests() {
		fmt.Fprintf(&requests, "%s %s %s %d %s %s\n", req.Time.Format("15:04:05.000"), req.Method, req.Path, req.Status, req.Fault, req.Body)
	}
	var reads strings.Builder
	for _, req := range r.Marathon.Requests() {
		fmt.Fprintf(&reads, "%s endpoint %d %s %d, %d bytes\n", req.Time.Format("15:04:05.000"), req.Endpoint, req.Path, req.Status, req.Bytes)
	}
	dir, err := os.MkdirTemp("", fmt.Sprintf("pacer-soak-%d-", seed))
	if err == nil {
		for name, text := range map[string]string{
			"pacer.log": r.Pacer.Output(), "bigip.log": requests.String(), "marathon.log": reads.String(), "device.txt": r.BigIP.Dump(),
		} {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(fmt.Errorf("seed %d: %w\n%s\nThe logs are in %s. To take the same steps again: make soak FIRST=%d SEEDS=1",
		seed, failure, strings.Join(r.steps, "\n"), dir, seed), err)
}
