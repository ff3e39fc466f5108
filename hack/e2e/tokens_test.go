package e2e

import (
	"errors"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// TestF16LoginLimit has the case's own counts: 5 tokens, 1,000 syncs and 20 clean restarts.
func TestF16LoginLimit(t *testing.T) {
	const apps, rounds, restarts = 10, 5, 20
	s := newSite(t, harness.StackOptions{
		BigIP: bigipsim.Options{TokenLimit: 5, NoTraffic: true}, Marathon: marathonsim.Options{NoTraffic: true},
	})
	harness.Must(t, s.Marathon.Deploy(webApps(t, apps, 1)...))
	for run := range restarts + 1 {
		harness.Must(t, s.Pacer.Start())
		s.metricReaches(t, 1, "pacer_marathon_last_listing_timestamp_seconds")
		for range rounds {
			for _, id := range s.Marathon.AppIDs() {
				_, err := s.Marathon.ReplaceTask(s.Marathon.Tasks(id)[0].ID)
				harness.Must(t, err)
			}
			for _, id := range s.Marathon.AppIDs() {
				harness.Eventually(t, "the device to follow "+id, func() error { return s.InStep(id) })
			}
		}
		harness.Must(t, s.Pacer.Stop())
		harness.Must(t, errors.Join(same("logins", len(s.BigIP.Requests(bigipsim.ClassLogin)), run+1), same("live tokens", s.BigIP.LiveTokens(), 0)))
	}
}
