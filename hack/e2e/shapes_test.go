package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// A device rewrites each of these shapes in its own way, which must never read as drift.
func TestEveryShapeSettles(t *testing.T) {
	s := newSite(t, harness.StackOptions{
		BigIP:    bigipsim.Options{NoTraffic: true, Partitions: []string{"mesos", "tenant%2"}, RouteDomains: []int{7}},
		Marathon: marathonsim.Options{NoTraffic: true},
	})
	shapes := map[string]map[string]string{
		"/pool-only":      {},
		"/udp":            {"F5_0_BIND_ADDR": "192.0.2.1", "F5_0_PORT": "53", "F5_0_MODE": "udp"},
		"/tcp-beside-udp": {"F5_0_BIND_ADDR": "192.0.2.1", "F5_0_PORT": "53", "F5_0_MODE": "tcp"},
		"/tls":            {"F5_0_BIND_ADDR": "192.0.2.1", "F5_0_PORT": "443", "F5_0_SSL_PROFILE": "Common/clientssl"},
		"/ipv6":           {"F5_0_BIND_ADDR": "2001:DB8:0::1", "F5_0_PORT": "80"},
		"/route-domain":   {"F5_0_BIND_ADDR": "192.0.2.2%7", "F5_0_PORT": "80"},
		"/default-domain": {"F5_0_BIND_ADDR": "192.0.2.3", "F5_0_PORT": "80", "F5_PARTITION": "tenant"},
		"/deep/two-ports": {"F5_0_BIND_ADDR": "192.0.2.4", "F5_0_BALANCE": "ratio-member", "F5_1_BIND_ADDR": "192.0.2.4", "F5_1_PORT": "8443"},
	}
	empty := s.BigIP.Dump()
	for id, labels := range shapes {
		app := marathonsim.App{ID: id, Instances: 2, HealthPath: "/health?deep=1&by=%22lb%22", Labels: map[string]string{"F5_PARTITION": "mesos"}}
		if maps.Copy(app.Labels, labels); labels["F5_1_PORT"] != "" {
			app.ServicePorts = []int{0, 0}
		}
		harness.Must(t, s.Marathon.Deploy(app))
	}
	harness.Must(t, s.Pacer.Start())
	s.follows(t, s.Marathon.AppIDs()...)
	s.metricIs(t, float64(len(shapes)+1), "pacer_services", "ready", "true")
	harness.Must(t, errors.Join(
		same("virtual servers", len(s.BigIP.Virtuals()), len(shapes)),
		same("the protocol", mustVirtual(t, s.BigIP, s.path("/udp")).Protocol, "udp"),
		same("the IPv6 listener", mustVirtual(t, s.BigIP, s.path("/ipv6")).Addr.String(), "[2001:db8::1]:80"),
		same("the route domain", mustVirtual(t, s.BigIP, s.path("/route-domain")).RouteDomain, 7),
		same("the default route domain", mustVirtual(t, s.BigIP, s.path("/default-domain")).RouteDomain, 2),
	))
	s.rest(t)
	s.staysQuiet(t, 3)

	for id := range shapes {
		harness.Must(t, s.Marathon.Delete(id))
	}
	harness.Eventually(t, "an empty device", func() error { return same("the device", s.BigIP.Dump(), empty) })
}

func TestDCOSServiceAccount(t *testing.T) {
	s := newSite(t, harness.StackOptions{
		Marathon: marathonsim.Options{DCOS: true, TLS: true, PathPrefix: "/marathon"},
		Args:     []string{"--marathon-ca-cert", "ca.pem"}, VerifyInterval: time.Hour,
	})
	account, err := s.Marathon.AddServiceAccount("pacer")
	harness.Must(t, err)
	secret, err := json.Marshal(account)
	harness.Must(t, err)
	s.Pacer.Env = []string{fmt.Sprintf("F5_CC_DCOS_AUTH_CREDENTIALS=%s", secret)}
	s.writeFile(t, "ca.pem", string(s.Marathon.CACert()))
	harness.Must(t, s.Pacer.Start())
	s.publish(t, webApp(t, "/web", 2))

	s.Marathon.ExpireTokens()
	s.scale(t, "/web", 3)
	s.metricIs(t, 2, "pacer_marathon_requests_total", "kind", "login", "result", "success")
	s.balancerCondition(t, v1alpha1.ConditionMarathonFresh, "Fresh")
}
