package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// holds waits until the removal of this many services is held; with 0, until there is no hold.
func (s site) holds(t *testing.T, services int32) {
	t.Helper()
	s.balancerShows(t, fmt.Sprint("a hold of ", services), func(status v1alpha1.LoadBalancerStatus) error {
		if services == 0 || len(status.Holds) != 1 {
			return same("holds", len(status.Holds), int(min(services, 1)))
		}
		return same("held services", status.Holds[0].Services, services)
	})
}

func TestRemovalGuard(t *testing.T) {
	s := startSite(t, harness.StackOptions{BigIP: bigipsim.Options{NoTraffic: true}})
	s.publish(t, webApps(t, 8, 2)...)
	four := s.Marathon.AppIDs()[:4]
	s.rest(t)

	step(t, "one empty listing", func(t *testing.T) {
		before := s.stored(t, revision)
		listings, err := s.Pacer.Metric("pacer_marathon_requests_total", "kind", "list")
		harness.Must(t, err)
		s.Marathon.EmptyListings(1)
		s.metricReaches(t, listings+3, "pacer_marathon_requests_total", "kind", "list")
		s.staysQuiet(t, 1)
		s.holds(t, 0)
		harness.Must(t, same("the stored services", s.stored(t, revision), before))
	})

	step(t, "an app that only listings lack", func(t *testing.T) {
		s.Marathon.Hide(four[0])
		s.staysQuiet(t, 3)
	})

	step(t, "a mass removal is held, and returns", func(t *testing.T) {
		s.Marathon.Hide(four...)
		s.holds(t, 4)
		s.balancerCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonRemovalHeld, "pacer release")
		s.metricIs(t, 4, "pacer_removals_held", "kind", "services")
		s.staysQuiet(t, 1)
		s.Marathon.Hide()
		s.holds(t, 0)
		s.staysQuiet(t, 1)
	})

	var paths []string
	lost := s.Marathon.Tasks(four[0])
	step(t, "additions go on during a hold", func(t *testing.T) {
		for _, id := range four {
			paths = append(paths, s.path(id))
		}
		before := s.BigIP.Dump(paths...)
		harness.Must(t, s.Marathon.Silently(func() error {
			return errors.Join(s.Marathon.Delete(four[0]), s.Marathon.Delete(four[1]), s.Marathon.Delete(four[2]), s.Marathon.Delete(four[3]))
		}))
		s.holds(t, 4)
		s.publish(t, webApp(t, "/new", 1))
		s.scale(t, "/app-7", 3)
		harness.Must(t, same("the held objects", s.BigIP.Dump(paths...), before))
	})

	step(t, "a held member whose address is reused goes", func(t *testing.T) {
		reused := netip.MustParseAddrPort(lost[0].Addrs[0])
		harness.Must(t, s.Marathon.Load(fmt.Appendf(nil,
			`[{"id":"/squatter","instances":1,"ports":[0],"tasks":[{"id":"squatter.1","host":%q,"ports":[%d],"state":"%s"}]}]`,
			reused.Addr(), reused.Port(), marathonsim.Running)))
		harness.Eventually(t, "the member to go", func() error { return harness.HasMembers(s.BigIP, paths[0], lost[1:]) })
		s.holds(t, 4)
	})

	step(t, "the hold outlives a restart", func(t *testing.T) {
		harness.Must(t, s.Pacer.Stop())
		s.BigIP.ResetRequests()
		harness.Must(t, s.Pacer.Start())
		s.staysQuiet(t, 2)
		s.holds(t, 4)
	})

	step(t, "release", func(t *testing.T) {
		s.Pacer.Run(t, "release")
		s.gone(t, paths...)
		s.holds(t, 0)
		s.servicesLeft(t, 5)
	})
}
