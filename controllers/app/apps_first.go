package app

import (
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// appsFirst keeps a Marathon pod's first objects back until each app of the first listing has had its own. A device gives
// a free address to whoever asks first, and at a takeover the app's is in use.
type appsFirst struct {
	mu sync.Mutex
	// awaited is nil until the first visit.
	awaited map[string]bool
	parked  map[string]bool
}

// park reports whether a group must wait. It is queued again after the last app.
func (r *reconciler) park(key string, stored bool) bool {
	a := &r.appsFirst
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.awaited == nil {
		a.awaited, a.parked = map[string]bool{}, map[string]bool{}
		for _, other := range r.source.Groups() {
			if !r.isPod(other) {
				a.awaited[other] = true
			}
		}
	}
	delete(a.awaited, key)
	delete(a.parked, key)
	switch {
	case len(a.awaited) == 0:
		r.enqueue(handler.LowPriority, slices.Collect(maps.Keys(a.parked)))
		clear(a.parked)
	case !stored && r.isPod(key):
		a.parked[key] = true
	}
	return a.parked[key]
}

func (a *appsFirst) isParked(key string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.parked[key]
}

// awaitsApps reports whether an app of the first listing has yet to be visited.
func (a *appsFirst) awaitsApps() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.awaited == nil || len(a.awaited) > 0
}

func (r *reconciler) isPod(key string) bool {
	group, _ := r.source.Group(key)
	return len(group) > 0 && len(workload.WithoutPods(group)) == 0
}
