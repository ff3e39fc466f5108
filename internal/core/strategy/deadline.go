package strategy

import (
	"fmt"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// progressUnknown is the progress of a rollout whose deadline passed in an outage. Any count beats it,
// so the deadline starts again when the outage ends.
const progressUnknown = -1

// missedDeadline reports whether the new version has failed. A wait for a drain or a device is not its fault.
func (st *step) missedDeadline() bool {
	st.noteProgress()
	if !pastDeadline(st.rollout, &st.status, st.Now) || st.waitIsBounded || !st.balancers.known() || st.balancers.unresponsiveReason != "" {
		return false
	}
	return st.replacing() && !st.goingBack() && st.atTarget() && st.happy < min(st.size, st.goal.Instances) &&
		(st.rollout.Spec.OnDeadline == v1alpha1.DeadlineRollback || st.oldTasks() > 0)
}

func (st *step) noteProgress() {
	switch progress := st.status.Progress; {
	case st.frozen() || st.canaryPause.reason != "" || st.DryRun:
		st.status.Progress = nil
	case progress == nil:
		st.status.Progress = &v1alpha1.Progress{At: *st.stamp(), Happy: int32(st.happy)}
	case st.balancers.unresponsiveReason != "" && !st.progressed && pastDeadline(st.rollout, &st.status, st.Now):
		progress.Happy = progressUnknown
	case st.progressed || int32(st.happy) > progress.Happy:
		progress.At, progress.Happy = *st.stamp(), max(progress.Happy, int32(st.happy))
	}
}

func deadlineOf(rollout *v1alpha1.Rollout) time.Duration {
	return orDefault(rollout.Spec.ProgressDeadline, defaultProgressDeadline)
}

func noProgress(rollout *v1alpha1.Rollout, why string) finding {
	return finding{v1alpha1.ReasonDeadlineExceeded, fmt.Sprintf("no progress for %s: %s", deadlineOf(rollout), why)}
}

func pastDeadline(rollout *v1alpha1.Rollout, status *v1alpha1.RolloutStatus, now time.Time) bool {
	return status.Progress != nil && now.Sub(status.Progress.At.Time) >= deadlineOf(rollout)
}

func progressing(rollout *v1alpha1.Rollout, status *v1alpha1.RolloutStatus, now time.Time, why string) (v1alpha1.RolloutPhase, finding) {
	switch {
	case pastDeadline(rollout, status, now):
		return v1alpha1.PhaseStalled, noProgress(rollout, why)
	case status.Setback != nil && status.Setback.GoingBack:
		return v1alpha1.PhaseProgressing, finding{v1alpha1.ReasonRollingBack, why}
	}
	return v1alpha1.PhaseProgressing, finding{v1alpha1.ReasonProgressing, why}
}
