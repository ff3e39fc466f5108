package labels

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestAWildcardAddressNeedsConsent(t *testing.T) {
	consenting := Options{Partitions: mesos.Partitions, AllowWildcard: true}
	for _, labels := range [][]string{
		{"F5_0_BIND_ADDR=0.0.0.0"}, {"F5_0_BIND_ADDR=0.0.0.0%2"}, {"F5_0_BIND_ADDR=::"}, {"F5_0_BIND_ADDR=0::0"}, {"F5_0_BIND_ADDR=::ffff:0.0.0.0"},
		{"F5_0_IAPP_TEMPLATE=/Common/f5.http", "F5_0_IAPP_VARIABLE_pool__addr=0.0.0.0"},
	} {
		apps := []*workload.App{newApp(t, "/a", `"ports":[80]`, labels...)}
		if Services(apps, mesos)[0].Settings != nil || Services(apps, consenting)[0].Settings == nil {
			t.Errorf("%s: got %+v", labels, Services(apps, mesos))
		}
	}
}

func TestAUDPPortIsNotServedAsTCP(t *testing.T) {
	for _, layout := range []string{
		`"portDefinitions":[{"port":1,"protocol":"udp"},{"port":2,"protocol":"udp,tcp"}]`,
		`"ports":[1,2],"container":{"docker":{"portMappings":[{"servicePort":1,"protocol":"udp"},{"servicePort":2}]}}`,
		`"ipAddress":{"discovery":{"ports":[{"number":1,"protocol":"udp"},{"number":2,"protocol":"tcp"}]}}`,
	} {
		got := Services([]*workload.App{newApp(t, "/a", layout, "HAPROXY_GROUP=external")}, bothBalancers)
		if brief, _ := verdicts(got); brief != "..x." || got[0].Settings.Mode != v1alpha1.ModeUDP || got[1].Settings.Mode != v1alpha1.ModeTCP {
			t.Errorf("%s: got %+v", layout, got)
		}
	}
}
