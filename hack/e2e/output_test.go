package e2e

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
)

func TestNeitherItsLogsReaderNorAHangUpStopsPacer(t *testing.T) {
	s := newSite(t, harness.StackOptions{})
	harness.Must(t, syscall.Mkfifo(s.Pacer.LogFile(), 0o600))
	t.Cleanup(func() { harness.Must(t, os.Remove(s.Pacer.LogFile())) }) // The harness reads it after a failure.
	openFull := func() *os.File {
		pipe, err := os.OpenFile(s.Pacer.LogFile(), os.O_RDWR, 0)
		harness.Must(t, err)
		harness.Must(t, pipe.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
		if _, err := pipe.Write(make([]byte, 4<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("the pipe is not full: %v", err)
		}
		return pipe
	}
	pipe := openFull()
	harness.Must(t, s.Pacer.Start())
	s.publish(t, webApp(t, "/web", 1))
	s.scale(t, "/web", 2)

	harness.Must(t, errors.Join(pipe.Close(), syscall.Kill(s.Pacer.Process().PID(), syscall.SIGHUP)))
	s.scale(t, "/web", 3)
	s.metricReaches(t, 1, "pacer_log_lines_dropped_total", "log", "log")
	s.metricReaches(t, 1, "pacer_log_lines_dropped_total", "log", "audit")

	pipe = openFull()
	s.scale(t, "/web", 2)
	harness.Must(t, errors.Join(s.Pacer.Stop(), pipe.Close()))
}

func TestLoopsAreWatchedAndAServiceWithNoMemberUpHasAMetric(t *testing.T) {
	s := startSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	s.publish(t, webApp(t, "/web", 1))
	s.Pacer.Run(t, "member", "disable", "/web", s.Marathon.Tasks("/web")[0].ID)
	s.metricIs(t, 1, "pacer_service_no_member_up", "reason", "NoMemberUp")
	s.scale(t, "/web", 0)
	s.metricIs(t, 1, "pacer_service_no_member_up", "reason", "NoMembers")

	lb, err := s.balancerOf(s.BigIP)
	harness.Must(t, err)
	harness.Eventually(t, "each loop to have its series", func() error {
		text, err := harness.Get("http://" + s.Pacer.Metrics.String() + "/metrics")
		for _, loop := range []string{"app", "guard", "marathon-status", lb.Name, lb.Name + "/verify", lb.Name + "/tidy", lb.Name + "/status"} {
			err = errors.Join(err, contains(text, `pacer_loop_stuck_seconds{loop="`+loop+`"} 0`))
		}
		return err
	})
	harness.Must(t, s.Pacer.Probe("/readyz/loops"))
}
