package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// firstStandIn is where Marathon's own range of service ports begins.
const firstStandIn = 10000

type appPort struct {
	app   workload.AppID
	index int
}

// StandIns are numbers for the service ports that files leave to Marathon, so that their labels can be checked before a deploy.
type StandIns map[appPort]int

// WithStandIns returns the apps with a number for each such port. No app has that number as a port or in a label.
func WithStandIns(apps []*workload.App) ([]*workload.App, StandIns) {
	apps = slices.Clone(apps)
	slices.SortStableFunc(apps, func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
	standIns, taken, next := StandIns{}, numbersIn(apps), firstStandIn
	for i, app := range apps {
		if !app.Unsent || app.Err != nil {
			continue
		}
		assigned := *app
		assigned.Ports = nil
		for index, port := range app.ServicePorts() {
			at := appPort{app.ID, index}
			if port.Service == 0 && standIns[at] == 0 {
				for taken[next] {
					next++
				}
				standIns[at], taken[next] = next, true
			}
			if port.Service == 0 {
				apps[i] = &assigned
			}
			assigned.Ports = append(assigned.Ports, cmp.Or(port.Service, standIns[at]))
		}
	}
	return apps, standIns
}

func numbersIn(apps []*workload.App) map[int]bool {
	taken := map[int]bool{}
	for _, app := range apps {
		for _, port := range app.ServicePorts() {
			taken[port.Service] = true
		}
		for _, value := range app.Labels {
			if number, err := strconv.Atoi(strings.TrimSpace(value)); err == nil {
				taken[number] = true
			}
		}
	}
	return taken
}

// Notes names each stand-in that shows in an object. It also takes them out of appPort, which must fit the real port.
func (s StandIns) Notes(objects []v1alpha1.LoadBalancerService) (notes []string) {
	owners := map[string]appPort{}
	for at, number := range s {
		owners[strconv.Itoa(number)] = at
	}
	for i := range objects {
		settings := objects[i].Spec.Generated
		if pin := settings.AppPort; pin != nil {
			if _, standsIn := owners[fmt.Sprint(pin.ServicePort)]; standsIn {
				pin.ServicePort = 0
			}
			if *pin == (v1alpha1.AppPort{}) {
				settings.AppPort = nil
			}
		}
		number := settings.Name[strings.LastIndex(settings.Name, "_")+1:]
		if at, standsIn := owners[number]; standsIn {
			notes = append(notes, fmt.Sprintf("%s port %d: Marathon has yet to assign the service port, so %s stands in for it",
				labels.Printable(string(at.app)), at.index, number))
		}
	}
	return slices.Compact(notes)
}
