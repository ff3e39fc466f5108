package evacuation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/app/labels"
	"github.com/pacer-lb/pacer/controllers/rollout/strategy"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const (
	// surveyInterval paces a scan of the caches, which runs only while there is an Evacuation.
	surveyInterval = time.Second
	podsInterval   = 30 * time.Second
	maxApps        = 200
	maxMessage     = 1024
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

// tenant is an app with its tasks on one host.
type tenant struct {
	app   *marathon.App
	tasks []*marathon.Task
}

// census is where the tasks run.
type census struct {
	apps []*marathon.App
	// tenants and addresses are by canonical host, as Marathon names it.
	tenants   map[string][]*tenant
	addresses map[string]string
	// doubt says why it may be out of date.
	doubt string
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

	now, c := time.Now(), s.count(ctx, false)
	s.watcher.announce(strategy.HostsOf(all.Items, now), c.apps, claims)
	var errs []error
	var surveyed []*v1alpha1.Evacuation
	afresh := false
	for i := range all.Items {
		e := &v1alpha1.Evacuation{}
		if err := s.store.Fetch(ctx, all.Items[i].Name, e); err != nil {
			errs = append(errs, client.IgnoreNotFound(err))
			continue
		}
		status := s.describe(ctx, e, c, claims, now)
		if isClear(status) && !isClear(e.Status) && !afresh {
			// Someone may switch the host off on this word, so it rests on a new listing.
			c, afresh = s.count(ctx, true), true
			status = s.describe(ctx, e, c, claims, now)
		}
		errs, surveyed = append(errs, s.storeStatus(ctx, e, status)), append(surveyed, e)
	}
	publish(surveyed)
	if err := errors.Join(errs...); err != nil && ctx.Err() == nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: surveyInterval}, nil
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

func (s *surveyor) count(ctx context.Context, afresh bool) *census {
	c := &census{tenants: map[string][]*tenant{}, addresses: map[string]string{}}
	if health := s.source.Health(); !health.Fresh {
		c.doubt = health.Message
	} else if afresh {
		if err := s.source.Relist(ctx); err != nil {
			c.doubt = "Cannot list apps: " + err.Error()
		}
	}
	if age := time.Since(s.podsRead); c.doubt == "" && (afresh || age >= podsInterval || s.podsErr != nil && age >= podsInterval/10) {
		var pods []marathon.Pod
		if pods, s.podsErr = s.marathon.Pods(ctx); s.podsErr == nil {
			s.pods = pods
		}
		s.podsRead = time.Now()
	}
	if s.podsErr != nil {
		c.doubt = cmp.Or(c.doubt, "Cannot list pods: "+s.podsErr.Error())
	}

	c.apps, _ = s.source.Apps()
	slices.SortFunc(c.apps, func(a, b *marathon.App) int { return cmp.Compare(a.ID, b.ID) })
	for _, app := range c.apps {
		if app.Err != nil {
			c.doubt = cmp.Or(c.doubt, fmt.Sprintf("%s cannot be read, and may have tasks there", app.ID))
		}
		for i := range app.Tasks {
			task := &app.Tasks[i]
			if !strategy.Occupies(task) {
				continue
			}
			host := v1alpha1.CanonicalHost(task.Host)
			on := c.tenants[host]
			if len(on) == 0 || on[len(on)-1].app != app {
				on = append(on, &tenant{app: app})
				c.tenants[host] = on
			}
			on[len(on)-1].tasks = append(on[len(on)-1].tasks, task)
			if c.addresses[host] == "" && task.HostAddr.IsValid() {
				c.addresses[host] = task.HostAddr.String()
			}
		}
	}
	return c
}

// aliases joins names to addresses, since people, Mesos and Marathon may each use either.
func (s *surveyor) aliases(ctx context.Context, e *v1alpha1.Evacuation, c *census) []string {
	names, aliases := e.Names(), slices.Clone(e.Status.Aliases)
	learn := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names, aliases = append(names, name), append(aliases, name)
		}
	}
	if !slices.ContainsFunc(names, isAddress) {
		if learn(c.addresses[names[0]]); c.tenants[names[0]] == nil {
			probe := &marathon.App{Tasks: []marathon.Task{{Host: names[0]}}}
			if s.Resolver.Resolve(ctx, probe); probe.Tasks[0].HostAddr.IsValid() {
				learn(probe.Tasks[0].HostAddr.String())
			}
		}
	}
	for host, address := range c.addresses {
		if slices.Contains(names, address) {
			learn(host)
		}
	}
	slices.Sort(aliases)
	return aliases
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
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
			if v1alpha1.CanonicalHost(instance.Host) == host {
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
	case status.MostTasks == 0:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonNeverUsed, Message: "no task was ever seen there" + c.hint(e.Names()[0])}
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

// hint points out a host that differs only in its domain.
func (c *census) hint(name string) string {
	var near []string
	short, _, _ := strings.Cut(name, ".")
	for host := range c.tenants {
		if other, _, _ := strings.Cut(host, "."); other == short && !isAddress(host) {
			near = append(near, host)
		}
	}
	if len(near) == 0 {
		return ""
	}
	return ", but Marathon has tasks on " + slices.Min(near)
}
