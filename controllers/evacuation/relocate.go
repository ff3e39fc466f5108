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
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/core/clearing"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

var errClaimed = errors.New("a Rollout has taken the app over")

// mover takes the steps of Relocations. Like a Rollout's pass, each reads afresh, stores the status, and only then acts.
type mover struct {
	*shared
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
	names := strategy.Relocations.Draining(svc)
	for name, group := range m.groups.Range {
		if group == objects.GroupOf(svc) {
			names = append(names, name.(string))
		}
	}
	return names
}

func (m *mover) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	after, err := m.step(ctx, name)
	return steps.Result(ctx, after, err)
}

func (m *mover) step(ctx context.Context, name string) (after time.Duration, err error) {
	relocation := &v1alpha1.Relocation{}
	if err := m.store.Live().Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: name}, relocation); apierrors.IsNotFound(err) {
		m.groups.Delete(name)
		return m.runner.CallOff(ctx, strategy.Relocations.Requester(name))
	} else if err != nil {
		return 0, fmt.Errorf("read the Relocation %s: %w", name, err)
	}
	if name != clearing.ObjectName(relocation.Spec.App) {
		return 0, m.remove(ctx, relocation, "pacer did not make it, and an app must have only one")
	}
	earlier := *relocation.Status.DeepCopy()
	move, services, err := m.decide(ctx, relocation)
	switch {
	case errors.Is(err, workload.ErrAppGone), errors.Is(err, errClaimed):
		return time.Millisecond, m.remove(ctx, relocation, err.Error())
	case err != nil:
		earlier.Message = err.Error()
		return strategy.BusyInterval, m.storeStatus(ctx, relocation, earlier)
	}

	if err := m.storeStatus(ctx, relocation, move.Status); err != nil {
		return 0, err
	}
	failure, err := m.runner.Run(ctx, "evacuation", move.Effects, services)
	switch {
	case failure != nil:
		move.Failed(*failure, &earlier, time.Now())
		return 0, errors.Join(fmt.Errorf("%s: %w", move.Writes[0], failure.Err), m.storeStatus(ctx, relocation, move.Status))
	case err != nil:
		return 0, err
	case move.Done:
		return time.Millisecond, m.remove(ctx, relocation, "the app is at its own size")
	case move.Status.Blocked:
		return strategy.IdleInterval, nil
	}
	return strategy.BusyInterval, nil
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
	if err == nil {
		err = app.Err
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read %s from Marathon: %w", id, err)
	}
	if actual := labels.Group(app); actual != facts.Group {
		m.groups.Store(relocation.Name, actual)
		return m.decide(ctx, relocation)
	}
	facts.Apps = []*workload.App{app}
	facts.Now = time.Now()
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

	opts := strategy.MoveOptions{
		Options: strategy.Options{Labels: m.Labels, DryRun: m.DryRun}, DrainTimeout: m.DrainTimeout, Forbidden: m.policy.Forbids(app),
	}
	move := strategy.Relocate(relocation, facts, opts)
	facts.SharedDeployments, err = m.runner.SharedDeployments(ctx, move.Writes, facts.Apps)
	if len(facts.SharedDeployments) > 0 {
		move = strategy.Relocate(relocation, facts, opts)
	}
	return move, facts.Services, err
}

func (m *mover) storeStatus(ctx context.Context, relocation *v1alpha1.Relocation, status v1alpha1.RelocationStatus) error {
	return m.runner.StoreStatus(ctx, relocation, func() { relocation.Status = *status.DeepCopy() }, nil)
}

func (m *mover) remove(ctx context.Context, relocation *v1alpha1.Relocation, why string) error {
	err := m.store.Delete(ctx, relocation, client.Preconditions{ResourceVersion: &relocation.ResourceVersion})
	if apierrors.IsConflict(err) {
		return steps.ErrOvertaken
	} else if err == nil {
		log.FromContext(ctx).Info("A relocation has ended", "app", relocation.Spec.App, "why", why)
		m.store.Forget(relocation)
	}
	return client.IgnoreNotFound(err)
}
