package evacuation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/core/clearing"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/marathonwriter"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/sources/marathon"
	"github.com/pacer-lb/pacer/sources/mesos"
)

const namespace, first, second, third = "default", "agent-1.mesos.test", "agent-2.mesos.test", "agent-3.mesos.test"

// world is the simulator with the real source and reconcilers. Its apps are on no load balancer.
type world struct {
	*testing.T
	sim   *marathonsim.Cluster
	store *fakestore.Store
	opts  Options
	pods  atomic.Pointer[[]marathon.Pod]
	stop  func()
}

func newWorld(t *testing.T, options marathonsim.Options) *world {
	w := &world{T: t, store: fakestore.New(t, nil), stop: func() {}}
	options.NoTraffic, options.HostNames, options.MesosMasters = true, true, 1
	var err error
	w.sim, err = marathonsim.Start(options)
	w.must(err)
	t.Cleanup(func() { w.stop(); w.sim.Close() })
	w.opts = Options{Namespace: namespace, Prefixes: []string{"/shop"}, DrainTimeout: time.Minute, Audit: audit.New(io.Discard)}
	w.opts.Resolver = marathon.NewResolver(marathon.ResolverOptions{Lookup: func(ctx context.Context, host string) ([]netip.Addr, error) {
		found, err := w.sim.LookupHost(ctx, strings.Replace(host, "alias-", "agent-", 1))
		if err != nil {
			return nil, &net.DNSError{IsNotFound: true}
		}
		return []netip.Addr{netip.MustParseAddr(found[0])}, nil
	}})
	return w
}

// sideBySide runs tests at once. They mostly wait, so they do not queue for -parallel.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	done := make(chan bool)
	for name, test := range tests {
		go func() { done <- t.Run(name, test) }()
	}
	for range tests {
		<-done
	}
}

type withPods struct {
	marathonwriter.Writer
	w *world
}

func (m withPods) Pods(ctx context.Context) ([]marathon.Pod, error) {
	if pods := m.w.pods.Load(); pods != nil {
		return *pods, nil
	}
	return m.Writer.Pods(ctx)
}

// start ends any earlier run, and keeps only the store.
func (w *world) start() {
	w.stop()
	api, err := marathon.NewClient(marathon.Config{URLs: w.sim.URLs()})
	w.must(err)
	source := marathon.NewSource(api, w.opts.Resolver, marathon.SourceOptions{Group: labels.Group, VerifyInterval: time.Second})
	w.stop = w.store.Run(w, func(mgr manager.Manager) error {
		_, err := Setup(w.Context(), mgr, source, withPods{marathonwriter.Writer{Client: api}, w}, w.opts)
		return errors.Join(err, mgr.Add(source), objects.IndexServices(w.Context(), mgr.GetFieldIndexer()))
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// deploy starts a task on each host. Later ones go to the third agent.
func (w *world) deploy(app marathonsim.App, hosts ...string) {
	app.Instances, app.HealthPath = len(hosts), "/"
	w.must(errors.Join(w.sim.Pin(app.ID, third), w.sim.PlaceNext(app.ID, hosts...), w.sim.Deploy(app)))
}

// podOn makes /shop/pod the only pod, with the instances i1, i2 and so on.
func (w *world) podOn(hosts ...string) {
	var instances []string
	for i, host := range hosts {
		instances = append(instances, fmt.Sprintf(`{"id":"i%d","agentHostname":%q}`, i+1, host))
	}
	var pods []marathon.Pod
	w.must(json.Unmarshal([]byte(`[{"id":"/shop/pod","instances":[`+strings.Join(instances, ",")+`]}]`), &pods))
	w.pods.Store(&pods)
}

func evacuationOf(host string) *v1alpha1.Evacuation {
	return &v1alpha1.Evacuation{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: clearing.ObjectName(host)}, Spec: v1alpha1.EvacuationSpec{Host: host}}
}

func (w *world) drain(host string) {
	e := evacuationOf(host)
	e.CreationTimestamp = metav1.NewTime(time.Now().Add(time.Second)) // After the first tasks began, though seconds are cut off.
	w.must(w.store.Create(w.Context(), e))
}

func (w *world) until(check func() error) {
	w.Helper()
	err := check()
	for deadline := time.Now().Add(2 * time.Minute); err != nil && time.Now().Before(deadline); err = check() {
		time.Sleep(20 * time.Millisecond)
	}
	w.must(err)
}

// shows waits for a reason, and for words anywhere in the status.
func (w *world) shows(host, reason string, words ...string) {
	w.Helper()
	w.until(func() error {
		e := evacuationOf(host)
		if err := w.store.Get(w.Context(), client.ObjectKeyFromObject(e), e); err != nil {
			return err
		}
		text, condition := fmt.Sprintf("%+v", e.Status), meta.FindStatusCondition(e.Status.Conditions, v1alpha1.ConditionClear)
		if condition == nil || condition.Reason != reason || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			return fmt.Errorf("want %s with %q, got %s", reason, words, text)
		}
		return nil
	})
}

func (w *world) endsAt(size int) {
	w.Helper()
	w.until(func() error {
		var open v1alpha1.RelocationList
		w.must(w.store.List(w.Context(), &open))
		if app, _ := w.sim.App(web); len(open.Items) > 0 || app.Instances != size || len(w.sim.Tasks(web)) != size {
			return fmt.Errorf("%s has %d instances, want %d; relocations: %+v", web, app.Instances, size, open.Items)
		}
		return nil
	})
}

func (w *world) wroteNothing() {
	w.Helper()
	for _, request := range w.sim.Requests() {
		if request.Method != http.MethodGet {
			w.Errorf("Marathon got %s %s", request.Method, request.Path)
		}
	}
}

const web = "/shop/web"

func TestAHostGoesByAnyOfItsNames(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*testing.T){}
	for host, version := range map[string]string{"AGENT-1.Mesos.Test.": "1.11", "127.1.0.1": "1.4", "alias-1.mesos.test": "1.1"} {
		tests[host] = func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{Version: version})
			w.deploy(marathonsim.App{ID: web}, first, first, second)
			w.drain(host)
			w.start()
			w.shows(host, v1alpha1.ReasonClear)
			w.endsAt(3)
			if tasks := w.sim.Tasks(web); slices.ContainsFunc(tasks, func(task marathonsim.Task) bool { return task.Host == first }) {
				t.Errorf("the tasks are %+v", tasks)
			}
		}
	}
	sideBySide(t, tests)
}

