package labels

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

var mesos = Options{Partitions: []string{"mesos"}}

// newApp decodes an app from its fields, then labels it for the partition and with each NAME=VALUE.
func newApp(t *testing.T, id, fields string, labels ...string) *workload.App {
	t.Helper()
	app, err := workload.DecodeApp(fmt.Appendf(nil, `{"id":%q,"labels":{"F5_PARTITION":"mesos"},%s}`, id, fields))
	if err != nil || app.Err != nil {
		t.Fatalf("decode %s: %+v, %v", id, app, err)
	}
	for _, l := range labels {
		name, value, _ := strings.Cut(l, "=")
		app.Labels[name] = value
	}
	return app
}

func servicesOf(apps ...*workload.App) []Service { return Services(apps, mesos) }

func TestF22BothLayoutsGiveTheSameService(t *testing.T) {
	const (
		mappings = `"portMappings":[{"containerPort":80,"hostPort":0,"servicePort":10000}]`
		tasks    = `"tasks":[{"id":"t","host":"192.0.2.1","ports":[31000]}]`
		address  = "F5_0_BIND_ADDR=192.0.2.80"
	)
	want := []Service{{
		Name: ObjectName("/shop/cart", 0), Group: "/shop/cart", App: "/shop/cart",
		Settings: &v1alpha1.Settings{
			Name: "shop_cart_10000", BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}, Mode: "tcp", Balance: "round-robin",
			Listener: &v1alpha1.Listener{Address: "192.0.2.80", Port: 10000}, AppPort: &v1alpha1.AppPort{ContainerPort: 80},
		},
		MemberSets: []v1alpha1.MemberSet{{Name: "/shop/cart", Members: []v1alpha1.Member{{Address: "192.0.2.1", Port: 31000, TaskID: "t"}}}},
	}}
	for _, layout := range []string{
		`"ports":[10000],"healthChecks":[],"container":{"docker":{"network":"BRIDGE",` + mappings + `}}`,
		`"networks":[{"mode":"container/bridge"}],"container":{` + mappings + `}`,
	} {
		if diff := cmp.Diff(want, servicesOf(newApp(t, "/shop/cart", layout+","+tasks, address))); diff != "" {
			t.Errorf("%s: %s", layout, diff)
		}
	}
	got := servicesOf(newApp(t, "/portless", tasks, address))
	if len(got) != 1 || got[0].Settings != nil || got[0].Problems[0].Reason != ReasonNoPorts || !got[0].Problems[0].Blocking {
		t.Errorf("an app with no ports gave %+v", got)
	}
}

