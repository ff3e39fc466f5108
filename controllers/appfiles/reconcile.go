package appfiles

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// pass is one comparison of the tree with the store.
type pass struct {
	*reconciler
	// stored is shared with the cache. byApp prefers a Rollout that follows the tree.
	stored        []v1alpha1.Rollout
	byApp, byName map[string]*v1alpha1.Rollout

	// problems are those that only the store reveals.
	problems         []appfile.Problem
	missing, pruning int
	errs             []error
	after            time.Duration
}

// Reconcile brings the Rollouts in line with the tree.
func (r *reconciler) Reconcile(ctx context.Context, _ string) (reconcile.Result, error) {
	p := &pass{reconciler: r, byApp: map[string]*v1alpha1.Rollout{}, byName: map[string]*v1alpha1.Rollout{}}
	balancers, err := r.store.Balancers(ctx)
	if err = errors.Join(err, p.list(ctx)); err != nil {
		return reconcile.Result{}, err
	}
	r.absent.resume(balancers)
	p.read()
	if r.unread != nil {
		r.absent.missing = nil // The second look starts again.
	} else {
		if r.tree.BeingWritten {
			r.fresh.Store(false)
			p.again(minFileAge / 2)
		}
		defined := map[*v1alpha1.Rollout]bool{}
		for _, app := range r.tree.Apps {
			defined[p.byApp[app.ID]] = true
			p.apply(ctx, app)
		}
		p.prune(ctx, p.lost(ctx, defined), balancers)
		r.reader.AssumeWhole(func(file string) bool {
			return slices.ContainsFunc(p.problems, func(own appfile.Problem) bool { return own.File == file && own.Level == appfile.Error })
		})
	}
	p.report(ctx)
	if err := errors.Join(p.errs...); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.after}, nil
}

func (p *pass) read() {
	if p.fresh.Swap(true) {
		return
	}
	if p.readAt.IsZero() {
		p.reader.CutBefore = map[string]bool{}
		for i := range p.stored {
			if notes := p.stored[i].Annotations; notes[v1alpha1.FileCutAnnotation] != "false" {
				place, _, _ := strings.Cut(notes[v1alpha1.FileProblemAnnotation], ": ")
				p.reader.CutBefore[place] = true
			}
		}
	}
	p.readAt = p.now()
	p.tree, p.unread = p.reader.Read(p.readAt)
}

func (p *pass) list(ctx context.Context) error {
	var list v1alpha1.RolloutList
	if err := p.store.ListShared(ctx, &list); err != nil {
		return fmt.Errorf("list Rollouts: %w", err)
	}
	p.stored = slices.Clone(list.Items)
	slices.SortFunc(p.stored, func(a, b v1alpha1.Rollout) int { return strings.Compare(a.Name, b.Name) })
	for i := range p.stored {
		ro := &p.stored[i]
		p.byName[ro.Name] = ro
		if id := appOf(ro); p.byApp[id] == nil || !managed(p.byApp[id]) && managed(ro) {
			p.byApp[id] = ro
		}
	}
	return nil
}

func managed(ro *v1alpha1.Rollout) bool { return ro.Labels[v1alpha1.AppFilesLabel] == "true" }

func appOf(ro *v1alpha1.Rollout) string {
	if ro.Status.App != "" {
		return ro.Status.App
	}
	var app struct{ ID string }
	_ = json.Unmarshal(ro.Spec.App.Raw, &app) // With no id it matches no file.
	return string(workload.ParseAppID(app.ID))
}

func (p *pass) again(after time.Duration) {
	if p.after == 0 || after < p.after {
		p.after = after
	}
}

// problemAt returns a warning, which raise makes an error.
func problemAt(app appfile.App, format string, args ...any) appfile.Problem {
	return appfile.Problem{File: app.File, Line: app.Line, Level: appfile.Warning, Message: fmt.Sprintf(format, args...)}
}

func nameTaken(app appfile.App, by *v1alpha1.Rollout) appfile.Problem {
	return problemAt(app, "the Rollout %s is for the app %s; give this one another name", by.Name, appOf(by))
}

