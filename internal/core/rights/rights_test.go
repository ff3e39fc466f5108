package rights

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var shop = Grant{Name: "ci", Role: Deployer, Prefixes: []string{"/shop"}}

func fromYAML[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func rollout(t *testing.T, spec string) *v1alpha1.Rollout {
	t.Helper()
	return &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "shop-web"}, Spec: fromYAML[v1alpha1.RolloutSpec](t, "{"+spec+"}")}
}

func labelled(labels string) string {
	return "app: {id: /shop/web, portDefinitions: [{port: 0}], labels: {" + labels + "}}"
}

func testSite(t *testing.T) *Site {
	t.Helper()
	site := &Site{SharedPorts: []int32{80, 443}, Services: fromYAML[[]v1alpha1.LoadBalancerService](t, `
- spec: {source: {group: /billing/api}, generated: {name: billing_api_443, bigip: {partition: p}, listener: {address: 192.0.2.10, port: 443}}}
- spec: {source: {group: /shopping}, generated: {name: shopping_9000, haproxy: {}, listener: {port: 9000}, routes: [{host: pay.example.com}]}}
- spec: {declared: {name: shop_web_8080, bigip: {partition: p}, listener: {address: 192.0.2.20, port: 80}}}
- spec: {source: {group: /shop/cart}, generated: {name: shop_cart_81, bigip: {partition: p}, listener: {address: 192.0.2.20, port: 81}}}
- spec: {source: {group: /shop/web}, generated: {name: shop_web_1, haproxy: {}, routes: [{host: pay.example.com, path: /shop, priority: 1}]}}
- spec: {source: {group: mixed}, memberSets: [{name: /shop/mixed}, {name: /billing/mixed}]}
- spec: {source: {group: ours}, memberSets: [{name: /shop/ours}]}
`)}
	waiting := rollout(t, `app: {id: /billing/next, labels: {HAPROXY_0_VHOST: next.example.com},
		container: {volumes: [{external: {name: ledger}}], portMappings: [{labels: {VIP_0: "/shop-admin:80", VIP_1: "shopping:80"}}]}}`)
	site.Rollouts = append(site.Rollouts, *waiting)
	return site
}

func wantRefusal(t *testing.T, what string, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || (err != nil && !strings.Contains(err.Error(), words)) {
		t.Errorf("%s: got %v, want a refusal with %q, or none for no words", what, err, words)
	}
}

