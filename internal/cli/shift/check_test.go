package shift

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestAnOldReportVouchesOnlyForARetreat(t *testing.T) {
	var estate struct {
		Service   v1alpha1.LoadBalancerService
		Balancers []v1alpha1.LoadBalancer
	}
	if err := yaml.UnmarshalStrict([]byte(`
Balancers: [{metadata: {name: bigip}, status: {reachable: true, partitions: [mesos]}}]
Service:
  metadata: {generation: 2}
  spec:
    declared: {name: web, bigip: {partition: mesos}}
    kubernetes: {namespace: shop, service: next}
    memberSets:
    - {name: /web, members: [{address: 10.0.0.1, port: 80}]}
    - {name: "kubernetes:shop/next", members: [{address: 10.0.1.1, port: 80}]}
  status:
    kubernetes: {memberSet: "kubernetes:shop/next"}
    devices: [{name: bigip, observedGeneration: 1, appliedGeneration: 1, reason: Applied, split: {marathonUp: 1, kubernetesUp: 3}}]
`), &estate); err != nil {
		t.Fatal(err)
	}
	svc := &estate.Service
	if why, passing := objection(svc, estate.Balancers, true); why == "" || !passing {
		t.Errorf("to Kubernetes: got %q, passing %t", why, passing)
	}
	if why, _ := objection(svc, estate.Balancers, false); why != "" {
		t.Errorf("to Marathon: %s", why)
	}
	svc.Generation = 1
	if why, _ := objection(svc, estate.Balancers, true); why != "" {
		t.Errorf("with a current report: %s", why)
	}
}
