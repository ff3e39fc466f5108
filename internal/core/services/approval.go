package services

import (
	"cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// approvedPort returns the port that an approval covers when the approval does not say: the one
// that the service had when it was approved, or when it was found on a device.
func approvedPort(stored *v1alpha1.LoadBalancerService, want *labels.Service, f *Facts) *v1alpha1.AppPort {
	spec := &stored.Spec
	if !f.opts.RequireApproval || !managedByPeople(stored, f) || (spec.Declared != nil && spec.Declared.AppPort != nil) {
		return nil
	}
	none := &v1alpha1.Settings{}
	earlier := cmp.Or(spec.Source, &v1alpha1.Source{}).ApprovedPort
	return cmp.Or(earlier, cmp.Or(spec.Generated, none).AppPort, cmp.Or(want.Settings, none).AppPort).DeepCopy()
}

// pinnedPort returns the port that the settings in force were made for. It is nil if
// those are the labels' own, which follow the index, or if nothing says.
func pinnedPort(spec *v1alpha1.LoadBalancerServiceSpec, want *labels.Service) *v1alpha1.AppPort {
	settings := spec.Settings()
	switch {
	case spec.Declared == nil && settings != nil && want != nil && want.Settings != nil:
		return nil
	case settings != nil && settings.AppPort != nil:
		return settings.AppPort
	case spec.Source != nil && !namesMembers(spec):
		return spec.Source.ApprovedPort
	}
	return nil
}

// checkApprovedPort reports an app that no longer has the approved port.
func (d *Decision) checkApprovedPort(want *labels.Service, f *Facts) {
	pin := pinnedPort(&d.Spec, want)
	if pin == nil || !f.opts.RequireApproval {
		return
	}
	for _, app := range f.Group(d.Spec.MembersFrom().App).apps {
		if app.Err == nil && !labels.HasPort(app, *pin) {
			d.block(v1alpha1.ReasonAwaitingApproval, "the approval is for %s, which %q does not have, so no new task joins; "+
				"approve another in spec.declared.appPort", labels.DescribePort(*pin), app.ID)
			return
		}
	}
}
