package app

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/services"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// startGrace is how long a restart leaves a stored condition alone while it waits for Marathon.
const startGrace = 30 * time.Second

// conditionWriter shows Marathon's health and the removal hold on every LoadBalancer.
type conditionWriter struct {
	store   *objects.Client
	source  Source
	log     logr.Logger
	changed chan struct{}

	// hold is nil until the removal check has read the stored hold, which must not be wiped before then.
	hold atomic.Pointer[services.Hold]
}

func (w *conditionWriter) showHold(hold services.Hold) {
	w.hold.Store(&hold)
	signal(w.changed)
}

// Start keeps the LoadBalancers current until ctx ends.
func (w *conditionWriter) Start(ctx context.Context) error {
	graceOver := time.After(startGrace)
	starting := true
	for ctx.Err() == nil {
		var again <-chan time.Time
		err := progress.Do(ctx, "marathon-status", "", func(ctx context.Context) error { return w.publish(ctx, starting) })
		if err != nil && ctx.Err() == nil {
			w.log.Error(err, "Cannot show Marathon's state on the LoadBalancers")
			again = time.After(2 * time.Second)
		}
		select {
		case <-w.changed:
		case <-w.source.HealthChanged():
		case <-graceOver:
			starting = false
		case <-again:
		case <-ctx.Done():
		}
	}
	return nil
}

func (w *conditionWriter) publish(ctx context.Context, starting bool) error {
	hold := w.hold.Load()
	health := w.source.Health()
	followed := w.source.FrameworkID()
	// The stream may connect a moment after the first listing.
	connecting := starting && (health.Reason == marathon.ReasonStarting || health.Reason == marathon.ReasonStreamDown)

	return w.store.EditBalancers(ctx, func(lb *v1alpha1.LoadBalancer) {
		stored := meta.FindStatusCondition(lb.Status.Conditions, v1alpha1.ConditionMarathonFresh)
		if stored == nil || stored.Status != metav1.ConditionTrue || stored.Reason != marathon.ReasonFresh || !connecting {
			meta.SetStatusCondition(&lb.Status.Conditions, freshness(health))
		}
		lb.Status.FrameworkID = cmp.Or(followed, lb.Status.FrameworkID, health.OtherCluster.Followed)
		lb.Status.OtherFrameworkID = health.OtherCluster.Found
		if hold != nil {
			holds.Show(&lb.Status, v1alpha1.HoldMarathon, hold.Shown.DeepCopy())
		}
		summary.Balancer(lb)
	})
}

// freshness names a time only while the data is stale, as that time stands still.
func freshness(health marathon.SourceHealth) metav1.Condition {
	c := metav1.Condition{
		Type: v1alpha1.ConditionMarathonFresh, Status: metav1.ConditionFalse, Reason: health.Reason, Message: health.Message,
	}
	if health.OtherCluster.Found != "" {
		c.Message += "; correct --marathon, or confirm the move with pacer follow " + health.OtherCluster.Found
	}
	switch {
	case health.Fresh:
		c.Status = metav1.ConditionTrue
	case health.Reason == marathon.ReasonStarting:
		c.Status = metav1.ConditionUnknown
	case health.Synced:
		c.Message += "; nothing is removed, and the data dates from " + health.LastListing.UTC().Format(time.RFC3339)
	default:
		c.Message += "; no listing has succeeded since pacer started, so the stored services stay as they are"
	}
	return c
}
