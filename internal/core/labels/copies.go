package labels

import (
	"strings"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// The labels that only a Rollout sets.
const (
	// RevisionLabel names the version.
	RevisionLabel = "PACER_REVISION"
	// AppLabel is the id that the version was made with, so that a copy under another id is known for one.
	AppLabel = "PACER_APP"
	// CopyLabel marks the temporary version of an app that keeps its id, and holds that id.
	CopyLabel = "PACER_COPY_OF"
)

const reasonCopiedVersion = "CopiedVersion"

// CopyOfVersion reports whether an app has the labels of a Rollout's version but not its id.
// Such an app stands on its own: its pins and its deployment group are another's.
func CopyOfVersion(app *workload.App) bool {
	if app.Labels[GroupLabel] == "" {
		return false
	}
	if own, ok := app.Labels[AppLabel]; ok {
		return workload.ParseAppID(own) != app.ID
	}
	return app.Labels[RevisionLabel] != "" && namedAfter(app) == ""
}

// namedAfter returns the id to which a version's own adds a revision or a colour, or "" if it has no such id.
func namedAfter(app *workload.App) workload.AppID {
	revision := app.Labels[RevisionLabel]
	if revision == "" {
		return ""
	}
	if base, ok := strings.CutSuffix(string(app.ID), "-"+revision); ok {
		return workload.AppID(base)
	}
	if base := workload.ParseAppID(app.Labels["HAPROXY_APP_ID"]); app.ID == base+"-blue" || app.ID == base+"-green" {
		return base
	}
	return ""
}

// copiedBeside finds the copy that kept the revision at the end of its id, of a version that has no PACER_APP.
// Only the app that leads the group shows it up.
func copiedBeside(app, lead *workload.App) bool {
	if _, stamped := app.Labels[AppLabel]; stamped {
		return false
	}
	base, home := namedAfter(app), namedAfter(lead)
	return base != "" && home != "" && base != home
}

// pinOf returns a pin that counts.
func pinOf(app *workload.App, name string) string {
	if value := strings.TrimSpace(app.Labels[name]); value != "" && !CopyOfVersion(app) {
		return value
	}
	return ""
}
