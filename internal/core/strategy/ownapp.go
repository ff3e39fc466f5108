package strategy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// The app under the Rollout's own id has no label of pacer's. This file keeps the record of what it runs.

// reasonUnread is no fault. The pass must be made again with a fresh read of the own app's definition.
const reasonUnread = "Unread"

// takenOver stands for the revision of an own app that was taken over in order to be replaced.
const takenOver = "taken-over"

// ownApp returns the app that has kept the Rollout's id, or nil.
func (in *intent) ownApp() *workload.App {
	if !in.keepsID() {
		return nil
	}
	return in.app(in.status.App)
}

// runs names the revision whose definition an app has. It is empty for an app that pacer knows nothing of.
func (in *intent) runs(app *workload.App) string {
	if own := in.status.Own; own != nil && string(app.ID) == in.status.App {
		return own.Revision
	}
	return revisionOf(app)
}

// updateOpen reports whether a definition was sent that may yet land.
func (in *intent) updateOpen() bool { return in.status.Own != nil && in.status.Own.Update != nil }

// isStale reports whether a task of the own app is from before its update, which may be about to land.
func (in *intent) isStale(app *workload.App, t *workload.Task) bool {
	own := in.status.Own
	if own == nil || string(app.ID) != in.status.App {
		return false
	}
	upTo := own.StaleUpTo
	if own.Update != nil {
		upTo = cmp.Or(own.Update.AppVersion, upTo)
	}
	return upTo != "" && t.Version <= upTo
}

// NeedsDefinition reports whether the next pass needs an app's whole JSON in Facts.Definitions.
func NeedsDefinition(rollout *v1alpha1.Rollout, app *workload.App) bool {
	status := &rollout.Status
	switch {
	case status.Target == nil:
		return true
	case string(app.ID) != status.App:
		return false
	case status.Own == nil:
		return cmp.Or(rollout.Spec.IDPolicy, status.IDPolicy) == v1alpha1.IDKeep
	}
	return status.Own.ConfigVersion != configuredAt(app)
}

// runningDefinition returns the own app's definition, as of the same change as the app itself.
func (in *intent) runningDefinition(app *workload.App) (*Definition, finding) {
	data := in.Definitions[app.ID]
	var read struct{ VersionInfo workload.VersionInfo }
	if json.Unmarshal(data, &read) == nil && read.VersionInfo.LastConfigChangeAt != "" {
		if again, err := workload.DecodeApp(data); err == nil && configuredAt(again) != configuredAt(app) {
			data = nil
		}
	}
	if data == nil {
		return nil, finding{reasonUnread, fmt.Sprintf("%s has changed in Marathon, and is being read again", app.ID)}
	}
	d, err := Parse(data)
	if err != nil {
		return nil, finding{v1alpha1.ReasonInvalidSpec, fmt.Sprintf("%s cannot be taken over: %v", app.ID, err)}
	}
	return d, finding{}
}

// followOwnApp brings the record up to date, and returns what forbids any step.
func (in *intent) followOwnApp() finding {
	app, status := in.ownApp(), &in.status
	if app == nil {
		return in.followDeletion()
	}
	if app.Instances > maxInstances {
		message := fmt.Sprintf("%s has %d instances, and a Rollout at most %d", app.ID, app.Instances, maxInstances)
		return finding{v1alpha1.ReasonInvalidSpec, message}
	}
	if status.Own == nil {
		status.Own = &v1alpha1.OwnApp{Instances: int32(app.Instances)}
	}
	own := status.Own
	switch {
	case own.ConfigVersion != configuredAt(app):
		running, blocked := in.runningDefinition(app)
		if blocked.reason != "" {
			return blocked
		}
		if own.Update != nil && own.Update.Fingerprint == fingerprint(running.canonical) {
			in.updateLanded()
		} else {
			in.identify(running)
			in.findStale(app)
		}
		own.ConfigVersion = configuredAt(app)
	case own.Update != nil && own.Update.Accepted:
		in.updateLanded() // It had this definition already, so Marathon restarts nothing.
	}
	in.followOwnSize(app)
	in.forgetSettled(app)
	return finding{}
}

