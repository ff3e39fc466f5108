package app

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
)

// verdict is how far a loss has come through the guard.
type verdict int

const (
	// suspected has been missing from one read, and rechecked from a listing after that.
	suspected verdict = iota
	rechecked
	held
	approved
)

type record struct {
	loss
	verdict verdict
}

// ledger joins the reconciler, which finds losses, and the guard, which rules on them.
// Forgetting it is safe: every loss is found again, and starts as a suspect.
type ledger struct {
	// changed wakes the guard.
	changed chan struct{}

	mu sync.Mutex
	// records are by service, then by task.
	records map[string]map[string]*record
	at      map[netip.AddrPort][]*record
	// buried has the listed orphans that have had their tombstone.
	buried map[string]bool
}

func newLedger() *ledger {
	return &ledger{
		changed: make(chan struct{}, 1),
		records: map[string]map[string]*record{}, at: map[netip.AddrPort][]*record{}, buried: map[string]bool{},
	}
}

func (l *ledger) is(it item, v verdict) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.records[it.service][it.task]
	return r != nil && r.verdict == v
}

func (l *ledger) approved(it item) bool { return l.is(it, approved) }

func (l *ledger) empty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.records) == 0
}

// settle records all that one service still lacks, and reports whether any of it is held.
// Every other verdict on the service ends here, so an approval is never used twice.
func (l *ledger) settle(service string, losses []loss) (anyHeld bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lost := make(map[string]bool, len(losses))
	for _, found := range losses {
		lost[found.task] = true
		r := l.records[service][found.task]
		if r == nil {
			r = l.add(found)
			signal(l.changed)
		}
		anyHeld = anyHeld || r.verdict == held
	}
	for task, r := range l.records[service] {
		if !lost[task] {
			l.remove(r)
			if r.verdict == held {
				signal(l.changed)
			}
		}
	}
	return anyHeld
}

// with returns the losses that have the verdict.
func (l *ledger) with(v verdict) []loss {
	l.mu.Lock()
	defer l.mu.Unlock()
	var losses []loss
	for _, tasks := range l.records {
		for _, r := range tasks {
			if r.verdict == v {
				losses = append(losses, r.loss)
			}
		}
	}
	return losses
}

// advance raises the losses to the verdict, and returns the keys of those that it changed.
func (l *ledger) advance(losses []loss, v verdict) (keys []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, found := range losses {
		r := l.records[found.service][found.task]
		if r == nil {
			r = l.add(found)
		}
		if r.verdict < v {
			r.verdict = v
			keys = append(keys, r.key)
		}
	}
	return keys
}

// dismiss forgets what the census did not find lost, save approvals yet to be acted on, and returns its keys.
func (l *ledger) dismiss(c *census) (keys []string) {
	lost := make(map[item]bool, len(c.losses))
	for _, found := range c.losses {
		lost[found.item] = true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, tasks := range l.records {
		for _, r := range tasks {
			if !lost[r.item] && (r.verdict != approved || !c.seen[r.service]) {
				l.remove(r)
				keys = append(keys, r.key)
			}
		}
	}
	return keys
}

// displace approves the removal of lost members whose address and port a task of the group
// now has, as their traffic would reach the wrong app. It returns their keys.
func (l *ledger) displace(g *group, preferContainer bool) (keys []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.at) == 0 {
		return nil
	}
	for endpoint, task := range g.endpoints(preferContainer) {
		for _, r := range l.at[endpoint] {
			if r.task != task && r.verdict != approved {
				r.verdict = approved
				keys = append(keys, r.key)
				signal(l.changed)
			}
		}
	}
	return keys
}

func (l *ledger) add(found loss) *record {
	r := &record{loss: found}
	if l.records[r.service] == nil {
		l.records[r.service] = map[string]*record{}
	}
	l.records[r.service][r.task] = r
	if r.endpoint.IsValid() {
		l.at[r.endpoint] = append(l.at[r.endpoint], r)
	}
	return r
}

func (l *ledger) remove(r *record) {
	delete(l.records[r.service], r.task)
	if len(l.records[r.service]) == 0 {
		delete(l.records, r.service)
	}
	l.at[r.endpoint] = slices.DeleteFunc(l.at[r.endpoint], func(other *record) bool { return other == r })
	if len(l.at[r.endpoint]) == 0 {
		delete(l.at, r.endpoint)
	}
}

func (l *ledger) bury(orphan string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.buried[orphan] = true
}

func (l *ledger) isBuried(orphan string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buried[orphan]
}

// keepBuried forgets the orphans that no device lists any more.
func (l *ledger) keepBuried(listed map[string]string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.buried, func(name string, _ bool) bool { return listed[name] == "" })
}

func signal(slot chan<- struct{}) {
	select {
	case slot <- struct{}{}:
	default:
	}
}
