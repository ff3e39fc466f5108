package strategy

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const withTLS = `"labels":{"F5_0_SSL_PROFILE":"Common/shop",`

func TestSettingsThatADeviceWouldRefuseStopTheRolloutBeforeAnyDrain(t *testing.T) {
	for _, method := range runningMethods {
		t.Run(string(method), func(t *testing.T) {
			w := deployed(t, method, 4)
			w.ro.Spec.App.Raw, w.ro.Spec.Instances, w.refusal = []byte(with(2, withTLS)), new(int32(2)), "no such profile"
			w.ro.Spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 50, Pause: duration(0)}}
			w.beforeWrites = func([]Write) { w.expectCounts(0, 0) }
			w.rounds(10)
			w.expect(stalled, v1alpha1.ReasonRefused, "a would refuse the new version's settings: no such profile")
			if len(w.tasks()) != 4 {
				t.Errorf("the versions are %+v", w.ro.Status.Versions)
			}

			w.refusal, w.beforeWrites = "", nil
			w.request(v1alpha1.ActionRetry)
			w.finish()
			w.round()
			w.expectSize(2)
			if spec := w.service.Spec; spec.Upcoming != nil || spec.Generated.Listener.TLS == nil {
				t.Errorf("the service is left with %+v", spec)
			}
		})
	}
}

func TestRefusedSettingsGoBackIfAsked(t *testing.T) {
	w := deployed(t, v1alpha1.MethodDownThenUp, 2)
	first := w.ro.Status.Stable.App
	w.ro.Spec.App.Raw, w.ro.Spec.OnDeadline, w.refusal = []byte(with(2, withTLS)), v1alpha1.DeadlineRollback, "no such profile"
	w.until(v1alpha1.PhaseRolledBack)
	w.expectOnly(first, 2)
	w.expectCounts(0, 0)
}

func TestOnlyChangedSettingsAreAskedAbout(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 2)
	w.define(2)
	w.refusal = "it was asked"
	w.finish()

	w.ro.Spec.App.Raw = []byte(`{"id":"web","portDefinitions":[{"port":10000},{"port":10001}],"healthChecks":[{"path":"/"}],
		"labels":{"F5_PARTITION":"mesos","F5_0_BIND_ADDR":"192.0.2.1","F5_1_BIND_ADDR":"192.0.2.1"}}`)
	w.rounds(2)
	if asked := w.service.Spec.Upcoming; asked == nil || asked.Services[len(asked.Services)-1].Settings.Name != "web_10001" {
		t.Errorf("with a new port the question is %+v", asked)
	}
}
