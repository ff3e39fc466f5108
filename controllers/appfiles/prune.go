package appfiles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/marathonwriter"
)

// absences is what the reconciler remembers of missing apps.
type absences struct {
	// missing has been the same since the given time.
	missing []string
	since   time.Time
	// hold outlives the process in the LoadBalancers' status.
	hold    *v1alpha1.Hold
	resumed bool
}

func (g *absences) resume(balancers []v1alpha1.LoadBalancer) {
	if !g.resumed {
		g.hold = holds.Stored(v1alpha1.HoldAppFiles, balancers)
	}
	g.resumed = true
}

// lost returns the Rollouts whose app is known to have left the tree, and marks those of which that is unknown.
func (p *pass) lost(ctx context.Context, defined map[*v1alpha1.Rollout]bool) (lost []*v1alpha1.Rollout) {
	for i := range p.stored {
		stored := &p.stored[i]
		if defined[stored] || !managed(stored) {
			continue
		}
		problem := cmp.Or(p.tree.WhyMissing(appOf(stored), stored.Annotations[v1alpha1.FileAnnotation]), p.stillNamed(stored))
		if problem != nil {
			p.keep(ctx, stored, *problem)
			continue
		}
		ro := &v1alpha1.Rollout{} // The list may lack the mark that the last pass wrote.
		if err := p.store.Fetch(ctx, stored.Name, ro); err != nil {
			p.check(err)
		} else if managed(ro) {
			lost = append(lost, ro)
		}
	}
	return lost
}

// stillNamed returns why a Rollout that no file was applied to must stay: a file has its name, or its app.
func (p *pass) stillNamed(ro *v1alpha1.Rollout) *appfile.Problem {
	id := appOf(ro)
	for _, app := range p.tree.Apps {
		switch {
		case app.ID == id:
			return new(problemAt(app, "%s has two Rollouts, %s and %s; delete one", id, p.byApp[id].Name, ro.Name))
		case app.Named && app.Rollout.Name == ro.Name && p.byApp[app.ID] == nil:
			return new(nameTaken(app, ro))
		}
	}
	return nil
}

func (p *pass) prune(ctx context.Context, lost []*v1alpha1.Rollout, balancers []v1alpha1.LoadBalancer) {
	var waiting []*v1alpha1.Rollout
	for _, ro := range lost {
		switch {
		case !p.Prune && ro.Annotations[v1alpha1.PruningAnnotation] != "":
			p.noteMissing(ctx, ro, "--prune is off now, but its tasks are drained unless the file returns")
		case !p.Prune:
			p.noteMissing(ctx, ro, "it is left as it is, as --prune is off")
		case p.DryRun:
			p.noteMissing(ctx, ro, "without --dry-run it would be pruned")
		case !(labels.Options{Prefixes: p.Prefixes}).InScope(appOf(ro)):
			p.noteMissing(ctx, ro, "it is left as it is, as it is not under any --rollout-prefix")
		case ro.Annotations[v1alpha1.PruningAnnotation] != "":
			p.remove(ctx, ro)
		default:
			waiting = append(waiting, ro)
		}
	}
	passed := p.mayPrune(ctx, waiting, balancers)
	for _, ro := range waiting {
		switch {
		case passed:
			log.FromContext(ctx).Info("Pruning an app that has left the app files",
				"rollout", ro.Name, "file", ro.Annotations[v1alpha1.FileAnnotation])
			p.remove(ctx, ro)
		case p.absent.hold != nil:
			p.noteMissing(ctx, ro, "its removal is held until the file returns, or pacer release")
		default:
			p.noteMissing(ctx, ro, "it will be pruned unless the file returns")
		}
	}
}

func (p *pass) noteMissing(ctx context.Context, ro *v1alpha1.Rollout, outcome string) {
	p.missing++
	p.note(ctx, ro, absence(ro, outcome), false)
}

func absence(ro *v1alpha1.Rollout, outcome string) string {
	return fmt.Sprintf("no file defines %s any more; %s", appOf(ro), outcome)
}

// mayPrune reports whether the apps may go: the same ones must be missing at a second look, and be few or released.
func (p *pass) mayPrune(ctx context.Context, waiting []*v1alpha1.Rollout, balancers []v1alpha1.LoadBalancer) (passed bool) {
	g := &p.absent
	var apps []string
	tasks := 0
	for _, ro := range waiting {
		apps = append(apps, appOf(ro))
		tasks += int(ro.Status.Instances)
	}
	slices.Sort(apps)
	if !slices.Equal(apps, g.missing) {
		g.missing, g.since = apps, p.now()
	}
	if len(apps) == 0 {
		if !p.tree.BeingWritten {
			g.hold = nil
		}
		return false
	}
	// Apps that are still draining count, so that a tree that crumbles slowly is held too.
	total := 0
	for i := range p.stored {
		if managed(&p.stored[i]) {
			total++
		}
	}
	// However few they are, a tree with no app is more likely a bad mount or checkout than a wish.
	tooMany := len(p.tree.Apps) == 0 && !p.tree.BeingWritten || p.Threshold.Exceeded(len(apps)+p.pruning, total)
	if g.hold == nil && tooMany {
		log.FromContext(ctx).Info("Holding the removal of apps that have left the app files; run pacer release to go ahead",
			"apps", len(apps))
	}
	if g.hold != nil || tooMany {
		removals := holds.Removals{Source: v1alpha1.HoldAppFiles, Items: apps, Names: apps, Services: len(apps), Members: tasks}
		g.hold = removals.Hold(g.hold, p.now())
		if !holds.Released(g.hold, balancers) {
			return false
		}
	} else if due := g.since.Add(p.PruneDelay); p.readAt.Before(due) || p.tree.BeingWritten {
		// The second look must be at the files themselves, and one that is being written may hold the apps.
		p.fresh.Store(false)
		p.again(max(due.Sub(p.now()), minFileAge/10))
		return false
	}
	g.hold = nil
	return true
}

