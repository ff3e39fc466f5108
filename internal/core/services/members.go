package services

import (
	"cmp"
	"net/netip"
	"slices"
	"sync"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	// maxMemberBytes leaves room for drains and status within etcd's 1.5 MiB.
	maxMemberBytes = 1 << 20
	memberOverhead = len(`{"address":"","port":65535,"taskID":""},`)
	hostOverhead   = len(`"host":"",`)
	checkOverhead  = len(`"checkPort":65535,`)
	guardsOverhead = len(`"guards":"0123456789ab","successor":true,`)
)

// merge joins the members that Marathon shows now with those that are stored.
type merge struct {
	sets    []v1alpha1.MemberSet
	drain   []v1alpha1.Drain
	leftOut []v1alpha1.LeftOutTask
	losses  []Loss
	// lostApp says that members stay whose whole app is missing, and lostOwnApp that the labels are that app's too.
	lostApp, lostOwnApp bool
	noApps, overLimit   bool
	// lastMembers is how many stay although they fail a check in Marathon.
	lastMembers int

	*Facts
	stored *v1alpha1.LoadBalancerService
	// confirmedCount walks the stored members, so it runs at most once, and only if a member is in doubt.
	confirmedCount func() int
	// key is the group that gives the members.
	key string
	// before has the stored members, and leftOutFor the reason why a task is left out now, by task id.
	before     map[string]v1alpha1.Member
	leftOutFor map[string]string
	// listed are the tasks that Marathon shows, and placed those that have their place in sets.
	listed, placed map[string]bool
	// drainedForKill matters because word of such a task's end is lost if pacer restarts just then.
	drainedForKill map[string]bool
}

// mergeMembers works out the sets and drains of spec, which is stored's spec with its new settings.
func mergeMembers(stored *v1alpha1.LoadBalancerService, spec *v1alpha1.LoadBalancerServiceSpec, want *labels.Service, f *Facts) *merge {
	m := &merge{
		Facts: f, stored: stored, drain: spec.Drain, drainedForKill: drainedForKill(spec.Drain),
		before: map[string]v1alpha1.Member{}, leftOutFor: map[string]string{}, listed: map[string]bool{}, placed: map[string]bool{},
		confirmedCount: sync.OnceValue(func() int { return countConfirmed(stored.Spec.MemberSets) }),
	}
	from := spec.MembersFrom()
	if from == nil {
		m.sets = slices.DeleteFunc(slices.Clone(spec.MemberSets), v1alpha1.MemberSet.FromApp)
		return m
	}
	m.key = from.App
	apps := f.Group(m.key).apps
	m.noApps = len(apps) == 0

	for _, app := range apps {
		m.noteListed(app)
	}
	for _, member := range appMembers(spec.MemberSets) {
		m.before[member.TaskID] = member
	}

	now := m.currentMembers(spec, want, apps)
	failing := m.join(spec.MemberSets, m.withLastHealth(now))
	m.keepLastMembers(failing)
	m.finishSets(spec.MemberSets)
	m.limit()
	m.keepGuards(spec.MemberSets, now)
	labels.Supersede(m.sets, spec.MemberSets, apps, f.leadApp(m.key))
	m.pruneDrains()
	m.lostOwnApp = m.lostApp && !namesMembers(spec)
	return m
}

// appSets returns the sets that the app reconciler writes.
func appSets(sets []v1alpha1.MemberSet) (own []*v1alpha1.MemberSet) {
	for i := range sets {
		if sets[i].FromApp() {
			own = append(own, &sets[i])
		}
	}
	return own
}

func appMembers(sets []v1alpha1.MemberSet) (members []v1alpha1.Member) {
	for _, set := range appSets(sets) {
		members = append(members, set.Members...)
	}
	return members
}

func drainedForKill(drains []v1alpha1.Drain) map[string]bool {
	drained := map[string]bool{}
	for _, drain := range drains {
		if strategy.PrecedesKill(drain) {
			drained[drain.TaskID] = true
		}
	}
	return drained
}

func (m *merge) noteListed(app *workload.App) {
	for i := range app.Tasks {
		m.listed[app.Tasks[i].ID] = true
	}
}

