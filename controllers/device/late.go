package device

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// In a burst the store is needed for the changes themselves, so a status that only tells of success waits for a lull.
// Nothing is lost with one that is never written: the next start works it out again.
const (
	// burstGap is the time between two changes of the device below which they are a burst. lull ends one.
	burstGap = 10 * time.Millisecond
	lull     = 100 * time.Millisecond
	// A status that has waited for maxLate is written in spite of a burst, one of each line in each latePace.
	maxLate  = 2 * time.Second
	latePace = 20 * time.Millisecond
	// lateWriters write at once in a lull, so that the store commits them together.
	lateWriters = 4
)

// outcome is all that a status is made from.
type outcome struct {
	report balancer.Report
	state  state
}

// lateStatus holds the statuses that are not written yet. A service's newer one takes the place of its older.
type lateStatus struct {
	// writing orders the writes of one service. It comes before mu.
	writing keymutex.KeyMutex
	added   chan struct{}

	mu       sync.Mutex
	outcomes map[string]outcome
	// Someone may be waiting for a change, so its status goes before those of a first sync.
	changes, firsts []lateName
	lastChange      time.Time
	// failing has every status written at once, where a failure is retried and reported.
	failing bool
}

type lateName struct {
	name  string
	since time.Time
}

func (s *lateStatus) init() {
	s.writing, s.added, s.outcomes = keymutex.NewHashed(256), make(chan struct{}, 1), map[string]outcome{}
}

// lock keeps the name, which an object loses when reading it again fails.
func (s *lateStatus) lock(name string) (unlock func()) {
	s.writing.LockKey(name)
	return func() { _ = s.writing.UnlockKey(name) }
}

// recordStatus writes a status now, or leaves it for keepWritingLate.
func (l *loop) recordStatus(ctx context.Context, obj *v1alpha1.LoadBalancerService, o outcome, mayWait bool) error {
	s := &l.late
	inBurst := s.noteChange(len(o.report.Made) > 0) || o.report.Yielded || l.backlog.waits(priorityPoll)
	if mayWait && inBurst && !awaited(obj, o.report) && s.put(obj.Name, obj.Status.Device(l.name), l.entry(obj, o.report, o.state), o) {
		return nil
	}
	defer s.lock(obj.Name)()
	s.take(obj.Name)
	err := l.writeStatus(ctx, obj, o.report, o.state)
	s.noteWrite(err)
	return err
}

// awaited reports whether a deploy, a removal or a person waits for this status.
func awaited(obj *v1alpha1.LoadBalancerService, report balancer.Report) bool {
	spec := &obj.Spec
	switch {
	case report.Yielded:
		return false
	case report.Err != nil && !report.Batched, spec.Source == nil, spec.State == v1alpha1.StateAbsent:
		return true
	}
	return len(spec.Drain) > 0 || len(spec.MemberSets) > 1 || spec.Upcoming != nil || spec.Sample != nil || spec.Side() != nil
}

// noteChange reports whether the device was changed a moment ago.
func (s *lateStatus) noteChange(changed bool) (recent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	recent = time.Since(s.lastChange) < burstGap
	if changed {
		s.lastChange = time.Now()
	}
	return recent
}

// put reports whether the status can wait. One that is the only record of what pacer owns, or of what a person chose, cannot.
func (s *lateStatus) put(name string, stored, next *v1alpha1.DeviceStatus, o outcome) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier, waiting := s.outcomes[name]
	if s.failing || next == nil || (!waiting && equality.Semantic.DeepEqual(stored, next)) {
		return false
	}
	known := earlier.report.Placement
	if !waiting && stored != nil {
		known = stored.Placement
	}
	allMarked := known == nil && len(o.report.Made) > 0 &&
		!slices.ContainsFunc(o.report.Made, func(c balancer.Change) bool { return c.Action != balancer.Create })
	if !allMarked && !equality.Semantic.DeepEqual(known, next.Placement) {
		return false
	}
	o.report.Made = nil
	s.outcomes[name] = o
	switch {
	case waiting:
	case stored == nil:
		s.firsts = append(s.firsts, lateName{name, time.Now()})
	default:
		s.changes = append(s.changes, lateName{name, time.Now()})
	}
	wake(s.added)
	return true
}

func (s *lateStatus) take(name string) (outcome, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, ok := s.outcomes[name]
	delete(s.outcomes, name)
	return o, ok
}

func (s *lateStatus) noteWrite(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failing = client.IgnoreNotFound(err) != nil
}

// due returns the services whose status to write now, and whether there is a lull. idle says that no service waits for the device.
func (s *lateStatus) due(idle bool) (names []string, calm, left bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calm = idle && time.Since(s.lastChange) >= lull
	for _, line := range []*[]lateName{&s.changes, &s.firsts} {
		most := len(names) + 1
		if calm {
			most = lateWriters
		}
		for len(*line) > 0 && len(names) < most && (calm || time.Since((*line)[0].since) >= maxLate) {
			if _, waiting := s.outcomes[(*line)[0].name]; waiting {
				names = append(names, (*line)[0].name)
			}
			*line = (*line)[1:]
		}
	}
	return names, calm, len(s.changes)+len(s.firsts) > 0
}

func (l *loop) keepWritingLate(ctx context.Context) {
	// The writers last, as a new goroutine spends a tenth of a write on growing its stack.
	work := make(chan string)
	defer close(work)
	var writing sync.WaitGroup
	for range lateWriters {
		go func() {
			for name := range work {
				l.writeLate(ctx, name)
				writing.Done()
			}
		}()
	}
	for ctx.Err() == nil {
		names, calm, left := l.late.due(!l.backlog.waits(priorityPoll))
		writing.Add(len(names))
		for _, name := range names {
			work <- name
		}
		writing.Wait()
		if !left {
			pause(ctx, time.Hour, l.late.added)
		} else if !calm {
			pause(ctx, latePace, nil)
		}
	}
}

func (l *loop) writeLate(ctx context.Context, name string) {
	s := &l.late
	defer s.lock(name)()
	o, ok := s.take(name)
	if !ok {
		return
	}
	obj := &v1alpha1.LoadBalancerService{}
	err := l.store.Fetch(ctx, name, obj)
	if err == nil && o.report.Service != nil && string(obj.UID) == o.report.Service.UID {
		err = l.writeStatus(ctx, obj, o.report, o.state)
	}
	s.noteWrite(err)
	if client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
		countError(l.name, "store")
		l.enqueue(prioritySweep, name)
	}
}
