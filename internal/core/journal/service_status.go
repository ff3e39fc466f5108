package journal

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

type serviceStatus = v1alpha1.LoadBalancerServiceStatus

// toldElsewhere are the reasons that have entries of their own, or that every change passes through.
var toldElsewhere = []string{
	v1alpha1.ReasonProgressing, v1alpha1.ReasonRemoving, v1alpha1.ReasonPaused, v1alpha1.ReasonRemovalHeld, v1alpha1.ReasonDisabledByHand,
}

func (n *notes) serviceStatus(before, after *serviceStatus) {
	none := &v1alpha1.SourceStatus{}
	was, is := cmp.Or(before.Source, none), cmp.Or(after.Source, none)
	switch {
	case is.Held && !was.Held:
		n.add(Hold, "a removal is held", "it vanished from Marathon unannounced, or is listed as unfit")
	case was.Held && !is.Held:
		n.add(Hold, "no longer held", "")
	}
	n.condition(before.Conditions, after.Conditions, v1alpha1.ConditionReady, metav1.ConditionFalse, "not ready")
	n.condition(before.Conditions, after.Conditions, v1alpha1.ConditionDegraded, metav1.ConditionTrue, "degraded")

	isDown := func(m v1alpha1.MemberStatus) bool { return m.State == v1alpha1.MemberDown }
	isByHand := func(m v1alpha1.MemberStatus) bool { return m.ByHand }
	var health, hand clauses
	down, noLongerDown := memberChanges(before, after, isDown)
	health.list("down:", down)
	health.list("no longer down:", noLongerDown)
	n.addClauses(Health, health, "a device's monitor")
	off, on := memberChanges(before, after, isByHand)
	hand.list("turned off:", off)
	hand.list("no longer off:", on)
	n.addClauses(Drain, hand, "by hand on a device")
}

// condition notes when a condition takes, or leaves, the status that means trouble.
func (n *notes) condition(before, after []metav1.Condition, kind string, bad metav1.ConditionStatus, word string) {
	trouble := func(conditions []metav1.Condition) metav1.Condition {
		found := meta.FindStatusCondition(conditions, kind)
		if found == nil || found.Status != bad || slices.Contains(toldElsewhere, found.Reason) {
			return metav1.Condition{}
		}
		return *found
	}
	switch was, is := trouble(before), trouble(after); {
	case was.Reason == is.Reason:
	case is.Reason == "":
		n.add(State, "no longer "+was.Reason, "")
	default:
		n.add(State, word+": "+is.Reason, is.Message)
	}
}

// memberChanges returns the members that have come to fit on some device, and those that now fit on none.
func memberChanges(before, after *serviceStatus, fits func(v1alpha1.MemberStatus) bool) (began, ended []string) {
	fitting := func(status *serviceStatus) map[string]bool {
		members := map[string]bool{}
		for i := range status.Devices {
			for _, m := range status.Devices[i].Members {
				if fits(m) {
					members[m.Member] = true
				}
			}
		}
		return members
	}
	was, is := fitting(before), fitting(after)
	began = slices.DeleteFunc(slices.Sorted(maps.Keys(is)), func(member string) bool { return was[member] })
	ended = slices.DeleteFunc(slices.Sorted(maps.Keys(was)), func(member string) bool { return is[member] })
	return began, ended
}