func TestABadLabelBlocksItsServiceAlone(t *testing.T) {
	const iApp = "F5_1_IAPP_TEMPLATE=/Common/f5.http"
	for _, labels := range [][]string{
		{"F5_1_PORT=eighty"}, {"F5_1_PORT="}, {"F5_1_PORT=0"}, {"F5_1_PORT=65536"}, {"F5_1_PORT=8_0"}, {"F5_1_PORT=4294967376"},
		{"F5_1_PORT=x", iApp},
		{"F5_1_MODE=\x1b[2J"}, {"F5_1_MODE="}, {"F5_1_BALANCE=leastconn"},
		{"F5_1_BIND_ADDR="}, {"F5_1_BIND_ADDR=vip.example"}, {"F5_1_BIND_ADDR=192.0.2.1%"}, {"F5_1_BIND_ADDR=fe80::1%eth0%1"},
		{"F5_1_IAPP_POOL_MEMBER_TABLE={"},
		{`F5_1_IAPP_POOL_MEMBER_TABLE={"Name":"t","columns":[]}`},
		{`F5_1_IAPP_POOL_MEMBER_TABLE={"name":"t","columns":[{"name":"c","kind":"Port","value":"1"}]}`},
		{`F5_1_IAPP_POOL_MEMBER_TABLE={"name":"t","columns":[{"name":"c","value":1}]}`},
		{"F5_1_IAPP_POOL_MEMBER_TABLE_NAME=t", `F5_1_IAPP_POOL_MEMBER_TABLE={"name":"t","columns":[]}`},
		{`F5_1_IAPP_TABLE_t={"columns":["a"],"rows":[null]}`, iApp},
		{`F5_1_IAPP_TABLE_t={"columns":["a"],"rows":[[{}]]}`, iApp},
	} {
		t.Run(labels[0], func(t *testing.T) {
			got := servicesOf(newApp(t, "/a", `"ports":[1,2],"tasks":[{"host":"192.0.2.1","ports":[3,4]}]`, labels...))
			if got[0].Settings == nil || len(got[0].Problems) > 0 {
				t.Errorf("the other service suffered: %+v", got[0])
			}
			name, value, _ := strings.Cut(labels[0], "=")
			bad := got[1]
			if bad.Settings != nil || len(bad.Problems) != 1 || len(bad.MemberSets[0].Members) != 1 {
				t.Fatalf("want members and one problem in place of settings, got %+v", bad)
			}
			if p := bad.Problems[0]; !p.Blocking || p.Label != name || !strings.HasPrefix(p.Message, fmt.Sprintf("%s=%q", name, value)) {
				t.Errorf("problem %+v", p)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	const iApp = "F5_0_IAPP_TEMPLATE=t"
	large := []string{iApp}
	for i := range 5 {
		large = append(large, fmt.Sprintf("F5_0_IAPP_VARIABLE_%d=%s", i, strings.Repeat("x", 60<<10)))
	}
	for want, app := range map[string]*workload.App{
		"limit of 64 KiB":      newApp(t, "/a", `"ports":[1]`, "F5_0_PORT="+strings.Repeat("0", 64<<10)+"80"),
		"limit of 256 KiB":     newApp(t, "/a", `"ports":[1]`, large...),
		"name longer than 255": newApp(t, "/a", `"ports":[1]`, iApp, "F5_0_IAPP_OPTION_"+strings.Repeat("k", 255)+"=v"),
		"at most 255":          newApp(t, "/"+strings.Repeat("a", 255), `"ports":[1]`),
		"service port is 0":    newApp(t, "/a", `"ports":[0]`),
		"intervalSeconds=0":    newApp(t, "/a", `"ports":[1],"healthChecks":[{"intervalSeconds":0}]`),
		"the limit is 32":      newApp(t, "/a", `"ports":[1],"healthChecks":[{}`+strings.Repeat(",{}", 32)+`]`),
	} {
		got := servicesOf(app)[0]
		if got.Settings != nil || !strings.Contains(got.Problems[0].Message, want) || len(got.Problems[0].Message) > 500 {
			t.Errorf("want no settings and a short message with %q, got %+v", want, got.Problems)
		}
	}
}

func TestSSLProfile(t *testing.T) {
	for value, want := range map[string]v1alpha1.Path{
		"Common/a": "/Common/a", "/Common/a\r\n": "/Common/a", "": "", "a": "", "/a": "", "a/": "", "a/b/c": "/a/b/c", "a/b/c/d": "", "//a/b": "",
	} {
		got := servicesOf(newApp(t, "/a", `"ports":[1]`, "F5_0_BIND_ADDR=::1", "F5_0_SSL_PROFILE="+value))[0]
		var profile v1alpha1.Path
		if got.Settings != nil && got.Settings.Listener.TLS != nil {
			profile = got.Settings.Listener.TLS.Profile
		}
		unusable := want == "" && value != ""
		if profile != want || (got.Settings == nil) != unusable || (len(got.Problems) > 0) != unusable {
			t.Errorf("%q gave the profile %q and %+v", value, profile, got)
		}
	}
}

func TestMonitorsKeepTheOldNumbering(t *testing.T) {
	got := servicesOf(newApp(t, "/a", `"ports":[1,2],"healthChecks":[{"path":"/a\r\nb"},{"protocol":"COMMAND","portIndex":0},
		{"protocol":"TCP","port":9,"intervalSeconds":5,"timeoutSeconds":2,"maxConsecutiveFailures":0},{"protocol":"HTTP","port":2}]`))
	tcp := v1alpha1.Monitor{Type: "tcp", IntervalSeconds: 5, TimeoutSeconds: 2, Failures: new(int32(0)), Port: 9}
	http := func(path string) v1alpha1.Monitor {
		return v1alpha1.Monitor{Type: "http", Path: path, IntervalSeconds: 60, TimeoutSeconds: 20, Failures: new(int32(3))}
	}
	want := [][]v1alpha1.Monitor{{tcp, http("/a%0D%0Ab")}, {tcp, http("/")}}
	if diff := cmp.Diff(want, [][]v1alpha1.Monitor{got[0].Settings.Monitors, got[1].Settings.Monitors}); diff != "" {
		t.Error(diff)
	}
	if got[0].Settings.Mode != "tcp" || got[1].Settings.Mode != "http" || len(got[0].Problems) != 1 {
		t.Errorf("modes %s and %s, problems %v", got[0].Settings.Mode, got[1].Settings.Mode, got[0].Problems)
	}
}

func TestAppsThatAreNotOurs(t *testing.T) {
	app := newApp(t, "/shop/cart", `"ports":[1]`)
	for name, opts := range map[string]Options{
		"another partition": {Partitions: []string{"Mesos"}},
		"ignored":           {Partitions: mesos.Partitions, IgnoreApp: "/shop/cart"},
		"out of scope":      {Partitions: mesos.Partitions, Prefixes: []string{"/sho", "/shop/cart/x"}},
	} {
		if got := Services([]*workload.App{app}, opts); got != nil {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for _, prefix := range []string{"/", "/shop", "/shop/", "/shop/cart"} {
		if !(Options{Prefixes: []string{"/x", prefix}}).InScope("/shop/cart") {
			t.Errorf("%s does not cover /shop/cart", prefix)
		}
	}
}

func TestAnUnreadableAppIsUnknownNotEmpty(t *testing.T) {
	got := servicesOf(&workload.App{ID: "/a", Ports: []int{1, 2}, Err: errors.New("labels: wrong")})
	if len(got) != 1 || got[0].Settings != nil || !got[0].Unreadable || !got[0].Problems[0].Blocking || !got[0].MemberSets[0].Incomplete {
		t.Errorf("got %+v", got)
	}
	if got := servicesOf(&workload.App{ID: "/a", Labels: map[string]string{}, Err: errors.New("tasks: wrong")}); got != nil {
		t.Errorf("an unlabelled app gave %+v", got)
	}
}

func TestDeploymentGroups(t *testing.T) {
	colour := func(id, started string, labels ...string) *workload.App {
		return newApp(t, id, `"ports":[80]`, append(labels, "HAPROXY_DEPLOYMENT_GROUP=web", "HAPROXY_DEPLOYMENT_STARTED_AT="+started)...)
	}
	if got := Group(colour("/web-blue", "1")); got != "/web-blue" {
		t.Errorf("an app with F5 labels alone is in the group %q", got)
	}
	got := servicesOf(
		colour("/web-blue", "2", "HAPROXY_0_GROUP=x", "F5_0_MODE=udp"),
		colour("/web-green", "1", "HAPROXY_GROUP=x"))[0]
	if got.Group != "web" || got.Settings.Name != "web-green_80" || got.Settings.Mode != "tcp" || len(got.MemberSets) != 2 {
		t.Errorf("want the older app's settings and both apps' members, got %+v with %+v", got, got.Settings)
	}
	got = Services([]*workload.App{colour("/a", "1", "HAPROXY_GROUP=x"), colour("/b", "2", "HAPROXY_GROUP=x", "F5_PARTITION=test")},
		Options{Partitions: []string{"mesos", "test"}})[0]
	if len(got.MemberSets) != 1 || len(got.Problems) != 1 {
		t.Errorf("an app of another partition must be reported and give no members, got %+v", got)
	}
}

func TestObjectName(t *testing.T) {
	// The hash is that of `printf '/shop/cart\0001' | sha256sum`. Changing it orphans every stored object.
	if got, want := ObjectName("/shop/cart", 1), "shop-cart-1-a76f45eeee"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	seen := map[string]bool{}
	for _, group := range []string{"/a/b", "/a-b", "/a.b", "a/b", "/", "/É", strings.Repeat("a/", 200), strings.Repeat("a/", 201)} {
		for _, index := range []int{0, 10} {
			name := ObjectName(group, index)
			if errs := validation.IsDNS1123Label(name); len(errs) > 0 || seen[name] {
				t.Errorf("%q gives %q: repeated, or %v", group, name, errs)
			}
			seen[name] = true
		}
	}
}

func TestTheManualListsEveryLabel(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reference/labels.md")
	if err != nil {
		t.Fatal(err)
	}
	var listed []label
	for _, row := range regexp.MustCompile("(?m)^\\| `((?:F5|HAPROXY|PACER)_\\w+)` \\|").FindAllSubmatch(manual, -1) {
		listed = append(listed, label(row[1]))
	}
	slices.Sort(listed)
	if diff := cmp.Diff(slices.Sorted(slices.Values(catalog)), listed); diff != "" {
		t.Errorf("-code +manual:\n%s", diff)
	}
	for _, mode := range balanceModes {
		if !strings.Contains(string(manual), "`"+string(mode)+"`") {
			t.Errorf("the manual lacks the balance mode %s", mode)
		}
	}
}

func FuzzLabels(f *testing.F) {
	for i := range catalog {
		for _, value := range []string{"+080", "2001:db8::1%2", "Common/a", `{"name":"t","columns":[{"name":"c","kind":"Port"}]}`, `{"columns":["a"],"rows":[[1]]}`} {
			f.Add(uint8(i), "k", value, i%2 == 0)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, key, value string, iApp bool) {
		app := &workload.App{ID: "/a", Ports: []int{1, 2}, Labels: map[string]string{"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "192.0.2.1"}}
		if iApp {
			app.Labels["F5_0_IAPP_TEMPLATE"] = "t"
		}
		app.Labels[strings.NewReplacer("_n_", "_0_", "_key", "_"+key).Replace(string(catalog[int(which)%len(catalog)]))] = value
		for _, s := range servicesOf(app) {
			blocked := slices.ContainsFunc(s.Problems, func(p v1alpha1.Problem) bool { return p.Blocking })
			if blocked != (s.Settings == nil) || (s.PortIndex == 1 && len(s.Problems) > 0 && PinnedGroup(app) == "") {
				t.Fatalf("settings %+v with problems %+v", s.Settings, s.Problems)
			}
			for _, p := range s.Problems {
				if strings.ContainsFunc(p.Message, unicode.IsControl) {
					t.Fatalf("control character in %q", p.Message)
				}
			}
		}
	})
}
