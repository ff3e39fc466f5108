package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/cli/agent"
)

// maintained is a Rollout and a plain app under load, each with two of its four tasks on the first agent.
type maintained struct {
	site
	host string
	apps []*rolled
}

func newMaintained(t *testing.T, withMesos bool) *maintained {
	t.Helper()
	if !harness.WideLoopback() {
		t.Skip("needs several loopback addresses for agents")
	}
	s, balancers := newRolloutSite(t, harness.StackOptions{
		Marathon: marathonsim.Options{Agents: 3, MesosMasters: 2}, Args: []string{"--enable-rollouts", "--evacuate-prefix", "/plain"},
	})
	if withMesos {
		s.Pacer.Args = append(s.Pacer.Args, "--mesos", s.Marathon.MesosURLs()[0], "--mesos-poll-interval", "200ms", "--maintenance-lead", "1h")
	}
	harness.Must(t, s.Pacer.Start())
	agents := s.Marathon.Agents()
	m := &maintained{site: s.site, host: agents[0].Host}
	spread := []string{m.host, m.host, agents[1].Host, agents[2].Host}
	for _, id := range []string{"/rolled", "/plain"} {
		harness.Must(t, s.Marathon.Pin(id, spread[2:]...))
		harness.Must(t, s.Marathon.PlaceNext(id, spread...))
		m.apps = append(m.apps, s.running(t, id, 4, "tcp", balancers...))
	}
	r := m.apps[0]
	harness.Must(t, s.Marathon.PlaceNext(r.app.ID, spread...))
	s.Pacer.Run(t, r.deployLine(t, "", "--wait")...)
	r.first = r.runs(t, "", 4)
	for _, r := range m.apps {
		r.underLoad(t)
	}
	return m
}

func (m *maintained) report(t *testing.T, what string, check func(agent.Report) error) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		var report agent.Report
		result, err := m.Pacer.Exec("agent", "status", m.host, "-o", "json")
		if err == nil {
			err = json.Unmarshal([]byte(result.Stdout), &report)
		}
		if err == nil {
			err = check(report)
		}
		if err != nil {
			return fmt.Errorf("%w: %s", err, result)
		}
		return nil
	})
}

// occupy opens connections to every task that outlast any drain, until the function returned is called.
func (m *maintained) occupy(t *testing.T) (hangUp func()) {
	var open []net.Conn
	for _, r := range m.apps {
		idle := taskIDs(m.Marathon.Tasks(r.apps()[0]))
		harness.Eventually(t, "a connection to each task", func() error {
			for range 4 {
				conn, ask := r.connect(t)
				task, err := ask("/")
				harness.Must(t, err)
				open, idle = append(open, conn), slices.DeleteFunc(idle, func(id string) bool { return id == task })
			}
			return same("tasks with none", len(idle), 0)
		})
	}
	return func() {
		for _, conn := range open {
			_ = conn.Close()
		}
	}
}

func (m *maintained) drainsAreOpen(t *testing.T) {
	t.Helper()
	m.report(t, "both apps to wait for their connections", func(report agent.Report) error {
		waiting := slices.DeleteFunc(report.Apps, func(app v1alpha1.AppAtRisk) bool { return contains(app.Message, "open connections") != nil })
		return same("apps that wait", len(waiting), 2)
	})
}

func TestMaintenanceClearsAnAgentUnderLoad(t *testing.T) {
	m := newMaintained(t, true)
	plain, _ := m.Marathon.App("/plain")

	harness.Must(t, m.Marathon.ScheduleMaintenance(marathonsim.Window{Hosts: []string{m.host}, Start: time.Now().Add(2 * time.Hour)}))
	m.report(t, "a window beyond the lead time", func(report agent.Report) error { return same("state", report.State, v1alpha1.ReasonScheduled) })
	m.metricIs(t, 4, "pacer_tasks_at_risk", "state", "scheduled")

	// One replacement of each app lands on the same agent.
	hangUp := m.occupy(t)
	for _, r := range m.apps {
		r.runs(t, "", 4)
		harness.Must(t, m.Marathon.PlaceNext(r.app.ID, m.host))
	}
	harness.Must(t, m.Marathon.ScheduleMaintenance(marathonsim.Window{Hosts: []string{m.host}, Start: time.Now().Add(30 * time.Minute)}))
	m.drainsAreOpen(t)

	m.Marathon.SetMesosLeaderless(true)
	m.Pacer.Kill()
	harness.Must(t, m.Pacer.Start())
	hangUp()
	result := m.Pacer.Run(t, "agent", "status", m.host, "--wait", "--timeout", rolloutTimeout)
	harness.Must(t, contains(result.Stdout, m.host+" is clear", "Mesos has it under maintenance from"))
	m.metricIs(t, 0, "pacer_source_up", "source", "mesos")
	for _, r := range m.apps {
		for _, task := range r.runs(t, "", 4) {
			if task.Host == m.host {
				t.Errorf("%s is still on the agent", task.ID)
			}
		}
		r.lostNothing(t)
	}
	after, _ := m.Marathon.App("/plain")
	harness.Must(t, same("the plain app's labels", after.Labels, plain.Labels))
	harness.Must(t, same("its tasks on other agents", taskIDs(m.Marathon.Tasks("/plain"))[:2], taskIDs(m.apps[1].first[2:])))

	m.Marathon.SetMesosLeaderless(false)
	harness.Must(t, m.Marathon.ScheduleMaintenance())
	m.report(t, "the end of maintenance", func(report agent.Report) error { return same("state", report.State, agent.NotDraining) })
}

