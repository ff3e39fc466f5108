package status

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

// Rollouts names those that have not finished, with one finding for each level.
func Rollouts(all []v1alpha1.Rollout) (found []finding.Finding) {
	levels := map[v1alpha1.RolloutPhase]finding.Level{
		v1alpha1.PhaseStalled: finding.Failed, v1alpha1.PhaseProgressing: finding.OK,
		v1alpha1.PhasePaused: finding.Warning, v1alpha1.PhaseRolledBack: finding.Warning,
	}
	notes := map[finding.Level][]string{}
	var shared, changed []string
	for i := range all {
		ro := &all[i]
		phase := strategy.PhaseOf(ro, ro.Generation)
		if level, unfinished := levels[phase]; unfinished {
			notes[level] = append(notes[level], fmt.Sprintf("%s (%s, %d/%d happy)", ro.Name, phase, ro.Status.Happy, ro.Status.Wanted))
		}
		c := meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionDegraded)
		if c != nil && c.Reason == v1alpha1.ReasonForeignApp {
			shared = append(shared, ro.Name)
		}
		c = meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionChangedInMarathon)
		if c != nil && c.Reason == v1alpha1.ReasonRespected {
			changed = append(changed, ro.Name)
		}
	}
	if len(changed) > 0 {
		f := finding.Warn("rollouts", "%d changed or scaled in Marathon by someone else", len(changed))
		found = append(found, f.WithNotes(changed...).WithFix("see pacer rollout status %s", changed[0]))
	}
	if len(shared) > 0 {
		f := finding.Warn("rollouts", "%d with an app that pacer did not make", len(shared))
		found = append(found, f.WithNotes(shared...).WithFix("see pacer rollout status %s", shared[0]))
	}
	states := map[finding.Level]string{finding.Failed: "stalled", finding.Warning: "paused or rolled back", finding.OK: "under way"}
	for _, level := range []finding.Level{finding.Failed, finding.Warning, finding.OK} {
		if names := notes[level]; len(names) > 0 {
			f := finding.New("rollouts", level, "%d %s", len(names), states[level]).WithNotes(names...)
			if level != finding.OK {
				first, _, _ := strings.Cut(names[0], " ")
				f = f.WithFix("see pacer rollout status %s", first)
			}
			found = append(found, f)
		}
	}
	return found
}
