package services

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// The reasons of the problems that only the running operator can find.
const (
	reasonAppNotFound = "AppNotFound"
	reasonOutOfScope  = "OutOfScope"
	reasonUnlabelled  = "Unlabelled"
)

const maxLeftOut = 20

// decision is what one object should become.
type Decision struct {
	Spec v1alpha1.LoadBalancerServiceSpec
	// disown deletes the object, which leaves the device as it is.
	Disown bool
	// gone says that the service has outlived its app.
	gone     bool
	Problems []v1alpha1.Problem
	leftOut  []v1alpha1.LeftOutTask
	Losses   []Loss
}

// decide does no I/O and changes none of its arguments. want is nil if no app asks for the
// service, and stored has only a name if there is no object yet.
func Decide(stored *v1alpha1.LoadBalancerService, want *labels.Service, f *Facts) Decision {
	d := Decision{Spec: *stored.Spec.DeepCopy()}
	spec := &d.Spec
	if spec.State == v1alpha1.StateAbsent {
		// With declared settings the object is someone else's, and so is the wish to retire it.
		if want == nil || spec.Declared != nil {
			return d
		}
		spec.State = ""
	}

	want = want.After(stored)
	unwanted := false
	switch {
	case want != nil:
		d.takeSettings(want, f)
		spec.Source.ApprovedPort = approvedPort(stored, want, f)
		d.checkDeclared(want)
		d.checkApprovedPort(want, f)
	case spec.Source == nil:
	case !f.serves(spec) && spec.Declared == nil && spec.Side() == nil:
		d.Disown = true
		return d
	case !f.serves(spec):
		d.report(reasonOutOfScope, false, "%q is outside this installation's prefixes, partitions or HAProxy groups, so only its members are followed", spec.Source.Group)
	case f.unreadable(spec):
		d.report(labels.ReasonInvalidApp, false, "an app of %q cannot be read, so the service stays as it is", spec.Source.Group)
	case f.misspelt(spec):
		d.report(v1alpha1.ReasonInvalidLabel, true, "an app of %q has misspelt %s, so the service stays as it is", spec.Source.Group, labels.GroupLabel)
	default:
		unwanted = managedByPeople(stored, f) || !d.reportWrongValue(stored, f)
	}

	m := mergeMembers(stored, spec, want, f)
	lostApp := m.lostApp && !namesMembers(spec)
	if want != nil && lostApp && stored.Spec.Generated != nil {
		// The app that vanished may be the one whose labels count.
		spec.Generated = stored.Spec.Generated.DeepCopy()
	}
	if unwanted && !lostApp && len(f.Group(spec.Source.Group).apps) > 0 && managedByPeople(stored, f) {
		// Labels do not decide here, so taking them off a running app must not take its traffic away.
		if unwanted = false; spec.Declared != nil {
			spec.Generated = nil
		}
		if !namesMembers(spec) {
			d.report(reasonUnlabelled, false, "the labels of %q no longer ask for this service, but it goes on serving; set spec.state to Absent to retire it", spec.Source.Group)
		}
	}
	// Pods may be serving, so the app's end takes only its tasks away. The labels' last settings stay in force.
	if spec.Side() != nil {
		d.gone = m.noApps && !m.lostApp && want == nil && (unwanted || namesMembers(spec))
		if unwanted = false; d.gone && spec.Declared != nil {
			spec.Generated = nil
		}
	}
	if unwanted && stored.LostSplit() != nil {
		unwanted = false
		d.report(reasonUnlabelled, false, "%q no longer asks for this service, but pods serve it; restore spec.kubernetes, or set spec.state to Absent to retire it", spec.Source.Group)
	}
	if unwanted {
		if service := (Item{Service: stored.Name}); f.approved(service) || f.endAnnounced(spec, lostApp) {
			return retire(stored, m)
		} else if spec.Declared == nil || spec.Generated != nil {
			d.Losses = append(d.Losses, Loss{Item: service, kind: lostService, Key: spec.Source.Group, Apps: appsOf(spec)})
		} else if len(m.losses) == 0 {
			return retire(stored, m) // It was retired before, and nothing is left to lose.
		}
	}
	d.takeMembers(m)
	return d
}

// pinned reports whether the service's settings on a device are people's to change, not the labels'.
func managedByPeople(stored *v1alpha1.LoadBalancerService, f *Facts) bool {
	placed := slices.ContainsFunc(stored.Status.Devices, func(d v1alpha1.DeviceStatus) bool { return d.Placement != nil })
	return stored.Spec.Declared != nil || stored.Spec.Side() != nil || (f.opts.RequireApproval && placed) || stored.Status.Inherited()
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
	for i := range d.Spec.MemberSets {
		if set := &d.Spec.MemberSets[i]; set.FromApp() {
			set.Members, set.Guards, set.Incomplete = nil, nil, false
		}
	}
	d.Spec.Drain = m.drain
	d.Losses = slices.DeleteFunc(m.losses, func(l Loss) bool { return l.kind != lostDrain })
	d.report(reasonAppNotFound, false, "Marathon has no %q, so it gives no members; delete the object to retire the service", d.Spec.Source.Group)
	return d
}

