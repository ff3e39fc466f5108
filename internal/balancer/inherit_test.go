package balancer

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestANewStoreKeepsACanarysWeights(t *testing.T) {
	at := func(port uint16) netip.AddrPort { return netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port) }
	had := Holding{Service: "web", Members: []HeldMember{
		{Address: at(1), Weight: 100}, {Address: at(2), Weight: 100, Drain: v1alpha1.DrainDisable}, {Address: at(3), Weight: 11},
	}}.Inheritance()
	asked := &Service{Members: []Member{
		{Address: at(1), Set: "/old", Weight: 1}, {Address: at(2), Set: "/old", Weight: 1},
		{Address: at(3), Set: "/canary", Weight: 1}, {Address: at(4), Set: "/canary", Weight: 1},
	}}
	got := asked.Inheriting(&had, false)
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
