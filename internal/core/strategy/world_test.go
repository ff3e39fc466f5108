package strategy

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is a model of Marathon, the app reconciler and the devices, each of which moves only when told to.
// It fails the test if a step breaks a promise.
type world struct {
	t    failer
	ro   v1alpha1.Rollout
	opts Options
	now  time.Time

	apps      []*workload.App
	service   *v1alpha1.LoadBalancerService
	balancers []v1alpha1.LoadBalancer
	serial    int

	// By task id: being killed but still listed as running, down on the devices, and open connections.
	dying, down map[string]bool
	busy        map[string]int64
	// stuck keeps new tasks staging, and uncounted keeps the devices from counting connections.
	stuck, uncounted bool
	iApp             bool
	// refusal is the devices' verdict on new settings.
	refusal string
	// fields are added to each definition.
	fields string
	// outage frees a test to measure the capacity itself.
	outage bool
	// held are members that the service keeps although Marathon lists no task of their app.
	held *v1alpha1.MemberSet

	killed       []string
	beforeWrites func([]Write)
	inputs       Inputs

	hosts Hosts
	// landings are the hosts of the next tasks to be launched. After them comes "agent".
	landings []string
	// full keeps Marathon from launching anything.
	full bool
	// relocation, once plain is set, takes the Rollout's place.
	plain      bool
	relocation *v1alpha1.Relocation
	forbidden  string

	ownWorld
	// disturbed says that a fault may have given a task its traffic back while Marathon restarts its app.
	disturbed bool
}

func definition(version int) string {
	return fmt.Sprintf(`{"id":"web","cmd":"serve %d","portDefinitions":[{"port":10000}],"healthChecks":[{"path":"/"}],
		"labels":{"F5_PARTITION":"mesos","F5_0_BIND_ADDR":"192.0.2.1"}}`, version)
}

func newWorld(t failer, method v1alpha1.Method, instances int) *world {
	w := &world{
		t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), opts: Options{Labels: labels.Options{Partitions: []string{"mesos"}}},
		dying: map[string]bool{}, down: map[string]bool{}, busy: map[string]int64{},
	}
	w.ro.Name, w.ro.Spec = "web", v1alpha1.RolloutSpec{Method: method, IDPolicy: v1alpha1.IDVersioned, Instances: new(int32(instances))}
	w.addBalancer("a", "")
	w.define(1)
	return w
}

// deployed is a world in which version 1 is complete.
func deployed(t failer, method v1alpha1.Method, instances int) *world {
	t.Helper()
	w := newWorld(t, method, instances)
	w.finish()
	return w
}

func (w *world) addBalancer(name string, role v1alpha1.Role) {
	w.balancers = append(w.balancers, v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha1.LoadBalancerStatus{
		Driver: v1alpha1.DriverBigIP, Partitions: []string{"mesos"}, Reachable: true, Role: role,
	}})
}

func (w *world) define(version int) {
	w.ro.Spec.App.Raw = []byte(definition(version))
	if w.fields != "" {
		w.ro.Spec.App.Raw = []byte(with(version, w.fields))
	}
}

func (w *world) request(action v1alpha1.RolloutAction) {
	w.ro.Spec.Request = &v1alpha1.RolloutRequest{Action: action, Token: w.ro.Status.RequestToken}
}

func (w *world) app(id workload.AppID) *workload.App {
	return (&input{Facts: Facts{Apps: w.apps}}).app(string(id))
}

func (w *world) tasks() (all []*workload.Task) {
	for _, app := range w.apps {
		for i := range app.Tasks {
			all = append(all, &app.Tasks[i])
		}
	}
	return all
}

func (w *world) facts() Facts {
	facts := Facts{Now: w.now, Group: "/web", Apps: w.apps, Balancers: w.balancers, Definitions: map[workload.AppID][]byte{}}
	if w.service != nil {
		facts.Services = []v1alpha1.LoadBalancerService{*w.service}
	}
	for _, app := range w.apps {
		facts.Definitions[app.ID] = []byte(definition(0))
		if w.stored != nil {
			facts.Definitions[app.ID] = w.stored[app.ID]
		}
	}
	facts.Inputs, facts.Hosts = w.inputs, w.hosts
	return facts
}

func (w *world) next() *Plan {
	if w.plain {
		return w.nextMove()
	}
	return Next(&w.ro, w.facts(), w.opts)
}