func TestANewRollout(t *testing.T) {
	const drain = `app: {id: /shop/web}, drain: {method: HTTP, http: {drain: {url: "http://{host}:{port}/d"}, safeToKill: {url: "%s"}}}`
	site := testSite(t)
	for spec, words := range map[string]string{
		`app: {id: /shop}`:            "",
		`app: {id: shop/a/b}`:         "",
		`app: {id: /shopping}`:        `deploy "/shopping"`,
		`app: {id: /shop/../billing}`: `deploy "/billing"`,
		`app: {ID: /shop/web}`:        `deploy "/"`,
		`app: {id: /shop/Web}`:        "cannot be checked",
		`app: {id: /shop/mixed}`:      `group "mixed"`,
		`app: {id: /shop/ours}`:       "",

		`app: {id: /shop/web, Labels: {PACER_GROUP: /billing/api}}`:                           "letter case",
		`app: {id: /shop/web, portDefinitions: [{port: 9000}], portdefinitions: [{port: 1}]}`: "letter case",
		`app: {id: /shop/web, labels: {OWNER: null}}`:                                         "",

		labelled(`PACER_GROUP: /billing/api`):        "PACER_GROUP",
		labelled(`PACER_0_NAME: billing_api`):        "PACER_0_NAME",
		labelled(`HAPROXY_DEPLOYMENT_GROUP: mixed`):  "HAPROXY_DEPLOYMENT_GROUP",
		labelled(`haproxy_deployment_grop: mixed`):   "haproxy_deployment_grop",
		labelled(`HAPROXY_APP_ID: /billing/api`):     "HAPROXY_APP_ID",
		labelled(`F5_0_IAPP_TEMPLATE: /Common/http`): "iApp",

		labelled(`F5_0_BIND_ADDR: 192.0.2.99, F5_0_PORT: "443"`):          "",
		labelled(`F5_0_BIND_ADDR: 192.0.2.10, F5_0_PORT: "443"`):          "port 443",
		labelled(`F5_0_BIND_ADDR: "192.0.2.10%0", F5_0_PORT: "443"`):      "port 443",
		labelled(`F5_0_BIND_ADDR: "::ffff:192.0.2.10", F5_0_PORT: "443"`): "port 443",
		labelled(`F5_3_BIND_ADDR: 192.0.2.10, F5_3_PORT: "443"`):          "port 443",
		labelled(`F5_0_BIND_ADDR: 192.0.2.10, F5_0_PORT: "80"`):           "address of another",
		labelled(`F5_0_BIND_ADDR: 192.0.2.10`):                            "address of another",
		labelled(`F5_0_BIND_ADDR: 192.0.2.20, F5_0_PORT: "82"`):           "",
		labelled(`F5_0_BIND_ADDR: 192.0.2.20, F5_0_PORT: "80"`):           "port 80",
		labelled(`F5_0_BIND_ADDR: 0.0.0.0, F5_0_PORT: "7"`):               "wildcard",
		labelled(`F5_0_PORT: "8080"`):                                     "name shop_web_8080",

		labelled(`HAPROXY_0_PORT: "9001"`):                                                        "",
		labelled(`HAPROXY_0_PORT: "9000"`):                                                        "port 9000",
		labelled(`HAPROXY_0_PORT: "9000", HAPROXY_0_ENABLED: "false"`):                            "",
		labelled(`HAPROXY_0_PORT: "9000", HAPROXY_0_BIND_ADDR: 192.0.2.1`):                        "port 9000",
		`app: {id: /shop/web, portDefinitions: [{port: 9000}], labels: {HAPROXY_GROUP: a}}`:       "port 9000",
		`app: {id: /shop/web, portDefinitions: [{port: 9000}]}`:                                   "",
		labelled(`HAPROXY_0_PORT: "80"`):                                                          "shared port",
		labelled(`HAPROXY_0_PORT: "80", HAPROXY_0_VHOST: a.example.com`):                          "",
		labelled(`HAPROXY_0_PORT: "80", HAPROXY_0_VHOST: a.test, HAPROXY_0_BIND_ADDR: 192.0.2.1`): "shared port",
		labelled(`HAPROXY_0_VHOST: "a.example.com,PAY.example.com"`):                              "host pay.example.com",
		labelled(`HAPROXY_0_VHOST: pay.example.com, HAPROXY_0_PATH: /login`):                      "host pay.example.com",
		labelled(`HAPROXY_0_VHOST: pay.example.com, HAPROXY_0_PATH: /shop`):                       "",
		labelled(`HAPROXY_0_VHOST: "*.example.com"`):                                              "host *.example.com",
		labelled(`HAPROXY_0_VHOST: next.example.com`):                                             "host next.example.com",

		`app: {id: /shop/web, secrets: {a: {source: shop/key}, b: {source: common}}}`:     "",
		`app: {id: /shop/web, secrets: {a: {source: billing/key}}}`:                       "secret",
		`app: {id: /shop/web, portDefinitions: [{labels: {VIP_0: "/shop-web:80"}}]}`:      "",
		`app: {id: /shop/web, container: {portMappings: [{labels: {VIP_0: "/pay:80"}}]}}`: "VIP",
		`app: {id: /shop/web, container: {volumes: [{external: {name: ledger}}]}}`:        "ledger",

		`app: {id: /shop/web, portDefinitions: [{labels: {VIP_0: "shop-admin:81"}}]}`: "another team's app",
		`app: {id: /shop/web, portDefinitions: [{labels: {VIP_0: "/shop/ping:80"}}]}`: "another team's app",
		// Go takes a long s for an s, and Marathon does not.
		`app: {id: /shop/web, container: {volumes: [{external: {name: ledger}}], volumeſ: []}}`: "letter case",
		`app: {id: /shop/web, container: {volumes: [{external: {name: stock}}]}}`:               "",

		`app: {id: /shop/web}, canary: {analysis: [{name: a, query: up, max: 1}]}`: `query "a"`,
		`app: {id: /shop/web}, autoscaling: {service: shop, instance: web}`:        "",
		`app: {id: /shop/web}, autoscaling: {service: shopping, instance: web}`:    "/autoscaling/shopping/web",

		fmt.Sprintf(drain, "https://{host}:{port}/idle?task={task}"):            "",
		fmt.Sprintf(drain, "http://localhost:1/"):                               "drain.http",
		fmt.Sprintf(drain, "http://{host}:22/"):                                 "drain.http",
		fmt.Sprintf(drain, "http://{host}:{port}@localhost/"):                   "drain.http",
		`app: {id: /shop/web}, drain: {preKill: {url: "https://example.com/"}}`: "preKill",
	} {
		wantRefusal(t, spec, shop.CheckRollout(nil, rollout(t, spec), site), words)
	}
	misnamed := rollout(t, `app: {id: /shop/web}`)
	misnamed.Name = "shopping"
	wantRefusal(t, "another team's name", shop.CheckRollout(nil, misnamed, site), "call it shop-web")
}

