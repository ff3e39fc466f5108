package appfile

import (
	"encoding/json"
	"maps"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// usual are PaaSTA's values for what an instance leaves out, where they are not Marathon's too.
var usual = v1alpha1.AppFallback{Mem: 4096, Disk: 1024, BackoffFactor: 2, MaxLaunchDelaySeconds: 300}

// bareFailures is the limit of failed checks in a Rollout that has no fallback.
const bareFailures = 6

// bare returns the app from the instance's own keys alone. It must come before the health check is written.
func (in *instance) bare() string {
	trial := instance{parser: &parser{}, Value: in.Value, app: maps.Clone(in.app)}
	trial.healthCheck(nil, bareFailures)
	data, _ := json.Marshal(trial.app) // A document holds nothing that JSON cannot.
	return string(data)
}

// Bare returns an instance's Rollout with none of PaaSTA's defaults and nothing from smartstack.yaml, or nil for another app.
func (a App) Bare() *v1alpha1.Rollout {
	if a.bare == "" {
		return nil
	}
	ro := a.Rollout.DeepCopy()
	ro.Spec.App.Raw, ro.Spec.Fallback = []byte(a.bare), nil
	return ro
}
