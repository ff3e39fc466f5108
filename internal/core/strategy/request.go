package strategy

import (
	"fmt"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// answerRequest acts on a request and uses up its token in the same status.
func (in *intent) answerRequest() {
	status, request := &in.status, in.rollout.Spec.Request
	if request != nil && request.Token == status.RequestToken {
		message, accepted := in.perform(request.Action)
		status.LastRequest = &v1alpha1.RequestResult{RolloutRequest: *request, Accepted: accepted, Message: message}
		status.RequestToken = ""
	}
	if status.RequestToken == "" {
		status.RequestToken = in.token("request")
	}
}

// requested reports whether this pass will answer a request for the action.
func (in *intent) requested(action v1alpha1.RolloutAction) bool {
	request := in.rollout.Spec.Request
	return request != nil && request.Token == in.status.RequestToken && request.Action == action
}

func stopped(status *v1alpha1.RolloutStatus) bool {
	return status.Setback != nil || status.Phase == v1alpha1.PhaseStalled
}

func (in *intent) perform(action v1alpha1.RolloutAction) (message string, accepted bool) {
	status := &in.status
	if in.status.Setback.Unconfirmed() && action != v1alpha1.ActionRetry {
		return status.Setback.Message, false
	}
	if to := in.rollout.Spec.Request.To; action == v1alpha1.ActionUndo && to != 0 {
		return in.undoTo(to)
	}
	switch action {
	case v1alpha1.ActionPromote, v1alpha1.ActionPromoteFull:
		steps := int32(len(CanarySteps(&in.rollout.Spec)))
		if in.askedMethod() != v1alpha1.MethodCanary || !in.replacing() || in.goingBack() || status.Step >= steps {
			return "no canary step is under way", false
		}
		status.Step++
		if action == v1alpha1.ActionPromoteFull {
			status.Step = steps
		}
		status.StepReachedAt, status.Setback = nil, nil
		in.progressed = true
		return fmt.Sprintf("promoted past step %d of %d", status.Step, steps), true

	case v1alpha1.ActionAbort, v1alpha1.ActionUndo:
		to, reason, message := status.Stable, v1alpha1.ReasonAborted, "the rollout was aborted"
		if action == v1alpha1.ActionUndo {
			reason, message = v1alpha1.ReasonUndone, "the rollout was undone"
		}
		switch {
		case status.Stable == nil:
			return "there is no earlier version to go back to", false
		case in.goingBack() && (in.replacing() || action == v1alpha1.ActionUndo && status.Phase != v1alpha1.PhaseRolledBack):
			return "the rollout is already going back; pacer rollout retry turns it round", false
		case action == v1alpha1.ActionUndo && in.goingBack() && status.Setback.Reason == v1alpha1.ReasonUndone:
			return "it is already undone; deploy the version that should run", false
		case in.replacing(), action == v1alpha1.ActionAbort && in.fellBack(): // The abort frees its place.
		case action == v1alpha1.ActionAbort:
			return "no new version is being rolled out; undo goes back from a finished one", false
		case status.Previous == nil:
			return "there is no earlier version to go back to", false
		case status.Previous.GivenUp:
			return "the version before, revision " + status.Previous.Name + ", was given up; deploy the version that should run", false
		default:
			to = status.Previous
		}
		if refusal := in.refusalOfEarlier(to); refusal.reason != "" {
			return refusal.message, false
		}
		in.goBack(to, reason, message)
		return "going back to revision " + to.Name, true

	case v1alpha1.ActionRetry:
		if !stopped(&in.rollout.Status) && !ScaledOutside(&in.rollout.Status) {
			return "the rollout has not stopped", false
		}
		status.Setback = nil
		in.progressed = true
		in.followSpec()
		return "moving towards revision " + status.Target.Name, true

	case v1alpha1.ActionTakeOver:
		return in.adoptForeign()

	case v1alpha1.ActionRestart:
		again := status.Target.DeepCopy()
		again.Name = hashOf(again.Name) + "-" + in.token("restart")[:restartLength]
		again.App = ""
		if refusal := in.refusalOf(again); refusal.reason != "" {
			return refusal.message, false
		}
		if !in.goingBack() {
			status.Setback = nil
		}
		in.retarget(again)
		return "restarting as revision " + again.Name, true
	}
	return fmt.Sprintf("there is no action %q", action), false
}
