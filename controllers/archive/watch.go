package archive

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/journal"
)

// How many bytes of an object's entries the archive may lack before it takes them at leisure, and at once.
// Archiving ahead means that an entry is in two places before it is in one again.
const (
	filling    = journal.RecentLimit * 2 / 3
	nearlyFull = journal.RecentLimit - 160
)

// deleterMemory outlasts the way from a deletion to its event. A deletion that failed is forgotten after it.
const deleterMemory = 10 * time.Second

type deleter struct {
	who string
	at  time.Time
}

// Deleting is told who is about to delete an object. A deletion leaves no object that could carry the name.
func (a *Archiver) Deleting(uid types.UID, who string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.deleters, func(_ types.UID, d deleter) bool { return time.Since(d.at) > deleterMemory })
	a.deleters[uid] = deleter{who, time.Now()}
}

func (a *Archiver) deleterOf(obj client.Object) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if d := a.deleters[obj.GetUID()]; time.Since(d.at) <= deleterMemory {
		return d.who
	}
	return ""
}

func (a *Archiver) added(ctx context.Context, obj client.Object, initial bool) {
	if initial {
		a.noteUnseen(ctx, obj)
	} else {
		a.noteOutsider(ctx, nil, obj)
	}
}

func (a *Archiver) changed(ctx context.Context, before, after client.Object) {
	if before.GetUID() != after.GetUID() { // The watch missed a deletion.
		a.deleted(ctx, before)
		a.added(ctx, after, false)
		return
	}
	a.noteOutsider(ctx, before, after)
	specWas, statusWas := journal.Recent(before)
	spec, status := journal.Recent(after)
	a.keepUp(ctx, after, specWas, spec)
	a.keepUp(ctx, after, statusWas, status)
}

// keepUp is given what an object's spec or status carried before and after a write.
func (a *Archiver) keepUp(ctx context.Context, obj client.Object, before, after string) {
	if before == after || len(after) < filling && strings.HasPrefix(after, before) {
		return
	}
	subject, _ := journal.SubjectOf(obj)
	carried := journal.Lines(after)
	left := slices.DeleteFunc(journal.Lines(before), func(line journal.Line) bool { return slices.Contains(carried, line) })
	left, carried = a.queue.unarchived(subject, left), a.queue.unarchived(subject, carried)
	switch size := journal.Size(carried); {
	case len(left) > 0 || size >= nearlyFull:
		a.enqueue(ctx, obj, append(left, carried...), soon)
	case size >= filling:
		a.enqueue(ctx, obj, carried, atLeisure)
	}
}

func (a *Archiver) deleted(ctx context.Context, obj client.Object) {
	spec, status := journal.Recent(obj)
	lines := append(journal.Lines(spec+"\n"+status), journal.Deletion(obj, a.deleterOf(obj), time.Now()))
	a.enqueue(ctx, obj, append(a.outsiders.take(obj.GetUID()), lines...), soon)
}

// enqueue files what a device says of a service under that service, so that it counts against that app's room and reach.
func (a *Archiver) enqueue(ctx context.Context, obj client.Object, lines []journal.Line, within time.Duration) {
	var own []journal.Line
	for _, line := range lines {
		name := line.Service()
		if name == "" {
			own = append(own, line)
			continue
		}
		svc := &v1alpha1.LoadBalancerService{}
		_ = a.store.Get(ctx, client.ObjectKey{Namespace: a.namespace, Name: name}, svc) // One that is gone counts as no app's.
		svc.Name = name
		a.queue.add(journal.With(journal.RecordOf(svc), line), within)
	}
	if len(own) > 0 {
		a.queue.add(journal.With(journal.RecordOf(obj), own...), within)
	}
}
