package app

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// orphans returns, by service name, the group of each listed orphan that came from this
// Marathon and is in scope. A key that is not empty limits them to that group.
func (f *facts) orphans(balancers []v1alpha1.LoadBalancer, key string) map[string]string {
	groups := map[string]string{}
	if marathon.Guessed(f.framework) {
		return groups // They could be another cluster's, so they wait for pacer release.
	}
	for i := range balancers {
		for _, orphan := range balancers[i].Status.Orphans {
			ours := orphan.Group != "" && orphan.Origin == f.framework && f.opts.Labels.InScope(orphan.Group)
			if ours && (key == "" || orphan.Group == key) && !f.mayHaveBeenDeclared(&balancers[i], orphan) {
				groups[orphan.Service] = orphan.Group
			}
		}
	}
	return groups
}

// mayHaveBeenDeclared is true of the service of a running app that no label asks for, while the store is new.
func (f *facts) mayHaveBeenDeclared(lb *v1alpha1.LoadBalancer, orphan v1alpha1.Orphan) bool {
	return lb.Inherited(orphan.Service) != nil && len(f.group(orphan.Group).apps) > 0
}

// orphansUp has the names of the orphans that have a member up on some device.
func orphansUp(balancers []v1alpha1.LoadBalancer) map[string]bool {
	up := map[string]bool{}
	for i := range balancers {
		for _, orphan := range balancers[i].Status.Orphans {
			up[orphan.Service] = up[orphan.Service] || orphan.Up
		}
	}
	return up
}

func (f *facts) tombstone(name, key string) v1alpha1.LoadBalancerServiceSpec {
	source := &v1alpha1.Source{Marathon: f.framework, Group: key, RequireApproval: f.opts.RequireApproval}
	// The device's mark has no port index, and only people read it here.
	for index := range 64 {
		if labels.ObjectName(key, index) == name || labels.HAProxyObjectName(key, index) == name {
			source.PortIndex = int32(index)
			break
		}
	}
	return v1alpha1.LoadBalancerServiceSpec{Source: source, State: v1alpha1.StateAbsent}
}

// decideOrphan rules on an orphan that has no object and that no app asks for. With no
// record of what pacer saw before, even a present app's silence goes through the guard.
func decideOrphan(name, key string, f *facts) (retire bool, losses []loss) {
	service := item{service: name}
	switch {
	case f.group(key).unreadable():
		return false, nil
	case f.approved(service), f.cache.GroupEnded(key):
		return true, nil
	}
	apps := appsOf(&v1alpha1.LoadBalancerServiceSpec{Source: &v1alpha1.Source{Group: key}})
	return false, []loss{{item: service, kind: lostService, key: key, apps: apps}}
}

// reconcileOrphan makes one tombstone for as long as the orphan is listed, as the list may outlive the removal.
func (r *reconciler) reconcileOrphan(ctx context.Context, name, key string, f *facts) error {
	if r.ledger.isBuried(name) {
		r.ledger.settle(name, nil)
		return nil
	}
	retire, losses := decideOrphan(name, key, f)
	if retire {
		svc := r.blank(name)
		svc.Spec = f.tombstone(name, key)
		if err := client.IgnoreAlreadyExists(r.store.Create(ctx, svc)); err != nil {
			return fmt.Errorf("retire orphan %s: %w", name, err)
		}
		r.ledger.bury(name)
		log.FromContext(ctx).Info("Retiring a service that only the device has", "service", name)
	}
	r.ledger.settle(name, losses)
	return nil
}
