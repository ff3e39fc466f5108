package strategy

import (
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// mayHaveLostHistory reports whether a Rollout that starts now may have had an undo, a pause or a size in a store that is lost.
func (in *input) mayHaveLostHistory() bool {
	if len(in.Apps) == 0 || askedByPerson(in.rollout) {
		return false
	}
	if slices.ContainsFunc(in.Balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Acceptance().All }) {
		return false
	}
	for _, service := range labels.Services(in.Apps, in.Labels) {
		if slices.ContainsFunc(in.Balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Inherited(service.Name) != nil }) {
			return true
		}
	}
	return slices.ContainsFunc(in.Apps, in.deployedBeforeStore)
}

func askedByPerson(rollout *v1alpha1.Rollout) bool {
	_, ok := rollout.Annotations[v1alpha1.AskedAnnotation]
	return ok
}

// deployedBeforeStore is the only sign of a lost store for an app with no service, or one whose service is accepted.
// With no LoadBalancer yet, pacer has only just started on this store.
func (in *input) deployedBeforeStore(app *workload.App) bool {
	deployed, err := time.Parse(time.RFC3339Nano, app.VersionInfo.LastConfigChangeAt)
	if revisionOf(app) == "" || err != nil {
		return false
	}
	// The store keeps whole seconds.
	deployed = deployed.Truncate(time.Second)
	return !slices.ContainsFunc(in.Balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.CreationTimestamp.Time.Before(deployed) })
}

// AwaitsDevice reports whether a Rollout may not start yet, since only a device that has been read can tell that the store is new.
func AwaitsDevice(rollout *v1alpha1.Rollout, facts Facts, opts Options) bool {
	if rollout.Status.Target != nil || len(facts.Apps) == 0 || askedByPerson(rollout) {
		return false
	}
	return slices.ContainsFunc(labels.Services(facts.Apps, opts.Labels), func(service labels.Service) bool {
		return service.Settings != nil && !slices.ContainsFunc(facts.Balancers, func(lb v1alpha1.LoadBalancer) bool {
			return lb.Status.LastVerify != nil && lb.Status.Serves(service.Settings)
		})
	})
}
