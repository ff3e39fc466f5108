package balancer

import (
	"net/netip"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestANewStoreKeepsACanarysWeights(t *testing.T) {
	at := func(port uint16) netip.AddrPort { return netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port) }
	had := Holding{Service: "web", Members: []HeldMember{
		{Address: at(1), Weight: 100}, {Address: at(2), Weight: 100, Drain: v1alpha1.DrainDisable}, {Address: at(3), Weight: 11},
	}}.Inheritance()
	task := func(port int32) v1alpha1.Member { return v1alpha1.Member{Address: "192.0.2.1", Port: port} }
	obj := &v1alpha1.LoadBalancerService{}
	obj.Spec.MemberSets = []v1alpha1.MemberSet{
		{Name: "/old", Members: []v1alpha1.Member{task(1), task(2)}}, {Name: "/canary", Members: []v1alpha1.Member{task(3), task(4)}},
	}
	got := Inheriting(obj, "lb", &had)
	want := []Member{
		{Address: at(1), Set: "/old", Weight: 100}, {Address: at(2), Set: "/old", Weight: 100, Drain: v1alpha1.DrainDisable},
		{Address: at(3), Set: "/canary", Weight: 11}, {Address: at(4), Set: "/canary", Weight: 11},
	}
	if diff := cmp.Diff(want, got.Members, cmp.Comparer(func(a, b netip.AddrPort) bool { return a == b })); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"enable member 192.0.2.1:2", "give all members the same weight"}, got.Withheld(nil)); diff != "" {
		t.Error(diff)
	}
}

func TestANewStoreKeepsTheShareThatHealthyMembersCarry(t *testing.T) {
	had := Holding{Members: []HeldMember{
		{Weight: 80}, {Weight: 80, Drain: v1alpha1.DrainDisable}, {Weight: 20, Pod: true}, {Weight: 20, Pod: true, Down: true},
	}}.Inheritance()
	for filed, want := range map[int32]int32{0: 20, 21: 21, 50: 20, 100: 20} {
		obj := &v1alpha1.LoadBalancerService{}
		obj.Spec.Kubernetes = &v1alpha1.KubernetesSide{Namespace: "shop", Service: "web", Percent: filed}
		got := Inheriting(obj, "lb", &had)
		if withheld := got.Withheld(nil); got.Split.Percent != want || (len(withheld) > 0) != (want != filed) {
			t.Errorf("a file with %d%% gives %d%%, and withholds %q", filed, got.Split.Percent, withheld)
		}
	}
}

func TestABackupTakesNoCanaryBackToAnEarlierStep(t *testing.T) {
	canaryAt := func(percent int32) *v1alpha1.LoadBalancerService {
		obj := &v1alpha1.LoadBalancerService{}
		obj.Spec.MemberSets = []v1alpha1.MemberSet{
			{Name: "/old", Members: []v1alpha1.Member{{Address: "192.0.2.1", Port: 1}}},
			{Name: "/canary", Members: []v1alpha1.Member{{Address: "192.0.2.1", Port: 2}}, Weight: &percent},
		}
		return obj
	}
	onDevice := ServiceOf(canaryAt(25), "lb").Members
	var holding Holding
	for _, m := range onDevice {
		holding.Members = append(holding.Members, HeldMember{Address: m.Address, Weight: m.Weight})
	}
	had := holding.Inheritance()
	for _, saved := range []int32{0, 10, 25, 100} {
		obj := canaryAt(saved)
		obj.MarkWeightsRestored()
		got := Inheriting(obj, "lb", &had)
		if withheld := got.Withheld(nil); !reflect.DeepEqual(got.Members, onDevice) || (len(withheld) == 0) != (saved == 25) {
			t.Errorf("a backup at %d%% gives %+v, and withholds %q", saved, got.Members, withheld)
		}
	}
}
