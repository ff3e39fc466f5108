package app

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var labelProblems = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
	Name: "pacer_label_problems",
	Help: "Labels and app fields that could not be used as written, over all services.",
})

// problemCounts keeps the gauge at the sum over the services that exist.
type problemCounts struct {
	mu     sync.Mutex
	counts map[string]int
}

func (p *problemCounts) set(service string, count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	labelProblems.Add(float64(count - p.counts[service]))
	p.counts[service] = count
	if count == 0 {
		delete(p.counts, service)
	}
}
