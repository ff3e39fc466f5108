package services

import (
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/holds"
)

// Hold keeps losses back until they return or a person releases them. The zero value holds nothing.
type Hold struct {
	// Shown is nil unless the hold is in force. It outlives the process in the LoadBalancers' status.
	Shown *v1alpha1.Hold
	// Covered is what Shown.ID names. It is unknown for a hold from before a restart.
	Covered []Loss
}

// Release is a person's word that the losses of one hold may go.
type Release struct {
	ID     string
	Losses []Loss
}

// Update begins, changes or ends the hold, so that it covers the losses that carry traffic and were not released.
// held reports whether a loss has been held without a break.
func (h *Hold) Update(losses []Loss, m *Missing, held func(Item) bool, now time.Time) (release Release) {
	losses = slices.DeleteFunc(losses, func(l Loss) bool { return !l.CarriesTraffic() })
	switch next := removalsOf(losses).Hold(h.Shown, now); {
	case len(losses) == 0:
	case holds.Released(next, m.balancers):
		release = Release{next.ID, losses}
	case h.Covered != nil && holds.Released(h.Shown, m.balancers):
		// The losses changed while the release was on its way. It covers those that were shown, and the rest stay held.
		release = Release{h.Shown.ID, slices.DeleteFunc(h.Covered, func(l Loss) bool { return !held(l.Item) })}
	}
	released := Items(release.Losses)
	rest := slices.DeleteFunc(slices.Clone(losses), func(l Loss) bool { return released[l.Item] })
	if len(rest) == 0 {
		*h = Hold{}
	} else {
		*h = Hold{Shown: removalsOf(rest).Hold(h.Shown, now), Covered: rest}
	}
	return release
}

// ResumedWithDrained reports whether a hold from before a restart covers the drained members. Only its id can tell.
func (h *Hold) ResumedWithDrained(m *Missing) bool {
	if !h.Shown.TakesAll() || h.Covered != nil {
		return false
	}
	losses := slices.DeleteFunc(slices.Clone(m.Losses), func(l Loss) bool { return !l.Holdable() })
	return removalsOf(losses).Hold(h.Shown, h.Shown.Since.Time).ID == h.Shown.ID
}

func removalsOf(losses []Loss) holds.Removals {
	removals := holds.Removals{Source: v1alpha1.HoldMarathon}
	removals.Services, removals.Members = Count(losses)
	for _, l := range losses {
		removals.Items = append(removals.Items, l.Service+" "+l.Task)
		removals.Names = append(removals.Names, l.Service)
	}
	return removals
}
