package strategy

import (
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// findUnlisted counts, by app, the tasks that Marathon does not show but that a load balancer may
// still be using. They are not gone, and they cannot be drained or killed by name.
func (o *observation) findUnlisted() map[workload.AppID]int {
	known, seen := map[string]bool{}, map[string]bool{}
	for _, version := range o.rollout.Status.Versions {
		known[version.App] = true
	}
	for _, app := range slices.Concat(o.Apps, o.foreign) {
		known[string(app.ID)] = !slices.Contains(o.foreign, app)
		for i := range app.Tasks {
			seen[app.Tasks[i].ID] = true
		}
	}
	unlisted := map[workload.AppID]int{}
	for _, s := range o.balancers.services {
		for _, set := range s.Spec.MemberSets {
			if !known[set.Name] {
				continue
			}
			for _, member := range set.Members {
				if !seen[member.TaskID] && s.mayUse(member) {
					seen[member.TaskID] = true
					unlisted[workload.AppID(set.Name)]++
				}
			}
			if set.Incomplete && len(set.Members) == 0 && summary.HasUnnamedMembers(s.Status.Devices, len(s.members)) {
				id := workload.AppID(set.Name)
				unlisted[id] = max(unlisted[id], 1)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(unlisted)) {
		o.wait("Marathon does not list %s of %s that the load balancers may still be using", terminal.Count(unlisted[id], "task"), id)
	}
	return unlisted
}

// mayUse takes only a device's own word that it does not: a drain that is only asked for stops nothing.
func (s *serviceView) mayUse(member v1alpha1.Member) bool {
	return slices.ContainsFunc(s.devices, func(device deviceView) bool {
		return device.unknown != "" || summary.UseOf(s.Status.Device(device.name), member) != summary.Unused
	})
}

// cacheHasRunning reports whether an app has tasks that may be about to become members, whatever the latest read says.
func (in *input) cacheHasRunning(id workload.AppID) bool {
	return slices.ContainsFunc(in.Cached, func(app *workload.App) bool {
		return app.ID == id && slices.ContainsFunc(app.Tasks, func(t workload.Task) bool { return running(&t) })
	})
}

// unlistedOld counts the unlisted tasks of other versions than the goal.
func (o *observation) unlistedOld() (n int) {
	for id, tasks := range o.unlisted {
		if o.goal == nil || id != o.goal.ID {
			n += tasks
		}
	}
	return n
}
