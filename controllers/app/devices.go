package app

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// registerPatience keeps a device that cannot register from holding up the services of the others.
const registerPatience = 15 * time.Second

// awaitDevices holds the first visit back while the devices register, or the first services would be said to have none.
func (r *reconciler) awaitDevices(ctx context.Context) {
	r.awaitedDevices.Do(func() {
		// The device reconciler logs why one is late.
		_ = wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, registerPatience, true, func(ctx context.Context) (bool, error) {
			balancers, err := r.store.Balancers(ctx)
			missing := func(name string) bool {
				registered := func(lb v1alpha1.LoadBalancer) bool { return lb.Name == name && lb.Status.Driver != "" }
				return !slices.ContainsFunc(balancers, registered)
			}
			return !slices.ContainsFunc(r.opts.Devices, missing), err
		})
	})
}
