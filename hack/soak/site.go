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
)

// site is what both scenarios have: the simulators, pacer, the faults and a record of the steps.
// Steps draw on rng alone and never on what pacer has done, so a seed always takes the same ones.
type site struct {
	*harness.Stack
	scenario string
	seed     uint64
	rng      *rand.Rand
	// ids are the apps that the scenario may have.
	ids    []string
	faults *faults
	// mend holds the ends of the outages under way, by name.
	mend map[string]func() error
	// holdSeenAt is how many listings there had been when each hold was first seen.
	holdSeenAt map[string]int
	// fail ends the seed at once, from any goroutine.
	fail func(error)

	counts tally
	mu     sync.Mutex
	steps  []string
}

// newSite returns a context that ends when the site fails.
func newSite(ctx context.Context, scenario string, seed uint64, ids []string) (*site, context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	r := &site{
		scenario: scenario, seed: seed, rng: rand.New(rand.NewPCG(seed, 0)), ids: ids,
		faults: newFaults(seed), mend: map[string]func() error{}, holdSeenAt: map[string]int{},
	}
	r.fail = func(err error) {
		if ctx.Err() == nil {
			r.log("FAILED: %v", err)
		}
		cancel(err)
	}
	return r, ctx, func() { cancel(nil) }
}

// step is one thing that can happen to an R, with its weight.
type step[R any] struct {
	weight int
	take   func(R) error
}

// deck repeats each step by its weight, so that it can be drawn with pick.
func deck[R any](r R, steps []step[R]) (cards []func() error) {
	for _, s := range steps {
		card := func() error { return s.take(r) }
		cards = append(cards, slices.Repeat([]func() error{card}, s.weight)...)
	}
	return cards
}

// verdict turns the end of a scenario into the seed's result.
func (r *site) verdict(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if output := r.Pacer.Output(); strings.Contains(output, "\npanic: ") || strings.Contains(output, "Observed a panic") {
		err = errors.Join(errors.New("pacer panicked"), err)
	}
	r.counts.faults = r.faults.count()
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return r.describe(err)
}

// kill is kill -9 at the worst moment: when a write has landed and pacer has not heard so. One time in three the store goes too.
func (r *site) kill() (wiped bool, err error) {
	if !r.Pacer.Running() {
		return false, errors.New("pacer ended by itself")
	}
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
	if !r.chance(3) {
		return false, nil
	}
	r.log("wipe the store")
	r.counts.wipes++
	return true, r.Pacer.Wipe()
}

func (r *site) changed(format string, args ...any) {
	r.counts.changes++
	r.log(format, args...)
}

func (r *site) start(ctx context.Context) error {
	r.log("start pacer")
	if err := r.Pacer.Launch(); err != nil {
		return err
	}
	return r.Pacer.WaitReady(ctx)
}

// must runs a command that has to succeed.
func (r *site) must(args ...string) error {
	r.log("pacer %v", args)
	result, err := r.Pacer.Exec(args...)
	if err == nil && result.Code != 0 {
		return fmt.Errorf("pacer %v: %s", args, result)
	}
	return err
}

func (r *site) chance(oneIn int) bool { return r.rng.IntN(oneIn) == 0 }

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func (r *site) log(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.steps = append(r.steps, time.Now().Format("  15:04:05.000 ")+fmt.Sprintf(format, args...))
}

// describe adds the steps to a failure, and keeps the evidence in a directory.
func (r *site) describe(failure error) error {
	var requests strings.Builder
	for _, req := range r.BigIP.Requests() {
		fmt.Fprintf(&requests, "%s %s %s %d %s %s\n", req.Time.Format("15:04:05.000"), req.Method, req.Path, req.Status, req.Fault, req.Body)
	}
	var reads strings.Builder
	for _, req := range r.Marathon.Requests() {
		fmt.Fprintf(&reads, "%s endpoint %d %s %s %d, %d bytes %.200s\n",
			req.Time.Format("15:04:05.000"), req.Endpoint, req.Method, req.Path, req.Status, req.Bytes, req.Body)
	}
	dir, err := os.MkdirTemp("", fmt.Sprintf("pacer-soak-%s-%d-", r.scenario, r.seed))
	if err == nil {
		for name, text := range map[string]string{
			"pacer.log": r.Pacer.Output(), "bigip.log": requests.String(), "marathon.log": reads.String(), "device.txt": r.BigIP.Dump(),
		} {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(fmt.Errorf("seed %d: %w\n%s\nThe logs are in %s. To take the same steps again: make soak SCENARIO=%s FIRST=%d SEEDS=1",
		r.seed, failure, strings.Join(r.steps, "\n"), dir, r.scenario, r.seed), err)
}
