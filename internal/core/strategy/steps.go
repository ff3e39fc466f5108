package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var defaultCanarySteps = []v1alpha1.CanaryStep{
	{Weight: 10, Pause: &metav1.Duration{Duration: time.Minute}},
	{Weight: 50, Pause: &metav1.Duration{Duration: time.Minute}},
}

// CanarySteps returns the steps that the canary method takes under a spec.
func CanarySteps(spec *v1alpha1.RolloutSpec) []v1alpha1.CanaryStep {
	if len(spec.Canary.Steps) == 0 {
		return defaultCanarySteps
	}
	return spec.Canary.Steps
}

func (p *pass) canarySteps() []v1alpha1.CanaryStep { return CanarySteps(&p.rollout.Spec) }

// stepCanary sets the canary's size and weight, and ends a step whose pause is over.
func (p *pass) stepCanary(old, kept int) {
	status, steps, wanted := &p.status, p.canarySteps(), int(p.status.Wanted)
	index := min(int(status.Step), len(steps)-1)
	step, done := steps[index], int(status.Step) >= len(steps)
	// After the steps the last weight holds until the old tasks drain, unless too few are left to carry the rest.
	if done && (kept == 0 || old < wanted) {
		return
	}
	traffic := p.plan.Traffic
	traffic.canary, traffic.wantedWeight = status.Target.App, new(step.Weight)
	traffic.weight = new(int32(canaryWeight(int(step.Weight), p.happy, wanted)))
	if done {
		return
	}

	p.size = share(wanted, int(step.Weight))
	weighted := p.goal != nil && p.balancers.everySet(p.goal.ID, func(set v1alpha1.MemberSet) bool {
		return set.Weight != nil && *set.Weight == step.Weight
	})
	if !p.reach(weighted && p.happy >= p.size) {
		return
	}
	at := fmt.Sprintf("step %d of %d has %d%% of the traffic", index+1, len(steps), step.Weight)
	if step.Pause == nil {
		p.resting = finding{v1alpha1.ReasonAwaitingPromotion, at + " until pacer rollout promote"}
		return
	}
	end := status.StepReachedAt.Add(step.Pause.Duration)
	p.resting = finding{v1alpha1.ReasonProgressing, at + " until " + clock(end)}
	if p.due(end) {
		p.nextStep()
		p.plan.After = soon
	}
}

// stepBlueGreen grows the new colour once its tasks have served for the step delay and the old tasks
// that they replace are drained. It returns the tasks that may be killed now.
func (p *pass) stepBlueGreen(ripe []*task, old, marked int) []*task {
	tuning, wanted := p.rollout.Spec.BlueGreen, int(p.status.Wanted)
	p.size = min(int(*cmp.Or(tuning.InitialInstances, new(int32(1)))), wanted)
	if p.goal == nil || p.places() < p.size {
		return ripe
	}
	p.size = min(p.places(), wanted)
	// A step is over once Marathon shows the next size.
	if slices.ContainsFunc(p.status.Versions, func(v v1alpha1.VersionStatus) bool { return v.App == string(p.goal.ID) && int(v.Instances) < p.size }) {
		p.nextStep()
	}
	if !p.reach(p.happy >= p.size && p.size < wanted) {
		return ripe
	}
	// The next size depends on the old tasks as counted before this step's kill, so both happen together.
	if end := p.status.StepReachedAt.Add(orDefault(tuning.StepDelay, defaultStepDelay)); !p.due(end) {
		p.timed = p.timed || p.Now.Before(end)
		p.wait("step %d lasts until %s", p.status.Step+1, clock(end))
		return nil
	}
	if p.vetting.open || len(ripe) < min(marked, v1alpha1.MaxDrainingTasks) || len(p.status.Kills) > 0 {
		return nil
	}
	if p.grow(nextBlueGreenSize(p.size, old, wanted), "it is the next bluegreen step") {
		p.timed = true
	}
	return ripe
}

// reach starts or ends the present step's pause, and reports whether it runs. What cannot be seen changes nothing.
func (p *pass) reach(reached bool) bool {
	switch status := &p.status; {
	case p.balancers.blind != "":
	case !reached:
		status.StepReachedAt = nil
	case status.StepReachedAt == nil:
		status.StepReachedAt = p.stamp()
	}
	return p.status.StepReachedAt != nil
}

func (p *pass) due(end time.Time) bool {
	return !p.Now.Before(end) && p.balancers.blind == "" && !p.frozen() && !p.DryRun
}

func (p *pass) nextStep() {
	p.status.Step++
	p.status.StepReachedAt, p.progressed = nil, true
}
