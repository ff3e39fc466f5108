package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// site is a stack with the steps that the tests share. Methods that return an error are checks to poll.
type site struct{ *harness.Stack }

// newSite makes the test parallel and starts the simulators, but not pacer.
func newSite(t *testing.T, opts harness.StackOptions) site {
	t.Helper()
	t.Parallel()
	return site{harness.New(t, opts)}
}

func startSite(t *testing.T, opts harness.StackOptions) site {
	t.Helper()
	s := newSite(t, opts)
	harness.Must(t, s.Pacer.Start())
	return s
}

// step runs a subtest on which later ones build. A start costs seconds, so related scenarios share a process.
func step(t *testing.T, name string, run func(*testing.T)) {
	t.Helper()
	if !t.Run(name, run) {
		t.FailNow()
	}
}

func webApp(t *testing.T, id string, instances int) marathonsim.App {
	t.Helper()
	return harness.WebApp(id, instances, harness.Address(t))
}

// webApps returns /app-0, /app-1 and so on.
func webApps(t *testing.T, count, instances int) (apps []marathonsim.App) {
	t.Helper()
	for i := range count {
		apps = append(apps, webApp(t, fmt.Sprint("/app-", i), instances))
	}
	return apps
}

// publish deploys apps and waits until they are served.
func (s site) publish(t *testing.T, apps ...marathonsim.App) {
	t.Helper()
	harness.Must(t, s.Marathon.Deploy(apps...))
	for _, app := range apps {
		s.follows(t, app.ID)
	}
}

// follows waits until each app is Ready, with its tasks as the pool's members.
func (s site) follows(t *testing.T, ids ...string) {
	t.Helper()
	for _, id := range ids {
		harness.Eventually(t, "the device to follow "+id, func() error { return errors.Join(s.InStep(id), s.reason(id, v1alpha1.ReasonApplied)) })
	}
}

func (s site) scale(t *testing.T, id string, instances int) {
	t.Helper()
	harness.Must(t, s.Marathon.Scale(id, instances))
	s.follows(t, id)
}

// relabel sets some labels, written as name, value, name, value.
func (s site) relabel(t *testing.T, id string, labels ...string) {
	t.Helper()
	app, _ := s.Marathon.App(id)
	all := maps.Clone(app.Labels)
	for pair := range slices.Chunk(labels, 2) {
		all[pair[0]] = pair[1]
	}
	harness.Must(t, s.Marathon.SetLabels(id, all))
}

// path is the pool and virtual server that an app's labels name now.
func (s site) path(id string) string {
	app, _ := s.Marathon.App(id)
	return harness.ObjectPath(app)
}

// address is the listener that an app's labels name now.
func (s site) address(id string) string {
	app, _ := s.Marathon.App(id)
	return net.JoinHostPort(app.Labels["F5_0_BIND_ADDR"], app.Labels["F5_0_PORT"])
}

// answers waits until requests to an address reach all of the tasks and nothing else.
func answers(t *testing.T, address string, tasks []marathonsim.Task) {
	t.Helper()
	want := map[string]bool{}
	for _, task := range tasks {
		want[task.ID] = true
	}
	harness.Eventually(t, "the tasks to answer at "+address, func() error {
		got := map[string]bool{}
		for range 2 * len(tasks) {
			task, err := harness.Get("http://" + address + "/")
			if err != nil {
				return err
			}
			got[task] = true
		}
		return same("the tasks that answered", got, want)
	})
}

func (s site) serves(t *testing.T, id string) {
	t.Helper()
	answers(t, s.address(id), s.Marathon.Tasks(id))
}

// reason checks an app's Ready condition for its present generation.
func (s site) reason(id, reason string, words ...string) error {
	service, err := s.Pacer.Service(id)
	if err != nil {
		return err
	}
	return readyReason(service, reason, words...)
}

func readyReason(service *v1alpha1.LoadBalancerService, reason string, words ...string) error {
	if service.Status.ObservedGeneration != service.Generation {
		return fmt.Errorf("the status of %s is not yet about generation %d", service.Name, service.Generation)
	}
	return hasCondition(service.Status.Conditions, v1alpha1.ConditionReady, reason, words...)
}

func hasCondition(conditions []metav1.Condition, kind, reason string, words ...string) error {
	c := meta.FindStatusCondition(conditions, kind)
	switch {
	case c == nil:
		return fmt.Errorf("there is no %s condition in %v", kind, conditions)
	case c.Reason != reason:
		return fmt.Errorf("%s has the reason %s (%s), want %s", kind, c.Reason, c.Message, reason)
	}
	return contains(c.Message, words...)
}

func (s site) service(t *testing.T, id string) *v1alpha1.LoadBalancerService {
	t.Helper()
	service, err := s.Pacer.Service(id)
	harness.Must(t, err)
	return service
}

