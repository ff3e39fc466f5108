package rollout

import (
	"context"
	"fmt"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/sources/zookeeper"
)

// Autoscaler is the Watcher that takes sizes from ZooKeeper. The manager must run it.
type Autoscaler struct {
	steps.Waker
	*zookeeper.Source
}

// NewAutoscaler follows only the nodes that Rollouts name. report is told how each read went.
func NewAutoscaler(ensemble zookeeper.Ensemble, report func(error)) *Autoscaler {
	a := &Autoscaler{}
	a.Source = zookeeper.New(zookeeper.Options{Ensemble: ensemble, Report: report, Changed: func(name string) { a.Wake(urgent, name) }})
	return a
}

var sizeReasons = map[zookeeper.State]string{
	zookeeper.Found: v1alpha1.ReasonNodeRead, zookeeper.Missing: v1alpha1.ReasonNodeMissing,
	zookeeper.Invalid: v1alpha1.ReasonNodeInvalid, zookeeper.Unknown: v1alpha1.ReasonNodeUnknown,
}

// Observe implements Watcher.
func (a *Autoscaler) Observe(_ context.Context, ro *v1alpha1.Rollout, facts *strategy.Facts) error {
	if ro.Spec.Autoscaling == nil {
		a.Forget(ro.Name)
		return nil
	}
	node := ro.Spec.Autoscaling.Node()
	reading := a.Follow(ro.Name, node)
	if reading.State == zookeeper.Unread && ro.Status.Target == nil {
		return fmt.Errorf("waiting for the first read of %s", node) // Or it would start at one size, only to change.
	}
	facts.Inputs.Size = strategy.Size{Watched: true, Reason: sizeReasons[reading.State], Count: reading.Count, Problem: reading.Problem}
	return nil
}

// Forget implements Watcher.
func (a *Autoscaler) Forget(name string) { a.Unfollow(name) }
