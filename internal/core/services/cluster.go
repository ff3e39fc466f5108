package services

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// FollowedInstead returns the known Marathon that pacer keeps to in place of the one found, or "" if it takes that one.
// guess is what the found one would go by if it gave no framework id.
func FollowedInstead(found, guess string, known []string, balancers []v1alpha1.LoadBalancer) string {
	confirmed := slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Spec.Follow == found })
	// A Marathon that was known only by its URLs may come to give its id.
	if len(known) == 0 || confirmed || slices.Contains(known, found) || slices.Contains(known, guess) {
		return ""
	}
	return known[0]
}

// RecordedCluster is the Marathon that the LoadBalancers show. It is empty while they disagree, as they do for a moment after a move.
func RecordedCluster(balancers []v1alpha1.LoadBalancer) (id string) {
	for i := range balancers {
		switch shown := balancers[i].Status.FrameworkID; {
		case id == "":
			id = shown
		case shown != "" && shown != id:
			return ""
		}
	}
	return id
}

// Origins are the Marathons that the services came from.
// They stand in where the LoadBalancers have no record, as after a restore or a change of devices.
func Origins(stored []v1alpha1.LoadBalancerService) (ids []string) {
	for i := range stored {
		spec := &stored[i].Spec
		if spec.Source != nil && spec.Source.Marathon != "" && spec.State != v1alpha1.StateAbsent {
			ids = append(ids, spec.Source.Marathon)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