func TestAPlainAppEndsAtItsOwnSize(t *testing.T) {
	t.Parallel()
	// Each begins with two spares that do not come up, so pacer's own deployment holds the lock.
	stuck := func(then func(*world)) func(*testing.T) {
		return func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.deploy(marathonsim.App{ID: web}, first, second, third)
			w.sim.Hold(web, marathonsim.Hold{Staging: true})
			w.drain(first)
			w.drain(second)
			w.start()
			w.shows(first, v1alpha1.ReasonMoving, "1 of 3 tasks", "2 not running")
			then(w)
		}
	}
	sideBySide(t, map[string]func(*testing.T){
		"after a restart": stuck(func(w *world) {
			w.start()
			w.must(w.sim.Release(web))
			w.shows(first, v1alpha1.ReasonClear)
			w.shows(second, v1alpha1.ReasonClear)
			w.endsAt(3)
		}),
		"when called off while pacer is down": stuck(func(w *world) {
			w.stop()
			w.must(errors.Join(w.store.Delete(w.Context(), evacuationOf(first)), w.store.Delete(w.Context(), evacuationOf(second))))
			w.start()
			if w.endsAt(3); w.sim.Tasks(web)[0].Host != first {
				w.Error("the first task is gone")
			}
		}),
		"when someone scales it": stuck(func(w *world) {
			w.must(w.sim.Scale(web, 7))
			w.shows(first, v1alpha1.ReasonMoving, "which pacer did not begin")
			w.must(w.sim.Release(web))
			w.shows(first, v1alpha1.ReasonClear)
			w.endsAt(7)
		}),
		"when someone deploys it": stuck(func(w *world) {
			w.must(errors.Join(w.sim.Update(web, []byte(`{"env":{"VERSION":"2"}}`)), w.sim.Release(web)))
			w.shows(first, v1alpha1.ReasonClear)
			w.endsAt(3)
		}),
		"or is deleted": stuck(func(w *world) {
			w.must(w.sim.Delete(web))
			w.endsAt(0)
		}),
		"when every answer is lost": func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.deploy(marathonsim.App{ID: web}, first, first, second)
			w.sim.SetFault(func(request marathonsim.Request) marathonsim.Fault {
				if request.Method == http.MethodGet {
					return marathonsim.Fault{}
				}
				return marathonsim.Fault{Apply: true, Status: http.StatusBadGateway}
			})
			w.drain(first)
			w.start()
			w.shows(first, v1alpha1.ReasonClear)
			w.endsAt(3)
		},
	})
}

