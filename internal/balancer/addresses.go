package balancer

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/internal/core/addresses"
)

// AddressLister is a Driver whose device takes addresses from address pools.
type AddressLister interface {
	// UsedAddresses reads every address that the device uses now, for anything. It needs no Verify, and changes nothing.
	UsedAddresses(context.Context) ([]addresses.Address, error)
}

// AddressListers returns those among the drivers, by the name of the device.
func AddressListers(drivers []Driver) map[string]AddressLister {
	listers := map[string]AddressLister{}
	for _, driver := range drivers {
		if lister, ok := driver.(AddressLister); ok {
			listers[driver.Facts().Name] = lister
		}
	}
	return listers
}

// UsedAddresses fails unless every device answers, as each unit of a pair has self IPs that the other does not know.
func UsedAddresses(ctx context.Context, devices map[string]AddressLister) (addresses.Set, error) {
	used := addresses.Set{}
	for _, name := range slices.Sorted(maps.Keys(devices)) {
		found, err := devices[name].UsedAddresses(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, address := range found {
			used.Add(address)
		}
	}
	return used, nil
}
