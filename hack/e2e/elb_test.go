package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const elbTemplate = `
Parameters:
  Web: {Type: Number}
  Raw: {Type: Number}
  Backend: {Type: Number}
Resources:
  Server: {Type: "AWS::EC2::Instance"}
  Shop:
    Type: AWS::ElasticLoadBalancing::LoadBalancer
    Properties:
      AvailabilityZones: !GetAZs ""
      Instances: [!Ref Server, i-spare]
      LBCookieStickinessPolicy: [{PolicyName: session}]
      Listeners:
        - {LoadBalancerPort: !Ref Web, InstancePort: !Ref Backend, Protocol: HTTP, PolicyNames: [session]}
        - {LoadBalancerPort: !Ref Raw, InstancePort: !Ref Backend, Protocol: TCP}
      HealthCheck: {Target: !Sub "HTTP:${Backend}/health", HealthyThreshold: "1", UnhealthyThreshold: "3", Interval: "1", Timeout: "1"}
`

func TestAnImportedTemplateServes(t *testing.T) {
	if !harness.WideLoopback() {
		t.Skip("needs two loopback addresses")
	}
	s, _ := startProxySite(t, harness.StackOptions{}, func(s site) { s.setFlag("--marathon", "--marathon", "none") })
	backend := harness.Address(t)
	spare := netip.AddrPortFrom(backend.Addr().Next(), backend.Port())
	var sick atomic.Bool
	for name, at := range map[string]netip.AddrPort{"server": backend, "spare": spare} {
		server := &httptest.Server{Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if name == "spare" && r.URL.Path == "/health" && sick.Load() {
				w.WriteHeader(http.StatusNoContent) // Only 200 passes.
				return
			}
			_, _ = io.WriteString(w, name) // A check may hang up first.
		})}}
		var err error
		server.Listener, err = net.Listen("tcp", at.String())
		harness.Must(t, err)
		server.Start()
		t.Cleanup(server.Close)
	}
	s.writeFile(t, "stack.yaml", elbTemplate)

	// imports returns the addresses of the HTTP and TCP listeners.
	imports := func(prefix string, target ...string) (web, raw string) {
		at := harness.Address(t)
		other := netip.AddrPortFrom(at.Addr(), harness.Address(t).Port())
		result := s.Pacer.Run(t, append([]string{
			"import", "elb", filepath.Join(s.Pacer.Dir, "stack.yaml"), "-o", "json", "--name-prefix", prefix, "--bind-address", at.Addr().String(),
			"--instance", "Server=" + backend.Addr().String(), "--instance", "i-spare=" + spare.Addr().String(),
			fmt.Sprint("--parameter=Web=", at.Port()), fmt.Sprint("--parameter=Raw=", other.Port()), fmt.Sprint("--parameter=Backend=", backend.Port()),
		}, target...)...)
		var list v1alpha1.LoadBalancerServiceList
		harness.Must(t, json.Unmarshal([]byte(result.Stdout), &list))
		for i := range list.Items {
			harness.Must(t, s.Pacer.Client().Create(t.Context(), &list.Items[i]))
			s.objectShows(t, list.Items[i].Name, v1alpha1.ReasonApplied)
		}
		return at.String(), other.String()
	}
	proxyWeb, proxyRaw := imports("proxy-", "--haproxy-group", "external")
	deviceWeb, deviceRaw := imports("device-", "--partition", harness.Partition)
	addresses := []string{proxyWeb, proxyRaw, deviceWeb, deviceRaw}
	for _, address := range addresses {
		answers(t, address, []marathonsim.Task{{ID: "server"}, {ID: "spare"}})
	}
	sticks(t, proxyWeb, "AWSELB")

	sick.Store(true)
	for _, address := range addresses {
		answers(t, address, []marathonsim.Task{{ID: "server"}})
	}
}
