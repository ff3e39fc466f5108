package strategy

import (
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// checkRestored stops a Rollout that came from a backup, or that lost its history with the store, for as long as it
// asks for something other than what runs. What runs is newer than any backup, and may be a person's undo.
func (p *pass) checkRestored() {
	reason := p.restoredReason()
	if p.spec == nil || reason == "" {
		return
	}
	status := &p.status
	if p.runsAsAsked() {
		status.Setback = nil
		return
	}
	difference := fmt.Sprintf("asks for revision %s with %s, but Marathon has %s", p.spec.Hash, terminal.Count(status.Wanted, "task"), p.describeApps())
	message := "the backup " + difference + "; deploy what should run, or go back to the backup with pacer rollout retry"
	if reason == v1alpha1.ReasonNewStore {
		message = "the store is new and " + difference + "; deploy what should run, or go ahead with pacer accept " + status.App
	}
	status.Setback = &v1alpha1.Setback{Revision: p.spec.Hash, Reason: reason, Message: message}
}

func (p *pass) restoredReason() string {
	_, restored := p.rollout.Annotations[v1alpha1.RestoredAnnotation]
	switch firstPass := p.rollout.Status.Target == nil; {
	case p.heldAsRestored():
		return p.status.Setback.Reason
	case firstPass && restored:
		return v1alpha1.ReasonRestored
	case firstPass && p.mayHaveLostHistory():
		return v1alpha1.ReasonNewStore
	}
	return ""
}

func (p *pass) heldAsRestored() bool { return p.status.Setback.Unconfirmed() }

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
