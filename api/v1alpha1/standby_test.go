package v1alpha1

import (
	"slices"
	"testing"
)

func unit(name string, role Role, reachable bool) LoadBalancer {
	lb := LoadBalancer{Status: LoadBalancerStatus{Role: role, Reachable: reachable}}
	lb.Name = name
	return lb
}

func TestOnlyAnActivePeerCoversForAUnitThatIsAway(t *testing.T) {
	for name, c := range map[string]struct {
		lb, peer LoadBalancer
		want     bool
	}{
		"a standby is away":           {unit("a", RoleStandby, false), unit("b", RoleActive, true), true},
		"the former active is away":   {unit("a", RoleActive, false), unit("b", RoleActive, true), true},
		"the standby answers":         {unit("a", RoleStandby, true), unit("b", RoleActive, true), false},
		"both are away":               {unit("a", RoleStandby, false), unit("b", RoleActive, false), false},
		"the peer has not taken over": {unit("a", RoleActive, false), unit("b", RoleStandby, true), false},
		"a device outside the pair":   {unit("a", "", false), unit("b", RoleActive, true), false},
	} {
		if got := c.lb.Covered([]*LoadBalancer{&c.lb, &c.peer}); got != c.want {
			t.Errorf("%s: covered is %v, want %v", name, got, c.want)
		}
	}
}

func TestTheServingReportDoesNotDependOnTheOrderOfTheDevices(t *testing.T) {
	svc := LoadBalancerService{Status: LoadBalancerServiceStatus{Devices: []DeviceStatus{
		{Name: "a", Placement: &Placement{}}, {Name: "b", Placement: &Placement{}}, {Name: "c"},
	}}}
	for name, c := range map[string]struct {
		balancers []LoadBalancer
		want      string
	}{
		"the active unit":       {[]LoadBalancer{unit("a", RoleStandby, true), unit("b", RoleActive, true)}, "b"},
		"the first of equals":   {[]LoadBalancer{unit("a", "", true), unit("b", "", true)}, "a"},
		"none answers":          {[]LoadBalancer{unit("a", "", false), unit("b", "", false)}, "b"},
		"one lacks the service": {[]LoadBalancer{unit("a", "", false), unit("c", "", true)}, "a"},
	} {
		for range 2 {
			if got := svc.ServingReport(c.balancers); got == nil || got.Name != c.want {
				t.Errorf("%s: got %+v, want the report of %s", name, got, c.want)
			}
			slices.Reverse(c.balancers)
		}
	}
}
