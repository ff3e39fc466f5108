package summary

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// RepeatedDrift is how often an object must drift before it points to a second writer.
const RepeatedDrift = 3

// Balancer recomputes Stalled and Degraded from Ready, MarathonFresh, the holds and the drift.
func Balancer(lb *v1alpha1.LoadBalancer) {
	status := &lb.Status
	var stalled, held, stale, drifting, inherited cause
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if ready != nil && ready.Status == metav1.ConditionFalse && !isTransient(ready.Reason) {
		stalled = cause{ready.Reason, ready.Message}
	}
	for _, hold := range status.Holds {
		held = cause{v1alpha1.ReasonRemovalHeld, fmt.Sprintf(
			"the removal of %d services and %d members is held; if it is intended, run pacer release", hold.Services, hold.Members)}
	}
	fresh := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionMarathonFresh)
	if fresh != nil && fresh.Status == metav1.ConditionFalse {
		stale = cause{"MarathonStale", fresh.Message}
	}
	for _, drift := range status.Drift {
		if drift.Count >= RepeatedDrift {
			drifting = cause{v1alpha1.ReasonRepeatedDrift,
				"something else keeps changing " + drift.Object + "; look for a second controller"}
		}
	}
	if len(status.Inherited) > 0 && !lb.Acceptance().Restored {
		inherited = cause{v1alpha1.ReasonNewStore,
			"the store is new, so services keep what the device has; run pacer restore or pacer accept"}
	}
	setWhileTrue(&status.Conditions, status.ObservedGeneration, v1alpha1.ConditionStalled, stalled)
	setWhileTrue(&status.Conditions, status.ObservedGeneration, v1alpha1.ConditionDegraded, cmp.Or(held, stale, drifting, inherited))
}

// MarkSilent says that nothing is known of a member of the fleet any more. It still counts, as its HAProxy may still be routing.
func MarkSilent(lb *v1alpha1.LoadBalancer) {
	silent := cause{v1alpha1.ReasonSilent,
		"its heartbeat has stopped, and its HAProxy may be routing to old tasks; drains and deploys wait for it"}
	lb.Status.Reachable = false
	meta.SetStatusCondition(&lb.Status.Conditions, silent.condition(v1alpha1.ConditionReady, metav1.ConditionFalse, lb.Generation))
	Balancer(lb)
}
