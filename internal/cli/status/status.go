// Package status sums up an installation for the person on call.
package status

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Report is the state of an installation.
type Report struct {
	Level   finding.Level `json:"level"`
	Verdict string        `json:"verdict"`
	Counts  Counts        `json:"counts"`
	// Devices has a finding for each, named after it.
	Devices []finding.Finding `json:"devices"`
	// Checks has marathon and, where there is something to say, operator, loops, rollouts, hosts,
	// app files, holds, pauses, shifts, drains, approvals and orphans.
	Checks []finding.Finding `json:"checks"`
	// Services are those that need attention, the worst first.
	Services []Service `json:"services"`
}

// Counts are the size of the estate.
type Counts struct {
	Services  int `json:"services"`
	Ready     int `json:"ready"`
	Changing  int `json:"changing"`
	Members   int `json:"members"`
	MembersUp int `json:"membersUp"`
}

// Read sums up what the store holds.
func Read(ctx context.Context, store *objects.Client, now time.Time) (*Report, error) {
	estate, err := find.Read(ctx, store)
	if err != nil {
		return nil, err
	}
	all, err := find.Rollouts(ctx, store)
	more := append(Leader(ctx, store, now), Rollouts(all)...)
	if apierrors.IsForbidden(err) {
		more = append(more, finding.New("rollouts", finding.Unknown, "this role may not read them, as they hold apps' env"))
	} else if err != nil {
		more = append(more, finding.New("rollouts", finding.Unknown, "%v", err))
	}
	// A role made for on-call work may leave Evacuations out.
	if evacuations, err := find.Evacuations(ctx, store); err == nil {
		more = append(more, Hosts(evacuations, now)...)
	} else if !apierrors.IsForbidden(err) {
		more = append(more, finding.New("hosts", finding.Unknown, "%v", err))
	}
	return Of(estate, now, more...), nil
}

// Of sums up an estate. more are findings from outside it.
func Of(estate *find.Estate, now time.Time, more ...finding.Finding) *Report {
	r := &Report{Devices: []finding.Finding{}, Services: []Service{}, Checks: slices.Clone(more)}
	for i := range estate.Balancers {
		r.Devices = append(r.Devices, device(&estate.Balancers[i], estate.Balancers))
	}
	if len(r.Devices) == 0 {
		const detail = "this namespace has no LoadBalancer, so pacer has not run here, or no member of its fleet has joined"
		r.Checks = append(r.Checks, finding.Fail("operator", detail).WithFix("check --namespace and --context, or start pacer"))
	} else {
		r.Checks = append(r.Checks, marathon(estate))
	}
	r.Checks = slices.Concat(r.Checks, loops(estate, now), appFiles(estate), newStore(estate),
		holds(estate), pauses(estate), shifts(estate), drains(estate), approvals(estate), orphans(estate))
	for i := range estate.Services {
		r.add(&estate.Services[i], estate.Balancers, now)
	}
	slices.SortStableFunc(r.Devices, func(a, b finding.Finding) int { return b.Level.Rank() - a.Level.Rank() })
	slices.SortFunc(r.Services, func(a, b Service) int {
		return cmp.Or(b.Level.Rank()-a.Level.Rank(), b.urgency()-a.urgency(), strings.Compare(a.Name, b.Name))
	})
	r.conclude()
	return r
}

func (r *Report) conclude() {
	named := map[finding.Level][]string{}
	for _, f := range slices.Concat(r.Devices, r.Checks) {
		named[f.Level] = append(named[f.Level], f.Check)
	}
	services := map[finding.Level]int{}
	for _, s := range r.Services {
		services[s.Level]++
	}
	r.Level, r.Verdict = finding.OK, "OK"
	openings := map[finding.Level]string{finding.Failed: "NOT OK: look at ", finding.Warning: "OK, with warnings on "}
	for level, opening := range openings {
		subjects := terminal.Shorten(named[level], 4)
		if services[level] > 0 {
			subjects = append(subjects, terminal.Count(services[level], "service"))
		}
		if len(subjects) > 0 && level.Rank() > r.Level.Rank() {
			r.Level, r.Verdict = level, opening+strings.Join(subjects, ", ")
		}
	}
}
