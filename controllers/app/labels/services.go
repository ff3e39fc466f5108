package labels

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// Service is what one port of a group asks for.
type Service struct {
	// Name is the name of the LoadBalancerService object.
	Name      string
	Group     string
	PortIndex int
	// App is the app whose labels gave the settings.
	App marathon.AppID

	// Settings is nil when a problem is blocking.
	Settings *v1alpha1.Settings
	Problems []v1alpha1.Problem
	// TLSUnusable says that TLS was asked for in a form that cannot be used, so Settings has none.
	TLSUnusable bool
	// Unreadable says that the app could not be read. It may have more ports than this one, and none may be retired.
	Unreadable bool

	MemberSets []v1alpha1.MemberSet
	LeftOut    []v1alpha1.LeftOutTask
}

// family is a set of labels that publishes apps on one kind of balancer.
type family struct {
	// target names where the app asks to be published, or is empty if that is nowhere pacer serves.
	target func(*marathon.App, Options) string
	// read adds what the family's labels say of one port.
	read func(*reader, *v1alpha1.Settings)
}

var families = []family{{target: f5Partition, read: readF5}}

// Services returns one service for each port of the group that the apps belong to, or
// none if no app is labelled. The settings come from the group's stable version. Services
// that want the same name or address are left for the caller, who knows which came first.
func Services(apps []*marathon.App, opts Options) []Service {
	apps = slices.DeleteFunc(slices.Clone(apps), func(app *marathon.App) bool { return !Labelled(app, opts) })
	if len(apps) == 0 {
		return nil
	}
	slices.SortFunc(apps, bySeniority)
	lead := apps[0]
	var strays []*marathon.App
	apps = slices.DeleteFunc(apps, func(app *marathon.App) bool {
		stray := app.Err == nil && lead.Err == nil && !sharesTarget(app, lead, opts)
		if stray {
			strays = append(strays, app)
		}
		return stray
	})

	var ports []marathon.Port
	if lead.Err == nil {
		ports = lead.ServicePorts()
	}
	group := Group(lead)
	services := make([]Service, max(len(ports), 1))
	for i := range services {
		s := Service{Name: ObjectName(group, i), Group: group, PortIndex: i, App: lead.ID, Unreadable: lead.Err != nil}
		r := &reader{app: lead, ports: ports, index: i, opts: opts}
		settings := r.settings()
		var fits bool
		if s.MemberSets, s.LeftOut, fits = members(apps, i, opts); !fits {
			r.fail(ReasonTooManyMembers, "one service may have %d members from %d apps at most", v1alpha1.MaxMembers, maxApps)
		}
		for _, app := range apps[1:] {
			if app.Err != nil {
				r.warn(ReasonInvalidApp, "%s cannot be read, so no member leaves: %v", quote(string(app.ID)), app.Err)
			}
		}
		for _, app := range strays {
			r.warn(ReasonInvalidApp, "%s is in this group but names another balancer, so it gives no members", quote(string(app.ID)))
		}
		if !r.invalid {
			s.Settings = settings
		}
		s.Problems, s.TLSUnusable = r.problems, r.tlsUnusable
		services[i] = s
	}
	return services
}

// Labelled reports whether an app asks for a balancer that pacer serves. An app whose labels cannot be read might.
func Labelled(app *marathon.App, opts Options) bool {
	if app.ID == opts.IgnoreApp || !opts.InScope(Group(app)) {
		return false
	}
	return (app.Err != nil && app.Labels == nil) ||
		slices.ContainsFunc(families, func(f family) bool { return f.target(app, opts) != "" })
}

func sharesTarget(a, b *marathon.App, opts Options) bool {
	return slices.ContainsFunc(families, func(f family) bool {
		target := f.target(a, opts)
		return target != "" && target == f.target(b, opts)
	})
}

func (r *reader) settings() *v1alpha1.Settings {
	if r.app.Err != nil {
		r.fail(ReasonInvalidApp, "the app cannot be read: %v", r.app.Err)
		return nil
	}
	if len(r.ports) == 0 {
		r.fail(ReasonNoPorts, "the app has no service port: give it portDefinitions, or portMappings with a servicePort")
		return nil
	}
	settings := &v1alpha1.Settings{}
	for _, f := range families {
		if f.target(r.app, r.opts) != "" {
			f.read(r, settings)
		}
	}
	return settings
}
