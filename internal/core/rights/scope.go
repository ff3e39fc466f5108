package rights

import (
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// CoversRollout reports whether both the app that a Rollout asks for and the one that it has claimed are in reach.
func (g Grant) CoversRollout(ro *v1alpha1.Rollout) bool {
	return g.CoversApp(appOf(ro)) && (ro.Status.App == "" || g.CoversApp(ro.Status.App))
}

func appOf(ro *v1alpha1.Rollout) string {
	var app struct {
		ID string `json:"id"`
	}
	_ = kjson.Unmarshal(ro.Spec.App.Raw, &app) // With no id it is /, which no prefix covers.
	return string(workload.ParseAppID(app.ID))
}

// CoversService reports whether a service comes from apps in reach. One that is written by hand comes from none.
func (g Grant) CoversService(service *v1alpha1.LoadBalancerService) bool {
	if !g.Limited() {
		return true
	}
	return g.ownsService(service)
}

func (g Grant) ownsService(service *v1alpha1.LoadBalancerService) bool {
	group := groupOf(service)
	if strings.HasPrefix(group, "/") {
		return g.CoversApp(group)
	}
	// A deployment group has no place in the tree of ids, so it goes by its apps.
	apps := appsOf(service)
	for _, app := range apps {
		if !g.CoversApp(app) {
			return false
		}
	}
	return group != "" && (len(apps) > 0 || !g.Limited())
}

// groupOf returns the app id or the deployment group whose tasks are a service's members.
func groupOf(service *v1alpha1.LoadBalancerService) string {
	spec := &service.Spec
	switch {
	case spec.Declared != nil && spec.Declared.MembersFrom != nil:
		return spec.Declared.MembersFrom.App
	case spec.Source != nil:
		return spec.Source.Group
	}
	return ""
}

func appsOf(service *v1alpha1.LoadBalancerService) (apps []string) {
	for _, set := range service.Spec.MemberSets {
		if set.FromApp() {
			apps = append(apps, set.Name)
		}
	}
	return apps
}

// CoversRecord reports whether the grant could read the object whose archived changes these are.
func (g Grant) CoversRecord(record *v1alpha1.ChangeRecord) bool {
	switch record.Object {
	case journal.OfDevice:
		return g.Allows("list", "loadbalancers")
	case journal.OfAgent:
		return g.Allows("list", "evacuations")
	case journal.OfRollout:
		return g.Allows("list", "rollouts") && g.CoversApp(record.App)
	}
	service := &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{Source: &v1alpha1.Source{Group: record.App}}}
	for _, app := range record.Apps {
		service.Spec.MemberSets = append(service.Spec.MemberSets, v1alpha1.MemberSet{Name: app})
	}
	return g.CoversService(service)
}
