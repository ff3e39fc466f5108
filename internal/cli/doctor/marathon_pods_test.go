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
