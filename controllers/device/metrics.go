package device

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

func gauge(name, help string) *prometheus.GaugeVec {
	return promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"device"})
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// The gauges appear with a device's first verify or failure, so a standby replica shows none.
var (
	up         = gauge("pacer_device_up", "1 if the device answers and accepts pacer's credentials.")
	lastVerify = gauge("pacer_device_last_verify_timestamp_seconds", "When the whole device was last read and compared.")
	pending    = gauge("pacer_device_pending_services",
		"Services that differed from the device at the last verify but may not be written, as in a dry run or a pause.")
	orphans  = gauge("pacer_device_orphans", "Services that carry pacer's mark on the device but have no object.")
	verifies = counter("pacer_device_verifies_total", "Completed verifies.", "device")
	changes  = counter("pacer_device_changes_total", "Objects created, changed or deleted for services.", "device")
	drifted  = counter("pacer_drift_total", "Times a verify found a service changed by something else.", "device")
	failures = counter("pacer_device_errors_total", "Errors, by kind: device, refused, verify, tidy or store.", "device", "kind")
	delay    = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "pacer_event_to_applied_seconds", Help: "Time from receiving a Marathon event to the last device write that it caused.",
		Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60},
	}, []string{"device"})
)

func startSeries(device string) {
	for _, series := range []*prometheus.CounterVec{verifies, changes, drifted} {
		series.WithLabelValues(device)
	}
	for _, kind := range []string{"device", "refused", "verify", "tidy", "store"} {
		failures.WithLabelValues(device, kind)
	}
	delay.WithLabelValues(device)
}

func countError(device, kind string) { failures.WithLabelValues(device, kind).Inc() }

var (
	servicesDesc = prometheus.NewDesc("pacer_services", "Services, by the status of their Ready condition.", []string{"ready"}, nil)
	notReadyDesc = prometheus.NewDesc("pacer_service_not_ready",
		"1 for each service that is not Ready.", []string{"service", "reason"}, nil)
	outageDesc = prometheus.NewDesc("pacer_service_no_member_up",
		"1 for each service whose address has no member to answer it.", []string{"service", "reason"}, nil)
	silentDesc = prometheus.NewDesc("pacer_fleet_member_silent",
		"1 for each member of the fleet whose heartbeat has stopped, and 0 for the others.", []string{"device"}, nil)
	coveredDesc = prometheus.NewDesc("pacer_device_covered",
		"1 for a unit of a pair that is down while its peer is active, and 0 for other devices.", []string{"device"}, nil)
	heldDesc = prometheus.NewDesc("pacer_removals_held",
		"Services or members whose removal is held.", []string{"device", "source", "kind"}, nil)
)

var holdLabels = map[string]string{v1alpha1.HoldMarathon: "marathon", v1alpha1.HoldDeleted: "deleted", v1alpha1.HoldAppFiles: "app-files"}

var collector = objects.NewCollector(collect, servicesDesc, notReadyDesc, outageDesc, silentDesc, coveredDesc, heldDesc)

func collect(ctx context.Context, store *objects.Client, send objects.Gauge) {
	balancers, _ := store.Balancers(ctx)
	var services v1alpha1.LoadBalancerServiceList
	if store.ListShared(ctx, &services) == nil {
		var ready int32
		for i := range services.Items {
			svc := &services.Items[i]
			if reason := summary.Outage(svc, balancers); reason != "" {
				send(outageDesc, 1, svc.Name, reason)
			}
			if svc.Status.Ready == metav1.ConditionTrue {
				ready++
			} else {
				send(notReadyDesc, 1, svc.Name, svc.Status.Reason)
			}
		}
		send(servicesDesc, ready, "true")
		send(servicesDesc, int32(len(services.Items))-ready, "false")
	}
	for i := range balancers {
		if lb := &balancers[i]; lb.Silent() {
			send(silentDesc, 1, lb.Name)
		} else if lb.InFleet() {
			send(silentDesc, 0, lb.Name)
		}
		var covered int32
		if slices.ContainsFunc(balancers, func(peer v1alpha1.LoadBalancer) bool { return balancers[i].CoveredBy(&peer) }) {
			covered = 1
		}
		send(coveredDesc, covered, balancers[i].Name)
		for source, label := range holdLabels {
			hold := cmp.Or(balancers[i].Status.Hold(source), &v1alpha1.Hold{})
			send(heldDesc, hold.Services, balancers[i].Name, label, "services")
			send(heldDesc, hold.Members, balancers[i].Name, label, "members")
		}
	}
}
