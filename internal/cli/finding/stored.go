package finding

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/sources/marathon"
)

var fixes = map[string]string{
	v1alpha1.ReasonUnreachable:  "check the device and the way to its management address; pacer catches up by itself",
	v1alpha1.ReasonLoginRefused: "correct --username or the password, or unlock the account; --password-file is read again with no restart",
	v1alpha1.ReasonUntrusted: "if the device has a new certificate, give its fingerprint in --bigip-cert-fingerprint " +
		"or its CA in --bigip-ca-cert",
	v1alpha1.ReasonSilent: "start pacer haproxy on its host, or see its log; once its HAProxy takes no traffic, " +
		"pacer forget ends the wait",
	v1alpha1.ReasonMisconfigured: "run pacer doctor with the flags of pacer run",
	v1alpha1.ReasonDisabled:      "run pacer service enable when it should take traffic again",
	v1alpha1.ReasonPaused:        "run pacer resume when the pause has served its purpose",
	v1alpha1.ReasonNewStore: "run pacer restore if you have a backup; pacer accept --dry-run shows what is withheld, " +
		"and pacer accept lets it go ahead",
	v1alpha1.ReasonDryRun:      "start pacer without --dry-run",
	v1alpha1.ReasonRefused:     "change the setting that the device names, or create what it lacks; pacer keeps trying",
	v1alpha1.ReasonConflict:    "give one of the two another address, port or name, or remove the other; pacer keeps trying",
	v1alpha1.ReasonUnsupported: "change the setting that this device cannot serve",
	v1alpha1.ReasonInvalidSpec: "correct the setting in spec.declared",
	v1alpha1.ReasonProgressing: "wait; if it lasts, see pacer's log",
}

// FixFor returns what to do about a reason that a device gave.
func FixFor(reason string) string { return cmp.Or(fixes[reason], "see pacer's log") }

// OfDevice judges a device as a whole. A standby that is away is only a warning while its peer works.
func OfDevice(lb *v1alpha1.LoadBalancer, all []v1alpha1.LoadBalancer) Finding {
	ready := meta.FindStatusCondition(lb.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil:
		return Warn(lb.Name, "pacer has not reported on it yet")
	case ready.Status == metav1.ConditionTrue && ready.Reason != v1alpha1.ReasonDryRun:
		return Pass(lb.Name, "%s", ready.Reason)
	}
	f := Fail(lb.Name, "%s: %s", ready.Reason, ready.Message).WithFix("%s", FixFor(ready.Reason))
	covered := ready.Reason == v1alpha1.ReasonUnreachable && slices.ContainsFunc(all, func(peer v1alpha1.LoadBalancer) bool {
		return lb.CoveredBy(&peer) && meta.IsStatusConditionTrue(peer.Status.Conditions, v1alpha1.ConditionReady)
	})
	if covered || ready.Status != metav1.ConditionFalse {
		f.Level = Warning
	}
	return f
}

// FollowsMarathon tells by the condition, which a pacer with a Marathon sets as soon as it has made its LoadBalancers.
func FollowsMarathon(balancers []v1alpha1.LoadBalancer) bool {
	return slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool {
		return meta.FindStatusCondition(lb.Status.Conditions, v1alpha1.ConditionMarathonFresh) != nil
	})
}

// OfMarathon judges the freshness of Marathon's data by the worst that a LoadBalancer shows.
func OfMarathon(balancers []v1alpha1.LoadBalancer) Finding {
	const check = "marathon"
	var found []Finding
	for i := range balancers {
		fresh := meta.FindStatusCondition(balancers[i].Status.Conditions, v1alpha1.ConditionMarathonFresh)
		switch {
		case fresh == nil:
		case fresh.Reason == marathon.ReasonFresh:
			found = append(found, Pass(check, "%s", fresh.Message))
		case fresh.Reason == marathon.ReasonOtherCluster:
			// One id to a line, or the short form of pacer status would cut the second off.
			status := &balancers[i].Status
			found = append(found, Fail(check, "%s: another Marathon answers in place of %s", fresh.Reason, status.FrameworkID).
				WithFix("correct --marathon, or to move, run pacer follow %s", status.OtherFrameworkID))
		case fresh.Status == metav1.ConditionFalse:
			found = append(found, Fail(check, "%s: %s", fresh.Reason, fresh.Message).
				WithFix("check Marathon; pacer doctor tries each endpoint"))
		default:
			found = append(found, Warn(check, "%s: %s", fresh.Reason, fresh.Message))
		}
	}
	switch {
	case len(balancers) == 0:
		return New(check, Unknown, "pacer has not reported on it yet")
	case len(found) == 0:
		return Pass(check, "none is followed")
	}
	return slices.MaxFunc(found, func(a, b Finding) int { return a.Level.Rank() - b.Level.Rank() })
}
