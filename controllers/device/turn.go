package device

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

const (
	// turnLength is how long a service keeps the device from its equals. On a slow device that is one write.
	turnLength = 20 * time.Millisecond
	// longRun is the number of writes after which changes share the device with all that waits, however low.
	longRun = 8
	// overdueAfter is how often a service that never gets through its members sees to its settings and drains.
	overdueAfter = time.Second
)

// belowChanges are the priorities that get a turn after a long run of changes.
var belowChanges = []int{prioritySplit, priorityCrowdChange, prioritySweep}

func (l *loop) enqueue(priority int, names ...string) {
	for _, name := range names {
		l.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(l.backlog.add(name, priority, false))}, name)
	}
}

// enqueueOwed is for a service that has waited long enough, and that dead members must no longer overtake.
func (l *loop) enqueueOwed(name string) {
	l.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(l.backlog.add(name, priorityRemoval, true))}, name)
}

// streak is what a service has had of the device since it last got to the end of its work.
type streak struct {
	writes int
	// attended is when it began, or last saw to more than its members.
	attended time.Time
}

// streaks has those of the services that have yielded.
type streaks struct{ byName sync.Map }

func (s *streaks) take(name string) streak {
	if last, ok := s.byName.LoadAndDelete(name); ok {
		return last.(streak)
	}
	return streak{attended: time.Now()}
}

// turn implements balancer.Turn. Services take turns by priority, and in a ring among equals.
// Each time round, the ring takes in one service from below, so that nothing starves.
type turn struct {
	*loop
	place
	streak
	service string
	began   time.Time
	// next is the priority of the write that was last asked about.
	next    int
	overdue bool
}

func (l *loop) newTurn(name string, p place) *turn {
	return &turn{loop: l, place: p, streak: l.streaks.take(name), service: name}
}

func (t *turn) Yield(removing bool) bool {
	first := t.began.IsZero()
	if first {
		t.began = time.Now()
		t.owed = t.backlog.served(t.service) || t.owed
	} else {
		t.writes++
	}
	t.next = t.priorityOf(removing)
	// A new service is of no use until it is whole, so a first sync finishes the small ones in their order.
	whole := t.next == prioritySweep && t.writes < longRun
	over := !first && !whole && time.Since(t.began) >= turnLength
	if t.priority < priorityChange || !t.backlog.waitsAt(belowChanges) {
		t.overtakes.Store(0)
	} else {
		t.overtakes.Add(1)
	}
	if t.owed && !over {
		return false
	}
	t.letOthersIn()
	return t.backlog.waits(t.next+1) || (over && t.backlog.waits(t.next))
}

func (t *turn) priorityOf(removing bool) int {
	priority := min(t.priority, priorityChange)
	if removing {
		priority = priorityRemoval
	}
	if t.priority == priorityCrowdRemoval || t.priority == priorityCrowdChange {
		return inCrowd(priority)
	}
	return priority
}

func (t *turn) letOthersIn() {
	to := t.next
	if to == priorityCrowdRemoval { // That ring is thousands long.
		to = priorityRemoval
	}
	below := []int{priorityCrowdRemoval, priorityChange}
	if t.overtakes.Load() >= longRun {
		t.overtakes.Store(0)
		below = append(below, belowChanges...)
	}
	for _, from := range below {
		if from >= t.next {
			continue
		}
		if name, queued := t.backlog.favour(from, to); queued {
			t.queue.AddWithOpts(priorityqueue.AddOpts{Priority: &to}, name)
		}
	}
}

func (t *turn) Overdue() bool {
	t.overdue = t.overdue || (t.writes >= longRun && time.Since(t.attended) >= overdueAfter)
	return t.overdue
}

// pass queues a service that has yielded for its next turn.
func (t *turn) pass() {
	if t.overdue {
		t.attended = time.Now()
	}
	t.streaks.byName.Store(t.service, t.streak)
	t.enqueue(t.next, t.service)
}
