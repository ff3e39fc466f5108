package device

import (
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// The queue's priorities. Requests fail until a dead member leaves, so that comes first.
const (
	priorityRemoval      = 10
	priorityCrowdRemoval = 9
	priorityChange       = 0
	prioritySplit        = -1 // Many splits may be watched at once, and must not hold up a change.
	priorityCrowdChange  = -2
	prioritySweep        = handler.LowPriority
	priorityPoll         = handler.LowPriority - 1
)

// crowd is, by priority, how many services of one app may have a change under way before the next ranks lower.
// An app with thousands of ports is then one among the others.
var crowd = map[int]int{priorityRemoval: 8, priorityChange: 2}

// backlog mirrors the queue, which does not tell what waits in it.
type backlog struct {
	mu sync.Mutex
	// queued has the services in the queue, and ready those that a worker has brought to the device and that await their turn.
	queued, ready places
	// running has the services that a worker has. The queue holds their next turn back.
	running map[string]bool
	// timed has the priority of each service that will come back by itself.
	timed map[string]int
	// groups has the app of each service that has one. counted has it for those that have a change, queued or with a worker.
	groups, counted map[string]string
	// inGroup is how many of each app's services are counted.
	inGroup map[string]int
	// counts has, by priority, the services that could use the device now.
	counts map[int]int
	// favoured has, by its own priority, the one service that was moved up and has yet to be served.
	favoured map[int]string
	arrivals int
}

type places map[string]place

// place is one service's claim on the device.
type place struct {
	priority, arrival int
	// changes says that the place counts towards its app's crowd.
	changes bool
	// owed says that the service gets its turn, whatever it has to write.
	owed bool
}

func newBacklog() *backlog {
	return &backlog{
		queued: places{}, ready: places{}, running: map[string]bool{}, timed: map[string]int{},
		groups: map[string]string{}, counted: map[string]string{}, inGroup: map[string]int{},
		counts: map[int]int{}, favoured: map[int]string{},
	}
}

func inCrowd(priority int) int {
	switch priority {
	case priorityRemoval:
		return priorityCrowdRemoval
	case priorityChange:
		return priorityCrowdChange
	}
	return priority
}

func (b *backlog) setGroup(name, group string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.groups[name] = group; group == "" {
		delete(b.groups, name)
	}
}

// add returns the priority at which to queue the service.
func (b *backlog) add(name string, priority int, owed bool) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	p, known := b.queued[name]
	if group := b.groups[name]; group != "" && !owed && priority >= priorityCrowdChange && priority != prioritySplit {
		p.changes = true
		if b.counted[name] == "" {
			b.counted[name] = group
			b.inGroup[group]++
		}
		if b.inGroup[b.counted[name]] > crowd[priority] {
			priority = inCrowd(priority)
		}
	}
	if !known || priority > p.priority {
		b.arrivals++
		p.priority, p.arrival = priority, b.arrivals
	}
	p.owed = p.owed || owed
	b.edit(name, func() { b.queued[name] = p })
	return p.priority
}

// edit keeps counts true through a change to one service.
func (b *backlog) edit(name string, change func()) {
	count := func(by int) {
		if p, waits := b.waiting(name); waits {
			b.counts[p.priority] += by
		}
	}
	count(-1)
	change()
	count(1)
}

func (b *backlog) waiting(name string) (p place, waits bool) {
	if b.running[name] {
		p, waits = b.ready[name]
	} else {
		p, waits = b.queued[name]
	}
	return p, waits
}

// expect notes a service that the queue will bring back after a wait.
func (b *backlog) expect(name string, priority int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timed[name] = priority
}

// begin is for a worker that has taken a service from the queue, and end for when it is done.
func (b *backlog) begin(name string) place {
	b.mu.Lock()
	defer b.mu.Unlock()
	p, known := b.queued[name]
	if priority, timed := b.timed[name]; timed && (!known || priority > p.priority) {
		p.priority = priority
	}
	delete(b.timed, name)
	b.edit(name, func() {
		delete(b.queued, name)
		b.running[name] = true
	})
	return p
}

func (b *backlog) end(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.edit(name, func() {
		delete(b.running, name)
		delete(b.ready, name)
	})
	if group := b.counted[name]; group != "" && !b.queued[name].changes {
		delete(b.counted, name)
		if b.inGroup[group]--; b.inGroup[group] == 0 {
			delete(b.inGroup, group)
		}
	}
	for priority, favoured := range b.favoured {
		if favoured == name && !b.queued[name].owed {
			delete(b.favoured, priority)
		}
	}
}

// await counts a running service as waiting for the device, until served.
func (b *backlog) await(name string, p place) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.edit(name, func() { b.ready[name] = p })
}

// served reports whether the service was moved up meanwhile.
func (b *backlog) served(name string) (owed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	owed = b.ready[name].owed
	b.edit(name, func() { delete(b.ready, name) })
	return owed
}

// waits reports whether any service of at least that priority could use the device now.
func (b *backlog) waits(least int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for priority, count := range b.counts {
		if priority >= least && count > 0 {
			return true
		}
	}
	return false
}

func (b *backlog) waitsAt(priorities []int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(priorities, func(priority int) bool { return b.counts[priority] > 0 })
}

// favour moves the oldest service of one priority up to another, unless the last that it moved still waits.
// It returns the service if the queue must be told.
func (b *backlog) favour(from, to int) (name string, queued bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.counts[from] == 0 || b.favoured[from] != "" {
		return "", false
	}
	var oldest place
	for _, among := range []places{b.ready, b.queued} {
		for other := range among {
			if p, waits := b.waiting(other); waits && p.priority == from && (name == "" || p.arrival < oldest.arrival) {
				name, oldest = other, p
			}
		}
	}
	oldest.priority, oldest.owed, b.favoured[from] = to, true, name
	among := b.queued
	if b.running[name] {
		among = b.ready
	}
	b.edit(name, func() { among[name] = oldest })
	return name, !b.running[name]
}
