package web

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/explain"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func contains(text, query string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(query))
}

// search returns first what pacer explain would take a query for, and then what has it in a name or an address. Trouble leads in each.
func (v *sight) search(query string) []*service {
	exact := map[*service]bool{}
	named, _ := find.Services(v.Services, query) // Finding none is no fault.
	for _, svc := range named {
		exact[svc] = true
	}
	if request, ok := find.ParseRequest(query); ok && len(named) == 0 && strings.Contains(request.Host, ".") {
		for _, match := range v.Routes(request) {
			exact[match.Service] = true
		}
	}
	var leading, others []*service
	consider := func(svc *service) {
		if exact[svc] {
			leading = append(leading, svc)
		} else if query == "" || mentions(svc, query) {
			others = append(others, svc)
		}
	}
	for _, flagged := range v.report.Services {
		consider(v.service(flagged.Name))
	}
	for i := range v.Services {
		if _, isFlagged := v.flagged[v.Services[i].Name]; !isFlagged {
			consider(&v.Services[i])
		}
	}
	return append(leading, others...)
}

func mentions(svc *service, query string) bool {
	has := func(text string) bool { return contains(text, query) }
	if has(svc.Name) || has(svc.Status.App) || slices.ContainsFunc(addressesOf(svc), has) {
		return true
	}
	withPort := strings.Contains(query, ":")
	isMember := func(m v1alpha1.Member) bool {
		return has(m.Address) || has(m.Host) || m.TaskID == query || m.Endpoint == query || (withPort && has(addressOf(m)))
	}
	return slices.ContainsFunc(svc.Spec.MemberSets, func(set v1alpha1.MemberSet) bool { return slices.ContainsFunc(set.Members, isMember) })
}

func addressOf(m v1alpha1.Member) string {
	return net.JoinHostPort(m.Address, strconv.Itoa(int(m.Port)))
}

// unservedApps says why the apps that fit a search have no service. Beside services that fit, only the very id counts.
// Such apps are not among the estate's problems, as they may be another installation's, or need no balancer.
func (v *sight) unservedApps(query string, onlyExact bool) (problems []problem) {
	if v.apps == nil {
		return nil
	}
	all, _ := v.apps.Apps()
	id := workload.ParseAppID(query)
	apps := slices.DeleteFunc(all, func(app *workload.App) bool {
		fits := app.ID == id || (!onlyExact && contains(string(app.ID), query))
		return !fits || !v.reach.CoversApp(string(app.ID)) || labels.Labelled(app, v.labels)
	})
	slices.SortFunc(apps, func(a, b *workload.App) int { return strings.Compare(string(a.ID), string(b.ID)) })
	for _, app := range first(apps, maxCommands).Items {
		facts := explain.Facts{Estate: find.Estate{Balancers: v.Balancers}, Options: v.labels}
		facts.Marathon = &explain.Listing{Apps: []*workload.App{app}}
		links := explain.Explain(string(app.ID), facts).Chains[0].Links
		cause := links[0]
		cause.Level = finding.Warning
		for _, link := range links[1:] {
			cause = cause.WithNotes(link.Detail)
		}
		r := v.remedy("", v.pacer("Check it again after the fix", "explain", string(app.ID), "--marathon", v.marathonURL))
		problems = append(problems, newProblem("App with no service", string(app.ID), "", cause, r))
	}
	return problems
}
