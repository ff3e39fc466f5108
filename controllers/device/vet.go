package device

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const vetRetry = 2 * time.Second

// vet answers spec.upcoming, once for each token. It returns nil if there is no question, or no answer yet.
func (l *loop) vet(ctx context.Context, obj *v1alpha1.LoadBalancerService, state state) *v1alpha1.Verdict {
	upcoming := obj.Spec.Upcoming
	if upcoming == nil || state.down != nil {
		return nil
	}
	if last := obj.Status.Device(l.name); last != nil && last.Verdict != nil && last.Verdict.Token == upcoming.Token {
		return last.Verdict.DeepCopy()
	}
	verdict := &v1alpha1.Verdict{Token: upcoming.Token}
	err := l.vetEach(ctx, obj)
	if refusal := refusalOf(err); refusal != nil {
		verdict.Refusal = refusal.Message
	} else if err != nil {
		log.FromContext(ctx).Info("Cannot yet judge the settings of a new version", "cause", err.Error())
		l.queue.AddWithOpts(priorityqueue.AddOpts{After: vetRetry}, obj.Name)
		return nil
	}
	return verdict
}

func (l *loop) vetEach(ctx context.Context, obj *v1alpha1.LoadBalancerService) error {
	vetter, ok := l.driver.(balancer.Vetter)
	if !ok {
		return nil
	}
	var own v1alpha1.LoadBalancerStatus
	identify(&own, l.driver.Facts())
	for _, next := range obj.Spec.Upcoming.Services {
		if !own.Serves(&next.Settings) {
			continue
		}
		svc := balancer.ServiceOf(obj, l.name)
		if next.Name != obj.Name {
			svc.Name, svc.Placement, svc.Members = next.Name, nil, nil
		}
		svc.Settings, svc.Proposed = &next.Settings, nil
		if err := vetter.Vet(ctx, svc); err != nil {
			return err
		}
	}
	return nil
}