func (in *intent) updateLanded() {
	own := in.status.Own
	own.Revision, own.StaleUpTo = own.Update.Revision, own.Update.AppVersion
	own.Update = nil
	in.progressed = true
}

// identify names a definition that pacer did not just send.
func (in *intent) identify(running *Definition) {
	status, own := &in.status, in.status.Own
	was := own.Revision
	own.Update = nil
	known := []*v1alpha1.Revision{status.Stable, status.Target}
	if status.Target != nil && status.Target.Name == was {
		slices.Reverse(known)
	}
	for _, revision := range known {
		if revision == nil {
			continue
		}
		if d, err := in.definitionOf(revision); err == nil && d.RunsAs(running) {
			own.Revision = revision.Name
			if was != "" && was != takenOver && was != revision.Name && revision != status.Target {
				in.noteEdit(revision)
			}
			return
		}
	}
	found := &v1alpha1.Revision{Name: running.Hash, App: status.App, Definition: runtime.RawExtension{Raw: running.canonical}}
	if in.spec != nil && in.spec.RunsAs(running) {
		found.Name, found.Definition.Raw = in.spec.Hash, in.spec.canonical
	}
	own.Revision = found.Name
	if status.Target != nil && was != takenOver {
		in.noteEdit(found)
	}
}

// findStale marks the tasks from before a definition that pacer has no record of sending, if a copy can stand in for them.
func (in *intent) findStale(app *workload.App) {
	own := in.status.Own
	for i := range app.Tasks {
		if version := app.Tasks[i].Version; len(in.Apps) > 1 && version < configuredAt(app) {
			own.StaleUpTo = max(own.StaleUpTo, version)
		}
	}
}

// forgetSettled drops what is over from the record, so that it stays the same at rest.
func (in *intent) forgetSettled(app *workload.App) {
	own := in.status.Own
	if own.AskedAt != nil && in.Now.Sub(own.AskedAt.Time) >= killTimeout {
		own.Update, own.Asked = nil, nil
	}
	stale := func(t workload.Task) bool { return !Ended(&t) && t.Version <= own.StaleUpTo }
	// A listing that lacks tasks, as after a change of leader, does not show that the stale ones are gone.
	whole := len(app.Deployments) == 0 && len(app.Tasks) >= app.Instances
	if whole && !slices.ContainsFunc(app.Tasks, stale) {
		own.StaleUpTo = ""
	}
	if own.Update == nil && len(own.Asked) == 0 && own.StaleUpTo == "" {
		own.AskedAt = nil
	}
}

// recordOwnWrites notes what the plan asks of the own app, so that a later pass can tell it from someone else's change.
func (st *step) recordOwnWrites() {
	status := &st.status
	for _, w := range st.plan.Writes {
		if !st.keepsID() || string(w.App) != status.App {
			continue
		}
		status.Own = cmp.Or(status.Own, &v1alpha1.OwnApp{})
		own := status.Own
		own.AskedAt = st.stamp()
		if to := int32(w.To); to != own.Instances && !slices.Contains(own.Asked, to) {
			own.Asked = append(own.Asked, to)
		}
		if w.Verb == Create || w.Verb == Update {
			own.Update = &v1alpha1.OwnUpdate{Revision: status.Target.Name, Fingerprint: fingerprint(w.Definition)}
			if app := st.ownApp(); app != nil {
				own.Update.AppVersion = app.Version
			}
		}
	}
}

// Succeeded records in the plan's status that Marathon accepted every write.
func (plan *Plan) Succeeded() {
	isUpdate := func(w Write) bool { return w.Verb == Update }
	if own := plan.Status.Own; own != nil && own.Update != nil && slices.ContainsFunc(plan.Writes, isUpdate) {
		own.Update.Accepted = true
	}
}
