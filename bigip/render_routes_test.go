package bigip

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestRenderAndPlanAgreeWithTheDriverOnRoutes(t *testing.T) {
	t.Parallel()
	limited := func(s *v1alpha1.Settings) { s.Listener.ConnectionLimit = 1 }
	objects := []*v1alpha1.LoadBalancerService{
		routed("a", "shop.test"), routed("b", "shop.test", "shop.test/b"), changed(routed("c", "c.test"), limited),
		redirecting(secure(routed("d", "d.test"), "/Common/clientssl")), routed("e"), from(service("f", "10.0.0.1", 80), "10.0.0.0/8", "11.0.0.0/8"),
	}
	r := newRig(t, bigipsim.Quirks{})
	r.want(objects...)
	var stored []v1alpha1.LoadBalancerService
	var services []*balancer.Service
	for _, obj := range objects {
		stored, services = append(stored, *obj), append(services, balancer.ServiceOf(obj, ""))
	}
	var rendered, planned, applied []bool
	for i, refusal := range RouteProblems(services) {
		rendered, planned = append(rendered, refusal != nil), append(planned, r.driver.Check(objects[i].Name).Err != nil)
	}
	for range 3 {
		applied = nil
		for _, name := range r.names() {
			applied = append(applied, r.try(name).Err != nil)
		}
	}
	want := []bool{false, true, true, false, true, false}
	r.equal("refused by render, plan and apply", [][]bool{want, want, want}, [][]bool{rendered, planned, applied})

	stored[4].Spec.Generated.Listener = nil // As pacer render does.
	partition := Render(stored).Partitions["mesos"]
	var routes, virtuals, onDevice []string
	for _, route := range partition.Policies[1].Routes {
		routes = append(routes, fmt.Sprintf("%s %s %d %v", route.Route, route.Pool, route.RedirectToPort, route.Closed))
	}
	if diff := cmp.Diff([]string{"c.test  0 true", "d.test  443 false", "shop.test/b  0 true", "shop.test /mesos/a 0 false"}, routes); diff != "" {
		t.Errorf("routes (-want +got):\n%s", diff)
	}
	for i, v := range r.device.Virtuals() {
		virtuals, onDevice = append(virtuals, partition.VirtualServers[i].Name), append(onDevice, v.Name)
	}
	r.equal("virtual servers", onDevice, virtuals)
}
