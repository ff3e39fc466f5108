package strategy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// checkRestored stops a Rollout that came from a backup, or that lost its history with the store, for as long as it
// asks for something other than what runs. What runs is newer than any backup, and may be a person's undo.
func (in *intent) checkRestored() {
	reason := in.restoredReason()
	if in.spec == nil || reason == "" {
		return
	}
	status := &in.status
	if in.runsAsAsked() {
		status.Setback = nil
		return
	}
	difference := fmt.Sprintf("asks for revision %s with %s, but Marathon has %s",
		in.spec.Hash, terminal.Count(status.Wanted, "task"), in.describeApps())
	message := "the backup " + difference + "; deploy what should run, or go back to the backup with pacer rollout retry"
	if reason == v1alpha1.ReasonNewStore {
		message = "the store is new and " + difference + "; deploy what should run, or go ahead with pacer accept " + status.App
	}
	status.Setback = &v1alpha1.Setback{Revision: in.spec.Hash, Reason: reason, Message: message}
}

func (in *intent) restoredReason() string {
	_, restored := in.rollout.Annotations[v1alpha1.RestoredAnnotation]
	switch firstPass := in.rollout.Status.Target == nil; {
	case in.status.Setback.Unconfirmed():
		return in.status.Setback.Reason
	case firstPass && restored && !askedByPerson(in.rollout):
		return v1alpha1.ReasonRestored
	case firstPass && in.mayHaveLostHistory():
		return v1alpha1.ReasonNewStore
	}
	return ""
}

func (in *intent) runsAsAsked() bool {
	running, wanted := in.runningSize(), in.status.Wanted
	switch {
	case running == 0 || wanted == 0:
		return running == wanted
	case len(in.Apps) > 1 || in.appOf(in.status.Target) == nil:
		return false
	}
	return running == wanted || in.rollout.Spec.Autoscaling != nil // The autoscaler's size is today's.
}

func (in *input) describeApps() string {
	if len(in.Apps) == 0 {
		return "no such app"
	}
	var apps []string
	for _, app := range in.Apps {
		apps = append(apps, fmt.Sprintf("%s with %s", app.ID, terminal.Count(app.Instances, "task")))
	}
	return strings.Join(apps, " and ")
}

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
