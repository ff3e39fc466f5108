package evacuation

import (
	"context"
	"maps"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Watcher tells Rollouts which hosts must be cleared.
type Watcher struct {
	*shared
	steps.Waker

	// announced belongs to the survey, and only saves wake-ups. Every Rollout is looked at when its reconciler starts.
	announced strategy.Hosts
}

// Observe adds the hosts to a Rollout's facts.
func (w *Watcher) Observe(ctx context.Context, _ *v1alpha1.Rollout, facts *strategy.Facts) (err error) {
	facts.Hosts, err = w.hosts(ctx, facts.Now)
	return err
}

// Forget does nothing, as nothing is kept for one Rollout.
func (*Watcher) Forget(string) {}

// announce wakes the Rollouts that have tasks on a host whose time has come, or had some on one that is called off.
func (w *Watcher) announce(hosts strategy.Hosts, apps []*workload.App, claims map[string]*v1alpha1.Rollout) {
	if maps.Equal(hosts, w.announced) {
		return
	}
	for _, app := range apps {
		ro := claims[labels.Group(app)]
		if ro == nil {
			continue
		}
		concerned := ro.Status.AtRisk > 0
		for i := range app.Tasks {
			host := v1alpha1.CanonicalHost(app.Tasks[i].Host)
			_, is := hosts[host]
			_, was := w.announced[host]
			concerned = concerned || is != was
		}
		if concerned {
			w.Wake(0, ro.Name)
		}
	}
	w.announced = hosts
}
