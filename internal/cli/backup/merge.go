package backup

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

// merger puts one saved object into the stored one. What the store holds and what the devices
// serve are newer than any backup, so where they disagree with it they win, unless overwrite is set.
type merger struct {
	overwrite bool
	// storeSince is when pacer first ran on this store, or zero.
	storeSince time.Time
	// kept says what stays as it is, in place of the backup's.
	kept []string
}

// takes reports whether a saved part may go in. If it clashes with something newer, that is noted instead.
func (m *merger) takes(clashes bool, format string, args ...any) bool {
	if !clashes || m.overwrite {
		return true
	}
	m.kept = append(m.kept, fmt.Sprintf(format, args...))
	return false
}

// tags merges labels or annotations.
func (m *merger) tags(saved, stored map[string]string) map[string]string {
	if m.overwrite {
		return labels.Merge(stored, saved)
	}
	return labels.Merge(saved, stored)
}

// service leaves the source, the generated settings and the apps' members of a stored object alone.
func (m *merger) service(saved Service, obj *v1alpha1.LoadBalancerService) {
	spec := &obj.Spec
	undeclared := obj.Spec.Declared == nil
	if obj.ResourceVersion == "" {
		spec.Source = saved.Source.DeepCopy()
	}
	if saved.Declared != nil {
		m.declared(saved.Declared, spec)
	}
	if saved.Kubernetes != nil {
		m.side(saved, obj)
		if m.overwrite {
			obj.AskForShare()
		}
	}
	spec.Paused = spec.Paused || saved.Paused
	if spec.Switch == nil && saved.Switch.Disables() { // A decision that the store has is the later one.
		spec.Switch = saved.Switch.DeepCopy()
	}
	for _, set := range saved.MemberSets {
		i := setIndex(spec, set.Name)
		differs := i >= 0 && !equality.Semantic.DeepEqual(spec.MemberSets[i], set)
		if m.takes(differs, "the member set %s, which the store has changed", set.Name) {
			*memberSet(spec, set.Name) = *set.DeepCopy()
		}
	}
	m.weights(saved.Weights, obj)
	for _, drain := range saved.Drain {
		m.drain(drain, obj)
	}
	if m.overwrite {
		delete(obj.Annotations, v1alpha1.RestoredAnnotation)
	} else if undeclared && spec.Declared != nil {
		obj.MarkRestored() // Only the operator can compare them with what the devices have.
	}
}

func (m *merger) weights(saved map[string]int32, obj *v1alpha1.LoadBalancerService) {
	if !m.takes(weightsAreStale(saved, &obj.Spec), "the versions' shares, as the canary has moved on") {
		return
	}
	added := false
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		set := memberSet(&obj.Spec, name)
		added = added || set.Weight == nil
		set.Weight = new(saved[name])
	}
	if m.overwrite {
		delete(obj.Annotations, v1alpha1.RestoredWeightsAnnotation)
	} else if added {
		obj.MarkWeightsRestored()
	}
}

func (m *merger) declared(saved *v1alpha1.Settings, spec *v1alpha1.LoadBalancerServiceSpec) {
	differs := spec.Declared != nil && !equality.Semantic.DeepEqual(spec.Declared, saved)
	if !m.takes(differs, "the declared settings, which the store has changed") {
		return
	}
	if spec.Declared == nil && spec.State == v1alpha1.StateAbsent { // The retirement began for want of these settings.
		spec.State = ""
	}
	spec.Declared = saved.DeepCopy()
}

func (m *merger) side(saved Service, obj *v1alpha1.LoadBalancerService) {
	spec := &obj.Spec
	lost := obj.LostSplit()
	side := (&v1alpha1.LoadBalancerServiceSpec{Kubernetes: saved.Kubernetes, Shift: saved.Shift}).Side().DeepCopy()
	switch {
	case spec.Kubernetes != nil:
		differs := !spec.Side().Equal(side)
		if !differs || !m.takes(differs, "the Kubernetes side, which the store has changed") {
			return
		}
	case side == nil:
	case lost != nil:
		if !m.takes(lost.Percent != side.Percent, "the share for Kubernetes, which is %d%% on the device", lost.Percent) {
			side.Percent = lost.Percent
		}
	case !m.takes(side.Percent > 0 && hasMembersOnDevice(obj), "the share for Kubernetes, which is 0%% on the device"):
		side.Percent = 0
	}
	spec.Kubernetes, spec.Shift = saved.Kubernetes.DeepCopy(), saved.Shift.DeepCopy()
	if !side.Equal(spec.Side()) {
		spec.SetSide(side, false)
	}
	if spec.Generated == nil {
		spec.Generated = saved.Generated.DeepCopy()
	}
}

func hasMembersOnDevice(obj *v1alpha1.LoadBalancerService) bool {
	return slices.ContainsFunc(obj.Status.Devices, func(report v1alpha1.DeviceStatus) bool { return report.Total > 0 })
}

// weightsAreStale is true if the object has other weights, or other versions than those that were weighted.
func weightsAreStale(saved map[string]int32, spec *v1alpha1.LoadBalancerServiceSpec) bool {
	listed := slices.ContainsFunc(spec.MemberSets, v1alpha1.MemberSet.FromApp)
	for name, weight := range saved {
		i := setIndex(spec, name)
		if i < 0 && listed {
			return true
		}
		if i >= 0 && spec.MemberSets[i].Weight != nil && *spec.MemberSets[i].Weight != weight {
			return true
		}
	}
	return false
}

