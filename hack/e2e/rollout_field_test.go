package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

func scaleDown(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 10, "http", balancer).underLoad(t)
	s.exits(t, 0, r.deployLine(t, "2", "--wait"))
	ten := r.runs(t, "2", 10)
	s.exits(t, 0, r.deployLine(t, "2", "--instances", "1", "--wait"))
	if left := r.runs(t, "2", 1)[0].ID; !slices.Contains(taskIDs(ten), left) {
		t.Errorf("scaling started the task %s", left)
	}
	r.lostNothing(t)
	if balancer == onBigIP {
		s.drainedBeforeKilled(t, ten, 9)
	}

	other := s.running(t, id+".killing", 2, "http", balancer)
	harness.Must(t, s.Marathon.SetTaskState(other.first[0].ID, marathonsim.Killing))
	other.servedBy(t, other.first[1:])
}

// drainedBeforeKilled reads the order of events from the simulators' own logs.
func (s site) drainedBeforeKilled(t *testing.T, tasks []marathonsim.Task, want int) {
	t.Helper()
	writes, killed := s.BigIP.Requests(bigipsim.ClassWrite), 0
	for _, kill := range s.Marathon.Requests() {
		for _, task := range tasks {
			if !slices.Contains(killedBy(kill), task.ID) {
				continue
			}
			member := strings.Replace(task.Addrs[0], ":", "%250:", 1) // With its route domain, as in a URL.
			first := func(state string) int {
				return slices.IndexFunc(writes, func(w bigipsim.Request) bool {
					return strings.HasSuffix(w.Path, member) && strings.Contains(w.Body, state) && w.Done.Before(kill.Time)
				})
			}
			if disabled, offline := first("user-disabled"), first("user-down"); disabled < 0 || offline <= disabled {
				t.Errorf("before the kill of %s, write %d disabled it and write %d forced it offline", task.ID, disabled, offline)
			}
			killed++
		}
	}
	harness.Must(t, same("the kills", killed, want))
}

// stallsOn deploys a version that cannot serve, and checks that the old one is left alone.
func stallsOn(t *testing.T, r *rolled, hold marathonsim.Hold) {
	t.Helper()
	r.Marathon.Hold(r.app.ID+"-", hold)
	r.exits(t, 1, r.deployLine(t, "2", "--progress-deadline", "4s", "--wait"), "has stalled", "no progress for 4s")
	// A slow load balancer stalls it too, but only for a while, and is then named first.
	r.reaches(t, "the deadline", func(report *deploy.Report) error {
		if n := drainingTasks(report); n > 0 {
			return harness.Final(fmt.Errorf("%d tasks are draining", n))
		}
		return errors.Join(same("the reason", report.Reason, v1alpha1.ReasonDeadlineExceeded), same("versions", len(report.Versions), 2),
			contains(report.Message, "no progress for 4s: 0 of 2 tasks"))
	})
	r.exits(t, 1, r.steer("status", "--wait"), "has stalled", "no progress for 4s")
	harness.Must(t, same("the old tasks", taskIDs(r.Marathon.Tasks(r.app.ID)), taskIDs(r.first)))
	r.servedBy(t, r.first)
}

