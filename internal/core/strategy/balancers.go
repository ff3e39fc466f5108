package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// balancerView is what the load balancers say of a group.
type balancerView struct {
	services []*serviceView
	// unknownReason says why it cannot be told which tasks serve.
	unknownReason string
	// unresponsiveReason says why too few devices would follow a change, so that Marathon must be left alone.
	unresponsiveReason string
}

type serviceView struct {
	*v1alpha1.LoadBalancerService
	port    int
	members map[string]v1alpha1.Member
	tokens  map[string]bool
	// incomplete says that a device may hold members that the spec does not list.
	incomplete bool
	devices    []deviceView
	// quorum is on how many devices a happy task is up.
	quorum int
}

type deviceView struct {
	name string
	// unknown says why the device's report cannot be trusted.
	unknown         string
	reachable, iApp bool
	// counts says that its kind of device counts how each member's requests end.
	counts bool
	// listed has the members that are draining or not up, by task id.
	listed map[string]*v1alpha1.MemberStatus
}

func (o *observation) viewBalancers() *balancerView {
	view := &balancerView{}
	for i := range o.Services {
		if svc := &o.Services[i]; svc.Spec.State != v1alpha1.StateAbsent {
			view.add(svc, &o.input)
		}
	}
	for _, want := range labels.ServicesFrom(o.Apps, workload.AppID(o.status.SettingsFrom), o.Labels) {
		if !slices.ContainsFunc(view.services, func(s *serviceView) bool { return s.Name == want.Name }) {
			view.unknownReason = cmp.Or(view.unknownReason, "the service "+want.Name+" does not exist yet")
		}
	}
	if o.goal == nil {
		// The first version has no service yet, and a later one may name other devices.
		wants, _ := o.servicesOf(*o.status.Target)
		for _, want := range wants {
			if want.Settings != nil {
				view.checkResponse(&v1alpha1.LoadBalancerService{}, o.devicesFor(want.Settings), &o.input)
			}
		}
	}
	return view
}

// devicesFor returns the devices that would serve a service with these settings.
func (in *input) devicesFor(settings *v1alpha1.Settings) []*v1alpha1.LoadBalancer {
	future := &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{Generated: settings}}
	return summary.Expected(future, in.Balancers)
}

func (v *balancerView) add(svc *v1alpha1.LoadBalancerService, in *input) {
	s := &serviceView{
		LoadBalancerService: svc, port: int(svc.Spec.MembersFrom().PortIndex),
		members: map[string]v1alpha1.Member{}, tokens: map[string]bool{},
	}
	v.services = append(v.services, s)
	for _, set := range svc.Spec.MemberSets {
		s.incomplete = s.incomplete || set.Incomplete
		for _, member := range set.Members {
			s.members[member.TaskID] = member
		}
	}
	for _, drain := range svc.Spec.Drain {
		s.tokens[drain.Token] = true
	}

	devices := summary.Expected(svc, in.Balancers)
	if len(devices) == 0 {
		v.unknownReason = cmp.Or(v.unknownReason, "no load balancer serves "+svc.Name)
		return
	}
	v.checkResponse(svc, devices, in)
	for _, lb := range devices {
		s.devices = append(s.devices, viewDevice(svc, lb))
	}
	var doubt string
	s.quorum, doubt = in.quorum(devices, func(i int) string { return s.devices[i].unknown })
	v.unknownReason = cmp.Or(v.unknownReason, doubt)
}

func (v *balancerView) checkResponse(svc *v1alpha1.LoadBalancerService, devices []*v1alpha1.LoadBalancer, in *input) {
	_, why := in.quorum(devices, func(i int) string { return whyUnresponsive(svc, devices[i]) })
	if len(devices) == 0 {
		why = "no load balancer has the partition or group that the labels name"
	}
	v.unresponsiveReason = cmp.Or(v.unresponsiveReason, why)
}

