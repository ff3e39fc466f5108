package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// servicesOf returns the services of every group. Files, unlike Marathon, can define one id
// several times. Each definition then counts on its own, in the order of their content.
func servicesOf(apps []*workload.App, opts labels.Options) []labels.Service {
	opts.AssignedPorts = opts.HashedPorts.Assign(apps)
	byID := map[workload.AppID][]*workload.App{}
	for _, app := range apps {
		if labels.Labelled(app, opts) {
			byID[app.ID] = append(byID[app.ID], app)
		}
	}
	var services []labels.Service
	groups := map[string][]*workload.App{}
	for _, definitions := range byID {
		definitions = distinct(definitions)
		if len(definitions) == 1 {
			group := labels.Group(definitions[0])
			groups[group] = append(groups[group], definitions[0])
			continue
		}
		first := len(services)
		for _, app := range definitions {
			services = append(services, labels.Services([]*workload.App{app}, opts)...)
		}
		services[first].Problems = append(services[first].Problems, v1alpha1.Problem{
			Reason:  labels.ReasonInvalidApp,
			Message: fmt.Sprintf("the app has %d different definitions, and Marathon can run only one", len(definitions)),
		})
	}
	for _, group := range groups {
		services = append(services, labels.Services(group, opts)...)
	}
	return services
}

func distinct(definitions []*workload.App) []*workload.App {
	if len(definitions) == 1 {
		return definitions
	}
	byContent := map[string]*workload.App{}
	for _, app := range definitions {
		content, _ := json.Marshal(app) // An App holds nothing that JSON cannot.
		byContent[fmt.Sprint(string(content), app.Err, app.ServicePorts())] = app
	}
	var kept []*workload.App
	for _, content := range slices.Sorted(maps.Keys(byContent)) {
		kept = append(kept, byContent[content])
	}
	return kept
}

// separateObjectNames keeps apart the objects of an id that has several valid definitions.
func separateObjectNames(services []labels.Service) {
	uses := map[string]int{}
	for i := range services {
		if s := &services[i]; s.Settings != nil {
			if uses[s.Name]++; uses[s.Name] > 1 {
				s.Name = labels.ObjectName(fmt.Sprintf("%s#%d", s.Group, uses[s.Name]), s.PortIndex)
			}
		}
	}
}
