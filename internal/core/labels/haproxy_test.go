package labels

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

var external = Options{HAProxyGroups: []string{"external"}}

func onHAProxy(t *testing.T, fields string, labels ...string) []Service {
	t.Helper()
	return Services([]*workload.App{newApp(t, "/shop/web", fields, append(labels, "HAPROXY_GROUP=external")...)}, external)
}

func TestMarathonLBLabels(t *testing.T) {
	got := onHAProxy(t, `"ports":[10000],"healthChecks":[{"protocol":"COMMAND"},
		{"protocol":"MESOS_HTTPS","path":"/up","portIndex":0,"intervalSeconds":5,"timeoutSeconds":2,"maxConsecutiveFailures":0},{"protocol":"TCP"}]`,
		"HAPROXY_0_VHOST=Shop.Test, shop.test", "HAPROXY_0_PATH=-i /b  /a", "HAPROXY_0_REDIRECT_TO_HTTPS=Y", "HAPROXY_0_STICKY=true",
		"HAPROXY_0_PORT=8443", "HAPROXY_0_BIND_ADDR=192.0.2.1", "HAPROXY_0_SSL_CERT=/etc/ssl/shop.pem", "HAPROXY_0_BALANCE=hdr(Host)",
		"HAPROXY_0_BACKEND_NETWORK_ALLOWED_ACL=198.51.100.7/24 192.0.2.9")
	want := &v1alpha1.Settings{
		AppPort: &v1alpha1.AppPort{ServicePort: 10000, Only: true},
		Name:    "shop_web_8443", Mode: "http", HAProxy: &v1alpha1.HAProxySettings{Groups: []string{"external"}, Algorithm: "hdr(Host)"},
		Listener: &v1alpha1.Listener{
			Address: "192.0.2.1", Port: 8443, TLS: &v1alpha1.TLS{CertificateFile: "/etc/ssl/shop.pem"},
			AllowedSources: []string{"192.0.2.9/32", "198.51.100.0/24"},
		},
		Routes: []v1alpha1.Route{
			{Host: "shop.test", Path: "/a", IgnoreCase: true, Priority: 1, RedirectToHTTPS: true},
			{Host: "shop.test", Path: "/b", IgnoreCase: true, Priority: 1, RedirectToHTTPS: true},
		},
		Stickiness: &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie},
		Monitors:   []v1alpha1.Monitor{{Type: "https", Path: "/up", IntervalSeconds: 5, TimeoutSeconds: 2, Failures: new(int32(1))}},
	}
	if diff := cmp.Diff(want, got[0].Settings); diff != "" || len(got) != 1 || len(got[0].Problems) > 0 {
		t.Errorf("%+v\n%s", got, diff)
	}
}

