package render

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/config/crd"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// labelValues are mostly usable, and few, so that services often collide.
var labelValues = []struct {
	suffix string
	values []string
}{
	{"BIND_ADDR", []string{"192.0.2.1", "192.0.2.1%0", " 2001:DB8::1%7", "::ffff:192.0.2.1", "192.0.2.01"}},
	{"PORT", []string{"80", "+080", "65535", "-1"}},
	{"MODE", []string{"tcp", "HTTP", "udp"}},
	{"BALANCE", []string{"Ratio-Member", "weighted-least-connections-node", "fastest-node"}},
	{"SSL_PROFILE", []string{"Common/a", "/Common/a", "a", "a/" + strings.Repeat("b", 253)}},
	{"IAPP_TEMPLATE", []string{"", "", "/Common/f5.http"}},
	{"IAPP_VARIABLE_a", []string{"", "yes", " two\nlines ", "\x7f\u0085\u009b\ufeff\uffff"}},
	{"IAPP_TABLE_t", []string{`{"columns":[],"rows":[[]]}`, `{"columns":["a"],"rows":[[1.5]]}`}},
	{"IAPP_POOL_MEMBER_TABLE", []string{`{"name":"","columns":[]}`, `{"name":"t","columns":[{"name":"a","kind":"Port"},{"name":"b","value":""}]}`}},
	{"PERSISTENCE", []string{"none", "source-address", "Common/a"}},
}

// strictValues make a service invalid more often, so only the store's test draws them.
var strictValues = map[string][]string{
	"F5_0_PERSISTENCE":                      {"cookie"},
	"F5_0_ALLOWED_SOURCES":                  {"192.0.2.7/24", "2001:DB8::1"},
	"F5_0_IRULES":                           {"a/b /a/b/c"},
	"F5_0_TCP_PROFILE":                      {"a/b"},
	"F5_0_MONITOR_TYPE":                     {"https", "none"},
	"HAPROXY_GROUP":                         {"external", ",a,a"},
	"HAPROXY_0_BIND_ADDR":                   {"*", "[::]", "::ffff:192.0.2.1"},
	"HAPROXY_0_MODE":                        {"tcp", "HTTP"},
	"HAPROXY_0_VHOST":                       {"A.test,b", ","},
	"HAPROXY_0_PATH":                        {"-i /a'b /#"},
	"HAPROXY_0_STICKY":                      {"t"},
	"HAPROXY_0_SSL_CERT":                    {"/a.pem"},
	"HAPROXY_0_BACKEND_NETWORK_ALLOWED_ACL": {"192.0.2.7/24 ::1", "::ffff:192.0.2.1"},
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "") }

func drawApp(t *rapid.T) *workload.App {
	app := &workload.App{
		ID:     oneOf[workload.AppID](t, "/a/b", "/a_b", "/a-b", "/c", "/d", "/é"),
		Ports:  rapid.SliceOfN(rapid.SampledFrom([]int{80, 81, 0}), 0, 3).Draw(t, "ports"),
		Labels: map[string]string{"F5_PARTITION": "mesos"},
	}
	if oneOf(t, false, false, true) {
		app.Labels["HAPROXY_GROUP"], app.Labels["HAPROXY_DEPLOYMENT_GROUP"] = "external", "web"
	}
	for i := range app.Ports {
		for _, l := range labelValues {
			name := fmt.Sprintf("F5_%d_%s", i, l.suffix)
			if luck := rapid.IntRange(0, 40).Draw(t, name); luck == 23 {
				app.Labels[name] = rapid.String().Draw(t, "noise")
			} else if luck%2 == 0 {
				app.Labels[name] = oneOf(t, l.values...)
			}
		}
	}
	for range oneOf(t, 0, 1, 2) {
		app.HealthChecks = append(app.HealthChecks, workload.HealthCheck{
			Protocol: oneOf(t, "", "HTTPS", "TCP", "COMMAND", "GRPC"), Path: oneOf(t, nil, new("/a\r\nb")),
			Port: oneOf(t, 0, 81), PortIndex: oneOf(t, nil, new(1)), IntervalSeconds: oneOf(t, nil, new(1), new(86400), new(86401)),
			TimeoutSeconds: oneOf(t, nil, new(0)), MaxConsecutiveFailures: oneOf(t, nil, new(0), new(10000), new(10001)),
		})
	}
	for i := range oneOf(t, 0, 2, 4) {
		app.Tasks = append(app.Tasks, workload.Task{
			ID: fmt.Sprint(i), Host: oneOf(t, "198.51.100.1", "fe80::1%eth0", "agent"), State: oneOf(t, "", "", "TASK_KILLING"),
			Ports:              rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 0, 65536}), 0, 3).Draw(t, "host ports"),
			HealthCheckResults: oneOf(t, nil, []workload.HealthResult{{Alive: new(true)}}),
		})
	}
	return app
}

var estates = rapid.SliceOfNDistinct(rapid.Custom(drawApp), 1, 4, func(app *workload.App) workload.AppID { return app.ID })

func TestOrderDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		apps, opts := estates.Draw(t, "apps"), mesos
		opts.HealthCheck = rapid.Bool().Draw(t, "health")
		want := printed(t, apps, opts)
		for _, app := range apps {
			app.Tasks = rapid.Permutation(app.Tasks).Draw(t, "tasks")
		}
		if diff := cmp.Diff(want, printed(t, rapid.Permutation(apps).Draw(t, "shuffled"), opts)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestRepeatedIDsGiveDistinctObjectsInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		apps := slices.Concat(estates.Draw(t, "apps"), estates.Draw(t, "again"))
		shuffled := rapid.Permutation(append(apps, apps[0])).Draw(t, "shuffled")
		if diff := cmp.Diff(printed(t, apps, mesos), printed(t, shuffled, mesos)); diff != "" {
			t.Fatal(diff)
		}
		objects, _ := Objects(apps, mesos)
		seen := map[string]bool{}
		for _, object := range objects {
			if seen[object.Name] {
				t.Fatalf("two objects are called %s", object.Name)
			}
			seen[object.Name] = true
		}
	})
}

func TestABadServiceChangesNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		apps := estates.Draw(t, "apps")
		bad := rapid.Custom(drawApp).Draw(t, "bad")
		bad.ID = oneOf[workload.AppID](t, "/0", "/z")
		delete(bad.Labels, "HAPROXY_GROUP")
		for i := range bad.Ports {
			bad.Labels[fmt.Sprintf("F5_%d_%s", i, oneOf(t, "PORT", "IAPP_POOL_MEMBER_TABLE"))] = "eighty"
		}
		want, _ := Objects(apps, mesos)
		got, reports := Objects(append(apps, bad), mesos)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		if !slices.ContainsFunc(reports, func(r Report) bool { return r.App == bad.ID && r.Blocking }) {
			t.Fatalf("%s is not in %v", bad.ID, reports)
		}
	})
}

// yamlWords mean something else to YAML when they stand bare.
var yamlWords = []string{
	"<<", "=", "~", "null", "y", "No", "on", "true", "1e3", "0o7", "010", "0x1", "0b1", "1_0", "1:30", ".inf", ".NaN", "2001-01-01",
	"---", "...", "- a", "? a", "a: b", "a #b", "&a", "*a", "!a", "|", ">", "%a", "\n", "\n a", "\ta\n", "a\u2028b", "\ufeff", "\x7f\u0085\u009b\ufeff\uffff",
}

func checkVariableSurvives(t rapid.TB, key, value string) {
	text := printed(t, []*workload.App{{ID: "/a", Ports: []int{80}, Labels: map[string]string{
		"F5_PARTITION": "mesos", "F5_0_IAPP_TEMPLATE": "t", "F5_0_IAPP_VARIABLE_" + key: value,
	}}}, mesos)
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		t.Fatalf("control character in %q", text)
	}
	if strings.ContainsFunc(key+value, terminal.IsControl) {
		if !strings.HasPrefix(text, "# error:") || strings.Contains(text, "\nkind:") {
			t.Fatalf("%q: %q was taken: %s", key, value, text)
		}
		return
	}
	var back v1alpha1.LoadBalancerService
	if err := yaml.Unmarshal([]byte(text), &back); err != nil || !maps.Equal(back.Spec.Generated.BigIP.IApp.Variables, map[string]string{key: value}) {
		t.Fatalf("%q: %q did not survive in %s: %v", key, value, text, err)
	}
}

func TestYAMLsOwnWordsStayText(t *testing.T) {
	for _, word := range yamlWords {
		checkVariableSurvives(t, word, "a")
		checkVariableSurvives(t, "a", word)
		checkVariableSurvives(t, "<<", word)
	}
}

func TestPrintedTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkVariableSurvives(t, rapid.StringN(0, 20, -1).Draw(t, "key"), rapid.String().Draw(t, "value")+oneOf(t, "", oneOf(t, yamlWords...)))
	})
}

// TestTheStoreAcceptsEveryObject runs the API server's own validators over the CRD.
func TestTheStoreAcceptsEveryObject(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	text, err := fs.ReadFile(crd.Files, "pacer.dev_loadbalancerservices.yaml")
	check(err)
	var definition apiextensionsv1.CustomResourceDefinition
	check(yaml.Unmarshal(text, &definition))
	var props apiextensions.JSONSchemaProps
	check(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(definition.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
	markers, _, err := validation.NewSchemaValidator(&props)
	check(err)
	structural, err := schema.NewStructural(&props)
	check(err)
	rules := cel.NewValidator(structural, true, celconfig.PerCallLimit)

	validated := 0
	rapid.Check(t, func(t *rapid.T) {
		apps, opts := estates.Draw(t, "apps"), mesos
		opts.HAProxyGroups = []string{"*"}
		for _, name := range slices.Sorted(maps.Keys(strictValues)) {
			if oneOf(t, false, false, true) {
				apps[0].Labels[name] = oneOf(t, strictValues[name]...)
			}
		}
		objects, _ := Objects(apps, opts)
		for i := range objects {
			object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&objects[i])
			if err != nil {
				t.Fatal(err)
			}
			errs, _ := rules.Validate(t.Context(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
			if errs = append(errs, validation.ValidateCustomResource(nil, object, markers)...); len(errs) > 0 {
				t.Fatalf("%v: %v", object, errs)
			}
			validated++
		}
	})
	if validated == 0 {
		t.Error("no drawn service was valid")
	}
}
