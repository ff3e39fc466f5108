package shift

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Report is the wanted split beside the actual one. It is the JSON form too.
type Report struct {
	Services []Service `json:"services"`
}

// Service is the split of one LoadBalancerService.
type Service struct {
	Name    string `json:"name"`
	App     string `json:"app,omitempty"`
	AppGone bool   `json:"appGone,omitempty"`
	Address string `json:"address,omitempty"`
	// Kubernetes is NAMESPACE/NAME[:PORT], or empty if the service has no Kubernetes side.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Wanted is the percentage for Kubernetes, and Settled says that every device gives it that.
	Wanted  int32             `json:"wanted"`
	Settled bool              `json:"settled"`
	Problem *v1alpha1.Problem `json:"problem,omitempty"`
	Devices []Device          `json:"devices"`
}

// Device is the split on one device.
type Device struct {
	Name string `json:"name"`
	// Actual is absent while it is unknown.
	Actual *v1alpha1.SplitStatus `json:"actual,omitempty"`
	// Note says why the device does not give the wanted split.
	Note string `json:"note,omitempty"`

	// stuck says that waiting will not help, and excused that the device's peer carries the traffic.
	stuck, excused bool
	// current says that the device has applied the spec as it is now.
	current   bool
	reachable bool
}

func describe(svc *v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer) Service {
	s := Service{Name: svc.Name, Address: svc.Status.Address, Devices: []Device{}, Settled: true}
	if from := svc.Spec.MembersFrom(); from != nil {
		s.App = from.App
		s.AppGone = svc.Status.Source != nil && svc.Status.Source.Gone
	}
	side := svc.Spec.Side()
	if side != nil {
		s.Kubernetes, s.Wanted = side.Reference(), side.Percent
	}
	if read := svc.KubernetesStatus(); read != nil {
		s.Problem = read.Problem
	}
	devices := summary.Expected(svc, balancers)
	for _, lb := range devices {
		report := cmp.Or(svc.Status.Device(lb.Name), &v1alpha1.DeviceStatus{})
		d := Device{Name: lb.Name, Actual: report.Split, current: summary.Accepted(svc, lb.Name), reachable: lb.Status.Reachable}
		underWay := report.ObservedGeneration != svc.Generation || report.Reason == v1alpha1.ReasonProgressing
		switch {
		case !d.reachable:
			d.Note = "cannot be reached, so this is its last report"
			d.excused = lb.Covered(devices)
		case !d.current && underWay:
			d.Note = "has yet to apply the latest change"
		case !d.current:
			d.Note = report.Reason + ": " + report.Message
			d.stuck = true
		case side == nil:
		case svc.KubernetesStatus() == nil:
			d.Note = "waits for pacer to read the Service"
		case d.Actual != nil && min(d.Actual.KubernetesUp, d.Actual.MarathonUp) == 0 && slices.ContainsFunc(report.Members, isChecking):
			d.Note = "its monitor has yet to check the new members"
		case d.Actual == nil || d.Actual.KubernetesUp+d.Actual.MarathonUp == 0:
			d.Note = "has no healthy member"
		case summary.Handover(side, report) != "":
			d.Note = "a side with no healthy member has handed its share to the other"
		case !v1alpha1.NearShare(d.Actual.Percent, side.Percent):
			d.Note = "has yet to reach the wanted share"
		}
		s.Settled = s.Settled && (d.Note == "" || d.excused)
		s.Devices = append(s.Devices, d)
	}
	s.Settled = s.Settled && len(devices) > 0
	return s
}

func isChecking(m v1alpha1.MemberStatus) bool { return m.State == v1alpha1.MemberChecking }

// Print writes each service's verdict, then wanted beside actual for each device.
func (r *Report) Print(out *terminal.Printer) {
	for i, s := range r.Services {
		if i > 0 {
			out.Line("")
		}
		s.print(out)
	}
}

func (s *Service) print(out *terminal.Printer) {
	name := s.Name
	if s.App != "" {
		name = fmt.Sprintf("%s (%s)", s.App, s.Name)
	}
	switch {
	case s.Kubernetes == "":
		out.Line("%s: no Kubernetes side; give it one with --service NAMESPACE/NAME:PORT", name)
		return
	case s.Settled:
		out.Styled(terminal.Green, "%s: %d%% goes to %s", name, s.Wanted, s.Kubernetes)
	default:
		out.Styled(terminal.Yellow, "%s: %d%% should go to %s", name, s.Wanted, s.Kubernetes)
	}
	width := len("DEVICE")
	for _, d := range s.Devices {
		width = max(width, len(d.Name))
	}
	row := func(device, side, wanted, actual, up string) {
		out.Line("  %-*s  %-10s  %6s  %6s  %4s", width, device, side, wanted, actual, up)
	}
	percent := func(n int32) string { return fmt.Sprint(n, "%") }
	row("DEVICE", "SIDE", "WANTED", "ACTUAL", "UP")
	for _, d := range s.Devices {
		actual, up := [2]string{"-", "-"}, [2]string{"-", "-"}
		if a := d.Actual; a != nil {
			up = [2]string{fmt.Sprint(a.MarathonUp), fmt.Sprint(a.KubernetesUp)}
			if a.MarathonUp+a.KubernetesUp > 0 {
				actual = [2]string{percent(100 - a.Percent), percent(a.Percent)}
			}
		}
		row(d.Name, "Marathon", percent(100-s.Wanted), actual[0], up[0])
		row(d.Name, "Kubernetes", percent(s.Wanted), actual[1], up[1])
	}
	for _, d := range s.Devices {
		if d.Note != "" {
			out.Line("  %s: %s", d.Name, d.Note)
		}
	}
	if len(s.Devices) == 0 {
		out.Line("  no device serves it")
	}
	if s.Problem != nil {
		out.Line("  %s: %s", s.Problem.Reason, s.Problem.Message)
	}
	if s.AppGone {
		out.Line("  Marathon no longer has %s; the service goes on without it", s.App)
	}
}