// step carries out one plan, as far as effects allows: the status, the services, and each write.
func (w *world) step(effects int) *Plan {
	w.t.Helper()
	plan := w.next()
	w.serial++
	w.ro.Status, w.ro.ResourceVersion = plan.Status, strconv.Itoa(w.serial)
	if effects > 1 && plan.Traffic != nil && w.service != nil {
		before := w.serving()
		w.editService(func(spec *v1alpha1.LoadBalancerServiceSpec) { plan.Traffic.Apply(w.service.Name, spec) })
		if after := w.serving(); after < min(before, w.promise()) {
			w.t.Fatalf("a drain took the serving tasks from %d to %d, and %d were promised", before, after, w.promise())
		}
	}
	if w.beforeWrites != nil {
		w.beforeWrites(plan.Writes)
	}
	for _, write := range plan.Writes[:min(len(plan.Writes), max(effects-2, 0))] {
		w.write(write)
	}
	if effects == allEffects && !w.answersLost {
		plan.Succeeded()
	}
	return plan
}

func (w *world) promise() int {
	if w.outage {
		return 0
	}
	switch wanted := int(w.ro.Status.Wanted); w.ro.Spec.Method {
	case v1alpha1.MethodBrutal, v1alpha1.MethodDownThenUp, v1alpha1.MethodDown:
		return 0
	case v1alpha1.MethodCrossover:
		return (wanted*percent(w.ro.Spec.MarginPercent) + 99) / 100
	default:
		return wanted
	}
}

func healthy(t *workload.Task) bool {
	return t.State == "TASK_RUNNING" && t.Health() == workload.Healthy
}

// serving counts the healthy tasks that are not drained, and that the first device last had up.
func (w *world) serving() (n int) {
	report := w.service.Status.Device("a")
	for _, t := range w.tasks() {
		if w.member(t.ID) && report != nil && healthy(t) && !w.dying[t.ID] && !w.drained(t.ID) &&
			!slices.ContainsFunc(report.Members, func(m v1alpha1.MemberStatus) bool { return m.TaskID == t.ID }) {
			n++
		}
	}
	return n
}

func (w *world) member(taskID string) bool {
	return slices.ContainsFunc(w.service.Spec.MemberSets, func(set v1alpha1.MemberSet) bool {
		return slices.ContainsFunc(set.Members, func(m v1alpha1.Member) bool { return m.TaskID == taskID })
	})
}

func (w *world) echoed(taskID string) bool {
	return slices.ContainsFunc(w.service.Status.Device("a").Members, func(m v1alpha1.MemberStatus) bool {
		return m.TaskID == taskID && slices.ContainsFunc(w.service.Spec.Drain, func(d v1alpha1.Drain) bool { return slices.Contains(m.DrainTokens, d.Token) })
	})
}

func (w *world) drained(taskID string) bool {
	return slices.ContainsFunc(w.service.Spec.Drain, func(d v1alpha1.Drain) bool { return d.TaskID == taskID })
}

func (w *world) write(write Write) {
	w.t.Helper()
	app := w.app(write.App)
	switch write.Verb {
	case Create:
		created, err := workload.DecodeApp(write.Definition)
		if err != nil || app != nil {
			w.t.Fatalf("%s: the app exists or is unreadable: %v", write, err)
		}
		app, w.apps = created, append(w.apps, created)
	case Update:
		w.update(app, write)
	case Scale:
		// From 1.8 Marathon gives up running tasks before waiting instances.
		app.Instances = write.To
		if write.To < write.From && len(app.Tasks) > 0 {
			w.t.Fatalf("%s leaves Marathon to choose among %d tasks", write, len(app.Tasks))
		}
	case Delete:
		if len(app.Tasks) > 0 || len(w.apps) == 1 {
			w.t.Fatalf("%s, which has %d tasks and is one of %d apps", write, len(app.Tasks), len(w.apps))
		}
		w.apps = slices.DeleteFunc(w.apps, func(other *workload.App) bool { return other == app })
	case Kill:
		for _, id := range write.Tasks {
			w.checkKill(app, id, write.Why)
			w.dying[id], w.killed = true, append(w.killed, id)
		}
		app.Instances = max(app.Instances-len(write.Tasks), 0) // The runner never asks for less.
	}
	w.serial++
	app.Version = strconv.Itoa(w.serial)
	if w.stored != nil {
		app.Deployments = nil // The write has cancelled them.
		w.stampVersion(app, write.Definition)
	}
}

