package device

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const vetRetry = 2 * time.Second

// vet answers spec.upcoming, once for each token. It returns nil if it has no new answer.
func (l *loop) vet(ctx context.Context, obj *v1alpha1.LoadBalancerService, state state) *v1alpha1.Verdict {
	upcoming := obj.Spec.Upcoming
	if upcoming == nil || state.down != nil || obj.Status.Verdict(l.name, upcoming.Token) != nil {
		return nil
	}
	own := l.identity()
	asked := slices.DeleteFunc(slices.Clone(upcoming.Services), func(next v1alpha1.UpcomingService) bool {
		return !own.Serves(&next.Settings)
	})
	if len(asked) == 0 {
		return nil
	}
	verdict := &v1alpha1.Verdict{Device: l.name, Token: upcoming.Token}
	err := l.vetEach(ctx, obj, asked)
	if refusal := refusalOf(err); refusal != nil {
		verdict.Refusal = refusal.Message
	} else if err != nil {
		log.FromContext(ctx).Info("Cannot yet judge the settings of a new version", "cause", err.Error())
		l.queue.AddWithOpts(priorityqueue.AddOpts{After: vetRetry}, obj.Name)
		return nil
	}
	return verdict
}

func (l *loop) vetEach(ctx context.Context, obj *v1alpha1.LoadBalancerService, asked []v1alpha1.UpcomingService) error {
	vetter, ok := l.driver.(balancer.Vetter)
	if !ok {
		return nil
	}
	for _, next := range asked {
		svc := balancer.ServiceOf(obj, l.name)
		if next.Name != obj.Name {
			svc.Name = next.Name
			svc.Placement, svc.Members = nil, nil
		}
		svc.Settings, svc.Proposed = withAnyAddress(obj, &next), nil
		if err := vetter.Vet(ctx, svc); err != nil {
			return err
		}
	}
	return nil
}

// setVerdict adds a new answer, if there is one, and drops those to earlier questions.
func setVerdict(obj *v1alpha1.LoadBalancerService, verdict *v1alpha1.Verdict) {
	status := &obj.Status
	upcoming := obj.Spec.Upcoming
	if verdict != nil && status.Verdict(verdict.Device, verdict.Token) == nil {
		status.Verdicts = append(status.Verdicts, *verdict)
	}
	outdated := func(v v1alpha1.Verdict) bool { return upcoming == nil || v.Token != upcoming.Token }
	status.Verdicts = slices.DeleteFunc(status.Verdicts, outdated)
}
