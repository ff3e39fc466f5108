package device

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	firstRetry = 100 * time.Millisecond
	// maxTransientRetry caps the wait after a failure that should pass by itself, and maxRetry any other.
	maxTransientRetry = 3 * time.Second
	maxRetry          = 10 * time.Second
	firstCheckPoll    = time.Second
	drainPoll         = 300 * time.Millisecond
	batchPoll         = time.Second
	// samplePoll is how often a canary's counts are read, each time at the cost of a write to the store.
	samplePoll = 2 * time.Second
	// splitPoll is how soon a side that stands by learns that the other has failed its monitor.
	splitPoll    = 3 * time.Second
	closeTimeout = 8 * time.Second
)

// Reconcile brings one service in line on the device and reports the outcome.
func (l *loop) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	place := l.backlog.begin(name)
	defer l.backlog.end(name)
	result, err := l.reconcile(ctx, l.newTurn(name, place))
	if result.Priority != nil {
		l.backlog.expect(name, *result.Priority)
	}
	return result, err
}

func (l *loop) reconcile(ctx context.Context, turn *turn) (reconcile.Result, error) {
	name := turn.service
	state := l.state()
	yielded := false
	defer func() {
		if !yielded {
			l.repairs.Delete(name)
		}
	}()
	if !state.verified && state.down == nil {
		return reconcile.Result{}, nil // The first verify queues every service.
	}
	obj := &v1alpha1.LoadBalancerService{}
	if err := l.store.Fetch(ctx, name, obj); apierrors.IsNotFound(err) {
		return l.reconcileMissing(ctx, turn, state), nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if !state.verified {
		l.want(obj)
	} else if err := l.wantVerified(ctx, obj, state); err != nil {
		return reconcile.Result{}, err
	}

	acting := state.writable() && !obj.Spec.Paused
	var report balancer.Report
	if acting {
		report = l.apply(ctx, turn, l.why(obj))
		if yielded = report.Yielded; ctx.Err() != nil || (yielded && len(report.Made) == 0) {
			return reconcile.Result{}, nil
		}
		l.observeDelay(name, report)
	} else {
		report = l.driver.Check(name)
	}
	if err := l.recordStatus(ctx, obj, outcome{report, state}, acting && !turn.overdue); err != nil {
		if apierrors.IsNotFound(err) || ctx.Err() != nil {
			return reconcile.Result{}, nil
		}
		countError(l.name, "store")
		return reconcile.Result{}, err
	}
	if !acting {
		return reconcile.Result{}, nil
	}
	result := l.next(name, report)
	if report.Blocked { // It keeps its rank among the others that wait.
		result.Priority = new(turn.priorityOf(removesMember(report)))
	}
	return result, nil
}

// reconcileMissing removes nothing, unless the deletion of a hand-written object was not held, or has been released.
func (l *loop) reconcileMissing(ctx context.Context, turn *turn, state state) reconcile.Result {
	name := turn.service
	svc := l.deletions.approved(name)
	if svc == nil {
		l.driver.Forget(name)
		l.retries.Forget(name)
		l.observeDelay(name, balancer.Report{})
		return reconcile.Result{}
	}
	l.driver.Want(svc)
	if !state.writable() {
		return reconcile.Result{RequeueAfter: maxTransientRetry}
	}
	report := l.apply(ctx, turn, "its hand-written object was deleted")
	if report.Err == nil && !report.Yielded {
		l.deletions.cancel(name)
		l.enqueue(priorityChange, name)
	}
	return l.next(name, report)
}

func (l *loop) apply(ctx context.Context, turn *turn, why string) (report balancer.Report) {
	if driver, ok := l.driver.(balancer.TurnTaker); ok {
		l.backlog.await(turn.service, turn.place)
		report = driver.ApplyTurn(ctx, turn.service, why, turn)
		l.backlog.served(turn.service)
	} else {
		report = l.driver.Apply(ctx, turn.service, why)
	}
	if report.Yielded {
		turn.pass()
	}
	l.enqueue(priorityChange, report.Wake...)
	if len(report.Made) > 0 {
		log.FromContext(ctx).Info("Changed the device", "changes", describe(report.Made, 5), "why", why)
		changes.WithLabelValues(l.name).Add(float64(len(report.Made)))
	}
	switch refusal := refusalOf(report.Err); {
	case report.Err == nil || ctx.Err() != nil:
	case refusal == nil:
		countError(l.name, "device")
		wake(l.probe)
	case refusal.Reason == v1alpha1.ReasonRefused:
		countError(l.name, "refused")
	}
	return report
}

func refusalOf(err error) *balancer.Refusal {
	refusal, _ := errors.AsType[*balancer.Refusal](err)
	return refusal
}

// why is the audit log's reason for whatever this reconcile writes.
func (l *loop) why(obj *v1alpha1.LoadBalancerService) string {
	switch last := obj.Status.Device(l.name); {
	case obj.Spec.State == v1alpha1.StateAbsent:
		return "the service is retired"
	case last == nil:
		return "the service is new to this device"
	case last.AppliedGeneration == obj.Generation && obj.Spec.Side() != nil:
		return "the health of a split's members changed, or the device drifted from the spec"
	case last.AppliedGeneration == obj.Generation:
		return "the device drifted from the spec"
	}
	return fmt.Sprintf("the spec changed to generation %d", obj.Generation)
}

// next says when to come back. Waiting on a device's refusal or monitor never outranks a change.
func (l *loop) next(name string, report balancer.Report) reconcile.Result {
	after := func(d time.Duration, priority int) reconcile.Result {
		return reconcile.Result{RequeueAfter: backoff.Jitter(d, 0.2), Priority: &priority}
	}
	switch refusal := refusalOf(report.Err); {
	case report.Yielded: // It is in the queue already.
		return reconcile.Result{}
	case report.Batched: // The services that it waits for go first.
		return after(batchPoll, prioritySweep)
	case report.Err != nil && refusal == nil && removesMember(report):
		return after(min(l.retries.When(name), maxTransientRetry), priorityRemoval)
	case report.Err != nil && (refusal == nil || refusal.Reason == v1alpha1.ReasonProgressing):
		return after(min(l.retries.When(name), maxTransientRetry), priorityChange)
	case report.Draining:
		return after(drainPoll, priorityChange)
	case report.Err != nil:
		return after(l.retries.When(name), prioritySweep)
	case (report.Watching || report.Sample != nil) && report.Unsettled:
		return after(firstCheckPoll, prioritySplit)
	case report.Sample != nil:
		l.retries.Forget(name)
		return after(samplePoll, prioritySplit)
	case report.Watching:
		l.retries.Forget(name)
		return after(splitPoll, prioritySplit)
	case report.Unsettled:
		return after(max(l.retries.When(name), firstCheckPoll), priorityPoll)
	}
	l.retries.Forget(name)
	return reconcile.Result{}
}

// writeStatus stores this device's report, and deletes a retired object once every device has confirmed.
func (l *loop) writeStatus(ctx context.Context, obj *v1alpha1.LoadBalancerService, report balancer.Report, state state) error {
	verdict := l.vet(ctx, obj, state)
	uid := obj.UID
	gone := false
	var before, after *v1alpha1.DeviceStatus
	err := l.store.EditStatus(ctx, obj, func() error {
		balancers, err := l.store.Balancers(ctx)
		if err != nil || obj.UID != uid {
			return err
		}
		if err := l.checkName(balancers); err != nil {
			return err
		}
		before, after = obj.Status.Device(l.name).DeepCopy(), l.entry(obj, report, state)
		if !l.Fleet { // A member's cache may not have heard of a newcomer yet.
			dropDeparted(&obj.Status, balancers)
		}
		setEntry(&obj.Status, l.name, after)
		setVerdict(obj, verdict)
		summary.Service(obj, balancers)
		gone = len(balancers) > 0 && confirmedGone(obj, balancers)
		return nil
	})
	if err != nil {
		return err
	}
	newReason := after != nil && (before == nil || before.Reason != after.Reason)
	if newReason && after.Reason != v1alpha1.ReasonApplied && refusalOf(report.Err) != nil && !report.Yielded {
		log.FromContext(ctx).Info("The service is not applied", "reason", after.Reason, "message", after.Message)
	}
	if !gone || l.Fleet {
		return nil
	}
	// The app may have come back since the object was read.
	err = l.store.Delete(ctx, obj, client.Preconditions{UID: &obj.UID, ResourceVersion: &obj.ResourceVersion})
	if apierrors.IsConflict(err) {
		l.enqueue(priorityChange, obj.Name)
		return nil
	}
	return err
}

// observeDelay times the oldest event behind a change, once the change is on the device.
func (l *loop) observeDelay(name string, report balancer.Report) {
	if report.Yielded || report.Blocked || (report.Err != nil && refusalOf(report.Err) == nil) {
		return
	}
	l.mu.Lock()
	at, ok := l.eventTimes[name]
	delete(l.eventTimes, name)
	l.mu.Unlock()
	if ok && len(report.Made) > 0 {
		delay.WithLabelValues(l.name).Observe(time.Since(at).Seconds())
	}
}