// join makes the sets, and returns by set the members that leave for a failed Marathon check alone.
// It keeps the stored order of the sets, so that other writers see no change in theirs.
func (m *merge) join(stored, now []v1alpha1.MemberSet) (failing map[string][]v1alpha1.Member) {
	taken := map[netip.AddrPort]bool{}
	for _, member := range appMembers(now) {
		taken[endpointOf(member)] = true
		m.placed[member.TaskID] = true
	}
	failing = map[string][]v1alpha1.Member{}
	for _, old := range stored {
		if !old.FromApp() {
			m.sets = append(m.sets, old)
			continue
		}
		set := v1alpha1.MemberSet{Name: old.Name, Weight: old.Weight}
		i := slices.IndexFunc(now, func(s v1alpha1.MemberSet) bool { return s.Name == old.Name })
		if i >= 0 {
			set.Members = now[i].Members
			now = slices.Delete(now, i, i+1)
		}
		failing[set.Name] = m.carryOver(&set, old, taken)
		// A weight can be set before its app exists.
		weighted := set.Weight != nil && !m.cache.AppEnded(workload.AppID(set.Name))
		if i >= 0 || len(set.Members) > 0 || set.Incomplete || m.noApps || weighted {
			m.sets = append(m.sets, set)
		}
	}
	for _, set := range now {
		set.Incomplete = m.app(m.key, workload.AppID(set.Name)).Err != nil
		m.sets = append(m.sets, set)
	}
	return failing
}

// carryOver adds the members of old that stay although Marathon does not show them as such, and returns the failing ones.
func (m *merge) carryOver(set *v1alpha1.MemberSet, old v1alpha1.MemberSet, taken map[netip.AddrPort]bool) (failing []v1alpha1.Member) {
	id := workload.AppID(old.Name)
	app := m.app(m.key, id)
	if app != nil {
		m.noteListed(app)
	}
	vanished := app == nil || (app.Instances > 0 && len(set.Members) == 0)
	for _, member := range old.Members {
		switch task := member.TaskID; {
		case task == "" || m.placed[task] || taken[endpointOf(member)]:
		case m.stays(member, id, app, vanished):
			set.Members = append(set.Members, member)
			m.placed[task] = true
		case m.leftOutFor[task] == labels.ReasonUnhealthy && !m.cache.TaskEnded(task) && m.monitorHasUp(member):
			failing = append(failing, member)
		}
	}
	if (app != nil && app.Err != nil) || (app == nil && len(set.Members) > 0) {
		set.Incomplete = old.Incomplete
	}
	if app == nil && old.Incomplete && len(old.Members) == 0 {
		set.Incomplete = m.unknownMembersStay(id)
	}
	return failing
}

// unknownMembersStay decides on a missing app whose tasks the store has never held. What the device has of it is one loss.
func (m *merge) unknownMembersStay(id workload.AppID) bool {
	all := Item{m.stored.Name, string(id)}
	ended := !m.fromOtherMarathon(&m.stored.Spec) && m.cache.AppEnded(id)
	if ended || m.stored.Spec.State == v1alpha1.StateAbsent || m.approved(all) {
		return false
	}
	// Until a device has reported, nobody knows what it has up.
	devices := m.stored.Status.Devices
	mayBeUp := len(devices) == 0 || summary.HasUnnamedMembers(devices, len(m.before))
	stillUp := mayBeUp && !m.stored.Spec.Settings().Unmonitored()
	m.lostApp = true
	m.losses = append(m.losses, Loss{Item: all, kind: lostMember, Key: m.key, Apps: []workload.AppID{id}, stillUp: stillUp})
	return true
}

// finishSets sorts the members, marks the sets that may lack some, and takes those that serve off the left-out tasks.
func (m *merge) finishSets(stored []v1alpha1.MemberSet) {
	serving := map[string]bool{}
	for _, set := range appSets(m.sets) {
		slices.SortFunc(set.Members, func(a, b v1alpha1.Member) int { return endpointOf(a).Compare(endpointOf(b)) })
		for _, member := range set.Members {
			serving[member.TaskID] = !member.Unconfirmed
		}
		empty := len(set.Members) == 0
		// One name that does not resolve is that agent's trouble. When none does, it is more likely the resolver's.
		unresolved := func(task workload.Task) bool {
			reason := m.leftOutFor[task.ID]
			return !m.placed[task.ID] && (reason == labels.ReasonHostUnknown || (reason == labels.ReasonNoAddress && empty))
		}
		if app := m.app(m.key, workload.AppID(set.Name)); app != nil && !set.Incomplete {
			set.Incomplete = slices.ContainsFunc(app.Tasks, unresolved) || (empty && app.Instances > 0 && neverListed(stored, set.Name))
		}
	}
	m.leftOut = slices.DeleteFunc(m.leftOut, func(task v1alpha1.LeftOutTask) bool { return serving[task.TaskID] })
}

// neverListed reports whether the store has yet to hold an app's tasks. There is then nothing
// to compare a reply with, so one that shows no task fit to serve must not empty a pool that the device already has.
func neverListed(stored []v1alpha1.MemberSet, name string) bool {
	i := slices.IndexFunc(stored, func(set v1alpha1.MemberSet) bool { return set.Name == name })
	if i < 0 {
		return !slices.ContainsFunc(stored, v1alpha1.MemberSet.FromApp)
	}
	return stored[i].Incomplete && len(stored[i].Members) == 0
}