func TestWhatMayNotMoveIsListedAndLeft(t *testing.T) {
	t.Parallel()
	w := newWorld(t, marathonsim.Options{})
	w.deploy(marathonsim.App{ID: "/shopping"}, first)
	w.deploy(marathonsim.App{ID: "/shop/pacer"}, first)
	w.deploy(marathonsim.App{ID: "/shop/db", Fields: map[string]any{"residency": map[string]any{"taskLostBehavior": "WAIT_FOREVER"}}}, first)
	w.deploy(marathonsim.App{ID: "/shop/edge", Labels: map[string]string{"HAPROXY_GROUP": "elsewhere"}}, first)
	w.deploy(marathonsim.App{ID: web}, first)
	w.podOn(first, "other")
	w.opts.Self, w.opts.DryRun = "/shop/pacer", true
	w.drain(first)
	w.drain("agent-1")
	w.start()
	w.shows(first, v1alpha1.ReasonBlocked, "6 tasks left; 6 will stay", "--evacuate-prefix", "pacer itself", "resident", "does not drive", "[i1]",
		"dry run: would scale /shop/web from 1 to 2")
	w.shows("agent-1", v1alpha1.ReasonUnknownHost, "Marathon has tasks on "+first)
	w.wroteNothing()

	w.until(func() error {
		before := w.store.Writes.Load()
		time.Sleep(2 * surveyInterval)
		if writes := w.store.Writes.Load() - before; writes > 0 {
			return fmt.Errorf("%d writes to the store at rest", writes)
		}
		return nil
	})
	w.sim.SetFault(func(marathonsim.Request) marathonsim.Fault {
		return marathonsim.Fault{Status: http.StatusServiceUnavailable}
	})
	w.shows("agent-1", v1alpha1.ReasonUnreachable)
}

func TestTheScheduleOutlivesMesosAndARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, marathonsim.Options{})
	w.deploy(marathonsim.App{ID: web}, first, second)
	masters, err := mesos.NewClient(mesos.Config{URLs: w.sim.MesosURLs()})
	w.must(err)
	var failures atomic.Int32
	w.opts.Schedule = &Schedule{Machines: masters.Machines, Interval: 50 * time.Millisecond, Lead: time.Hour, Report: func(err error) {
		if err != nil {
			failures.Add(1)
		}
	}}
	w.must(w.sim.ScheduleMaintenance(
		marathonsim.Window{Hosts: []string{first}, Start: time.Now().Add(time.Hour + 3*time.Second)},
		marathonsim.Window{Hosts: []string{second}, Start: time.Now().Add(2 * time.Hour)}))
	left := func(want int) {
		w.until(func() error {
			var all v1alpha1.EvacuationList
			if w.must(w.store.List(w.Context(), &all)); len(all.Items) != want {
				return fmt.Errorf("%d Evacuations, want %d", len(all.Items), want)
			}
			return nil
		})
	}
	w.sim.Hold(web, marathonsim.Hold{Staging: true}) // A restart in the middle of a kill would cost a minute.
	w.start()
	left(2)
	w.shows("mesos."+second, v1alpha1.ReasonScheduled)

	// The first host's time comes while Mesos is away.
	w.sim.SetMesosLeaderless(true)
	w.start()
	w.must(w.sim.Release(web))
	w.shows("mesos."+first, v1alpha1.ReasonClear)
	w.shows("mesos."+second, v1alpha1.ReasonScheduled)
	w.endsAt(2)
	w.until(func() error {
		if failures.Load() == 0 {
			return errors.New("the outage was not reported")
		}
		return nil
	})

	w.drain("by-hand")
	w.sim.SetMesosLeaderless(false)
	w.must(w.sim.ScheduleMaintenance(marathonsim.Window{Hosts: []string{first}, Start: time.Now()}))
	left(2)
	w.opts.Schedule = nil
	w.start()
	left(1)
}

func TestOnlyLiveTasksGetTheirTrafficBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, marathonsim.Options{})
	w.deploy(marathonsim.App{ID: web}, first)
	svc, owner := &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"}}, "relocation/"+clearing.ObjectName(web)
	svc.Spec.Source = &v1alpha1.Source{Group: web}
	svc.Spec.MemberSets = []v1alpha1.MemberSet{{Name: web, Members: []v1alpha1.Member{{Address: "192.0.2.1", Port: 80, TaskID: "killed"}}}}
	svc.Spec.Drain = []v1alpha1.Drain{
		{Token: "dead", TaskID: "killed", RequestedBy: owner},
		{Token: "a person's", TaskID: w.sim.Tasks(web)[0].ID, RequestedBy: "operator"},
		{Token: "left behind", TaskID: w.sim.Tasks(web)[0].ID, RequestedBy: owner},
		{Token: "long gone", TaskID: "removed", RequestedBy: owner},
	}
	want := slices.Clone(svc.Spec.Drain[:2])
	w.must(w.store.Create(w.Context(), svc))
	w.start()
	w.until(func() error {
		if w.must(w.store.Get(w.Context(), client.ObjectKeyFromObject(svc), svc)); !slices.Equal(svc.Spec.Drain, want) {
			return fmt.Errorf("the drains are %+v", svc.Spec.Drain)
		}
		return nil
	})
}
