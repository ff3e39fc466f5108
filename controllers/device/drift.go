package device

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/summary"
)

const (
	maxDrift = v1alpha1.MaxListedDrift
	// driftMemory is how long an object must be left alone before its drift is forgotten.
	driftMemory = time.Hour
)

// driftLog holds the objects that drifted lately, the latest first.
type driftLog []v1alpha1.Drift

func (d *driftLog) note(service, object string, now time.Time) {
	entry := v1alpha1.Drift{Object: object, Service: service, Count: 1, Last: metav1.NewTime(now.Truncate(time.Second))}
	if i := slices.IndexFunc(*d, func(old v1alpha1.Drift) bool { return old.Object == object }); i >= 0 {
		entry.Count += (*d)[i].Count
		*d = slices.Delete(*d, i, i+1)
	}
	*d = slices.Insert(*d, 0, entry)[:min(len(*d)+1, maxDrift)]
}

func (d *driftLog) current(now time.Time) []v1alpha1.Drift {
	*d = slices.DeleteFunc(*d, func(entry v1alpha1.Drift) bool { return now.Sub(entry.Last.Time) > driftMemory })
	return slices.Clone(*d)
}

// onlyAddsCheckedMembers reports whether all that is pending may come from a first check that has ended since the status was written.
func onlyAddsCheckedMembers(status *v1alpha1.DeviceStatus, pending []balancer.Change) bool {
	states := map[string]v1alpha1.MemberState{}
	for _, m := range status.Members {
		states[m.Member] = m.State
	}
	full := status.MembersAtLimit()
	for _, change := range pending {
		state, listed := states[change.Admits]
		mayHaveWaited := state == v1alpha1.MemberChecking || (full && !listed)
		if change.Admits == "" || !mayHaveWaited {
			return false
		}
	}
	return true
}

// noteDrift records changes that a service needs although the device had accepted its spec.
func (l *loop) noteDrift(service string, changes []balancer.Change) {
	if len(changes) == 0 {
		return
	}
	l.log.Info("The device has drifted", "service", service, "changes", describe(changes, 5))
	drifted.WithLabelValues(l.name).Inc()
	l.mu.Lock()
	defer l.mu.Unlock()
	seen := map[string]bool{}
	for _, change := range changes {
		// A node is only ever made on a member's behalf.
		if object := change.Object(); !seen[object] && change.Kind != "node" && len(seen) < 3 {
			seen[object] = true
			l.drift.note(service, object, time.Now())
		}
	}
}

// repeatedDrift names an object of the service that keeps drifting, if there is one.
func (l *loop) repeatedDrift(service string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	object := ""
	for _, entry := range l.drift {
		if entry.Service == service && entry.Count >= summary.RepeatedDrift && (object == "" || entry.Object < object) {
			object = entry.Object
		}
	}
	return object
}
