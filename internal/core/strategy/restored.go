package strategy

import (
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// checkRestored stops a Rollout that came from a backup, or that lost its history with the store, for as long as it
// asks for something other than what runs. What runs is newer than any backup, and may be a person's undo.
func (in *intent) checkRestored() {
	reason := in.restoredReason()
	if in.spec == nil || reason == "" {
		return
	}
	status := &in.status
	if in.runsAsAsked() {
		status.Setback = nil
		return
	}
	difference := fmt.Sprintf("asks for revision %s with %s, but Marathon has %s",
		in.spec.Hash, terminal.Count(status.Wanted, "task"), in.describeApps())
	message := "the backup " + difference + "; deploy what should run, or go back to the backup with pacer rollout retry"
	if reason == v1alpha1.ReasonNewStore {
		message = "the store is new and " + difference + "; deploy what should run, or go ahead with pacer accept " + status.App
	}
	status.Setback = &v1alpha1.Setback{Revision: in.spec.Hash, Reason: reason, Message: message}
}

func (in *intent) restoredReason() string {
	_, restored := in.rollout.Annotations[v1alpha1.RestoredAnnotation]
	switch firstPass := in.rollout.Status.Target == nil; {
	case in.status.Setback.Unconfirmed():
		return in.status.Setback.Reason
	case firstPass && restored:
		return v1alpha1.ReasonRestored
	case firstPass && in.mayHaveLostHistory():
		return v1alpha1.ReasonNewStore
	}
	return ""
}

func (in *intent) runsAsAsked() bool {
	running, wanted := in.runningSize(), in.status.Wanted
	switch {
	case running == 0 || wanted == 0:
		return running == wanted
	case len(in.Apps) > 1 || in.appOf(in.status.Target) == nil:
		return false
	}
	return running == wanted || in.rollout.Spec.Autoscaling != nil // The autoscaler's size is today's.
}

func (in *input) describeApps() string {
	if len(in.Apps) == 0 {
		return "no such app"
	}
	var apps []string
	for _, app := range in.Apps {
		apps = append(apps, fmt.Sprintf("%s with %s", app.ID, terminal.Count(app.Instances, "task")))
	}
	return strings.Join(apps, " and ")
}
