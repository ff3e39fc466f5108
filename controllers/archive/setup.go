// Package archive moves history entries from the objects that carry them to the ChangeArchives, in batches.
//
// It writes when an object is about to drop entries to make room, or has been deleted. At rest it writes nothing.
package archive

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// +kubebuilder:rbac:groups=pacer.dev,namespace=system,resources=changearchives,verbs=get;list;create;update

// lastFlush bounds the writes at a stop.
const lastFlush = 5 * time.Second

// Archiver follows the objects, and writes the archive.
type Archiver struct {
	namespace string
	store     *objects.Client
	log       logr.Logger
	queue     *queue
	// outsiders is nil for the embedded store, which itself adds the entries to others' writes.
	outsiders *outsiders

	mu sync.Mutex
	// deleters has who is deleting an object, where the store has told.
	deleters map[types.UID]deleter
}

// New returns an Archiver that does nothing until Setup.
func New(namespace string, inCluster bool) *Archiver {
	a := &Archiver{namespace: namespace, queue: newQueue(), deleters: map[types.UID]deleter{}}
	if inCluster {
		a.outsiders = newOutsiders()
	}
	return a
}

// Setup has the Archiver run while the manager leads.
func (a *Archiver) Setup(mgr manager.Manager) error {
	a.store = objects.New(mgr.GetClient(), mgr.GetAPIReader(), a.namespace, "pacer-archive")
	a.log = mgr.GetLogger().WithName("history")
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		var following sync.WaitGroup
		for obj, list := range map[client.Object]client.ObjectList{
			&v1alpha1.LoadBalancerService{}: nil, &v1alpha1.LoadBalancer{}: nil,
			&v1alpha1.Rollout{}: &v1alpha1.RolloutList{}, &v1alpha1.Evacuation{}: &v1alpha1.EvacuationList{},
		} {
			following.Go(func() { a.follow(ctx, mgr.GetCache(), obj, list) })
		}
		a.run(ctx)
		following.Wait()
		return nil
	}))
}

// follow never fails, as no trouble with the history may stop pacer. A kind that a cluster may lack comes with a list to try first.
func (a *Archiver) follow(ctx context.Context, informers cache.Informers, obj client.Object, list client.ObjectList) {
	for list != nil {
		missing, err := steps.Probe(ctx, a.store, list)
		if err == nil {
			break
		}
		if missing || backoff.Sleep(ctx, retry) != nil {
			return
		}
	}
	informer, err := informers.GetInformer(ctx, obj)
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
			AddFunc:    func(obj any, initial bool) { a.added(ctx, obj.(client.Object), initial) },
			UpdateFunc: func(before, after any) { a.changed(ctx, before.(client.Object), after.(client.Object)) },
			DeleteFunc: func(obj any) {
				if missed, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
					obj = missed.Obj
				}
				a.deleted(ctx, obj.(client.Object))
			},
		})
	}
	if err != nil && ctx.Err() == nil {
		a.log.Error(err, "Cannot follow a kind for the history")
	}
}