// stays decides on a stored member that Marathon does not show as one now. app is nil if it is missing.
// vanished says that Marathon shows nothing of the app that could serve.
func (m *merge) stays(member v1alpha1.Member, id workload.AppID, app *workload.App, vanished bool) bool {
	task := Item{m.stored.Name, member.TaskID}
	reason := m.leftOutFor[member.TaskID]
	switch {
	case app != nil && app.Err != nil:
		return !m.cache.TaskEnded(member.TaskID)
	case m.listed[member.TaskID] && !m.unfitUnannounced(member):
		// With no apps, the task is listed elsewhere: a slip in membersFrom must not empty the pool.
		return reason == labels.ReasonHostUnknown || reason == labels.ReasonNoAddress || reason == labels.ReasonTooManyMembers || m.noApps
	case m.stored.Spec.State == v1alpha1.StateAbsent, m.approved(task), m.cache.TaskEnded(member.TaskID), m.replaced(member, app):
		return false
	case app == nil && !m.fromOtherMarathon(&m.stored.Spec) && m.cache.AppEnded(id):
		return false
	}
	m.lostApp = m.lostApp || app == nil
	lost := Loss{Item: task, kind: lostDrain, Key: m.key, Apps: []workload.AppID{id}, Endpoint: endpointOf(member)}
	if !m.drainedForKill[member.TaskID] {
		lost.kind = lostMember
		// A task that only fails its checks has not vanished. keepLastMembers sees to it.
		lost.stillUp = vanished && reason != labels.ReasonUnhealthy && m.monitorHasUp(member)
	}
	m.losses = append(m.losses, lost)
	return true
}

// limit takes back the additions if the object would be too large to store.
func (m *merge) limit() {
	count, size, hosts := 0, 0, 0
	for _, set := range m.sets {
		count += len(set.Members)
		for _, member := range set.Members {
			size += memberOverhead + len(member.Address) + len(member.TaskID)
			if member.Guards != "" {
				size += guardsOverhead
			}
			if member.CheckPort != 0 {
				size += checkOverhead
			}
			if member.Host != "" {
				hosts += hostOverhead + len(member.Host)
			}
		}
	}
	if size+hosts > maxMemberBytes { // Only names depend on the hosts, so those go first.
		for _, set := range appSets(m.sets) {
			for i := range set.Members {
				set.Members[i].Host = ""
			}
		}
	}
	m.overLimit = m.overLimit || count > v1alpha1.MaxMembers || size > maxMemberBytes
	if !m.overLimit {
		return
	}
	for _, set := range appSets(m.sets) {
		set.Members = slices.DeleteFunc(set.Members, func(member v1alpha1.Member) bool {
			_, known := m.before[member.TaskID]
			if !known && m.leftOutFor[member.TaskID] == "" {
				m.leftOut = append(m.leftOut, v1alpha1.LeftOutTask{TaskID: member.TaskID, Reason: labels.ReasonTooManyMembers})
			}
			return !known
		})
		// With nothing stored, the device may hold members that must not be swept.
		set.Incomplete = set.Incomplete || len(m.before) == 0
	}
	slices.SortStableFunc(m.leftOut, func(a, b v1alpha1.LeftOutTask) int { return cmp.Compare(a.TaskID, b.TaskID) })
}

// pruneDrains drops the drains of tasks that are gone. One that came back undrained would take traffic.
func (m *merge) pruneDrains() {
	if len(m.drain) == 0 {
		return
	}
	members := map[string]bool{}
	for _, set := range m.sets {
		for _, member := range set.Members {
			members[member.TaskID] = true
		}
	}
	unreadable := anyUnreadable(m.Group(m.key).apps)
	m.drain = slices.DeleteFunc(slices.Clone(m.drain), func(drain v1alpha1.Drain) bool {
		task := Item{m.stored.Name, drain.TaskID}
		switch {
		case drain.TaskID == "" || members[drain.TaskID] || m.listed[drain.TaskID]:
			return false
		case m.cache.TaskEnded(drain.TaskID), m.groupEnded(m.key, m.stored.Spec.MemberSets):
			return true
		case !strategy.PrecedesKill(drain) && m.lacksTasks():
			// Nothing would ask for a person's drain again, so it waits until another task has taken this one's place.
			return false
		case m.approved(task):
			return true
		case unreadable:
			return false
		}
		m.losses = append(m.losses, Loss{Item: task, kind: lostDrain, Key: m.key})
		return false
	})
}

// lacksTasks reports whether Marathon shows fewer tasks than the group wants, so that an unlisted one may still run.
func (m *merge) lacksTasks() bool {
	short := func(app *workload.App) bool { return len(app.Tasks) < app.Instances }
	return m.noApps || slices.ContainsFunc(m.Group(m.key).apps, short)
}
