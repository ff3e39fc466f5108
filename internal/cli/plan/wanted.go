package plan

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/app"
	"github.com/pacer-lb/pacer/internal/cli/oncall"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// wanted is the store as the app reconciler would leave it once every removal had gone ahead.
type wanted struct {
	*Input
	objects  map[string]*v1alpha1.LoadBalancerService
	problems []Problem

	// orphans are those that the operator would retire.
	orphans []v1alpha1.Orphan
}

func want(in *Input) *wanted {
	w := &wanted{Input: in, objects: map[string]*v1alpha1.LoadBalancerService{}}
	stored := map[string]*v1alpha1.LoadBalancerService{}
	for i := range in.Stored.Services {
		stored[in.Stored.Services[i].Name] = &in.Stored.Services[i]
	}
	if in.NoMarathon {
		w.objects = stored
		return w
	}
	definitions := map[string]bool{}
	for _, a := range in.Apps {
		definitions[string(a.ID)] = a.Tasks == nil
	}
	for _, out := range app.Preview(w.snapshot(), w.options()) {
		obj, spec := out.Object, &out.Object.Spec
		w.objects[obj.Name] = obj
		keepMembers(spec, stored[obj.Name], definitions)
		for _, problem := range out.Problems {
			found := problemOf(obj, problem.Reason, problem.Message)
			found.Blocking = problem.Blocking
			w.problems = append(w.problems, found)
		}
		if in.RequireApproval && spec.State != v1alpha1.StateAbsent && spec.Generated != nil && !spec.Declared.Approves(spec.Generated) {
			w.problems = append(w.problems, problemOf(obj, v1alpha1.ReasonAwaitingApproval, "the labels ask for settings that are not approved, so they are not in this plan; see pacer diff"))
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

func (in *Input) snapshot() app.Snapshot {
	return app.Snapshot{Apps: in.Apps, Framework: in.Framework, Services: in.Stored.Services, Balancers: in.Stored.Balancers, Rollouts: in.Stored.Rollouts}
}

func (in *Input) options() app.Options {
	return app.Options{Labels: in.Labels, RequireApproval: in.RequireApproval, Threshold: in.Threshold}
}

// retireOrphan adds the tombstone that the operator would make, if it would make one.
func (w *wanted) retireOrphan(orphan v1alpha1.Orphan) {
	ours := !w.NoMarathon && orphan.Origin != v1alpha1.OriginDeclared && (w.Framework == "" || orphan.Origin == w.Framework)
	if !ours || orphan.Group == "" || !w.Labels.InScope(orphan.Group) || w.unreadable(orphan.Group) || w.objects[orphan.Service] != nil {
		return
	}
	w.objects[orphan.Service] = oncall.Tombstone(orphan)
	w.orphans = append(w.orphans, orphan)
}

// held names the services whose removals would wait for pacer release.
func (w *wanted) held() map[string]bool {
	if w.NoMarathon {
		return nil
	}
	return app.Held(w.snapshot(), w.options(), w.orphans)
}

func (w *wanted) unreadable(group string) bool {
	return slices.ContainsFunc(w.Apps, func(a *workload.App) bool { return a.Err != nil && labels.Group(a) == group })
}
