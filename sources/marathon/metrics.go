package marathon

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// The kinds of request.
const (
	kindList    = "list"
	kindApp     = "app"
	kindPods    = "pods"
	kindPod     = "pod"
	kindVersion = "version"
	kindInfo    = "info"
	kindEvents  = "events"
	kindLogin   = "login"

	kindDeployments = "deployments"
	kindWrite       = "write"
)

var (
	streamUp = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "pacer_marathon_stream_up",
		Help: "Whether Marathon's event stream is subscribed.",
	})
	lastListing = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "pacer_marathon_last_listing_timestamp_seconds",
		Help: "When all apps were last listed, or 0 before the first listing.",
	})
	dataAge = prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pacer_marathon_data_age_seconds",
		Help: "Time since all apps were last listed, or since the start before the first listing.",
	}, func() float64 { return time.Since(*dataTime.Load()).Seconds() })
	eventsTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "pacer_marathon_events_total",
		Help: "Events received from Marathon. Types that pacer does not use count as other.",
	}, []string{"type"})
	requestsTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "pacer_marathon_requests_total",
		Help: "Requests to Marathon and the DC/OS login, one for each endpoint tried. The result is success, not_found or error.",
	}, []string{"kind", "result"})

	dataTime atomic.Pointer[time.Time]
)

func init() {
	dataTime.Store(new(time.Now()))
	kinds := []string{kindList, kindApp, kindPods, kindPod, kindVersion, kindInfo, kindEvents, kindLogin, kindDeployments, kindWrite}
	for _, kind := range kinds {
		requestsTotal.WithLabelValues(kind, "success")
		requestsTotal.WithLabelValues(kind, "error")
	}
	for _, kind := range eventTypes {
		eventsTotal.WithLabelValues(kind)
	}
	metrics.Registry.MustRegister(streamUp, lastListing, dataAge, eventsTotal, requestsTotal)
}

func countRequest(kind string, err error) {
	result := "error"
	if err == nil {
		result = "success"
	} else if errors.Is(err, errMissing) {
		result = "not_found"
	}
	requestsTotal.WithLabelValues(kind, result).Inc()
}