func (d *Decision) takeSettings(want *labels.Service, f *Facts) {
	spec := &d.Spec
	if spec.Source != nil && spec.Source.KeepTLS {
		spec.Generated = nil // Settings that lack their TLS were never good ones.
	}
	spec.Source = &v1alpha1.Source{
		Marathon: f.framework, Group: want.Group, PortIndex: int32(want.PortIndex), RequireApproval: f.opts.RequireApproval,
		AllowWildcard: f.opts.Labels.AllowWildcard,
	}
	d.Problems = slices.Clone(want.Problems)
	// An invalid service keeps its last good settings. With none, each device keeps what it has.
	if want.Settings != nil {
		spec.Generated = want.Settings.DeepCopy()
	}
	if spec.Generated == nil {
		spec.Source.Lookup = want.Lookup.DeepCopy()
	}
	if spec.Declared != nil {
		// The labels do not reach the device, so their faults block nothing. The member limit does.
		for i := range d.Problems {
			d.Problems[i].Blocking = d.Problems[i].Reason == labels.ReasonTooManyMembers && !namesMembers(spec)
		}
	}
}

func (d *Decision) takeMembers(m *merge) {
	d.Spec.MemberSets, d.Spec.Drain, d.leftOut = m.sets, m.drain, m.leftOut
	d.Losses = append(d.Losses, m.losses...)
	if m.overLimit {
		d.Problems = slices.DeleteFunc(d.Problems, func(p v1alpha1.Problem) bool { return p.Reason == labels.ReasonTooManyMembers })
		d.report(labels.ReasonTooManyMembers, true, "one service may have %d members, %d KiB of them and %d apps at most, so no more are added",
			v1alpha1.MaxMembers, maxMemberBytes>>10, maxAppSets)
	}
	if m.lastMembers > 0 {
		d.report(ReasonLastMembers, false, "the last %d of its members fail a health check in Marathon, and stay while the device's monitor has them up", m.lastMembers)
	}
	if m.noApps && namesMembers(&d.Spec) && (!d.gone || d.Spec.Side().Percent < 100) {
		d.report(reasonAppNotFound, false, "membersFrom names %q, which Marathon does not have; for an app in a deployment group, name the group", m.key)
	}
}

func (d *Decision) report(reason string, blocking bool, format string, args ...any) {
	d.Problems = append(d.Problems, v1alpha1.Problem{Reason: reason, Blocking: blocking, Message: fmt.Sprintf(format, args...)})
}

// status is nil when there is nothing to say, so that a sound app needs no status write.
func (d *Decision) Status(held bool) *v1alpha1.SourceStatus {
	if len(d.Problems) == 0 && len(d.leftOut) == 0 && !held && !d.gone {
		return nil
	}
	return &v1alpha1.SourceStatus{
		Problems: d.Problems, LeftOut: d.leftOut[:min(len(d.leftOut), maxLeftOut)], LeftOutCount: int32(len(d.leftOut)), Held: held, Gone: d.gone,
	}
}

// serves is false for an object from before pacer's prefixes, partitions or HAProxy groups were narrowed, which is now another installation's.
func (f *Facts) serves(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	if g := spec.Generated; g != nil && !f.opts.Labels.Serves(g) {
		return false
	}
	return f.opts.Labels.InScope(spec.Source.Group)
}

// unreadable reports whether an app that cannot be decoded might still ask for the service.
func (f *Facts) unreadable(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	return f.Group(spec.Source.Group).unreadable() || slices.ContainsFunc(appsOf(spec), func(id workload.AppID) bool {
		app := f.app(spec.Source.Group, id)
		return app != nil && app.Err != nil
	})
}

// misspelt reports whether an app may have left the service's group by a slip.
func (f *Facts) misspelt(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	return slices.ContainsFunc(appsOf(spec), func(id workload.AppID) bool {
		app := f.app(spec.Source.Group, id)
		return app != nil && labels.Misspelt(app)
	})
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

// gaveUp reports whether a service that nothing asks for may go without the guard's approval.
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

// foreign reports whether the object came from another Marathon, of whose apps this one's events say nothing.
func (f *Facts) fromOtherMarathon(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	return spec.Source != nil && spec.Source.Marathon != "" && spec.Source.Marathon != f.framework
}

// appsOf returns the apps known to have made up the object's own group.
func appsOf(spec *v1alpha1.LoadBalancerServiceSpec) []workload.AppID {
	var ids []workload.AppID
	for _, set := range spec.MemberSets {
		if set.FromApp() && !namesMembers(spec) {
			ids = append(ids, workload.AppID(set.Name))
		}
	}
	if len(ids) == 0 && strings.HasPrefix(spec.Source.Group, "/") {
		ids = append(ids, workload.AppID(spec.Source.Group))
	}
	return ids
}

func namesMembers(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	settings := spec.Settings()
	return settings != nil && settings.MembersFrom != nil
}
