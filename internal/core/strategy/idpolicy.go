package strategy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const useVersioned = "set idPolicy to Versioned (pacer deploy --id-policy versioned)"

func (in *intent) keepsID() bool { return in.status.IDPolicy == v1alpha1.IDKeep }

// usesColours reports whether versions are named blue and green.
func (in *intent) usesColours() bool {
	return in.askedMethod() == v1alpha1.MethodBlueGreen && !in.keepsID()
}

// askedIDPolicy is the policy that the Rollout should have.
func (in *intent) askedIDPolicy() v1alpha1.IDPolicy {
	before := &in.rollout.Status
	restored := v1alpha1.IDPolicy(in.rollout.Annotations[v1alpha1.RestoredIDPolicyAnnotation])
	isVersion := func(app *workload.App) bool {
		if string(app.ID) == in.status.App || app.Labels[labels.CopyLabel] != "" {
			return false
		}
		// Beside the app itself, one that only shares the group is no reason to give up the id.
		return isVersionOf(app, in.status.App) || in.app(in.status.App) == nil
	}
	switch {
	case in.rollout.Spec.IDPolicy != "":
		return in.rollout.Spec.IDPolicy
	case in.askedMethod() == v1alpha1.MethodBlueGreen:
		return v1alpha1.IDVersioned
	case before.Target != nil:
		return cmp.Or(before.IDPolicy, v1alpha1.IDVersioned)
	case slices.ContainsFunc(in.Apps, isVersion):
		return v1alpha1.IDVersioned
	case restored == v1alpha1.IDKeep, restored == v1alpha1.IDVersioned:
		return restored
	}
	return v1alpha1.IDKeep
}

// chooseIDPolicy puts the asked policy in force, if that can be done now. Otherwise it says why not.
func (in *intent) chooseIDPolicy() finding {
	status, asked := &in.status, in.askedIDPolicy()
	if status.Target == nil {
		status.IDPolicy = asked
	}
	switch {
	case asked == v1alpha1.IDKeep && in.askedMethod() == v1alpha1.MethodBlueGreen:
		message := "the method bluegreen names its apps by colour, so the app cannot keep its id; choose another method, or "
		return finding{v1alpha1.ReasonInvalidSpec, message + useVersioned}
	case (asked == v1alpha1.IDKeep) == in.keepsID():
	case asked == v1alpha1.IDKeep:
		if why := in.cannotTakeOwnID(); why != "" {
			return finding{v1alpha1.ReasonUnsafe, "the app cannot change to its own id, as " + why + "; " + useVersioned}
		}
		status.IDPolicy = asked
	case in.ownAppIsChanging():
		in.wait("versioned ids begin once %s is updated", status.App)
	default:
		status.IDPolicy, status.Own = asked, nil
		if status.Previous != nil {
			status.Previous.App = "" // With no record, the app under the own id would pass for that version too.
		}
	}
	return finding{}
}

// ownAppIsChanging reports whether only status.own can tell what the app under the own id runs.
func (in *intent) ownAppIsChanging() bool {
	own, stable := in.status.Own, cmp.Or(in.status.Stable, in.status.Target)
	return own != nil && in.ownApp() != nil && (own.Update != nil || own.StaleUpTo != "" || own.Revision != stable.Name)
}

// cannotTakeOwnID says what the versions that run would lose to an app under the own id, or is empty.
func (in *intent) cannotTakeOwnID() string {
	if in.spec == nil || in.ownApp() != nil {
		return ""
	}
	plain := labels.Pins(in.spec.app)
	if group := plain[labels.GroupLabel]; group != in.Group {
		return fmt.Sprintf("it would leave the group %q for %q", in.Group, group)
	}
	for _, app := range in.Apps {
		if data := LocalData(app); data != "" {
			return fmt.Sprintf("%s has %s", app.ID, data)
		}
		name := labels.NameLabel(0)
		if has := labels.Pins(app)[name]; has != "" && plain[name] != "" && has != plain[name] {
			return fmt.Sprintf("its name on the load balancers would change from %s to %s", has, plain[name])
		}
	}
	return ""
}

// checkOwnID refuses a spec.app that would not feed the Rollout's services under its own id, where it has no pins.
func (in *intent) checkOwnID() finding {
	if !in.keepsID() || len(in.Apps) == 0 {
		return finding{}
	}
	if why := in.cannotTakeOwnID(); why != "" {
		return finding{v1alpha1.ReasonUnsafe, "the app cannot have its own id, as " + why + "; " + useVersioned}
	}
	plain := *in.spec.app
	if plain.Labels[revisionLabel] != "" {
		return finding{} // Its pins were copied from a version, and are dropped.
	}
	if group := labels.Group(&plain); group != in.Group {
		message := fmt.Sprintf("the labels would move %s from the group %q to %q, which has other services; "+
			"keep its HAPROXY_DEPLOYMENT_GROUP as it is, or %s", plain.ID, in.Group, group, useVersioned)
		return finding{v1alpha1.ReasonUnsafe, message}
	}
	return finding{}
}