func TestHAProxyMode(t *testing.T) {
	for _, c := range []struct{ protocol, label, want string }{
		{"HTTP", "", "http"}, {"MESOS_HTTP", "", "tcp"}, {"TCP", "HAPROXY_0_VHOST=a", "http"}, {"HTTP", "HAPROXY_0_MODE=TCP", "tcp"},
	} {
		got := onHAProxy(t, `"ports":[1],"healthChecks":[{"portIndex":0,"protocol":"`+c.protocol+`"}]`, c.label)[0].Settings
		if string(got.Mode) != c.want || *got.Monitors[0].Failures != 4 {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestWhichPortsHAProxyServes(t *testing.T) {
	all, strict := Options{HAProxyGroups: []string{"*"}}, Options{HAProxyGroups: external.HAProxyGroups, HAProxyStrict: true}
	for _, c := range []struct {
		opts   Options
		labels []string
		want   []int
	}{
		{external, nil, nil},
		{all, nil, []int{0, 1}},
		{external, []string{"HAPROXY_GROUP=*"}, nil},
		{external, []string{"HAPROXY_GROUP=internal,external"}, []int{0, 1}},
		{external, []string{"HAPROXY_GROUP=internal, external"}, nil},
		{external, []string{"HAPROXY_GROUP=external", "HAPROXY_0_GROUP=internal"}, []int{1}},
		{external, []string{"HAPROXY_1_GROUP=external"}, []int{1}},
		{external, []string{"HAPROXY_GROUP=external", "HAPROXY_1_ENABLED=1"}, []int{0}},
		{strict, []string{"HAPROXY_GROUP=external", "HAPROXY_1_ENABLED=Yes"}, []int{1}},
		{Options{Partitions: []string{"test"}}, []string{"HAPROXY_GROUP=external"}, nil},
	} {
		app := newApp(t, "/a", `"ports":[1,2]`, c.labels...)
		var got []int
		for _, s := range Services([]*workload.App{app}, c.opts) {
			got = append(got, s.PortIndex)
		}
		if !slices.Equal(got, c.want) || Labelled(app, c.opts) != (c.want != nil) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	if worker := newApp(t, "/worker", `"ports":[]`); Labelled(worker, all) {
		t.Error("the group * takes an app with no port and no group")
	}
}

func TestBothFamiliesGiveSeparateObjects(t *testing.T) {
	got := Services([]*workload.App{newApp(t, "/shop/cart", `"ports":[1]`, "HAPROXY_GROUP=external", "HAPROXY_0_MODE=udp")}, both)
	if len(got) != 2 || got[0].Name != ObjectName("/shop/cart", 0) || got[0].Settings.HAProxy != nil || got[1].Settings != nil {
		t.Fatalf("got %+v", got)
	}
	// The hash is that of `printf '/shop/cart\0000-haproxy' | sha256sum`.
	if want := "shop-cart-haproxy-0-612a04cde8"; got[1].Name != want {
		t.Errorf("got %s, want %s", got[1].Name, want)
	}
}

func TestColoursShareABackend(t *testing.T) {
	var apps []*workload.App
	for i, id := range []string{"/web-green", "/web-blue"} {
		apps = append(apps, newApp(t, id, fmt.Sprintf(`"ports":[%d]`, 10000+i), "HAPROXY_GROUP=external", "HAPROXY_0_PORT=10000",
			"HAPROXY_DEPLOYMENT_GROUP=web", fmt.Sprint("HAPROXY_DEPLOYMENT_STARTED_AT=", i)))
	}
	got := Services(apps, external)
	if len(got) != 1 || got[0].App != "/web-green" || got[0].Settings.Name != "web_10000" || len(got[0].MemberSets) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestHAProxyLabelsThatBlockOrWarn(t *testing.T) {
	for blocks, labels := range map[bool][]string{
		true: {
			"PORT=0", "BIND_ADDR=a.test", "MODE=udp", "BALANCE=roundrobin\n  bind :1", "BALANCE=uri", "VHOST=*", "VHOST=a.test:0", "VHOST=a.test:65536", "VHOST=a.test b.test",
			"PATH=api", "PATH=-i", "PATH=/a\n/b", "BACKEND_WEIGHT=x", "SSL_CRT=/secret.pem", "SSL_CERT=a.pem", "SSL_CERT=/a.pem verify required",
			"BACKEND_NETWORK_ALLOWED_ACL=192.0.2.0/24 office", "BACKEND_NETWORK_ALLOWED_ACL=,",
			"AUTH=realm:user:secret", "USERLIST_HEAD=deny secret", "BIND_OPTIONS=verify required", "BIND_OPTIONS=ssl", "BIND_OPTIONS=interface eth1",
			"BACKEND_HEALTHCHECK_PORT_INDEX=2", "FRONTEND_HEAD=secret", "FRONTEND_RULES=", "HTTP_FRONTEND_ACL=deny secret",
			"HTTP_BACKEND_NETWORK_ALLOWED_ACL=acl a src secret", "BACKEND_HTTP_OPTIONS=  option forwardfor\n  http-request deny unless secret",
			"BACKEND_SERVER_OPTIONS=  server {serverName} {host_ipv4}:{port} ssl",
		},
		false: {
			"PATH=/a", "REDIRECT_TO_HTTPS=true", "STICKY=true", "STICKY=1", "COLOUR=secret", "USE_HSTS=true", "HTTP_BACKEND_PROXYPASS_PATH=/a",
			"BACKEND_HEAD=\nbackend {backend}\n  balance {balance}\n  mode {mode}\n  hash-type map-based\n", "BACKEND_HTTP_HEALTHCHECK_OPTIONS=",
		},
	} {
		for _, l := range labels {
			got := onHAProxy(t, `"ports":[1,2]`, "HAPROXY_1_"+l)
			name, _, _ := strings.Cut("HAPROXY_1_"+l, "=")
			problems := got[1].Problems
			if len(got[0].Problems) > 0 || (got[1].Settings == nil) != blocks || len(problems) == 0 ||
				problems[0].Label != name || strings.Contains(problems[0].Message, "secret") {
				t.Errorf("%q: got %+v", l, got)
			}
		}
	}
}
