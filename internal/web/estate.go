package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/status"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// What keeps the view small, whatever the size of the estate.
const (
	maxProblems = 8 // of each kind
	maxDevices  = 12
	maxRollouts = 8
	pageSize    = 50
)

type estateView struct {
	Headline string
	Counts   status.Counts
	Problems list[problem]
	// Systems are Marathon and the devices.
	Systems  list[finding.Finding]
	Rollouts list[rolloutRow]

	Services []serviceRow
	// From and To count from 1, among the Found. Previous and Next are links.
	From, To, Found int
	Previous, Next  string
}

type serviceRow struct {
	Title, Name, Link string
	Level             finding.Level
	State, Address    string
	Up, Total         int
	Members           bar
}

type rolloutRow struct {
	Title, Link   string
	Level         finding.Level
	Phase         v1alpha1.RolloutPhase
	Happy, Wanted int32
	// Waiting is what one that is under way waits for.
	Waiting string
}

func serviceLink(name string) string { return "/services/" + url.PathEscape(name) }
func rolloutLink(name string) string { return "/rollouts/" + url.PathEscape(name) }

// titleOf is the name that people know a service by.
func titleOf(svc *service) string {
	if source := svc.Spec.Source; source != nil && source.PortIndex > 0 {
		return fmt.Sprintf("%s, port %d", source.Group, source.PortIndex)
	} else if source != nil {
		return source.Group
	}
	return svc.Name
}

func (v *sight) estateView(query string, number int) document {
	e := &estateView{Counts: v.report.Counts}
	doc := document{Query: query, Estate: e}
	found := v.search(query)
	v.turnTo(e, found, query, number)
	if query != "" {
		e.Problems.Items = v.unservedApps(query, len(found) > 0)
		e.Rollouts = v.rolloutRows(query)
		doc.Title = "Search: " + query
		return doc
	}
	e.Problems, e.Rollouts = v.problems(), v.rolloutRows("")
	systems := slices.DeleteFunc(slices.Clone(v.report.Checks), func(f finding.Finding) bool { return f.Check != "marathon" })
	e.Systems = first(append(systems, v.report.Devices...), maxDevices)
	doc.Level, e.Headline = v.report.Level, "All is well"
	if total := len(e.Problems.Items) + e.Problems.More; total > 0 {
		e.Headline = terminal.Count(total, "thing") + " to look at"
	}
	if len(e.Problems.Items) > 0 {
		doc.Level = e.Problems.Items[0].Level
	} else if !v.storeLostAt.IsZero() {
		doc.Level, e.Headline = finding.Unknown, "All was well at the last look"
	}
	doc.Title = e.Headline
	return doc
}

func (v *sight) problems() (all list[problem]) {
	add := func(p problem) { all.Items = append(all.Items, p) }
	for _, f := range v.report.Checks {
		if isTrouble(f.Level) {
			add(newProblem("pacer", f.Check, "", f, v.checkRemedy(f)))
		}
	}
	troubled := slices.DeleteFunc(slices.Clone(v.report.Devices), func(f finding.Finding) bool { return !isTrouble(f.Level) })
	devices := first(troubled, maxProblems)
	for _, f := range devices.Items {
		add(newProblem("Device", f.Check, "", f, v.deviceRemedy(v.balancer(f.Check))))
	}
	// A device that is away is one problem, and not one for each of its services.
	own := slices.DeleteFunc(slices.Clone(v.report.Services), func(s status.Service) bool {
		return len(devices.Items) > 0 && (s.Reason == v1alpha1.ReasonUnreachable || s.Reason == v1alpha1.ReasonPaused)
	})
	services := first(own, maxProblems)
	for _, flagged := range services.Items {
		svc := v.service(flagged.Name)
		p := v.serviceProblems(svc, v.chainOf(svc))[0]
		p.Level = flagged.Level
		add(p)
	}
	rollouts := first(slices.DeleteFunc(v.rankedRollouts(""), func(r rankedRollout) bool { return !isTrouble(r.level) }), maxProblems)
	for _, r := range rollouts.Items {
		add(v.rolloutProblem(r.Rollout))
	}
	all.More = devices.More + services.More + rollouts.More
	worstFirst(all.Items)
	return all
}