// quorum returns how many of the devices must have no objection and, if too few have none, the first objection.
func (in *input) quorum(devices []*v1alpha1.LoadBalancer, objectionOf func(i int) string) (needed int, first string) {
	asked, agreed := 0, 0
	for i, lb := range devices {
		if lb.Covered(devices) {
			continue
		}
		asked++
		if why := objectionOf(i); why == "" {
			agreed++
		} else {
			first = cmp.Or(first, why)
		}
	}
	needed = share(asked, percent(in.rollout.Spec.MinUpPercent))
	if agreed >= needed {
		return needed, ""
	}
	return needed, first
}

func (v *balancerView) known() bool { return v.unknownReason == "" }

func whyUnresponsive(svc *v1alpha1.LoadBalancerService, lb *v1alpha1.LoadBalancer) string {
	switch {
	case svc.Spec.Paused:
		return "the service " + svc.Name + " is paused"
	case lb.Spec.Paused:
		return lb.Name + " is paused"
	case !lb.Status.Reachable && lb.Status.Role == v1alpha1.RoleStandby:
		return "the standby " + lb.Name + " does not answer"
	case !lb.Status.Reachable:
		return lb.Name + " does not answer"
	}
	return ""
}

func viewDevice(svc *v1alpha1.LoadBalancerService, lb *v1alpha1.LoadBalancer) deviceView {
	device := deviceView{name: lb.Name, unknown: whyUnresponsive(svc, lb), reachable: lb.Status.Reachable}
	device.counts = lb.Status.Driver == v1alpha1.DriverHAProxy
	report := svc.Status.Device(lb.Name)
	switch {
	case device.unknown != "":
		return device
	case slices.ContainsFunc(lb.Status.Conditions, isDryRun):
		device.unknown = lb.Name + " is in a dry run"
		return device
	case !summary.Accepted(svc, lb.Name):
		device.unknown = fmt.Sprintf("%s has yet to apply the latest change to %s", lb.Name, svc.Name)
		if report != nil && report.ObservedGeneration == svc.Generation && report.Message != "" {
			device.unknown += ": " + report.Message
		}
		return device
	}

	device.iApp = report.Placement != nil && report.Placement.IApp
	device.listed = make(map[string]*v1alpha1.MemberStatus, len(report.Members))
	accounted := report.Up
	for i := range report.Members {
		member := &report.Members[i]
		device.listed[member.TaskID] = member
		if member.State != v1alpha1.MemberMissing && member.State != v1alpha1.MemberUp {
			accounted++
		}
	}
	if report.MembersAtLimit() && accounted < report.Total {
		device.unknown = fmt.Sprintf("%s has over %d members of %s that are not up, and does not list them all",
			lb.Name, v1alpha1.MaxListedMembers, svc.Name)
	}
	return device
}

// notUp says why a task is not up on enough devices of each service that its app has a port for, or is empty.
func (v *balancerView) notUp(t *task, ports int, labelled bool) string {
	for _, s := range v.services {
		if s.port >= ports && s.port > 0 {
			continue
		}
		member, ok := s.memberFor(t)
		if !ok && !labelled && s.Spec.Declared == nil {
			return "left out of " + s.Name + " as the labels name no partition or HAProxy group of this pacer"
		} else if !ok || member.Unconfirmed {
			return "not yet in " + s.Name + s.leftOut(t.ID)
		}
		up, cause := 0, ""
		for _, device := range s.devices {
			if listed := device.listed[member.TaskID]; listed != nil && listed.State != v1alpha1.MemberUp {
				cause = strings.ToLower(string(listed.State)) + " on " + device.name
			} else if device.unknown == "" {
				up++
			}
		}
		if up < max(s.quorum, 1) {
			return cmp.Or(cause, "not known to be up on the load balancers")
		}
	}
	return ""
}

