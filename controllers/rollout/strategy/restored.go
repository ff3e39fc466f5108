package strategy

import (
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// checkRestored stops a Rollout that came from a backup for as long as it asks for something other than what runs.
// What runs is newer than any backup.
func (p *pass) checkRestored() {
	_, restored := p.rollout.Annotations[v1alpha1.RestoredAnnotation]
	firstPass := p.rollout.Status.Target == nil
	if p.spec == nil || (!p.heldAsRestored() && (!restored || !firstPass)) {
		return
	}
	status := &p.status
	if p.runsAsAsked() {
		status.Setback = nil
		return
	}
	status.Setback = &v1alpha1.Setback{Revision: p.spec.Hash, Reason: v1alpha1.ReasonRestored, Message: fmt.Sprintf(
		"the backup asks for revision %s with %s, but Marathon has %s; deploy what should run, or go back to the backup with pacer rollout retry",
		p.spec.Hash, terminal.Count(status.Wanted, "task"), p.describeApps())}
}

func (p *pass) heldAsRestored() bool {
	return p.status.Setback != nil && p.status.Setback.Reason == v1alpha1.ReasonRestored
}

func (p *pass) runsAsAsked() bool {
	running, wanted := p.runningSize(), p.status.Wanted
	switch {
	case running == 0 || wanted == 0:
		return running == wanted
	case len(p.Apps) > 1 || p.appOf(p.status.Target) == nil:
		return false
	}
	return running == wanted || p.rollout.Spec.Autoscaling != nil // The autoscaler's size is today's.
}

func (p *pass) describeApps() string {
	if len(p.Apps) == 0 {
		return "no such app"
	}
	var apps []string
	for _, app := range p.Apps {
		apps = append(apps, fmt.Sprintf("%s with %s", app.ID, terminal.Count(app.Instances, "task")))
	}
	return strings.Join(apps, " and ")
}
