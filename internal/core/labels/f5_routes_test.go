package labels

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func routedService(t *testing.T, labels ...string) Service {
	t.Helper()
	return servicesOf(newApp(t, "/a", `"ports":[80]`, append([]string{"F5_0_BIND_ADDR=192.0.2.1"}, labels...)...))[0]
}

func TestF5Routes(t *testing.T) {
	for labels, want := range map[string]string{
		"F5_0_VHOST=Shop.Example., *.example shop.example":       "http [*.example shop.example]",
		"F5_0_VHOST=a|F5_0_PATH=/cart/ /Cart,/cart":              "http [a/Cart a/cart] Segments",
		"F5_0_VHOST=a|F5_0_PATH=/cart /":                         "http [a]",
		"F5_0_VHOST=a|F5_0_REDIRECT_TO_HTTPS=1":                  "http [a] redirect",
		"F5_0_REDIRECT_TO_HTTPS=True":                            "http [*] redirect",
		"F5_0_REDIRECT_TO_HTTPS=false|F5_0_X_FORWARDED_FOR=no":   "tcp []",
		"F5_0_X_FORWARDED_FOR=true":                              "http [] forwarded",
		"F5_0_VLANS=Common/b /Common/a":                          "tcp [] [/Common/a /Common/b]",
		"F5_0_ALLOWED_SOURCES=198.51.100.9/24, 192.0.2.7":        "tcp [] [192.0.2.7/32 198.51.100.0/24]",
		"HAPROXY_0_VHOST=b|HAPROXY_0_PATH=/b|HAPROXY_GROUP=edge": "tcp []",
	} {
		service := routedService(t, strings.Split(labels, "|")...)
		s := service.Settings
		if s == nil {
			t.Errorf("%s: %+v", labels, service.Problems)
			continue
		}
		got := fmt.Sprint(s.Mode, " ", s.Routes, " ")
		if len(s.Routes) > 0 {
			got += string(s.Routes[0].PathType) + map[bool]string{true: "redirect"}[s.Routes[0].RedirectToHTTPS]
		}
		got += map[bool]string{true: "forwarded"}[s.BigIP.ForwardedFor]
		got += strings.ReplaceAll(fmt.Sprintf("%v%v", s.Listener.VLANs, s.Listener.AllowedSources), "[]", "")
		if strings.TrimSpace(got) != want {
			t.Errorf("%s: got %q, want %q", labels, got, want)
		}
		if unmet := v1alpha1.Unmet(service.Guards, s.Guards()); len(unmet) > 0 {
			t.Errorf("%s: its own settings lack %v", labels, unmet)
		}
	}
}

func TestABadRouteLabelIsNamed(t *testing.T) {
	const host, iApp = "F5_0_VHOST=a", "F5_0_IAPP_TEMPLATE=/Common/f5.http"
	for _, labels := range [][]string{
		{"F5_0_VHOST="}, {"F5_0_VHOST=a:80"}, {"F5_0_VHOST=https://a"}, {"F5_0_VHOST=a.*"}, {"F5_0_VHOST=*a"}, {"F5_0_VHOST=a..b"},
		{"F5_0_VHOST=[exec]"}, {host, "F5_0_MODE=tcp"}, {"F5_0_VHOST=" + strings.Repeat("a", 254)},
		{"F5_0_PATH=/a"}, {"F5_0_PATH=", host}, {"F5_0_PATH=a", host}, {"F5_0_PATH=/a/*", host}, {"F5_0_PATH=/a?b", host},
		{"F5_0_PATH=/a//b", host}, {"F5_0_PATH=/a/..", host}, {"F5_0_PATH=/a", iApp},
		{"F5_0_REDIRECT_TO_HTTPS=ture"}, {"F5_0_REDIRECT_TO_HTTPS="}, {"F5_0_REDIRECT_TO_HTTPS=true", "F5_0_PORT=443"},
		{"F5_0_REDIRECT_TO_HTTPS=true", iApp}, {"F5_0_X_FORWARDED_FOR=true", "F5_0_MODE=udp"},
		{"F5_0_VLANS="}, {"F5_0_VLANS=internal"}, {"F5_0_VLANS=Common/internal", iApp}, {"F5_0_VLAN=Common/internal"},
	} {
		got := routedService(t, labels...)
		if name, _, _ := strings.Cut(labels[0], "="); got.Settings != nil || got.Problems[0].Label != name {
			t.Errorf("%q: got %+v", labels, got)
		}
	}
}

func TestRouteLabelsThatGuard(t *testing.T) {
	const host = "F5_0_VHOST=a|"
	for _, c := range []struct {
		asks, inForce string
		joins         bool
	}{
		{host + "F5_0_MODE=http", "F5_0_MODE=http", true},
		{host + "F5_0_PATH=/cart", "F5_0_MODE=http", false},
		{host + "F5_0_PATH=/cart", host + "F5_0_PATH=/", false},
		{host + "F5_0_PATH=/cart", host + "F5_0_PATH=/cartoon", false},
		{host + "F5_0_PATH=/cart", host + "F5_0_PATH=/cart/items", true},
		{host + "F5_0_PATH=cart", host + "F5_0_MODE=http", false},
		{host + "F5_0_PAHT=/cart", host + "F5_0_MODE=http", false},
		{"F5_0_REDIRECT_TO_HTTPS=ture", "F5_0_MODE=http", false},
		{"F5_0_REDIRECT_TO_HTTPS=true", host + "F5_0_REDIRECT_TO_HTTPS=true", true},
		{"F5_0_VLANS=Common/a", "F5_0_MODE=tcp", false},
		{"F5_0_VLANS=Common/a", "F5_0_VLANS=Common/a Common/b", false},
		{"F5_0_VLANS=Common/a Common/b", "F5_0_VLANS=Common/b", true},
	} {
		asked := routedService(t, strings.Split(c.asks, "|")...).Guards
		inForce := routedService(t, strings.Split(c.inForce, "|")...).Settings.Guards()
		if unmet := v1alpha1.Unmet(asked, inForce); (len(unmet) == 0) != c.joins {
			t.Errorf("%s behind %s: unmet %v", c.asks, c.inForce, unmet)
		}
	}
}
