package clearing

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Policy says which apps pacer may move although they have no Rollout.
type Policy struct {
	Prefixes []string
	Self     workload.AppID
	Labels   labels.Options
}

// Forbids says why an app that has no Rollout must be left alone, or is empty.
func (p Policy) Forbids(app *workload.App) string {
	switch {
	case len(p.Prefixes) == 0 || !(labels.Options{Prefixes: p.Prefixes}).InScope(string(app.ID)):
		return "it has no Rollout and is not under any --evacuate-prefix"
	case app.ID == p.Self || app.ID == p.Labels.IgnoreApp:
		return "it is pacer itself"
	case !p.Labels.InScope(labels.Group(app)):
		return "it is not under any --app-prefix, so its tasks could not be drained"
	}
	if label := foreignBalancerLabel(app, p.Labels); label != "" {
		return "its " + label + " names a load balancer that this pacer does not drive, so its tasks could not be drained there"
	}
	return strategy.ImmovableReason(app)
}

var haproxyGroupLabel = regexp.MustCompile(`^HAPROXY_([0-9]+_)?GROUP$`)

// foreignBalancerLabel returns a label that puts the app on someone else's load balancer, even if it is on pacer's too.
func foreignBalancerLabel(app *workload.App, opts labels.Options) string {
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

// Outlook says what will become of a tenant, whose Rollout may be nil. relocate says that it is time for a Relocation.
func (p Policy) Outlook(on *Tenant, ro *v1alpha1.Rollout, due bool) (entry v1alpha1.AppAtRisk, relocate bool) {
	entry.App = string(on.App.ID)
	for _, task := range on.Tasks {
		entry.Tasks = append(entry.Tasks, task.ID)
	}
	if ro != nil {
		entry.Rollout = ro.Name
	}
	switch {
	case ro == nil && on.App.Err != nil:
		entry.Message = fmt.Sprintf("cannot read %s from Marathon: %v", on.App.ID, on.App.Err)
		return entry, false
	case ro == nil:
		entry.Message = p.Forbids(on.App)
	case strategy.LeavesAlone(ro, on.App.ID):
		entry.Message = fmt.Sprintf("the Rollout %s did not make it, and so does not move it; see pacer rollout status %[1]s", ro.Name)
	case on.App.Err == nil:
		entry.Message = strategy.ImmovableReason(on.App)
	}
	switch {
	case entry.Message != "":
		entry.Blocked = true
	case !due:
		entry.Message = "it will be moved"
	case !slices.ContainsFunc(on.Tasks, strategy.Movable):
		entry.Message = "being killed or unreachable; waiting for Marathon to drop it"
	case ro != nil:
		entry.Message, entry.Blocked = rolloutOutlook(ro)
	default:
		entry.Message = aboutToMove
		return entry, true
	}
	return entry, false
}

const aboutToMove = "about to be moved"

func rolloutOutlook(ro *v1alpha1.Rollout) (message string, blocked bool) {
	phase, ready := ro.Status.Phase, meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil || strategy.AtRest(phase):
		return aboutToMove, false
	case phase == v1alpha1.PhaseProgressing:
		return ready.Message, false
	}
	return fmt.Sprintf("the Rollout %s is %s: %s", ro.Name, phase, ready.Message), true
}
