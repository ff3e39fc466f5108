package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/app"
	"github.com/pacer-lb/pacer/controllers/app/labels"
	"github.com/pacer-lb/pacer/internal/oncall"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// wanted is the store as the app reconciler would leave it once every removal had gone ahead.
type wanted struct {
	*Input
	objects  map[string]*v1alpha1.LoadBalancerService
	problems []Problem

	// lost has the services that vanished from Marathon or lost tasks that did. The removal guard counts them.
	lost                      map[string]bool
	lostServices, lostMembers int
	services, members         int
}

func want(in *Input) *wanted {
	w := &wanted{Input: in, objects: map[string]*v1alpha1.LoadBalancerService{}, lost: map[string]bool{}}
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
	snapshot := app.Snapshot{Apps: in.Apps, Framework: in.Framework, Services: in.Stored.Services, Rollouts: in.Stored.Rollouts}
	for _, out := range app.Preview(snapshot, app.Options{Labels: in.Labels, RequireApproval: in.RequireApproval}) {
		obj, spec := out.Object, &out.Object.Spec
		w.objects[obj.Name] = obj
		out.LostMembers -= keepMembers(spec, stored[obj.Name], definitions)
		w.count(out)
		for _, problem := range out.Problems {
			w.problems = append(w.problems, problemOf(obj, problem.Reason, problem.Message))
		}
		if in.RequireApproval && spec.State != v1alpha1.StateAbsent && spec.Generated != nil && !equality.Semantic.DeepEqual(spec.Generated, spec.Declared) {
			w.problems = append(w.problems, problemOf(obj, v1alpha1.ReasonAwaitingApproval, "the labels ask for settings that are not approved, so they are not in this plan; see pacer diff"))
		}
	}
	return w
}

// keepMembers leaves alone the members of app definitions, which have no list of tasks and not a list of none. It returns how many.
func keepMembers(spec *v1alpha1.LoadBalancerServiceSpec, stored *v1alpha1.LoadBalancerService, definitions map[string]bool) (kept int) {
	before := cmp.Or(stored, &v1alpha1.LoadBalancerService{}).Spec.MemberSets
	for i, set := range spec.MemberSets {
		if !definitions[set.Name] || spec.State == v1alpha1.StateAbsent {
			continue
		}
		spec.MemberSets[i].Incomplete = true
		if j := slices.IndexFunc(before, func(old v1alpha1.MemberSet) bool { return old.Name == set.Name }); j >= 0 {
			spec.MemberSets[i] = before[j]
			kept += len(before[j].Members)
		}
	}
	return kept
}

// count adds a service to the estate that the removal guard would judge.
func (w *wanted) count(out app.Outcome) {
	spec := &out.Object.Spec
	w.lost[out.Object.Name] = out.LostService || out.LostMembers > 0
	w.lostMembers += out.LostMembers
	w.members += out.LostMembers
	if out.LostService {
		w.lostServices++
	}
	if spec.MembersFrom() != nil && (spec.State != v1alpha1.StateAbsent || out.LostService) {
		w.services++
	}
	for _, set := range spec.MemberSets {
		if set.FromApp() && spec.State != v1alpha1.StateAbsent {
			w.members += len(set.Members)
		}
	}
}

// retireOrphan adds the tombstone that the operator would make, if it would make one.
func (w *wanted) retireOrphan(orphan v1alpha1.Orphan) {
	ours := !w.NoMarathon && orphan.Origin != v1alpha1.OriginDeclared && (w.Framework == "" || orphan.Origin == w.Framework)
	if !ours || orphan.Group == "" || !w.Labels.InScope(orphan.Group) || w.unreadable(orphan.Group) || w.objects[orphan.Service] != nil {
		return
	}
	w.objects[orphan.Service] = oncall.Tombstone(orphan)
	w.lost[orphan.Service] = true
	w.lostServices++
	w.services++
}

// held reports whether the removals would wait for pacer release. A hold that has begun takes in every loss.
func (w *wanted) held() bool {
	return w.Threshold.Exceeded(w.lostServices, w.services) || w.Threshold.Exceeded(w.lostMembers, w.members) ||
		slices.ContainsFunc(w.Stored.Balancers, func(lb v1alpha1.LoadBalancer) bool { return lb.Status.Hold(v1alpha1.HoldMarathon) != nil })
}

func (w *wanted) unreadable(group string) bool {
	return slices.ContainsFunc(w.Apps, func(a *marathon.App) bool { return a.Err != nil && labels.Group(a) == group })
}
