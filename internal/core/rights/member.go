package rights

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/summary"
)

// config/rbac/fleet_policy.yaml has the same rules for a cluster.

// CheckBalancer says why a member of the fleet may not store next in place of old, which is nil as it joins.
func (g Grant) CheckBalancer(old, next *v1alpha1.LoadBalancer) error {
	if err := g.checkOwnBalancer(cmp.Or(old, next)); err != nil {
		return err
	}
	switch {
	case old == nil && !equality.Semantic.DeepEqual(next.Spec, v1alpha1.LoadBalancerSpec{Paused: next.Spec.Paused}):
		return g.refusal("join with a decision that is a person's to make")
	case old == nil && len(next.Finalizers) > 0:
		return g.refusal("set finalizers, which would hold up pacer forget")
	case old == nil:
		return nil
	case next.Status.Driver == v1alpha1.DriverBigIP || next.Status.Role != "":
		// Nothing waits for a unit that is away while an active one answers.
		return g.refusal("report as a BIG-IP")
	case !equality.Semantic.DeepEqual(centralPart(old), centralPart(next)):
		return g.refusal("change what the central pacer says of Marathon or of its holds")
	}
	return nil
}

// CheckLeaving says why a member of the fleet may not delete a LoadBalancer.
func (g Grant) CheckLeaving(lb *v1alpha1.LoadBalancer) error {
	if err := g.checkOwnBalancer(lb); err != nil || !lb.Spec.Paused {
		return err
	}
	return g.refusal("delete a paused LoadBalancer, which would end the pause")
}

func (g Grant) checkOwnBalancer(lb *v1alpha1.LoadBalancer) error {
	switch {
	case lb.Name != g.Name:
		return g.refusal("write for %s; make that member a token of its own name", lb.Name)
	case !lb.InFleet():
		return g.refusal("write for a device that the central pacer drives")
	}
	return nil
}

// centralPart is what the central pacer reads back from a LoadBalancer when it starts.
func centralPart(lb *v1alpha1.LoadBalancer) v1alpha1.LoadBalancerStatus {
	part := v1alpha1.LoadBalancerStatus{
		FrameworkID: lb.Status.FrameworkID, OtherFrameworkID: lb.Status.OtherFrameworkID, Holds: slices.Clone(lb.Status.Holds),
	}
	holds.Show(&part, v1alpha1.HoldDeleted, nil)
	return part
}

// Report returns the status to store when a member of the fleet asks for next, or says why it may not.
// The conditions and columns speak for every device, so they are worked out here and not taken from the member.
func (g Grant) Report(old, next *v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer) (
	*v1alpha1.LoadBalancerServiceStatus, error,
) {
	if at := slices.IndexFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Name == g.Name }); at >= 0 {
		if err := g.checkOwnBalancer(&balancers[at]); err != nil {
			return nil, err
		}
	}
	if !equality.Semantic.DeepEqual(g.othersPart(old), g.othersPart(next)) {
		return nil, g.refusal("change more of a service's status than its own report")
	}
	stored := old.DeepCopy()
	stored.Status.Devices, stored.Status.Verdicts = next.Status.Devices, next.Status.Verdicts
	summary.Service(stored, balancers)
	return &stored.Status, nil
}

// othersPart leaves out the verdicts on an earlier question, which any device clears away.
func (g Grant) othersPart(svc *v1alpha1.LoadBalancerService) v1alpha1.LoadBalancerServiceStatus {
	part := v1alpha1.LoadBalancerServiceStatus{Source: svc.Status.Source, Kubernetes: svc.Status.Kubernetes}
	for _, report := range svc.Status.Devices {
		if report.Name != g.Name {
			part.Devices = append(part.Devices, report)
		}
	}
	for _, verdict := range svc.Status.Verdicts {
		if verdict.Device != g.Name && svc.Spec.Upcoming != nil && verdict.Token == svc.Spec.Upcoming.Token {
			part.Verdicts = append(part.Verdicts, verdict)
		}
	}
	return part
}
