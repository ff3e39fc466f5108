package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/store"
)

func TestProcess(t *testing.T) {
	// With one token allowed, a run that kept its token would lock the next one out.
	s := startSite(t, harness.StackOptions{BigIP: bigipsim.Options{TokenLimit: 1}})
	s.publish(t, webApps(t, 8, 2)...)

	t.Run("the store needs its token", func(t *testing.T) {
		for token, want := range map[string]int{"": http.StatusUnauthorized, "wrong": http.StatusUnauthorized, s.Pacer.Config().BearerToken: http.StatusOK} {
			config := s.Pacer.Config()
			config.BearerToken = token
			c, err := rest.HTTPClientFor(config)
			harness.Must(t, err)
			reply, err := c.Get(config.Host + "/apis/pacer.dev/v1alpha1/loadbalancerservices")
			harness.Must(t, err)
			harness.Must(t, errors.Join(reply.Body.Close(), same("the status", reply.StatusCode, want)))
		}
		info, err := os.Stat(store.KubeconfigPath(s.Pacer.DataDir()))
		harness.Must(t, err)
		harness.Must(t, same("the kubeconfig's mode", info.Mode().Perm(), 0o600))
	})

	t.Run("a second pacer is refused", func(t *testing.T) {
		result, err := s.Pacer.Exec(s.Pacer.Args...)
		harness.Must(t, errors.Join(err, same("the exit code", result.Code, 1), contains(result.Stderr, s.Pacer.DataDir(), "in use by another pacer")))
		s.scale(t, "/app-0", 3)
	})

	t.Run("a missing setting is named", func(t *testing.T) {
		result, err := harness.Exec(nil, append(harness.BigIPFlags(s.BigIP), "--partition", "mesos")...)
		harness.Must(t, errors.Join(err, same("the exit code", result.Code, 2), contains(result.Stderr, "--marathon")))
	})

	step(t, "SIGTERM saves and releases the token", func(t *testing.T) {
		s.scale(t, "/app-1", 3)
		harness.Must(t, same("live tokens", s.BigIP.LiveTokens(), 1))
		harness.Must(t, s.Pacer.Stop())
		harness.Must(t, errors.Join(same("live tokens", s.BigIP.LiveTokens(), 0), same("unsaved", s.BigIP.Unsaved(), false)))
		s.serves(t, "/app-1")
	})

	step(t, "a restart writes nothing", func(t *testing.T) {
		s.BigIP.ResetRequests()
		harness.Must(t, s.Pacer.Start())
		s.staysQuiet(t, 3)
	})

	step(t, "F01 restart while Marathon is slow", func(t *testing.T) {
		before := s.stored(t, revision)
		harness.Must(t, s.Pacer.Stop())
		answer := make(chan struct{})
		release := sync.OnceFunc(func() { close(answer) })
		defer release()
		s.Marathon.SetFault(func(marathonsim.Request) marathonsim.Fault { <-answer; return marathonsim.Fault{} })
		harness.Must(t, s.Pacer.Start())
		s.staysQuiet(t, 3)
		harness.Must(t, same("the stored services", s.stored(t, revision), before))

		release()
		s.metricReaches(t, 2, "pacer_marathon_requests_total", "kind", "list", "result", "success")
		s.staysQuiet(t, 2)
		harness.Must(t, same("the stored services", s.stored(t, revision), before))
	})

	step(t, "alive with Marathon and the device down", func(t *testing.T) {
		harness.Must(t, errors.Join(s.Marathon.SetDown(0, true), s.BigIP.SetDown(bigipsim.Refusing)))
		s.balancerCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonUnreachable)
		s.balancerCondition(t, v1alpha1.ConditionMarathonFresh, "Unreachable")
		s.metricIs(t, 0, "pacer_device_up")
		s.metricIs(t, 0, "pacer_marathon_stream_up")
		harness.Must(t, errors.Join(s.Pacer.Probe("/healthz"), s.Pacer.Probe("/readyz")))
		s.serves(t, "/app-2")

		harness.Must(t, s.Marathon.Scale("/app-2", 3))
		harness.Must(t, errors.Join(s.Marathon.SetDown(0, false), s.BigIP.SetDown(bigipsim.Reachable)))
		s.follows(t, s.Marathon.AppIDs()...)
	})
}

