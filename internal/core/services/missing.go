package services

import (
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Missing is all that is missing, whether or not the reconciler has come to it yet.
type Missing struct {
	Losses []Loss
	// Displaced are lost members whose address and port another task has. They are not among the losses.
	Displaced []Loss
	// services and members are the size of the estate: what Marathon asks for, and what is missing.
	services, members int
	// lostOrphans is how many of the losses are orphans.
	lostOrphans int
	// Seen has the name of every object and orphan.
	Seen      map[string]bool
	balancers []v1alpha1.LoadBalancer
}

// FindMissing judges the whole estate. keys are Marathon's groups, and retired is true of an orphan that has had its tombstone.
func FindMissing(
	stored []v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer, keys []string, retired func(string) bool, f *Facts,
) *Missing {
	m := &Missing{balancers: balancers, Seen: map[string]bool{}}
	asked := f.asked(keys)
	groupOf := map[workload.AppID]string{}
	for _, key := range keys {
		for _, app := range f.Group(key).apps {
			groupOf[app.ID] = key
		}
	}
	orphans := f.Orphans(balancers, "")
	for i := range stored {
		svc := &stored[i]
		d := Decide(svc, asked[svc.Name], f)
		m.Losses = append(m.Losses, d.Losses...)
		if !d.Disown && d.Spec.State != v1alpha1.StateAbsent && d.Spec.MembersFrom() != nil {
			m.add(d.Spec.MemberSets, drainedForKill(d.Spec.Drain))
		}
		m.Seen[svc.Name] = true
		delete(asked, svc.Name)
		delete(orphans, svc.Name)
	}
	for name, want := range asked {
		m.add(want.MemberSets, nil)
		delete(orphans, name)
	}
	for i := range m.Losses {
		if l := &m.Losses[i]; l.stillUp {
			key, listed := groupOf[l.Apps[0]]
			l.stillUp = !listed || key == l.Key // An app that has joined another group has not vanished.
		}
	}
	up := map[string]bool{}
	for i := range balancers {
		for _, orphan := range balancers[i].Status.Orphans {
			up[orphan.Service] = up[orphan.Service] || orphan.Up
		}
	}
	for name, orphan := range orphans {
		m.Seen[name] = true
		if _, losses := DecideOrphan(orphan, f); len(losses) > 0 && !retired(name) {
			losses[0].stillUp = up[name] && len(f.Group(orphan.Group).apps) == 0 && groupOf[workload.AppID(orphan.Group)] == ""
			m.Losses = append(m.Losses, losses...)
			m.services++
			m.lostOrphans++
		}
	}
	m.findDisplaced(keys, f)
	return m
}

// add leaves out the tasks that are drained for a kill, or they would make the loss of those that serve look small.
func (m *Missing) add(sets []v1alpha1.MemberSet, drained map[string]bool) {
	m.services++
	for _, member := range appMembers(sets) {
		if !drained[member.TaskID] {
			m.members++
		}
	}
}

// CountDrained makes the chosen losses of drained members count like any other, so that a hold covers them.
func (m *Missing) CountDrained(chosen func(Item) bool) {
	for i := range m.Losses {
		if l := &m.Losses[i]; l.isDrainedMember() && chosen(l.Item) {
			l.kind = lostMember
		}
	}
}

func (m *Missing) findDisplaced(keys []string, f *Facts) {
	at := map[netip.AddrPort][]Loss{}
	for _, l := range m.Losses {
		if l.Endpoint.IsValid() {
			at[l.Endpoint] = append(at[l.Endpoint], l)
		}
	}
	if len(at) == 0 {
		return
	}
	displaced := map[Item]bool{}
	for _, key := range keys {
		for endpoint, task := range f.Group(key).Endpoints(f.opts.Labels.PreferContainerAddress) {
			for _, l := range at[endpoint] {
				if l.Task != task && !displaced[l.Item] {
					displaced[l.Item] = true
					m.Displaced = append(m.Displaced, l)
				}
			}
		}
	}
	m.Losses = slices.DeleteFunc(m.Losses, func(l Loss) bool { return displaced[l.Item] })
}

// Exceeds reports whether so much is missing that all of it must be held.
func (m *Missing) Exceeds(t holds.Threshold) bool {
	services, members := Count(m.Losses)
	// A list of orphans that was cut short is a sample of the estate. Judged against the
	// whole, a large loss would slip through one list at a time.
	full := func(lb v1alpha1.LoadBalancer) bool { return len(lb.Status.Orphans) >= v1alpha1.MaxListedOrphans }
	if slices.ContainsFunc(m.balancers, full) && t.Exceeded(m.lostOrphans, v1alpha1.MaxListedOrphans) {
		return true
	}
	return t.Exceeded(services, m.services) || t.Exceeded(members, m.members)
}

// StillServing returns all the losses of each app of which a monitor has a part up, so that an app is held whole.
func (m *Missing) StillServing() []Loss {
	up := map[workload.AppID]bool{}
	for _, l := range m.Losses {
		for _, id := range l.Apps {
			up[id] = up[id] || l.stillUp
		}
	}
	return slices.DeleteFunc(slices.Clone(m.Losses), func(l Loss) bool {
		ofAppUp := slices.ContainsFunc(l.Apps, func(id workload.AppID) bool { return up[id] })
		return !l.CarriesTraffic() || (!l.stillUp && !ofAppUp)
	})
}
