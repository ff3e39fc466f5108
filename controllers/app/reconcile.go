package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/services"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/queue"
)

// visit is one reconcile of one key.
type visit struct {
	*services.Facts
	key       string
	balancers []v1alpha1.LoadBalancer
	orphans   map[string]v1alpha1.Orphan
	// eventTime is zero unless an event caused the visit.
	eventTime time.Time
	// firstListing says that an app of the first listing was still waiting for its visit, if only this one.
	firstListing bool
}

// Reconcile brings the objects of one group in line with the cache. It never waits on Marathon.
func (r *reconciler) Reconcile(ctx context.Context, key string) (reconcile.Result, error) {
	apps, synced := r.source.Group(key)
	if !synced {
		return reconcile.Result{}, nil // The removal check queues every key again after the first listing.
	}
	r.awaitDevices(ctx)
	r.reassignPorts(key)
	eventTime, _ := r.source.TakeEventTime(key)
	r.ownWrites.expectCreations(key)
	stored, err := r.storedServices(ctx, client.MatchingFields{keyIndex: key})
	if err != nil {
		return reconcile.Result{}, err
	}
	firstListing := r.appsFirst.awaitsApps()
	if r.park(key, len(stored) > 0) {
		return reconcile.Result{}, nil
	}
	balancers, err := r.store.Balancers(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	v := &visit{Facts: r.facts(), key: key, balancers: balancers, eventTime: eventTime, firstListing: firstListing}
	if v.needsNoTurn(apps, stored) {
		queue.PassTurn(ctx)
	}
	g := v.Group(key)
	r.enqueue(priorityRemoval, r.verdicts.approveDisplaced(g, r.opts.Labels.PreferContainerAddress))

	v.orphans = v.Orphans(balancers, key)
	others := map[string]bool{}
	for name := range v.orphans {
		others[name] = true
	}
	for i := range stored {
		others[stored[i].Name] = true
	}
	// Of a group's services with one name on the device, the last wins, so it must be the oldest object.
	var names []string
	for _, want := range slices.Backward(g.Services) {
		names = append(names, want.Name)
		delete(others, want.Name)
	}
	var errs []error
	names = append(names, slices.Sorted(maps.Keys(others))...)
	inTurn := v.inTurn(stored, len(names))
	for i, name := range names {
		if i == inTurn {
			queue.PassTurn(ctx)
		}
		errs = append(errs, r.reconcileService(ctx, v, name))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

func (r *reconciler) reconcileService(ctx context.Context, v *visit, name string) error {
	orphan, isOrphan := v.orphans[name]
	svc, want := r.blank(name), v.Group(v.key).Service(name)
	err := r.store.Fetch(ctx, name, svc)
	switch {
	case apierrors.IsNotFound(err) && want != nil:
		svc = r.blank(name)
	case apierrors.IsNotFound(err) && isOrphan:
		return r.reconcileOrphan(ctx, orphan, v.Facts)
	case err != nil:
		return client.IgnoreNotFound(err)
	case want == nil && svc.Spec.Source != nil:
		want = v.Group(svc.Spec.Source.Group).Service(name)
	}

	if want != nil && want.Twin != nil {
		twin := r.blank(want.Twin.Object)
		if err := r.store.Fetch(ctx, twin.Name, twin); client.IgnoreNotFound(err) != nil {
			return err
		}
		v.Stored = func(string) *v1alpha1.LoadBalancerService { return twin }
	}

	before := svc.DeepCopy()
	d, err := r.writeSpec(ctx, v, svc, want)
	if want != nil && (apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err)) {
		before.DeepCopyInto(svc)
		d, err = r.writeSpec(ctx, v, svc, want.Refused(err))
	}
	if err != nil {
		return err
	}
	if d.Disown {
		log.FromContext(ctx).Info("Leaving a service to another installation", "service", name)
		unchanged := client.Preconditions{UID: &svc.UID, ResourceVersion: &svc.ResourceVersion}
		if err := r.store.Delete(ctx, svc, unchanged); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete %s: %w", name, err)
		}
		return nil
	}
	if svc.Spec.State == v1alpha1.StateAbsent {
		if isOrphan {
			r.retiredOrphans.Store(name, true)
		}
		if before.Spec.State != v1alpha1.StateAbsent {
			log.FromContext(ctx).Info("Retiring a service", "service", name)
		}
	}
	r.problems.set(name, len(d.Problems))
	return client.IgnoreNotFound(r.writeStatus(ctx, v, svc, &d))
}

// writeSpec creates or updates the object.
func (r *reconciler) writeSpec(
	ctx context.Context, v *visit, svc *v1alpha1.LoadBalancerService, want *labels.Service,
) (services.Decision, error) {
	var d services.Decision
	change := func() error {
		d = services.Decide(svc, want, v.Facts)
		if equality.Semantic.DeepEqual(svc.Spec, d.Spec) {
			return nil
		}
		svc.Spec = d.Spec
		if v.eventTime.IsZero() {
			delete(svc.Annotations, v1alpha1.EventTimeAnnotation)
		} else {
			metav1.SetMetaDataAnnotation(&svc.ObjectMeta, v1alpha1.EventTimeAnnotation, v.eventTime.UTC().Format(time.RFC3339Nano))
		}
		r.ownWrites.writing(v.key, svc)
		return nil
	}

	var err error
	if svc.ResourceVersion == "" {
		if err = change(); err == nil {
			err = r.store.Create(ctx, svc)
		}
		if !apierrors.IsAlreadyExists(err) {
			return d, r.forgetFailedWrite(v, svc.Name, "create", err)
		}
		// The cache has yet to see it.
		r.ownWrites.expectCreations(v.key)
		*svc = *r.blank(svc.Name)
		err = r.store.Live().Get(ctx, client.ObjectKeyFromObject(svc), svc)
	}
	name := svc.Name
	if err == nil {
		err = r.store.Edit(ctx, svc, change)
	}
	return d, r.forgetFailedWrite(v, name, "update", err)
}

// forgetFailedWrite makes sure that a failed write hides no one else's from the watch.
func (r *reconciler) forgetFailedWrite(v *visit, name, action string, err error) error {
	if err == nil {
		return nil
	}
	r.ownWrites.forget(v.key, name)
	return fmt.Errorf("%s %s: %w", action, name, err)
}

// writeStatus leaves the summary to the devices when it can, so that a task change costs one write.
func (r *reconciler) writeStatus(ctx context.Context, v *visit, svc *v1alpha1.LoadBalancerService, d *services.Decision) error {
	isHeld := r.verdicts.replace(svc.Name, d.Losses)
	// After a restart the removal check has yet to find its hold again.
	isHeld = isHeld || cmp.Or(svc.Status.Source, &v1alpha1.SourceStatus{}).Held && slices.ContainsFunc(d.Losses, services.Loss.Holdable)
	status := d.Status(isHeld)
	due := func() bool {
		return !equality.Semantic.DeepEqual(svc.Status.Source, status) || len(summary.Expected(svc, v.balancers)) == 0
	}
	if !due() {
		return nil
	}
	return r.store.EditStatus(ctx, svc, func() error {
		if due() {
			svc.Status.Source = status.DeepCopy()
			summary.Service(svc, v.balancers)
		}
		return nil
	})
}

func (r *reconciler) blank(name string) *v1alpha1.LoadBalancerService {
	return &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Namespace: r.opts.Namespace, Name: name}}
}

// reconcileOrphan makes one tombstone for as long as the orphan is listed, as the list may outlive the removal.
func (r *reconciler) reconcileOrphan(ctx context.Context, orphan v1alpha1.Orphan, f *services.Facts) error {
	name := orphan.Service
	if r.isRetired(name) {
		r.verdicts.replace(name, nil)
		return nil
	}
	tombstone, losses := services.DecideOrphan(orphan, f)
	if tombstone != nil {
		tombstone.Namespace = r.opts.Namespace
		if err := client.IgnoreAlreadyExists(r.store.Create(ctx, tombstone)); err != nil {
			return fmt.Errorf("retire orphan %s: %w", name, err)
		}
		r.retiredOrphans.Store(name, true)
		log.FromContext(ctx).Info("Retiring a service that only the device has", "service", name)
	}
	r.verdicts.replace(name, losses)
	return nil
}
