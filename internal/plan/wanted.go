package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/app/labels"
	"github.com/pacer-lb/pacer/internal/oncall"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// wanted is the store as the app reconciler would leave it once every removal had gone ahead.
type wanted struct {
	*Input
	groups   map[string][]*marathon.App
	objects  map[string]*v1alpha1.LoadBalancerService
	problems []Problem

	// lost has the services that vanished from Marathon or lost tasks that did. The removal guard counts them.
	lost                      map[string]bool
	lostServices, lostMembers int
	services, members         int
}

func want(in *Input) *wanted {
	w := &wanted{Input: in, groups: map[string][]*marathon.App{}, objects: map[string]*v1alpha1.LoadBalancerService{}, lost: map[string]bool{}}
	for _, app := range in.Apps {
		w.groups[labels.Group(app)] = append(w.groups[labels.Group(app)], app)
	}
	for i := range in.Stored.Services {
		w.objects[in.Stored.Services[i].Name] = in.Stored.Services[i].DeepCopy()
	}
	if in.NoMarathon {
		return w
	}
	asked := map[string]*labels.Service{}
	for _, apps := range w.groups {
		for _, s := range labels.Services(apps, in.Labels) {
			asked[s.Name] = &s
			if w.objects[s.Name] == nil {
				w.objects[s.Name] = &v1alpha1.LoadBalancerService{}
				w.objects[s.Name].Name = s.Name
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.objects)) {
		w.update(w.objects[name], asked[name])
	}
	return w
}

// update brings one object in line with the apps. asked is nil if no app's labels ask for it.
func (w *wanted) update(obj *v1alpha1.LoadBalancerService, asked *labels.Service) {
	spec := &obj.Spec
	if spec.State == v1alpha1.StateAbsent && (asked == nil || spec.Declared != nil) {
		return
	}
	spec.State = ""
	switch {
	case asked != nil:
		w.takeSettings(obj, asked)
	case spec.Source == nil:
	case !w.serves(spec):
		if spec.Declared == nil {
			delete(w.objects, obj.Name)
			return
		}
	case !w.unreadable(spec.Source.Group):
		w.retire(obj)
		return
	}
	w.takeMembers(obj, asked)
}

func (w *wanted) takeSettings(obj *v1alpha1.LoadBalancerService, asked *labels.Service) {
	spec := &obj.Spec
	spec.Source = &v1alpha1.Source{Marathon: w.Framework, Group: asked.Group, PortIndex: int32(asked.PortIndex), RequireApproval: w.RequireApproval}
	for _, problem := range asked.Problems {
		w.problems = append(w.problems, problemOf(obj, problem.Reason, problem.Message))
	}
	if asked.Settings != nil {
		last := spec.Generated
		spec.Generated = asked.Settings
		if listener := spec.Generated.Listener; asked.TLSUnusable && listener != nil && last != nil && last.Listener != nil {
			listener.TLS = cmp.Or(last.Listener.TLS, listener.TLS)
		}
	}
	if w.RequireApproval && spec.Generated != nil && !equality.Semantic.DeepEqual(spec.Generated, spec.Declared) {
		w.problems = append(w.problems, problemOf(obj, v1alpha1.ReasonAwaitingApproval, "the labels ask for settings that are not approved, so they are not in this plan; see pacer diff"))
	}
}

// retire removes a generated service. One with declared settings stays, and loses its app's members.
func (w *wanted) retire(obj *v1alpha1.LoadBalancerService) {
	spec := &obj.Spec
	if len(w.groups[spec.Source.Group]) == 0 && (spec.Declared == nil || spec.Generated != nil) {
		w.lost[obj.Name] = true
		w.lostServices++
	}
	w.takeMembers(obj, nil)
	spec.Generated = nil
	if spec.Declared == nil {
		spec.State = v1alpha1.StateAbsent
		return
	}
	for i := range spec.MemberSets {
		if set := &spec.MemberSets[i]; fromApp(*set) && spec.Declared.MembersFrom == nil {
			set.Members, set.Incomplete = nil, false
		}
	}
}

func (w *wanted) takeMembers(obj *v1alpha1.LoadBalancerService, asked *labels.Service) {
	spec := &obj.Spec
	stored := map[string]v1alpha1.MemberSet{}
	spec.MemberSets = slices.DeleteFunc(spec.MemberSets, func(set v1alpha1.MemberSet) bool {
		if fromApp(set) {
			stored[set.Name] = set
		}
		return fromApp(set)
	})
	from := spec.MembersFrom()
	if from == nil {
		return
	}
	apps := w.groups[from.App]
	sets, _ := labels.Members(apps, int(from.PortIndex), w.Labels)
	if settings := spec.Settings(); asked != nil && (settings == nil || settings.MembersFrom == nil) {
		sets = asked.MemberSets
	}
	w.services++
	for _, set := range sets {
		app := apps[slices.IndexFunc(apps, func(app *marathon.App) bool { return string(app.ID) == set.Name })]
		spec.MemberSets = append(spec.MemberSets, w.follow(obj.Name, stored[set.Name], set, app))
		delete(stored, set.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		spec.MemberSets = append(spec.MemberSets, w.follow(obj.Name, stored[name], v1alpha1.MemberSet{Name: name}, &marathon.App{Tasks: []marathon.Task{}}))
	}
}

// follow gives a set its stored weight and health verdicts, and counts the tasks that vanished.
func (w *wanted) follow(service string, before, now v1alpha1.MemberSet, app *marathon.App) v1alpha1.MemberSet {
	now.Weight = before.Weight
	// An app definition has no list of tasks, which is not a list of none.
	if app.Tasks == nil || app.Err != nil {
		now.Members, now.Incomplete = before.Members, before.Name == "" || before.Incomplete
		w.members += len(now.Members)
		return now
	}
	listed, confirmed := map[string]bool{}, map[string]bool{}
	for i := range app.Tasks {
		listed[app.Tasks[i].ID] = true
	}
	for _, member := range before.Members {
		confirmed[member.TaskID] = !member.Unconfirmed
		if !listed[member.TaskID] {
			w.lost[service] = true
			w.lostMembers++
			w.members++
		}
	}
	for i := range now.Members {
		now.Members[i].Unconfirmed = now.Members[i].Unconfirmed && !confirmed[now.Members[i].TaskID]
	}
	w.members += len(now.Members)
	return now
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

// serves is false for an object that is now another installation's.
func (w *wanted) serves(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	g := spec.Generated
	elsewhere := g != nil && !w.Labels.Serves(g)
	return !elsewhere && w.Labels.InScope(spec.Source.Group)
}

func (w *wanted) unreadable(group string) bool {
	return slices.ContainsFunc(w.groups[group], func(app *marathon.App) bool { return app.Err != nil })
}

func fromApp(set v1alpha1.MemberSet) bool { return strings.HasPrefix(set.Name, "/") }
