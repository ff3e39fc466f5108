// Command soak runs the built pacer binary through seeded mixes of changes, faults and crashes, in two scenarios.
//
// In estate, no wanted virtual server may disappear and no foreign object may change. At the end the
// device must equal pacer render, and further passes must write nothing. In traffic, Rollouts and
// evacuations run under load on a BIG-IP pair and a real HAProxy: no request may fail, no task may be
// killed undrained, and no guard may be lost. A seed fixes the set-up and the steps, but not how they
// interleave with pacer's work.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/hack/harness"
)

// scenario runs one seed.
type scenario func(ctx context.Context, seed uint64) (tally, error)

var scenarios = map[string]scenario{"estate": runEstate, "traffic": runTraffic}

func main() {
	name := flag.String("scenario", "estate", "estate or traffic")
	first := flag.Uint64("first", 1, "the first seed")
	seeds := flag.Uint64("seeds", 200, "how many seeds to run")
	parallel := flag.Int("parallel", 6, "how many to run at once")
	flag.Parse()
	log.SetLogger(logr.Discard()) // The store's client complains if it has none.
	if scenarios[*name] == nil {
		fmt.Fprintf(os.Stderr, "there is no scenario %q: choose estate or traffic\n", *name)
		os.Exit(2)
	}
	os.Exit(soak(scenarios[*name], *first, *seeds, max(*parallel, 1)))
}

func soak(runSeed scenario, first, seeds uint64, parallel int) (code int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if _, err := harness.Binary(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	var (
		mu     sync.Mutex
		total  tally
		passed uint64
		failed []uint64
		group  errgroup.Group
	)
	began := time.Now()
	group.SetLimit(parallel)
	for seed := first; seed < first+seeds && ctx.Err() == nil; seed++ {
		group.Go(func() error {
			seedBegan := time.Now()
			counts, err := runSeed(ctx, seed)
			mu.Lock()
			defer mu.Unlock()
			total.add(counts)
			switch {
			case err == nil:
				passed++
				fmt.Printf("seed %d passed in %s\n", seed, time.Since(seedBegan).Round(time.Second))
			case ctx.Err() == nil:
				failed = append(failed, seed)
				fmt.Printf("seed %d FAILED\n", seed)
				fmt.Fprintf(os.Stderr, "%v\n\n", err)
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are collected above.
	fmt.Printf("%d of %d seeds passed in %s: %s\n", passed, seeds, time.Since(began).Round(time.Second), total)
	if len(failed) > 0 {
		fmt.Println("failed:", failed)
	}
	if passed < seeds {
		return 1
	}
	return 0
}
