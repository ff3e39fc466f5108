package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/objects"
)

// Outcome is what became of one object.
type Outcome struct {
	// Object is a kind and a name, such as "service web".
	Object string
	// Result is created, updated, unchanged, or skipped with the reason.
	Result string
}

// step restores one object. merge edits the stored object, or a blank one.
type step struct {
	kind, name string
	blank      func() client.Object
	merge      func(client.Object)
}

func stepFor[T any, P interface {
	*T
	client.Object
}](kind string, m Metadata, merge func(P)) step {
	return step{kind, m.Name, func() client.Object { return P(new(T)) }, func(obj client.Object) {
		obj.SetLabels(labels.Merge(obj.GetLabels(), m.Labels))
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), m.Annotations))
		merge(obj.(P))
	}}
}

// Restore adds the backup to what the store has, and takes nothing away. The store first checks
// every write in a dry run, so a backup that it would refuse in part is not restored in part.
func (b *Backup) Restore(ctx context.Context, store *objects.Client, dryRun bool) ([]Outcome, error) {
	balancers, err := store.Balancers(ctx)
	if err != nil {
		return nil, err
	}
	// Pauses of devices come first, so that they hold back what follows.
	var steps []step
	var skipped []Outcome
	for _, name := range b.PausedDevices {
		// Before pacer's first start there is no telling which devices it will have.
		if len(balancers) > 0 && !slices.ContainsFunc(balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Name == name }) {
			skipped = append(skipped, Outcome{"device " + name, "skipped: it was paused, but this pacer has no such device"})
			continue
		}
		steps = append(steps, stepFor("device", Metadata{Name: name}, func(lb *v1alpha1.LoadBalancer) { lb.Spec.Paused = true }))
	}
	for _, s := range b.Services {
		steps = append(steps, stepFor("service", s.Metadata, s.mergeInto))
	}
	for _, r := range b.Rollouts {
		steps = append(steps, stepFor("rollout", r.Metadata, r.mergeInto))
	}
	for _, e := range b.Evacuations {
		steps = append(steps, stepFor("evacuation", e.Metadata, func(obj *v1alpha1.Evacuation) { obj.Spec = *e.Spec.DeepCopy() }))
	}

	outcomes, err := run(ctx, client.NewDryRunClient(store), store.Namespace, steps)
	if err != nil {
		return nil, fmt.Errorf("nothing was restored:\n%w", err)
	}
	if !dryRun {
		if outcomes, err = run(ctx, store, store.Namespace, steps); err != nil {
			err = fmt.Errorf("the restore is not complete; it is safe to run it again:\n%w", err)
		}
	}
	return append(skipped, outcomes...), err
}

// run goes on past an object that the store refuses, to name them all, but not past a store that fails.
func run(ctx context.Context, store client.Client, namespace string, steps []step) ([]Outcome, error) {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	var outcomes []Outcome
	var errs []error
	for _, s := range steps {
		var result controllerutil.OperationResult
		err := retry.OnError(backoff, raced, func() (err error) {
			obj := s.blank()
			obj.SetNamespace(namespace)
			obj.SetName(s.name)
			result, err = controllerutil.CreateOrUpdate(ctx, store, obj, func() error { s.merge(obj); return nil })
			return err
		})
		if err == nil {
			outcomes = append(outcomes, Outcome{s.kind + " " + s.name, string(result)})
			continue
		}
		if errs = append(errs, fmt.Errorf("%s %q: %w", s.kind, s.name, err)); !apierrors.IsInvalid(err) {
			break
		}
	}
	return outcomes, errors.Join(errs...)
}

// mergeInto leaves the source, the generated settings and the apps' members of a stored object alone.
func (s Service) mergeInto(obj *v1alpha1.LoadBalancerService) {
	spec := &obj.Spec
	if obj.ResourceVersion == "" {
		spec.Source = s.Source.DeepCopy()
	}
	if s.Declared != nil {
		spec.Declared = s.Declared.DeepCopy()
		if spec.State == v1alpha1.StateAbsent { // The retirement began for want of these settings.
			spec.State = ""
		}
	}
	if s.Kubernetes != nil {
		spec.Kubernetes = s.Kubernetes.DeepCopy()
		if spec.Generated == nil {
			spec.Generated = s.Generated.DeepCopy()
		}
	}
	spec.Paused = spec.Paused || s.Paused
	if spec.Switch == nil && s.Switch.Disables() { // A decision that the store has is the later one.
		spec.Switch = s.Switch.DeepCopy()
	}
	for _, set := range s.MemberSets {
		*memberSet(spec, set.Name) = *set.DeepCopy()
	}
	for _, name := range slices.Sorted(maps.Keys(s.Weights)) {
		memberSet(spec, name).Weight = new(s.Weights[name])
	}
	for _, drain := range s.Drain {
		if !slices.ContainsFunc(spec.Drain, func(d v1alpha1.Drain) bool { return d.Token == drain.Token }) && !taskIsGone(obj, drain.TaskID) {
			spec.Drain = append(spec.Drain, *drain.DeepCopy())
		}
	}
}

// memberSet adds a set that is missing as incomplete: an empty one would take the members off the device.
func memberSet(spec *v1alpha1.LoadBalancerServiceSpec, name string) *v1alpha1.MemberSet {
	i := slices.IndexFunc(spec.MemberSets, func(set v1alpha1.MemberSet) bool { return set.Name == name })
	if i < 0 {
		i, spec.MemberSets = len(spec.MemberSets), append(spec.MemberSets, v1alpha1.MemberSet{Name: name, Incomplete: true})
	}
	return &spec.MemberSets[i]
}

// taskIsGone is true only if the object lists all its tasks. pacer would drop such a drain again at once.
func taskIsGone(obj *v1alpha1.LoadBalancerService, task string) bool {
	listed := false
	for _, set := range obj.Spec.MemberSets {
		if set.Incomplete || slices.ContainsFunc(set.Members, func(m v1alpha1.Member) bool { return m.TaskID == task }) {
			return false
		}
		listed = listed || set.FromApp()
	}
	if source := obj.Status.Source; source != nil && (int(source.LeftOutCount) > len(source.LeftOut) ||
		slices.ContainsFunc(source.LeftOut, func(t v1alpha1.LeftOutTask) bool { return t.TaskID == task })) {
		return false
	}
	return listed && task != ""
}

func (r Rollout) mergeInto(obj *v1alpha1.Rollout) {
	spec := *r.Spec.DeepCopy()
	if sameJSON(spec.App, obj.Spec.App) {
		spec.App = obj.Spec.App
		spec.Paused = spec.Paused || (r.GivenUp && obj.Spec.Paused)
	} else if r.GivenUp {
		spec.Paused = true // Only the status knew, and without it the bad version would be deployed again.
	}
	spec.Request = obj.Spec.Request
	obj.Spec = spec
}

// sameJSON looks past the file's indentation.
func sameJSON(a, b runtime.RawExtension) bool {
	var x, y any
	return json.UnmarshalCaseSensitivePreserveInts(a.Raw, &x) == nil && json.UnmarshalCaseSensitivePreserveInts(b.Raw, &y) == nil && reflect.DeepEqual(x, y)
}