func (w *world) checkKill(app *workload.App, id, why string) {
	w.t.Helper()
	i := slices.IndexFunc(app.Tasks, func(t workload.Task) bool { return t.ID == id })
	switch {
	case i < 0 || w.dying[id]:
		w.t.Fatalf("%s is killed twice", id)
	case w.service == nil || w.ro.Spec.Drain.Method == v1alpha1.DrainByNone:
		return
	case !w.drained(id) || w.member(id) && !w.echoed(id):
		w.t.Fatalf("%s is killed before the device has drained it", id)
	case healthy(&app.Tasks[i]) && w.serving() < w.promise() && !w.madeRoom(id):
		w.t.Fatalf("%s is killed with %d serving and %d promised", id, w.serving(), w.promise())
	}
	cut := slices.ContainsFunc(w.ro.Status.Cuts, func(c v1alpha1.Cut) bool { return c.TaskID == id })
	// The status keeps only the latest cuts. The audit log gets the reason for every kill.
	cut = cut || len(w.ro.Status.Cuts) == maxCuts && strings.Contains(why, "the drain timeout")
	for _, m := range w.service.Status.Device("a").Members {
		if idle := m.Connections != nil && *m.Connections == 0; m.TaskID == id && !idle && !cut && w.ro.Spec.Drain.Method == "" {
			w.t.Fatalf("%s is killed while not known to be idle, and no cut is recorded", id)
		}
	}
}

// madeRoom reports whether a task that did not serve goes because an upgrade strategy leaves no other room.
func (w *world) madeRoom(id string) bool {
	return strings.Contains(w.fields, "upgradeStrategy") &&
		slices.ContainsFunc(w.ro.Status.Draining, func(d v1alpha1.DrainingTask) bool { return d.TaskID == id && d.WasDown })
}

// runMarathon ends the dying tasks, starts the staging ones and launches those that are missing.
func (w *world) runMarathon() {
	for _, app := range w.apps {
		app.Tasks = slices.DeleteFunc(app.Tasks, func(t workload.Task) bool { return w.dying[t.ID] })
		for i := range app.Tasks {
			if t := &app.Tasks[i]; t.State == "TASK_STAGING" && !w.stuck {
				t.State, t.StartedAt, t.HealthCheckResults = "TASK_RUNNING", w.now.Format(time.RFC3339), []workload.HealthResult{{Alive: new(true)}}
			}
		}
		surge, version := 0, w.now.Format(time.RFC3339)
		if w.stored != nil {
			surge, version = w.restart(app), app.Version
		}
		for len(app.Tasks) < app.Instances+surge && !w.full && (w.held == nil || w.held.Name != string(app.ID)) {
			w.serial++
			host := "agent"
			if len(w.landings) > 0 {
				host, w.landings = w.landings[0], w.landings[1:]
			}
			app.Tasks = append(app.Tasks, workload.Task{
				ID: fmt.Sprintf("t%05d", w.serial), State: "TASK_STAGING", Host: host, HostAddr: netip.MustParseAddr("10.0.0.1"), Ports: []int{w.serial},
				Version: version,
			})
		}
	}
}

func (w *world) editService(change func(*v1alpha1.LoadBalancerServiceSpec)) {
	before := w.service.Spec.DeepCopy()
	if change(&w.service.Spec); !equality.Semantic.DeepEqual(before, &w.service.Spec) {
		w.service.Generation++
	}
}

func (w *world) runAppReconciler() {
	wants := labels.ServicesFrom(w.apps, workload.AppID(w.ro.Status.SettingsFrom), w.opts.Labels)
	if len(wants) == 0 {
		return
	}
	want := wants[0]
	for i, set := range want.MemberSets {
		if w.held != nil && w.held.Name == set.Name {
			want.MemberSets[i].Members = w.held.Members
		}
	}
	if w.service == nil {
		w.service = &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Name: want.Name}}
	}
	w.editService(func(spec *v1alpha1.LoadBalancerServiceSpec) {
		for _, old := range spec.MemberSets {
			if i := slices.IndexFunc(want.MemberSets, func(set v1alpha1.MemberSet) bool { return set.Name == old.Name }); i >= 0 {
				want.MemberSets[i].Weight = old.Weight
			}
		}
		spec.Source, spec.Generated, spec.MemberSets = &v1alpha1.Source{Group: want.Group}, want.Settings, want.MemberSets
		spec.Drain = slices.DeleteFunc(spec.Drain, func(d v1alpha1.Drain) bool {
			return !slices.ContainsFunc(w.tasks(), func(t *workload.Task) bool { return t.ID == d.TaskID })
		})
	})
}

