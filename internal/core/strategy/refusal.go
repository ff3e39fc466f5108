package strategy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	singleInstanceLabel = "MARATHON_SINGLE_INSTANCE_APP"
	// maxVersionIDLength keeps a task's id within the 255 characters that Mesos allows, however often it is relaunched.
	maxVersionIDLength = 199

	useOwnID = "; to have it updated in place, set idPolicy to Keep (pacer deploy --id-policy keep)"
)

// Change is a new version that is about to be started.
type Change struct {
	Next *Definition
	// Running are the apps that it would replace.
	Running []*workload.App
	Method  v1alpha1.Method
	Wanted  int
	// KeepsID says that the app ends under its own id, and HasMargin that the Rollout sets marginPercent.
	KeepsID, HasMargin bool
}

// Refusal says why a new version cannot be started safely, or is empty. A version with an id
// of its own would lose or double whatever Marathon ties to an app's id.
func Refusal(c Change) string {
	for _, app := range c.Running {
		if data := LocalData(app); data != "" && (!c.KeepsID || app.ID != c.Next.ID) {
			why := fmt.Sprintf("%s has %s, which a new version would lack and deleting the app would destroy", app.ID, data)
			if app.ID != c.Next.ID {
				return why + "; deploy that app through Marathon"
			}
			return why + useOwnID
		}
	}
	if tie := tiedToID(c.Next); tie != "" && !c.KeepsID {
		return fmt.Sprintf("the definition has %s, which rules out a version under another id", tie) + useOwnID
	}
	switch {
	case singleInstance(c.Next.app) && c.Wanted > 1:
		return fmt.Sprintf("the label %s allows one task, not %d", singleInstanceLabel, c.Wanted)
	case c.singleInstance() && overlaps(c.Method):
		return fmt.Sprintf("the method %s runs two versions at once, which the label %s forbids; use downthenup",
			c.Method, singleInstanceLabel)
	}
	return ""
}

// tiedToID names what a definition has that no app under a longer id could have, or is empty.
func tiedToID(d *Definition) string {
	if data := LocalData(d.app); data != "" {
		return data
	}
	for _, volume := range d.app.Volumes() {
		if external := volume.External; external != nil && !external.Shared {
			return fmt.Sprintf("the external volume %.80q that only one app may name", external.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.app.Secrets)) {
		source := d.app.Secrets[name].Source
		if strings.HasPrefix(string(workload.ParseAppID(source)), string(d.ID)+"/") {
			return fmt.Sprintf("the secret %.200q under its own id", source)
		}
	}
	if longest := maxVersionIDLength - len("-") - hashLength - len("-") - restartLength; len(d.ID) > longest {
		return fmt.Sprintf("an id longer than %d characters", longest)
	}
	return ""
}

func (c Change) singleInstance() bool {
	return singleInstance(c.Next.app) || slices.ContainsFunc(c.Running, singleInstance)
}

// overlaps reports whether a method cannot do without two apps that run side by side.
func overlaps(method v1alpha1.Method) bool {
	switch method {
	case v1alpha1.MethodUpThenDown, v1alpha1.MethodCanary, v1alpha1.MethodBlueGreen, v1alpha1.MethodBrutal:
		return true
	}
	return false
}

// LocalData names what Marathon destroys together with an app, or is empty. pacer never deletes an app that has any.
func LocalData(app *workload.App) string {
	for _, volume := range app.Volumes() {
		if volume.Persistent != nil {
			return fmt.Sprintf("the persistent volume %.80q", volume.ContainerPath)
		}
	}
	if app.Residency != nil {
		return "a residency for persistent volumes"
	}
	return ""
}

func singleInstance(app *workload.App) bool {
	return strings.EqualFold(app.Labels[singleInstanceLabel], "true")
}

// refusalOf judges a revision that would have to be started. One that runs already carries on.
func (in *intent) refusalOf(revision *v1alpha1.Revision) finding {
	if in.askedMethod() == v1alpha1.MethodDown || in.appOf(revision) != nil {
		return finding{}
	}
	change, err := in.changeTo(revision)
	if err != nil {
		return finding{v1alpha1.ReasonInvalidSpec, err.Error()}
	}
	if why := cmp.Or(Refusal(change), in.inPlaceRefusal(revision, change)); why != "" {
		return finding{v1alpha1.ReasonUnsafe, why}
	}
	if i := slices.IndexFunc(in.foreign, func(app *workload.App) bool { return singleInstance(app) && app.Instances > 0 }); i >= 0 {
		message := fmt.Sprintf("%s has the label %s, and is not this rollout's to stop; ", in.foreign[i].ID, singleInstanceLabel)
		return finding{v1alpha1.ReasonUnsafe, message + in.takeOverAdvice()}
	}
	return finding{}
}

func (in *intent) changeTo(revision *v1alpha1.Revision) (Change, error) {
	next, err := in.definitionOf(revision)
	return Change{
		Next: next, Running: in.Apps, Method: in.askedMethod(), Wanted: int(in.status.Wanted),
		KeepsID: in.keepsID(), HasMargin: in.rollout.Spec.MarginPercent != nil,
	}, err
}

// definitionOf reads a revision as a version of this Rollout's app, whichever id it had when it was taken over.
func (in *intent) definitionOf(revision *v1alpha1.Revision) (*Definition, error) {
	d, err := Parse(revision.Definition.Raw)
	if err != nil {
		return nil, fmt.Errorf("revision %s: %w", revision.Name, err)
	}
	d.ID = workload.AppID(in.status.App)
	d.app.ID = d.ID
	return d, nil
}
