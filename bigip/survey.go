package bigip

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func (d *driver) Survey() (survey balancer.Survey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.model == nil {
		return survey
	}
	for service, keys := range d.model.marked {
		if d.claims.wants[service] == nil {
			survey.Orphans = append(survey.Orphans, d.orphans(service, keys)...)
		}
	}
	for k, obj := range d.model.objects {
		listed := k.isMonitor() || slices.Contains([]icontrol.Kind{icontrol.Pools, icontrol.Virtuals, icontrol.IApps}, k.kind)
		if listed && obj.Common().AppService == "" && !d.claimed(k) {
			survey.Unclaimed = append(survey.Unclaimed, k.String())
		}
	}
	slices.SortFunc(survey.Orphans, func(a, b v1alpha1.Orphan) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Service, b.Service))
	})
	slices.Sort(survey.Unclaimed)
	return survey
}

// orphans leaves out a service of which only whitelisted or borrowed objects remain, as retiring it would do nothing.
func (d *driver) orphans(service string, keys []key) (orphans []v1alpha1.Orphan) {
	rank := func(k key) int {
		return slices.Index([]icontrol.Kind{icontrol.Virtuals, icontrol.Pools, icontrol.IApps}, k.kind)
	}
	for _, k := range slices.SortedFunc(slices.Values(keys), func(a, b key) int { return cmp.Or(rank(b)-rank(a), compareKeys(a, b)) }) {
		m, _ := markOf(d.model.objects[k])
		if m.owner != d.config.Owner || slices.ContainsFunc(orphans, func(o v1alpha1.Orphan) bool { return o.Origin == m.origin }) {
			continue
		}
		retire := d.planner(newWant(&balancer.Service{Name: service, Origin: m.origin, Absent: true}, nil)).make()
		if slices.ContainsFunc(keys, func(k key) bool { return k.kind == icontrol.Pools && d.model.hasPods(k.path) }) {
			m.group = "" // It may have outlived its app, so only a person may retire it.
		}
		if !retire.empty() || retire.handover {
			orphan := v1alpha1.Orphan{Service: service, Origin: m.origin, Group: m.group, Object: k.String(), Up: d.monitoredUp(keys)}
			orphans = append(orphans, orphan)
		}
	}
	return orphans
}

// monitoredUp reports whether a monitor has a member up in a pool among the objects, or in an iApp's.
func (d *driver) monitoredUp(keys []key) bool {
	for _, k := range keys {
		if k.kind == icontrol.IApps && d.monitoredUp(d.model.users[k]) {
			return true
		}
		for _, m := range d.model.members[k.path] {
			if k.kind == icontrol.Pools && m.state == "up" && m.status() == v1alpha1.MemberUp {
				return true
			}
		}
	}
	return false
}

func (d *driver) claimed(k key) bool {
	obj := d.model.objects[k]
	if d.claims.wants[d.claims.holder[k]] != nil || (len(d.claims.byKey[k]) > 0 && madeByF5Controller(obj)) {
		return true
	}
	if m, marked := markOf(obj); marked {
		return m.owner == d.config.Owner
	}
	// Before its first Apply, as in a plan, a service holds nothing of what it will adopt.
	adopts := func(name string) bool { return d.planner(d.claims.wants[name]).make().owns(k) }
	if slices.ContainsFunc(d.claims.byKey[k], adopts) {
		return true
	}
	pool := key{icontrol.Pools, poolOfMonitor(k.path)}
	return k.isMonitor() && slices.Contains(d.model.users[key{anyMonitor, k.path}], pool) && d.claimed(pool)
}
