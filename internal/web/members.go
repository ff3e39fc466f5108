package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxMembers = 100

type memberRow struct {
	Address, Host, Task string
	State               string
	Level               finding.Level
	Note                string
}

// readings is one device's word on each member. Its report lists only those that are draining or not up.
type readings struct {
	device string
	listed map[string]v1alpha1.MemberStatus
	// rest is the state of a member that is not listed.
	rest v1alpha1.MemberState
}

func (v *sight) readingsOf(report *v1alpha1.DeviceStatus) readings {
	r := readings{listed: map[string]v1alpha1.MemberStatus{}, rest: v1alpha1.MemberUnknown}
	if report == nil {
		return r
	}
	r.device = report.Name
	if lb := v.balancer(report.Name); lb == nil || !lb.Status.Reachable {
		return r
	}
	accounted := int(report.Up)
	for _, m := range report.Members {
		r.listed[m.Member] = m
		if m.State != v1alpha1.MemberMissing {
			accounted++
		}
	}
	if report.Up > 0 && accounted >= int(report.Total) {
		r.rest = v1alpha1.MemberUp
	}
	return r
}

func (r readings) of(address string) v1alpha1.MemberStatus {
	if m, isListed := r.listed[address]; isListed {
		return m
	}
	return v1alpha1.MemberStatus{Member: address, State: r.rest}
}

var memberLevels = map[v1alpha1.MemberState]finding.Level{
	v1alpha1.MemberUp: finding.OK, v1alpha1.MemberDown: finding.Failed, v1alpha1.MemberMissing: finding.Warning,
	v1alpha1.MemberDisabled: finding.Warning, v1alpha1.MemberOffline: finding.Warning,
}

func (v *sight) addMembers(s *serviceView, svc *service) {
	report := svc.ServingReport(v.Balancers)
	serving := v.readingsOf(report)
	var all []readings
	for i := range svc.Status.Devices {
		all = append(all, v.readingsOf(&svc.Status.Devices[i]))
	}
	drains := map[string]v1alpha1.Drain{}
	for _, drain := range svc.Spec.Drain {
		drains[cmp.Or(drain.TaskID, drain.Member)] = drain
	}

	var rows []memberRow
	for _, set := range svc.Spec.MemberSets {
		for _, m := range set.Members {
			reading := serving.of(addressOf(m))
			if reading.State == v1alpha1.MemberUp && report.ObservedGeneration != svc.Generation {
				reading.State = v1alpha1.MemberUnknown // It may be new.
			}
			rows = append(rows, memberRow{
				Address: reading.Member, Host: m.Host, Task: cmp.Or(m.TaskID, m.Endpoint),
				State: string(reading.State), Level: cmp.Or(memberLevels[reading.State], finding.Unknown),
				Note: memberNote(reading, cmp.Or(drains[m.TaskID], drains[reading.Member]), all),
			})
		}
	}
	unlisted := 0
	if source := svc.Status.Source; source != nil {
		for _, task := range source.LeftOut {
			note := clip(strings.TrimSuffix(task.Reason+": "+task.Message, ": "))
			rows = append(rows, memberRow{Task: task.TaskID, State: "Left out", Level: finding.Warning, Note: note})
		}
		unlisted = max(0, int(source.LeftOutCount)-len(source.LeftOut))
	}
	slices.SortStableFunc(rows, func(a, b memberRow) int { return b.Level.Rank() - a.Level.Rank() })
	s.MemberRows, s.ServedBy = first(rows, maxMembers), serving.device
	s.MemberRows.More += unlisted
}

// sharesOf divides a service's traffic among its member sets.
func (v *sight) sharesOf(svc *service) bar {
	report := svc.ServingReport(v.Balancers)
	if report == nil || report.Disabled {
		return nil
	}
	serving := v.readingsOf(report)
	var sources []source
	for _, set := range svc.Spec.MemberSets {
		from := source{name: set.Name, weight: set.Weight, kubernetes: set.FromKubernetes()}
		for _, m := range set.Members {
			if serving.of(addressOf(m)).State == v1alpha1.MemberUp {
				from.up++
			}
		}
		sources = append(sources, from)
	}
	return shares(sources, report.Split)
}

func memberNote(m v1alpha1.MemberStatus, drain v1alpha1.Drain, devices []readings) string {
	var notes []string
	if m.ByHand {
		notes = append(notes, "turned off on the device")
	}
	if drain.Token != "" {
		notes = append(notes, strings.TrimSuffix("drained by "+cmp.Or(drain.RequestedBy, "hand")+": "+drain.Reason, ": "))
	}
	if m.Connections != nil {
		notes = append(notes, terminal.Count(*m.Connections, "connection"))
	}
	for _, device := range devices {
		if there, isListed := device.listed[m.Member]; isListed && there.State != m.State {
			notes = append(notes, string(there.State)+" on "+device.device)
		}
	}
	return clip(strings.Join(notes, "; "))
}
