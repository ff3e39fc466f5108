package device

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// beat shows that a member of the fleet is still there. It is the only write at rest.
func beat(status *v1alpha1.LoadBalancerStatus, now time.Time) {
	// Abs, as the clock may have been set back.
	if status.Heartbeat == nil || now.Sub(status.Heartbeat.Time).Abs() >= v1alpha1.HeartbeatPeriod {
		status.Heartbeat = &metav1.Time{Time: now}
	}
}

// heartbeats holds the latest heartbeat of each member.
type heartbeats map[types.UID]heard

type heard struct {
	beat *metav1.Time
	// at is by this process's clock, so a member's may be wrong.
	at time.Time
}

// judge marks a member whose heartbeat has stopped. The member's own next write takes the mark away.
func (h heartbeats) judge(lb *v1alpha1.LoadBalancer, now time.Time) {
	switch last, known := h[lb.UID]; {
	case !lb.InFleet():
	case !known || !last.beat.Equal(lb.Status.Heartbeat):
		h[lb.UID] = heard{lb.Status.Heartbeat.DeepCopy(), now}
	case now.Sub(last.at) >= v1alpha1.SilenceLimit:
		summary.MarkSilent(lb)
	}
}

// listenToFleet runs in the central pacer.
func listenToFleet(ctx context.Context, store *objects.Client) {
	earlier := heartbeats{}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, v1alpha1.HeartbeatPeriod)
		defer cancel()
		present := heartbeats{}
		err := store.EditBalancers(ctx, func(lb *v1alpha1.LoadBalancer) {
			earlier.judge(lb, time.Now())
			if last, known := earlier[lb.UID]; known {
				present[lb.UID] = last
			}
		})
		if err != nil { // The loops that need the store say so themselves.
			log.FromContext(ctx).V(1).Info("Cannot mark the silent members of the fleet", "error", err.Error())
			return
		}
		earlier = present
	}, v1alpha1.HeartbeatPeriod/3)
}
