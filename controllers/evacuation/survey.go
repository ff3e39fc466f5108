package evacuation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const (
	// surveyInterval paces a scan of the caches, which runs only while there is an Evacuation.
	surveyInterval = time.Second
	// farInterval takes its place while no host's time has come, as a window may be weeks off.
	farInterval  = 10 * time.Second
	podsInterval = 30 * time.Second
	maxApps      = 200
	maxMessage   = 1024
)

// surveyor writes the status of every Evacuation in one pass, as they share one scan of the tasks.
type surveyor struct {
	*site
	watcher *Watcher

	// Pods are in no cache, and no event tells of them.
	pods     []marathon.Pod
	podsErr  error
	podsRead time.Time
}

// Reconcile surveys all hosts.
func (s *surveyor) Reconcile(ctx context.Context, _ string) (reconcile.Result, error) {
	var all v1alpha1.EvacuationList
	if err := s.list(ctx, &all); err != nil {
		return reconcile.Result{}, fmt.Errorf("list Evacuations: %w", err)
	}
	claims, err := s.claims(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	if len(all.Items) == 0 {
		apps, _ := s.source.Apps()
		s.watcher.announce(nil, apps, claims)
		s.rooted.Clear()
		publish(nil)
		return reconcile.Result{}, nil
	}

	var errs []error
	var surveyed []*v1alpha1.Evacuation
	for i := range all.Items {
		e := &v1alpha1.Evacuation{}
		if err := s.store.Fetch(ctx, all.Items[i].Name, e); err != nil {
			errs = append(errs, client.IgnoreNotFound(err))
			continue
		}
		surveyed = append(surveyed, e)
	}
	now, c, afresh := time.Now(), s.count(ctx, false), false
	s.watcher.announce(strategy.HostsOf(all.Items, now), c.apps, claims)
	for _, e := range surveyed {
		status := s.describe(ctx, e, c, claims, now)
		if isClear(status) && (!isClear(e.Status) || e.Status.ObservedGeneration != e.Generation) && !afresh {
			// Someone may switch the host off on this word, so it rests on a listing newer than the request.
			c, afresh = s.count(ctx, true), true
			status = s.describe(ctx, e, c, claims, now)
		}
		errs = append(errs, s.storeStatus(ctx, e, status))
	}
	publish(surveyed)
	if err := errors.Join(errs...); err != nil && ctx.Err() == nil {
		return reconcile.Result{}, err
	}
	if c.doubt != "" {
		return reconcile.Result{RequeueAfter: surveyInterval}, nil
	}
	return reconcile.Result{RequeueAfter: nextSurvey(surveyed, now)}, nil
}

func nextSurvey(all []*v1alpha1.Evacuation, now time.Time) time.Duration {
	after := farInterval
	for _, e := range all {
		since, _ := e.Due(now)
		after = min(after, max(since.Sub(now), surveyInterval))
	}
	return after
}

func isClear(status v1alpha1.EvacuationStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionClear)
}

func (s *surveyor) storeStatus(ctx context.Context, e *v1alpha1.Evacuation, status v1alpha1.EvacuationStatus) error {
	was, is := meta.FindStatusCondition(e.Status.Conditions, v1alpha1.ConditionClear), meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionClear)
	if was == nil || was.Reason != is.Reason {
		log.FromContext(ctx).Info("The host changed state", "host", e.Spec.Host, "reason", is.Reason, "message", is.Message)
	}
	uid := e.UID
	return client.IgnoreNotFound(s.store.EditStatus(ctx, e, func() error {
		if e.UID == uid {
			e.Status = *status.DeepCopy()
		}
		return nil
	}))
}

func (s *surveyor) describe(ctx context.Context, stored *v1alpha1.Evacuation, c *census, claims map[string]*v1alpha1.Rollout, now time.Time) v1alpha1.EvacuationStatus {
	e := stored.DeepCopy()
	status := &e.Status
	status.ObservedGeneration, status.Aliases = e.Generation, s.aliases(ctx, e, c)
	_, due := e.Due(now)
	var apps []v1alpha1.AppAtRisk
	for _, host := range slices.Compact(slices.Sorted(slices.Values(e.Names()))) {
		for _, on := range c.tenants[host] {
			entry, ro := v1alpha1.AppAtRisk{App: string(on.app.ID)}, claims[labels.Group(on.app)]
			for _, task := range on.tasks {
				entry.Tasks = append(entry.Tasks, task.ID)
			}
			if ro != nil {
				entry.Rollout = ro.Name
			}
			entry.Message, entry.Blocked = s.outlook(ctx, on, ro, due)
			entry.Message = strings.ToValidUTF8(entry.Message[:min(len(entry.Message), maxMessage)], "")
			apps = append(apps, entry)
		}
		apps = append(apps, podsOn(host, s.pods)...)
	}
	apps = append(apps, c.unlistedOn(e.Names())...)
	slices.SortStableFunc(apps, func(a, b v1alpha1.AppAtRisk) int {
		if a.Blocked == b.Blocked {
			return strings.Compare(a.App, b.App)
		} else if a.Blocked {
			return -1
		}
		return 1
	})

	tasks, blocked := 0, 0
	for _, app := range apps {
		if tasks += len(app.Tasks); app.Blocked {
			blocked += len(app.Tasks)
		}
	}
	if s.source.Health().Synced {
		status.Apps, status.Tasks, status.MostTasks = apps[:min(len(apps), maxApps)], int32(tasks), max(status.MostTasks, int32(tasks))
	}
	condition := verdict(e, c, due, blocked)
	condition.Type, condition.ObservedGeneration = v1alpha1.ConditionClear, e.Generation
	meta.SetStatusCondition(&status.Conditions, condition)
	return *status
}

func podsOn(host string, pods []marathon.Pod) (found []v1alpha1.AppAtRisk) {
	for _, pod := range pods {
		entry := v1alpha1.AppAtRisk{App: pod.ID, Blocked: true, Message: "it is a pod, which pacer does not move"}
		for _, instance := range pod.Instances {
			if v1alpha1.CanonicalHost(instance.Host) == host && !instance.Ended() {
				entry.Tasks = append(entry.Tasks, instance.ID)
			}
		}
		if slices.Sort(entry.Tasks); len(entry.Tasks) > 0 {
			found = append(found, entry)
		}
	}
	return found
}

func verdict(e *v1alpha1.Evacuation, c *census, due bool, blocked int) metav1.Condition {
	status := &e.Status
	left := metav1.Condition{Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonMoving, Message: terminal.Count(status.Tasks, "task") + " left"}
	switch {
	case c.doubt != "":
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonUnreachable, Message: c.doubt}
	case status.Tasks == 0 && c.mayHide() != "":
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonRemovalHeld, Message: c.mayHide()}
	case status.MostTasks == 0:
		return c.unused(e.Names())
	case status.Tasks == 0:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonClear, Message: "Marathon runs nothing there"}
	case !due:
		left.Reason = v1alpha1.ReasonScheduled
		left.Message = terminal.Count(status.Tasks, "task") + " there; moves begin at " + e.Spec.NotBefore.UTC().Format(time.RFC3339)
	case blocked > 0:
		left.Reason = v1alpha1.ReasonBlocked
	}
	if blocked > 0 {
		left.Message += fmt.Sprintf("; %d will stay until someone acts", blocked)
	}
	return left
}
