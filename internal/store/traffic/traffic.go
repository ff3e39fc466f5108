// Package traffic stores the drains and weights that Rollouts and Relocations ask for, and calls them off.
package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// Cache has Marathon's apps, grouped by labels.Group.
type Cache interface {
	Group(key string) (apps []*workload.App, synced bool)
}

// Marathon reads afresh.
type Marathon interface {
	App(ctx context.Context, id workload.AppID) (*workload.App, error)
}

// Apply stores a step's traffic, which may be nil, in each service.
func Apply(ctx context.Context, store *objects.Client, services []v1alpha1.LoadBalancerService, wanted *strategy.Traffic) (err error) {
	if wanted == nil {
		return nil
	}
	for i := range services {
		svc := &services[i]
		err = errors.Join(err, client.IgnoreNotFound(store.Edit(ctx, svc, func() error {
			wanted.Apply(svc.Name, &svc.Spec)
			return nil
		})))
	}
	return err
}

// CallOff gives the tasks that a deleted object had drained their traffic back. The drain of a task that is dead,
// or may be dying, stays until neither Marathon nor the service has that task, and CallOff must be called again.
// The groups in except are left to a new object of the same name.
func CallOff(ctx context.Context, store *objects.Client, cache Cache, api Marathon, requester string, except ...string,
) (again bool, err error) {
	services, err := store.DrainedBy(ctx, requester)
	for i := range services {
		svc := &services[i]
		if slices.Contains(except, objects.GroupOf(svc)) {
			continue
		}
		serving, certain, readErr := servingTasks(ctx, cache, api, objects.GroupOf(svc))
		if !certain {
			again = true
			err = errors.Join(err, readErr)
			continue
		}
		err = errors.Join(err, client.IgnoreNotFound(store.Edit(ctx, svc, func() error {
			if sample := svc.Spec.Sample; sample != nil && sample.RequestedBy == requester {
				svc.Spec.Sample = nil
			}
			members := memberTasks(svc)
			svc.Spec.Drain = slices.DeleteFunc(svc.Spec.Drain, func(d v1alpha1.Drain) bool {
				switch serves, listed := serving[d.TaskID]; {
				case d.RequestedBy != requester:
					return false
				case !serves && (listed || members[d.TaskID]):
					again = true
					return false
				}
				log.FromContext(ctx).Info("Calling off a drain", "service", svc.Name, "task", d.TaskID, "requestedBy", requester)
				return true
			})
			return nil
		})))
	}
	return again, err
}

// servingTasks is not certain while Marathon scales down, when dying tasks still read as running.
func servingTasks(ctx context.Context, cache Cache, api Marathon, group string) (serving map[string]bool, certain bool, err error) {
	apps, synced := cache.Group(group)
	serving = map[string]bool{}
	for _, cached := range apps {
		app, err := api.App(ctx, cached.ID)
		switch {
		case errors.Is(err, workload.ErrAppGone):
			continue
		case err != nil:
			return nil, false, fmt.Errorf("read %s from Marathon: %w", cached.ID, err)
		case len(app.Deployments) > 0 && len(app.Tasks) > app.Instances:
			return nil, false, nil
		}
		for i := range app.Tasks {
			serving[app.Tasks[i].ID] = app.Tasks[i].Serving()
		}
	}
	return serving, synced, nil
}

func memberTasks(svc *v1alpha1.LoadBalancerService) map[string]bool {
	tasks := map[string]bool{}
	for _, set := range svc.Spec.MemberSets {
		for _, member := range set.Members {
			tasks[member.TaskID] = true
		}
	}
	return tasks
}