// memberFor returns a task's own member, or else the fixed target that it shares with another task.
func (s *serviceView) memberFor(t *task) (member v1alpha1.Member, ok bool) {
	if member, ok = s.members[t.ID]; ok || s.Status.Source == nil {
		return member, ok
	}
	repeats := func(left v1alpha1.LeftOutTask) bool {
		return left.TaskID == t.ID && left.Reason == labels.ReasonDuplicate
	}
	if !slices.ContainsFunc(s.Status.Source.LeftOut, repeats) {
		return member, false
	}
	for _, set := range s.Spec.MemberSets {
		// Versions may name different targets, so that of its own app goes first.
		i := slices.IndexFunc(set.Members, func(m v1alpha1.Member) bool { return m.Shared })
		if i >= 0 && (!ok || set.Name == string(t.app.ID)) {
			member, ok = set.Members[i], true
		}
	}
	return member, ok
}

func (s *serviceView) leftOut(taskID string) string {
	if s.Status.Source != nil {
		for _, left := range s.Status.Source.LeftOut {
			if left.TaskID == taskID && left.Message != "" {
				return " as " + left.Message
			}
		}
	}
	return ""
}

// hasDrain reports whether a drain has reached any service. Until then its task may well be serving.
func (v *balancerView) hasDrain(drain *v1alpha1.DrainingTask) bool {
	return slices.ContainsFunc(v.services, func(s *serviceView) bool { return s.tokens[drain.Token] })
}

// echo is what the devices say of one drain.
type echo struct {
	// online names a device that answers and has yet to take the task out, and why it has not, if that is known.
	online, why string
	// uncounted says why there may be more connections than counted.
	uncounted   string
	connections int64
}

func (v *balancerView) echo(drain *v1alpha1.DrainingTask) (e echo) {
	for _, s := range v.services {
		if !s.tokens[drain.Token] {
			e.online = cmp.Or(e.online, s.Name)
			continue
		}
		own, member := s.members[drain.TaskID]
		for _, device := range s.devices {
			switch listed := device.listed[drain.TaskID]; {
			case device.unknown != "" && device.reachable && drain.OfflineAt == nil:
				// The quorum can do without its vote, but it goes on sending the task requests.
				if e.online == "" {
					e.online, e.why = device.name, device.unknown
				}
			case device.unknown != "":
				e.uncounted = cmp.Or(e.uncounted, device.unknown)
			case !member && s.incomplete:
				e.uncounted = cmp.Or(e.uncounted, "the members of "+s.Name+" are not all known")
			case own.Shared:
				// Its traffic never reached the task, and goes on after the kill.
			case !member:
				// The drain keeps it from serving, should it become one.
			case listed == nil || !slices.Contains(listed.DrainTokens, drain.Token):
				e.online = cmp.Or(e.online, device.name)
			case device.iApp:
				e.uncounted = cmp.Or(e.uncounted, device.name+" cannot count the connections of an iApp")
			case listed.Connections == nil:
				e.uncounted = cmp.Or(e.uncounted, device.name+" has given no count of connections")
			default:
				e.connections += *listed.Connections
			}
		}
	}
	return e
}

// everySet reports whether each service has a member set for the app, and the test holds for it.
func (v *balancerView) everySet(app workload.AppID, test func(v1alpha1.MemberSet) bool) bool {
	passes := func(set v1alpha1.MemberSet) bool { return set.Name == string(app) && test(set) }
	return !slices.ContainsFunc(v.services, func(s *serviceView) bool { return !slices.ContainsFunc(s.Spec.MemberSets, passes) })
}

// weight returns an app's weight if all services agree on one.
func (v *balancerView) weight(app workload.AppID) (weight *int32) {
	if !v.everySet(app, func(set v1alpha1.MemberSet) bool {
		weight = cmp.Or(weight, set.Weight)
		return set.Weight != nil && *set.Weight == *weight
	}) || weight == nil {
		return nil
	}
	return new(*weight)
}

// listsOthers reports whether any service still has the members of an app other than those that stay.
func (v *balancerView) listsOthers(staying []*workload.App) bool {
	stays := func(name string) bool { return slices.ContainsFunc(staying, hasID(name)) }
	return slices.ContainsFunc(v.services, func(s *serviceView) bool {
		return slices.ContainsFunc(s.Spec.MemberSets, func(set v1alpha1.MemberSet) bool { return set.FromApp() && !stays(set.Name) })
	})
}
