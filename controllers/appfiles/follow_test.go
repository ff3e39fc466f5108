package appfiles

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestARunningInstanceTakesPaaSTAsDefaultsWithItsNextDeploy(t *testing.T) {
	const running = `{"id": "/shop.web", "cmd": "run", "healthChecks": [{"protocol": "MESOS_HTTP", "path": "/status", "portIndex": 0,
		"gracePeriodSeconds": 60, "intervalSeconds": 10, "timeoutSeconds": 10, "maxConsecutiveFailures": 6}]}`
	w := newWorld(t, false, "other")
	ro := &v1alpha1.Rollout{}
	ro.Namespace, ro.Name, ro.Labels = "default", "shop.web", map[string]string{v1alpha1.AppFilesLabel: "true"}
	ro.Spec.App.Raw = []byte(running)
	w.must(w.store.Create(t.Context(), ro))
	save := func(keys string) {
		w.write(shop, "web: {healthcheck_mode: http, "+keys+"}\n")
		w.pass()
		w.must(w.store.Get(t.Context(), client.ObjectKeyFromObject(ro), ro))
	}
	w.write("shop/smartstack.yaml", "web: {proxy_port: 20001, healthcheck_uri: /ready}\n")

	save("cmd: run, instances: 5")
	if ro.Spec.Fallback != nil || !sameJSON(ro.Spec.App.Raw, []byte(running)) || ro.Spec.Instances == nil {
		t.Errorf("scaling gave %+v", ro.Spec)
	}
	save("cmd: walk, instances: 5")
	if ro.Spec.Fallback == nil || !strings.Contains(string(ro.Spec.App.Raw), "/ready") {
		t.Errorf("a deploy gave %+v", ro.Spec)
	}
}
