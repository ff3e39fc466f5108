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

// Registry holds the health of every source that is turned on.
type Registry struct {
	log     logr.Logger
	mu      sync.Mutex
	sources map[string]state
	checks  map[string]func() error
}

type state struct {
	err   error
	since time.Time
}

// NewRegistry returns a registry that logs each change of health.
func NewRegistry(log logr.Logger) *Registry {
	return &Registry{log: log, sources: map[string]state{}, checks: map[string]func() error{}}
}

// Watch adds a source, and returns the function that takes the outcome of each of its reads.
func (h *Registry) Watch(name string) (report func(error)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sources[name] = state{errUnread, time.Now()}
	sourceUp.WithLabelValues(name).Set(0)
	lastSuccess.WithLabelValues(name).Set(0)
	return func(err error) { h.report(name, err) }
}

// Check adds to the probes something that is no source, and is asked each time.
func (h *Registry) Check(name string, check func() error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checks[name] = check
}

func (h *Registry) report(name string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	was := h.sources[name]
	is := state{err, was.since}
	if first := errors.Is(was.err, errUnread); first || (err == nil) != (was.err == nil) {
		is.since = time.Now()
		if err != nil {
			h.log.Error(err, "Cannot read a source; keeping what it last said", "source", name)
		} else if !first {
			h.log.Info("A source can be read again", "source", name)
		}
	}
	h.sources[name] = is
	if err != nil {
		sourceUp.WithLabelValues(name).Set(0)
		return
	}
	sourceUp.WithLabelValues(name).Set(1)
	lastSuccess.WithLabelValues(name).SetToCurrentTime()
}

func (h *Registry) snapshot() (names []string, states map[string]state) {
	h.mu.Lock()
	defer h.mu.Unlock()
	states = maps.Clone(h.sources)
	for name, check := range h.checks {
		states[name] = state{err: check()}
	}
	return slices.Sorted(maps.Keys(states)), states
}
