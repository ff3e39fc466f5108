package explain

import (
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestDescribeNamesEveryWayIn(t *testing.T) {
	api := []v1alpha1.Route{{Host: "shop.test", Path: "/api"}}
	for want, settings := range map[string]v1alpha1.Settings{
		"web, a pool with no listener":               {},
		"web, route shop.test/api":                   {Routes: api},
		"web, tcp on 192.0.2.1 port 80":              {Listener: &v1alpha1.Listener{Address: "192.0.2.1", Port: 80}},
		"web, http on port 80, route shop.test/api":  {Mode: v1alpha1.ModeHTTP, Listener: &v1alpha1.Listener{Port: 80}, Routes: api},
		"web, route a, route a, route a, and 2 more": {Routes: slices.Repeat([]v1alpha1.Route{{Host: "a"}}, 5)},
	} {
		if settings.Name = "web"; describe(&settings) != want {
			t.Errorf("got %q, want %q", describe(&settings), want)
		}
	}
}
