package summary

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func unit(name string, role v1alpha1.Role, reachable bool) v1alpha1.LoadBalancer {
	lb := v1alpha1.LoadBalancer{Status: v1alpha1.LoadBalancerStatus{
		Driver: v1alpha1.DriverBigIP, Partitions: []string{"mesos"}, Role: role, Reachable: reachable,
	}}
	lb.Name = name
	return lb
}

func report(name, reason string, applied int64) v1alpha1.DeviceStatus {
	return v1alpha1.DeviceStatus{Name: name, Reason: reason, ObservedGeneration: 2, AppliedGeneration: applied}
}

func TestService(t *testing.T) {
	type (
		units   = []v1alpha1.LoadBalancer
		reports = []v1alpha1.DeviceStatus
		service = v1alpha1.LoadBalancerService
	)
	alone, active := units{unit("a", "", true)}, unit("a", v1alpha1.RoleActive, true)
	applied := report("a", v1alpha1.ReasonApplied, 2)
	for name, c := range map[string]struct {
		units   units
		reports reports
		edit    func(*service)
		want    string
	}{
		"accepted":             {units: alone, reports: reports{applied}, want: "Ready=Applied"},
		"not reported yet":     {units: alone, want: "!Ready=Progressing Reconciling=Progressing"},
		"an older generation":  {units: alone, reports: reports{applied}, edit: func(s *service) { s.Generation++ }, want: "!Ready=Progressing Reconciling=Progressing"},
		"refused":              {units: alone, reports: reports{report("a", v1alpha1.ReasonRefused, 1)}, want: "!Ready=Refused Stalled=Refused"},
		"no device":            {want: "!Ready=NoDevice Stalled=NoDevice"},
		"a standby is awaited": {units: units{active, unit("b", v1alpha1.RoleStandby, true)}, reports: reports{applied}, want: "!Ready=Progressing Reconciling=Progressing"},
		"a standby is away":    {units: units{active, unit("b", v1alpha1.RoleStandby, false)}, reports: reports{applied}, want: "Ready=Applied Degraded=StandbyBehind"},
		"the active unit is away": {
			units:   units{unit("a", v1alpha1.RoleStandby, true), unit("b", v1alpha1.RoleActive, false)},
			reports: reports{applied, report("b", v1alpha1.ReasonUnreachable, 1)}, want: "!Ready=Unreachable Reconciling=Unreachable",
		},
		"a bad label outranks the device": {
			units: alone, reports: reports{applied}, want: "!Ready=InvalidLabel Stalled=InvalidLabel",
			edit: func(s *service) {
				s.Status.Source = &v1alpha1.SourceStatus{Problems: []v1alpha1.Problem{{Reason: v1alpha1.ReasonInvalidLabel, Blocking: true}}}
			},
		},
		"nothing approved": {
			units: alone, reports: reports{applied}, want: "!Ready=AwaitingApproval Stalled=AwaitingApproval",
			edit: func(s *service) { s.Spec.Source = &v1alpha1.Source{RequireApproval: true} },
		},
		"declared differs": {
			units: alone, reports: reports{applied}, want: "Ready=Applied Overridden=DeclaredDiffers",
			edit: func(s *service) { s.Spec.Declared = s.Spec.Generated.DeepCopy(); s.Spec.Declared.Name = "other" },
		},
	} {
		t.Run(name, func(t *testing.T) {
			svc := &service{Spec: v1alpha1.LoadBalancerServiceSpec{Generated: &v1alpha1.Settings{BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}}}}
			svc.Generation, svc.Status.Devices = 2, c.reports
			if c.edit != nil {
				c.edit(svc)
			}
			Service(svc, c.units)
			var got []string
			for _, condition := range svc.Status.Conditions {
				word := condition.Type + "=" + condition.Reason
				if condition.Status != "True" {
					word = "!" + word
				}
				got = append(got, word)
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("conditions = %v, want %s", got, c.want)
			}
		})
	}
}
