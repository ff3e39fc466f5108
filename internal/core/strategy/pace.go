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

// CanarySteps returns a canary's steps, which are the default ones if the spec has none.
func CanarySteps(spec *v1alpha1.RolloutSpec) []v1alpha1.CanaryStep {
	if len(spec.Canary.Steps) == 0 {
		return defaultCanarySteps
	}
	return spec.Canary.Steps
}

// pacing is the fifth stage's result: how far a method that has steps lets the rollout go for now.
type pacing struct {
	*selection
	weights
	trial
	// size is how many tasks the goal should have by now, and nextSize, unless 0, the size of a step that begins.
	size, nextSize int
	readyToKill    []*task
	canaryPause    finding
}

func pace(sel *selection, readyToKill []*task) *pacing {
	p := &pacing{selection: sel, size: int(sel.status.Wanted), readyToKill: readyToKill}
	switch sel.method {
	case v1alpha1.MethodCanary:
		p.stepCanary()
	case v1alpha1.MethodBlueGreen:
		p.stepBlueGreen()
	}
	if p.copyStaysEmpty() {
		p.size = 0
	}
	if !p.judged {
		p.endTrial()
	}
	return p
}

// stepCanary sets the canary's size and weight.
func (p *pacing) stepCanary() {
	status, steps, wanted := &p.status, CanarySteps(&p.rollout.Spec), int(p.status.Wanted)
	index := min(int(status.Step), len(steps)-1)
	step, done := steps[index], int(status.Step) >= len(steps)
	// After the steps the last weight holds until the old tasks drain, unless too few are left to carry the rest.
	// While no task is known to be happy, the weight stays as it is stored, even if it has gone.
	if done && (len(p.kept) == 0 || len(p.old) < wanted || !p.balancers.known()) {
		return
	}
	weight := int32(canaryWeight(int(step.Weight), p.happy, wanted))
	p.weights = weights{canary: status.Target.App, weight: &weight, wantedWeight: new(step.Weight)}
	if done {
		return
	}

	p.size = share(wanted, int(step.Weight))
	weighted := p.goal != nil && p.balancers.everySet(p.goal.ID, func(set v1alpha1.MemberSet) bool {
		return set.Weight != nil && *set.Weight == step.Weight
	})
	reached := p.markReached(weighted && p.happy >= p.size)
	p.judge(step)
	if reached {
		p.judgeCanary(step, fmt.Sprintf("step %d of %d has %d%% of the traffic", index+1, len(steps), step.Weight))
	}
}

// judgeCanary decides whether a step that has its tasks and its traffic is over. Only a request ends one otherwise.
func (p *pacing) judgeCanary(step v1alpha1.CanaryStep, at string) {
	if step.Pause == nil {
		p.canaryPause = finding{v1alpha1.ReasonAwaitingPromotion, at + " until pacer rollout promote" + p.verdictNote()}
		return
	}
	end := p.status.StepReachedAt.Add(step.Pause.Duration)
	p.canaryPause = finding{v1alpha1.ReasonProgressing, at + " until " + timeOfDay(end) + p.verdictNote()}
	switch {
	case p.pauseHasRun(step) && !p.verdictLetsGo():
		// This is no pause any more, so the progress deadline runs.
		p.canaryPause = finding{}
		p.awaited = true
		p.wait("%s until there is a verdict or pacer rollout promote%s", at, p.verdictNote())
	case p.pauseOver(end):
		p.nextStep()
		p.again = true
	}
}

// stepBlueGreen grows the new colour once its tasks have served for the step delay and the old tasks
// that they replace are drained. Until then it holds their kill back.
func (p *pacing) stepBlueGreen() {
	tuning, wanted := p.rollout.Spec.BlueGreen, int(p.status.Wanted)
	p.size = min(int(*cmp.Or(tuning.InitialInstances, new(int32(1)))), wanted)
	if p.goal == nil || p.places() < p.size {
		return
	}
	p.size = min(p.places(), wanted)
	// A step is over once Marathon shows the next size.
	wasSmaller := func(v v1alpha1.VersionStatus) bool { return v.App == string(p.goal.ID) && int(v.Instances) < p.size }
	if slices.ContainsFunc(p.status.Versions, wasSmaller) {
		p.nextStep()
	}
	if !p.markReached(p.happy >= p.size && p.size < wanted) {
		return
	}
	// The next size depends on the old tasks as counted before this step's kill, so both happen together.
	if end := p.status.StepReachedAt.Add(orDefault(tuning.StepDelay, defaultStepDelay)); !p.pauseOver(end) {
		p.waitIsBounded = p.waitIsBounded || p.Now.Before(end)
		p.wait("step %d lasts until %s", p.status.Step+1, timeOfDay(end))
		p.readyToKill = nil
		return
	}
	marked := min(p.drain+len(p.released), v1alpha1.MaxDrainingTasks)
	if p.settingsCheck.pending || len(p.readyToKill) < marked || len(p.status.Kills) > 0 {
		p.readyToKill = nil
		return
	}
	p.nextSize = nextBlueGreenSize(p.size, len(p.old), wanted)
}

// markReached starts or ends the present step's pause, and reports whether it runs. What cannot be seen changes nothing.
func (p *pacing) markReached(reached bool) bool {
	switch status := &p.status; {
	case !p.balancers.known():
	case !reached:
		status.StepReachedAt = nil
	case status.StepReachedAt == nil:
		status.StepReachedAt = p.stamp()
	}
	return p.status.StepReachedAt != nil
}

func (p *pacing) pauseOver(end time.Time) bool {
	return !p.Now.Before(end) && p.balancers.known() && !p.frozen() && !p.DryRun
}

func (p *pacing) nextStep() {
	p.status.Step++
	p.status.StepReachedAt = nil
	p.progressed = true
}