func (m *merger) drain(saved v1alpha1.Drain, obj *v1alpha1.LoadBalancerService) {
	stored := slices.ContainsFunc(obj.Spec.Drain, func(d v1alpha1.Drain) bool { return d.Token == saved.Token })
	// A rollout asks again for the drains that it still needs.
	if stored || strategy.PrecedesKill(saved) || taskIsGone(obj, saved.TaskID) {
		return
	}
	if m.takes(isServing(obj, saved), "the member %s, which is back in service", cmp.Or(saved.TaskID, saved.Member)) {
		obj.Spec.Drain = append(obj.Spec.Drain, *saved.DeepCopy())
	}
}

// isServing reports whether a device has the drain's member in service.
func isServing(obj *v1alpha1.LoadBalancerService, drain v1alpha1.Drain) bool {
	isOut := func(member v1alpha1.MemberStatus) bool {
		if drain.TaskID != "" {
			return member.TaskID == drain.TaskID
		}
		return member.Member == drain.Member
	}
	return slices.ContainsFunc(obj.Status.Devices, func(report v1alpha1.DeviceStatus) bool {
		// A report lists the members that are not up, but only so many.
		listsAll := int(report.Total-report.Up) <= len(report.Members)
		return report.Up > 0 && listsAll && !slices.ContainsFunc(report.Members, isOut)
	})
}

func setIndex(spec *v1alpha1.LoadBalancerServiceSpec, name string) int {
	return slices.IndexFunc(spec.MemberSets, func(set v1alpha1.MemberSet) bool { return set.Name == name })
}

// memberSet adds a set that is missing as incomplete: an empty one would take the members off the device.
func memberSet(spec *v1alpha1.LoadBalancerServiceSpec, name string) *v1alpha1.MemberSet {
	if setIndex(spec, name) < 0 {
		spec.MemberSets = append(spec.MemberSets, v1alpha1.MemberSet{Name: name, Incomplete: true})
	}
	return &spec.MemberSets[setIndex(spec, name)]
}

// taskIsGone is true only if the object lists all its tasks. pacer would drop such a drain again at once.
func taskIsGone(obj *v1alpha1.LoadBalancerService, task string) bool {
	listed := false
	for _, set := range obj.Spec.MemberSets {
		if set.Incomplete || slices.ContainsFunc(set.Members, func(m v1alpha1.Member) bool { return m.TaskID == task }) {
			return false
		}
		listed = listed || set.FromApp()
	}
	if source := obj.Status.Source; source != nil && (int(source.LeftOutCount) > len(source.LeftOut) ||
		slices.ContainsFunc(source.LeftOut, func(t v1alpha1.LeftOutTask) bool { return t.TaskID == task })) {
		return false
	}
	return listed && task != ""
}

func (m *merger) rollout(saved Rollout, obj *v1alpha1.Rollout) {
	spec := *saved.Spec.DeepCopy()
	isNew := obj.ResourceVersion == ""
	if sameJSON(spec.App, obj.Spec.App) {
		spec.App = obj.Spec.App
		spec.Paused = spec.Paused || obj.Spec.Paused
	} else if saved.GivenUp {
		spec.Paused = true // Only the status knew, and without it the bad version would be deployed again.
	}
	spec.Request = obj.Spec.Request
	differs := !isNew && !equality.Semantic.DeepEqual(spec, obj.Spec)
	if m.takes(differs, "its version, size and method, which the store has changed") {
		obj.Spec = spec
	}
	if isNew {
		policy := v1alpha1.IDVersioned
		if saved.KeepsID {
			policy = v1alpha1.IDKeep
		}
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, v1alpha1.RestoredIDPolicyAnnotation, string(policy))
		saved.History.handTo(obj)
	}
	if isNew && !m.overwrite {
		// Only the operator can compare it with what Marathon runs.
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, v1alpha1.RestoredAnnotation, "true")
	} else if isNew {
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, v1alpha1.AskedAnnotation, "true")
	}
}

// sameJSON looks past the file's indentation.
func sameJSON(a, b runtime.RawExtension) bool {
	var x, y any
	return json.UnmarshalCaseSensitivePreserveInts(a.Raw, &x) == nil &&
		json.UnmarshalCaseSensitivePreserveInts(b.Raw, &y) == nil && reflect.DeepEqual(x, y)
}

func (m *merger) evacuation(saved Evacuation, obj *v1alpha1.Evacuation) {
	differs := obj.ResourceVersion != "" && !equality.Semantic.DeepEqual(obj.Spec, saved.Spec)
	if m.takes(differs, "the request, which the store has changed") {
		obj.Spec = *saved.Spec.DeepCopy()
	}
}

// calledOff reports whether a request that the store lacks was made on this very store, so that a person has ended it.
func (m *merger) calledOff(saved Evacuation) bool {
	asked := saved.Spec.RequestedAt
	// A creation time is cut to the second.
	return !m.overwrite && asked != nil && !m.storeSince.IsZero() && asked.After(m.storeSince.Add(time.Second))
}
