package app

import (
	"net/netip"
	"slices"
	"sync"

	"github.com/pacer-lb/pacer/internal/core/services"
)

// verdict is how far a loss has come through the removal check.
type verdict int

const (
	// suspected has been missing from one read, and rechecked from a listing after that.
	suspected verdict = iota
	rechecked
	held
	approved
)

type record struct {
	services.Loss
	verdict verdict
}

// verdicts joins the reconciler, which finds losses, and the removal check, which rules on them.
// Forgetting it is safe: every loss is found again, and starts as a suspect.
type verdicts struct {
	// changed wakes the removal check.
	changed chan struct{}

	mu sync.Mutex
	// records are by service, then by task.
	records map[string]map[string]*record
	at      map[netip.AddrPort][]*record
}

func newVerdicts() *verdicts {
	return &verdicts{
		changed: make(chan struct{}, 1),
		records: map[string]map[string]*record{}, at: map[netip.AddrPort][]*record{},
	}
}

func (v *verdicts) is(it services.Item, want verdict) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	r := v.records[it.Service][it.Task]
	return r != nil && r.verdict == want
}

func (v *verdicts) approved(it services.Item) bool { return v.is(it, approved) }

func (v *verdicts) held(it services.Item) bool { return v.is(it, held) }

func (v *verdicts) empty() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.records) == 0
}

// replace records all that one service still lacks, and reports whether any of it is held.
// Every other verdict on the service ends here, so an approval is never used twice.
func (v *verdicts) replace(service string, losses []services.Loss) (anyHeld bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	lost := services.Items(losses)
	for _, found := range losses {
		if v.records[service][found.Task] == nil {
			signal(v.changed)
		}
		anyHeld = v.recordOf(found).verdict == held || anyHeld
	}
	for _, r := range v.records[service] {
		if !lost[r.Item] {
			v.remove(r)
			if r.verdict == held {
				signal(v.changed)
			}
		}
	}
	return anyHeld
}

func (v *verdicts) with(want verdict) []services.Loss {
	v.mu.Lock()
	defer v.mu.Unlock()
	var losses []services.Loss
	for _, tasks := range v.records {
		for _, r := range tasks {
			if r.verdict == want {
				losses = append(losses, r.Loss)
			}
		}
	}
	return losses
}

// advance raises the losses to the verdict, and returns the keys of those that it changed.
func (v *verdicts) advance(losses []services.Loss, to verdict) (keys []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, found := range losses {
		if r := v.recordOf(found); r.verdict < to {
			r.verdict = to
			keys = append(keys, r.Key)
		}
	}
	return keys
}

// forgetReturned forgets what is no longer missing, save approvals yet to be acted on, and returns its keys.
func (v *verdicts) forgetReturned(missing *services.Missing) (keys []string) {
	lost := services.Items(missing.Losses)
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, tasks := range v.records {
		for _, r := range tasks {
			if !lost[r.Item] && (r.verdict != approved || !missing.Seen[r.Service]) {
				v.remove(r)
				keys = append(keys, r.Key)
			}
		}
	}
	return keys
}

// approveDisplaced approves the removal of lost members whose address and port a task of the group
// now has, as their traffic would reach the wrong app. It returns their keys.
func (v *verdicts) approveDisplaced(g *services.Group, preferContainer bool) (keys []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.at) == 0 {
		return nil
	}
	for endpoint, task := range g.Endpoints(preferContainer) {
		for _, r := range v.at[endpoint] {
			if r.Task != task && r.verdict != approved {
				r.verdict = approved
				keys = append(keys, r.Key)
				signal(v.changed)
			}
		}
	}
	return keys
}

// recordOf adds a loss that is new, as a suspect.
func (v *verdicts) recordOf(found services.Loss) *record {
	if r := v.records[found.Service][found.Task]; r != nil {
		return r
	}
	r := &record{Loss: found}
	if v.records[r.Service] == nil {
		v.records[r.Service] = map[string]*record{}
	}
	v.records[r.Service][r.Task] = r
	if r.Endpoint.IsValid() {
		v.at[r.Endpoint] = append(v.at[r.Endpoint], r)
	}
	return r
}

func (v *verdicts) remove(r *record) {
	delete(v.records[r.Service], r.Task)
	if len(v.records[r.Service]) == 0 {
		delete(v.records, r.Service)
	}
	v.at[r.Endpoint] = slices.DeleteFunc(v.at[r.Endpoint], func(other *record) bool { return other == r })
	if len(v.at[r.Endpoint]) == 0 {
		delete(v.at, r.Endpoint)
	}
}

func signal(slot chan<- struct{}) {
	select {
	case slot <- struct{}{}:
	default:
	}
}
