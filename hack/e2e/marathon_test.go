package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// leftOut waits until an app's status explains why a task is not a member.
func (s site) leftOut(t *testing.T, task marathonsim.Task, reason string) {
	t.Helper()
	harness.Eventually(t, "a task to be left out as "+reason, func() error {
		source := s.service(t, task.AppID).Status.Source
		if source == nil || !slices.ContainsFunc(source.LeftOut, func(l v1alpha1.LeftOutTask) bool { return l.TaskID == task.ID && l.Reason == reason }) {
			return fmt.Errorf("the status has %+v", source)
		}
		return nil
	})
}

func TestHealthAndReadiness(t *testing.T) {
	s := startSite(t, harness.StackOptions{Marathon: marathonsim.Options{Endpoints: 2}, Args: []string{"--health-check"}})

	t.Run("F12 readiness", func(t *testing.T) {
		app := webApp(t, "/slow", 2)
		app.ReadinessPath = "/ready"
		s.publish(t, app)
		old := s.Marathon.Tasks("/slow")
		s.Marathon.Hold("/slow", marathonsim.Hold{Unready: true})
		harness.Must(t, s.Marathon.Scale("/slow", 3))
		s.leftOut(t, s.Marathon.Tasks("/slow")[2], "NotReady")
		harness.Must(t, s.Pacer.WaitVerifies(1))
		harness.Must(t, harness.HasMembers(s.BigIP, s.path("/slow"), old))

		harness.Must(t, s.Marathon.Release("/slow"))
		s.follows(t, "/slow")
		if state, _ := s.Marathon.App("/slow"); state.Deploying {
			t.Fatal("the deployment has not ended")
		}
		harness.Consistently(t, "the members to stay", 2*time.Second, func() error { return s.InStep("/slow") })
	})

	t.Run("F02 leader change", func(t *testing.T) {
		s.publish(t, webApp(t, "/web", 3))
		path, three := s.path("/web"), s.Marathon.Tasks("/web")
		s.rest(t)
		s.Marathon.Failover()
		s.Marathon.Hold("/web", marathonsim.Hold{Unchecked: true})
		harness.Must(t, s.Marathon.Scale("/web", 4))
		fourth := s.Marathon.Tasks("/web")[3]
		s.leftOut(t, fourth, "HealthUnknown")
		s.staysQuiet(t, 1)
		harness.Must(t, s.Pacer.Restart())
		s.staysQuiet(t, 2)
		harness.Must(t, harness.HasMembers(s.BigIP, path, three))

		harness.Must(t, s.Marathon.SetHealth(fourth.ID, marathonsim.Healthy))
		s.follows(t, "/web")
		harness.Must(t, s.Marathon.SetHealth(three[0].ID, marathonsim.Unhealthy))
		harness.Eventually(t, "the unhealthy task to leave", func() error { return harness.HasMembers(s.BigIP, path, s.Marathon.Tasks("/web")[1:]) })
	})
}

func TestMarathonFaults(t *testing.T) {
	s := newSite(t, harness.StackOptions{
		Marathon: marathonsim.Options{Endpoints: 3, BasicAuth: "lb:first", Heartbeat: 200 * time.Millisecond},
		Args:     []string{"--marathon-timeout", "1s", "--sse-timeout", "5s", "--marathon-auth-credential-file", "marathon-auth"},
	})
	s.writeFile(t, "marathon-auth", "lb:first")
	s.Marathon.Hang(0, true)
	harness.Must(t, s.Pacer.Start())
	fresh := func(t *testing.T) { s.balancerCondition(t, v1alpha1.ConditionMarathonFresh, "Fresh") }

	step(t, "F14 the first endpoint hangs or refuses", func(t *testing.T) {
		s.publish(t, webApps(t, 4, 2)...)
		s.scale(t, "/app-0", 3)
		s.Marathon.Hang(0, false)
		harness.Must(t, errors.Join(s.Marathon.SetDown(0, true), s.Marathon.SetDown(1, true)))
		s.scale(t, "/app-0", 4)
		harness.Must(t, errors.Join(s.Marathon.SetDown(0, false), s.Marathon.SetDown(1, false)))
	})

	step(t, "F14 every endpoint hangs", func(t *testing.T) {
		s.rest(t)
		for i := range 3 {
			s.Marathon.Hang(i, true)
		}
		s.balancerCondition(t, v1alpha1.ConditionDegraded, "MarathonStale", "the data dates from")
		s.metricIs(t, 0, "pacer_marathon_stream_up")
		s.metricReaches(t, 2, "pacer_marathon_data_age_seconds")
		harness.Must(t, noWrites(s.BigIP))
		for i := range 3 {
			s.Marathon.Hang(i, false)
		}
		fresh(t)
	})

	step(t, "F15 late events", func(t *testing.T) {
		s.Marathon.PauseEvents()
		// The second move makes the first one's events describe a task that is gone again.
		moved := s.Marathon.Tasks("/app-1")[0]
		for range 2 {
			var err error
			moved, err = s.Marathon.ReplaceTask(moved.ID)
			harness.Must(t, err)
			s.follows(t, "/app-1")
		}
		s.rest(t)
		before, err := s.Pacer.Metric("pacer_marathon_events_total")
		harness.Must(t, err)
		s.Marathon.ReleaseEvents()
		s.metricReaches(t, before+4, "pacer_marathon_events_total")
		s.staysQuiet(t, 2)
	})

	step(t, "F03 expired credential", func(t *testing.T) {
		before := s.stored(t, revision)
		s.Marathon.SetBasicAuth("lb:second")
		s.Marathon.CloseStreams()
		s.balancerCondition(t, v1alpha1.ConditionMarathonFresh, "Unauthorized", "401", "the data dates from")
		harness.Must(t, s.Marathon.Scale("/app-2", 3))
		s.staysQuiet(t, 2)
		harness.Must(t, same("the stored services", s.stored(t, revision), before))

		s.writeFile(t, "marathon-auth", "lb:second")
		s.follows(t, "/app-2")
		fresh(t)
	})
}
