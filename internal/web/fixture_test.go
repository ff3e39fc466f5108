package web

import (
	"context"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// fixture is an estate with one BIG-IP, in which all is well until a test says otherwise.
type fixture struct {
	snapshot
	site    site
	apps    map[string]*workload.App
	entries []journal.Entry
	door    *door
}

func newFixture(ids ...string) *fixture {
	f := &fixture{apps: map[string]*workload.App{}}
	f.site = site{
		runbook: "https://docs.example.com/runbook", labels: labels.Options{Partitions: []string{"mesos"}},
		pacerFlags: []string{"--namespace", "edge"}, apps: f, marathonURL: "http://marathon.example.com:8080",
		history: func(*service, ...client.Object) (journal.Report, error) {
			return journal.Report{Entries: f.entries}, nil
		},
	}
	f.Balancers = []v1alpha1.LoadBalancer{{ObjectMeta: metav1.ObjectMeta{Name: "bigip-a"}, Status: v1alpha1.LoadBalancerStatus{
		Driver: v1alpha1.DriverBigIP, Endpoint: "https://bigip-a.example.com", Partitions: []string{"mesos"}, Reachable: true,
		Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonVerified},
			{Type: v1alpha1.ConditionMarathonFresh, Status: metav1.ConditionTrue, Reason: "Fresh"},
		},
	}}}
	for i, id := range ids {
		address := fmt.Sprintf("192.0.2.%d", i%250+1)
		svc := service{ObjectMeta: metav1.ObjectMeta{Name: strings.ReplaceAll(id[1:], "/", "-"), Generation: 1}}
		svc.Spec.Source = &v1alpha1.Source{Group: id}
		svc.Spec.Generated = &v1alpha1.Settings{
			Name: svc.Name, BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}, Listener: &v1alpha1.Listener{Address: address, Port: 80},
		}
		set := v1alpha1.MemberSet{Name: id}
		for n := range 3 {
			set.Members = append(set.Members, v1alpha1.Member{
				Address: fmt.Sprintf("10.0.%d.%d", i%250, n+1), Port: 31000, TaskID: fmt.Sprint(svc.Name, ".", n), Host: fmt.Sprintf("agent-%d-%d", i, n),
			})
		}
		svc.Spec.MemberSets = []v1alpha1.MemberSet{set}
		svc.Status.Devices = []v1alpha1.DeviceStatus{{
			Name: "bigip-a", ObservedGeneration: 1, AppliedGeneration: 1, Reason: v1alpha1.ReasonApplied,
			Placement: &v1alpha1.Placement{Name: svc.Name}, Addresses: []string{address + ":80"}, Total: 3, Up: 3,
		}}
		f.Services = append(f.Services, svc)
		f.apps[id] = &workload.App{ID: workload.AppID(id), Ports: []int{10000}, Labels: map[string]string{"F5_PARTITION": "mesos"}}
	}
	return f
}

func (f *fixture) Apps() ([]*workload.App, bool) { return slices.Collect(maps.Values(f.apps)), true }

func (f *fixture) Group(key string) ([]*workload.App, bool) {
	return []*workload.App{f.apps[key]}, true
}

// mislabel gives the first app a label, and its service what the real reader says of that.
func (f *fixture) mislabel(name, value string) {
	app := f.apps[f.Services[0].Spec.Source.Group]
	app.Labels[name] = value
	f.Services[0].Status.Source = &v1alpha1.SourceStatus{Problems: labels.Services([]*workload.App{app}, f.site.labels)[0].Problems}
}

func (f *fixture) addRollout(id string, phase v1alpha1.RolloutPhase, reason string) *v1alpha1.Rollout {
	ro := v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: strings.ReplaceAll(id[1:], "/", "-")}}
	ro.Spec.App.Raw = fmt.Appendf(nil, `{"id": %q, "env": {"KEY": "env-secret"}}`, id)
	ro.Status = v1alpha1.RolloutStatus{
		App: id, Group: id, Phase: phase, Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Reason: reason, Message: "as it is"}},
		Stable: &v1alpha1.Revision{Name: "a", App: id, Definition: ro.Spec.App}, Target: &v1alpha1.Revision{Name: "b", App: id + "-b"},
	}
	f.Rollouts = append(f.Rollouts, ro)
	return &f.Rollouts[len(f.Rollouts)-1]
}

// settle derives what the controllers would.
func (f *fixture) settle() {
	for i := range f.Services {
		summary.Service(&f.Services[i], f.Balancers)
	}
}

func (f *fixture) serve(r *http.Request) *httptest.ResponseRecorder {
	now := &snapshot{Estate: f.Estate, health: f.health, at: time.Now()}
	now.Services = byName(f.Services)
	w := httptest.NewRecorder()
	newHandler(&f.site, func(context.Context) (*snapshot, error) { return now, nil }, f.door).ServeHTTP(w, r)
	return w
}

func get(path string) *http.Request {
	return httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil)
}

// text returns a view with its entities resolved.
func (f *fixture) text(t *testing.T, path string) string {
	t.Helper()
	f.settle()
	w := f.serve(get(path))
	if w.Code != http.StatusOK {
		t.Fatalf("%s: %d %s", path, w.Code, w.Body)
	}
	return html.UnescapeString(w.Body.String())
}

// has wants the parts in their order.
func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q shows in:\n%s", part, text)
		}
	}
}
