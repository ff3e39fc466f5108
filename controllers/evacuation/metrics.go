package evacuation

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var (
	tasksAtRisk = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "pacer_tasks_at_risk",
		Help: "Tasks on hosts that must be cleared: scheduled to move later, moving, or blocked until a person acts.",
	}, []string{"state"})
	evacuations = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "pacer_evacuations",
		Help: "Evacuations, by whether the host is clear: true, false or unknown.",
	}, []string{"clear"})
)

func init() { publish(nil) }

// publish counts a task once, though its host may have two Evacuations.
func publish(all []*v1alpha1.Evacuation) {
	states := map[string]string{}
	hosts := map[string]float64{"true": 0, "false": 0, "unknown": 0}
	for _, e := range all {
		if condition := meta.FindStatusCondition(e.Status.Conditions, v1alpha1.ConditionClear); condition != nil {
			hosts[strings.ToLower(string(condition.Status))]++
		}
		_, due := e.Due(time.Now())
		for _, app := range e.Status.Apps {
			for _, id := range app.Tasks {
				switch {
				case due && app.Blocked:
					states[id] = "blocked"
				case due:
					states[id] = "moving"
				case states[id] == "":
					states[id] = "scheduled"
				}
			}
		}
	}
	tasks := map[string]float64{"scheduled": 0, "moving": 0, "blocked": 0}
	for _, state := range states {
		tasks[state]++
	}
	for state, n := range tasks {
		tasksAtRisk.WithLabelValues(state).Set(n)
	}
	for state, n := range hosts {
		evacuations.WithLabelValues(state).Set(n)
	}
}
