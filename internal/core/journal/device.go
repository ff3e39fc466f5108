package journal

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func (n *notes) deviceSpec(old, lb *v1alpha1.LoadBalancer) {
	if old == nil {
		n.add(Created, "new to this store", "")
		old = &v1alpha1.LoadBalancer{}
	}
	before, after := &old.Spec, &lb.Spec
	n.pause(before.Paused, after.Paused)
	if slices.ContainsFunc(after.Release, func(id string) bool { return !slices.Contains(before.Release, id) }) {
		n.add(Hold, "released the held removals", "")
	}
	if after.Follow != before.Follow && after.Follow != "" {
		n.add(Hold, "confirmed the move to the Marathon "+after.Follow, "")
	}
	switch {
	case after.Accept == nil || reflect.DeepEqual(before.Accept, after.Accept):
	case after.Accept.Restored && (before.Accept == nil || !before.Accept.Restored):
		n.add(Hold, "restored a backup", "")
	default:
		n.add(Hold, "let the new store replace what the device had", "")
	}
}

var whyHeld = map[string]string{
	v1alpha1.HoldMarathon: "they vanished from Marathon unannounced",
	v1alpha1.HoldDeleted:  "their hand-written objects were deleted",
}

func (n *notes) deviceStatus(before, after *v1alpha1.LoadBalancerStatus) {
	n.condition(before.Conditions, after.Conditions, v1alpha1.ConditionReady, metav1.ConditionFalse, "not ready")
	n.condition(before.Conditions, after.Conditions, v1alpha1.ConditionMarathonFresh, metav1.ConditionFalse, "Marathon is not followed")
	if before.Role != after.Role && before.Role != "" {
		n.add(State, fmt.Sprintf("role %s → %s", before.Role, cmp.Or(after.Role, "none")), "")
	}
	for _, source := range []string{v1alpha1.HoldMarathon, v1alpha1.HoldDeleted} {
		switch was, is := before.Hold(source), after.Hold(source); {
		case is != nil && (was == nil || was.ID != is.ID):
			count := terminal.Count(is.Services, "service") + " and " + terminal.Count(is.Members, "member")
			n.add(Hold, "holding the removal of "+count, whyHeld[source])
		case is == nil && was != nil:
			n.add(Hold, "the hold ended", "")
		}
	}
	n.drift(before.Drift, after.Drift)
}

// drift makes one entry for each service.
func (n *notes) drift(before, after []v1alpha1.Drift) {
	var services []string
	objects, fresh := map[string][]string{}, 0
	for _, is := range after {
		known := func(was v1alpha1.Drift) bool {
			return was.Object == is.Object && was.Count == is.Count && was.Last.Equal(&is.Last)
		}
		if slices.ContainsFunc(before, known) {
			continue
		}
		fresh++
		if objects[is.Service] == nil {
			services = append(services, is.Service)
		}
		objects[is.Service] = append(objects[is.Service], is.Object)
	}
	if fresh >= v1alpha1.MaxListedDrift {
		n.add(Drift, fmt.Sprintf("something else changed %d objects or more at once; the log names every service", fresh), "")
	}
	for _, service := range services {
		var what clauses
		what.list("something else changed", objects[service])
		n.entries = append(n.entries, Entry{Kind: Drift, What: what.String(), service: service})
	}
}

func (n *notes) evacuationSpec(old, evacuation *v1alpha1.Evacuation) {
	spec := &evacuation.Spec
	if old != nil && old.Spec.NotBefore.Equal(spec.NotBefore) && old.Spec.Reason == spec.Reason {
		return
	}
	entry := Entry{Kind: Drain, What: "to be cleared", Why: spec.Reason}
	if spec.NotBefore != nil {
		entry.What += " from " + spec.NotBefore.UTC().Format("2006-01-02T15:04:05Z")
	}
	if n.author.Own && spec.Mesos != nil {
		entry.Who, entry.Why = "Mesos", cmp.Or(spec.Reason, "its maintenance schedule")
	}
	n.entries = append(n.entries, entry)
}