// balancerOf returns a device's LoadBalancer.
func (s site) balancerOf(device *bigipsim.Device) (v1alpha1.LoadBalancer, error) {
	balancers, err := s.Pacer.Balancers()
	for _, lb := range balancers {
		if lb.Status.Endpoint == device.URL() {
			return lb, nil
		}
	}
	return v1alpha1.LoadBalancer{}, errors.Join(err, fmt.Errorf("no LoadBalancer is for %s", device.URL()))
}

// balancerShows waits until the status of the site's device passes a check.
func (s site) balancerShows(t *testing.T, what string, check func(v1alpha1.LoadBalancerStatus) error) {
	t.Helper()
	harness.Eventually(t, "the LoadBalancer to show "+what, func() error {
		lb, err := s.balancerOf(s.BigIP)
		if err != nil {
			return err
		}
		return check(lb.Status)
	})
}

func (s site) balancerCondition(t *testing.T, kind, reason string, words ...string) {
	t.Helper()
	s.balancerShows(t, reason, func(status v1alpha1.LoadBalancerStatus) error {
		return hasCondition(status.Conditions, kind, reason, words...)
	})
}

// metricIs waits for a metric to have a value.
func (s site) metricIs(t *testing.T, want float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, "a metric", func() error {
		got, err := s.Pacer.Metric(name, labels...)
		return errors.Join(err, same(name, got, want))
	})
}

// metricReaches waits for a metric to have at least a value.
func (s site) metricReaches(t *testing.T, least float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, "a metric", func() error {
		got, err := s.Pacer.Metric(name, labels...)
		if err == nil && got < least {
			err = fmt.Errorf("%s is %v, want at least %v", name, got, least)
		}
		return err
	})
}

// rest waits until pacer has tidied up and saved, and then forgets the requests so far.
func (s site) rest(t *testing.T) {
	t.Helper()
	harness.Eventually(t, "the configuration to be saved", func() error { return same("unsaved", s.BigIP.Unsaved(), false) })
	s.balancerShows(t, "no unsaved changes", func(status v1alpha1.LoadBalancerStatus) error { return same("unsaved", status.Unsaved, false) })
	s.BigIP.ResetRequests()
}

// staysQuiet fails if there has been a write since rest, or is one within some verifies.
func (s site) staysQuiet(t *testing.T, verifies int) {
	t.Helper()
	harness.Must(t, s.Pacer.WaitVerifies(verifies))
	harness.Must(t, noWrites(s.BigIP))
}

func noWrites(device *bigipsim.Device) error {
	if writes := device.Writes(); len(writes) > 0 {
		return fmt.Errorf("the device got %d writes: %v", len(writes), writes)
	}
	return nil
}

// gone waits until the device has no object with one of these paths.
func (s site) gone(t *testing.T, paths ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(paths, " to go"), func() error { return same("what is left", s.BigIP.Dump(paths...), "") })
}

// stored returns one property of each service, by name.
func (s site) stored(t *testing.T, property func(v1alpha1.LoadBalancerService) string) map[string]string {
	t.Helper()
	services, err := s.Pacer.Services()
	harness.Must(t, err)
	out := map[string]string{}
	for _, service := range services {
		out[service.Name] = property(service)
	}
	return out
}

// revision changes when an object is replaced or its spec is written.
func revision(service v1alpha1.LoadBalancerService) string {
	return fmt.Sprint(service.UID, " generation ", service.Generation)
}

func (s site) servicesLeft(t *testing.T, want int) {
	t.Helper()
	harness.Eventually(t, "the number of objects to settle", func() error {
		services, err := s.Pacer.Services()
		return errors.Join(err, same("objects", len(services), want))
	})
}

// byHand changes the device as an administrator would. An object's path follows its collection.
func (s site) byHand(t *testing.T, method, collection, path, body string) {
	t.Helper()
	if path != "" {
		collection += "/" + strings.NewReplacer("/", "~", "%", "%25").Replace(path)
	}
	_, err := s.BigIP.Admin(method, collection, body)
	harness.Must(t, err)
}

// writeFile puts a file in pacer's working directory, replacing any in one step.
func (s site) writeFile(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(s.Pacer.Dir, name)
	harness.Must(t, os.WriteFile(path+".new", []byte(text), 0o600))
	harness.Must(t, os.Rename(path+".new", path))
}

// setFlag replaces a flag and its value with others, or with nothing.
func (s site) setFlag(flag string, with ...string) {
	i := slices.Index(s.Pacer.Args, flag)
	s.Pacer.Args = slices.Replace(s.Pacer.Args, i, i+2, with...)
}

func same[T any](what string, got, want T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

func contains(text string, words ...string) error {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return fmt.Errorf("%q is missing from %q", word, text)
		}
	}
	return nil
}
