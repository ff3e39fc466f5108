package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

// newPair returns a site whose BigIP is the active unit, and the standby.
func newPair(t *testing.T, autoSync bool, args ...string) (site, *bigipsim.Device) {
	t.Helper()
	s := newSite(t, harness.StackOptions{Args: args})
	standby, err := harness.StartBigIP(bigipsim.Options{})
	harness.Must(t, err)
	t.Cleanup(standby.Close)
	harness.Must(t, bigipsim.Pair(s.BigIP, standby, "ha", autoSync))
	s.setFlag("--bigip-cert-fingerprint", "--bigip-cert-fingerprint", s.BigIP.Fingerprint()+","+standby.Fingerprint(), "--hostname", standby.URL())
	return s, standby
}

func (s site) unitFollows(t *testing.T, unit *bigipsim.Device) {
	t.Helper()
	const id = "/web"
	harness.Eventually(t, unit.URL()+" to follow "+id, func() error { return harness.HasMembers(unit, s.path(id), s.Marathon.Tasks(id)) })
}

// becomesActive waits for both units, as each reads its role at its own time.
func (s site) becomesActive(t *testing.T, unit *bigipsim.Device) {
	t.Helper()
	harness.Eventually(t, "the new roles", func() error {
		active, activeErr := s.balancerOf(unit)
		standby, standbyErr := s.balancerOf(s.BigIP)
		return errors.Join(activeErr, standbyErr,
			same("the roles", []v1alpha1.Role{active.Status.Role, standby.Status.Role}, []v1alpha1.Role{v1alpha1.RoleActive, v1alpha1.RoleStandby}))
	})
}

func TestF19FailoverWithoutSync(t *testing.T) {
	s, standby := newPair(t, false)
	harness.Must(t, s.Pacer.Start())
	s.publish(t, webApp(t, "/web", 2))
	s.unitFollows(t, standby)

	harness.Must(t, standby.SetDown(bigipsim.Refusing))
	s.scale(t, "/web", 3)
	s.serves(t, "/web")
	behind := func() error {
		return hasCondition(s.service(t, "/web").Status.Conditions, v1alpha1.ConditionDegraded, v1alpha1.ReasonStandbyBehind,
			strings.TrimPrefix(standby.URL(), "https://127.0.0.1:"))
	}
	harness.Eventually(t, "the standby to show as behind", behind)
	away, err := s.balancerOf(standby)
	harness.Must(t, err)
	s.metricIs(t, 1, "pacer_device_covered", "device", away.Name)

	harness.Must(t, standby.SetDown(bigipsim.Reachable))
	s.unitFollows(t, standby)
	harness.Eventually(t, "the standby to show as current", func() error { return same("behind", behind() == nil, false) })
	s.metricIs(t, 0, "pacer_device_covered", "device", away.Name)

	s.BigIP.Failover()
	s.serves(t, "/web")
	s.becomesActive(t, standby)
	s.scale(t, "/web", 4)
	s.unitFollows(t, standby)
	s.serves(t, "/web")

	// A unit that never answers must not hold the other up for the minute that a request may take.
	harness.Must(t, s.BigIP.SetDown(bigipsim.Hanging))
	for _, instances := range []int{5, 3, 2} {
		harness.Must(t, s.Marathon.Scale("/web", instances))
		s.unitFollows(t, standby)
	}
}

func TestSyncGroup(t *testing.T) {
	s, standby := newPair(t, false, "--bigip-sync-group", "ha")
	harness.Must(t, s.Pacer.Start())
	s.publish(t, webApp(t, "/web", 2))
	s.unitFollows(t, standby)
	harness.Must(t, same("writes to the standby's objects", len(standby.Requests(bigipsim.ClassWrite)), 0))

	s.BigIP.Failover()
	s.becomesActive(t, standby)
	s.BigIP.ResetRequests()
	s.scale(t, "/web", 3)
	s.unitFollows(t, standby)
	s.serves(t, "/web")
	harness.Must(t, same("writes to the new standby's objects", len(s.BigIP.Requests(bigipsim.ClassWrite, bigipsim.ClassSync)), 0))
}

func TestAutomaticSyncIsRefused(t *testing.T) {
	s, standby := newPair(t, true)
	harness.Must(t, s.Marathon.Deploy(webApp(t, "/web", 2)))
	harness.Must(t, s.Pacer.Start())
	s.balancerCondition(t, v1alpha1.ConditionStalled, v1alpha1.ReasonMisconfigured, "--bigip-sync-group ha")
	harness.Eventually(t, "the service to say why", func() error { return s.reason("/web", v1alpha1.ReasonMisconfigured) })
	s.staysQuiet(t, 1)
	harness.Must(t, noWrites(standby))

	harness.Must(t, s.Pacer.Stop())
	s.Pacer.Args = append(s.Pacer.Args, "--bigip-sync-group", "ha")
	harness.Must(t, s.Pacer.Start())
	s.follows(t, "/web")
	s.unitFollows(t, standby)
}
