package operator

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var leader = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
	Name: "pacer_leader",
	Help: "1 while this process acts, with or without an election, and 0 on a standby, whose other values mean nothing.",
})

// reportLeading is started by the manager along with the controllers, so only once it leads.
func reportLeading(ctx context.Context) error {
	leader.Set(1)
	<-ctx.Done()
	leader.Set(0)
	return nil
}
