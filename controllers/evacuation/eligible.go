package evacuation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// forbidden says why an app that has no Rollout must be left alone, or is empty.
func (s *site) forbidden(ctx context.Context, app *workload.App) (string, error) {
	switch {
	case app.Err != nil:
		return "", fmt.Errorf("cannot read %s from Marathon: %w", app.ID, app.Err)
	case len(s.Prefixes) == 0 || !(labels.Options{Prefixes: s.Prefixes}).InScope(string(app.ID)):
		return "it has no Rollout and is not under any --evacuate-prefix", nil
	case app.ID == s.Self || app.ID == s.Labels.IgnoreApp:
		return "it is pacer itself", nil
	case !s.Labels.InScope(labels.Group(app)):
		return "it is not under any --app-prefix, so its tasks could not be drained", nil
	}
	if label := undriven(app, s.Labels); label != "" {
		return "its " + label + " names a load balancer that this pacer does not drive, so its tasks could not be drained there", nil
	}
	return s.rootedBy(ctx, app)
}

var haproxyGroupLabel = regexp.MustCompile(`^HAPROXY_([0-9]+_)?GROUP$`)

// undriven returns a label that puts the app on someone else's load balancer, even if it is on pacer's too.
func undriven(app *workload.App, opts labels.Options) string {
	const partitionLabel = "F5_PARTITION"
	if partition := strings.TrimSpace(app.Labels[partitionLabel]); partition != "" && !slices.Contains(opts.Partitions, partition) {
		return partitionLabel
	}
	foreign := func(group string) bool {
		return group != "" && !slices.Contains(opts.HAProxyGroups, group) && !slices.Contains(opts.HAProxyGroups, "*")
	}
	for _, name := range slices.Sorted(maps.Keys(app.Labels)) {
		if haproxyGroupLabel.MatchString(name) && slices.ContainsFunc(strings.Split(app.Labels[name], ","), foreign) {
			return name
		}
	}
	return ""
}

func (s *site) rootedBy(ctx context.Context, app *workload.App) (string, error) {
	key := [2]string{string(app.ID), cmp.Or(app.VersionInfo.LastConfigChangeAt, app.Version)}
	if why, ok := s.rooted.Load(key); ok {
		return why.(string), nil
	}
	definition, err := s.marathon.Definition(ctx, app.ID)
	if err != nil {
		return "", fmt.Errorf("cannot read %s from Marathon: %w", app.ID, err)
	}
	why := strategy.Rooted(definition)
	s.rooted.Store(key, why)
	return why, nil
}

// outlook says what will become of an app's tasks on a host. If they are due and pacer may move
// them, it makes sure that the app has a Relocation.
func (s *site) outlook(ctx context.Context, on *tenant, ro *v1alpha1.Rollout, due bool) (message string, blocked bool) {
	var why string
	var err error
	switch {
	case ro == nil:
		why, err = s.forbidden(ctx, on.app)
	case strategy.LeavesAlone(ro, on.app.ID):
		why = fmt.Sprintf("the Rollout %s did not make it, and so does not move it; see pacer rollout status %[1]s", ro.Name)
	case on.app.Err == nil:
		why, err = s.rootedBy(ctx, on.app)
	}
	switch {
	case err != nil:
		return err.Error(), false
	case why != "":
		return why, true
	case !due:
		return "it will be moved", false
	case !slices.ContainsFunc(on.tasks, strategy.Movable):
		return "being killed or unreachable; waiting for Marathon to drop it", false
	case ro != nil:
		return rolloutOutlook(ro)
	}

	relocation := &v1alpha1.Relocation{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: ObjectName(string(on.app.ID))}, Spec: v1alpha1.RelocationSpec{App: string(on.app.ID)},
	}
	if err = s.store.Get(ctx, client.ObjectKeyFromObject(relocation), relocation); err != nil && client.IgnoreNotFound(err) == nil {
		err = client.IgnoreAlreadyExists(s.store.Create(ctx, relocation))
	}
	if err != nil {
		return "cannot record its move: " + err.Error(), false
	}
	return cmp.Or(relocation.Status.Message, aboutToMove), relocation.Status.Blocked
}

const aboutToMove = "about to be moved"

func rolloutOutlook(ro *v1alpha1.Rollout) (message string, blocked bool) {
	phase, ready := ro.Status.Phase, meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil || phase == v1alpha1.PhaseComplete || phase == v1alpha1.PhaseRolledBack:
		return aboutToMove, false
	case phase == v1alpha1.PhaseProgressing:
		return ready.Message, false
	}
	return fmt.Sprintf("the Rollout %s is %s: %s", ro.Name, phase, ready.Message), true
}
