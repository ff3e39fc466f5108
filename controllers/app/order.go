package app

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	// workers is how many groups may be written at once. The store syncs their writes to disk together.
	workers = 16
	// servicesInTurn is how many of a group's services the other groups wait for, once the first listing has its objects.
	servicesInTurn = 4
	// widePorts is the most ports of an app whose labels the other groups wait for.
	widePorts = 64
)

// needsNoTurn reports whether the next group may be begun even before this one's labels and tasks are read,
// which is slow for a huge app. Only a small new app keeps its place among the events.
func (v *visit) needsNoTurn(apps []*workload.App, stored []v1alpha1.LoadBalancerService) bool {
	wide := slices.ContainsFunc(apps, func(app *workload.App) bool { return len(app.ServicePorts()) > widePorts })
	return !v.eventTime.IsZero() && (len(stored) > 0 || wide) && !sharesAny(stored)
}

// sharesAny reports whether another group's visit writes one of the objects too. The older facts must not win there.
func sharesAny(stored []v1alpha1.LoadBalancerService) bool {
	for i := range stored {
		if len(keysOf(&stored[i])) > 1 {
			return true
		}
	}
	return false
}

// inTurn returns how many of the visit's services must be written before the next group is begun.
func (v *visit) inTurn(stored []v1alpha1.LoadBalancerService, all int) int {
	wanted := v.Group(v.key).Services
	names := make(map[string]bool, len(stored))
	for i := range stored {
		names[stored[i].Name] = true
	}
	// A device gives a contested address to the first to ask, so objects are created in the order of their groups.
	creates := slices.ContainsFunc(wanted, func(want labels.Service) bool { return !names[want.Name] })
	switch {
	case sharesAny(stored):
		return all
	case !creates && len(v.orphans) == 0:
		return 0
	case v.firstListing && v.eventTime.IsZero():
		return all
	}
	return servicesInTurn
}
