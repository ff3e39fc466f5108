package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func (f *fixture) loseDevice(reason string) {
	f.Balancers[0].Status.Reachable = false
	f.Balancers[0].Status.Conditions[0] = metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason}
	for i := range f.Services {
		f.Services[i].Status.Devices[0].Reason = v1alpha1.ReasonUnreachable
	}
}

func (f *fixture) loseMarathon() {
	f.Balancers[0].Status.Conditions[1].Status, f.Balancers[0].Status.Conditions[1].Reason = metav1.ConditionFalse, "Unreachable"
}

func TestEachProblemHasItsCommand(t *testing.T) {
	down := func(n int) (members []v1alpha1.MemberStatus) {
		for i := range n {
			members = append(members, v1alpha1.MemberStatus{Member: fmt.Sprintf("10.0.0.%d:31000", i+1), State: v1alpha1.MemberDown})
		}
		return members
	}
	for name, c := range map[string]struct {
		cause func(*fixture)
		want  []string
	}{
		"nothing":       {func(*fixture) {}, []string{"All is well"}},
		"label":         {func(f *fixture) { f.mislabel("F5_0_BALANSE", "x") }, []string{"runbook#pacerservicenotready", "Rename the label to F5_0_BALANCE", "8080/v2/apps/shop/web"}},
		"value":         {func(f *fixture) { f.mislabel("F5_0_PORT", "eighty") }, []string{"read -r VALUE", `.["F5_0_PORT"] = env.VALUE`}},
		"device":        {func(f *fixture) { f.loseDevice(v1alpha1.ReasonUnreachable) }, []string{"1 thing to look at", "#pacerdevicedown", "https://bigip-a.example.com/mgmt"}},
		"silent member": {func(f *fixture) { f.loseDevice(v1alpha1.ReasonSilent) }, []string{"#pacerfleetmembersilent", "pacer forget bigip-a --namespace edge"}},
		"marathon":      {(*fixture).loseMarathon, []string{"Marathon's data is stale.", "#pacermarathondatastale", "8080/ping"}},
		"store":         {func(f *fixture) { f.health.lostAt = time.Now() }, []string{"The store does not answer.", "All was well at the last look"}},
		"pause":         {func(f *fixture) { f.Services[0].Spec.Paused = true }, []string{"pacer resume shop-web --namespace edge"}},
		"disabled":      {func(f *fixture) { f.Services[0].Status.Devices[0].Disabled = true }, []string{"pacer service enable shop-web"}},
		"hold": {func(f *fixture) { f.Balancers[0].Status.Holds = []v1alpha1.Hold{{Source: v1alpha1.HoldMarathon}} },
			[]string{"#pacerremovalsheld", "pacer release --dry-run", "pacer release --namespace"}},
		"drain": {func(f *fixture) {
			f.Services[0].Spec.Drain = []v1alpha1.Drain{{Token: "t", Member: "10.0.0.1:31000", RequestedBy: v1alpha1.RequestedByOperator}}
		}, []string{"pacer member enable shop-web 10.0.0.1:31000"}},
		"outage": {func(f *fixture) {
			f.Services[0].Status.Devices[0].Up, f.Services[0].Status.Devices[0].Members = 0, down(3)
		},
			[]string{"#pacerservicenomemberup", "nc -vz -w 5 10.0.0.1 31000"}},
		"stall": {func(f *fixture) { f.addRollout("/shop/web", v1alpha1.PhaseStalled, v1alpha1.ReasonDeadlineExceeded) },
			[]string{"#pacerrolloutstalled", "pacer rollout abort shop-web", "pacer rollout retry shop-web"}},
		"canary": {func(f *fixture) { f.addRollout("/shop/web", v1alpha1.PhasePaused, v1alpha1.ReasonAwaitingPromotion) },
			[]string{"pacer rollout promote shop-web"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture("/shop/web", "/shop/api")
			c.cause(f)
			has(t, f.text(t, "/"), c.want...)
			for _, path := range []string{"/", "/services/shop-web"} {
				for _, card := range strings.Split(f.text(t, path), "<article")[1:] {
					has(t, card, "<pre>", "</article>")
				}
			}
		})
	}
}

