package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const kindMarathonLB = "marathon-lb"

// comparison sets what pacer makes of the apps beside what marathon-lb does.
type comparison struct {
	settings *settings.Run
	// apps are all of Marathon's, in the order of its listing.
	apps     []*workload.App
	pods     []*workload.App
	byID     map[workload.AppID]*workload.App
	services []served
	reports  []render.Report
	// config is the file that HAProxy would get.
	config []byte
}

// served is a service that HAProxy would have.
type served struct {
	*v1alpha1.Settings
	group string
	index int
	sets  []v1alpha1.MemberSet
}

func (s served) String() string { return fmt.Sprintf("%s port %d", labels.Printable(s.group), s.index) }

func (s served) empty() bool {
	return !slices.ContainsFunc(s.sets, func(set v1alpha1.MemberSet) bool { return len(set.Members) > 0 })
}

// difference is one way in which apps can differ.
type difference struct {
	check, summary, fix string
	// find returns a line for each case.
	find func(*comparison) []string
}

var differences = []difference{
	{"refused", "pacer would not serve these", "correct the labels, or declare the service's settings", (*comparison).refused},
	{"labels", "these are served, but not as every label says", "change the labels, or do without", (*comparison).partlyServed},
	{"auth", "these are guarded on every port", "make sure that their clients can meet that", (*comparison).stricterAuth},
	{"routes", "these requests would reach another service", "set HAPROXY_n_BACKEND_WEIGHT, or remove the route",
		(*comparison).otherRoutes},
	{"hosts", "these hosts work where marathon-lb's do not", "make sure that this is meant", (*comparison).widerHosts},
	{"health", "these have other tasks in service", "see docs/reference/marathon-lb.md for the rules", (*comparison).otherTasks},
	{"pods", "pacer would serve these, and marathon-lb serves no pod", "remove the labels of any that it should not",
		(*comparison).otherPods},
	{"ports", "these IP-per-task apps get another port than from marathon-lb", "set HAPROXY_n_PORT", (*comparison).otherPorts},
}

// checkTakeover is for a pacer that takes the place of marathon-lb, or of any HAProxy.
func checkTakeover(ctx context.Context, s *settings.Run, apps, pods []*workload.App) (subjects []Subject) {
	if s.MarathonLB.Mode == "" && !s.HAProxy.SharesPorts() {
		return nil
	}
	c, err := compareWithMarathonLB(s, apps)
	if err != nil { // The check of HAProxy's settings reports it.
		return nil
	}
	c.pods = pods
	if s.MarathonLB.Mode != "" {
		subjects = append(subjects, c.subject())
	}
	if s.HAProxy.MasterSocket == "" && !ownHAProxyRuns(ctx, s) {
		subjects = append(subjects, checkChangeover(ctx, s, c.config))
	}
	return subjects
}

// compareWithMarathonLB needs the hosts of the labelled apps resolved.
func compareWithMarathonLB(s *settings.Run, apps []*workload.App) (*comparison, error) {
	c := &comparison{settings: s, apps: apps, byID: map[workload.AppID]*workload.App{}}
	opts := s.Labels.Options()
	opts.Partitions = nil
	for _, app := range apps {
		c.byID[app.ID] = app
	}
	objects, reports := render.Objects(slices.Clone(apps), opts)
	config, more, err := render.HAProxy(s.HAProxy.Layout.Config(s.Labels.HAProxyGroups), objects)
	c.config = config
	c.reports = slices.Concat(reports, more)
	for i := range objects {
		spec := &objects[i].Spec
		refused := func(r render.Report) bool { return r.Blocking && r.Service == objects[i].Name }
		if spec.Generated.HAProxy != nil && !slices.ContainsFunc(more, refused) {
			c.services = append(c.services, served{spec.Generated, spec.Source.Group, int(spec.Source.PortIndex), spec.MemberSets})
		}
	}
	return c, err
}

