package addresses

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	core "github.com/pacer-lb/pacer/internal/core/addresses"
)

var (
	poolAddresses = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "pacer_address_pool_addresses",
		Help: "Addresses of a pool by state: held by services, resting after use, foreign on a device, or free.",
	}, []string{"pool", "state"})
	poolStarved = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "pacer_address_pool_waiting_services",
		Help: "Services that have no address because their pool is full.",
	}, []string{"pool"})
)

func (r *reconciler) showUsage(result core.Result) {
	for name, pool := range r.Pools {
		usage := pool.Usage(result.Leases, r.foreign)
		poolAddresses.WithLabelValues(name, "held").Set(usage.Held)
		poolAddresses.WithLabelValues(name, "resting").Set(usage.Resting)
		poolAddresses.WithLabelValues(name, "foreign").Set(usage.Foreign)
		poolAddresses.WithLabelValues(name, "free").Set(usage.Free)
		poolStarved.WithLabelValues(name).Set(float64(result.Starved[name]))
	}
}
