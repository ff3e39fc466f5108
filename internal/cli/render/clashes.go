package render

import (
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// The operator lets a service keep a name or an address that it holds. Here there is no
// history, so the order of the services decides.

// byTies is the order in which the drivers break ties.
func byTies(a, b labels.Service) int { return tieKey(&a).Compare(tieKey(&b)) }

func tieKey(s *labels.Service) *balancer.Service {
	return &balancer.Service{Name: s.Name, Group: s.Group, PortIndex: int32(s.PortIndex), MarathonPod: s.Pod}
}

// assignNames gives a name to the last service that wants it, which is the one that F5's controller wrote.
func assignNames(services []labels.Service) {
	holders := map[bigip.Claim]*labels.Service{}
	var order []*labels.Service
	for i := range slices.Backward(services) {
		order = append(order, &services[i])
	}
	slices.SortStableFunc(order, func(a, b *labels.Service) int { return tieKey(a).CompareForName(tieKey(b)) })
	for _, s := range order {
		if refusal := bigip.NameRefusal(s.Settings, s.PortIndex); refusal != nil {
			s.Problems = append(s.Problems, v1alpha1.Problem{Reason: refusal.Reason, Blocking: true, Message: refusal.Error()})
			s.Settings = nil
		}
		name, _ := bigip.Claims(s.Settings)
		holder := take(holders, name, s)
		if holder == nil {
			continue
		}
		s.Problems = append(s.Problems, v1alpha1.Problem{
			Reason: v1alpha1.ReasonConflict, Blocking: true,
			Message: fmt.Sprintf("the name %s goes to %s port %d; give this service another with the label %s",
				s.Settings.Name, labels.Printable(string(holder.App)), holder.PortIndex, labels.NameLabel(s.PortIndex)),
		})
		s.Settings = nil
	}
}

// assignAddresses gives an address to the first service that wants it. The others keep their pools.
func assignAddresses(services []labels.Service) {
	holders := map[bigip.Claim]*labels.Service{}
	for i := range services {
		s := &services[i]
		_, address := bigip.Claims(s.Settings)
		holder := take(holders, address, s)
		if holder == nil {
			continue
		}
		listener := s.Settings.Listener
		label := labels.BindAddressLabel(s.PortIndex)
		s.Settings.Listener = nil
		s.Problems = append(s.Problems, v1alpha1.Problem{
			Reason: v1alpha1.ReasonConflict, Label: label, Blocking: true,
			Message: fmt.Sprintf("%s=%q with port %d goes to %s port %d, so this service has a pool but no virtual server",
				label, listener.Address, listener.Port, labels.Printable(string(holder.App)), holder.PortIndex),
		})
	}
}

// assignRoutes gives each route, and the terms of a shared listener, to the first service that wants them.
func assignRoutes(services []labels.Service) {
	asked := make([]*balancer.Service, len(services))
	for i, s := range services {
		asked[i] = &balancer.Service{Name: s.Name, Settings: s.Settings}
	}
	for i, refusal := range bigip.RouteProblems(asked) {
		if refusal == nil {
			continue
		}
		s := &services[i]
		s.Problems = append(s.Problems, v1alpha1.Problem{Reason: refusal.Reason, Message: refusal.Message, Blocking: true})
		if len(s.Settings.Routes) == 0 {
			s.Settings.Listener = nil
		}
	}
}

// take gives a claim to s, or returns the service that has it.
func take(holders map[bigip.Claim]*labels.Service, claim bigip.Claim, s *labels.Service) *labels.Service {
	holder := holders[claim]
	if holder == nil && claim != (bigip.Claim{}) {
		holders[claim] = s
	}
	return holder
}

// HAProxy asks the driver for the configuration, and for all that it would leave out, such as a port that is wanted twice.
func HAProxy(config haproxy.Config, objects []v1alpha1.LoadBalancerService) (text []byte, problems []Report, err error) {
	var services []*balancer.Service
	for i := range objects {
		if objects[i].Spec.Generated.HAProxy != nil {
			services = append(services, balancer.ServiceOf(&objects[i], ""))
		}
	}
	text, reports, err := haproxy.Render(config, services)
	for _, report := range reports {
		svc := report.Service
		app := workload.AppID(svc.Group)
		note := func(problem v1alpha1.Problem) {
			problems = append(problems, Report{App: app, PortIndex: int(svc.PortIndex), Service: svc.Name, Problem: problem})
		}
		if report.Err != nil {
			note(v1alpha1.Problem{Message: report.Err.Error(), Blocking: true})
		}
		for _, warning := range report.Warnings {
			note(v1alpha1.Problem{Message: warning})
		}
	}
	return text, problems, err
}