func (c *comparison) subject() Subject {
	subject := Subject{Kind: kindMarathonLB, Name: "and what would differ from it"}
	for _, d := range differences {
		lines := d.find(c)
		if slices.Sort(lines); len(lines) > 0 {
			subject.add(finding.Warn(d.check, "%s:", d.summary).WithNotes(slices.Compact(lines)...).WithFix("%s", d.fix))
		}
	}
	if len(subject.Checks) == 0 {
		subject.add(finding.Pass("apps", "%s, with no difference beyond those below", terminal.Count(len(c.services), "service")))
	}
	for _, warning := range c.settings.MarathonLB.Warnings {
		subject.add(finding.Warn("settings", "%s", warning))
	}
	subject.add(c.siteWide())
	return subject
}

func (c *comparison) refused() []string      { return c.problems(true) }
func (c *comparison) partlyServed() []string { return c.problems(false) }

func (c *comparison) problems(blocking bool) (lines []string) {
	for _, r := range c.reports {
		if r.Blocking == blocking {
			lines = append(lines, fmt.Sprintf("%s port %d: %s", labels.Printable(string(r.App)), r.PortIndex, r.Message))
		}
	}
	return lines
}

func (c *comparison) stricterAuth() (lines []string) {
	for _, s := range c.services {
		if s.HAProxy.Auth != nil {
			lines = append(lines, s.String()+": the service port and 9091 ask for the password too")
		}
		if s.HAProxy.Bind != nil && s.HAProxy.Bind.VerifyClient == v1alpha1.VerifyRequired && s.Mode == v1alpha1.ModeHTTP {
			lines = append(lines, s.String()+": 443 asks for a client certificate too, and 80 and 9091 answer 403")
		}
	}
	return lines
}

func (c *comparison) widerHosts() (lines []string) {
	for _, s := range c.services {
		for _, app := range c.appsOf(s) {
			if vhost := app.Labels[fmt.Sprintf("HAPROXY_%d_VHOST", s.index)]; strings.Contains(vhost, "*") {
				lines = append(lines, fmt.Sprintf("%s: the * in %q is a wildcard, where marathon-lb takes it as it stands", s, vhost))
			}
		}
		severalHosts := slices.ContainsFunc(s.Routes, func(r v1alpha1.Route) bool { return r.Host != s.Routes[0].Host })
		if severalHosts && s.HAProxy.StripPrefix != "" && s.HAProxy.HostHeader == "" {
			lines = append(lines, s.String()+": tasks get the client's Host, where marathon-lb's PROXYPASS sends the whole list")
		}
		if severalHosts && s.HAProxy.RootRedirect != "" {
			lines = append(lines, s.String()+": / is redirected on each host, where marathon-lb's REDIR works for a single one")
		}
	}
	return lines
}

func (c *comparison) appsOf(s served) (apps []*workload.App) {
	for _, set := range s.sets {
		if app := c.byID[workload.AppID(set.Name)]; app != nil {
			apps = append(apps, app)
		}
	}
	return apps
}

// routed is one route of one service.
type routed struct {
	v1alpha1.Route
	service served
}

func byWeight(a, b routed) int {
	id := func(r routed) string { return strings.TrimPrefix(r.service.group, "/") }
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(id(a), id(b)), cmp.Compare(a.service.port(), b.service.port()))
}

func (s served) port() int32 { return cmp.Or(s.Listener, &v1alpha1.Listener{}).Port }

// otherRoutes sends a request for each route through both orders. marathon-lb leaves out a service that has no task.
func (c *comparison) otherRoutes() (lines []string) {
	var own []routed
	for _, s := range c.services {
		for _, route := range s.Routes {
			own = append(own, routed{route, s})
		}
	}
	slices.SortStableFunc(own, byWeight)
	theirs := slices.DeleteFunc(slices.Clone(own), func(r routed) bool { return r.service.empty() })
	if !c.settings.HAProxy.Layout.Config(nil).OrderByWeight {
		slices.SortStableFunc(own, func(a, b routed) int { return v1alpha1.CompareRoutes(a.Route, b.Route) })
	}
	for _, asked := range own {
		host, _, _ := strings.Cut(asked.String(), "/")
		matches := func(r routed) bool { return r.Matches(host, cmp.Or(asked.Path, "/")) }
		now, before := slices.IndexFunc(own, matches), slices.IndexFunc(theirs, matches)
		if now < 0 || before < 0 || own[now].service.Settings == theirs[before].service.Settings {
			continue
		}
		why := ""
		if own[now].service.empty() {
			why = ", which has no task and so answers 503"
		}
		lines = append(lines, fmt.Sprintf("%s goes to %s%s; in marathon-lb to %s",
			asked.Route, own[now].service, why, theirs[before].service))
	}
	return lines
}