func (v *sight) turnTo(e *estateView, found []*service, query string, number int) {
	last := max(1, (len(found)+pageSize-1)/pageSize)
	number = min(max(number, 1), last)
	link := func(number int) string {
		return "/?" + url.Values{"q": {query}, "page": {strconv.Itoa(number)}}.Encode() + "#services"
	}
	if number > 1 {
		e.Previous = link(number - 1)
	}
	if number < last {
		e.Next = link(number + 1)
	}
	e.From, e.To, e.Found = (number-1)*pageSize+1, min(number*pageSize, len(found)), len(found)
	for _, svc := range found[e.From-1 : e.To] {
		e.Services = append(e.Services, v.serviceRow(svc))
	}
}

func (v *sight) serviceRow(svc *service) serviceRow {
	m := summary.CountMembers(svc, v.Balancers)
	row := serviceRow{
		Title: titleOf(svc), Name: svc.Name, Link: serviceLink(svc.Name), Level: finding.OK, State: "Ready",
		Address: strings.Join(terminal.Shorten(addressesOf(svc), 3), ", "), Up: m.Up, Total: m.Total,
		Members: newBar(
			part{Class: "ok", size: m.Up}, part{Class: "failed", size: m.Down}, part{Class: "unknown", size: m.Total - m.Up - m.Down}),
	}
	if flagged, isFlagged := v.flagged[svc.Name]; isFlagged {
		row.Level, row.State = flagged.Level, flagged.Reason
	} else if svc.Status.Reason != v1alpha1.ReasonApplied {
		row.Level, row.State = finding.Unknown, cmp.Or(svc.Status.Reason, v1alpha1.ReasonProgressing)
	}
	return row
}

// addressesOf lists the ways in to a service: its routes, and then its listeners.
func addressesOf(svc *service) (addresses []string) {
	if settings := svc.Spec.Settings(); settings != nil {
		for _, route := range settings.Routes {
			addresses = append(addresses, route.String())
		}
	}
	if svc.Status.Address != "" {
		addresses = append(addresses, strings.Split(svc.Status.Address, ",")...)
	}
	return addresses
}

type rankedRollout struct {
	*v1alpha1.Rollout
	level finding.Level
	phase v1alpha1.RolloutPhase
}

// rankedRollouts puts trouble first, and then those that are under way.
func (v *sight) rankedRollouts(query string) (ranked []rankedRollout) {
	for i := range v.Rollouts {
		if ro := &v.Rollouts[i]; contains(ro.Name, query) || contains(ro.Status.App, query) {
			ranked = append(ranked, rankedRollout{ro, rolloutLevel(ro), strategy.PhaseOf(ro, ro.Generation)})
		}
	}
	rank := func(r rankedRollout) int {
		if r.phase == v1alpha1.PhaseComplete {
			return 2 * r.level.Rank()
		}
		return 2*r.level.Rank() + 1
	}
	slices.SortStableFunc(ranked, func(a, b rankedRollout) int { return rank(b) - rank(a) })
	return ranked
}

func (v *sight) rolloutRows(query string) list[rolloutRow] {
	ranked := first(v.rankedRollouts(query), maxRollouts)
	rows := list[rolloutRow]{More: ranked.More}
	for _, r := range ranked.Items {
		rows.Items = append(rows.Items, newRolloutRow(r.Rollout))
	}
	return rows
}

func newRolloutRow(ro *v1alpha1.Rollout) rolloutRow {
	report := deploy.View(ro)
	row := rolloutRow{
		Title: cmp.Or(report.App, ro.Name), Link: rolloutLink(ro.Name), Level: rolloutLevel(ro), Phase: report.Phase,
		Happy: report.Happy, Wanted: report.Wanted,
	}
	if report.Phase == v1alpha1.PhaseProgressing {
		row.Waiting = clip(report.Message)
	}
	return row
}
