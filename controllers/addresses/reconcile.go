package addresses

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	core "github.com/pacer-lb/pacer/internal/core/addresses"
	"github.com/pacer-lb/pacer/internal/core/summary"
)

const (
	// No address is given out until no service has appeared for calm, or for longestWait at most.
	// In a first sync, a service that is still to come may name the address by hand.
	calm        = 500 * time.Millisecond
	longestWait = time.Minute
	unreadRetry = 3 * time.Second
)

// Reconcile is one pass. It stores the leases before the addresses, so that a crash between them frees nothing early.
func (r *reconciler) Reconcile(ctx context.Context, _ string) (reconcile.Result, error) {
	in := &core.Input{Pools: r.Pools, ReuseDelay: r.ReuseDelay}
	stored, err := r.load(ctx, in)
	if err != nil {
		return reconcile.Result{}, err
	}
	result := core.Allocate(in)
	if wait := r.untilCalm(result.NeedsUsed); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	if result.NeedsUsed || (len(r.Pools) > 0 && r.lacksReading(in.Devices)) {
		in.Used, in.Unread = r.readDevices(ctx, in.Devices)
		// The reading takes a while, in which a service may have named an address.
		if stored, err = r.load(ctx, in); err != nil {
			return reconcile.Result{}, err
		}
		if !result.NeedsUsed { // It was only to have a reading, and what has come since has yet to wait.
			in.Used = nil
		}
		result = core.Allocate(in)
	}
	if err := r.writeLeases(ctx, result.Leases); err != nil {
		return reconcile.Result{}, err
	}
	var errs []error
	for _, obj := range stored {
		errs = append(errs, client.IgnoreNotFound(r.write(ctx, obj, result.Outcomes[obj.Name])))
	}
	r.showUsage(result)
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: r.nextPass(result)}, nil
}

// load fills in what is stored, and returns the services that bear on pools. They must not be changed.
func (r *reconciler) load(ctx context.Context, in *core.Input) (stored []*v1alpha1.LoadBalancerService, err error) {
	balancers, err := r.store.Balancers(ctx)
	if err != nil {
		return nil, err
	}
	if !r.loaded {
		r.leases, r.loaded = core.StoredLeases(balancers), true
	}
	in.Devices = r.awaitedUnits(balancers)
	var list v1alpha1.LoadBalancerServiceList
	if err := r.store.ListShared(ctx, &list); err != nil {
		return nil, fmt.Errorf("list services: %w", err)
	}
	in.Now, in.Leases, in.Services = time.Now(), r.leases, nil
	behind := map[string]bool{}
	for i := range list.Items {
		obj := &list.Items[i]
		if r.written[obj.Name] {
			fresh := &v1alpha1.LoadBalancerService{}
			if err := r.store.Fetch(ctx, obj.Name, fresh); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			behind[obj.Name] = fresh.ResourceVersion != obj.ResourceVersion
			obj = fresh
		}
		if s := core.Read(obj); s.Concerns(r.Pools) || obj.Status.AddressProblem != nil {
			in.Services = append(in.Services, s)
			stored = append(stored, obj)
		}
	}
	r.written = behind
	return stored, nil
}

// untilCalm returns how long giving out an address must wait.
func (r *reconciler) untilCalm(wanted bool) time.Duration {
	if r.waitingSince.IsZero() {
		r.waitingSince = time.Now()
	}
	wait := calm - time.Since(time.Unix(0, r.lastArrival.Load()))
	if wanted && wait > 0 && time.Since(r.waitingSince) < longestWait {
		return wait
	}
	r.waitingSince = time.Time{}
	return 0
}

func (r *reconciler) writeLeases(ctx context.Context, leases []v1alpha1.Lease) error {
	r.leases = leases
	for name := range r.devices {
		lb := &v1alpha1.LoadBalancer{}
		err := r.store.Fetch(ctx, name, lb)
		if err == nil {
			err = r.store.EditStatus(ctx, lb, func() error {
				lb.Status.Leases = (&v1alpha1.LoadBalancerStatus{Leases: leases}).DeepCopy().Leases
				return nil
			})
		}
		// One that is missing gets its copy when it is made.
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("store the leases: %w", err)
		}
	}
	return nil
}

// write leaves alone an object that has changed since the decision, as that change brings another pass.
func (r *reconciler) write(ctx context.Context, seen *v1alpha1.LoadBalancerService, outcome core.Outcome) error {
	sameAddress := equality.Semantic.DeepEqual(seen.Spec.Address, outcome.Address)
	if sameAddress && sameProblem(seen.Status.AddressProblem, outcome.Problem) {
		return nil
	}
	r.written[seen.Name] = true
	obj := seen.DeepCopy()
	current := true
	err := r.store.Edit(ctx, obj, func() error {
		current = obj.UID == seen.UID && obj.Spec.Settings().AddressPool() == seen.Spec.Settings().AddressPool()
		if current {
			obj.Spec.Address = outcome.Address.DeepCopy()
		}
		return nil
	})
	if err != nil || !current {
		return err
	}
	if !sameAddress && outcome.Address != nil {
		log.FromContext(ctx).Info("Gave a service its address", "service", obj.Name, "pool", outcome.Address.Pool,
			"address", outcome.Address.Address)
	}
	if sameProblem(obj.Status.AddressProblem, outcome.Problem) {
		return nil
	}
	balancers, err := r.store.Balancers(ctx)
	if err != nil {
		return err
	}
	return r.store.EditStatus(ctx, obj, func() error {
		obj.Status.AddressProblem = outcome.Problem.DeepCopy()
		summary.Service(obj, balancers)
		return nil
	})
}

// sameProblem lets one outage keep its first wording, or each retry would rewrite the status.
func sameProblem(a, b *v1alpha1.Problem) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b || (a.Reason == v1alpha1.ReasonUnreachable && b.Reason == a.Reason)
}

// nextPass is 0 unless something can change with no event: a device answers, frees an address, or a delay ends.
func (r *reconciler) nextPass(result core.Result) time.Duration {
	var waits []time.Duration
	if result.NeedsUsed {
		waits = append(waits, unreadRetry)
	}
	if len(result.Starved) > 0 {
		waits = append(waits, r.RetryInterval)
	}
	for _, lease := range result.Leases {
		if lease.Freed != nil {
			waits = append(waits, max(time.Until(lease.Freed.Add(r.ReuseDelay)), gather))
		}
	}
	if len(waits) == 0 {
		return 0
	}
	return slices.Min(waits)
}
