package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// setForeignAside leaves in Apps only those that pacer made or was told to take over. No step sees the others.
func (in *intent) setForeignAside() {
	var own []*workload.App
	for _, app := range in.Apps {
		if in.made(app) || in.adopted(app) {
			own = append(own, app)
		} else {
			in.foreign = append(in.foreign, app)
		}
	}
	in.Apps = own
}

func (in *intent) made(app *workload.App) bool {
	if string(app.ID) == in.status.App && in.status.Own != nil {
		return true
	}
	return revisionOf(app) != "" && isVersionOf(app, in.status.App)
}

// adopted goes by status.versions, once the first pass has filled it.
func (in *intent) adopted(app *workload.App) bool {
	before := &in.rollout.Status
	if before.Target == nil {
		return in.foundAtStart(app)
	}
	return slices.ContainsFunc(before.Versions, func(v v1alpha1.VersionStatus) bool {
		// An emptied app is deleted before its entry goes, and someone may have used the id again meanwhile.
		reborn := v.Instances == 0 && v.Tasks == 0 && app.Instances > 0 && v.App != before.Target.App
		return v.App == string(app.ID) && !reborn
	})
}

// foundAtStart reports whether making the Rollout is the order to take an app over.
func (in *intent) foundAtStart(app *workload.App) bool {
	if labels.PinnedGroup(app) != "" && string(app.ID) != in.status.App && app.Labels[labels.AppLabel] == "" {
		return false // Only a label that anyone can write ties it to the group.
	}
	// With the store lost, an app that is newer than a version was not there to be taken over.
	return revisionOf(app) != "" || !slices.ContainsFunc(in.Apps, func(version *workload.App) bool {
		return in.made(version) && version.Labels[labels.CopyLabel] == "" && configuredAt(version) < configuredAt(app)
	})
}

func configuredAt(app *workload.App) string {
	return cmp.Or(app.VersionInfo.LastConfigChangeAt, app.Version)
}

// adoptForeign answers a TakeOver.
func (in *intent) adoptForeign() (message string, accepted bool) {
	if len(in.foreign) == 0 {
		return "there is no other app to take over", false
	}
	for _, app := range in.foreign {
		if data := LocalData(app); data != "" {
			return fmt.Sprintf("%s has %s, so pacer will not replace it", app.ID, data), false
		}
	}
	message = "taking over " + idsOf(in.foreign)
	in.Apps, in.foreign = slices.Concat(in.Apps, in.foreign), nil
	in.progressed = true
	if own := in.ownApp(); own != nil && in.status.Own == nil {
		// The next pass reads its definition.
		in.status.Own = &v1alpha1.OwnApp{Revision: takenOver, Instances: int32(own.Instances)}
	}
	return message, true
}

// LeavesAlone reports whether an app of a Rollout's group is, by its status, none of its versions.
func LeavesAlone(rollout *v1alpha1.Rollout, id workload.AppID) bool {
	status := &rollout.Status
	if status.Target == nil || status.Target.App == string(id) || status.Own != nil && status.App == string(id) {
		return false
	}
	return !slices.ContainsFunc(status.Versions, func(v v1alpha1.VersionStatus) bool { return v.App == string(id) })
}

// keptForData reports whether an old app has done with its tasks, and stays only for its data.
func (o *observation) keptForData(app *workload.App) bool {
	return app != o.goal && app.Instances == 0 && LocalData(app) != "" && o.tasksOf(app) == 0
}

// leftAlone reports the apps of the group that the rollout will not remove.
func (o *observation) leftAlone() finding {
	if len(o.foreign) > 0 {
		message := "pacer did not make " + idsOf(o.foreign) + ", which shares this rollout's services and is left running; "
		return finding{v1alpha1.ReasonForeignApp, message + o.takeOverAdvice()}
	}
	if app := o.find(o.keptForData); app != nil {
		message := fmt.Sprintf("%s is kept with no tasks, as deleting it would destroy %s", app.ID, LocalData(app))
		return finding{v1alpha1.ReasonAppKept, message}
	}
	return finding{}
}

func (in *input) takeOverAdvice() string {
	return "remove it in Marathon, or have it drained and deleted with: pacer rollout take-over " + in.rollout.Name
}

func idsOf(apps []*workload.App) string {
	var ids []string
	for _, app := range apps {
		ids = append(ids, string(app.ID))
	}
	return strings.Join(ids, ", ")
}
