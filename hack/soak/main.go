// Command soak runs the built pacer binary through seeded mixes of app changes, faults and crashes.
//
// Throughout, no wanted virtual server may disappear and no foreign object may change. At the end
// the device must equal pacer render, and further passes must write nothing. A seed fixes the
// set-up and the steps, but not how they interleave with pacer's work.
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

func main() {
	first := flag.Uint64("first", 1, "the first seed")
	seeds := flag.Uint64("seeds", 200, "how many seeds to run")
	parallel := flag.Int("parallel", 6, "how many to run at once")
	flag.Parse()
	log.SetLogger(logr.Discard()) // The store's client complains if it has none.
	os.Exit(soak(*first, *seeds, max(*parallel, 1)))
}

func soak(first, seeds uint64, parallel int) (code int) {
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
			counts, err := runSeed(ctx, seed)
			mu.Lock()
			defer mu.Unlock()
			switch total.add(counts); {
			case err == nil:
				passed++
			case ctx.Err() == nil:
				failed = append(failed, seed)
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

// tally counts what pacer was put through.
type tally struct {
	changes, faults, outages, failovers, edits, kills, wipes, releases, checks int
}

func (t *tally) add(o tally) {
	*t = tally{
		t.changes + o.changes, t.faults + o.faults, t.outages + o.outages, t.failovers + o.failovers, t.edits + o.edits,
		t.kills + o.kills, t.wipes + o.wipes, t.releases + o.releases, t.checks + o.checks,
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%d app changes, %d spoilt requests, %d outages and wrong listings, %d Marathon failovers, %d manual edits, "+
		"%d kills (%d with the store wiped), %d holds released, %d device states checked",
		t.changes, t.faults, t.outages, t.failovers, t.edits, t.kills, t.wipes, t.releases, t.checks)
}
