package conf

import (
	"slices"
	"strings"
	"unicode"
)

// App is where the port AppID sends the requests for one app.
type App struct{ ID, Backend string }

// Apps gives each app, by its id in lower case, its lowest port in the mode http.
func (f File) Apps() (apps []App) {
	taken := map[string]bool{}
	for _, s := range slices.SortedFunc(slices.Values(f.Services), byApp) {
		id := strings.ToLower(s.appID())
		if id != "" && s.Proxy.HTTP && !taken[id] && !strings.ContainsFunc(id, unicode.IsControl) {
			taken[id] = true
			if !s.Proxy.Tuning.NoAppIDRoute { // As in marathon-lb, the app's next port does not take its place.
				apps = append(apps, App{id, s.Proxy.Name})
			}
		}
	}
	return apps
}

func (w *writer) appIDs() {
	if !w.bound(AppID, w.AppID) {
		return
	}
	w.frontend(AppID, w.AppID)
	w.linef("  http-request set-var(txn.app) req.fhdr(x-marathon-app-id),lower")
	for _, app := range w.Apps() {
		w.useBackend(app.Backend, " { var(txn.app) -m str -- "+quote(app.ID)+" }")
	}
}
