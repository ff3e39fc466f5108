// Package render turns apps into the objects that the operator would store, with no store and no device.
package render

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Report is one problem of one service.
type Report struct {
	App       workload.AppID
	PortIndex int
	// Service is the name of the service's object, which is missing from the result if the service is invalid.
	Service string
	v1alpha1.Problem
}

// String is a line that is safe to print on a terminal.
func (r Report) String() string {
	severity := "warning"
	if r.Blocking {
		severity = "error"
	}
	return fmt.Sprintf("%s: %s port %d: %s", severity, labels.Printable(string(r.App)), r.PortIndex, r.Message)
}

// Objects returns the object of each valid service and the problems of all, both in the order
// of app id and port, whatever the order of apps. Host names must already be resolved.
func Objects(apps []*workload.App, opts labels.Options) ([]v1alpha1.LoadBalancerService, []Report) {
	services := servicesOf(apps, opts)
	slices.SortStableFunc(services, byTies)
	assignNames(services)
	assignFromPools(services, opts.AddressPools)
	assignAddresses(services)
	separateObjectNames(services)
	assignRoutes(services)
	slices.SortStableFunc(services, func(a, b labels.Service) int {
		return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.PortIndex, b.PortIndex))
	})

	var objects []v1alpha1.LoadBalancerService
	var reports []Report
	for _, s := range services {
		for _, problem := range slices.Concat(s.Problems, addressless(s.LeftOut)) {
			reports = append(reports, Report{App: s.App, PortIndex: s.PortIndex, Service: s.Name, Problem: problem})
		}
		if s.Settings == nil {
			continue
		}
		objects = append(objects, v1alpha1.LoadBalancerService{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "LoadBalancerService"},
			ObjectMeta: metav1.ObjectMeta{Name: s.Name},
			Spec: v1alpha1.LoadBalancerServiceSpec{
				Source:     &v1alpha1.Source{Group: s.Group, PortIndex: int32(s.PortIndex), Pod: s.Pod, AllowWildcard: opts.AllowWildcard},
				Generated:  s.Settings,
				Address:    takeAssigned(s.Settings),
				MemberSets: s.MemberSets,
			},
		})
	}
	reports = append(reports, wrongValues(apps, opts)...)
	slices.SortStableFunc(reports, func(a, b Report) int { return cmp.Compare(a.App, b.App) })
	return objects, reports
}

// wrongValues reports the labels that look meant to ask for a service, and give none.
func wrongValues(apps []*workload.App, opts labels.Options) (reports []Report) {
	for _, app := range apps {
		for _, wrong := range labels.WrongValues(app, opts) {
			reports = append(reports, Report{App: app.ID, PortIndex: wrong.Port, Problem: wrong.Problem})
		}
	}
	// An id may have several definitions, in any order.
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(reports)
}

// addressless reports running tasks that have no address. The cause is often the DNS of the
// machine that renders, and the pool would otherwise just look short.
func addressless(leftOut []v1alpha1.LeftOutTask) []v1alpha1.Problem {
	tasks := slices.DeleteFunc(slices.Clone(leftOut), func(t v1alpha1.LeftOutTask) bool {
		return t.Reason != labels.ReasonHostUnknown && t.Reason != labels.ReasonNoAddress
	})
	if len(tasks) == 0 {
		return nil
	}
	message := fmt.Sprintf("the task %q is left out, as %s", tasks[0].TaskID, tasks[0].Message)
	if len(tasks) > 1 {
		message += fmt.Sprintf(" (and %d more with no address)", len(tasks)-1)
	}
	return []v1alpha1.Problem{{Reason: tasks[0].Reason, Message: message}}
}
