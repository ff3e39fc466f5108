package strategy

import (
	"fmt"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// unseen is the progress of a rollout whose deadline passed in an outage. Any count beats it,
// so the deadline starts again when the outage ends.
const unseen = -1

// missedDeadline reports whether the new version has failed. A wait for a drain or a device is not its fault.
func (p *pass) missedDeadline() bool {
	p.noteProgress()
	if !late(p.rollout, &p.status, p.Now) || p.timed || p.balancers.blind != "" || p.balancers.silent != "" {
		return false
	}
	return p.replacing() && !p.goingBack() && p.atTarget() && p.happy < min(p.size, p.goal.Instances) &&
		(p.rollout.Spec.OnDeadline == v1alpha1.DeadlineRollback || p.oldTasks() > 0)
}

func (p *pass) noteProgress() {
	switch progress := p.status.Progress; {
	case p.frozen() || p.resting.reason != "" || p.DryRun:
		p.status.Progress = nil
	case progress == nil:
		p.status.Progress = &v1alpha1.Progress{At: *p.stamp(), Happy: int32(p.happy)}
	case p.balancers.silent != "" && !p.progressed && late(p.rollout, &p.status, p.Now):
		progress.Happy = unseen
	case p.progressed || int32(p.happy) > progress.Happy:
		progress.At, progress.Happy = *p.stamp(), max(progress.Happy, int32(p.happy))
	}
}

func deadlineOf(rollout *v1alpha1.Rollout) time.Duration {
	return orDefault(rollout.Spec.ProgressDeadline, defaultProgressDeadline)
}

func late(rollout *v1alpha1.Rollout, status *v1alpha1.RolloutStatus, now time.Time) bool {
	return status.Progress != nil && now.Sub(status.Progress.At.Time) >= deadlineOf(rollout)
}

func progressing(rollout *v1alpha1.Rollout, status *v1alpha1.RolloutStatus, now time.Time, message string) (v1alpha1.RolloutPhase, finding) {
	switch {
	case late(rollout, status, now):
		return v1alpha1.PhaseStalled, finding{v1alpha1.ReasonDeadlineExceeded, fmt.Sprintf("no progress for %s: %s", deadlineOf(rollout), message)}
	case status.Setback != nil && status.Setback.GoingBack:
		return v1alpha1.PhaseProgressing, finding{v1alpha1.ReasonRollingBack, message}
	}
	return v1alpha1.PhaseProgressing, finding{v1alpha1.ReasonProgressing, message}
}
