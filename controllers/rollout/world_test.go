package rollout

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/app"
	"github.com/pacer-lb/pacer/hack/fakestore"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/marathonwriter"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const namespace = "default"

// world is the Marathon simulator, the real source and app reconciler, and a device that echoes the
// specs. Each pass is made by a new reconciler, so nothing can be kept in memory.
type world struct {
	*testing.T
	sim    *marathonsim.Cluster
	store  *fakestore.Store
	cached client.Client
	source *marathon.Source
	api    Marathon
	opts   Options
	audit  bytes.Buffer
	// skew is how far the reconciler's clock is ahead.
	skew time.Duration
	// around wraps each of the reconciler's writes, to the store or to Marathon.
	around func(write func() error) error

	mu sync.Mutex
	// By task id: open connections, and how often Marathon acted on a kill.
	busy, kills map[string]int64
	// listeners holds every name and port that the device was asked for.
	listeners map[string]bool
	fault     func(marathonsim.Request) marathonsim.Fault
}

func newWorld(t *testing.T, options marathonsim.Options) *world {
	t.Parallel()
	w := &world{T: t, store: fakestore.New(t, nil), busy: map[string]int64{}, kills: map[string]int64{}, listeners: map[string]bool{}}
	w.around = func(write func() error) error { return write() }
	w.opts = Options{Namespace: namespace, Enabled: true, Audit: audit.New(&w.audit)}
	w.opts.Labels = labels.Options{Partitions: []string{"mesos"}}

	var err error
	options.NoTraffic = true
	w.sim, err = marathonsim.Start(options)
	w.must(err)
	t.Cleanup(w.sim.Close)
	w.sim.SetFault(w.inspect)
	api, err := marathon.NewClient(marathon.Config{URLs: w.sim.URLs()})
	w.must(err)
	w.api = marathonwriter.Writer{Client: api}
	w.source = marathon.NewSource(api, marathon.NewResolver(marathon.ResolverOptions{}), marathon.SourceOptions{Group: labels.Group})

	lb := &v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "lb"}}
	w.must(w.store.Create(t.Context(), lb))
	lb.Status = v1alpha1.LoadBalancerStatus{Driver: v1alpha1.DriverBigIP, Partitions: []string{"mesos"}, Reachable: true, LastVerify: new(metav1.Now())}
	w.must(w.store.Status().Update(t.Context(), lb))
	started := make(chan struct{})
	t.Cleanup(w.store.Run(t, func(mgr manager.Manager) error {
		w.cached = mgr.GetClient()
		return errors.Join(mgr.Add(w.source), indexClaims(t.Context(), mgr.GetFieldIndexer()), objects.IndexServices(t.Context(), mgr.GetFieldIndexer()),
			app.Setup(mgr, w.source, app.Options{Namespace: namespace, Labels: w.opts.Labels, Rollouts: true}),
			mgr.Add(manager.RunnableFunc(func(context.Context) error { close(started); return nil })))
	}))
	<-started
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// web has a service port that Marathon assigns, so that only the pins keep its listener in place.
func web(version, instances int) marathonsim.App {
	return marathonsim.App{
		ID: "/shop/web", Instances: instances, HealthPath: "/",
		Labels: map[string]string{"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "192.0.2.1"},
		Fields: map[string]any{"env": map[string]string{"VERSION": fmt.Sprint(version)}},
	}
}

func (w *world) create(name string, method v1alpha1.Method, definition marathonsim.App) {
	brief := &metav1.Duration{Duration: time.Millisecond}
	w.must(w.store.Create(w.Context(), &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1alpha1.RolloutSpec{
		IDPolicy: v1alpha1.IDVersioned,
		App:      runtime.RawExtension{Raw: w.sim.JSON(definition)}, Method: method, BlueGreen: v1alpha1.BlueGreen{StepDelay: brief},
		Canary: v1alpha1.Canary{Steps: []v1alpha1.CanaryStep{{Weight: 10, Pause: brief}, {Weight: 50, Pause: brief}}},
	}}))
}

// start rolls out version 1.
func (w *world) start(method v1alpha1.Method, instances int) {
	w.Helper()
	w.create("web", method, web(1, instances))
	w.reach(v1alpha1.PhaseComplete)
}

func (w *world) rollout(name string) *v1alpha1.Rollout {
	ro := &v1alpha1.Rollout{}
	if err := w.store.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, ro); client.IgnoreNotFound(err) != nil {
		w.Error(err)
	}
	return ro
}

func (w *world) edit(change func(*v1alpha1.Rollout)) {
	ro := w.rollout("web")
	change(ro)
	w.must(w.store.Update(w.Context(), ro))
}

func (w *world) define(definition marathonsim.App) {
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.App.Raw = w.sim.JSON(definition) })
}

func (w *world) request(action v1alpha1.RolloutAction) {
	w.edit(func(ro *v1alpha1.Rollout) {
		ro.Spec.Request = &v1alpha1.RolloutRequest{Action: action, Token: ro.Status.RequestToken}
	})
}

