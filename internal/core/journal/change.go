package journal

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// The values of a Subject's Object.
const (
	OfService = "service"
	OfRollout = "rollout"
	OfDevice  = "device"
	OfAgent   = "agent"
)

// Author is who made a write.
type Author struct {
	Name string
	// Own says that it is one of pacer's loops. Only then is a name inside the object, such as a drain's requestedBy, believed.
	Own bool
}

// Marathon is the author of what the app loop writes.
var Marathon = Author{Name: "Marathon", Own: true}

// Loop returns the author for the field manager of one of pacer's loops.
func Loop(manager string) Author {
	switch manager {
	case "pacer-app":
		return Marathon
	case "pacer-endpoints":
		return Author{Name: "Kubernetes", Own: true}
	}
	return Author{Name: "pacer", Own: true}
}

// ClientName is the author for a field manager. A client chooses that name itself, so it must not pass for a person's or a token's.
func ClientName(manager string) string { return "client " + manager }

// SubjectOf names an object, and reports whether its kind has a history.
func SubjectOf(obj metav1.Object) (Subject, bool) {
	switch obj := obj.(type) {
	case *v1alpha1.LoadBalancerService:
		return Subject{Object: OfService, Name: obj.Name, App: cmp.Or(obj.Spec.MembersFrom(), &v1alpha1.MembersFrom{}).App}, true
	case *v1alpha1.Rollout:
		return Subject{Object: OfRollout, Name: obj.Name, App: appOf(obj)}, true
	case *v1alpha1.LoadBalancer:
		return Subject{Object: OfDevice, Name: obj.Name}, true
	case *v1alpha1.Evacuation:
		return Subject{Object: OfAgent, Name: obj.Spec.Host}, true
	}
	return Subject{}, false
}

func appOf(ro *v1alpha1.Rollout) string {
	if ro.Status.App != "" {
		return ro.Status.App
	}
	var app struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(ro.Spec.App.Raw, &app) // With no id it is /, which no prefix covers.
	return terminal.Clip(string(workload.ParseAppID(app.ID)), maxWhat)
}

// RecordOf returns an empty record for an object.
func RecordOf(obj metav1.Object) v1alpha1.ChangeRecord {
	subject, _ := SubjectOf(obj)
	record := v1alpha1.ChangeRecord{ChangeSubject: subject}
	if svc, ok := obj.(*v1alpha1.LoadBalancerService); ok && !strings.HasPrefix(subject.App, "/") {
		for _, set := range svc.Spec.MemberSets {
			if set.FromApp() {
				record.Apps = append(record.Apps, set.Name)
			}
		}
	}
	return record
}

// SpecChanges describes a write of a spec. before is nil for a new object.
func SpecChanges(before, after metav1.Object, by Author, now time.Time) []Line {
	n := &notes{author: by}
	switch after := after.(type) {
	case *v1alpha1.LoadBalancerService:
		old, _ := before.(*v1alpha1.LoadBalancerService)
		n.serviceSpec(old, after)
	case *v1alpha1.Rollout:
		old, _ := before.(*v1alpha1.Rollout)
		n.rolloutSpec(old, after)
	case *v1alpha1.LoadBalancer:
		old, _ := before.(*v1alpha1.LoadBalancer)
		n.deviceSpec(old, after)
	case *v1alpha1.Evacuation:
		old, _ := before.(*v1alpha1.Evacuation)
		n.evacuationSpec(old, after)
	}
	return n.lines(now)
}

// StatusChanges describes a write of a status.
func StatusChanges(before, after metav1.Object, now time.Time) []Line {
	n := &notes{}
	switch after := after.(type) {
	case *v1alpha1.LoadBalancerService:
		n.serviceStatus(&before.(*v1alpha1.LoadBalancerService).Status, &after.Status)
	case *v1alpha1.Rollout:
		n.rolloutStatus(before.(*v1alpha1.Rollout), &after.Status)
	case *v1alpha1.LoadBalancer:
		n.deviceStatus(&before.(*v1alpha1.LoadBalancer).Status, &after.Status)
	}
	return n.lines(now)
}

// Deletion describes the end of an object. who is empty if unknown.
func Deletion(obj metav1.Object, who string, now time.Time) Line {
	entry := Entry{Time: now, Kind: Removed, Who: who, What: "its object was deleted"}
	switch obj := obj.(type) {
	case *v1alpha1.LoadBalancerService:
		if obj.Spec.State == v1alpha1.StateAbsent && who == "" {
			entry.What = "gone"
		}
	case *v1alpha1.Evacuation:
		entry.Kind, entry.What = Drain, "no longer to be cleared"
	}
	return entry.line()
}

// Unseen stands for a change of a spec that was made while no pacer watched.
func Unseen(who string, at time.Time) Line {
	return Entry{Time: at, Kind: Settings, Who: who, What: "its spec was written while pacer was not running"}.line()
}

// maxListed is how many members an entry names before it counts the rest.
const maxListed = 6

// clauses builds a text such as "added A, B; removed C".
type clauses []string

func (c *clauses) list(verb string, items []string) {
	if len(items) > 0 {
		*c = append(*c, verb+" "+strings.Join(terminal.Shorten(items, maxListed), ", "))
	}
}

func (c clauses) String() string { return strings.Join(c, "; ") }

func (n *notes) addClauses(kind Kind, what clauses, why string) {
	if len(what) > 0 {
		n.add(kind, what.String(), why)
	}
}

func (n *notes) pause(before, after bool) {
	switch {
	case after && !before:
		n.add(Pause, "paused", "")
	case before && !after:
		n.add(Pause, "resumed", "")
	}
}