func TestSearch(t *testing.T) {
	f := newFixture("/shop/web", "/shop/api", "/blog")
	f.Services[2].Spec.Generated.Routes = []v1alpha1.Route{{Host: "blog.example.com", Path: "/posts"}}
	f.settle()
	now := &snapshot{Estate: f.Estate}
	now.Services = byName(f.Services)
	v := now.seenBy(&f.site, everything)
	for query, want := range map[string]string{
		"": "blog shop-api shop-web", "SHOP": "shop-api shop-web", "/shop/web": "shop-web", "192.0.2.2:80": "shop-api", "10.0.1.3:31000": "shop-api",
		"agent-2-": "blog", "blog.example": "blog", "https://blog.example.com/posts/7?x=1": "blog", "shop-web.1": "shop-web", "%zz": "",
	} {
		var names []string
		for _, svc := range v.search(query) {
			names = append(names, svc.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
	f.apps["/new"] = &workload.App{ID: "/new", Labels: map[string]string{"F5_PARTITION": "Mesos"}}
	has(t, f.text(t, "/?q=new"), "App with no service", `F5_PARTITION is "Mesos"`)
}

func TestAServiceFromLabelsToMembers(t *testing.T) {
	f := newFixture("/shop/web")
	f.entries = []journal.Entry{{What: "the older change"}, {What: "the newer change", Who: "token:ci"}}
	report := &f.Services[0].Status.Devices[0]
	report.Up, report.Members = 2, []v1alpha1.MemberStatus{{Member: "10.0.0.3:31000", State: v1alpha1.MemberDown}}
	has(t, f.text(t, "/services/shop-web"), "Labels", "F5_PARTITION=<b>mesos", "Tasks", "Settings", "Devices", "2 of 3 members up",
		`id="members"`, "10.0.0.3:31000", ">Down<", "10.0.0.1:31000", ">Up<", "the newer change", "token:ci", "the older change")

	report.Up, report.Total = 100, 300 // The list of those that are down is cut short.
	lacks(t, f.text(t, "/services/shop-web"), ">Up<")
	report.Up, report.Total = 2, 3
	f.loseDevice(v1alpha1.ReasonUnreachable)
	lacks(t, f.text(t, "/services/shop-web"), ">Up<")
}

func TestARolloutAsItHappens(t *testing.T) {
	f := newFixture("/shop/web")
	ro := f.addRollout("/shop/web", v1alpha1.PhaseProgressing, v1alpha1.ReasonProgressing)
	ro.Spec.Method, ro.Status.Step = v1alpha1.MethodCanary, 1
	ro.Status.Versions = []v1alpha1.VersionStatus{{App: "/shop/web", Tasks: 4, Happy: 3, Draining: 1}, {App: "/shop/web-b", Tasks: 1, Happy: 1, Weight: new(int32(10))}}
	canary := v1alpha1.MemberSet{Name: "/shop/web-b", Weight: new(int32(10)), Members: []v1alpha1.Member{{Address: "10.0.9.9", Port: 31000}}}
	f.Services[0].Spec.MemberSets = append(f.Services[0].Spec.MemberSets, canary)
	ro.Status.Draining = []v1alpha1.DrainingTask{{TaskID: "idle", Connections: new(int64(0))}, {TaskID: "uncounted"}}
	ro.Status.Canary = &v1alpha1.CanaryStatus{Judgement: v1alpha1.Judgement{Verdict: v1alpha1.CanaryInconclusive}, Services: []v1alpha1.ServiceAnalysis{
		{Total: &v1alpha1.Comparison{Canary: v1alpha1.RequestCounts{Requests: 40, ServerErrors: 3}}},
	}}
	text := f.text(t, "/rollouts/shop-web")
	has(t, text, `aria-current="step"><strong>50%`, "90%</strong> /shop/web<", "10%</strong> /shop/web-b", "Inconclusive", "7.5%", "idle", ">0<", "uncounted", "unknown")
	lacks(t, text, "env-secret")
}

func TestShares(t *testing.T) {
	weight := func(w int32) *int32 { return &w }
	for want, got := range map[string]bar{
		"75% 25%":     shares([]source{{up: 3}, {up: 1}}, nil),
		"90% 10%":     shares([]source{{up: 1}, {up: 9, weight: weight(10)}}, nil),
		"100% 0%":     shares([]source{{up: 1, weight: weight(60)}, {weight: weight(40)}}, nil),
		"40% 40% 20%": shares([]source{{up: 1}, {up: 1}, {up: 9, kubernetes: true}}, &v1alpha1.SplitStatus{Percent: 20}),
		"100% <1%":    shares([]source{{up: 999}, {up: 1}}, nil),
		"":            shares([]source{{}, {}}, nil),
	} {
		var texts []string
		for _, p := range got {
			texts = append(texts, p.Percent())
		}
		if strings.Join(texts, " ") != want {
			t.Errorf("got %v, want %s", texts, want)
		}
	}
}

func TestTextStaysTextAndSecretsStayOut(t *testing.T) {
	const markup = "<img src=x>\u202e"
	f := newFixture("/shop/web")
	f.apps["/shop/web"].Labels["HAPROXY_0_AUTH"] = "realm:user:label-secret"
	f.apps["/shop/web"].Labels["HAPROXY_0_BACKEND_HEAD"] = "label-secret"
	f.apps["/shop/web"].Labels["DATABASE_PASSWORD"] = "label-secret"
	f.mislabel("F5_0_MODE", markup)
	f.Services[0].Status.Devices[0].Warnings = []string{markup + " $6$salt$hashsecret"}
	f.entries = []journal.Entry{{What: markup, Who: markup}}
	f.settle()
	for _, path := range []string{"/", "/services/shop-web", "/?q=" + url.QueryEscape(`">`+markup)} {
		body := f.serve(get(path)).Body.String()
		has(t, body, `&lt;img src=x&gt;\u202e`)
		lacks(t, body, "<img src=x", "\u202e", "label-secret", "hashsecret", "DATABASE_PASSWORD")
	}
}

func largeFixture(size int) *fixture {
	var ids []string
	for i := range size {
		ids = append(ids, fmt.Sprintf("/team%d/app%d", i%50, i))
	}
	f := newFixture(ids...)
	for i := size / 2; i < size; i++ {
		f.Services[i].Status.Devices[0].Reason = v1alpha1.ReasonRefused
	}
	f.settle()
	return f
}

func TestALargeEstateMakesASmallPage(t *testing.T) {
	f := largeFixture(2000)
	text := f.text(t, "/")
	has(t, text, "1000 things to look at", "and 992 more", "1–50 of 2000", "Refused")
	if lacks(t, text, ">Ready<"); len(text) > 60<<10 {
		t.Errorf("the page has %d bytes", len(text))
	}
	has(t, f.text(t, "/?page=99999999999"), "1951–2000 of 2000", ">Ready<")
	has(t, f.text(t, "/?page=-1"), "1–50 of 2000")
}

func TestAnUnchangedPageIsNotSentAgain(t *testing.T) {
	f := newFixture("/shop/web")
	f.settle()
	again := get("/")
	again.Header.Set("If-None-Match", f.serve(get("/")).Header().Get("ETag"))
	codes := []int{f.serve(again).Code}
	f.loseMarathon()
	if codes = append(codes, f.serve(again).Code); !slices.Equal(codes, []int{http.StatusNotModified, http.StatusOK}) {
		t.Errorf("got %v", codes)
	}
}

// BenchmarkTenThousandServices times a view from a new snapshot, which all its viewers then share.
func BenchmarkTenThousandServices(b *testing.B) {
	f := largeFixture(10_000)
	for name, path := range map[string]string{"estate": "/", "search": "/?q=agent-77-", "service": "/services/team7-app7"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if code := f.serve(get(path)).Code; code != http.StatusOK {
					b.Fatal(code)
				}
			}
		})
	}
}
