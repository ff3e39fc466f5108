package bigip

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func badProfile(s *spec) { s.Generated.Listener.TLS = &v1alpha1.TLS{Profile: "/Common/missing"} }

func TestARefusedChangeLeavesTheOldListenerServing(t *testing.T) {
	for name, next := range map[string]func() *v1alpha1.LoadBalancerService{
		"in place": func() *v1alpha1.LoadBalancerService { return service("web", "10.0.0.1", 80, 2) },
		"new port": func() *v1alpha1.LoadBalancerService { return service("web", "10.0.0.1", 443, 2) },
		"new name": func() *v1alpha1.LoadBalancerService {
			return with(service("web", "10.0.0.1", 80, 2), func(s *spec) { s.Generated.Name = "x" })
		},
		"partitions": func() *v1alpha1.LoadBalancerService {
			return with(service("web", "10.0.0.1", 80, 2), func(s *spec) { s.Generated.BigIP.Partition = "other" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryDevice(t, func(_ *testing.T, r *rig) {
				r.apply(service("web", "10.0.0.1", 80, 1))
				report := r.refused(with(next(), badProfile), v1alpha1.ReasonRefused, "/Common/missing")
				r.equal("reported", []string{"10.0.0.1:80"}, report.Addresses)
				r.equal("served", map[string][]int{"10.0.0.1:80": {2}}, r.served())

				r.apply(next())
				r.atRest()
				r.equal("objects", []int{1, 1, 1, 1, 1},
					[]int{len(r.device.Virtuals()), len(r.device.Pools()), len(r.device.Monitors()), len(r.device.Nodes()), len(r.device.VirtualAddresses())})
			})
		})
	}
}

func TestServicesSwapAddresses(t *testing.T) {
	for name, port := range map[string]int32{"keeping their names": 80, "changing their names": 81} {
		t.Run(name, func(t *testing.T) {
			onEveryDevice(t, func(t *testing.T, r *rig) {
				r.apply(service("a", "10.0.0.1", 80, 1))
				r.apply(service("b", "10.0.0.2", port, 2))
				r.device.OnChange(func() {
					if len(r.served()) != 2 {
						t.Errorf("a listener was missing: %v", r.served())
					}
				})
				r.refused(service("a", "10.0.0.2", port, 1), v1alpha1.ReasonConflict, "service b")
				r.want(service("b", "10.0.0.1", 80, 2))
				r.applyAll()
				r.equal("the first address", []int{2}, r.served()["10.0.0.1:80"])
				r.equal("pools", 2, len(r.device.Pools()))
				r.atRest()
			})
		})
	}
}

func TestAnAddressInAnotherPartitionIsLeftAlone(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.must(r.device.AddPartition("foreign", 0))
		r.admin("POST", "ltm/virtual", `{"name":"theirs","partition":"foreign","destination":"/foreign/10.0.0.9:80","ipProtocol":"tcp"}`)
		r.apply(service("web", "10.0.0.1", 80, 1))
		r.refused(service("web", "10.0.0.9", 80, 1, 2), v1alpha1.ReasonConflict, "/foreign/10.0.0.9")
		r.equal("served", []int{1, 2}, r.served()["10.0.0.1:80"])
	})
}

func TestAServiceBecomesAnIAppAndBack(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		for _, obj := range []*v1alpha1.LoadBalancerService{
			service("web", "10.0.0.1", 80, 1), asIApp(service("web", "10.0.0.1", 80, 1)),
			with(asIApp(service("web", "10.0.0.1", 80, 1)), func(s *spec) { s.Generated.Name = "renamed" }), service("web", "10.0.0.1", 80, 1),
		} {
			r.apply(obj)
			r.atRest()
			r.equal("served", map[string][]int{"10.0.0.1:80": {1}}, r.served())
			r.equal("pools", 1, len(r.device.Pools()))
		}
	})
}

func TestANameIsHandedOverWithNoGap(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, r *rig) {
		r.apply(service("web", "10.0.0.1", 80, 1))
		successor := service("web", "10.0.0.1", 80, 1)
		successor.Name = "next"
		r.refused(successor, v1alpha1.ReasonConflict, "service web holds")
		r.device.OnChange(func() {
			if len(r.served()["10.0.0.1:80"]) == 0 {
				t.Error("nothing was served")
			}
		})
		r.retire("web")
		r.equal("woken", []string{"next"}, r.try("web").Wake)
		r.applyAll()
		r.equal("services", []string{"next"}, r.names())
		r.atRest()
	})
}

func TestTiesWithNoHistory(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.want(service("a", "10.0.0.1", 80, 1))
		r.refused(service("b", "10.0.0.1", 80, 2), v1alpha1.ReasonConflict, "service a also asks")
		r.must(r.try("a").Err)
		r.equal("the loser keeps its pool", 2, len(r.device.Pools()))

		r.want(with(service("d", "10.0.0.3", 80, 4), func(s *spec) { s.Generated.Name = "same" }))
		r.refused(with(service("c", "10.0.0.2", 80, 3), func(s *spec) { s.Generated.Name = "same" }), v1alpha1.ReasonConflict, "service d also asks")
	})
}

func TestTrafficMovesToANewPoolOnlyOnceItsMembersAreUp(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	old := map[string][]int{"10.0.0.1:80": {1}}
	for _, change := range []func(*spec){
		func(s *spec) { s.MemberSets[0].Members[0].Unconfirmed = true },
		func(s *spec) { s.MemberSets = nil },
	} {
		r.refused(with(service("web", "10.0.0.1", 81, 1), change), v1alpha1.ReasonProgressing, "the old listener serves")
		r.equal("served", old, r.served())
	}
	r.apply(service("web", "10.0.0.1", 81, 1))
	r.equal("served", map[string][]int{"10.0.0.1:81": {1}}, r.served())
}

func TestASlipInThePartitionRemovesNothing(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("web", "10.0.0.1", 80, 1))
	r.refused(with(service("web", "10.0.0.1", 80, 2), func(s *spec) { s.Generated.BigIP.Partition = "Mesos" }), v1alpha1.ReasonMisconfigured, "not Mesos")
	r.equal("served", map[string][]int{"10.0.0.1:80": {2}}, r.served())
}
