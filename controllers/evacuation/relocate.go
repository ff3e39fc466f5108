package evacuation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/writes"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/store/traffic"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const busyLook, idleLook = time.Second, 10 * time.Second

var (
	errOvertaken = errors.New("the Relocation changed during the pass")
	errClaimed   = errors.New("a Rollout has taken the app over")
)

// mover takes the steps of Relocations. Like a Rollout's pass, each reads afresh, stores the status, and only then acts.
type mover struct {
	*site
	// groups holds each Relocation's group by its name. It only routes wake-ups.
	groups sync.Map
}

func (m *mover) all(context.Context, client.Object) (names []string) {
	for name := range m.groups.Range {
		names = append(names, name.(string))
	}
	return names
}

func (m *mover) concerned(_ context.Context, obj client.Object) []string {
	svc := obj.(*v1alpha1.LoadBalancerService)
	names := traffic.Requesters(svc, strategy.RelocationOf)
	for name, group := range m.groups.Range {
		if group == objects.GroupOf(svc) {
			names = append(names, name.(string))
		}
	}
	return names
}

// Reconcile takes one step of one Relocation.
func (m *mover) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	after, err := m.step(ctx, name)
	if errors.Is(err, errOvertaken) || errors.Is(ctx.Err(), context.Canceled) {
		return reconcile.Result{RequeueAfter: time.Millisecond}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

func (m *mover) step(ctx context.Context, name string) (after time.Duration, err error) {
	relocation := &v1alpha1.Relocation{}
	if err := m.store.Live().Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: name}, relocation); apierrors.IsNotFound(err) {
		return m.release(ctx, name)
	} else if err != nil {
		return 0, fmt.Errorf("read the Relocation %s: %w", name, err)
	}
	if name != ObjectName(relocation.Spec.App) {
		return 0, m.remove(ctx, relocation, "pacer did not make it, and an app must have only one")
	}
	earlier := *relocation.Status.DeepCopy()
	move, services, err := m.decide(ctx, relocation)
	switch {
	case errors.Is(err, marathon.ErrAppGone), errors.Is(err, errClaimed):
		return time.Millisecond, m.remove(ctx, relocation, err.Error())
	case err != nil:
		earlier.Message = err.Error()
		return busyLook, m.storeStatus(ctx, relocation, earlier)
	}

	if err := m.storeStatus(ctx, relocation, move.Status); err != nil {
		return 0, err
	}
	err = traffic.Apply(ctx, m.store, services, move.Traffic)
	mayHaveLanded := false
	if err == nil && move.Write != nil {
		mayHaveLanded, err = m.write(ctx, *move.Write)
	}
	switch {
	case err != nil && move.Write != nil:
		move.Failed(&earlier, mayHaveLanded, err, time.Now())
		return 0, errors.Join(fmt.Errorf("%s: %w", move.Write, err), m.storeStatus(ctx, relocation, move.Status))
	case err != nil:
		return 0, err
	case move.Done:
		return time.Millisecond, m.remove(ctx, relocation, "the app is at its own size")
	case move.Status.Blocked:
		return idleLook, nil
	}
	return busyLook, nil
}

// decide takes only names from the caches. Marathon is read after the services, as a kill needs.
func (m *mover) decide(ctx context.Context, relocation *v1alpha1.Relocation) (*strategy.Move, []v1alpha1.LoadBalancerService, error) {
	id := workload.AppID(relocation.Spec.App)
	group, _ := m.groups.LoadOrStore(relocation.Name, string(id))
	facts := strategy.Facts{Group: group.(string)}
	var err error
	if facts.Services, err = m.store.LiveServicesOf(ctx, facts.Group); err != nil {
		return nil, nil, err
	}
	app, err := m.marathon.App(ctx, id)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read %s from Marathon: %w", id, err)
	}
	opts := strategy.MoveOptions{Options: strategy.Options{Labels: m.Labels, DryRun: m.DryRun}, DrainTimeout: m.DrainTimeout}
	if opts.Forbidden, err = m.forbidden(ctx, app); err != nil {
		return nil, nil, err
	}
	if actual := labels.Group(app); actual != facts.Group {
		m.groups.Store(relocation.Name, actual)
		return m.decide(ctx, relocation)
	}
	facts.Apps, facts.Now = []*workload.App{app}, time.Now()
	claims, claimsErr := m.claims(ctx)
	if claims[facts.Group] != nil {
		return nil, nil, errClaimed
	}
	hosts, hostsErr := m.hosts(ctx, facts.Now)
	balancers, err := m.store.Balancers(ctx)
	if err := errors.Join(claimsErr, hostsErr, err); err != nil {
		return nil, nil, err
	}
	facts.Hosts, facts.Balancers = hosts, balancers

	move := strategy.Relocate(relocation, facts, opts)
	if move.Write != nil && move.Write.Force {
		running, err := m.marathon.Deployments(ctx)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read Marathon's deployments: %w", err)
		}
		for _, d := range running {
			if len(d.AffectedApps)+len(d.AffectedPods) > 1 {
				facts.SharedDeployments = append(facts.SharedDeployments, d.ID)
			}
		}
		move = strategy.Relocate(relocation, facts, opts)
	}
	return move, facts.Services, nil
}

// storeStatus fails if the Relocation is no longer as it was read, so that two replicas never take the same step.
func (m *mover) storeStatus(ctx context.Context, relocation *v1alpha1.Relocation, status v1alpha1.RelocationStatus) error {
	version := relocation.ResourceVersion
	err := m.store.EditStatus(ctx, relocation, func() error {
		if relocation.ResourceVersion != version {
			return errOvertaken
		}
		relocation.Status = *status.DeepCopy()
		return nil
	})
	if apierrors.IsNotFound(err) {
		return errOvertaken
	}
	return err
}

func (m *mover) write(ctx context.Context, w strategy.Write) (mayHaveLanded bool, err error) {
	if w.Verb == strategy.Kill {
		err = m.marathon.KillAndScale(ctx, w.Tasks, w.Force)
	} else {
		err = m.marathon.Scale(ctx, w.App, w.To, w.Force)
	}
	outcome := writes.Record(ctx, m.Audit, w, "evacuation", err)
	return err != nil && outcome == strategy.MayHaveLanded, err
}

func (m *mover) remove(ctx context.Context, relocation *v1alpha1.Relocation, why string) error {
	err := m.store.Delete(ctx, relocation, client.Preconditions{ResourceVersion: &relocation.ResourceVersion})
	if apierrors.IsConflict(err) {
		return errOvertaken
	} else if err == nil {
		log.FromContext(ctx).Info("A relocation has ended", "app", relocation.Spec.App, "why", why)
		m.store.Forget(relocation)
	}
	return client.IgnoreNotFound(err)
}

// release calls off the drains that a Relocation left behind.
func (m *mover) release(ctx context.Context, name string) (after time.Duration, err error) {
	m.groups.Delete(name)
	again, err := traffic.CallOff(ctx, m.store, m.source, m.marathon, strategy.RelocationRequester(name))
	if again {
		after = busyLook
	}
	return after, err
}
