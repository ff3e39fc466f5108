package objects

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Gauge sends one sample of a scrape.
type Gauge func(desc *prometheus.Desc, value int32, labels ...string)

// Collector reads its series from the cache at each scrape, so they go when their objects do.
type Collector struct {
	descs   []*prometheus.Desc
	collect func(context.Context, *Client, Gauge)
	store   atomic.Pointer[Client]
}

// NewCollector registers the series that collect sends. There are none until From is called.
func NewCollector(collect func(context.Context, *Client, Gauge), descs ...*prometheus.Desc) *Collector {
	c := &Collector{descs: descs, collect: collect}
	metrics.Registry.MustRegister(c)
	return c
}

// From makes scrapes read store, until stop is called or another store takes its place.
func (c *Collector) From(store *Client) (stop func()) {
	c.store.Store(store)
	return func() { c.store.CompareAndSwap(store, nil) }
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	store := c.store.Load()
	if store == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	c.collect(ctx, store, func(desc *prometheus.Desc, value int32, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	})
}
