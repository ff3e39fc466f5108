// Command bench measures the built pacer binary against the simulators and prints Markdown.
// docs/reference/performance.md explains the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// size is an estate: a number of apps, and the tasks of each.
type size struct{ apps, tasks int }

// reference is the estate at which the targets are stated, and tenfold the one that growth is judged by.
var reference, tenfold = size{1000, 5}, size{10000, 5}

func (s size) String() string { return thousands(s.apps) + " × " + thousands(s.tasks) }

func parseSize(text string) (s size, err error) {
	apps, tasks, ok := strings.Cut(text, "x")
	if s.tasks = reference.tasks; ok {
		s.tasks, err = strconv.Atoi(tasks)
	}
	if err == nil {
		s.apps, err = strconv.Atoi(apps)
	}
	if err != nil || s.apps < burstApps || s.apps > 10000 || s.tasks < burstTasks {
		return s, fmt.Errorf("-sizes: %q must be APPS or APPSxTASKS, with %d to 10000 apps of at least %d tasks", text, burstApps, burstTasks)
	}
	return s, nil
}

// bench is one run's settings.
type bench struct {
	samples, churn int
	pacerArgs      []string
}

var scenarios = map[string]func(bench, context.Context) ([]row, error){
	"agent": bench.loseAgent, "large": bench.largeApp, "churn": bench.longChurn, "haproxy": bench.realHAProxy,
	"noisy": bench.noisyNeighbour, "ports": bench.manyPorts, "hang": bench.hangingWrite,
	"slow": bench.busyDevice, "deploy": bench.plainDeploys, "routes": bench.sharedAddress,
}

func main() {
	log.SetFlags(log.Ltime)
	ctrllog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	var b bench
	sizeList := flag.String("sizes", "1000,10000", "estates to measure, each APPS or APPSxTASKS; may be empty")
	scenarioList := flag.String("scenarios", "agent,slow,large,noisy,ports,hang,haproxy,deploy,routes,churn",
		"other scenarios to run; may be empty")
	flag.IntVar(&b.samples, "samples", 500, "replaced tasks to time in each estate")
	flag.IntVar(&b.churn, "churn", 15000, "replaced tasks in the churn scenario")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: bench [flags] [-- flags for pacer]")
		flag.PrintDefaults()
	}
	flag.Parse()
	b.pacerArgs = flag.Args()
	if b.samples < 1 || b.churn < churnReadings {
		return fmt.Errorf("-samples must be at least 1, and -churn at least %d", churnReadings)
	}
	var sizes []size
	for _, text := range split(*sizeList) {
		s, err := parseSize(text)
		if err != nil {
			return err
		}
		sizes = append(sizes, s)
	}
	for _, name := range split(*scenarioList) {
		if scenarios[name] == nil {
			return fmt.Errorf("-scenarios: there is no %q; choose from %s", name, flag.Lookup("scenarios").DefValue)
		}
	}
	machine, err := hardware()
	if err != nil {
		return fmt.Errorf("the benchmark needs Linux's /proc: %w", err)
	}

	// A part that fails does not cost the figures of the others.
	began := time.Now()
	var estates []*estate
	var others []row
	var errs []error
	failed := func(part string, err error) bool {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", part, err))
		}
		return err != nil
	}
	for _, s := range sizes {
		if e, err := b.measureEstate(ctx, s); !failed(s.String(), err) {
			estates = append(estates, e)
		}
	}
	for _, name := range split(*scenarioList) {
		if rows, err := scenarios[name](b, ctx); !failed(name, err) {
			others = append(others, rows...)
		}
	}
	fmt.Printf("Measured against the simulators on %s. The run took %s.\n", machine, time.Since(began).Round(time.Second))
	report(os.Stdout, estates, others)
	return errors.Join(errs...)
}

func split(list string) []string {
	return slices.DeleteFunc(strings.Split(list, ","), func(item string) bool { return item == "" })
}
