package labels

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// borrowed are the guards that an app's service has taken from another app of its group.
type borrowed struct {
	by     workload.AppID
	guards []v1alpha1.Guard
}

// borrowGuards puts in force the guards that the group's newest other app adds. Its tasks could not
// join without them, and it would never get to replace the app that gives the settings.
func (f family) borrowGuards(s *v1alpha1.Settings, lead *reader, apps []*workload.App) borrowed {
	for _, app := range slices.Backward(apps) {
		if app == lead.app || app.Err != nil || len(app.Tasks) == 0 {
			continue
		}
		r := &reader{app: app, ports: pinnedPorts(app), index: lead.index, opts: lead.opts}
		if r.index >= len(r.ports) || !f.asks(app, r.index, r.opts) {
			break
		}
		next := r.settings(f)
		r.reportUnread(f, unreadLabels(app, len(r.ports)))
		if r.invalid || (s.HAProxy == nil && (s.Listener == nil || next.Listener == nil)) {
			break
		}
		added := v1alpha1.Unmet(guardsAsked(app, r.index, f.options(r.opts)), s.Guards())
		for _, guard := range added {
			copyGuard(guard.Kind, s, next)
		}
		return borrowed{lead.app.ID, added}
	}
	return borrowed{}
}

func copyGuard(kind v1alpha1.GuardKind, to, from *v1alpha1.Settings) {
	switch kind {
	case v1alpha1.GuardTLS: // Its clients call another port, as a rule.
		if to.Listener != nil && from.Listener != nil {
			to.Listener.TLS, to.Listener.Port = from.Listener.TLS, from.Listener.Port
		}
	case v1alpha1.GuardAllowedSources:
		*allowedSources(to) = *allowedSources(from)
	case v1alpha1.GuardPaths, v1alpha1.GuardRedirect:
		to.Routes = from.Routes
	case v1alpha1.GuardRoutes:
		to.Routes, to.Mode = from.Routes, from.Mode
	case v1alpha1.GuardVLANs:
		to.Listener.VLANs = from.Listener.VLANs
	case v1alpha1.GuardServerTLS:
		to.BigIP.ServerTLSProfile = from.BigIP.ServerTLSProfile
	case v1alpha1.GuardIRules:
		to.BigIP.IRules = from.BigIP.IRules
	case v1alpha1.GuardAuth:
		to.HAProxy.Auth, to.Mode = from.HAProxy.Auth, from.Mode
	case v1alpha1.GuardHSTS:
		to.HAProxy.HSTS, to.Mode = from.HAProxy.HSTS, from.Mode
	case v1alpha1.GuardBindOptions, v1alpha1.GuardClientCertificate:
		to.HAProxy.Bind = from.HAProxy.Bind
	default:
		copyTemplateGuard(kind, to, from)
	}
}

// replace gives an app's tasks the borrowed guards in place of their own of those kinds, so that a rollout can still go back.
func (b borrowed) replace(app workload.AppID, own []v1alpha1.Guard) []v1alpha1.Guard {
	if app != b.by {
		return own
	}
	for i := range own {
		if j := slices.IndexFunc(b.guards, func(g v1alpha1.Guard) bool { return g.Kind == own[i].Kind }); j >= 0 {
			own[i] = b.guards[j]
		}
	}
	return own
}
