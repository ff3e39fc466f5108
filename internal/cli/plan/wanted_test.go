package plan

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// running returns the input of a pacer that has stored /web with four tasks and TLS.
func running(t *testing.T) (*Input, *workload.App, *v1alpha1.LoadBalancerServiceSpec) {
	t.Helper()
	app := &workload.App{ID: "/web", Ports: []int{80}, Labels: map[string]string{
		"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "192.0.2.1", "F5_0_SSL_PROFILE": "Common/clientssl",
	}}
	for i := range 4 {
		app.Tasks = append(app.Tasks, workload.Task{ID: fmt.Sprint("web.", i), Host: "198.51.100.1", Ports: []int{31000 + i}})
	}
	in := &Input{Framework: "ours", Labels: labels.Options{Partitions: []string{"mesos"}}, Threshold: holds.Default}
	in.Apps = []*workload.App{app}
	marathon.NewResolver(marathon.ResolverOptions{}).Resolve(t.Context(), app)
	in.Stored.Services = []v1alpha1.LoadBalancerService{*want(in).objects[labels.ObjectName("/web", 0)]}
	return in, app, &in.Stored.Services[0].Spec
}

func TestWanted(t *testing.T) {
	type outcome struct {
		Members           int
		TLS, Absent, Held bool
	}
	type spec = v1alpha1.LoadBalancerServiceSpec
	for name, tc := range map[string]struct {
		change func(*Input, *workload.App, *spec)
		want   outcome
	}{
		"one task vanished":    {func(_ *Input, a *workload.App, _ *spec) { a.Tasks = a.Tasks[1:] }, outcome{Members: 3, TLS: true}},
		"most tasks vanished":  {func(_ *Input, a *workload.App, _ *spec) { a.Tasks = a.Tasks[3:] }, outcome{Members: 1, TLS: true, Held: true}},
		"a definition":         {func(_ *Input, a *workload.App, _ *spec) { a.Tasks = nil }, outcome{Members: 4, TLS: true}},
		"a bad label":          {func(_ *Input, a *workload.App, _ *spec) { a.Labels["F5_0_PORT"] = "abc" }, outcome{Members: 4, TLS: true}},
		"a bad TLS label":      {func(_ *Input, a *workload.App, _ *spec) { a.Labels["F5_0_SSL_PROFILE"] = "x" }, outcome{Members: 4, TLS: true}},
		"no labels any more":   {func(_ *Input, a *workload.App, _ *spec) { a.Labels = map[string]string{} }, outcome{Members: 4, TLS: true, Absent: true}},
		"the app vanished":     {func(in *Input, _ *workload.App, _ *spec) { in.Apps = nil }, outcome{Members: 4, TLS: true, Absent: true, Held: true}},
		"declared, and no app": {func(in *Input, _ *workload.App, s *spec) { in.Apps, s.Declared = nil, s.Generated }, outcome{TLS: true, Held: true}},
		"another app has the ports of the tasks that vanished": {func(in *Input, a *workload.App, _ *spec) {
			heir := *a
			heir.ID, heir.Tasks = "/heir", slices.Clone(a.Tasks[:3])
			for i := range heir.Tasks {
				heir.Tasks[i].ID = fmt.Sprint("heir.", i)
			}
			in.Apps, a.Tasks = append(in.Apps, &heir), a.Tasks[3:]
		}, outcome{Members: 1, TLS: true}},
		"hand-written, on an app with no labels": {func(_ *Input, a *workload.App, s *spec) {
			a.Labels = map[string]string{}
			*s = spec{Declared: &v1alpha1.Settings{MembersFrom: &v1alpha1.MembersFrom{App: "/web"}}}
		}, outcome{Members: 4}},
	} {
		t.Run(name, func(t *testing.T) {
			in, app, stored := running(t)
			tc.change(in, app, stored)
			w := want(in)
			after := w.objects[labels.ObjectName("/web", 0)].Spec
			got := outcome{Members: len(after.MemberSets[0].Members), Absent: after.State == v1alpha1.StateAbsent, Held: len(w.held()) > 0}
			if s := after.Settings(); s != nil && s.Listener != nil {
				got.TLS = s.Listener.TLS != nil
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOnlyThisMarathonsOrphansAreRetired(t *testing.T) {
	const guessed = v1alpha1.OriginGuessedPrefix + "1"
	for _, tc := range []struct {
		framework, origin string
		retired           bool
	}{
		{"ours", "ours", true}, {"ours", "theirs", false}, {"", "theirs", true}, {"", v1alpha1.OriginDeclared, false},
		{guessed, guessed, false}, {"", guessed, false},
	} {
		w := want(&Input{Framework: tc.framework})
		w.noteOrphans("bigip", []v1alpha1.Orphan{{Service: "old", Origin: tc.origin, Group: "/old"}})
		w.retireOrphans()
		if retired := w.objects["old"] != nil; retired != tc.retired {
			t.Errorf("%+v: retired is %v", tc, retired)
		}
	}
}

func TestANewStoreKeepsTheOrphanOfARunningApp(t *testing.T) {
	orphans := []v1alpha1.Orphan{{Service: "runs", Origin: "ours", Group: "/runs"}, {Service: "gone", Origin: "ours", Group: "/gone"}}
	lb := v1alpha1.LoadBalancer{}
	lb.Name, lb.Status.Orphans = "bigip", orphans
	lb.Status.Inherited = []v1alpha1.InheritedService{{Service: "gone"}, {Service: "runs"}}
	in := &Input{Framework: "ours"}
	in.Stored.Balancers = []v1alpha1.LoadBalancer{lb}
	readFile(t, in, `{"id": "/runs"}`)
	w := want(in)
	w.noteOrphans("bigip", orphans)
	w.retireOrphans()
	if w.objects["runs"] != nil || w.objects["gone"] == nil {
		t.Errorf("retired %v, want only the service whose app is gone", w.objects)
	}
}

func TestAMarathonWithNoIDGoesByItsURLs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path != "/v2/apps" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, `{"apps":[]}`)
	}))
	defer server.Close()
	client, err := marathon.NewClient(marathon.Config{URLs: []string{server.URL}})
	if err != nil {
		t.Fatal(err)
	}
	in := &Input{}
	if err := in.ReadApps(t.Context(), find.AppSource{Marathon: client, Notes: terminal.New(io.Discard)}); err != nil {
		t.Fatal(err)
	}
	w := want(in)
	w.noteOrphans("bigip", []v1alpha1.Orphan{{Service: "old", Origin: "theirs", Group: "/old"}})
	w.retireOrphans()
	if in.Framework != marathon.GuessID(client.Endpoints()) || len(w.objects) > 0 {
		t.Errorf("as %q it retires %v", in.Framework, w.objects)
	}
}

