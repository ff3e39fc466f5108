package strategy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Someone else's change to an app that keeps its id is respected, unless files own the app.

// ownerMarks are the labels and annotations that tools put on what they apply from files.
var ownerMarks = []struct{ key, owner string }{
	{v1alpha1.AppFilesLabel, "an app file"},
	{"argocd.argoproj.io/tracking-id", "Git, through Argo CD,"},
	{"argocd.argoproj.io/instance", "Git, through Argo CD,"},
	{"kustomize.toolkit.fluxcd.io/name", "Git, through Flux,"},
	{"helm.toolkit.fluxcd.io/name", "Git, through Flux,"},
	{v1alpha1.GitOwnedAnnotation, "Git"},
}

// fileOwner names what owns the app in place of whoever writes to Marathon, or is empty.
func (in *input) fileOwner() string {
	for _, mark := range ownerMarks {
		if value := in.rollout.Labels[mark.key] + in.rollout.Annotations[mark.key]; value != "" && value != "false" {
			return mark.owner
		}
	}
	return ""
}

// editedOutside reports whether the target is a definition that someone else gave Marathon.
func editedOutside(status *v1alpha1.RolloutStatus) bool {
	return status.Setback != nil && status.Setback.Reason == v1alpha1.ReasonChangedInMarathon
}

// ScaledOutside reports whether the size is one that someone else gave Marathon. A Retry ends that.
func ScaledOutside(status *v1alpha1.RolloutStatus) bool {
	return status.Own != nil && status.Own.Scaled != nil
}

// DeletedOutside reports whether the Rollout stands still because someone else deleted its app. A Retry ends that.
func DeletedOutside(status *v1alpha1.RolloutStatus) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	return status.Phase == v1alpha1.PhaseStalled && ready != nil && ready.Reason == v1alpha1.ReasonChangedInMarathon
}

// noteEdit makes someone else's definition the stable version, since that is what serves.
func (in *intent) noteEdit(found *v1alpha1.Revision) {
	status := &in.status
	if status.Stable != nil && status.Stable.Name != found.Name {
		status.Previous = status.Stable
	}
	status.Stable = found.DeepCopy()
	in.retargeted = true
	what := fmt.Sprintf("someone else changed %s in Marathon, as seen at %s", status.App, timeOfDay(in.Now))
	switch {
	case status.Setback.Unconfirmed():
	case in.fileOwner() != "":
		in.undoing = what
	default:
		asked := hashOf(status.Target.Name)
		if status.Setback != nil {
			asked = status.Setback.Revision
		}
		status.Setback = &v1alpha1.Setback{Revision: asked, Reason: v1alpha1.ReasonChangedInMarathon, Message: what, GoingBack: true}
		if hashOf(found.Name) == asked {
			status.Setback = nil // They have put spec.app back.
		}
		in.retarget(found)
	}
}

// followDeletion leaves an app deleted until the Rollout is given something new, unless files own it or a deploy needs it.
func (in *intent) followDeletion() finding {
	status, own := &in.status, in.status.Own
	if !in.keepsID() || own == nil || own.ConfigVersion == "" || slices.Contains(in.Others, workload.AppID(status.App)) {
		return finding{}
	}
	what := fmt.Sprintf("someone else deleted %s in Marathon", status.App)
	switch {
	case in.askedMethod() == v1alpha1.MethodDown:
		own.ConfigVersion = ""
	case in.fileOwner() != "", len(in.Apps) > 0:
		in.undoing = what
	case in.requested(v1alpha1.ActionRetry), in.spec != nil && in.spec.Hash != in.askedBefore():
		own.ConfigVersion = "" // The order holds until the app is there.
	default:
		return finding{v1alpha1.ReasonChangedInMarathon, what + in.untilNextDeploy()}
	}
	return finding{}
}

// stayDeleted changes no decision, so the rollout carries on if the app turns out to be there.
func (in *input) stayDeleted(why finding) *Plan {
	plan := Stall(in.rollout, in.Now, why.reason, why.message)
	status := &plan.Status
	status.Versions = slices.DeleteFunc(status.Versions, func(v v1alpha1.VersionStatus) bool { return v.App == status.App })
	status.Happy = 0
	return plan
}