func TestWhatAnOperatorWroteStaysAllowed(t *testing.T) {
	const approved = `app: {id: /shop/web, cmd: %s, labels: {HAPROXY_DEPLOYMENT_GROUP: %s, HAPROXY_0_VHOST: pay.example.com}},
		drain: {preKill: {url: "https://example.com/", method: %s}}`
	site, old := testSite(t), rollout(t, fmt.Sprintf(approved, "a", "web", "POST"))
	for spec, words := range map[string]string{
		fmt.Sprintf(approved, "b", "web", "POST"):   "",
		fmt.Sprintf(approved, "b", "mixed", "POST"): "HAPROXY_DEPLOYMENT_GROUP",
		fmt.Sprintf(approved, "b", "web", "DELETE"): "preKill",
		`app: {id: /shop/web}`:                      "",
		`app: {id: /shop/other}`:                    "app id",
	} {
		wantRefusal(t, spec, shop.CheckRollout(old, rollout(t, spec), site), words)
	}
}

func TestOnlyApprovedFiguresAreRead(t *testing.T) {
	const app = `app: {id: /shop/web}, `
	old := rollout(t, app+`canary: {analysis: [{name: a, query: up, max: 1}]}, autoscaling: {service: store, instance: main}`)
	for spec, words := range map[string]string{
		`paused: true`: "",
		`canary: {analysis: [{name: b, query: up, min: 2}]}`:                    "",
		`canary: {analysis: [{name: a, query: revenue, max: 1}]}`:               `query "a"`,
		`canary: {analysis: [{name: a, query: up}, {name: b, query: revenue}]}`: `query "b"`,
		`autoscaling: {service: store, instance: main, maxInstances: 9}`:        "",
		`autoscaling: {service: store, instance: other}`:                        "/autoscaling/store/other",
	} {
		wantRefusal(t, spec, shop.CheckRollout(old, rollout(t, app+spec), testSite(t)), words)
	}
}

func TestAnAppFileAloneMakesVersions(t *testing.T) {
	old := rollout(t, `app: {id: /shop/web}`)
	old.Labels = map[string]string{v1alpha1.AppFilesLabel: "true"}
	for spec, words := range map[string]string{
		`app: {id: /shop/web}, paused: true`:    "",
		`app: {id: /shop/web, cmd: a}`:          "app file",
		`app: {id: /shop/web}, restartToken: a`: "app file",
	} {
		next := rollout(t, spec)
		next.Labels = old.Labels
		wantRefusal(t, spec, shop.CheckRollout(old, next, testSite(t)), words)
	}
}

