package services

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// managedByPeople reports whether the service's settings on a device are people's to change, not the labels'.
func managedByPeople(stored *v1alpha1.LoadBalancerService, f *Facts) bool {
	placed := slices.ContainsFunc(stored.Status.Devices, func(d v1alpha1.DeviceStatus) bool { return d.Placement != nil })
	return stored.Spec.Declared != nil || stored.Spec.Side() != nil || (f.opts.RequireApproval && placed) || stored.Status.Inherited()
}

// serves is false for an object that is another installation's since pacer's prefixes, partitions or groups were narrowed.
func (f *Facts) serves(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	return (spec.Generated == nil || f.opts.Labels.Serves(spec.Generated)) && f.opts.Labels.InScope(spec.Source.Group)
}

// reportUnclearWish reports whether a service that no app asks for may still be wanted, and adds the problem that says why.
func (d *Decision) reportUnclearWish(stored *v1alpha1.LoadBalancerService, f *Facts) bool {
	key := d.Spec.Source.Group
	var apps []*workload.App
	for _, id := range appsOf(&d.Spec) {
		if app := f.app(key, id); app != nil {
			apps = append(apps, app)
		}
	}
	switch {
	case !f.serves(&d.Spec):
		d.warn(reasonOutOfScope, "%q is outside this installation's prefixes, partitions or HAProxy groups, "+
			"so only its members are followed", key)
	case anyUnreadable(f.Group(key).apps), anyUnreadable(apps):
		d.warn(labels.ReasonInvalidApp, "an app of %q cannot be read, so the service stays as it is", key)
	case slices.ContainsFunc(apps, labels.Misspelt):
		d.block(v1alpha1.ReasonInvalidLabel, "an app of %q has misspelt %s, so the service stays as it is", key, labels.GroupLabel)
	default:
		return !managedByPeople(stored, f) && d.reportWrongValue(stored, f)
	}
	return true
}

// reportWrongValue reports whether an app may have stopped asking for the service by a slip in a value.
func (d *Decision) reportWrongValue(stored *v1alpha1.LoadBalancerService, f *Facts) bool {
	source := stored.Spec.Source
	for _, app := range f.Group(source.Group).apps {
		for _, wrong := range labels.WrongValues(app, f.opts.Labels) {
			if wrong.Concerns(stored.Name, source) {
				wrong.Blocking = true
				wrong.Message += " The service stays until the label is corrected or removed, or spec.state is Absent"
				d.Problems = append(d.Problems, wrong.Problem)
				return true
			}
		}
	}
	return false
}

// serveUnlabelled is for a service that labels do not decide on. Taking them off its app must not take its traffic away.
func (d *Decision) serveUnlabelled() {
	if d.Spec.Declared != nil {
		d.Spec.Generated = nil
	}
	if !namesMembers(&d.Spec) {
		d.warn(reasonUnlabelled, "the labels of %q no longer ask for this service, but it goes on serving; "+
			"set spec.state to Absent to retire it", d.Spec.Source.Group)
	}
}

// endAnnounced reports whether a service that nothing asks for may go without approval.
func (f *Facts) endAnnounced(spec *v1alpha1.LoadBalancerServiceSpec, lostApp bool) bool {
	key := spec.Source.Group
	if present := f.Group(key).apps; len(present) > 0 {
		// A reply that has lost its labels looks the same as an edit, except that nobody announced it.
		return !lostApp && (slices.ContainsFunc(present, func(app *workload.App) bool { return f.cache.AppChanged(app.ID) }) ||
			slices.ContainsFunc(appsOf(spec), f.cache.AppEnded))
	}
	if f.fromOtherMarathon(spec) {
		return false
	}
	apps := appsOf(spec)
	return f.groupEnded(key, spec.MemberSets) ||
		len(apps) > 0 && !slices.ContainsFunc(apps, func(id workload.AppID) bool { return !f.cache.AppEnded(id) })
}

// groupEnded reports whether every app of a group has ended or moved to another.
// The stored sets may name an app that no reply has shown since pacer started.
func (f *Facts) groupEnded(key string, stored []v1alpha1.MemberSet) bool {
	unexplained := func(set v1alpha1.MemberSet) bool {
		id := workload.AppID(set.Name)
		return set.FromApp() && !f.cache.AppEnded(id) && !f.cache.HasApp(id)
	}
	return f.cache.GroupEnded(key) && !slices.ContainsFunc(stored, unexplained)
}

// fromOtherMarathon reports whether the object came from another Marathon, of whose apps this one's events say nothing.
func (f *Facts) fromOtherMarathon(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	return spec.Source != nil && spec.Source.Marathon != "" && spec.Source.Marathon != f.framework
}

// retire ends the generated part of a service.
func retire(stored *v1alpha1.LoadBalancerService, m *merge) Decision {
	d := Decision{Spec: *stored.Spec.DeepCopy()}
	if d.Spec.Declared == nil {
		d.Spec.State = v1alpha1.StateAbsent
		return d
	}
	d.Spec.Generated = nil
	if namesMembers(&d.Spec) {
		d.takeMembers(m)
		return d
	}
	for _, set := range appSets(d.Spec.MemberSets) {
		*set = v1alpha1.MemberSet{Name: set.Name, Weight: set.Weight}
	}
	d.Spec.Drain = m.drain
	d.Losses = slices.DeleteFunc(m.losses, Loss.CarriesTraffic)
	d.warn(reasonAppNotFound, "Marathon has no %q, so it gives no members; delete the object to retire the service", d.Spec.Source.Group)
	return d
}
