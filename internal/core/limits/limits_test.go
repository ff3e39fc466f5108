package limits

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestCheck(t *testing.T) {
	limits, err := Parse(strings.Fields(`/shop/=pool:public /shop=address:192.0.2.0/28 /shop=address:198.51.100.1%2
		/shop=host:*.Shop.example /shop=host:shop.example. /shop/ops=host:* /shop/ops=address:* /shop/ops=pool:* /shop/jail=none`), 80)
	if err != nil {
		t.Fatal(err)
	}
	bigIP := &v1alpha1.BigIPSettings{}
	at := func(address string) *v1alpha1.Settings {
		return &v1alpha1.Settings{BigIP: bigIP, Listener: &v1alpha1.Listener{Address: address}}
	}
	from := func(pool string) *v1alpha1.Settings {
		return &v1alpha1.Settings{BigIP: bigIP, Listener: &v1alpha1.Listener{AddressPool: pool}}
	}
	host := func(name string) *v1alpha1.Settings {
		return &v1alpha1.Settings{Routes: []v1alpha1.Route{{Host: "shop.example"}, {Host: name}}}
	}
	iApp := &v1alpha1.Settings{BigIP: &v1alpha1.BigIPSettings{IApp: &v1alpha1.IApp{}}}
	proxied := func(address string, port int32, routes ...v1alpha1.Route) *v1alpha1.Settings {
		return &v1alpha1.Settings{HAProxy: &v1alpha1.HAProxySettings{}, Listener: &v1alpha1.Listener{Address: address, Port: port}, Routes: routes}
	}
	onHAProxy := proxied("0.0.0.0", 10000)
	allowed := []*v1alpha1.Settings{
		at("192.0.2.15"), at("::ffff:192.0.2.1"), at("198.51.100.1%2"), from("public"), onHAProxy,
		proxied("192.0.2.1", 80), proxied("", 80, v1alpha1.Route{Host: "shop.example"}),
		host("a.b.shop.example"), host("*.shop.example"), host("*.eu.shop.example"), host("shop.example."),
	}
	refused := []*v1alpha1.Settings{
		at("192.0.2.16"), at("192.0.2.1%2"), at("198.51.100.1"), at("0.0.0.0"), from("private"), iApp,
		proxied("", 80), proxied("::", 80), proxied("192.0.2.16", 10000),
		host("*"), host("*.example"), host("myshop.example"), host("shop.example.org"),
	}
	for i, s := range allowed {
		if err := limits.Of("/shop/cart").Check(s); err != nil {
			t.Errorf("allowed %d: %v", i, err)
		}
		if s != onHAProxy && limits.Of("/shop/jail").Check(s) == nil {
			t.Errorf("allowed %d passes a limit of none", i)
		}
	}
	for i, s := range refused {
		for id, limited := range map[string]bool{"/shop": true, "/shop/opsy": true, "/shopping": false, "/shop/ops/a": false} {
			if err := limits.Of(id).Check(s); (err != nil) != limited {
				t.Errorf("refused %d, for %s: got %v", i, id, err)
			}
		}
	}
}

func TestBadLimitsAreRefused(t *testing.T) {
	for item, want := range map[string]string{
		"shop=none":               "begin with the path",
		"/Shop=none":              "lower case",
		"/shop/*=none":            "begin with the path",
		"/shop":                   "write pool:NAME",
		"/shop=hosts:a":           "write pool:NAME",
		"/shop=host:a,b":          "one pool, address or host at a time",
		"/shop=host:a.example:80": "leave out any port",
		"/shop=host:*shop.org":    "not a host name",
		"/shop=pool:":             "not the name of a pool",
		"/shop=address:192.0.2":   "not an IPv4",
	} {
		if _, err := Parse([]string{item}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", item, err, want)
		}
	}
}
