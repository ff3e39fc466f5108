package app

import (
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// ownWrites tells the reconciler's own writes from others' when the watch reports them. A write
// is noted before it is made, as its event can beat its reply. If another writer takes that
// generation first, ours conflicts and is decided again with theirs in view.
type ownWrites struct {
	mu          sync.Mutex
	generations map[string]int64
	// creations holds names by key.
	creations map[string][]string
}

func (w *ownWrites) writing(key string, svc *v1alpha1.LoadBalancerService) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if svc.ResourceVersion == "" {
		w.creations[key] = append(w.creations[key], svc.Name)
	} else {
		w.generations[svc.Name] = svc.Generation + 1
	}
}

// expectCreations has the group visited again for each new object that the cache has yet to see.
func (w *ownWrites) expectCreations(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.creations, key)
}

func (w *ownWrites) forget(key, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.generations, name)
	delete(w.creations, key)
}

func (w *ownWrites) isCreation(obj client.Object) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	key := keysOf(obj)[0]
	i := slices.Index(w.creations[key], obj.GetName())
	if i < 0 {
		return false
	}
	w.creations[key] = slices.Delete(w.creations[key], i, i+1)
	if len(w.creations[key]) == 0 {
		delete(w.creations, key)
	}
	return obj.GetGeneration() == 1
}

func (w *ownWrites) isUpdate(obj client.Object) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	generation, ok := w.generations[obj.GetName()]
	if ok && generation <= obj.GetGeneration() {
		delete(w.generations, obj.GetName())
	}
	return ok && generation == obj.GetGeneration()
}
