package balancer

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const podSet = "kubernetes:shop/web"

var ranges = []WeightRange{{1, 256}, {128, 256}, {1, 65535}}

func set(name string, net, size int) v1alpha1.MemberSet {
	s := v1alpha1.MemberSet{Name: name}
	for i := range size {
		s.Members = append(s.Members, v1alpha1.Member{Address: fmt.Sprintf("10.%d.%d.%d", net, i/250, i%250), Port: 80})
	}
	return s
}

func split(percent int32, sets ...v1alpha1.MemberSet) *Service {
	return ServiceOf(&v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{
		Source: &v1alpha1.Source{Group: "/web"}, MemberSets: sets,
		Kubernetes: &v1alpha1.KubernetesSide{Namespace: "shop", Service: "web", Percent: percent},
	}}, "")
}

// apply does what a driver would, on a device whose monitor fails the members for which down is true.
func apply(s *Service, pool Pool, limits WeightRange, down func(Member) bool) Pool {
	for range 2 { // New members have no verdict in the first round.
		next := Pool{}
		for _, m := range s.Weigh(pool, limits) {
			seen := Seen{Weight: m.Weight, Health: Healthy, Pod: m.Pod}
			if m.Drain != "" {
				seen.Weight, seen.Health = 0, Unchecked
			} else if down != nil && down(m) {
				seen.Health = Unhealthy
			}
			next[m.Address] = seen
		}
		pool = next
	}
	return pool
}

// shares gives the percentage of the traffic that each set gets.
func shares(s *Service, pool Pool) map[string]float64 {
	got, sum := map[string]float64{}, 0.0
	for _, m := range s.Members {
		if seen := pool[m.Address]; seen.Health == Healthy {
			got[m.Set] += float64(seen.Weight)
			sum += float64(seen.Weight)
		}
	}
	for name := range got {
		got[name] *= 100 / sum
	}
	return got
}

func TestThePercentageHoldsWhateverTheCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits, pool := rapid.SampledFrom(ranges).Draw(t, "range"), Pool{}
		size := rapid.OneOf(rapid.IntRange(1, 5), rapid.SampledFrom([]int{1, 200, 2000}), rapid.IntRange(1, 400))
		for range 3 { // Each step starts from the weights of the last.
			percent := rapid.OneOf(rapid.Int32Range(0, 100), rapid.SampledFrom([]int32{0, 1, 99, 100})).Draw(t, "percent")
			sets := []v1alpha1.MemberSet{set("/web", 1, size.Draw(t, "tasks")), set(podSet, 3, size.Draw(t, "pods"))}
			want := map[string]float64{"/web": float64(100 - percent), podSet: float64(percent)}
			if rapid.Bool().Draw(t, "canary") {
				canary := set("/web-2", 2, size.Draw(t, "canaries"))
				canary.Weight = new(rapid.Int32Range(1, 99).Draw(t, "weight"))
				sets, want["/web-2"] = append(sets, canary), want["/web"]*float64(*canary.Weight)/100
				want["/web"] -= want["/web-2"]
			}
			// The first member of each set stays healthy and in service.
			failing, draining := rapid.IntRange(2, 9).Draw(t, "failing"), rapid.IntRange(2, 9).Draw(t, "draining")
			for i := range sets[1].Members {
				sets[1].Members[i].Draining = i%draining == 1
			}
			down := func(m Member) bool { return int(m.Address.Addr().As4()[3])%failing == 1 }

			s := split(percent, sets...)
			pool = apply(s, pool, limits, down)
			for name, got := range shares(s, pool) {
				if math.Abs(got-want[name]) > 1 || (got == 0) != (want[name] == 0) {
					t.Fatalf("%s gets %.2f%%, want %.2f%%", name, got, want[name])
				}
			}
			for _, m := range s.Weigh(pool, limits) {
				if m.Drain == "" && (m.Weight > limits.Most || m.Weight != pool[m.Address].Weight) {
					t.Fatalf("a second pass takes %s from %d to %d", m.Address, pool[m.Address].Weight, m.Weight)
				}
			}
		}
	})
}

func TestASideWithNothingHealthyHandsOver(t *testing.T) {
	for _, percent := range []int32{0, 25, 100} {
		for _, failed := range []string{"/web", podSet} {
			sets := []v1alpha1.MemberSet{set("/web", 1, 2), set(podSet, 3, 3)}
			s := split(percent, sets...)
			pool := apply(s, apply(s, nil, ranges[0], nil), ranges[0], func(m Member) bool { return m.Set == failed })
			if got := shares(s, pool); len(got) != 1 || got["/web"]+got[podSet] != 100 {
				t.Errorf("%d%% with %s down: got %v", percent, failed, got)
			}
			if got := shares(s, apply(s, pool, ranges[0], nil))[podSet]; math.Abs(got-float64(percent)) > 1 {
				t.Errorf("%d%% with %s back: got %v", percent, failed, got)
			}
			sets[slices.IndexFunc(sets, func(s v1alpha1.MemberSet) bool { return s.Name == failed })].Members = nil
			s = split(percent, sets...)
			if got := shares(s, apply(s, pool, ranges[0], nil)); got["/web"]+got[podSet] != 100 {
				t.Errorf("%d%% with %s empty: got %v", percent, failed, got)
			}
		}
	}
}

func TestOneMorePodChangesNoOtherWeight(t *testing.T) {
	before := apply(split(25, set("/web", 1, 30), set(podSet, 3, 200)), nil, ranges[2], nil)
	after := apply(split(25, set("/web", 1, 30), set(podSet, 3, 201)), before, ranges[2], nil)
	for address, seen := range before {
		if after[address] != seen {
			t.Fatalf("%s went from %v to %v", address, seen, after[address])
		}
	}
}

func TestASideThatIsNotListedKeepsItsShare(t *testing.T) {
	tasks, pods := set("/web", 1, 2), set(podSet, 3, 3)
	for _, percent := range []int32{25, 100} {
		pool := apply(split(percent, tasks, pods), nil, ranges[0], nil)
		lost := ServiceOf(&v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{MemberSets: []v1alpha1.MemberSet{tasks}}}, "")
		for name, s := range map[string]*Service{"the store is lost": lost, "the pods are unread": split(percent, tasks), "the tasks are unread": split(percent, pods)} {
			weights := map[netip.AddrPort]int{}
			for _, m := range s.Weigh(pool, ranges[0]) {
				weights[m.Address] = m.Weight
			}
			for address, seen := range pool {
				if weight, listed := weights[address]; weight != seen.Weight && (listed || !s.KeepMembers) {
					t.Errorf("%d%%, %s: %s went from %d to %d", percent, name, address, seen.Weight, weight)
				}
			}
		}
	}
}

func TestPodsDrainFromTheMomentTheirSideIsDetached(t *testing.T) {
	canary := set("/web-canary", 2, 1)
	canary.Weight = new(int32(10))
	obj := &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{MemberSets: []v1alpha1.MemberSet{set("/web", 1, 2), canary, set(podSet, 3, 3)}}}
	s := ServiceOf(obj, "")
	if got := shares(s, apply(s, nil, ranges[0], nil)); got[podSet] != 0 || math.Abs(got["/web-canary"]-10) > 1 {
		t.Errorf("got %v", got)
	}
	if obj.Spec.MemberSets[2].Members[0].Draining {
		t.Error("the object, which the cache shares, was changed")
	}
}
