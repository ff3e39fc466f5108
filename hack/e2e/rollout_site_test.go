package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

const onBigIP, onHAProxy = "bigip", "haproxy"

// rolloutTimeout is for a whole rollout, beside many others on a busy machine.
const rolloutTimeout = "7m"

// newRolloutSite has a BIG-IP and, if it is installed, HAProxy.
func newRolloutSite(t *testing.T, opts harness.StackOptions) (s proxySite, balancers []string) {
	t.Helper()
	opts.Args, opts.VerifyInterval = append(opts.Args, "--health-check"), 5*time.Second
	if _, err := harness.FindTool("haproxy"); err != nil && os.Getenv("CI") == "" {
		t.Log("HAProxy is left out: run `make tools`")
		return proxySite{site: newSite(t, opts)}, []string{onBigIP}
	}
	return newProxySite(t, opts), []string{onBigIP, onHAProxy}
}

// sideBySide runs subtests at once. They mostly wait, so they do not queue for -parallel.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// rolled is an app that already runs in Marathon, and is then deployed with the command line.
type rolled struct {
	site
	app marathonsim.App
	// listeners has one for each balancer, and first the tasks that ran at first.
	listeners []netip.AddrPort
	first     []marathonsim.Task
	loads     []*harness.Load
	// defaultIDs keeps deployLine from asking for versioned ids.
	defaultIDs bool
}

// patientChecks let a busy machine miss a few.
var patientChecks = []map[string]any{{"protocol": "HTTP", "path": "/", "intervalSeconds": 2, "timeoutSeconds": 1, "maxConsecutiveFailures": 15}}

func (s site) running(t *testing.T, id string, instances int, mode string, balancers ...string) *rolled {
	t.Helper()
	r := &rolled{site: s, app: marathonsim.App{ID: id, Instances: instances, Labels: map[string]string{}, Fields: map[string]any{
		"healthChecks": patientChecks,
	}}}
	for _, balancer := range balancers {
		at := harness.Address(t)
		maps.Copy(r.app.Labels, labelsFor(balancer, at, mode))
		r.listeners = append(r.listeners, at)
	}
	harness.Must(t, s.Marathon.Deploy(r.app))
	r.first = s.Marathon.Tasks(id)
	r.servedBy(t, r.first)
	return r
}

func labelsFor(balancer string, at netip.AddrPort, mode string) map[string]string {
	prefix, labels := "F5_0_", map[string]string{"F5_PARTITION": harness.Partition}
	if balancer == onHAProxy {
		prefix, labels = "HAPROXY_0_", map[string]string{"HAPROXY_GROUP": "external"}
	}
	maps.Copy(labels, map[string]string{prefix + "BIND_ADDR": at.Addr().String(), prefix + "PORT": strconv.Itoa(int(at.Port())), prefix + "MODE": mode})
	return labels
}

func (r *rolled) servedBy(t *testing.T, tasks []marathonsim.Task) {
	t.Helper()
	for _, at := range r.listeners {
		if len(r.loads) == 0 {
			answers(t, at.String(), tasks)
			continue
		}
		// Under load, requests of our own would not take the members in turn.
		load := r.loads[slices.Index(r.listeners, at)]
		before := load.Report().ByTask
		harness.Eventually(t, "each task to answer at "+at.String(), func() error {
			now := load.Report().ByTask
			if i := slices.IndexFunc(tasks, func(task marathonsim.Task) bool { return now[task.ID] == before[task.ID] }); i >= 0 {
				return fmt.Errorf("%s has not; the replies came from %v", tasks[i].ID, now)
			}
			return nil
		})
	}
}

// underLoad starts fresh, keep-alive and slow requests.
func (r *rolled) underLoad(t *testing.T) *rolled {
	t.Helper()
	for _, at := range r.listeners {
		r.loads = append(r.loads, harness.Traffic(t, harness.LoadOptions{
			Address: at, Fresh: 1, KeepAlive: 1, Slow: 3, SlowFor: 700 * time.Millisecond, Interval: 100 * time.Millisecond, Limit: 20 * time.Minute,
		}))
	}
	r.servedBy(t, r.first)
	return r
}

func (r *rolled) lostNothing(t *testing.T) {
	t.Helper()
	for _, load := range r.loads {
		report := load.Stop()
		t.Logf("%d requests, %d failed, %d repeated on a new connection", report.Sent, report.Failed, report.Retried)
		harness.Must(t, report.Err())
	}
}

// deployLine writes the app's file with another version, and returns the command that deploys it.
func (r *rolled) deployLine(t *testing.T, version string, flags ...string) []string {
	t.Helper()
	r.app.Fields["env"] = map[string]string{"VERSION": version}
	path := filepath.Join(t.TempDir(), "app.json")
	harness.Must(t, os.WriteFile(path, r.Marathon.JSON(r.app), 0o600))
	if !r.defaultIDs && !slices.Contains(flags, "--id-policy") {
		flags = append([]string{"--id-policy", "versioned"}, flags...)
	}
	return append([]string{"deploy", path, "--timeout", rolloutTimeout}, flags...)
}

func (r *rolled) steer(verb string, flags ...string) []string {
	return append([]string{"rollout", verb, r.app.ID, "--timeout", rolloutTimeout}, flags...)
}

// apps are the app and its versions in Marathon.
func (r *rolled) apps() []string {
	return slices.DeleteFunc(r.Marathon.AppIDs(), func(id string) bool { return id != r.app.ID && !strings.HasPrefix(id, r.app.ID+"-") })
}

// runs checks that Marathon has only this version, at this size, and that it serves. The first version is "".
func (r *rolled) runs(t *testing.T, version string, size int) []marathonsim.Task {
	t.Helper()
	ids := r.apps()
	if len(ids) != 1 {
		t.Fatalf("Marathon has %v, want one version", ids)
	}
	app, _ := r.Marathon.App(ids[0])
	var definition struct{ Env map[string]string }
	harness.Must(t, json.Unmarshal(app.JSON, &definition))
	tasks := r.Marathon.Tasks(app.ID)
	harness.Must(t, same("the version", definition.Env["VERSION"], version))
	harness.Must(t, same("instances and tasks", [2]int{app.Instances, len(tasks)}, [2]int{size, size}))
	r.servedBy(t, tasks)
	return tasks
}

// reaches waits until the Rollout passes a check.
func (r *rolled) reaches(t *testing.T, what string, check func(*deploy.Report) error) (report *deploy.Report) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		var list v1alpha1.RolloutList
		if err := r.Pacer.Client().List(t.Context(), &list); err != nil {
			return err
		}
		i := slices.IndexFunc(list.Items, func(ro v1alpha1.Rollout) bool { return ro.Status.App == r.app.ID })
		if i < 0 {
			return fmt.Errorf("no Rollout has %s", r.app.ID)
		}
		report = deploy.View(&list.Items[i])
		if err := check(report); err != nil {
			return fmt.Errorf("%w; it is %s: %s", err, report.Phase, report.Message)
		}
		return nil
	})
	return report
}

func drainingTasks(report *deploy.Report) (n int32) {
	for _, v := range report.Versions {
		n += v.Draining
	}
	return n
}

// killedBy returns the tasks that a request asks Marathon to kill.
func killedBy(request marathonsim.Request) []string {
	var body struct{ IDs []string }
	if request.Path != "/v2/tasks/delete" || json.Unmarshal([]byte(request.Body), &body) != nil {
		return nil
	}
	return body.IDs
}

func taskIDs(tasks []marathonsim.Task) (ids []string) {
	for _, task := range tasks {
		if !task.Dying {
			ids = append(ids, task.ID)
		}
	}
	return ids
}
