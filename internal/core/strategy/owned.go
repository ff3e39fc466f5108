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
func (p *pass) setForeignAside() {
	var own []*workload.App
	for _, app := range p.Apps {
		if p.made(app) || p.adopted(app) {
			own = append(own, app)
		} else {
			p.foreign = append(p.foreign, app)
		}
	}
	p.Apps = own
}

func (p *pass) made(app *workload.App) bool {
	return revisionOf(app) != "" && isVersionOf(app, p.status.App)
}

// adopted goes by status.versions, once the first pass has filled it.
func (p *pass) adopted(app *workload.App) bool {
	before := &p.rollout.Status
	if before.Target == nil {
		return p.foundAtStart(app)
	}
	return slices.ContainsFunc(before.Versions, func(v v1alpha1.VersionStatus) bool {
		// An emptied app is deleted before its entry goes, and someone may have used the id again meanwhile.
		reborn := v.Instances == 0 && v.Tasks == 0 && app.Instances > 0 && v.App != before.Target.App
		return v.App == string(app.ID) && !reborn
	})
}

// foundAtStart reports whether making the Rollout is the order to take an app over.
func (p *pass) foundAtStart(app *workload.App) bool {
	if labels.PinnedGroup(app) != "" && string(app.ID) != p.status.App && app.Labels[labels.AppLabel] == "" {
		return false // Only a label that anyone can write ties it to the group.
	}
	// With the store lost, an app that is newer than a version was not there to be taken over.
	return revisionOf(app) != "" || !slices.ContainsFunc(p.Apps, func(version *workload.App) bool {
		return p.made(version) && configuredAt(version) < configuredAt(app)
	})
}

func configuredAt(app *workload.App) string {
	return cmp.Or(app.VersionInfo.LastConfigChangeAt, app.Version)
}

// adoptForeign answers a TakeOver.
func (p *pass) adoptForeign() (message string, accepted bool) {
	if len(p.foreign) == 0 {
		return "there is no other app to take over", false
	}
	for _, app := range p.foreign {
		if data := LocalData(app); data != "" {
			return fmt.Sprintf("%s has %s, so pacer will not replace it", app.ID, data), false
		}
	}
	message = "taking over " + idsOf(p.foreign)
	p.Apps, p.foreign, p.progressed = slices.Concat(p.Apps, p.foreign), nil, true
	return message, true
}

func (p *pass) isForeign(id string) bool {
	return slices.ContainsFunc(p.foreign, func(app *workload.App) bool { return string(app.ID) == id })
}

// LeavesAlone reports whether an app of a Rollout's group is, by its status, none of its versions.
func LeavesAlone(rollout *v1alpha1.Rollout, id workload.AppID) bool {
	status := &rollout.Status
	if status.Target == nil || status.Target.App == string(id) {
		return false
	}
	return !slices.ContainsFunc(status.Versions, func(v v1alpha1.VersionStatus) bool { return v.App == string(id) })
}

// parked reports whether an old app has done with its tasks, and stays only for its data.
func (p *pass) parked(app *workload.App) bool {
	return app != p.goal && app.Instances == 0 && LocalData(app) != "" && p.tasksOf(app) == 0
}

// leftAlone reports the apps of the group that the rollout will not remove.
func (p *pass) leftAlone() finding {
	if len(p.foreign) > 0 {
		return finding{v1alpha1.ReasonForeignApp, fmt.Sprintf("pacer did not make %s, which shares this rollout's services and is left running; %s",
			idsOf(p.foreign), p.takeOverAdvice())}
	}
	if i := slices.IndexFunc(p.Apps, p.parked); i >= 0 {
		return finding{v1alpha1.ReasonAppKept, fmt.Sprintf("%s is kept with no tasks, as deleting it would destroy %s", p.Apps[i].ID, LocalData(p.Apps[i]))}
	}
	return finding{}
}

func (p *pass) takeOverAdvice() string {
	return "remove it in Marathon, or have it drained and deleted with: pacer rollout take-over " + p.rollout.Name
}

func idsOf(apps []*workload.App) string {
	var ids []string
	for _, app := range apps {
		ids = append(ids, string(app.ID))
	}
	return strings.Join(ids, ", ")
}
