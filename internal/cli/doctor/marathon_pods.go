package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// checkPods names the pods that ask for services, as no tool that pacer replaces serves them.
func (e *endpoint) checkPods(ctx context.Context, client *marathon.Client, opts labels.Options) {
	var err error
	if e.pods, err = client.ListPods(ctx); err != nil {
		e.add(finding.Warn("pods", "they cannot be listed, so only apps are followed: %v", err).
			WithFix("if pods should get services, let the account read /v2/pods"))
		return
	}
	if len(e.pods) == 0 {
		return
	}
	asked := validServices(e.pods, opts)
	e.add(finding.Pass("pods", "may list pods, and sees %d with %s", len(e.pods), terminal.Count(len(asked), "service")).
		WithNotes(describeAsked(asked)...))
	if lines := routesInside(asked, validServices(e.apps, opts)); len(lines) > 0 {
		e.add(finding.Warn("pods", "these get requests that an app would have:").WithNotes(lines...).
			WithFix("if that is not meant, take the labels off the pod"))
	}
}

// otherPods is a difference from marathon-lb.
func (c *comparison) otherPods() []string {
	opts := c.settings.Labels.Options()
	opts.Partitions = nil
	return describeAsked(validServices(c.pods, opts))
}

// validServices leaves the invalid ones to the check of labels.
func validServices(apps []*workload.App, opts labels.Options) (services []labels.Service) {
	for _, app := range apps {
		services = append(services, labels.Services([]*workload.App{app}, opts)...)
	}
	return slices.DeleteFunc(services, func(s labels.Service) bool { return s.Settings == nil })
}

func describeAsked(services []labels.Service) (lines []string) {
	for _, s := range services {
		line := fmt.Sprintf("%s port %d asks for %s", labels.Printable(s.Group), s.PortIndex, s.Settings.Name)
		for _, route := range s.Settings.Routes {
			line += ", route " + route.String()
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// routesInside finds the pods' routes and sources that lie within an app's. One that equals an app's is a clash, which the pod loses.
func routesInside(pods, apps []labels.Service) (lines []string) {
	for _, pod := range pods {
		for _, app := range apps {
			if !shareRoutes(pod.Settings, app.Settings) {
				continue
			}
			if source := sourceInside(pod.Settings, app.Settings); source != "" {
				lines = append(lines, fmt.Sprintf("%s has the clients in %s, on the address and port of %s",
					labels.Printable(pod.Group), source, labels.Printable(app.Group)))
			}
			for _, inner := range pod.Settings.Routes {
				wider := func(outer v1alpha1.Route) bool {
					return outer.CoversHost(inner) && outer.Encloses(inner) && outer.String() != inner.String()
				}
				if i := slices.IndexFunc(app.Settings.Routes, wider); i >= 0 {
					lines = append(lines, fmt.Sprintf("%s has %s, within %s of %s",
						labels.Printable(pod.Group), inner, app.Settings.Routes[i], labels.Printable(app.Group)))
				}
			}
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// sourceInside returns a source of the pod's virtual server that lies within one of the app's. A BIG-IP prefers the narrower.
func sourceInside(pod, app *v1alpha1.Settings) string {
	if pod.BigIP == nil || pod.Listener.Address == "" || len(pod.Routes) > 0 {
		return ""
	}
	for _, source := range pod.Listener.AllowedSources {
		inner, _ := netip.ParsePrefix(source)
		wider := func(text string) bool {
			outer, _ := netip.ParsePrefix(text)
			return outer.Bits() < inner.Bits() && outer.Overlaps(inner)
		}
		if len(app.Listener.AllowedSources) == 0 || slices.ContainsFunc(app.Listener.AllowedSources, wider) {
			return source
		}
	}
	return ""
}

func shareRoutes(a, b *v1alpha1.Settings) bool {
	if a.HAProxy != nil || b.HAProxy != nil {
		return a.HAProxy != nil && b.HAProxy != nil
	}
	return a.Listener != nil && b.Listener != nil && a.Listener.Address == b.Listener.Address && a.Listener.Port == b.Listener.Port
}
