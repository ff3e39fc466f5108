package bigip

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var requests = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "pacer_bigip_requests_total",
	Help: "Requests to a BIG-IP, by HTTP method and status. The code is 0 when no reply came.",
}, []string{"device", "method", "code"})

func countRequests(device string) func(method string, status int) {
	return func(method string, status int) { requests.WithLabelValues(device, method, strconv.Itoa(status)).Inc() }
}