func TestAnAgentIsDrainedAndUndrainedByHand(t *testing.T) {
	m := newMaintained(t, false)
	exits := func(code int, args ...string) harness.Result {
		t.Helper()
		result, err := m.Pacer.Exec(append([]string{"agent"}, args...)...)
		harness.Must(t, err)
		if result.Code != code {
			t.Fatalf("pacer agent %v: want exit code %d: %s", args, code, result)
		}
		return result
	}
	exits(2, "status", m.host)
	root, err := harness.Root()
	harness.Must(t, err)
	text, err := os.ReadFile(filepath.Join(root, "config", "samples", "evacuation.yaml"))
	sample := &v1alpha1.Evacuation{}
	harness.Must(t, errors.Join(err, yaml.UnmarshalStrict(text, sample), m.Pacer.Client().Create(t.Context(), sample)))
	harness.Must(t, contains(exits(0, "status", sample.Spec.Host, "--wait", "--timeout", rolloutTimeout).Stdout, "no task has been seen", sample.Spec.Reason))
	harness.Must(t, contains(exits(0, "drain", sample.Spec.Host, "--wait", "--timeout", rolloutTimeout, "-o", "json").Stderr, "Warning: pacer has moved nothing"))
	asked := &v1alpha1.Evacuation{}
	harness.Must(t, m.Pacer.Client().Get(t.Context(), client.ObjectKeyFromObject(sample), asked))
	harness.Must(t, same("the generation that answered a repeated drain", asked.Status.ObservedGeneration, sample.Generation+1))
	exits(0, "undrain", sample.Spec.Host)
	// Go asks no DNS server for a name in .onion.
	harness.Must(t, contains(exits(2, "drain", "agent.onion", "--wait", "--timeout", rolloutTimeout).Stdout, "is not known to be clear"))
	exits(0, "undrain", "agent.onion")

	hangUp := m.occupy(t)
	exits(0, "drain", m.host, "--reason", "new kernel")
	m.drainsAreOpen(t)
	harness.Must(t, contains(exits(3, "status", m.host, "--wait", "--timeout", "300ms").Stdout, "is not clear", "new kernel"))
	harness.Must(t, contains(m.Pacer.Run(t, "status").Stdout, "hosts", m.host))

	// Tasks that were drained get their traffic back, and the surplus goes without a failed request.
	var held [][]marathonsim.Task
	for _, r := range m.apps {
		held = append(held, slices.DeleteFunc(m.Marathon.Tasks(r.apps()[0]), func(task marathonsim.Task) bool { return task.Host != m.host }))
	}
	exits(0, "undrain", m.host)
	for i, r := range m.apps {
		r.servedBy(t, held[i])
	}
	hangUp()
	for _, r := range m.apps {
		harness.Eventually(t, "the spares to go", func() error { return same("tasks", len(m.Marathon.Tasks(r.apps()[0])), 4) })
		r.runs(t, "", 4)
	}

	harness.Must(t, m.Marathon.PlaceNext("/other", m.host))
	harness.Must(t, m.Marathon.Deploy(marathonsim.App{ID: "/other", Instances: 1}))
	exits(0, "drain", m.host)
	m.report(t, "only the app that pacer may not touch", func(report agent.Report) error {
		if len(report.Apps) != 1 || report.State != v1alpha1.ReasonBlocked {
			return fmt.Errorf("%d apps are left", len(report.Apps))
		}
		return contains(report.Apps[0].Message, "--evacuate-prefix")
	})
	harness.Must(t, m.Marathon.Delete("/other"))
	exits(0, "drain", m.host, "--wait", "--timeout", rolloutTimeout)
	for _, r := range m.apps {
		r.runs(t, "", 4)
		r.lostNothing(t)
	}
}
