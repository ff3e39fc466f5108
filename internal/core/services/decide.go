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

// Decision is what one object should become.
type Decision struct {
	Spec v1alpha1.LoadBalancerServiceSpec
	// Disown deletes the object, which leaves the device as it is.
	Disown bool
	// gone says that the service has outlived its app.
	gone     bool
	Problems []v1alpha1.Problem
	leftOut  []v1alpha1.LeftOutTask
	Losses   []Loss
}

// Decide changes none of its arguments. want is nil if no app asks for the
// service, and stored has only a name if there is no object yet.
func Decide(stored *v1alpha1.LoadBalancerService, want *labels.Service, f *Facts) Decision {
	d := Decision{Spec: *stored.Spec.DeepCopy()}
	spec := &d.Spec
	// With declared settings the object is someone else's, and so is the wish to retire it.
	if spec.State == v1alpha1.StateAbsent {
		if want == nil || spec.Declared != nil {
			return d
		}
		spec.State = ""
	}

	if f.podUnknown(spec) {
		d.warn(ReasonPodsUnread, "Marathon's pods cannot be listed, so the service stays as it is")
		return d
	}

	want = keepTwinName(stored, want.After(stored), f)
	want = keepGroupName(stored, want)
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
	default:
		unwanted = !d.reportUnclearWish(stored, f)
	}

	m := mergeMembers(stored, spec, want, f)
	if want != nil && m.lostOwnApp && stored.Spec.Generated != nil {
		// The app that vanished may be the one whose labels count.
		spec.Generated = stored.Spec.Generated.DeepCopy()
	}
	d.barOutsideLimit(m)
	if unwanted && !m.lostOwnApp && len(f.Group(spec.Source.Group).apps) > 0 && managedByPeople(stored, f) {
		unwanted = false
		d.serveUnlabelled()
	}
	switch {
	case spec.Side() != nil:
		// Pods may be serving, so the app's end takes only its tasks away. The labels' last settings stay in force.
		d.gone = m.noApps && !m.lostApp && want == nil && (unwanted || namesMembers(spec))
		if d.gone && spec.Declared != nil {
			spec.Generated = nil
		}
	case !unwanted:
	case stored.LostSplit() != nil:
		d.warn(reasonUnlabelled, "%q no longer asks for this service, but pods serve it; "+
			"restore spec.kubernetes, or set spec.state to Absent to retire it", spec.Source.Group)
	case f.approved(Item{Service: stored.Name}), f.endAnnounced(spec, m.lostOwnApp):
		return retire(stored, m)
	case spec.Declared == nil || spec.Generated != nil:
		d.Losses = []Loss{lossOfService(stored.Name, spec)}
	case len(m.losses) == 0:
		return retire(stored, m) // It was retired before, and nothing is left to lose.
	}
	d.takeMembers(m)
	return d
}

func (d *Decision) takeSettings(want *labels.Service, f *Facts) {
	spec := &d.Spec
	if spec.Source != nil && spec.Source.KeepTLS {
		spec.Generated = nil // Settings that lack their TLS were never good ones.
	}
	protection := want.Protection
	if want.Unreadable && spec.Source != nil {
		protection = spec.Source.Protection
	}
	spec.Source = &v1alpha1.Source{
		Marathon: f.framework, Group: want.Group, PortIndex: int32(want.PortIndex), RequireApproval: f.opts.RequireApproval,
		AllowWildcard: f.opts.Labels.AllowWildcard, Pod: want.Pod,
	}
	d.Problems = slices.Clone(want.Problems)
	// An invalid service keeps its last good settings. With none, each device keeps what it has.
	if want.Settings != nil {
		spec.Generated = want.Settings.DeepCopy()
	}
	if spec.Declared == nil && !f.opts.RequireApproval {
		spec.Source.Protection = protection.DeepCopy()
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
	d.Spec.MemberSets, d.Spec.Drain = m.sets, m.drain
	d.leftOut = m.leftOut
	d.Losses = append(d.Losses, m.losses...)
	if m.overLimit {
		d.Problems = slices.DeleteFunc(d.Problems, func(p v1alpha1.Problem) bool { return p.Reason == labels.ReasonTooManyMembers })
		d.block(labels.ReasonTooManyMembers, "one service may have %d members, %d KiB of them and %d apps at most, so no more are added",
			v1alpha1.MaxMembers, maxMemberBytes>>10, labels.MaxApps)
	}
	if m.lastMembers > 0 {
		d.warn(ReasonLastMembers, "the last %d of its members fail a health check in Marathon, "+
			"and stay while the device's monitor has them up", m.lastMembers)
	}
	if m.noApps && namesMembers(&d.Spec) && (!d.gone || d.Spec.Side().Percent < 100) {
		d.warn(reasonAppNotFound, "membersFrom names %q, which Marathon does not have; "+
			"for an app in a deployment group, name the group", m.key)
	}
}

func (d *Decision) warn(reason, format string, args ...any) {
	d.Problems = append(d.Problems, v1alpha1.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// block reports a problem that keeps the service from being Ready.
func (d *Decision) block(reason, format string, args ...any) {
	d.Problems = append(d.Problems, v1alpha1.Problem{Reason: reason, Blocking: true, Message: fmt.Sprintf(format, args...)})
}

// Status is nil when there is nothing to say, so that a sound app needs no status write.
func (d *Decision) Status(held bool) *v1alpha1.SourceStatus {
	if len(d.Problems) == 0 && len(d.leftOut) == 0 && !held && !d.gone {
		return nil
	}
	return &v1alpha1.SourceStatus{
		Problems: d.Problems, Held: held, Gone: d.gone,
		LeftOut: d.leftOut[:min(len(d.leftOut), maxLeftOut)], LeftOutCount: int32(len(d.leftOut)),
	}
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
