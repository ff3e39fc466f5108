package addresses

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	core "github.com/pacer-lb/pacer/internal/core/addresses"
)

var errNeverRead = errors.New("it has been away since pacer started, so its self IPs are unknown")

// awaitedUnits names the devices, less any that is away while its peer carries the traffic.
func (r *reconciler) awaitedUnits(balancers []v1alpha1.LoadBalancer) []string {
	names := slices.Sorted(maps.Keys(r.devices))
	var units []*v1alpha1.LoadBalancer
	for i := range balancers {
		if r.devices[balancers[i].Name] != nil {
			units = append(units, &balancers[i])
		}
	}
	for _, unit := range units {
		if unit.Covered(units) {
			names = slices.DeleteFunc(names, func(name string) bool { return name == unit.Name })
		}
	}
	return names
}

// lacksReading reports whether a unit should be read now, so that there is a reading if it goes away.
func (r *reconciler) lacksReading(awaited []string) bool {
	return slices.ContainsFunc(awaited, func(name string) bool { return r.readings[name] == nil })
}

// readDevices reads the awaited units afresh. Any other counts with its last reading, as it has self IPs that its peer does not know.
func (r *reconciler) readDevices(ctx context.Context, awaited []string) (core.Set, error) {
	used := core.Set{}
	var unread error
	for _, name := range slices.Sorted(maps.Keys(r.devices)) {
		var err error
		if slices.Contains(awaited, name) {
			err = r.readUnit(ctx, name)
		} else if r.readings[name] == nil {
			err = errNeverRead
		}
		if err != nil && unread == nil {
			unread = fmt.Errorf("%s: %w", name, err)
		}
		for _, address := range r.readings[name] {
			used.Add(address)
		}
	}
	if unread != nil {
		return nil, unread
	}
	r.foreign = maps.Clone(used)
	for _, lease := range r.leases {
		address, _ := core.Parse(lease.Address)
		delete(r.foreign, address.IP)
	}
	return used, nil
}

func (r *reconciler) readUnit(ctx context.Context, name string) error {
	found, err := r.devices[name].UsedAddresses(ctx)
	if err == nil {
		r.readings[name] = append([]core.Address{}, found...) // Nil stands for no reading.
	}
	return err
}
