package services

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// currentMembers returns the members that Marathon shows now, and notes the tasks that are left out.
// Whether a failing task is one depends on the settings that apply, which need not be the labels'.
func (m *merge) currentMembers(spec *v1alpha1.LoadBalancerServiceSpec, want *labels.Service, apps []*workload.App) (sets []v1alpha1.MemberSet) {
	settings := spec.Settings()
	pin := pinnedPort(spec, want)
	opts := m.opts.Labels.For(settings).Pinned(pin, m.opts.RequireApproval)
	switch {
	case want == nil || namesMembers(spec):
		sets, m.leftOut = labels.Members(apps, int(spec.MembersFrom().PortIndex), opts)
	case pin != nil || want.Settings.Unmonitored() != settings.Unmonitored():
		sets, m.leftOut = labels.Members(appsOfSets(apps, want.MemberSets), want.PortIndex, opts.Of(want))
	default:
		sets, m.leftOut = want.MemberSets, slices.Clone(want.LeftOut)
	}
	if settings.Unmonitored() && !opts.HealthCheck {
		m.doubtForgottenFailures(apps)
	}
	return sets
}

func appsOfSets(apps []*workload.App, sets []v1alpha1.MemberSet) []*workload.App {
	return slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool {
		return !slices.ContainsFunc(sets, func(set v1alpha1.MemberSet) bool { return set.Name == string(app.ID) })
	})
}

// doubtForgottenFailures keeps out a task that was failing when Marathon lost its results, as it does on a failover.
func (m *merge) doubtForgottenFailures(apps []*workload.App) {
	if m.stored.Status.Source == nil {
		return
	}
	failed := map[string]bool{}
	for _, task := range m.stored.Status.Source.LeftOut {
		failed[task.TaskID] = task.Reason == labels.ReasonUnhealthy
	}
	for _, task := range m.leftOut {
		delete(failed, task.TaskID)
	}
	for _, app := range apps {
		for i := range app.Tasks {
			task := &app.Tasks[i]
			if failed[task.ID] && len(app.HealthChecks) > 0 && task.Health() == workload.HealthUnknown {
				m.leftOut = append(m.leftOut, v1alpha1.LeftOutTask{TaskID: task.ID, Reason: labels.ReasonHealthUnknown})
			}
		}
	}
}
