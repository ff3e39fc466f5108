package strategy

import (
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

	useMarathon = "; deploy this app through Marathon, which keeps its id"
)

// Change is a new version that is about to be started.
type Change struct {
	Next *Definition
	// Running are the apps that it would replace.
	Running []*workload.App
	Method  v1alpha1.Method
	Wanted  int
}

// Refusal says why a new version cannot be started safely, or is empty. Each version is an app
// with an id of its own, so whatever Marathon ties to an app's id would be lost or doubled.
func Refusal(c Change) string {
	for _, app := range c.Running {
		if data := LocalData(app); data != "" {
			return fmt.Sprintf("%s has %s, which a new version would lack and deleting the app would destroy", app.ID, data) + useMarathon
		}
	}
	next := c.Next.app
	if data := LocalData(next); data != "" {
		return fmt.Sprintf("the definition has %s, which would not pass from one version to the next", data) + useMarathon
	}
	for _, volume := range next.Volumes() {
		if external := volume.External; external != nil && !external.Shared {
			return fmt.Sprintf("Marathon lets only one app name the external volume %.80q, and each version is an app",
				external.Name) + useMarathon
		}
	}
	for _, name := range slices.Sorted(maps.Keys(next.Secrets)) {
		source := next.Secrets[name].Source
		if strings.HasPrefix(string(workload.ParseAppID(source)), string(next.ID)+"/") {
			return fmt.Sprintf("the secret %.200q is tied to the id %s, which no version has; move it to a folder above the app",
				source, next.ID) + useMarathon
		}
	}
	if longest := maxVersionIDLength - len("-") - hashLength - len("-") - restartLength; len(next.ID) > longest {
		return fmt.Sprintf("the app id is longer than %d characters, so Mesos could refuse the task ids of its versions", longest)
	}
	return singleInstanceRefusal(c)
}

func singleInstanceRefusal(c Change) string {
	if singleInstance(c.Next.app) && c.Wanted > 1 {
		return fmt.Sprintf("the label %s allows one task, not %d", singleInstanceLabel, c.Wanted)
	}
	if !singleInstance(c.Next.app) && !slices.ContainsFunc(c.Running, singleInstance) {
		return ""
	}
	switch c.Method {
	case v1alpha1.MethodUpThenDown, v1alpha1.MethodCanary, v1alpha1.MethodBlueGreen, v1alpha1.MethodBrutal:
		return fmt.Sprintf("the method %s runs two versions at once, which the label %s forbids; use downthenup",
			c.Method, singleInstanceLabel)
	}
	return ""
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
	next, err := in.definitionOf(revision)
	if err != nil {
		return finding{v1alpha1.ReasonInvalidSpec, err.Error()}
	}
	if why := Refusal(Change{Next: next, Running: in.Apps, Method: in.askedMethod(), Wanted: int(in.status.Wanted)}); why != "" {
		return finding{v1alpha1.ReasonUnsafe, why}
	}
	if i := slices.IndexFunc(in.foreign, func(app *workload.App) bool { return singleInstance(app) && app.Instances > 0 }); i >= 0 {
		message := fmt.Sprintf("%s has the label %s, and is not this rollout's to stop; ", in.foreign[i].ID, singleInstanceLabel)
		return finding{v1alpha1.ReasonUnsafe, message + in.takeOverAdvice()}
	}
	return finding{}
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
