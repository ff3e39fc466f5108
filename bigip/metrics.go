package bigip

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var requests = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "pacer_bigip_requests_total",
	Help: "Requests to a BIG-IP, by HTTP method and status. The code is 0 when no reply came.",
}, []string{"device", "method", "code"})
