package plan

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/core/addresses"
)

// readPools returns what the pools and the devices bring to an allocation. It must come before the drivers are closed.
func readPools(ctx context.Context, drivers []balancer.Driver, in *Input) *addresses.Input {
	pools := &addresses.Input{
		Pools: in.Labels.AddressPools, ReuseDelay: in.ReuseDelay, Now: time.Now(), Leases: addresses.StoredLeases(in.Stored.Balancers),
	}
	if len(pools.Pools) > 0 {
		pools.Used, pools.Unread = balancer.UsedAddresses(ctx, balancer.AddressListers(drivers))
	}
	return pools
}

// allocate gives out addresses as the operator would, once the drivers have been told of the services.
func (w *wanted) allocate(in *addresses.Input, drivers []balancer.Driver) {
	names := slices.Sorted(maps.Keys(w.objects))
	for _, name := range names {
		in.Services = append(in.Services, addresses.Read(w.withReports(w.objects[name], drivers)))
	}
	outcomes := addresses.Allocate(in).Outcomes
	for _, name := range names {
		obj, outcome := w.objects[name], outcomes[name]
		if problem := outcome.Problem; problem != nil {
			found := problemOf(obj, problem.Reason, problem.Message)
			found.Blocking = problem.Blocking
			w.problems = append(w.problems, found)
		}
		if obj.Spec.AwaitsAddress() && outcome.Address != nil {
			obj = obj.DeepCopy()
			obj.Spec.Address = outcome.Address
			obj.Generation++ // Or the drivers would take it for a repeat.
			w.objects[name] = obj
		}
	}
}

// withReports returns a service that waits for an address with what the devices have of it now.
func (w *wanted) withReports(obj *v1alpha1.LoadBalancerService, drivers []balancer.Driver) *v1alpha1.LoadBalancerService {
	if !obj.Spec.AwaitsAddress() {
		return obj
	}
	obj = obj.DeepCopy()
	obj.Status.Devices = nil
	for _, driver := range drivers {
		name := driver.Facts().Name
		lb := find.Device(w.Stored.Balancers, name)
		// With no store, all that the device has would be inherited.
		inherited := lb == nil || lb.Inherited(obj.Name) != nil
		report := v1alpha1.DeviceStatus{Name: name, Addresses: driver.Check(obj.Name).Addresses, Inherited: inherited}
		obj.Status.Devices = append(obj.Status.Devices, report)
	}
	return obj
}
