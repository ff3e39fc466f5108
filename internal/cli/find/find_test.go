package find

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestOneApp(t *testing.T) {
	service := func(name, app, address string, port int32) v1alpha1.LoadBalancerService {
		return v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.LoadBalancerServiceSpec{
			Source: &v1alpha1.Source{Group: app},
			Generated: &v1alpha1.Settings{
				Name: name + "_pool", BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}, Listener: &v1alpha1.Listener{Address: address, Port: port},
			},
		}}
	}
	all := []v1alpha1.LoadBalancerService{
		service("web-1", "/shop/web", "192.0.2.1", 443), service("web-0", "/shop/web", "192.0.2.1", 80),
		service("api-0", "/api", "192.0.2.1%2", 81), service("six-0", "/web-0", "2001:db8::1", 80),
	}
	all[1].Spec.Generated.Routes = []v1alpha1.Route{{Host: "shop.test"}, {Host: "www.test"}, {Host: "api"}}
	all[2].Spec.Generated.Routes = []v1alpha1.Route{{Host: "shop.test", Path: "/api"}}
	for query, want := range map[string]string{
		"web-0": "web-0", "/web-0": "six-0", "/shop/web": "web-0 web-1", "shop/web/": "web-0 web-1",
		"api-0_pool": "api-0", "/mesos/api-0_pool": "api-0",
		"192.0.2.1:443": "web-1", "192.0.2.1:81": "api-0", "192.0.2.1%2:81": "api-0", "[2001:DB8:0::1]:80": "six-0", "2001:db8::1": "six-0",
		"WWW.test": "web-0", "shop.test/": "web-0", "shop.test/api": "api-0", "api": "api-0",
		"shop.test": `"shop.test" fits 2 services of different apps; name one, such as api-0, web-0`,
		"192.0.2.1": `"192.0.2.1" fits 3 services of different apps; name one, such as api-0, web-0, web-1`,
		"/shop":     `no service has the name, app id or address "/shop"`,
		"":          `no service has the name, app id or address ""`,
	} {
		found, err := OneApp(all, query)
		var got []string
		for _, svc := range found {
			got = append(got, svc.Name)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}
