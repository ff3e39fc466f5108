package app

import (
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// firstPassTries is how often a group may fail before the others stop waiting for it.
const firstPassTries = 8

// FirstPass tells when the store has caught up with the first listing. Give it to Setup in Options.
type FirstPass struct {
	reconciler *reconciler

	mu sync.Mutex
	// tries counts each key's visits, and a success as all of them. It is nil once the pass is done.
	tries map[string]int
}

// follow returns r, with its visits counted unless p is nil.
func (p *FirstPass) follow(r *reconciler) reconcile.TypedReconciler[string] {
	if p == nil {
		return r
	}
	p.reconciler = r
	p.tries = map[string]int{}
	return reconcile.TypedFunc[string](func(ctx context.Context, key string) (reconcile.Result, error) {
		_, synced := r.source.Group(key)
		result, err := r.Reconcile(ctx, key)
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case !synced || p.tries == nil || r.appsFirst.isParked(key):
		case err != nil:
			p.tries[key]++
		default:
			p.tries[key] = firstPassTries
		}
		return result, err
	})
}

// Done reports whether every group has been visited, and what Marathon no longer lists has been removed or held.
func (p *FirstPass) Done(ctx context.Context) (bool, error) {
	r := p.reconciler
	if !r.source.Health().Synced {
		return false, nil
	}
	stored, err := r.storedKeys(ctx)
	if err != nil {
		return false, err
	}
	keys := slices.Concat(stored, r.source.Groups())
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tries == nil {
		return true, nil
	}
	if slices.ContainsFunc(keys, func(key string) bool { return p.tries[key] < firstPassTries }) {
		return false, nil
	}
	for _, open := range []verdict{suspected, rechecked, approved} {
		if len(r.verdicts.with(open)) > 0 {
			return false, nil
		}
	}
	p.tries = nil
	return true, nil
}
