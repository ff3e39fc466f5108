package web

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/status"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/store/journals"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

const (
	// A snapshot serves every viewer for at least minAge, however busy the store is. By maxAge the clock alone may have changed a verdict.
	minAge, maxAge = time.Second, 5 * time.Second

	probeInterval, storeTimeout = 5 * time.Second, 4 * time.Second
	maxHistories, historyLife   = 64, 30 * time.Second
)

var errStarting = errors.New("pacer is starting, and has not read its store yet")

// watcher makes snapshots of the operator's cache. It makes none while nobody looks.
type watcher struct {
	store     *objects.Client
	inCluster bool
	informers []cache.Informer
	// A cluster may lack these kinds.
	hasRollouts, hasEvacuations bool

	changed   atomic.Bool
	health    atomic.Pointer[storeHealth]
	histories *utilcache.LRUExpireCache

	mu   sync.Mutex
	last *snapshot
}

// storeHealth is what a cache cannot tell: it goes on answering when the store no longer does.
type storeHealth struct {
	// lostAt is zero while the store answers.
	lostAt time.Time
	// leader says so if no pacer leads.
	leader []finding.Finding
}

func newWatcher(ctx context.Context, mgr manager.Manager, namespace string, inCluster bool) (w *watcher, err error) {
	w = &watcher{
		store:     objects.New(mgr.GetClient(), mgr.GetAPIReader(), namespace, "pacer-page"),
		inCluster: inCluster, histories: utilcache.NewLRUExpireCache(maxHistories),
	}
	w.health.Store(&storeHealth{})
	kinds := []client.Object{&v1alpha1.LoadBalancerService{}, &v1alpha1.LoadBalancer{}}
	if w.hasRollouts, err = w.canList(ctx, &v1alpha1.RolloutList{}); err != nil {
		return nil, err
	}
	if w.hasEvacuations, err = w.canList(ctx, &v1alpha1.EvacuationList{}); err != nil {
		return nil, err
	}
	if w.hasRollouts {
		kinds = append(kinds, &v1alpha1.Rollout{})
	}
	if w.hasEvacuations {
		kinds = append(kinds, &v1alpha1.Evacuation{})
	}
	note := func(any) { w.changed.Store(true) }
	handler := toolscache.ResourceEventHandlerFuncs{AddFunc: note, DeleteFunc: note, UpdateFunc: func(_, obj any) { note(obj) }}
	for _, kind := range kinds {
		informer, err := mgr.GetCache().GetInformer(ctx, kind)
		if err != nil {
			return nil, err
		}
		if _, err := informer.AddEventHandler(handler); err != nil {
			return nil, err
		}
		w.informers = append(w.informers, informer)
	}
	return w, nil
}

// canList asks first, as a cache that can never fill would keep the controllers from starting.
func (w *watcher) canList(ctx context.Context, list client.ObjectList) (bool, error) {
	err := w.store.Live().List(ctx, list, client.InNamespace(w.store.Namespace), client.Limit(1))
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return false, nil
	}
	return err == nil, err
}

// NeedLeaderElection is false, as a standby serves the page too.
func (*watcher) NeedLeaderElection() bool { return false }

// Start checks on the store until ctx ends.
func (w *watcher) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, w.probe, probeInterval)
	return nil
}

func (w *watcher) probe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	now, before := time.Now(), w.health.Load()
	err := w.store.Live().List(ctx, &v1alpha1.LoadBalancerList{}, client.InNamespace(w.store.Namespace), client.Limit(1))
	health := &storeHealth{}
	switch {
	case err != nil && !before.lostAt.IsZero():
		return
	case err != nil:
		health.lostAt = now
	case w.inCluster:
		health.leader = status.Leader(ctx, w.store, now)
	}
	w.health.Store(health)
	if health.lostAt != before.lostAt {
		w.changed.Store(true)
	}
}

func (w *watcher) snapshot(ctx context.Context) (*snapshot, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last != nil {
		if age := time.Since(w.last.at); age < minAge || (age < maxAge && !w.changed.Load()) {
			return w.last, nil
		}
	}
	if slices.ContainsFunc(w.informers, func(informer cache.Informer) bool { return !informer.HasSynced() }) {
		return nil, errStarting
	}
	w.changed.Store(false)
	var (
		services    v1alpha1.LoadBalancerServiceList
		balancers   v1alpha1.LoadBalancerList
		rollouts    v1alpha1.RolloutList
		evacuations v1alpha1.EvacuationList
	)
	err := errors.Join(w.store.ListShared(ctx, &services), w.store.ListShared(ctx, &balancers))
	if w.hasRollouts {
		err = errors.Join(err, w.store.ListShared(ctx, &rollouts))
	}
	if w.hasEvacuations {
		err = errors.Join(err, w.store.ListShared(ctx, &evacuations))
	}
	if err != nil {
		return nil, fmt.Errorf("read the cache: %w", err)
	}
	w.last = &snapshot{at: time.Now(), health: *w.health.Load(), evacuations: byName(evacuations.Items)}
	w.last.Services, w.last.Balancers, w.last.Rollouts = byName(services.Items), byName(balancers.Items), byName(rollouts.Items)
	return w.last, nil
}

// byName sorts by way of pointers, as the objects are large to swap.
func byName[T any, P interface {
	*T
	GetName() string
}](items []T) []T {
	order := make([]P, len(items))
	for i := range items {
		order[i] = &items[i]
	}
	slices.SortFunc(order, func(a, b P) int { return strings.Compare(a.GetName(), b.GetName()) })
	sorted := make([]T, len(items))
	for i, item := range order {
		sorted[i] = *item
	}
	return sorted
}

// history is the page's one read past the cache, so it is kept while the objects stay as they are.
func (w *watcher) history(svc *service, others ...client.Object) (journal.Report, error) {
	key := svc.Name + " " + svc.ResourceVersion
	for _, obj := range others {
		key += " " + obj.GetResourceVersion()
	}
	if known, ok := w.histories.Get(key); ok {
		return known.(journal.Report), nil
	}
	if !w.health.Load().lostAt.IsZero() {
		return journal.Report{}, errors.New("the store does not answer")
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout) // Other viewers share the result, so none may cancel it.
	defer cancel()
	report, err := journals.OfService(ctx, w.store.Live(), svc, others...)
	if err == nil {
		w.histories.Add(key, report, historyLife)
	}
	return report, err
}