func (p *pass) apply(ctx context.Context, app appfile.App) {
	ro, namesake := p.byApp[app.ID], p.byName[app.Rollout.Name]
	if ro != nil && managed(ro) && app.Named && ro != namesake {
		ignored := problemAt(app, "the name %s is ignored while %s has the Rollout %s", app.Rollout.Name, app.ID, ro.Name)
		p.problems = append(p.problems, ignored)
	}
	app.Rollout = wanted(ro, app)
	hasImage := func(ro *v1alpha1.Rollout) bool { return ro.Annotations[v1alpha1.DeployGroupAnnotation] != "" }
	var err error
	switch {
	case ro == nil && namesake != nil && app.Named:
		p.raise(nameTaken(app, namesake))
	case ro == nil:
		err = p.create(ctx, app, namesake != nil)
	case !managed(ro):
		p.raise(problemAt(app, "%s has the Rollout %s, which does not follow app files; "+
			"to hand it over, run: kubectl label ro %[2]s %s=true", app.ID, ro.Name, v1alpha1.AppFilesLabel))
	case ro.Annotations[v1alpha1.FileAnnotation] != app.File && p.tree.WhyMissing(app.ID, ro.Annotations[v1alpha1.FileAnnotation]) != nil:
		p.keep(ctx, ro, *p.tree.WhyMissing(app.ID, ro.Annotations[v1alpha1.FileAnnotation])) // Its old file may still define it.
	case app.Instance && hasImage(ro) && !hasImage(app.Rollout):
		p.keep(ctx, ro, problemAt(app, "deployments.json no longer gives %s its image; if that is meant, run: kubectl annotate ro %s %s-",
			app.ID, ro.Name, v1alpha1.DeployGroupAnnotation))
	case follows(ro, app.Rollout):
	case p.tree.MayBeCut(app.File) != nil && shrinks(ro, app.Rollout):
		p.keep(ctx, ro, *p.tree.MayBeCut(app.File))
	default:
		changed := false
		err = p.edit(ctx, ro, func(ro *v1alpha1.Rollout) { changed = follow(ro, app.Rollout) })
		if err == nil && changed {
			log.FromContext(ctx).Info("Changed a Rollout to match its file", "rollout", ro.Name, "file", app.File)
		}
	}
	if apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err) {
		if refusal := problemAt(app, "the store refuses the Rollout: %v", err); ro != nil {
			p.keep(ctx, ro, refusal)
		} else {
			p.raise(refusal)
		}
	} else {
		p.check(err)
	}
}

func (p *pass) check(err error) {
	if client.IgnoreNotFound(err) != nil {
		p.errs = append(p.errs, err)
	}
}

func (p *pass) create(ctx context.Context, app appfile.App, otherName bool) error {
	ro := app.Rollout.DeepCopy()
	ro.Namespace = p.Namespace
	if otherName {
		ro.Name = app.OtherName()
	}
	if err := p.store.Create(ctx, ro); apierrors.IsAlreadyExists(err) {
		return nil // The cache is behind, and catching up brings another pass.
	} else if err != nil {
		return fmt.Errorf("create the Rollout %s: %w", ro.Name, err)
	}
	log.FromContext(ctx).Info("Made a Rollout from a file", "rollout", ro.Name, "file", app.File)
	return nil
}

// edit changes a copy of a stored Rollout, unless someone has taken it over meanwhile.
func (p *pass) edit(ctx context.Context, stored *v1alpha1.Rollout, change func(*v1alpha1.Rollout)) error {
	ro := stored.DeepCopy()
	return p.store.Edit(ctx, ro, func() error {
		if managed(ro) && ro.UID == stored.UID {
			change(ro)
		}
		return nil
	})
}

func (p *pass) raise(problem appfile.Problem) {
	problem.Level = appfile.Error
	p.problems = append(p.problems, problem)
}

// keep leaves a Rollout's spec as it is because of a problem, and says so on it.
func (p *pass) keep(ctx context.Context, ro *v1alpha1.Rollout, problem appfile.Problem) {
	if !problem.BeingWritten() {
		p.raise(problem)
		p.note(ctx, ro, problem.String(), problem.LostEnd)
	}
}

func (p *pass) note(ctx context.Context, ro *v1alpha1.Rollout, message string, lostEnd bool) {
	notes := map[string]string{v1alpha1.FileProblemAnnotation: clip(message), v1alpha1.FileCutAnnotation: strconv.FormatBool(lostEnd)}
	if !includes(ro.Annotations, notes) {
		p.check(p.edit(ctx, ro, func(ro *v1alpha1.Rollout) { ro.Annotations = labels.Merge(ro.Annotations, notes) }))
	}
}
