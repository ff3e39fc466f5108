// Package gitops keeps a folder of reviewed settings beside what the apps' labels ask for.
package gitops

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// generatedName matches what labels.ObjectName returns.
var generatedName = regexp.MustCompile(`-(\d+)-[0-9a-f]{10}$`)

// State is what the files are compared with: a store, or some apps.
type State struct {
	services map[string]*service
	// stored is nil for apps, which say nothing of what is applied or of hand-written services.
	stored map[string]*v1alpha1.LoadBalancerServiceSpec
	// scope has the partitions and groups whose apps were read. Of the others nothing is known.
	scope labels.Options
	// unreadable are the groups whose number of ports is unknown.
	unreadable []string
	// Stale says that pacer cannot read Marathon, so a service that seems to have vanished may not have.
	Stale bool
	// PodsUnread says that Marathon's pods could not be listed, so no pod's service has vanished.
	PodsUnread bool
	// orphans name the services that a device has and the store lacks. pacer has yet to rule on them.
	orphans []string
}

// service is what one service's file should hold.
type service struct {
	name, app string
	// settings are nil if the labels cannot be used.
	settings    *v1alpha1.Settings
	handWritten bool
	ofPod       bool
	static      []v1alpha1.MemberSet
	// kubernetes is the split that is in force. Labels have none.
	kubernetes *v1alpha1.KubernetesSide
	// overridden is the applied split, if pacer shift has put kubernetes in its place.
	overridden *v1alpha1.KubernetesSide
	problems   []v1alpha1.Problem
}

// FromApps is the state that the apps' labels ask for. Clashes are the devices' to decide, as in the operator.
func FromApps(apps []*workload.App, opts labels.Options) *State {
	groups := map[string][]*workload.App{}
	for _, app := range apps {
		groups[labels.Group(app)] = append(groups[labels.Group(app)], app)
	}
	state := &State{services: map[string]*service{}, scope: opts}
	for _, group := range groups {
		for _, asked := range labels.Services(group, opts) {
			s := &service{name: asked.Name, app: asked.Group, settings: asked.Settings, problems: asked.Problems, ofPod: asked.Pod}
			if asked.Unreadable {
				state.unreadable = append(state.unreadable, asked.Group)
			}
			state.services[s.name] = s
		}
	}
	return state
}

// FromStore is the state of a running pacer.
func FromStore(estate *find.Estate) *State {
	state := &State{services: map[string]*service{}, stored: map[string]*v1alpha1.LoadBalancerServiceSpec{}}
	if finding.FollowsMarathon(estate.Balancers) {
		state.scope.Partitions, state.scope.HAProxyGroups = estate.Scope()
		state.Stale = !slices.ContainsFunc(estate.Balancers, func(lb v1alpha1.LoadBalancer) bool {
			return meta.IsStatusConditionTrue(lb.Status.Conditions, v1alpha1.ConditionMarathonFresh)
		})
	}
	for _, orphan := range estate.Orphans() {
		state.orphans = append(state.orphans, orphan.Service)
	}
	for i := range estate.Services {
		obj := &estate.Services[i]
		state.stored[obj.Name] = &obj.Spec
		if s := serviceOf(obj); s != nil {
			state.services[obj.Name] = s
		}
	}
	return state
}

// serviceOf returns nil for an object that is being retired, or that only its approved file keeps in being.
func serviceOf(obj *v1alpha1.LoadBalancerService) *service {
	spec := &obj.Spec
	problems := cmp.Or(obj.Status.Source, &v1alpha1.SourceStatus{}).Problems
	s := &service{name: obj.Name, app: objects.GroupOf(obj), settings: spec.Generated, kubernetes: spec.Side(), problems: problems}
	s.ofPod = spec.Source != nil && spec.Source.Pod
	if spec.Shifted() {
		s.overridden = spec.Kubernetes
	}
	static := staticSets(spec)
	appIsGone := slices.ContainsFunc(problems, func(p v1alpha1.Problem) bool { return p.Reason == "AppNotFound" })
	switch {
	case spec.State == v1alpha1.StateAbsent:
		return nil
	case spec.Generated != nil, spec.Source != nil && spec.Declared == nil:
	case spec.Declared == nil:
		return nil
	case spec.Declared.MembersFrom != nil, spec.Source == nil && (len(static) > 0 || !generatedName.MatchString(obj.Name)):
		s.handWritten = true
		s.settings, s.static = spec.Declared, static
	case spec.Kubernetes != nil: // It has outlived its labels.
		s.settings = spec.Declared
	case spec.Source == nil, appIsGone:
		return nil
	}
	return s
}

func (s *State) sorted() []*service {
	return slices.SortedFunc(maps.Values(s.services), func(a, b *service) int { return strings.Compare(a.name, b.name) })
}

// lacks reports whether a file came from labels that no app has any more. A hand-written service
// never vanishes: its file is its source, and after the loss of a store it is the only copy.
// Nor does one that has a Kubernetes side, which outlives its app.
func (s *State) lacks(f *File) bool {
	name, spec := f.object.Name, &f.object.Spec
	if s.services[name] != nil || spec.State == v1alpha1.StateAbsent || f.handWritten() || spec.Kubernetes != nil {
		return false
	}
	if f.ofPod() && (s.PodsUnread || slices.Contains(s.orphans, name)) {
		return false
	}
	port, _ := strconv.Atoi(generatedName.FindStringSubmatch(name)[1]) // Too many digits give a port that no app has.
	unknown := slices.ContainsFunc(s.unreadable, func(group string) bool {
		return name == labels.ObjectName(group, port) || name == labels.HAProxyObjectName(group, port)
	})
	return !unknown && (spec.Declared == nil || s.scope.Serves(spec.Declared))
}

// staticSets are the member sets that people write. An empty one is kept: it empties a pool, which no set at all does not.
func staticSets(spec *v1alpha1.LoadBalancerServiceSpec) []v1alpha1.MemberSet {
	generated := func(set v1alpha1.MemberSet) bool { return set.FromApp() || set.FromKubernetes() }
	return slices.DeleteFunc(slices.Clone(spec.MemberSets), generated)
}