func neverHealthy(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 2, "http", balancer).underLoad(t)
	stallsOn(t, r, marathonsim.Hold{Unhealthy: true})
	// The way back needs a deadline that a busy machine keeps.
	ro := &v1alpha1.Rollout{}
	ro.Name = r.reaches(t, "its name", func(*deploy.Report) error { return nil }).Name
	harness.Must(t, s.Pacer.Client().Patch(t.Context(), ro, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"progressDeadline": "10m"}}`))))
	s.exits(t, 0, r.steer("abort", "--wait"), "going back", "RolledBack")
	harness.Must(t, same("the tasks", taskIDs(r.runs(t, "", 2)), taskIDs(r.first)))
	r.lostNothing(t)
}

func downOnTheBalancer(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 2, "http", balancer).underLoad(t)
	stallsOn(t, r, marathonsim.Hold{Refusing: true})
	s.exits(t, 1, r.steer("resume", "--wait"), "moving towards revision", "has stalled")
	harness.Must(t, s.Marathon.Release(id+"-"))
	s.exits(t, 0, r.deployLine(t, "2", "--progress-deadline", "10m", "--wait"))
	r.runs(t, "2", 2)
	r.lostNothing(t)
}

func countFails(t *testing.T, s site) {
	r := s.running(t, "/bigip/f11", 1, "http", onBigIP)
	s.exits(t, 0, r.deployLine(t, "2", "--instances", "101", "--wait"))
	version := r.apps()[0]
	tasks := taskIDs(s.Marathon.Tasks(version))

	s.BigIP.SetFault(func(request bigipsim.Request) bigipsim.Fault {
		if strings.HasSuffix(request.Path, "/members/stats") {
			return bigipsim.FaultTimeoutUnapplied
		}
		return bigipsim.NoFault
	})
	defer s.BigIP.SetFault(nil)
	s.exits(t, 0, r.deployLine(t, "2", "--instances", "1"))
	r.reaches(t, "it to say what it waits for", func(report *deploy.Report) error {
		return contains(report.Message, "the drain of 100 tasks waits for a count of connections")
	})
	r.stays(t, tasks, version)
	s.exits(t, 0, r.steer("status"), "unknown")

	s.BigIP.SetFault(nil)
	s.exits(t, 0, r.steer("status", "--wait"))
	r.runs(t, "2", 1)
}

// connect opens a connection that lasts until it is closed or the test ends. ask returns the task that answers on it.
func (r *rolled) connect(t *testing.T) (conn net.Conn, ask func(path string) (task string, err error)) {
	t.Helper()
	conn, err := net.Dial("tcp", r.listeners[0].String())
	harness.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	harness.Must(t, conn.SetDeadline(time.Now().Add(20*time.Minute)))
	reader := bufio.NewReader(conn)
	return conn, func(path string) (string, error) {
		// A GET that is cut would be retried.
		if _, err := io.WriteString(conn, "POST "+path+" HTTP/1.1\r\nHost: held\r\nContent-Length: 0\r\n\r\n"); err != nil {
			return "", err
		}
		reply, err := http.ReadResponse(reader, nil)
		if err != nil {
			return "", err
		}
		body, err := io.ReadAll(reply.Body)
		return strings.TrimSpace(string(body)), errors.Join(err, reply.Body.Close())
	}
}

// holdConnection keeps one connection busy. The context that it returns ends when the connection does.
func (r *rolled) holdConnection(t *testing.T) context.Context {
	t.Helper()
	_, ask := r.connect(t)
	_, err := ask("/")
	harness.Must(t, err)
	open, ended := context.WithCancelCause(t.Context())
	go func() {
		for open.Err() == nil {
			if _, err := ask("/?sleep=500"); err != nil {
				ended(err)
			}
		}
	}()
	return open
}

func longConnections(t *testing.T, s site, id, balancer string) {
	holder := s.running(t, id+".holder", 1, "tcp", balancer)
	held := holder.holdConnection(t)

	// A new app makes HAProxy reload, so from here on an old worker has the connection.
	r := s.running(t, id, 1, "tcp", balancer)
	s.exits(t, 0, r.deployLine(t, "2", "--on-drain-timeout", "wait", "--wait"))
	harness.Must(t, context.Cause(held))

	s.exits(t, 0, holder.deployLine(t, "2", "--drain-timeout", "1s", "--on-drain-timeout", "wait"))
	holder.reaches(t, "the drain", func(report *deploy.Report) error { return contains(report.Message, "waits for open connections") })
	holder.stays(t, taskIDs(holder.first), holder.app.ID)
	harness.Must(t, context.Cause(held))

	s.exits(t, 0, holder.deployLine(t, "2", "--on-drain-timeout", "kill", "--wait"), "the drain timeout ended 1 task with 1 open connection")
	harness.Eventually(t, "the connection to end", func() error { return same("ended", held.Err() != nil, true) })
}

func noProcessIsLeft(t *testing.T, s proxySite) {
	r := s.running(t, "/haproxy/members", 1, "tcp", onHAProxy)
	// With a connection held, a reload would leave a worker behind.
	r.holdConnection(t)
	before := s.processes(t).Worker
	s.exits(t, 0, r.deployLine(t, "2", "--drain-timeout", "1s", "--instances", "2", "--wait"))
	s.exits(t, 0, r.deployLine(t, "2", "--instances", "1", "--wait"))
	harness.Must(t, same("the worker", s.processes(t).Worker, before))
}
