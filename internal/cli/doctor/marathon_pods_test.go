package doctor

import (
	"fmt"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

func TestPodRoutesInsideAnApps(t *testing.T) {
	routed := func(group, host, path string) labels.Service {
		routes := []v1alpha1.Route{{Host: host, Path: path}}
		return labels.Service{Group: group, Settings: &v1alpha1.Settings{HAProxy: &v1alpha1.HAProxySettings{}, Routes: routes}}
	}
	pods := []labels.Service{routed("/cart", "a.test", "/cart"), routed("/same", "a.test", ""), routed("/apart", "b.test", "/cart")}
	got := fmt.Sprint(routesInside(pods, []labels.Service{routed("/web", "a.test", "")}))
	if want := "[/cart has a.test/cart, within a.test of /web]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPodSourcesInsideAnApps(t *testing.T) {
	on := func(group string, port int32, sources ...string) labels.Service {
		listener := &v1alpha1.Listener{Address: "192.0.2.1", Port: port, AllowedSources: sources}
		return labels.Service{Group: group, Settings: &v1alpha1.Settings{BigIP: &v1alpha1.BigIPSettings{}, Listener: listener}}
	}
	pods := []labels.Service{on("/in", 80, "198.51.100.0/25"), on("/beside", 80, "203.0.113.0/24"), on("/apart", 81, "198.51.100.0/25")}
	got := fmt.Sprint(routesInside(pods, []labels.Service{on("/web", 80, "198.51.100.0/24")}))
	if want := "[/in has the clients in 198.51.100.0/25, on the address and port of /web]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
