package services

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// replaced stands in for the event that a polling pacer never hears. A reply that shows an app with all the
// tasks that it wants has left none out. app is nil if it is missing, and another colour must then have taken over.
func (m *merge) replaced(member v1alpha1.Member, app *workload.App) bool {
	if !m.opts.Polled || m.fromOtherMarathon(&m.stored.Spec) {
		return false
	}
	if app == nil {
		return slices.ContainsFunc(m.Group(m.key).apps, func(other *workload.App) bool { return other.Instances > 0 && isWhole(other) })
	}
	ended := !m.listed[member.TaskID] || m.leftOutFor[member.TaskID] == labels.ReasonNotRunning
	return ended && isWhole(app)
}

func isWhole(app *workload.App) bool {
	running := 0
	for i := range app.Tasks {
		if app.Tasks[i].Serving() {
			running++
		}
	}
	return app.Err == nil && app.Tasks != nil && running >= app.Instances
}
