package strategy

import (
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// findUnlisted counts, by app, the tasks that Marathon does not show but that a load balancer may
// still be using. They are not gone, and they cannot be drained or killed by name.
func (p *pass) findUnlisted() map[workload.AppID]int {
	known, seen := map[string]bool{}, map[string]bool{}
	for _, version := range p.rollout.Status.Versions {
		known[version.App] = true
	}
	for _, app := range slices.Concat(p.Apps, p.foreign) {
		known[string(app.ID)] = !slices.Contains(p.foreign, app)
		for i := range app.Tasks {
			seen[app.Tasks[i].ID] = true
		}
	}
	unlisted := map[workload.AppID]int{}
	for _, s := range p.balancers.services {
		for _, set := range s.Spec.MemberSets {
			if !known[set.Name] {
				continue
			}
			for _, member := range set.Members {
				if !seen[member.TaskID] && s.mayUse(member.TaskID) {
					seen[member.TaskID] = true
					unlisted[workload.AppID(set.Name)]++
				}
			}
			if set.Incomplete && len(set.Members) == 0 && s.hasUnnamedMembers() {
				id := workload.AppID(set.Name)
				unlisted[id] = max(unlisted[id], 1)
			}
		}
	}
	return unlisted
}

// mayUse is false only if every device has counted no connection to a drained member, or has found it down.
// One that is still being checked or added may be serving by now, and a drain that is only asked for stops nothing.
func (s *serviceView) mayUse(taskID string) bool {
	return slices.ContainsFunc(s.devices, func(device deviceView) bool {
		member := device.listed[taskID]
		switch {
		case device.unknown != "" || member == nil:
			return true
		case member.Connections != nil:
			return *member.Connections > 0
		}
		return member.State != v1alpha1.MemberDown
	})
}

// hasUnnamedMembers reports whether a device has more members up than the store has ever heard of, as after a lost store.
func (s *serviceView) hasUnnamedMembers() bool {
	return slices.ContainsFunc(s.Status.Devices, func(device v1alpha1.DeviceStatus) bool { return int(device.Up) > len(s.members) })
}

// unlistedOld counts the unlisted tasks of other versions than the goal.
func (p *pass) unlistedOld() (n int) {
	for id, tasks := range p.unlisted {
		if p.goal == nil || id != p.goal.ID {
			n += tasks
		}
	}
	return n
}

func (p *pass) noteUnlisted() {
	for _, id := range slices.Sorted(maps.Keys(p.unlisted)) {
		p.wait("Marathon does not list %s of %s that the load balancers may still be using", terminal.Count(p.unlisted[id], "task"), id)
	}
}
