package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// awaitDevices holds the first visit back while the devices register, or the first services would be said to have none.
func (r *reconciler) awaitDevices(ctx context.Context) error {
	if r.registered.Load() {
		return nil
	}
	err := wait.PollUntilContextCancel(ctx, 2*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		balancers, err := r.store.Balancers(ctx)
		missing := func(name string) bool {
			return !slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Name == name && lb.Status.Driver != "" })
		}
		return !slices.ContainsFunc(r.opts.Devices, missing), err
	})
	if err != nil {
		return fmt.Errorf("wait for the devices to be registered: %w", err)
	}
	r.registered.Store(true)
	return nil
}
