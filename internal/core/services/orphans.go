package services

import (
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// Orphans returns, by service name, the listed orphans that came from this
// Marathon and are in scope. A key that is not empty limits them to that group.
func (f *Facts) Orphans(balancers []v1alpha1.LoadBalancer, key string) map[string]v1alpha1.Orphan {
	orphans := map[string]v1alpha1.Orphan{}
	for i := range balancers {
		for _, orphan := range balancers[i].Status.Orphans {
			if (key == "" || orphan.Group == key) && f.owns(orphan) && !f.mayHaveBeenDeclared(&balancers[i], orphan) {
				orphans[orphan.Service] = orphan
			}
		}
	}
	return orphans
}

func (f *Facts) owns(orphan v1alpha1.Orphan) bool {
	// An id that was made from URLs could be another cluster's, so such orphans wait for pacer release.
	if orphan.Origin == v1alpha1.OriginDeclared || strings.HasPrefix(orphan.Origin, v1alpha1.OriginGuessedPrefix) {
		return false
	}
	return orphan.Group != "" && (f.framework == "" || orphan.Origin == f.framework) && f.opts.Labels.InScope(orphan.Group)
}

// mayHaveBeenDeclared is true of the service of a running app that no label asks for, while the store is new.
func (f *Facts) mayHaveBeenDeclared(lb *v1alpha1.LoadBalancer, orphan v1alpha1.Orphan) bool {
	return lb.Inherited(orphan.Service) != nil && len(f.Group(orphan.Group).apps) > 0
}

// DecideOrphan rules on an orphan that has no object and that no app asks for: the tombstone retires it, or it is lost.
// With no record of what pacer saw before, even a present app's silence needs approval.
func DecideOrphan(orphan v1alpha1.Orphan, f *Facts) (tombstone *v1alpha1.LoadBalancerService, losses []Loss) {
	key := orphan.Group
	spec := v1alpha1.LoadBalancerServiceSpec{
		State:  v1alpha1.StateAbsent,
		Source: &v1alpha1.Source{Marathon: orphan.Origin, Group: key, RequireApproval: f.opts.RequireApproval},
	}
	switch {
	case anyUnreadable(f.Group(key).apps), f.mayBeUnreadPod(key):
		return nil, nil
	case !f.approved(Item{Service: orphan.Service}) && !f.cache.GroupEnded(key):
		return nil, []Loss{lossOfService(orphan.Service, &spec)}
	}
	// The device's mark has no port index, and only people read it here.
	for index := range 64 {
		if labels.ObjectName(key, index) == orphan.Service || labels.HAProxyObjectName(key, index) == orphan.Service {
			spec.Source.PortIndex = int32(index)
			break
		}
	}
	tombstone = &v1alpha1.LoadBalancerService{Spec: spec}
	tombstone.Name = orphan.Service
	return tombstone, nil
}
