// Package explain follows a service from its labels to its monitors, and names the first broken link.
// It does no I/O, and judges with the operator's own code.
package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// The links, in order.
const (
	LinkRoute     = "route"
	LinkLabels    = "labels"
	LinkTasks     = "tasks"
	LinkEndpoints = "pods"
	LinkSpec      = "spec"
	LinkDevice    = "device"
	LinkMonitor   = "monitor"
	LinkSplit     = "split"
)

const maxNotes = 8

// Facts is what an explanation rests on.
type Facts struct {
	find.Estate
	// Marathon is nil unless it was asked.
	Marathon *Listing
	// Options with no partitions, or no HAProxy groups, stand for those of the stored devices.
	Options labels.Options
}

// Listing is Marathon's answer.
type Listing struct {
	// Apps include the pods, unless PodsErr says why not.
	Apps         []*workload.App
	Err, PodsErr error
}

// Report explains everything that a name fits.
type Report struct {
	Level  finding.Level `json:"level"`
	Chains []Chain       `json:"chains"`
}

// Chain is the links of one service, or of an app that has none.
type Chain struct {
	Service string        `json:"service,omitempty"`
	App     string        `json:"app,omitempty"`
	Level   finding.Level `json:"level"`
	// Broken names the first link that failed.
	Broken string            `json:"broken,omitempty"`
	Links  []finding.Finding `json:"links"`
}

// Explain takes an app id, a service's name, its name on a device, its address, or a request's host and path.
func Explain(query string, f Facts) *Report {
	partitions, groups := f.Scope()
	if len(f.Options.Partitions) == 0 {
		f.Options.Partitions = partitions
	}
	if len(f.Options.HAProxyGroups) == 0 {
		f.Options.HAProxyGroups = groups
	}
	r := &Report{}
	services, _ := find.Named(f.Services, query) // Finding none is one of the answers.
	for _, svc := range services {
		r.Chains = append(r.Chains, f.stored(svc))
	}
	if len(services) == 0 && len(f.appsOf(query)) == 0 {
		r.Chains = f.routed(query)
	}
	if len(r.Chains) == 0 {
		r.Chains = f.missing(query)
	}
	var links []finding.Finding
	for i := range r.Chains {
		c := &r.Chains[i]
		c.Level = finding.Worst(c.Links)
		if c.Level == finding.Failed {
			c.Broken = c.first().Check
		}
		links = append(links, c.Links...)
	}
	r.Level = finding.Worst(links)
	return r
}

// first returns the earliest of the worst links.
func (c *Chain) first() finding.Finding {
	return c.Links[slices.IndexFunc(c.Links, func(f finding.Finding) bool { return f.Level == c.Level || c.Level == finding.OK })]
}

// Print writes each chain under its verdict.
func (r *Report) Print(out *terminal.Printer) {
	for i, c := range r.Chains {
		if i > 0 {
			out.Line("")
		}
		name := cmp.Or(c.Service, c.App)
		if c.Service != "" && c.App != "" {
			name = fmt.Sprintf("%s (%s)", c.App, c.Service)
		}
		switch c.Level {
		case finding.Failed:
			out.Styled(terminal.Red, "%s: BROKEN at %s", name, c.Broken)
		case finding.Warning:
			out.Styled(terminal.Yellow, "%s: OK, with a warning at %s", name, c.first().Check)
		default:
			out.Styled(terminal.Green, "%s: OK", name)
		}
		finding.Print(out, c.Links, maxNotes)
	}
}

// listed reports whether Marathon's apps are known.
func (f *Facts) listed() bool { return f.Marathon != nil && f.Marathon.Err == nil }

var followsNone = finding.Fail(LinkTasks, "pacer follows no Marathon").
	WithFix("give pacer --marathon, or write the service and its members by hand")

func (f *Facts) noMarathon() bool {
	return len(f.Balancers) > 0 && !finding.FollowsMarathon(f.Balancers)
}

// appsOf returns the apps of a group, or the one with this id.
func (f *Facts) appsOf(name string) (apps []*workload.App) {
	if !f.listed() {
		return nil
	}
	for _, app := range f.Marathon.Apps {
		if app.ID == workload.ParseAppID(name) || labels.Group(app) == name {
			apps = append(apps, app)
		}
	}
	return apps
}

// mistyped warns of labels that do nothing, apart from those that are already known.
func mistyped(apps []*workload.App, known []v1alpha1.Problem) (found []finding.Finding) {
	for _, app := range apps {
		for _, problem := range labels.Unread(app) {
			if slices.ContainsFunc(known, func(p v1alpha1.Problem) bool { return p.Label == problem.Label }) {
				continue
			}
			found = append(found, finding.Warn(LinkLabels, "%s", problem.Message).WithFix("rename or remove that label of %s", app.ID))
		}
	}
	return found[:min(len(found), maxNotes)]
}
