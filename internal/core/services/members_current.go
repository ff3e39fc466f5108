package services

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// currentMembers returns the members that Marathon shows now, and notes the tasks that are left out.
// Whether a failing task is one depends on the settings that apply, which need not be the labels'.
func (m *merge) currentMembers(spec *v1alpha1.LoadBalancerServiceSpec, want *labels.Service, apps []*workload.App) []v1alpha1.MemberSet {
	var sets []v1alpha1.MemberSet
	settings := spec.Settings()
	pin := pinnedPort(spec, want)
	opts := m.opts.Labels.For(settings).Pinned(pin, m.opts.RequireApproval)
	switch {
	case want == nil || namesMembers(spec):
		sets, m.leftOut, _ = labels.Members(apps, int(spec.MembersFrom().PortIndex), opts)
	case pin != nil || want.Settings.Unmonitored() != settings.Unmonitored() || settings.CheckPortIndex() != nil:
		sets, m.leftOut, _ = labels.Members(appsOfSets(apps, want.MemberSets), want.PortIndex, opts.Of(want))
	default:
		sets, m.leftOut = want.MemberSets, slices.Clone(want.LeftOut)
	}
	if settings.Unmonitored() && !opts.HealthCheck {
		m.keepOutForgottenFailures(apps)
	}
	for _, task := range m.leftOut {
		m.leftOutFor[task.TaskID] = task.Reason
		m.overLimit = m.overLimit || task.Reason == labels.ReasonTooManyMembers
	}
	return sets
}

func appsOfSets(apps []*workload.App, sets []v1alpha1.MemberSet) []*workload.App {
	return slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool {
		return !slices.ContainsFunc(sets, func(set v1alpha1.MemberSet) bool { return set.Name == string(app.ID) })
	})
}

// lastFailures returns, by id, the tasks that the stored status shows as failing a check.
func (m *merge) lastFailures() map[string]v1alpha1.LeftOutTask {
	failed := map[string]v1alpha1.LeftOutTask{}
	for _, task := range cmp.Or(m.stored.Status.Source, &v1alpha1.SourceStatus{}).LeftOut {
		if task.Reason == labels.ReasonUnhealthy {
			failed[task.TaskID] = task
		}
	}
	return failed
}

// withLastHealth copies the sets, giving each task of unknown health the health that it last had.
func (m *merge) withLastHealth(now []v1alpha1.MemberSet) []v1alpha1.MemberSet {
	failed := m.lastFailures()
	for i, task := range m.leftOut {
		_, member := m.before[task.TaskID]
		if last, ok := failed[task.TaskID]; ok && !member && task.Reason == labels.ReasonHealthUnknown {
			m.leftOut[i] = last
			m.leftOutFor[task.TaskID] = last.Reason
		}
	}
	sets := make([]v1alpha1.MemberSet, len(now))
	for i, set := range now {
		sets[i].Name = set.Name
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

// keepOutForgottenFailures is for a task that was failing when Marathon lost its results, as it does on a failover.
func (m *merge) keepOutForgottenFailures(apps []*workload.App) {
	failed := m.lastFailures()
	for _, task := range m.leftOut {
		delete(failed, task.TaskID)
	}
	for _, app := range apps {
		for i := range app.Tasks {
			task := &app.Tasks[i]
			if _, ok := failed[task.ID]; ok && len(app.HealthChecks) > 0 && task.Health() == workload.HealthUnknown {
				m.leftOut = append(m.leftOut, v1alpha1.LeftOutTask{TaskID: task.ID, Reason: labels.ReasonHealthUnknown})
			}
		}
	}
}
