package balancer

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestOnOtherHAProxy(t *testing.T) {
	backend, pool := &v1alpha1.Placement{Name: "shop"}, &v1alpha1.Placement{Name: "shop", Partition: "mesos"}
	for name, c := range map[string]struct {
		report v1alpha1.DeviceStatus
		want   bool
	}{
		"another HAProxy":     {v1alpha1.DeviceStatus{Name: "b", AppliedGeneration: 2, Placement: backend}, true},
		"this one":            {v1alpha1.DeviceStatus{Name: "a", AppliedGeneration: 2, Placement: backend}, false},
		"an older generation": {v1alpha1.DeviceStatus{Name: "b", AppliedGeneration: 1, Placement: backend}, false},
		"one that has left":   {v1alpha1.DeviceStatus{Name: "b", AppliedGeneration: 2}, false},
		"a BIG-IP":            {v1alpha1.DeviceStatus{Name: "b", AppliedGeneration: 2, Placement: pool}, false},
	} {
		obj := &v1alpha1.LoadBalancerService{}
		obj.Generation, obj.Status.Devices = 2, []v1alpha1.DeviceStatus{c.report}
		if got := ServiceOf(obj, "a").OnOtherHAProxy; got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
