package labels

import (
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Service is what one port of a group asks for.
type Service struct {
	// Name is the name of the LoadBalancerService object.
	Name      string
	Group     string
	PortIndex int
	// App is the app whose labels gave the settings.
	App workload.AppID
	// Pod says that it is a Marathon pod.
	Pod bool

	// Settings is nil when a problem is blocking.
	Settings *v1alpha1.Settings
	Problems []v1alpha1.Problem
	// Guards is the protection that App's labels ask for, valid or not.
	Guards []v1alpha1.Guard
	// Protection is set only for an invalid service on HAProxy, which is closed while it lacks that.
	Protection *v1alpha1.Protection
	// Lookup finds an invalid service on a BIG-IP. It is nil if not even its name can be told.
	Lookup *v1alpha1.Lookup
	// Unreadable says that the app could not be read. It may have more ports than this one, and none may be retired.
	Unreadable bool
	// Twin is set if another port of the app has the same number on a BIG-IP, for the other of tcp and udp.
	Twin *Twin
	// NamedAfterColour says that the name on a BIG-IP has the id of whichever app leads the deployment group.
	NamedAfterColour bool

	MemberSets []v1alpha1.MemberSet
	LeftOut    []v1alpha1.LeftOutTask
}

// Refused returns the service without its settings, which the store would not take.
func (s *Service) Refused(cause error) *Service {
	refused := *s
	refused.Settings, refused.Lookup = nil, nil
	refused.Problems = append(slices.Clone(s.Problems), v1alpha1.Problem{
		Reason: v1alpha1.ReasonInvalidSpec, Blocking: true, Message: "the store refused the settings from the labels: " + cause.Error(),
	})
	return &refused
}

// family is a set of labels that publishes apps on one kind of balancer. Each has its own objects, as their listeners differ.
type family struct {
	prefix     string
	objectName func(group string, portIndex int) string
	installed  func(Options) bool
	// asks reports whether one port of an app wants a balancer that pacer serves.
	asks func(app *workload.App, portIndex int, opts Options) bool
	// joins reports whether an app may give members to the services of lead.
	joins func(app, lead *workload.App, opts Options) bool
	read  func(*reader, *v1alpha1.Settings)
}

var families = []family{f5Family, haproxyFamily}

// Services returns the services of the group that the apps belong to: one for each port and
// kind of balancer that is asked for. The settings come from the oldest app. Services that
// want the same name or address are left for the caller, who knows which came first.
func Services(apps []*workload.App, opts Options) []Service { return ServicesFrom(apps, "", opts) }

// ServicesFrom is Services with the settings of the app stable, if that is among the apps.
func ServicesFrom(apps []*workload.App, stable workload.AppID, opts Options) []Service {
	group := apps
	apps = slices.SortedFunc(slices.Values(workload.AppsFirst(group)), bySeniority)
	leads := opts.possibleLeads(apps)
	if i := slices.IndexFunc(leads, func(app *workload.App) bool { return app.ID == stable }); i >= 0 {
		leads = leads[i : i+1]
	}
	var services []Service
	for _, f := range families {
		if i := slices.IndexFunc(leads, func(app *workload.App) bool { return f.covers(app, opts) }); i >= 0 {
			services = append(services, f.services(leads[i], apps, opts)...)
		}
	}
	for _, s := range services {
		Supersede(s.MemberSets, nil, apps, stable)
	}
	reportOutranked(services, group)
	return services
}

// Labelled reports whether an app asks for a balancer that pacer serves. An app whose labels cannot be read might.
func Labelled(app *workload.App, opts Options) bool {
	return slices.ContainsFunc(families, func(f family) bool { return f.covers(app, opts) })
}

// Unserved reports whether an app names a partition or an HAProxy group, but none that pacer serves.
func Unserved(app *workload.App, opts Options) bool {
	return (Partition(app) != "" || hasHAProxyGroup(app)) && !Labelled(app, opts)
}

func (f family) covers(app *workload.App, opts Options) bool {
	if app.ID == opts.IgnoreApp || !f.installed(opts) || !opts.InScope(Group(app)) {
		return false
	}
	if app.Err != nil {
		return app.Labels == nil || f.wants(app, 0, opts)
	}
	for i := range max(len(app.ServicePorts()), 1) {
		if f.wants(app, i, opts) {
			return true
		}
	}
	return false
}

func (f family) services(lead *workload.App, group []*workload.App, opts Options) []Service {
	var apps, outsiders []*workload.App
	for _, app := range group {
		switch {
		case !Labelled(app, opts), copiedBeside(app, lead):
		// A version must take traffic before it is promoted, even if it would move the service.
		case app.Err != nil || lead.Err != nil || PinnedGroup(app) != "" || f.joins(app, lead, opts):
			apps = append(apps, app)
		case f.covers(app, opts):
			outsiders = append(outsiders, app)
		}
	}
	var ports []workload.Port
	if lead.Err == nil {
		ports = pinnedPorts(lead)
	}
	key := Group(lead)
	unread := unreadLabels(lead, len(ports))
	var services []Service
	var read []*v1alpha1.Settings
	for i := range max(len(ports), 1) {
		if lead.Err == nil && !f.wants(lead, i, opts) {
			continue
		}
		s := Service{Name: f.objectName(key, i), Group: key, PortIndex: i, App: lead.ID, Pod: lead.IsPod(), Unreadable: lead.Err != nil}
		r := &reader{app: lead, ports: ports, index: i, opts: opts}
		settings := r.settings(f)
		if settings != nil {
			r.reportUnread(f, unread)
			s.Guards = guardsAsked(lead, i, f.options(opts))
		}
		admitted := r.admit(settings, apps)
		memberOptions := f.options(opts)
		if !r.invalid {
			memberOptions = opts.For(settings)
			memberOptions.borrowed = f.borrowGuards(settings, r, opts.peersOf(lead, apps))
		}
		var fits bool
		s.MemberSets, s.LeftOut, fits = Members(admitted, i, memberOptions)
		if !fits {
			r.fail(ReasonTooManyMembers, "one service may have %d members from %d apps at most", v1alpha1.MaxMembers, MaxApps)
		}
		for _, app := range apps {
			if app != lead && app.Err != nil {
				r.warn(ReasonInvalidApp, "%s cannot be read, so no member leaves: %v", quote(string(app.ID)), app.Err)
			}
		}
		r.reportTargets(apps)
		for _, app := range outsiders {
			r.warn(ReasonInvalidApp, "%s is in this group but names another balancer, so it gives no members", quote(string(app.ID)))
		}
		s.Problems = r.problems
		if r.invalid {
			s.Lookup = r.lookup(settings)
			if settings != nil && settings.HAProxy != nil {
				s.Protection = protection(lead, i, opts)
			}
		} else {
			s.Settings = settings
			s.NamedAfterColour = settings.BigIP != nil && r.namedAfterColour()
		}
		services = append(services, s)
		read = append(read, settings)
	}
	separateTwins(services, read)
	return services
}

func (r *reader) settings(f family) *v1alpha1.Settings {
	if r.app.Err != nil {
		r.fail(ReasonInvalidApp, "the app cannot be read: %v", r.app.Err)
		return nil
	}
	if len(r.ports) == 0 && r.app.IsPod() {
		r.fail(ReasonNoPorts, "the pod has no endpoint: give one of its containers endpoints")
		return nil
	}
	if len(r.ports) == 0 {
		r.fail(ReasonNoPorts, "the app has no service port: give it portDefinitions, or portMappings with a servicePort")
		return nil
	}
	r.checkPins()
	settings := &v1alpha1.Settings{AppPort: appPort(r.ports, r.index)}
	f.read(r, settings)
	r.checkLimit(settings)
	return settings
}
