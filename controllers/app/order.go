package app

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

const (
	// workers is how many groups may be written at once. The store syncs their writes to disk together.
	workers = 16
	// servicesInTurn is how many of a group's services the other groups wait for, once the first listing has its objects.
	servicesInTurn = 4
)

// inTurn returns how many of the visit's services must be written before the next group is begun.
func (v *visit) inTurn(stored []v1alpha1.LoadBalancerService, all int) int {
	wanted := v.Group(v.key).Services
	names := make(map[string]bool, len(stored))
	for i := range stored {
		// Two groups' visits write such an object, and the older facts must not win.
		if len(keysOf(&stored[i])) > 1 {
			return all
		}
		names[stored[i].Name] = true
	}
	// A device gives a contested address to the first to ask, so objects are created in the order of their groups.
	creates := slices.ContainsFunc(wanted, func(want labels.Service) bool { return !names[want.Name] })
	switch {
	case !creates && len(v.orphans) == 0:
		return 0
	case v.firstListing && v.eventTime.IsZero():
		return all
	}
	return servicesInTurn
}
