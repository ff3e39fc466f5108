package services

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	// maxMemberBytes leaves room for drains and status within etcd's 1.5 MiB.
	maxMemberBytes = 1 << 20
	memberOverhead = len(`{"address":"","port":65535,"taskID":""},`)
	guardsOverhead = len(`"guards":"0123456789ab","successor":true,`)
	maxAppSets     = 16
)

// merge joins the members that Marathon shows now with those that are stored.
type merge struct {
	sets    []v1alpha1.MemberSet
	drain   []v1alpha1.Drain
	leftOut []v1alpha1.LeftOutTask
	losses  []Loss
	// lostApp says that members stay whose whole app is missing.
	lostApp, noApps, overLimit bool
	// lastMembers is how many stay although they fail a check in Marathon.
	lastMembers int

	*Facts
	stored    *v1alpha1.LoadBalancerService
	monitored monitored
	// key is the group that gives the members.
	key string
	// before has the stored members, and left the reason why a task is left out now, by task id.
	before     map[string]v1alpha1.Member
	leftOutFor map[string]string
	listed     map[string]bool
	// doomed are the tasks that pacer drained in order to kill them. Word of their end is lost if it restarts just then.
	drainedForKill map[string]bool
}

// mergeMembers works out the sets and drains of spec, which is stored's spec with its new settings.
func mergeMembers(stored *v1alpha1.LoadBalancerService, spec *v1alpha1.LoadBalancerServiceSpec, want *labels.Service, f *Facts) *merge {
	m := &merge{Facts: f, stored: stored, monitored: monitoredOf(stored), drain: spec.Drain,
		before: map[string]v1alpha1.Member{}, leftOutFor: map[string]string{}, listed: map[string]bool{}, drainedForKill: drainedForKill(spec.Drain)}
	from := spec.MembersFrom()
	if from == nil {
		m.sets = slices.DeleteFunc(slices.Clone(spec.MemberSets), v1alpha1.MemberSet.FromApp)
		return m
	}
	m.key = from.App
	apps := f.Group(m.key).apps
	m.noApps = len(apps) == 0

	now := m.currentMembers(spec, want, apps)
	for _, app := range apps {
		m.noteListed(app)
	}
	for _, task := range m.leftOut {
		m.leftOutFor[task.TaskID] = task.Reason
		m.overLimit = m.overLimit || task.Reason == labels.ReasonTooManyMembers
	}
	for _, set := range spec.MemberSets {
		if set.FromApp() {
			for _, member := range set.Members {
				m.before[member.TaskID] = member
			}
		}
	}

	m.join(spec.MemberSets, m.withLastHealth(now))
	m.limit()
	m.keepGuards(spec.MemberSets, now)
	m.pruneDrains()
	return m
}

func drainedForKill(drains []v1alpha1.Drain) map[string]bool {
	doomed := map[string]bool{}
	for _, drain := range drains {
		if strategy.PrecedesKill(drain) {
			doomed[drain.TaskID] = true
		}
	}
	return doomed
}

func (m *merge) noteListed(app *workload.App) {
	for i := range app.Tasks {
		m.listed[app.Tasks[i].ID] = true
	}
}

// withVerdicts copies the sets, giving each task of unknown health its last verdict.
func (m *merge) withLastHealth(now []v1alpha1.MemberSet) []v1alpha1.MemberSet {
	failed := map[string]v1alpha1.LeftOutTask{}
	if status := m.stored.Status.Source; status != nil {
		for _, task := range status.LeftOut {
			if task.Reason == labels.ReasonUnhealthy {
				failed[task.TaskID] = task
			}
		}
	}
	for i, task := range m.leftOut {
		_, member := m.before[task.TaskID]
		if last, ok := failed[task.TaskID]; ok && !member && task.Reason == labels.ReasonHealthUnknown {
			m.leftOut[i], m.leftOutFor[task.TaskID] = last, last.Reason
		}
	}
	sets := make([]v1alpha1.MemberSet, len(now))
	for i, set := range now {
		sets[i] = v1alpha1.MemberSet{Name: set.Name}
		for _, member := range set.Members {
			if last, ok := m.before[member.TaskID]; ok && !last.Unconfirmed {
				member.Unconfirmed = false
			}
			if m.leftOutFor[member.TaskID] != labels.ReasonUnhealthy {
				sets[i].Members = append(sets[i].Members, member)
			}
		}
	}
	return sets
}