func (w *world) service() *v1alpha1.LoadBalancerService {
	var all v1alpha1.LoadBalancerServiceList
	if err := w.store.List(context.Background(), &all); err != nil || len(all.Items) > 1 {
		w.Errorf("%d services: %v", len(all.Items), err)
	}
	if len(all.Items) == 0 {
		return &v1alpha1.LoadBalancerService{}
	}
	return &all.Items[0]
}

func (w *world) runDevice() error {
	svc := w.service()
	if svc.Name == "" {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listeners[fmt.Sprint(svc.Spec.State, svc.Spec.Generated.Name, svc.Spec.Generated.Listener.Port)] = true
	report := v1alpha1.DeviceStatus{Name: "lb", AppliedGeneration: svc.Generation, Reason: v1alpha1.ReasonApplied}
	for _, drain := range svc.Spec.Drain {
		report.Members = append(report.Members, v1alpha1.MemberStatus{
			TaskID: drain.TaskID, State: v1alpha1.MemberOffline, DrainTokens: []string{drain.Token}, Connections: new(w.busy[drain.TaskID]),
		})
	}
	if upcoming := svc.Spec.Upcoming; upcoming != nil {
		svc.Status.Verdicts = []v1alpha1.Verdict{{Device: "lb", Token: upcoming.Token}}
	}
	svc.Status.Devices = []v1alpha1.DeviceStatus{report}
	return w.store.Status().Update(w.Context(), svc)
}

// inspect judges each kill as it reaches Marathon.
func (w *world) inspect(request marathonsim.Request) (fault marathonsim.Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fault != nil {
		fault = w.fault(request)
	}
	var body struct{ IDs []string }
	if request.Path != "/v2/tasks/delete" || json.Unmarshal([]byte(request.Body), &body) != nil {
		return fault
	}
	recorded, report := w.rollout("web").Status.Kills, w.service().Status.Device("lb")
	for _, id := range body.IDs {
		if fault.Apply || (fault.Status == 0 && !fault.Reset) {
			if w.kills[id]++; w.kills[id] > 1 {
				w.Errorf("%s is killed twice", id)
			}
		}
		if !slices.ContainsFunc(recorded, func(kill v1alpha1.Kill) bool { return slices.Contains(kill.Tasks, id) }) {
			w.Errorf("%s is killed with no record in the status", id)
		}
		if w.busy[id] > 0 || slices.Contains(w.members(), id) && !slices.ContainsFunc(report.Members, func(m v1alpha1.MemberStatus) bool { return m.TaskID == id }) {
			w.Errorf("%s is killed before it is drained", id)
		}
	}
	return fault
}

func (w *world) members() (taskIDs []string) {
	for _, set := range w.service().Spec.MemberSets {
		for _, member := range set.Members {
			taskIDs = append(taskIDs, member.TaskID)
		}
	}
	return taskIDs
}

func (w *world) locked(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) occupy(tasks ...marathonsim.Task) {
	w.locked(func() {
		for _, task := range tasks {
			w.busy[task.ID] = 1
		}
	})
}

// pass has a goroutine of its own, so that runtime.Goexit can stand for kill -9.
func (w *world) pass(name string) {
	w.Helper()
	w.must(retry.RetryOnConflict(retry.DefaultBackoff, w.runDevice))
	r := newReconciler(objects.New(watchedStore{w.cached, w}, w.store, namespace, "test"), w.source, watchedMarathon{w.api, w}, w.opts)
	r.now = func() time.Time { return time.Now().Add(w.skew) }
	var err error
	var running sync.WaitGroup
	running.Go(func() { _, err = r.Reconcile(w.Context(), name) })
	running.Wait()
	w.must(err)
}

func (w *world) until(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline) && !w.Failed(); time.Sleep(10 * time.Millisecond) {
		if w.pass("web"); done() {
			return
		}
	}
	w.Fatalf("waited in vain for %s: %+v", what, w.ready("web"))
}

func (w *world) reach(phase v1alpha1.RolloutPhase) {
	w.Helper()
	w.until(string(phase), func() bool {
		ro := w.rollout("web")
		return strategy.PhaseOf(ro, ro.Generation) == phase
	})
}

func (w *world) await(message string) {
	w.Helper()
	w.until(message, func() bool { return strings.Contains(w.ready("web").Message, message) })
}

func (w *world) ready(name string) metav1.Condition {
	if ready := meta.FindStatusCondition(w.rollout(name).Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return *ready
	}
	return metav1.Condition{}
}

// expect checks that only this version is left, and that the listener never changed or went.
func (w *world) expect(version, instances int) {
	w.Helper()
	ids := w.sim.AppIDs()
	state, _ := w.sim.App(ids[0])
	if len(ids) != 1 || state.Instances != instances || len(w.sim.Tasks(ids[0])) != instances || !bytes.Contains(state.JSON, fmt.Appendf(nil, `"VERSION":"%d"`, version)) {
		w.Errorf("Marathon has %v, the first with %d instances; want version %d with %d", ids, state.Instances, version, instances)
	}
	w.locked(func() {
		if len(w.listeners) != 1 {
			w.Errorf("the device was asked for %v", w.listeners)
		}
	})
}

func (w *world) writes() (all []string) {
	for _, request := range w.sim.Requests() {
		if request.Method != http.MethodGet {
			all = append(all, request.Method+" "+request.Path)
		}
	}
	return all
}