func (in *input) untilNextDeploy() string {
	return "; that stands until the next deploy, or pacer rollout retry " + in.rollout.Name
}

// followOwnSize tells pacer's own change of the app's size from anyone else's.
func (in *intent) followOwnSize(app *workload.App) {
	status, own, size := &in.status, in.status.Own, int32(app.Instances)
	// Marathon does not subtract a task that ended just before its kill.
	byKill := func(k v1alpha1.Kill) bool {
		return k.App == status.App && size < own.Instances && size >= own.Instances-int32(len(k.Tasks))
	}
	before := own.Instances
	ours := size == before || slices.Contains(own.Asked, size) || slices.ContainsFunc(status.Kills, byKill)
	own.Instances = size
	own.Asked = slices.DeleteFunc(own.Asked, func(asked int32) bool { return asked == size })
	switch {
	case ours, status.Setback.Unconfirmed(), size == status.Wanted:
	case in.fileOwner() != "":
		if in.undoing == "" {
			in.undoing = fmt.Sprintf("someone else scaled %s from %d to %d in Marathon, as seen at %s",
				app.ID, before, size, timeOfDay(in.Now))
		}
	case own.Scaled != nil:
		own.Scaled.Instances = size
	default:
		own.Scaled = &v1alpha1.OutsideScale{Instances: size, InsteadOf: status.Wanted, Revision: in.askedBefore()}
	}
}

// askedBefore is the hash that spec.app had in the last pass.
func (in *intent) askedBefore() string {
	switch status := &in.rollout.Status; {
	case status.Setback != nil:
		return status.Setback.Revision
	case status.Target != nil:
		return hashOf(status.Target.Name)
	}
	return ""
}

// resize sets the wanted number of tasks. Someone else's size holds until the Rollout is given something new.
func (in *intent) resize() {
	status := &in.status
	if !ScaledOutside(status) {
		in.resizeAsAsked()
		return
	}
	scaled := status.Own.Scaled
	if d := status.Defaults; d != nil && in.spec != nil && d.TurnRevision == in.spec.Hash {
		scaled.Revision = in.spec.Hash // A turn of the shared defaults is nobody's deploy.
	}
	overruled := in.fileOwner() != "" || in.requested(v1alpha1.ActionRetry) || in.spec != nil && in.spec.Hash != scaled.Revision
	status.Wanted = scaled.InsteadOf
	if overruled {
		status.Wanted = scaled.Instances // It stays if the Rollout names no size.
	}
	in.resizeAsAsked()
	if overruled || status.Wanted != scaled.InsteadOf || status.Wanted == scaled.Instances || in.askedMethod() == v1alpha1.MethodDown {
		status.Own.Scaled = nil
		return
	}
	status.Wanted = scaled.Instances
}

// reportOutside says what became of someone else's change.
func (st *step) reportOutside() {
	status := &st.status
	var kept []string
	if editedOutside(status) {
		kept = append(kept, status.Setback.Message)
	}
	if ScaledOutside(status) {
		kept = append(kept, describeOutsideScale(status))
	}
	var found finding
	last := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionChangedInMarathon)
	switch {
	case len(kept) > 0:
		found = finding{v1alpha1.ReasonRespected, strings.Join(kept, "; ") + st.untilNextDeploy()}
	case st.undoing != "" && st.fileOwner() == "":
		found = finding{v1alpha1.ReasonUndone, st.undoing + "; pacer undoes that, as a deploy was under way"}
	case st.undoing != "":
		found = finding{v1alpha1.ReasonUndone, fmt.Sprintf("%s; pacer undoes that, as %s owns the app", st.undoing, st.fileOwner())}
	case last != nil && last.Reason == v1alpha1.ReasonUndone && last.ObservedGeneration == st.rollout.Generation:
		return // It stays until the spec changes.
	}
	st.conditions().set(v1alpha1.ConditionChangedInMarathon, true, found)
}

func describeOutsideScale(status *v1alpha1.RolloutStatus) string {
	scaled := status.Own.Scaled
	return fmt.Sprintf("someone else scaled %s to %s in Marathon, in place of %d",
		status.App, terminal.Count(scaled.Instances, "task"), scaled.InsteadOf)
}
