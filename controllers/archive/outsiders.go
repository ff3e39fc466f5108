package archive

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

const (
	// rideWait is how long an entry waits for a write of its object's status, before it goes to the archive.
	rideWait = 2 * time.Second
	// catchUp is how long the write of a status waits for the watch to report the spec that it answers.
	catchUp = 100 * time.Millisecond
	// sameWrite allows for two clocks. An older field manager did not make the write that was just seen.
	sameWrite     = 5 * time.Second
	lookupTimeout = 2 * time.Second
)

// outsiders has the entries for the writes that came without any: in a cluster, those of kubectl, Git and the fleet.
// pacer answers a new spec with a write of the status, which takes them along. A nil outsiders has none.
type outsiders struct {
	mu        sync.Mutex
	unwritten map[types.UID]*unwritten
	// seen has, by kind, the latest resource version that has been looked at.
	seen map[reflect.Type]string
}

type unwritten struct {
	obj   client.Object
	lines []journal.Line
}

func newOutsiders() *outsiders {
	return &outsiders{unwritten: map[types.UID]*unwritten{}, seen: map[reflect.Type]string{}}
}

// noteOutsider is given a nil before for a new object.
func (a *Archiver) noteOutsider(ctx context.Context, before, after client.Object) {
	if a.outsiders == nil {
		return
	}
	defer a.outsiders.sight(after)
	specWas, statusWas := journal.Recent(before)
	spec, status := journal.Recent(after)
	now := time.Now()
	var lines []journal.Line
	if (before == nil || before.GetGeneration() != after.GetGeneration()) && !journal.Gained(specWas, spec, now.Add(-time.Hour)) {
		if len(journal.SpecChanges(before, after, journal.Author{}, now)) > 0 {
			who, at := a.lastWriter(ctx, after)
			if now.Sub(at) > sameWrite {
				who = ""
			}
			lines = journal.SpecChanges(before, after, journal.Author{Name: who}, now)
		}
	}
	if before != nil && status == statusWas {
		lines = append(lines, journal.StatusChanges(before, after, now)...)
	}
	a.hold(ctx, after, lines)
}

// noteUnseen looks at an object that was there when pacer started.
func (a *Archiver) noteUnseen(ctx context.Context, obj client.Object) {
	if a.outsiders == nil {
		return
	}
	defer a.outsiders.sight(obj)
	if !isUnanswered(obj) {
		return
	}
	if who, at := a.lastWriter(ctx, obj); who != "" {
		a.hold(ctx, obj, []journal.Line{journal.Unseen(who, at)})
	}
}

func isUnanswered(obj client.Object) bool {
	switch obj := obj.(type) {
	case *v1alpha1.LoadBalancerService:
		return obj.Status.ObservedGeneration < obj.Generation
	case *v1alpha1.LoadBalancer:
		return obj.Status.ObservedGeneration < obj.Generation
	case *v1alpha1.Rollout:
		return obj.Status.ObservedGeneration < obj.Generation
	}
	return false
}

// lastWriter names the client that wrote this spec, unless that is unknown or it records its own entries.
func (a *Archiver) lastWriter(ctx context.Context, obj client.Object) (who string, at time.Time) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	kind, err := a.store.GroupVersionKindFor(obj)
	stored := &metav1.PartialObjectMetadata{} // The cache keeps no field managers.
	stored.SetGroupVersionKind(kind)
	if err != nil || a.store.Live().Get(ctx, client.ObjectKeyFromObject(obj), stored) != nil {
		return "", at
	}
	for _, entry := range stored.ManagedFields {
		if entry.Subresource == "status" || entry.Time == nil || entry.Time.Time.Before(at) {
			continue
		}
		// These times are in seconds, and a loop of pacer's often answers within one.
		switch isPacer := strings.HasPrefix(entry.Manager, "pacer") && entry.Manager != objects.RestoreManager; {
		case !isPacer:
			who, at = journal.ClientName(entry.Manager), entry.Time.Time
		case entry.Time.After(at) && stored.Generation == obj.GetGeneration():
			who, at = "", entry.Time.Time
		}
	}
	return who, at
}

func (a *Archiver) hold(ctx context.Context, obj client.Object, lines []journal.Line) {
	_, status := journal.Recent(obj)
	if !a.outsiders.update(obj, journal.Lines(status), lines) {
		return
	}
	time.AfterFunc(rideWait, func() {
		if left := a.outsiders.take(obj.GetUID()); len(left) > 0 {
			a.enqueue(ctx, obj, left, soon)
		}
	})
}

func (a *Archiver) archiveUnwritten(ctx context.Context) {
	if a.outsiders == nil {
		return
	}
	a.outsiders.mu.Lock()
	all := a.outsiders.unwritten
	a.outsiders.unwritten = map[types.UID]*unwritten{}
	a.outsiders.mu.Unlock()
	for _, u := range all {
		a.enqueue(ctx, u.obj, u.lines, soon)
	}
}

// Unwritten returns the entries that the next write of a stored object's status should take along.
func (a *Archiver) Unwritten(ctx context.Context, obj client.Object) []journal.Line {
	o := a.outsiders
	if o == nil {
		return nil
	}
	if isUnanswered(obj) {
		// If the time runs out, the entries go to the archive instead.
		_ = wait.PollUntilContextTimeout(ctx, time.Millisecond, catchUp, true, func(context.Context) (bool, error) {
			return o.hasSeen(obj), nil
		})
	}
	_, status := journal.Recent(obj)
	o.mu.Lock()
	defer o.mu.Unlock()
	if u := o.unwritten[obj.GetUID()]; u != nil {
		return without(slices.Clone(u.lines), journal.Lines(status))
	}
	return nil
}

func without(lines, others []journal.Line) []journal.Line {
	return slices.DeleteFunc(lines, func(line journal.Line) bool { return slices.Contains(others, line) })
}

// update forgets the lines that an object now carries, and adds others. It reports whether a wait has begun.
func (o *outsiders) update(obj client.Object, carried, added []journal.Line) (begun bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	u := o.unwritten[obj.GetUID()]
	switch {
	case u != nil:
		u.lines = append(without(u.lines, carried), added...)
	case len(added) > 0:
		o.unwritten[obj.GetUID()] = &unwritten{obj, added}
		return true
	}
	return false
}

func (o *outsiders) take(uid types.UID) []journal.Line {
	if o == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	u := o.unwritten[uid]
	if u == nil {
		return nil
	}
	delete(o.unwritten, uid)
	return u.lines
}

func (o *outsiders) sight(obj client.Object) {
	if o.hasSeen(obj) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.seen[reflect.TypeOf(obj)] = obj.GetResourceVersion()
}

func (o *outsiders) hasSeen(obj client.Object) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	order, err := resourceversion.CompareResourceVersion(o.seen[reflect.TypeOf(obj)], obj.GetResourceVersion())
	return err == nil && order >= 0
}
