package rollout

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

var (
	drainTimeouts = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "pacer_rollout_drain_timeouts_total",
		Help: "Kills that included a task not known to be idle, because its drain timed out.",
	})
	rolloutsDesc = prometheus.NewDesc("pacer_rollouts", "Rollouts, by phase.", []string{"phase"}, nil)
	stalledDesc  = prometheus.NewDesc("pacer_rollout_stalled",
		"1 for each Rollout that needs a person, or that went back by itself.", []string{"rollout", "reason"}, nil)
	defaultsDesc = prometheus.NewDesc("pacer_defaults_rollouts",
		"Rollouts that have shared defaults, by state: Current, Waiting, Rolling or Held.", []string{"state"}, nil)
	unscaledDesc = prometheus.NewDesc("pacer_rollout_not_autoscaled",
		"1 for each autoscaled Rollout that keeps its last size for want of a good one.", []string{"rollout", "reason"}, nil)
	canaryDesc = prometheus.NewDesc("pacer_rollout_canary",
		"1 for each canary on trial, by verdict: Passing, Inconclusive, NotJudged or Failed.", []string{"rollout", "verdict"}, nil)
	queries = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "pacer_prometheus_queries_total",
		Help: "Queries about canaries, by result: answered, refused (the query is at fault) or failed.",
	}, []string{"result"})

	collector = objects.NewCollector(collect, rolloutsDesc, canaryDesc, stalledDesc, defaultsDesc, unscaledDesc)
)

// The results of a query.
const (
	queryAnswered = "answered"
	queryRefused  = "refused"
	queryFailed   = "failed"
)

// countCuts follows Failed, which forgets the cuts of a kill that was not made.
func countCuts(plan *strategy.Plan) {
	for _, w := range plan.Writes {
		if slices.ContainsFunc(plan.Status.Cuts, func(cut v1alpha1.Cut) bool { return slices.Contains(w.Tasks, cut.TaskID) }) {
			drainTimeouts.Inc()
		}
	}
}

func collect(ctx context.Context, store *objects.Client, send objects.Gauge) {
	var all v1alpha1.RolloutList
	if store.ListShared(ctx, &all) != nil {
		return
	}
	phases := map[v1alpha1.RolloutPhase]int32{}
	states := map[v1alpha1.DefaultsState]int32{}
	for i := range all.Items {
		ro := &all.Items[i]
		phases[strategy.PhaseOf(ro, 0)]++
		states[defaultsStateOf(ro)]++
		// Whoever aborts or undoes a rollout needs no page about it.
		if stalled := meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil &&
			stalled.Reason != v1alpha1.ReasonAborted && stalled.Reason != v1alpha1.ReasonUndone {
			send(stalledDesc, 1, ro.Name, stalled.Reason)
		}
		if canary := ro.Status.Canary; canary != nil && canary.Sample != nil {
			send(canaryDesc, 1, ro.Name, string(canary.Verdict))
		}
		if stuck := strategy.NotAutoscaled(ro); stuck != nil {
			send(unscaledDesc, 1, ro.Name, stuck.Reason)
		}
	}
	for _, phase := range []v1alpha1.RolloutPhase{
		v1alpha1.PhaseProgressing, v1alpha1.PhasePaused, v1alpha1.PhaseStalled, v1alpha1.PhaseComplete, v1alpha1.PhaseRolledBack,
	} {
		send(rolloutsDesc, phases[phase], string(phase))
	}
	for _, state := range []v1alpha1.DefaultsState{
		v1alpha1.DefaultsCurrent, v1alpha1.DefaultsWaiting, v1alpha1.DefaultsRolling, v1alpha1.DefaultsHeld,
	} {
		send(defaultsDesc, states[state], string(state))
	}
}