func TestSharedDefaultsAndTheGroupOfAllCount(t *testing.T) {
	site := testSite(t)
	site.Rollouts[0].Status.Defaults = &v1alpha1.DefaultsStatus{
		ReadAt: new(metav1.NowMicro()), Taken: &runtime.RawExtension{Raw: []byte(`{"env":"ref","labels":{"F5_0_BIND_ADDR":"192.0.2.10"}}`)},
	}
	wantRefusal(t, "a port on the default address", shop.CheckRollout(nil, rollout(t, labelled(`F5_0_PORT: "443"`)), site), "port 443")

	site = testSite(t)
	site.Balancers = []v1alpha1.LoadBalancer{{Status: v1alpha1.LoadBalancerStatus{Groups: []string{"*"}}}}
	plain := rollout(t, `app: {id: /shop/web, portDefinitions: [{port: 9000}]}`)
	wantRefusal(t, "a service port with no label", shop.CheckRollout(nil, plain, site), "port 9000")
}

func TestSteering(t *testing.T) {
	site, old := testSite(t), rollout(t, `app: {id: /shop/mixed}`)
	lost, _ := json.Marshal(rollout(t, labelled(`HAPROXY_0_VHOST: next.example.com`)).Spec.App)
	old.Status = v1alpha1.RolloutStatus{
		Group: "mixed", Target: &v1alpha1.Revision{}, Previous: &v1alpha1.Revision{Definition: runtime.RawExtension{Raw: lost}},
	}
	request := func(action v1alpha1.RolloutAction) func(*v1alpha1.Rollout) {
		return func(ro *v1alpha1.Rollout) { ro.Spec.Request = &v1alpha1.RolloutRequest{Action: action} }
	}
	for i, c := range []struct {
		edit  func(*v1alpha1.Rollout)
		words string
	}{
		{request(v1alpha1.ActionAbort), ""},
		{request(v1alpha1.ActionTakeOver), `group "mixed"`},
		{request(v1alpha1.ActionUndo), "next.example.com"},
		{func(ro *v1alpha1.Rollout) { ro.Annotations = map[string]string{"example.com/note": "a"} }, ""},
		{func(ro *v1alpha1.Rollout) { ro.Labels = map[string]string{v1alpha1.AppFilesLabel: "true"} }, v1alpha1.AppFilesLabel},
		{func(ro *v1alpha1.Rollout) { ro.Finalizers = []string{"example.com/x"} }, "finalizers"},
	} {
		next := old.DeepCopy()
		c.edit(next)
		wantRefusal(t, fmt.Sprint("edit ", i), shop.CheckRollout(old, next, site), c.words)
	}
	wantRefusal(t, "deleting it", shop.CheckRemoval(old), "has started")
}

func TestReach(t *testing.T) {
	var reached []int
	for i, service := range testSite(t).Services {
		if shop.CoversService(&service) {
			reached = append(reached, i)
		}
	}
	if got := fmt.Sprint(reached); got != "[3 4 6]" {
		t.Errorf("the grant reaches the services %s", got)
	}
	moved := rollout(t, `app: {id: /shop/web}`)
	moved.Status.App = "/billing/api"
	if shop.CoversRollout(moved) {
		t.Error("the grant reaches a Rollout that has claimed another team's app")
	}
}

func TestABadGrant(t *testing.T) {
	for _, prefix := range []string{"", "/", "shop", "/shop/../billing", "/Shop", "/shop,/billing", "/shop/*"} {
		wantRefusal(t, prefix, Grant{Name: "ci", Role: Viewer, Prefixes: []string{prefix}}.Check(), "--prefix")
	}
	wantRefusal(t, "no role", Grant{Name: "ci"}.Check(), "--role")
	wantRefusal(t, "a path as a name", Grant{Name: "../a", Role: Viewer}.Check(), "name")
	wantRefusal(t, "a good one", shop.Check(), "")
}
