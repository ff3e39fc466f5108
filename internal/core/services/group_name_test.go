package services

import (
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestADeployDoesNotRenameAGroupOnABigIP(t *testing.T) {
	colour := func(id string, pairs ...string) *workload.App {
		return labelled(labelled(web(id, 1), "HAPROXY_GROUP", "external", "HAPROXY_DEPLOYMENT_GROUP", "shop"), pairs...)
	}
	for want, green := range map[string]*workload.App{
		"blue_80":  colour("/green"),
		"green_81": colour("/green", "F5_0_PORT", "81"),
		"shop_80":  colour("/green", "PACER_0_NAME", "shop"),
	} {
		svc := newService("shop")
		step(svc, "shop", testOptions, apps{colour("/blue")}, nil, nil)
		step(svc, "shop", testOptions, apps{green}, []string{"/blue"}, nil)
		if got := svc.Spec.Generated.Name; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
