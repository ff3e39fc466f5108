package rollout

import (
	"cmp"
	"context"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const (
	scheduleKey = "turns"
	// joinDelay lets the Rollouts join the line before its head is chosen.
	joinDelay = time.Second

	// The priorities in the queue. Only the work of changed defaults is fleetWide.
	urgent, fleetWide = 0, handler.LowPriority
)

// turn lets one stored state of one Rollout take the defaults. A status is only ever stored over the
// state that it was made from, so a later state in the cache shows either the turn or that it is void.
// With one turn out at a time, a cache that lags can delay the next but cannot break the rate or the cap.
type turn struct{ name, resourceVersion string }

func turnOf(ro *v1alpha1.Rollout) turn { return turn{ro.Name, ro.ResourceVersion} }

// scheduler gives out turns from stored statuses alone, so a restart or a new leader carries on in step.
type scheduler struct{ *Defaults }

// Reconcile gives the next turn, if it is due and there is a place.
func (s scheduler) Reconcile(ctx context.Context, _ string) (reconcile.Result, error) {
	all, err := s.rollouts(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.offered {
		return reconcile.Result{}, nil
	}
	if !s.announced {
		s.announced = true
		s.Wake(fleetWide, namesOf(all)...)
	}

	var head *v1alpha1.Rollout
	rolling := 0
	for i := range all {
		ro := &all[i]
		if s.turn == turnOf(ro) {
			return reconcile.Result{}, nil
		}
		if d := ro.Status.Defaults; d != nil && d.TurnAt != nil && d.TurnAt.After(s.lastTurn) {
			s.lastTurn = d.TurnAt.Time
		}
		switch state := defaultsStateOf(ro); {
		case state == v1alpha1.DefaultsRolling:
			rolling++
		case state == v1alpha1.DefaultsWaiting && (head == nil || waitedLonger(ro, head)):
			head = ro
		}
	}
	s.turn = turn{}
	if head == nil || rolling >= s.MaxRolling {
		return reconcile.Result{}, nil
	}
	if wait := max(time.Until(s.lastTurn.Add(s.Spacing)), time.Until(s.good.ReadAt.Add(joinDelay))); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	s.turn = turnOf(head)
	s.Wake(fleetWide, head.Name)
	return reconcile.Result{}, nil
}

// bearsOnTurns spares the scheduler, which reads every Rollout, the steps of each rollout. Any change
// to one that waits counts, as it may make a turn void.
func bearsOnTurns(e event.UpdateEvent) bool {
	was, is := defaultsStateOf(e.ObjectOld.(*v1alpha1.Rollout)), defaultsStateOf(e.ObjectNew.(*v1alpha1.Rollout))
	return was != is || was == v1alpha1.DefaultsWaiting
}

// defaultsStateOf allows for a Rollout so blocked that its passes no longer reach the defaults.
func defaultsStateOf(ro *v1alpha1.Rollout) v1alpha1.DefaultsState {
	d := ro.Status.Defaults
	switch {
	case d == nil:
		return v1alpha1.DefaultsOff
	case d.State == v1alpha1.DefaultsWaiting && (ro.Spec.Paused || ro.Status.Phase == v1alpha1.PhaseStalled || d.PendingSince == nil),
		d.State == v1alpha1.DefaultsRolling && ro.Spec.Paused:
		return v1alpha1.DefaultsHeld
	}
	return d.State
}

func waitedLonger(a, b *v1alpha1.Rollout) bool {
	since := a.Status.Defaults.PendingSince.Compare(b.Status.Defaults.PendingSince.Time)
	return cmp.Or(since, strings.Compare(a.Name, b.Name)) < 0
}

// priorityOf keeps a turn behind other work, and lets nothing else inherit its place.
func (r *reconciler) priorityOf(ctx context.Context, name string) *int {
	var ro v1alpha1.Rollout
	if r.store.Fetch(ctx, name, &ro) == nil && defaultsStateOf(&ro) == v1alpha1.DefaultsRolling {
		return new(fleetWide)
	}
	return new(urgent)
}
