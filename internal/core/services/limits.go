package services

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// barOutsideLimit lets no task join a service that its app may not have. The labels cannot tell:
// the settings in force may be the last good ones from before the limit, or declared ones.
func (d *Decision) barOutsideLimit(m *merge) {
	opts := m.opts.Labels
	if len(opts.Limits) == 0 {
		return
	}
	settings := d.Spec.Settings()
	guests := opts.Guests(m.Group(m.key).apps)
	refused := slices.ContainsFunc(d.Problems, func(p v1alpha1.Problem) bool {
		return p.Reason == v1alpha1.ReasonOutsideLimit && p.Blocking
	})
	for _, set := range appSets(m.sets) {
		app := m.app(m.key, workload.AppID(set.Name))
		// Declared settings are the operator's own word, for the apps whose group it is.
		if app == nil || (d.Spec.Declared != nil && !slices.Contains(guests, app)) {
			continue
		}
		err := opts.LimitOf(app).Check(settings)
		// With no settings, what a device has is unknown, and most likely what the labels ask for.
		if err == nil && (settings != nil || !refused) {
			continue
		}
		for i := range set.Members {
			set.Members[i].Unconfirmed = true
		}
		if err != nil {
			d.warn(v1alpha1.ReasonOutsideLimit, "no new task of %q joins: %v", app.ID, err)
		}
	}
}
