// Package health keeps how each watched system is doing, for the probes and the metrics.
package health

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	sourceUp = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "pacer_source_up",
		Help: "1 if the last read of a watched system worked, and 0 while pacer acts on its last good knowledge.",
	}, []string{"source"})
	lastSuccess = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "pacer_source_last_success_timestamp_seconds",
		Help: "When a read of a watched system last worked, or 0 if none has.",
	}, []string{"source"})
)

var errUnread = errors.New("not read yet; a standby reads nothing")

// Board holds the health of every source that is turned on.
type Board struct {
	log     logr.Logger
	mu      sync.Mutex
	sources map[string]state
	checks  map[string]func() error
}

type state struct {
	err   error
	since time.Time
}

// NewBoard returns a board that logs each change of health.
func NewBoard(log logr.Logger) *Board {
	return &Board{log: log, sources: map[string]state{}, checks: map[string]func() error{}}
}

// Watch adds a source, and returns the function that takes the outcome of each of its reads.
func (b *Board) Watch(name string) (report func(error)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sources[name] = state{errUnread, time.Now()}
	sourceUp.WithLabelValues(name).Set(0)
	lastSuccess.WithLabelValues(name).Set(0)
	return func(err error) { b.report(name, err) }
}

// Check adds to the probes something that is no source, and is asked each time.
func (b *Board) Check(name string, check func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.checks[name] = check
}

func (b *Board) report(name string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	was := b.sources[name]
	is := state{err, was.since}
	if first := errors.Is(was.err, errUnread); first || (err == nil) != (was.err == nil) {
		is.since = time.Now()
		if err != nil {
			b.log.Error(err, "Cannot read a source; keeping what it last said", "source", name)
		} else if !first {
			b.log.Info("A source can be read again", "source", name)
		}
	}
	b.sources[name] = is
	if err != nil {
		sourceUp.WithLabelValues(name).Set(0)
		return
	}
	sourceUp.WithLabelValues(name).Set(1)
	lastSuccess.WithLabelValues(name).SetToCurrentTime()
}

func (b *Board) snapshot() (names []string, states map[string]state) {
	b.mu.Lock()
	defer b.mu.Unlock()
	states = maps.Clone(b.sources)
	for name, check := range b.checks {
		states[name] = state{err: check()}
	}
	return slices.Sorted(maps.Keys(states)), states
}
