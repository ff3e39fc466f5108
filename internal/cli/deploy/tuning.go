package deploy

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Tuning holds the flags that set parts of a Rollout's spec. The store checks their ranges.
type Tuning struct {
	Instances, MarginPercent, InitialInstances                       int32
	StepDelay, MinUptime, DrainDelay, DrainTimeout, ProgressDeadline time.Duration
	Steps, OnDrainTimeout, OnDeadline                                string

	// These say how a canary is judged. Analysis is the path of a file.
	ErrorMargin, MinRequests int32
	RequireVerdict           bool
	Analysis                 string
}

var methodOfFlag = map[string]v1alpha1.Method{
	"margin-percent": v1alpha1.MethodCrossover, "steps": v1alpha1.MethodCanary,
	"error-margin": v1alpha1.MethodCanary, "min-requests": v1alpha1.MethodCanary,
	"require-verdict": v1alpha1.MethodCanary, "analysis": v1alpha1.MethodCanary,
	"initial-instances": v1alpha1.MethodBlueGreen, "step-delay": v1alpha1.MethodBlueGreen,
}

// Apply copies the value of one flag to spec.
func (t *Tuning) Apply(flag string, spec *v1alpha1.RolloutSpec) (err error) {
	if method, ok := methodOfFlag[flag]; ok && method != cmp.Or(spec.Method, v1alpha1.MethodCrossover) {
		return fmt.Errorf("--%s needs --method %s", flag, method)
	}
	capital := func(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
	switch flag {
	case "instances":
		spec.Instances = new(t.Instances)
	case "margin-percent":
		spec.MarginPercent = new(t.MarginPercent)
	case "steps":
		spec.Canary.Steps, err = parseSteps(t.Steps)
	case "error-margin":
		spec.Canary.Errors.MarginPercent = new(t.ErrorMargin)
	case "min-requests":
		spec.Canary.Errors.MinRequests = new(t.MinRequests)
	case "require-verdict":
		spec.Canary.Errors.Required = t.RequireVerdict
	case "analysis":
		spec.Canary.Analysis, err = readAnalysis(t.Analysis)
	case "initial-instances":
		spec.BlueGreen.InitialInstances = new(t.InitialInstances)
	case "step-delay":
		spec.BlueGreen.StepDelay = &metav1.Duration{Duration: t.StepDelay}
	case "min-uptime":
		spec.MinUptime = &metav1.Duration{Duration: t.MinUptime}
	case "drain-delay":
		spec.Drain.Method = v1alpha1.DrainByDelay
		spec.Drain.Delay = &metav1.Duration{Duration: t.DrainDelay}
		spec.Drain.HTTP = nil
	case "drain-timeout":
		spec.Drain.Timeout = &metav1.Duration{Duration: t.DrainTimeout}
	case "on-drain-timeout":
		spec.Drain.OnTimeout = v1alpha1.TimeoutAction(capital(t.OnDrainTimeout))
	case "progress-deadline":
		spec.ProgressDeadline = &metav1.Duration{Duration: t.ProgressDeadline}
	case "on-deadline":
		spec.OnDeadline = v1alpha1.DeadlineAction(capital(t.OnDeadline))
	}
	return err
}

func parseSteps(list string) (steps []v1alpha1.CanaryStep, _ error) {
	for text := range strings.SplitSeq(list, ",") {
		share, pause, timed := strings.Cut(strings.TrimSpace(text), ":")
		weight, err := strconv.ParseInt(strings.TrimSuffix(share, "%"), 10, 32)
		step := v1alpha1.CanaryStep{Weight: int32(weight)}
		if err == nil && timed {
			step.Pause = &metav1.Duration{}
			step.Pause.Duration, err = time.ParseDuration(pause)
		}
		if err != nil || weight < 1 || weight > 100 {
			return nil, fmt.Errorf("--steps: %q is not a weight from 1 to 100 with an optional pause, such as 10:5m", text)
		}
		steps = append(steps, step)
	}
	return steps, nil
}