// remove takes one step: it has the Rollout drain every task, and then deletes the empty app and the Rollout.
func (p *pass) remove(ctx context.Context, ro *v1alpha1.Rollout) {
	p.pruning++
	if !ro.Spec.Paused { // Resuming brings a pass.
		p.again(time.Second)
	}
	if ro.Annotations[v1alpha1.PruningAnnotation] == "" || ro.Spec.Paused || !stopped(ro) {
		p.check(p.edit(ctx, ro, p.stop))
		return
	}
	for _, version := range ro.Status.Versions {
		if done, err := p.deleteApp(ctx, ro, workload.AppID(version.App)); !done {
			p.check(err)
			return
		}
	}
	// A conflict means that the status has moved on, and the next pass tries again.
	switch err := p.store.Delete(ctx, ro, client.Preconditions{UID: &ro.UID, ResourceVersion: &ro.ResourceVersion}); {
	case err == nil:
		p.store.Forget(ro)
		log.FromContext(ctx).Info("Pruned an app", "rollout", ro.Name, "app", appOf(ro))
	case !apierrors.IsConflict(err):
		p.check(err)
	}
}

// stopped reports whether a Rollout has drained every task, or never ran one.
func stopped(ro *v1alpha1.Rollout) bool {
	down := ro.Spec.Method == v1alpha1.MethodDown
	if phase := strategy.PhaseOf(ro, ro.Generation); phase != v1alpha1.PhaseStalled {
		return down && phase == v1alpha1.PhaseComplete
	}
	// One whose last definition was refused drains like any other, but stays stalled.
	ready := meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionReady)
	refused := ready != nil && (ready.Reason == v1alpha1.ReasonInvalidLabel || ready.Reason == v1alpha1.ReasonInvalidSpec)
	return ro.Status.Target == nil || down && refused && ro.Status.Instances == 0
}

func (p *pass) stop(ro *v1alpha1.Rollout) {
	if ro.Annotations[v1alpha1.PruningAnnotation] == "" {
		metav1.SetMetaDataAnnotation(&ro.ObjectMeta, v1alpha1.PruningAnnotation, p.now().UTC().Format(time.RFC3339))
	}
	outcome := "it is being drained and removed"
	if ro.Spec.Paused {
		outcome = "it will be drained and removed after pacer rollout resume"
	}
	ro.Annotations[v1alpha1.FileProblemAnnotation] = absence(ro, outcome)
	ro.Spec.Method = v1alpha1.MethodDown
	// A rollout that has given up stands still, whatever its method.
	if s, token := ro.Status.Setback, ro.Status.RequestToken; s != nil && !s.GoingBack && token != "" && !ro.Spec.Paused {
		ro.Spec.Request = &v1alpha1.RolloutRequest{Action: v1alpha1.ActionRetry, Token: token}
	}
}

// deleteApp deletes an app that a fresh read shows to have no task and no data.
func (p *pass) deleteApp(ctx context.Context, ro *v1alpha1.Rollout, id workload.AppID) (done bool, err error) {
	switch app, err := p.marathon.App(ctx, id); {
	case errors.Is(err, workload.ErrAppGone):
		return true, nil
	case err != nil:
		return false, fmt.Errorf("read %s: %w", id, err)
	case app.Err != nil || app.Instances > 0 || len(app.Tasks) > 0 || len(app.Deployments) > 0:
		return false, nil
	case strategy.LocalData(app) != "":
		log.FromContext(ctx).Info("Keeping a pruned app with no tasks, as deleting it would destroy its data", "app", id)
		return true, nil
	}
	entry := audit.Entry{
		Target: "marathon", Change: balancer.Change{Action: balancer.Action(strategy.Delete), Kind: "app", Name: string(id)},
		Why: "rollout " + ro.Name + ": no app file defines it",
	}
	err = p.marathon.Delete(ctx, id, false)
	failed, known := errors.AsType[*marathonwriter.Error](err)
	p.Audit.Outcome(ctx, entry, err, known && !failed.MayHaveLanded)
	if err != nil {
		return false, fmt.Errorf("delete %s: %w", id, err)
	}
	return true, nil
}