func TestOldControllersVariables(t *testing.T) {
	s := newSite(t, harness.StackOptions{
		Marathon: marathonsim.Options{Endpoints: 2, BasicAuth: "lb:marathon-secret"},
		BigIP:    bigipsim.Options{Partitions: []string{"mesos", "edge"}},
	})
	s.BigIP.AddUser("ctlr", "bigip-secret", bigipsim.Administrator)
	harness.Must(t, s.BigIP.AddSNATPool("/Common/outbound"))
	s.writeFile(t, "marathon-auth", "lb:marathon-secret\n")
	s.Pacer.Args = append([]string{"-m"}, s.Marathon.URLs()...)
	s.Pacer.Env = []string{
		"F5_CC_PARTITIONS=[mesos, edge]", "F5_CC_USE_HEALTHCHECK=False", "F5_CC_VERIFY_INTERVAL=1", "F5_CC_SSE_TIMEOUT=30",
		"F5_CC_BIGIP_HOSTNAME=" + strings.TrimPrefix(s.BigIP.URL(), "https://"), "F5_CC_BIGIP_USERNAME=ctlr", "F5_CC_BIGIP_PASSWORD=bigip-secret",
		"F5_CC_MARATHON_AUTH=marathon-auth", "F5_CC_VS_SNAT_POOL_NAME=/Common/outbound",
		"F5_CC_LOG_LEVEL=DEBUG", "F5_CC_LOG_FORMAT=%(asctime)s %(name)s: %(levelname) -8s: %(message)s",
		"PACER_BIGIP_CERT_FINGERPRINT=" + s.BigIP.Fingerprint(),
	}
	harness.Must(t, s.Pacer.Start())

	// With health checks off, tasks that fail theirs are members all the same.
	s.Marathon.Hold("/web", marathonsim.Hold{Unhealthy: true})
	web := webApp(t, "/web", 2)
	web.Labels["F5_PARTITION"] = "edge"
	s.publish(t, web)
	s.serves(t, "/web")
	harness.Must(t, same("the SNAT pool", mustVirtual(t, s.BigIP, s.path("/web")).SNATPool, "/Common/outbound"))
	harness.Must(t, s.Pacer.Stop())
	output := s.Pacer.Output()
	harness.Must(t, contains(output, "A Python --log-format"))
	if strings.Contains(output, "-secret") {
		t.Error("the debug log holds a password")
	}
}

// F22 runs one app on each version, whose layouts of ports differ, and expects the same objects.
func TestF22MarathonVersions(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"1.1", "1.4", "1.11"} {
		t.Run(version, func(t *testing.T) {
			s := startSite(t, harness.StackOptions{Marathon: marathonsim.Options{Version: version}})
			bridged, host := webApp(t, "/shop/bridged", 2), webApp(t, "/shop/host", 2)
			port := int(harness.Address(t).Port())
			delete(bridged.Labels, "F5_0_PORT")
			bridged.ServicePorts, bridged.HealthPath, host.Network = []int{port}, "", marathonsim.HostNetwork
			portless := marathonsim.App{ID: "/worker", Instances: 1, Network: marathonsim.HostNetwork, ServicePorts: []int{}, Labels: map[string]string{"F5_PARTITION": "mesos"}}
			harness.Must(t, s.Marathon.Deploy(portless))
			s.publish(t, bridged, host)

			virtual := mustVirtual(t, s.BigIP, fmt.Sprint("/mesos/shop_bridged_", port))
			harness.Must(t, same("the listener", virtual.Addr.String(), fmt.Sprint(bridged.Labels["F5_0_BIND_ADDR"], ":", port)))
			s.scale(t, bridged.ID, 3)
			answers(t, virtual.Addr.String(), s.Marathon.Tasks(bridged.ID))
			s.serves(t, host.ID)
			harness.Eventually(t, "the app without ports to be explained", func() error { return s.reason("/worker", "NoPorts") })
			harness.Must(t, same("pools", len(s.BigIP.Pools()), 2))

			path := s.path(host.ID)
			harness.Must(t, s.Marathon.Delete(host.ID))
			s.gone(t, path)
		})
	}
}