func (w *world) runDevices() {
	for _, lb := range w.balancers {
		if w.service == nil || lb.Spec.Paused || !lb.Status.Reachable {
			continue
		}
		report := v1alpha1.DeviceStatus{
			Name: lb.Name, AppliedGeneration: w.service.Generation, Reason: v1alpha1.ReasonApplied, Placement: &v1alpha1.Placement{IApp: w.iApp},
		}
		if status, upcoming := &w.service.Status, w.service.Spec.Upcoming; upcoming != nil && status.Verdict(lb.Name, upcoming.Token) == nil {
			status.Verdicts = append(status.Verdicts, v1alpha1.Verdict{Device: lb.Name, Token: upcoming.Token, Refusal: w.refusal})
		}
		for _, set := range w.service.Spec.MemberSets {
			for _, m := range set.Members {
				status := v1alpha1.MemberStatus{TaskID: m.TaskID, State: v1alpha1.MemberDown}
				for _, drain := range w.service.Spec.Drain {
					if drain.TaskID == m.TaskID {
						if status.State, status.DrainTokens = v1alpha1.MemberOffline, []string{drain.Token}; !w.uncounted {
							status.Connections = new(w.busy[m.TaskID])
						}
					}
				}
				if report.Total++; status.DrainTokens != nil || w.down[m.TaskID] || w.down[lb.Name+m.TaskID] {
					report.Members = append(report.Members, status)
				} else {
					report.Up++
				}
			}
		}
		devices := &w.service.Status.Devices
		*devices = append(slices.DeleteFunc(*devices, func(d v1alpha1.DeviceStatus) bool { return d.Name == lb.Name }), report)
	}
}

const allEffects = 100

// round lets every loop run once, and a second pass.
func (w *world) round() *Plan {
	w.t.Helper()
	w.now = w.now.Add(time.Second)
	w.runMarathon()
	w.runAppReconciler()
	w.runDevices()
	return w.step(allEffects)
}

func (w *world) rounds(n int) {
	w.t.Helper()
	for range n {
		w.round()
	}
}

func (w *world) until(phases ...v1alpha1.RolloutPhase) {
	w.t.Helper()
	for range 1000 {
		if w.round(); slices.Contains(phases, w.ro.Status.Phase) {
			return
		}
	}
	w.t.Fatalf("never %v, but %s: %+v", phases, w.ro.Status.Phase, w.ready())
}

func (w *world) finish() {
	w.t.Helper()
	w.until(v1alpha1.PhaseComplete)
}

func (w *world) ready() metav1.Condition {
	return *meta.FindStatusCondition(w.ro.Status.Conditions, v1alpha1.ConditionReady)
}

func (w *world) expect(phase v1alpha1.RolloutPhase, reason, message string) {
	w.t.Helper()
	if ready := w.ready(); w.ro.Status.Phase != phase || ready.Reason != reason || !strings.Contains(ready.Message, message) {
		w.t.Fatalf("got %s, %s: %s\nwant %s, %s: …%s…", w.ro.Status.Phase, ready.Reason, ready.Message, phase, reason, message)
	}
}

func (w *world) expectOnly(id string, tasks int) {
	w.t.Helper()
	if app := w.apps[0]; len(w.apps) != 1 || string(app.ID) != id || app.Instances != tasks || len(app.Tasks) != tasks {
		w.t.Fatalf("want only %s with %d tasks, got %+v", id, tasks, w.ro.Status.Versions)
	}
}

func (w *world) expectCounts(drained, killed int) {
	w.t.Helper()
	if len(w.service.Spec.Drain) != drained || len(w.killed) != killed {
		w.t.Fatalf("%d drained and %d killed, want %d and %d; %s", len(w.service.Spec.Drain), len(w.killed), drained, killed, w.ready().Message)
	}
}

// occupy gives every present task a connection that does not end.
func (w *world) occupy() {
	for _, t := range w.tasks() {
		w.busy[t.ID] = 2
	}
}

func duration(d time.Duration) *metav1.Duration { return &metav1.Duration{Duration: d} }
