package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Outcome is what became of one object.
type Outcome struct {
	// Object is a kind and a name, such as "service web".
	Object string
	// Result is created, updated, unchanged, or skipped with the reason.
	Result string
	// Kept says what stays as it is, because it is newer than the backup.
	Kept []string
	// Unprintable says that the object has text which the store takes only from a backup.
	Unprintable error
}

// Options say how to restore.
type Options struct {
	DryRun bool
	// Overwrite lets the backup win over what is newer, even if that moves traffic.
	Overwrite bool
}

// step restores one object. merge edits the stored object, or a blank one.
type step struct {
	kind, name string
	blank      func() client.Object
	merge      func(*merger, client.Object)
}

func stepFor[T any, P interface {
	*T
	client.Object
}](kind string, saved Metadata, merge func(*merger, P)) step {
	return step{kind, saved.Name, func() client.Object { return P(new(T)) }, func(m *merger, obj client.Object) {
		obj.SetLabels(m.tags(saved.Labels, obj.GetLabels()))
		obj.SetAnnotations(m.tags(saved.Annotations, obj.GetAnnotations()))
		merge(m, obj.(P))
	}}
}

// Restore adds what the store lacks, and takes nothing away. The store first checks
// every write in a dry run, so a backup that it would refuse in part is not restored in part.
func (b *Backup) Restore(ctx context.Context, store *objects.Client, opts Options) ([]Outcome, error) {
	balancers, err := store.Balancers(ctx)
	if err != nil {
		return nil, err
	}
	evacuations, err := find.Evacuations(ctx, store)
	if err != nil && len(b.Evacuations) > 0 {
		return nil, err
	}
	rules := merger{overwrite: opts.Overwrite, storeSince: firstCreation(balancers)}
	// Pauses of devices come first, so that they hold back what follows.
	var steps []step
	var skipped []Outcome
	for _, name := range b.PausedDevices {
		// Before pacer's first start there is no telling which devices it will have.
		if len(balancers) > 0 && !slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Name == name }) {
			const result = "skipped: it was paused, but this pacer has no such device"
			skipped = append(skipped, Outcome{Object: "device " + name, Result: result})
			continue
		}
		pause := func(_ *merger, lb *v1alpha1.LoadBalancer) { lb.Spec.Paused = true }
		steps = append(steps, stepFor("device", Metadata{Name: name}, pause))
	}
	for _, s := range b.Services {
		steps = append(steps, stepFor("service", s.Metadata, func(m *merger, obj *v1alpha1.LoadBalancerService) { m.service(s, obj) }))
	}
	for _, r := range b.Rollouts {
		steps = append(steps, stepFor("rollout", r.Metadata, func(m *merger, obj *v1alpha1.Rollout) { m.rollout(r, obj) }))
	}
	for _, e := range b.Evacuations {
		stored := slices.ContainsFunc(evacuations, func(other v1alpha1.Evacuation) bool { return other.Name == e.Name })
		if !stored && rules.calledOff(e) {
			skipped = append(skipped, Outcome{Object: "evacuation " + e.Name, Result: "skipped: it was called off after the backup"})
			continue
		}
		steps = append(steps, stepFor("evacuation", e.Metadata, func(m *merger, obj *v1alpha1.Evacuation) { m.evacuation(e, obj) }))
	}

	outcomes, err := run(ctx, client.NewDryRunClient(store.Restoring()), store.Namespace, rules, steps)
	if err != nil {
		return nil, fmt.Errorf("nothing was restored:\n%w", err)
	}
	if !opts.DryRun {
		outcomes, err = run(ctx, store.Restoring(), store.Namespace, rules, steps)
		if err == nil {
			var refused []Outcome
			refused, err = b.restoreDefinitions(ctx, store)
			outcomes = append(outcomes, refused...)
		}
		if err != nil {
			err = fmt.Errorf("the restore is not complete; it is safe to run it again:\n%w", err)
		} else {
			err = noteRestored(ctx, store)
		}
	}
	return append(skipped, outcomes...), err
}

func firstCreation(balancers []v1alpha1.LoadBalancer) (first time.Time) {
	for i := range balancers {
		if created := balancers[i].CreationTimestamp.Time; first.IsZero() || created.Before(first) {
			first = created
		}
	}
	return first
}

// run goes on past an object that the store refuses, to name them all, but not past a store that fails.
func run(ctx context.Context, store client.Client, namespace string, rules merger, steps []step) ([]Outcome, error) {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	var outcomes []Outcome
	var errs []error
	for _, s := range steps {
		var result controllerutil.OperationResult
		var m merger
		var obj client.Object
		err := retry.OnError(backoff, raced, func() (err error) {
			m = rules
			obj = s.blank()
			obj.SetNamespace(namespace)
			obj.SetName(s.name)
			result, err = controllerutil.CreateOrUpdate(ctx, store, obj, func() error { s.merge(&m, obj); return nil })
			return err
		})
		if err == nil {
			outcomes = append(outcomes, Outcome{s.kind + " " + s.name, string(result), m.kept, objects.CheckText(obj)})
			continue
		}
		errs = append(errs, fmt.Errorf("%s %q: %w", s.kind, s.name, err))
		if !apierrors.IsInvalid(err) {
			break
		}
	}
	return outcomes, errors.Join(errs...)
}

// noteRestored tells the devices of a new store that it now has what people decided. It comes after all else.
func noteRestored(ctx context.Context, store *objects.Client) error {
	balancers, err := store.Balancers(ctx)
	if err != nil {
		return err
	}
	for i := range balancers {
		lb := balancers[i].DeepCopy()
		err := store.Edit(ctx, lb, func() error {
			// A device that has yet to be read may turn out to have something.
			if len(lb.Status.Inherited) > 0 || lb.Status.LastVerify == nil {
				accepted := lb.Acceptance()
				accepted.Restored = true
				lb.Spec.Accept = &accepted
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("tell %s of the restore; it is safe to run it again: %w", lb.Name, err)
		}
	}
	return nil
}

// Print writes what became of each object.
func Print(out, notes *terminal.Printer, outcomes []Outcome) {
	for _, outcome := range outcomes {
		out.Line("%s %s", outcome.Object, outcome.Result)
		for _, kept := range outcome.Kept {
			out.Line("  kept %s", kept)
		}
		if outcome.Unprintable != nil {
			out.Line("  warning: %v", outcome.Unprintable)
		}
	}
	if slices.ContainsFunc(outcomes, func(o Outcome) bool { return len(o.Kept) > 0 }) {
		notes.Line("note: what was kept is newer than the backup; --overwrite replaces it, which may move traffic")
	}
}

// NoteResult says what is worth knowing after a restore that succeeded.
func (b *Backup) NoteResult(notes *terminal.Printer, outcomes []Outcome, opts Options) {
	if len(b.Rollouts) > 0 && !opts.Overwrite {
		notes.Line("note: a restored rollout waits if Marathon runs another version or size; pacer status lists those")
	}
	if len(outcomes) == 0 {
		notes.Line("note: the backup holds nothing to restore")
	} else if opts.DryRun {
		notes.Line("note: this is a dry run, so nothing was written")
	}
}
