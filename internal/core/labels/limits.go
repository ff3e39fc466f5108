package labels

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/limits"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// versionID is an id with what a Rollout or zdd.py adds to it: a colour, or a revision, which a restart lengthens.
var versionID = regexp.MustCompile(`^(.+)-(?:blue|green|[0-9a-f]{8}(?:-[0-9a-f]{4})?)$`)

// LimitOf returns the limits that bind an app. It goes by the id, since labels can name any group.
// A version lies beside its app, and so outside a prefix that names just that app. It is bound by that one too.
func (o Options) LimitOf(app *workload.App) limits.Binding {
	if len(o.Limits) == 0 {
		return limits.Binding{}
	}
	own, original := o.Limits.Of(string(app.ID)), o.limitOfOriginal(app.ID)
	if original == nil {
		return limits.Binding{own}
	}
	claims := claimsVersionOf(app, workload.AppID(original.Prefix))
	named := own != nil && own.Prefix == string(app.ID)
	switch {
	case named && !claims: // The operator has set this id apart.
		return limits.Binding{own}
	case own == nil, claims && !named: // A prefix that is left behind here covers the original too.
		return limits.Binding{original}
	}
	return limits.Binding{own, original}
}

// limitOfOriginal returns the limit whose prefix is the very app that an id would be a version of, or nil.
func (o Options) limitOfOriginal(id workload.AppID) *limits.Limit {
	parts := versionID.FindStringSubmatch(string(id))
	if parts == nil {
		return nil
	}
	if limit := o.Limits.Of(parts[1]); limit != nil && limit.Prefix == parts[1] {
		return limit
	}
	return nil
}

// claimsVersionOf reports whether an app's labels say that it is a version, a colour or a copy of another.
func claimsVersionOf(app *workload.App, original workload.AppID) bool {
	names := func(label string) bool { return workload.ParseAppID(app.Labels[label]) == original }
	return namedAfter(app) == original || slices.ContainsFunc([]string{GroupLabel, CopyLabel, "HAPROXY_APP_ID"}, names)
}

// Guests returns the apps of a group that are under another limit than those whose group it is: the apps with no limit, or
// else those with the limit of the group's own id. If limits differ and there are no such apps, all are guests.
func (o Options) Guests(apps []*workload.App) []*workload.App {
	if len(o.Limits) == 0 || len(apps) < 2 {
		return nil
	}
	without := func(limit limits.Binding) []*workload.App {
		return slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool { return o.LimitOf(app) == limit })
	}
	if guests := without(limits.Binding{}); len(guests) < len(apps) {
		return guests
	}
	if len(without(o.LimitOf(apps[0]))) == 0 {
		return nil
	}
	if group := Group(apps[0]); strings.HasPrefix(group, "/") {
		return without(o.LimitOf(&workload.App{ID: workload.AppID(group)}))
	}
	return apps
}

// possibleLeads leaves out the guests, so that none can take a group's services over.
func (o Options) possibleLeads(apps []*workload.App) []*workload.App {
	if len(o.Limits) == 0 {
		return apps
	}
	labelled := slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool { return !Labelled(app, o) })
	guests := o.Guests(labelled)
	if len(guests) == 0 || len(guests) == len(labelled) {
		return apps
	}
	return slices.DeleteFunc(labelled, func(app *workload.App) bool { return slices.Contains(guests, app) })
}

// peersOf returns the apps that are under the same limit as lead.
func (o Options) peersOf(lead *workload.App, apps []*workload.App) []*workload.App {
	if len(o.Limits) == 0 {
		return apps
	}
	return slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool { return o.LimitOf(app) != o.LimitOf(lead) })
}

func (r *reader) checkLimit(s *v1alpha1.Settings) {
	if r.invalid { // What could not be read would be refused a second time.
		return
	}
	if err := r.opts.LimitOf(r.app).Check(s); err != nil {
		r.fail(v1alpha1.ReasonOutsideLimit, "%v", err)
	}
}

// admit returns the apps that may give members to a service with the reader's settings.
func (r *reader) admit(s *v1alpha1.Settings, apps []*workload.App) []*workload.App {
	guests := r.opts.Guests(apps)
	if len(guests) == 0 || r.invalid {
		return apps
	}
	contested := slices.Contains(guests, r.app)
	admitted := slices.Clone(apps)
	for _, guest := range guests {
		switch err := r.opts.LimitOf(guest).Check(s); {
		case err == nil:
		case contested:
			r.fail(v1alpha1.ReasonOutsideLimit, "%s and %s are in one group under different limits, so the service stays as it is: %v",
				quote(string(r.app.ID)), quote(string(guest.ID)), err)
		default:
			r.warn(v1alpha1.ReasonOutsideLimit, "%s is in this group but gives no members: %v", quote(string(guest.ID)), err)
			admitted = slices.DeleteFunc(admitted, func(app *workload.App) bool { return app == guest })
		}
	}
	return admitted
}