// otherTasks compares the members as they are now, and names the apps whose deployments will differ.
func (c *comparison) otherTasks() (lines []string) {
	for _, s := range c.services {
		members := map[string]bool{}
		for _, set := range s.sets {
			for _, member := range set.Members {
				members[member.TaskID] = !member.Unconfirmed
			}
		}
		for _, app := range c.appsOf(s) {
			if failing := c.failingTasks(app, members); failing > 0 {
				lines = append(lines, fmt.Sprintf("%s: pacer leaves out %s that marathon-lb serves, for failing a health check",
					s, terminal.Count(failing, "task")))
			}
			if len(app.ReadinessChecks) > 0 {
				lines = append(lines, fmt.Sprintf("%s: a new task waits for its readiness check, which marathon-lb does not read", s))
			}
		}
	}
	return lines
}

// failingTasks counts those that are no members, although marathon-lb asks for one passing check at most.
func (c *comparison) failingTasks(app *workload.App, members map[string]bool) (count int) {
	theirRule := labels.Options{AnyCheckSuffices: true}
	for i := range app.Tasks {
		task := &app.Tasks[i]
		theyServe := task.Serving() && (!c.settings.Labels.HealthCheck || theirRule.Health(task) == workload.Healthy)
		if theyServe && !members[task.ID] && task.Health() == workload.Unhealthy {
			count++
		}
	}
	return count
}

// otherPorts finds the clashes that marathon-lb settles by the order of Marathon's listing, where pacer goes by id.
func (c *comparison) otherPorts() (lines []string) {
	ports := c.settings.Labels.HashedPorts
	theirs := map[string][]int{}
	var taken []int
	for _, grouped := range []bool{false, true} {
		for _, app := range c.apps {
			group := labels.Group(app)
			if !app.DiscoveryOnly() || len(app.Tasks) == 0 || theirs[group] != nil || grouped != (group != string(app.ID)) {
				continue
			}
			for _, port := range app.ServicePorts() {
				taken = append(taken, ports.Hashed(group, port.Container, taken))
				theirs[group] = append(theirs[group], taken[len(taken)-1])
			}
		}
	}
	for _, s := range c.services {
		labelled := func(app *workload.App) bool { return app.Labels[fmt.Sprintf("HAPROXY_%d_PORT", s.index)] != "" }
		if s.index >= len(theirs[s.group]) || slices.ContainsFunc(c.appsOf(s), labelled) {
			continue
		}
		if port := theirs[s.group][s.index]; port != 0 && port != int(s.port()) {
			lines = append(lines, fmt.Sprintf("%s: %d in marathon-lb, but it asks pacer for %d", s, port, s.port()))
		}
	}
	return lines
}

// siteWide lists what differs for many services at once.
func (c *comparison) siteWide() finding.Finding {
	f := finding.Pass("all apps", "these differ by design:")
	note := func(applies func(served) bool, text string) {
		if n := len(slices.DeleteFunc(slices.Clone(c.services), func(s served) bool { return !applies(s) })); n > 0 {
			f = f.WithNotes(fmt.Sprintf("%s (%s)", text, terminal.Count(n, "service")))
		}
	}
	hasRoutes := func(s served) bool { return len(s.Routes) > 0 }
	if c.settings.HAProxy.Layout.Config(nil).HTTPSAddress != settings.Off {
		note(hasRoutes, "HTTPS is routed by the Host header, not by SNI, so a client that sends no SNI is served too")
	}
	note(hasRoutes, "a Host header with a port matches a VHOST without one")
	note(func(s served) bool { return len(s.Monitors) > 0 && s.Monitors[0].Type != v1alpha1.MonitorTCP },
		"HTTP health checks are sent in HTTP/1.1, with a Host header")
	note(func(s served) bool { return hasRoutes(s) && s.Routes[0].Path != "" },
		"a path with a .. segment gets a 400 on a route with a PATH")
	note(served.empty, "a service with no task keeps its port open")
	return f.WithNotes("clients need TLS 1.2 or newer", "/_haproxy_getconfig and /_mlb_signal/ are not open to other hosts")
}
