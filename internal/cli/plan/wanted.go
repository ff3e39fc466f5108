package plan

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/core/services"
)

// wanted is the store as the app reconciler would leave it once every removal had gone ahead.
type wanted struct {
	*Input
	before, objects map[string]*v1alpha1.LoadBalancerService
	problems        []Problem

	// snapshot has the orphans that the devices show now, in place of the stored lists.
	snapshot services.Snapshot
}

func want(in *Input) *wanted {
	w := &wanted{Input: in, before: map[string]*v1alpha1.LoadBalancerService{}, objects: map[string]*v1alpha1.LoadBalancerService{}}
	w.snapshot = services.Snapshot{
		Options: services.Options{Labels: in.Labels, RequireApproval: in.RequireApproval, Polled: in.Polled},
		Apps:    in.Apps, Pods: in.Pods, Framework: in.Framework, Guess: in.guess,
		Services: in.Stored.Services, Balancers: slices.Clone(in.Stored.Balancers), Rollouts: in.Stored.Rollouts,
	}
	for i := range in.Stored.Services {
		w.before[in.Stored.Services[i].Name] = &in.Stored.Services[i]
	}
	if in.NoMarathon {
		w.objects = w.before
		return w
	}
	definitions := map[string]bool{}
	for _, a := range in.Apps {
		definitions[string(a.ID)] = a.Tasks == nil
	}
	for _, out := range w.snapshot.Preview() {
		obj, spec := out.Object, &out.Object.Spec
		w.objects[obj.Name] = obj
		keepMembers(spec, w.before[obj.Name], definitions)
		for _, problem := range out.Problems {
			found := problemOf(obj, problem.Reason, problem.Message)
			found.Blocking = problem.Blocking
			w.problems = append(w.problems, found)
		}
		unapproved := spec.State != v1alpha1.StateAbsent && spec.Generated != nil && !spec.Declared.Approves(spec.Generated)
		if in.RequireApproval && unapproved {
			const message = "the labels ask for settings that are not approved, so they are not in this plan; see pacer diff"
			w.problems = append(w.problems, problemOf(obj, v1alpha1.ReasonAwaitingApproval, message))
		}
	}
	return w
}

// keepMembers leaves alone the members of app definitions, which have no list of tasks and not a list of none.
func keepMembers(spec *v1alpha1.LoadBalancerServiceSpec, stored *v1alpha1.LoadBalancerService, definitions map[string]bool) {
	before := cmp.Or(stored, &v1alpha1.LoadBalancerService{}).Spec.MemberSets
	for i, set := range spec.MemberSets {
		if !definitions[set.Name] || spec.State == v1alpha1.StateAbsent {
			continue
		}
		spec.MemberSets[i].Incomplete = true
		if j := slices.IndexFunc(before, func(old v1alpha1.MemberSet) bool { return old.Name == set.Name }); j >= 0 {
			spec.MemberSets[i] = before[j]
		}
	}
}

// noteOrphans records what a device shows, as its reconciler would.
func (w *wanted) noteOrphans(device string, orphans []v1alpha1.Orphan) {
	lb := find.Device(w.snapshot.Balancers, device)
	if lb == nil {
		w.snapshot.Balancers = append(w.snapshot.Balancers, v1alpha1.LoadBalancer{})
		lb = &w.snapshot.Balancers[len(w.snapshot.Balancers)-1]
	}
	lb.Status.Orphans = orphans
}

// retireOrphans adds the tombstones that the operator would make.
func (w *wanted) retireOrphans() {
	if w.NoMarathon {
		return
	}
	for _, tombstone := range w.snapshot.Tombstones() {
		w.objects[tombstone.Name] = cmp.Or(w.objects[tombstone.Name], tombstone)
	}
}

// held names the services whose removals would wait for pacer release.
func (w *wanted) held() map[string]bool {
	if w.NoMarathon {
		return nil
	}
	return w.snapshot.Held(w.Threshold)
}
