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
	"github.com/pacer-lb/pacer/internal/core/summary"
)

// visit is one reconcile of one key.
type visit struct {
	*facts
	key       string
	balancers []v1alpha1.LoadBalancer
	// eventTime is zero unless an event caused the visit.
	eventTime time.Time
}

// Reconcile brings the objects of one group in line with the cache. It never waits on Marathon.
func (r *reconciler) Reconcile(ctx context.Context, key string) (reconcile.Result, error) {
	if _, synced := r.source.Group(key); !synced {
		return reconcile.Result{}, nil // The guard queues every key again after the first listing.
	}
	eventTime, _ := r.source.TakeEventTime(key)
	r.echoes.expectCreations(key)
	var stored v1alpha1.LoadBalancerServiceList
	if err := r.store.List(ctx, &stored, client.InNamespace(r.opts.Namespace), client.MatchingFields{keyIndex: key}, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, fmt.Errorf("list the services of %q: %w", key, err)
	}
	balancers, err := r.store.Balancers(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	v := &visit{facts: r.facts(), key: key, balancers: balancers, eventTime: eventTime}
	g := v.group(key)
	r.enqueue(priorityRemoval, r.ledger.displace(g, r.opts.Labels.PreferContainerAddress))

	orphans := v.orphans(balancers, key)
	others := maps.Clone(orphans)
	for i := range stored.Items {
		others[stored.Items[i].Name] = key
	}
	// Of a group's services with one name on the device, the last wins, so it must be the oldest object.
	var names []string
	for _, want := range slices.Backward(g.services) {
		names = append(names, want.Name)
		delete(others, want.Name)
	}
	var errs []error
	for _, name := range append(names, slices.Sorted(maps.Keys(others))...) {
		errs = append(errs, r.reconcileService(ctx, v, name, orphans[name] != ""))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

func (r *reconciler) reconcileService(ctx context.Context, v *visit, name string, orphan bool) error {
	svc, want := r.blank(name), v.group(v.key).service(name)
	err := r.store.Fetch(ctx, name, svc)
	switch {
	case apierrors.IsNotFound(err) && want != nil:
		svc = r.blank(name)
	case apierrors.IsNotFound(err) && orphan:
		return r.reconcileOrphan(ctx, name, v.key, v.facts)
	case err != nil:
		return client.IgnoreNotFound(err)
	case want == nil && svc.Spec.Source != nil:
		want = v.group(svc.Spec.Source.Group).service(name)
	}

	before := svc.DeepCopy()
	d, err := r.writeSpec(ctx, v, svc, want, nil)
	if want != nil && (apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err)) {
		before.DeepCopyInto(svc)
		d, err = r.writeSpec(ctx, v, svc, want, err)
	}
	if err != nil {
		return err
	}
	if d.disown {
		log.FromContext(ctx).Info("Leaving a service to another installation", "service", name)
		if err := r.store.Delete(ctx, svc, client.Preconditions{UID: &svc.UID, ResourceVersion: &svc.ResourceVersion}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete %s: %w", name, err)
		}
		return nil
	}
	if svc.Spec.State == v1alpha1.StateAbsent {
		if orphan {
			r.ledger.bury(name)
		}
		if before.Spec.State != v1alpha1.StateAbsent {
			log.FromContext(ctx).Info("Retiring a service", "service", name)
		}
	}
	r.problems.set(name, len(d.problems))
	return client.IgnoreNotFound(r.writeStatus(ctx, v, svc, &d))
}

// writeSpec creates or updates the object. refusal is the store's answer to an earlier try
// with the new settings, which are then left out.
func (r *reconciler) writeSpec(ctx context.Context, v *visit, svc *v1alpha1.LoadBalancerService, want *labels.Service, refusal error) (decision, error) {
	if refusal != nil {
		refused := *want
		refused.Settings, refused.Lookup = nil, nil
		refused.Problems = append(slices.Clone(want.Problems), v1alpha1.Problem{
			Reason: v1alpha1.ReasonInvalidSpec, Blocking: true, Message: "the store refused the settings from the labels: " + refusal.Error(),
		})
		want = &refused
	}
	var d decision
	change := func() error {
		d = decide(svc, want, v.facts)
		if equality.Semantic.DeepEqual(svc.Spec, d.spec) {
			return nil
		}
		svc.Spec = d.spec
		if v.eventTime.IsZero() {
			delete(svc.Annotations, v1alpha1.EventTimeAnnotation)
		} else {
			metav1.SetMetaDataAnnotation(&svc.ObjectMeta, v1alpha1.EventTimeAnnotation, v.eventTime.UTC().Format(time.RFC3339Nano))
		}
		r.echoes.writing(v.key, svc)
		return nil
	}

	var err error
	if svc.ResourceVersion == "" {
		if err = change(); err == nil {
			err = r.store.Create(ctx, svc)
		}
		if !apierrors.IsAlreadyExists(err) {
			return d, r.wrote(v, svc.Name, "create", err)
		}
		// The cache has yet to see it.
		r.echoes.expectCreations(v.key)
		*svc = *r.blank(svc.Name)
		err = r.store.Live().Get(ctx, client.ObjectKeyFromObject(svc), svc)
	}
	name := svc.Name
	if err == nil {
		err = r.store.Edit(ctx, svc, change)
	}
	return d, r.wrote(v, name, "update", err)
}

// wrote makes sure that a failed write hides no one else's from the watch.
func (r *reconciler) wrote(v *visit, name, action string, err error) error {
	if err == nil {
		return nil
	}
	r.echoes.forget(v.key, name)
	return fmt.Errorf("%s %s: %w", action, name, err)
}

// writeStatus leaves the summary to the devices when it can, so that a task change costs one write.
func (r *reconciler) writeStatus(ctx context.Context, v *visit, svc *v1alpha1.LoadBalancerService, d *decision) error {
	isHeld := r.ledger.settle(svc.Name, d.losses)
	// After a restart the guard has yet to find its hold again.
	isHeld = isHeld || cmp.Or(svc.Status.Source, &v1alpha1.SourceStatus{}).Held && slices.ContainsFunc(d.losses, holdable)
	status := d.status(isHeld)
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

func carriesTraffic(l loss) bool { return l.kind != lostDrain }

func doomedMember(l loss) bool { return l.kind == lostDrain && len(l.apps) > 0 }

// holdable is false for a bare drain, which has nothing on a device for a hold to keep.
func holdable(l loss) bool { return carriesTraffic(l) || doomedMember(l) }
