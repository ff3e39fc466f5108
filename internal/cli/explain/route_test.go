package explain

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestExplainFollowsARequest(t *testing.T) {
	var facts Facts
	add := func(name, address string, route v1alpha1.Route) {
		s := &v1alpha1.Settings{Name: name, Mode: v1alpha1.ModeHTTP, Routes: []v1alpha1.Route{route}}
		if address == "" {
			s.HAProxy = &v1alpha1.HAProxySettings{Groups: []string{"edge"}}
		} else {
			s.BigIP, s.Listener = &v1alpha1.BigIPSettings{Partition: "mesos"}, &v1alpha1.Listener{Address: address, Port: 80}
		}
		facts.Services = append(facts.Services,
			v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.LoadBalancerServiceSpec{Declared: s}})
	}
	cart := v1alpha1.Route{Host: "shop.test", Path: "/cart", PathType: v1alpha1.PathSegments}
	add("home", "192.0.2.1", v1alpha1.Route{Host: "shop.test"})
	add("cart", "192.0.2.1%0", cart)
	add("wild", "192.0.2.1", v1alpha1.Route{Host: "*.test"})
	add("retired", "192.0.2.1", v1alpha1.Route{Host: "shop.test", Path: "/old"})
	facts.Services[3].Spec.State = v1alpha1.StateAbsent
	add("prefix", "", v1alpha1.Route{Host: "shop.test", Path: "/cart"})
	add("api", "192.0.2.2", v1alpha1.Route{Host: "api.example", Path: "/v1"})
	add("rival", "192.0.2.2", v1alpha1.Route{Host: "api.example", Path: "/v1"})
	add("rest", "192.0.2.3", v1alpha1.Route{Host: "*", Path: "/rest"})

	for query, want := range map[string]struct{ services, says string }{
		"shop.test/cart/items":            {"cart prefix", "192.0.2.1:80 sends shop.test/cart/items here, by the route shop.test/cart (whole segments)"},
		"https://SHOP.test:8443/cart?a=1": {"cart prefix", "sends shop.test:8443/cart here"},
		"shop.test/cartoon":               {"home prefix", "by the route shop.test"},
		"shop.test/old":                   {"home", "by the route shop.test"},
		"shop.test":                       {"cart home rest prefix", "has the route shop.test/cart"},
		"a.b.test/x":                      {"wild", "by the route *.test"},
		"api.example/v1/x":                {"api rival", "more than once"},
		"api.example/v2":                  {"", "no route of api.example matches /v2"},
		"nosuchname":                      {"", "no service has this name"},
	} {
		chains := Explain(query, facts).Chains
		var names []string
		for _, c := range chains {
			names = append(names, c.Service)
		}
		if got := strings.Join(names, " "); got != want.services || !strings.Contains(chains[0].Links[0].Detail, want.says) {
			t.Errorf("%s: got %q, %q; want %+v", query, got, chains[0].Links[0].Detail, want)
		}
	}

	add("heavy", "", v1alpha1.Route{Host: "shop.test", Priority: 5})
	for byWeight, want := range map[bool]string{false: "prefix", true: "heavy"} {
		facts.Balancers = []v1alpha1.LoadBalancer{{Status: v1alpha1.LoadBalancerStatus{Groups: []string{"edge"}, OrderByWeight: byWeight}}}
		if chains := Explain("shop.test/cart", facts).Chains; len(chains) != 2 || chains[1].Service != want {
			t.Errorf("by weight %t: got %+v, want %s", byWeight, chains, want)
		}
	}
}
