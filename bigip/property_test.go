package bigip

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Whatever the order of changes, applying a plan leads to the wanted listeners and to an empty plan.
func TestPlanApplyEmptyPlan(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, quirkSets()[rapid.SampledFrom([]string{"default", "flipped"}).Draw(t, "device")], func(c *Config) { c.Partitions = []string{"mesos"} })
		for range rapid.IntRange(1, 3).Draw(t, "rounds") {
			wanted := map[string][]int{}
			sockets := rapid.Permutation([]int{0, 1, 2, 3}).Draw(t, "sockets")
			for i, name := range []string{"a", "b", "c"} {
				hosts := rapid.SliceOfDistinct(rapid.IntRange(1, 4), rapid.ID).Draw(t, "hosts")
				slices.Sort(hosts)
				obj := service(name, fmt.Sprintf("10.0.0.%d", 1+sockets[i]/2), int32(80+sockets[i]%2), hosts...)
				s := obj.Spec.Generated
				s.Mode = rapid.SampledFrom([]v1alpha1.Mode{v1alpha1.ModeHTTP, v1alpha1.ModeTCP}).Draw(t, "mode")
				s.Monitors = slices.Repeat(s.Monitors, rapid.IntRange(0, 2).Draw(t, "monitors"))
				switch rapid.IntRange(0, 5).Draw(t, "shape") {
				case 0:
					obj.Spec.State = v1alpha1.StateAbsent
				case 1:
					s.Listener = nil
				default:
					wanted[fmt.Sprintf("%s:%d", s.Listener.Address, s.Listener.Port)] = append([]int{}, hosts...)
				}
				if r.want(obj); rapid.Bool().Draw(t, "applied early") {
					r.try(name)
				}
			}
			r.applyAll()
			r.equal("served", wanted, r.served())
			r.equal("pools", len(r.objects), len(r.device.Pools()))
			for _, name := range r.names() {
				r.equal("pending", 0, len(r.driver.Check(name).Pending))
			}
		}
		r.atRest()
	})
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"10.0.0.1:80", "10.0.0.1%2:any", "2001:db8::1%2.80", "any6.0", "agent-1:80", "::ffff:1.2.3.4%0.1", "%:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, port, split := splitPort(text)
		at, ok := parseIP(name, 4)
		if !split || !ok {
			return
		}
		name, again, _ := splitPort(joinPort(at.String(), port))
		if back, _ := parseIP(name, 9); back != at || again != port {
			t.Errorf("%q: %v port %d read back as %v port %d", text, at, port, back, again)
		}
		if source := parseSource(at.source(at.everyone()), at); source != at.everyone() {
			t.Errorf("%q: everyone read back as %v", text, source)
		}
	})
}
