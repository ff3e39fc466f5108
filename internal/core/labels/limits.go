package labels

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/limits"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// versionSuffix is what a Rollout or zdd.py adds to an id: a colour, or a revision, which a restart lengthens.
var versionSuffix = regexp.MustCompile(`^(blue|green|[0-9a-f]{8}(-[0-9a-f]+)?)$`)

// LimitOf returns the limit that binds an app, or nil. It goes by the id, since labels can name any group.
// A version or a colour is also bound as the app whose id it adds a suffix to.
func (o Options) LimitOf(app *workload.App) *limits.Limit {
	if len(o.Limits) == 0 {
		return nil
	}
	ids := []string{string(app.ID)}
	// An app with no limit of its own can gain nothing by its labels.
	unlimited := o.Limits.Of(ids...) == nil
	originals := []string{app.Labels[GroupLabel], app.Labels[CopyLabel], app.Labels["HAPROXY_APP_ID"], string(namedAfter(app))}
	for _, original := range originals {
		original = string(workload.ParseAppID(original))
		suffix, ok := strings.CutPrefix(string(app.ID), original+"-")
		if ok && !strings.Contains(suffix, "/") && (unlimited || versionSuffix.MatchString(suffix)) {
			ids = append(ids, original)
		}
	}
	return o.Limits.Of(ids...)
}

// Guests returns the apps of a group that are under another limit than those whose group it is: the apps with no limit, or
// else those with the limit of the group's own id. If limits differ and there are no such apps, all are guests.
func (o Options) Guests(apps []*workload.App) []*workload.App {
	if len(o.Limits) == 0 || len(apps) < 2 {
		return nil
	}
	without := func(limit *limits.Limit) []*workload.App {
		return slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool { return o.LimitOf(app) == limit })
	}
	if guests := without(nil); len(guests) < len(apps) {
		return guests
	}
	if len(without(o.LimitOf(apps[0]))) == 0 {
		return nil
	}
	if group := Group(apps[0]); strings.HasPrefix(group, "/") {
		return without(o.Limits.Of(group))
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
