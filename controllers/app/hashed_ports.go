package app

import (
	"slices"

	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// reassignPorts follows a change in a group that has or had a hashed port, and queues the groups whose ports that moves.
func (r *reconciler) reassignPorts(key string) {
	if r.opts.Labels.HashedPorts.First == 0 {
		return
	}
	before := r.labelOptions().AssignedPorts
	group, _ := r.source.Group(key)
	if before != nil && !before.Has(key) && !slices.ContainsFunc(group, (*workload.App).DiscoveryOnly) {
		return
	}
	now := r.opts.Labels.HashedPorts.AssignAmong(r.source)
	r.assignedPorts.Store(&now)
	var moved []string
	for _, ports := range []labels.AssignedPorts{before, now} {
		for port := range ports {
			if port.Group != key && before[port] != now[port] {
				moved = append(moved, port.Group)
			}
		}
	}
	r.enqueue(priorityNormal, moved)
}

func (r *reconciler) labelOptions() labels.Options {
	opts := r.opts.Labels
	if ports := r.assignedPorts.Load(); ports != nil {
		opts.AssignedPorts = *ports
	}
	return opts
}