// join keeps the stored order of the sets, so that other writers see no change in theirs.
func (m *merge) join(stored, now []v1alpha1.MemberSet) {
	taken, placed := map[netip.AddrPort]bool{}, map[string]bool{}
	for _, set := range now {
		for _, member := range set.Members {
			taken[endpointOf(member)], placed[member.TaskID] = true, true
		}
	}
	failing := map[string][]v1alpha1.Member{}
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
		id := workload.AppID(old.Name)
		app := m.app(m.key, id)
		if app != nil {
			m.noteListed(app)
		}
		vanished := app == nil || (app.Instances > 0 && len(set.Members) == 0)
		for _, member := range old.Members {
			switch {
			case member.TaskID == "" || placed[member.TaskID] || taken[endpointOf(member)]:
			case m.stays(member, id, app, vanished):
				set.Members = append(set.Members, member)
				placed[member.TaskID] = true
			case m.leftOutFor[member.TaskID] == labels.ReasonUnhealthy && !m.cache.TaskEnded(member.TaskID) && m.monitored.vouchesFor(member):
				failing[set.Name] = append(failing[set.Name], member)
			}
		}
		if (app != nil && app.Err != nil) || (app == nil && len(set.Members) > 0) {
			set.Incomplete = old.Incomplete
		}
		// A weight can be set before its app exists.
		if i >= 0 || len(set.Members) > 0 || m.noApps || (set.Weight != nil && !m.cache.AppEnded(id)) {
			m.sets = append(m.sets, set)
		}
	}
	for _, set := range now {
		set.Incomplete = m.app(m.key, workload.AppID(set.Name)).Err != nil
		m.sets = append(m.sets, set)
	}
	m.keepLastMembers(failing)

	serving := map[string]bool{}
	for i := range m.sets {
		set := &m.sets[i]
		if !set.FromApp() {
			continue
		}
		slices.SortFunc(set.Members, func(a, b v1alpha1.Member) int { return endpointOf(a).Compare(endpointOf(b)) })
		for _, member := range set.Members {
			serving[member.TaskID] = !member.Unconfirmed
		}
		if app := m.app(m.key, workload.AppID(set.Name)); app != nil && !set.Incomplete {
			set.Incomplete = slices.ContainsFunc(app.Tasks, func(task workload.Task) bool {
				// One name that does not resolve is that agent's trouble. When none does, it is more likely the resolver's.
				reason := m.leftOutFor[task.ID]
				return !placed[task.ID] && (reason == labels.ReasonHostUnknown || (reason == labels.ReasonNoAddress && len(set.Members) == 0))
			}) || (len(set.Members) == 0 && app.Instances > 0 && neverListed(stored, set.Name))
		}
	}
	m.leftOut = slices.DeleteFunc(m.leftOut, func(task v1alpha1.LeftOutTask) bool { return serving[task.TaskID] })
}

// neverListed reports whether the store has yet to hold an app's tasks. The guard then has nothing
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
	switch {
	case app != nil && app.Err != nil:
		return !m.cache.TaskEnded(member.TaskID)
	case m.listed[member.TaskID] && !m.unfitUnannounced(member):
		// With no apps, the task is listed elsewhere: a slip in membersFrom must not empty the pool.
		reason := m.leftOutFor[member.TaskID]
		return reason == labels.ReasonHostUnknown || reason == labels.ReasonNoAddress || reason == labels.ReasonTooManyMembers || m.noApps
	case m.stored.Spec.State == v1alpha1.StateAbsent, m.approved(task), m.cache.TaskEnded(member.TaskID):
		return false
	case app == nil && !m.fromOtherMarathon(&m.stored.Spec) && m.cache.AppEnded(id):
		return false
	}
	m.lostApp = m.lostApp || app == nil
	kind := lostMember
	if m.drainedForKill[member.TaskID] {
		kind = lostDrain
	}
	// A task that only fails its checks has not vanished. keepLastMembers sees to it.
	stillUp := vanished && kind == lostMember && m.leftOutFor[member.TaskID] != labels.ReasonUnhealthy && m.monitored.vouchesFor(member)
	m.losses = append(m.losses, Loss{Item: task, kind: kind, Key: m.key, Apps: []workload.AppID{id}, Endpoint: endpointOf(member), stillUp: stillUp})
	return true
}

// limit takes back the additions if the object would be too large to store.
func (m *merge) limit() {
	count, size := 0, 0
	for _, set := range m.sets {
		count += len(set.Members)
		for _, member := range set.Members {
			size += memberOverhead + len(member.Address) + len(member.TaskID)
			if member.Guards != "" {
				size += guardsOverhead
			}
		}
	}
	m.overLimit = m.overLimit || count > v1alpha1.MaxMembers || size > maxMemberBytes
	if !m.overLimit {
		return
	}
	for i := range m.sets {
		set := &m.sets[i]
		if !set.FromApp() {
			continue
		}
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
	unreadable := m.Group(m.key).unreadable()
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
