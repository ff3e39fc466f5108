package labels

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestF5Extras(t *testing.T) {
	got := servicesOf(newApp(t, "/a", `"ports":[80],"healthChecks":[{"portIndex":0,"path":"/up"}]`, "F5_0_BIND_ADDR=192.0.2.1%2",
		"F5_0_PERSISTENCE=Cookie", "F5_0_IRULES=Common/z, /mesos/a,/Common/z", "F5_0_PROFILES=/Common/oneconnect",
		"F5_0_SERVER_SSL_PROFILE=Common/serverssl", "F5_0_CONNECTION_LIMIT=100", "F5_0_ALLOWED_SOURCES=198.51.100.7",
		"F5_0_MONITOR_TYPE=https", "F5_0_MONITORS=/Common/gateway_icmp"))[0]
	want := &v1alpha1.Settings{
		AppPort: &v1alpha1.AppPort{ServicePort: 80, Only: true},
		Name:    "a_80", Mode: "http", Balance: "round-robin", Stickiness: &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie},
		Listener: &v1alpha1.Listener{Address: "192.0.2.1%2", Port: 80, ConnectionLimit: 100, AllowedSources: []string{"198.51.100.7/32"}},
		Monitors: []v1alpha1.Monitor{{Type: "https", Path: "/up", IntervalSeconds: 60, TimeoutSeconds: 20, Failures: new(int32(3))}},
		BigIP: &v1alpha1.BigIPSettings{
			Partition: "mesos", IRules: []v1alpha1.Path{"/Common/z", "/mesos/a"}, Profiles: []v1alpha1.Path{"/Common/oneconnect"},
			ServerTLSProfile: "/Common/serverssl", Monitors: []v1alpha1.Path{"/Common/gateway_icmp"},
		},
	}
	if diff := cmp.Diff(want, got.Settings); diff != "" {
		t.Errorf("%+v\n%s", got.Problems, diff)
	}
}

func TestAnUnusableExtraNeverServesWithoutIt(t *testing.T) {
	const iApp = "F5_0_IAPP_TEMPLATE=/Common/f5.http"
	for _, labels := range [][]string{
		{"F5_0_ALLOWED_SOURCES="}, {"F5_0_ALLOWED_SOURCES=office"}, {"F5_0_ALLOWED_SOURCES=192.0.2.0/24,2001:db8::/32"},
		{"F5_0_ALLOWED_SOURCES=2001:db8::/32"}, {"F5_0_ALLOWED_SOURCES=192.0.2.0/24", iApp},
		{"F5_0_SERVER_SSL_PROFILE="}, {"F5_0_SERVER_SSL_PROFILE=serverssl"}, {"F5_0_SERVER_SSL_PROFILE=a/b a/c"}, {"F5_0_SERVER_SSL_PROFILE=a/b", iApp},
		{"F5_0_IRULES=/Common/a,b"}, {"F5_0_IRULES=/Common/../a"}, {"F5_0_IRULES=a/b", iApp}, {"F5_0_PROFILES=/Common/a}"},
		{"F5_0_CONNECTION_LIMIT=-1"}, {"F5_0_CONNECTION_LIMIT=2147483648"}, {"F5_0_PERSISTENCE=cookie"}, {"F5_0_PERSISTENCE=yes"},
		{"F5_0_HTTP_PROFILE=a/b"}, {"F5_0_TCP_PROFILE=a/b", "F5_0_MODE=udp"}, {"F5_0_MONITOR_TYPE=icmp"}, {"F5_0_MONITORS=http"},
	} {
		got := servicesOf(newApp(t, "/a", `"ports":[80]`, append(labels, "F5_0_BIND_ADDR=192.0.2.1")...))[0]
		if name, _, _ := strings.Cut(labels[0], "="); got.Settings != nil || got.Problems[0].Label != name {
			t.Errorf("%q: got %+v", labels, got)
		}
	}
}
