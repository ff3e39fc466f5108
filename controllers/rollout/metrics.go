package rollout

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/rollout/strategy"
	"github.com/pacer-lb/pacer/internal/objects"
)

var (
	drainTimeouts = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "pacer_rollout_drain_timeouts_total",
		Help: "Kills that included a task not known to be idle, because its drain timed out.",
	})
	rolloutsDesc = prometheus.NewDesc("pacer_rollouts", "Rollouts, by phase.", []string{"phase"}, nil)
	stalledDesc  = prometheus.NewDesc("pacer_rollout_stalled", "1 for each Rollout that needs a person, or that went back at its deadline.", []string{"rollout", "reason"}, nil)
)

// storeCollector reads its series from the cache at each scrape, so they go when their objects do.
type storeCollector struct {
	store atomic.Pointer[objects.Client]
}

var collector storeCollector

func init() { metrics.Registry.MustRegister(&collector) }

func (*storeCollector) Describe(out chan<- *prometheus.Desc) {
	out <- rolloutsDesc
	out <- stalledDesc
}

func (c *storeCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var all v1alpha1.RolloutList
	if store := c.store.Load(); store == nil || store.List(ctx, &all, client.InNamespace(store.Namespace), client.UnsafeDisableDeepCopy) != nil {
		return
	}
	phases := map[v1alpha1.RolloutPhase]float64{
		v1alpha1.PhaseProgressing: 0, v1alpha1.PhasePaused: 0, v1alpha1.PhaseStalled: 0, v1alpha1.PhaseComplete: 0, v1alpha1.PhaseRolledBack: 0,
	}
	for i := range all.Items {
		ro := &all.Items[i]
		phases[strategy.PhaseOf(ro, 0)]++
		// Whoever aborts or undoes a rollout needs no page about it.
		if stalled := meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil &&
			stalled.Reason != v1alpha1.ReasonAborted && stalled.Reason != v1alpha1.ReasonUndone {
			out <- prometheus.MustNewConstMetric(stalledDesc, prometheus.GaugeValue, 1, ro.Name, stalled.Reason)
		}
	}
	for phase, count := range phases {
		out <- prometheus.MustNewConstMetric(rolloutsDesc, prometheus.GaugeValue, count, string(phase))
	}
}
