package device

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// deletionQuiet is the lull that ends a batch of deletions, so that the hold judges the batch and not its first few.
const deletionQuiet = 2 * time.Second

// deletions tracks hand-written objects that were seen deleted. It is kept in memory on purpose:
// after a restart they are orphans, which wait for pacer release.
type deletions struct {
	mu sync.Mutex
	// waiting are yet to be judged, or held. passed may be removed from the device.
	waiting, passed map[string]*balancer.Service
	last, oldest    time.Time
	held            *v1alpha1.Hold
	crd             types.UID
}

func (d *deletions) noteDeleted(obj *v1alpha1.LoadBalancerService, device string) {
	svc := balancer.ServiceOf(obj, device)
	if obj.Spec.Source != nil || svc.Absent || svc.Paused || svc.Placement == nil {
		return
	}
	svc.Absent, svc.Deleted = true, true
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.waiting) == 0 {
		d.waiting = map[string]*balancer.Service{}
		d.oldest = obj.CreationTimestamp.Time
	}
	d.waiting[obj.Name] = svc
	d.last = time.Now()
	if obj.CreationTimestamp.Time.Before(d.oldest) {
		d.oldest = obj.CreationTimestamp.Time
	}
}

func (d *deletions) cancel(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.waiting, name)
	delete(d.passed, name)
}

func (d *deletions) approved(name string) *balancer.Service {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.passed[name]
}

func (d *deletions) hold() *v1alpha1.Hold {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.held.DeepCopy()
}

func readCRD(ctx context.Context, store *objects.Client) (*metav1.PartialObjectMetadata, error) {
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	return crd, store.Live().Get(ctx, client.ObjectKey{Name: "loadbalancerservices." + v1alpha1.GroupVersion.Group}, crd)
}

// deletedWithStore reports whether objects went because their namespace or their CRD did, which nobody means as "take them off the device".
func (l *loop) deletedWithStore(ctx context.Context, oldest time.Time) (bool, error) {
	d, store := &l.deletions, l.store
	switch crd, err := readCRD(ctx, store); {
	case apierrors.IsForbidden(err): // The trial below covers a CRD that is still going.
	case apierrors.IsNotFound(err):
		return true, nil
	case err != nil:
		return false, err
	case crd.DeletionTimestamp != nil || (crd.UID != d.crd && !crd.CreationTimestamp.Time.Before(oldest)):
		d.crd = crd.UID
		return true, nil
	}
	var trial client.Object = &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Namespace: l.Namespace, GenerateName: "trial-"}}
	if l.Fleet { // This is all that a member may create.
		trial = l.newBalancer()
	}
	switch err := store.Create(ctx, trial, client.DryRunAll); {
	case err == nil, apierrors.IsInvalid(err), apierrors.IsAlreadyExists(err):
		return false, nil
	case apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return true, nil
	case apierrors.IsForbidden(err): // A dying namespace takes pacer's role with it.
		return true, nil
	default:
		return false, err
	}
}

// judgeDeletions lets a finished batch of deletions through, holds it, or drops it.
func (l *loop) judgeDeletions(ctx context.Context) {
	d := &l.deletions
	d.mu.Lock()
	names := slices.Sorted(maps.Keys(d.waiting))
	last, oldest, held := d.last, d.oldest, d.held
	hold := removalsOf(names, d.waiting).Hold(held, time.Now())
	if len(names) == 0 {
		d.held = nil
	}
	d.mu.Unlock()
	balancers, err := l.store.Balancers(ctx)
	if len(names) == 0 || time.Since(last) < deletionQuiet || err != nil {
		return
	}
	released := holds.Released(hold, balancers)
	if held != nil && held.ID == hold.ID && !released {
		return
	}
	withStore, err := l.deletedWithStore(ctx, oldest)
	if err != nil {
		return
	}
	tooMany := held != nil || l.Threshold.Exceeded(len(names), len(names)+len(cachedServices(ctx, l.store)))

	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case !d.last.Equal(last):
	case withStore:
		l.log.Info("Objects went with their namespace or CRD; the device keeps serving them", "services", len(names))
		d.waiting, d.held = nil, nil
	case tooMany && !released:
		d.held = hold
		l.log.Info("Holding the removal of deleted objects; run pacer release to go ahead", "services", len(names))
	default:
		maps.Copy(d.passed, d.waiting)
		d.waiting, d.held = nil, nil
		l.enqueue(priorityChange, names...)
	}
}

func removalsOf(names []string, services map[string]*balancer.Service) holds.Removals {
	removals := holds.Removals{Source: v1alpha1.HoldDeleted, Items: names, Names: names, Services: len(names)}
	for _, svc := range services {
		removals.Members += len(svc.Members)
	}
	return removals
}
