// Package status sums up an installation for the person on call.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Report is the state of an installation.
type Report struct {
	Level   finding.Level `json:"level"`
	Verdict string        `json:"verdict"`
	Counts  Counts        `json:"counts"`
	// Devices has a finding for each, named after it.
	Devices []finding.Finding `json:"devices"`
	// Checks has marathon and, where there is something to say, operator, loops, rollouts, hosts, app files, holds, pauses, shifts, drains, approvals and orphans.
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

// Of sums up an estate. more are findings from outside it.
func Of(estate *find.Estate, now time.Time, more ...finding.Finding) *Report {
	r := &Report{Devices: []finding.Finding{}, Services: []Service{}, Checks: slices.Clone(more)}
	for i := range estate.Balancers {
		r.Devices = append(r.Devices, device(&estate.Balancers[i], estate.Balancers))
	}
	if len(r.Devices) == 0 {
		r.Checks = append(r.Checks, finding.New("operator", finding.Failed, "this namespace has no LoadBalancer, so pacer has not run here, or no member of its fleet has joined").
			Fixed("check --namespace and --context, or start pacer"))
	} else {
		r.Checks = append(r.Checks, marathon(estate))
	}
	r.Checks = slices.Concat(r.Checks, loops(estate, now), appFiles(estate), newStore(estate), holds(estate), pauses(estate), shifts(estate), drains(estate), approvals(estate), orphans(estate))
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
	for level, opening := range map[finding.Level]string{finding.Failed: "NOT OK: look at ", finding.Warning: "OK, with warnings on "} {
		subjects := finding.Shorten(named[level], 4)
		if services[level] > 0 {
			subjects = append(subjects, terminal.Count(services[level], "service"))
		}
		if len(subjects) > 0 && level.Rank() > r.Level.Rank() {
			r.Level, r.Verdict = level, opening+strings.Join(subjects, ", ")
		}
	}
	if r.Level == "" {
		r.Level, r.Verdict = finding.OK, "OK"
	}
}

func device(lb *v1alpha1.LoadBalancer, all []v1alpha1.LoadBalancer) finding.Finding {
	f, status := finding.OfDevice(lb, all), &lb.Status
	if f.Level == finding.OK {
		f.Detail = strings.TrimSpace(f.Detail+", "+string(status.Driver)+" "+status.Version) + ", serves " + strings.Join(slices.Concat(status.Partitions, status.Groups), " ")
		for _, drift := range status.Drift {
			if drift.Count >= summary.RepeatedDrift {
				f.Level, f.Detail, f.Fix = finding.Warning, "something else keeps changing "+drift.Object, "look for a second controller"
			}
		}
	}
	if status.Role != "" {
		f.Detail = fmt.Sprintf("(%s) %s", status.Role, f.Detail)
	}
	return f
}

func marathon(estate *find.Estate) finding.Finding {
	f := finding.OfMarathon(estate.Balancers)
	if finding.FollowsMarathon(estate.Balancers) {
		return f
	}
	for i := range estate.Services {
		if svc := &estate.Services[i]; svc.Spec.MembersFrom() != nil {
			f.Level, f.Detail, f.Fix = finding.Warning, "none is followed, so these do not follow their tasks", "give pacer --marathon"
			f.Notes = append(f.Notes, svc.Name)
		}
	}
	return f
}

// listed returns one finding that names the items, or none if there are none.
func listed(check string, items []string, detail, fix string) []finding.Finding {
	if len(items) == 0 {
		return nil
	}
	return []finding.Finding{{Check: check, Level: finding.Warning, Detail: detail, Notes: items, Fix: fix}}
}

func appFiles(estate *find.Estate) []finding.Finding {
	for i := range estate.Balancers {
		if c := meta.FindStatusCondition(estate.Balancers[i].Status.Conditions, v1alpha1.ConditionAppFilesValid); c != nil && c.Status == metav1.ConditionFalse {
			return []finding.Finding{finding.New("app files", finding.Failed, "%s", c.Message).Fixed("mend the file; its apps run as they were")}
		}
	}
	return nil
}

func holds(estate *find.Estate) (found []finding.Finding) {
	seen := map[string]bool{}
	for i := range estate.Balancers {
		for _, hold := range estate.Balancers[i].Status.Holds {
			if seen[hold.Source] {
				continue // Every unit of a pair shows it.
			}
			seen[hold.Source] = true
			cause := "vanished from Marathon"
			whole, part := "service", "member"
			switch hold.Source {
			case v1alpha1.HoldDeleted:
				cause = "had their objects deleted"
			case v1alpha1.HoldAppFiles:
				cause, whole, part = "are no longer in the app files", "app", "task"
			}
			found = append(found, finding.New("holds", finding.Failed, "%s and %s %s, and are kept since %s", terminal.Count(hold.Services, whole),
				terminal.Count(hold.Members, part), cause, hold.Since.UTC().Format(time.RFC3339)).Noting(hold.Examples...).
				Fixed("if they are meant to go, run pacer release"))
		}
	}
	return found
}

func pauses(estate *find.Estate) []finding.Finding {
	names := estate.Paused()
	return listed("pauses", names, fmt.Sprintf("%d paused", len(names)), "pacer resume")
}

func shifts(estate *find.Estate) []finding.Finding {
	var names []string
	for i := range estate.Services {
		if svc := &estate.Services[i]; svc.Spec.Shifted() {
			names = append(names, svc.Name)
		}
	}
	return listed("shifts", names, "pacer shift overrides the files of "+terminal.Count(len(names), "service"), "pacer export, then apply the files")
}

func drains(estate *find.Estate) []finding.Finding {
	var members []string
	for i := range estate.Services {
		svc := &estate.Services[i]
		for _, drain := range svc.Spec.Drain {
			if !strategy.PrecedesKill(drain) {
				members = append(members, cmp.Or(drain.Member, drain.TaskID)+" of "+svc.Name)
			}
		}
	}
	return listed("drains", members, terminal.Count(len(members), "member")+" out of service", "pacer member enable")
}

func approvals(estate *find.Estate) []finding.Finding {
	var names []string
	for i := range estate.Services {
		svc := &estate.Services[i]
		for _, c := range svc.Status.Conditions {
			if c.Reason == v1alpha1.ReasonAwaitingApproval {
				names = append(names, svc.Name)
				break
			}
		}
	}
	return listed("approvals", names, fmt.Sprintf("%d pending", len(names)), "see pacer diff, then apply the reviewed files")
}

func orphans(estate *find.Estate) []finding.Finding {
	var names []string
	for i := range estate.Balancers {
		for _, orphan := range estate.Balancers[i].Status.Orphans {
			names = append(names, orphan.Service)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return listed("orphans", names, terminal.Count(len(names), "service")+" on a device with no object", "restore the objects, or see pacer release")
}