func TestAppFilesBelongToTheStoresMarathon(t *testing.T) {
	in, _, _ := running(t)
	in.Framework = ""
	if readFile(t, in, "[]"); in.Framework != "ours" {
		t.Errorf("the framework id is %q, so another Marathon's services would be shown as deleted", in.Framework)
	}
}

func readFile(t *testing.T, in *Input, text string) (notes string) {
	t.Helper()
	var out strings.Builder
	if err := in.ReadApps(t.Context(), find.AppSource{Path: "-", Stdin: strings.NewReader(text), Notes: terminal.New(&out)}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAnUnknownFieldIsWarnedOf(t *testing.T) {
	if notes := readFile(t, &Input{}, `{"id": "/web", "lables": {}}`); !strings.Contains(notes, `warning: standard input:1: "lables"`) {
		t.Errorf("the notes are %q", notes)
	}
}

// The operator takes no listing then either, and a guessed id would show every service as another Marathon's.
func TestAMarathonThatFailsToSayWhoItIsIsNotPlanned(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/apps" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, `{"apps":[]}`)
	}))
	defer server.Close()
	client, err := marathon.NewClient(marathon.Config{URLs: []string{server.URL}})
	if err == nil {
		err = new(Input).ReadApps(t.Context(), find.AppSource{Marathon: client})
	}
	if err == nil || !strings.Contains(err.Error(), "500") {
		t.Errorf("got %v", err)
	}
}
