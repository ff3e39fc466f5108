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
	"github.com/pacer-lb/pacer/internal/cli/agent"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/terminal"
)

type service = v1alpha1.LoadBalancerService

func device(lb *v1alpha1.LoadBalancer, all []v1alpha1.LoadBalancer) finding.Finding {
	f := finding.OfDevice(lb, all)
	status := &lb.Status
	if f.Level == finding.OK {
		f.Detail = strings.TrimSpace(f.Detail + ", " + string(status.Driver) + " " + status.Version)
		f.Detail += ", serves " + strings.Join(slices.Concat(status.Partitions, status.Groups), " ")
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
	names := estate.ServicesWhere(func(svc *service) bool { return svc.Spec.MembersFrom() != nil })
	if finding.FollowsMarathon(estate.Balancers) || len(names) == 0 {
		return f
	}
	return warnOf(f.Check, names, "none is followed, so these do not follow their tasks", "give pacer --marathon")[0]
}

// warnOf returns one finding that names the items, or none if there are none.
func warnOf(check string, items []string, detail, fix string) []finding.Finding {
	if len(items) == 0 {
		return nil
	}
	return []finding.Finding{{Check: check, Level: finding.Warning, Detail: detail, Notes: items, Fix: fix}}
}

func appFiles(estate *find.Estate) []finding.Finding {
	for i := range estate.Balancers {
		c := meta.FindStatusCondition(estate.Balancers[i].Status.Conditions, v1alpha1.ConditionAppFilesValid)
		if c != nil && c.Status == metav1.ConditionFalse {
			return []finding.Finding{finding.Fail("app files", "%s", c.Message).WithFix("mend the file; its apps run as they were")}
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
				cause = "are no longer in the app files"
				whole, part = "app", "task"
			}
			found = append(found, finding.Fail("holds", "%s and %s %s, and are kept since %s",
				terminal.Count(hold.Services, whole), terminal.Count(hold.Members, part), cause, hold.Since.UTC().Format(time.RFC3339)).
				WithNotes(hold.Examples...).WithFix("if they are meant to go, run pacer release"))
		}
	}
	return found
}

func pauses(estate *find.Estate) []finding.Finding {
	names := estate.Paused()
	return warnOf("pauses", names, fmt.Sprintf("%d paused", len(names)), "pacer resume")
}

func shifts(estate *find.Estate) []finding.Finding {
	names := estate.ServicesWhere(func(svc *service) bool { return svc.Spec.Shifted() })
	detail := "pacer shift overrides the files of " + terminal.Count(len(names), "service")
	return warnOf("shifts", names, detail, "pacer export, then apply the files")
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
	return warnOf("drains", members, terminal.Count(len(members), "member")+" out of service", "pacer member enable")
}

func approvals(estate *find.Estate) []finding.Finding {
	awaits := func(c metav1.Condition) bool { return c.Reason == v1alpha1.ReasonAwaitingApproval }
	names := estate.ServicesWhere(func(svc *service) bool { return slices.ContainsFunc(svc.Status.Conditions, awaits) })
	return warnOf("approvals", names, fmt.Sprintf("%d pending", len(names)), "see pacer diff, then apply the reviewed files")
}

func orphans(estate *find.Estate) []finding.Finding {
	var names []string
	for _, orphan := range estate.Orphans() {
		names = append(names, orphan.Service)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	detail := terminal.Count(len(names), "service") + " on a device with no object"
	return warnOf("orphans", names, detail, "restore the objects, or see pacer release")
}

// newStore warns even if nothing is withheld yet, as the next change of a label will be.
func newStore(estate *find.Estate) []finding.Finding {
	names := estate.ServicesWhere(func(svc *service) bool { return svc.Status.Inherited() })
	detail := "it is new, so the settings of " + terminal.Count(len(names), "service") + " stay until pacer restore or pacer accept"
	return warnOf("store", names, detail, finding.FixFor(v1alpha1.ReasonNewStore))
}

// Hosts names those that are being cleared. It warns of tasks that will stay until someone acts, and of unknown hosts.
func Hosts(all []v1alpha1.Evacuation, now time.Time) []finding.Finding {
	reports := agent.Reports(all, now)
	if len(reports) == 0 {
		return nil
	}
	var blocked, others []string
	for _, r := range reports {
		note := fmt.Sprintf("%s (%s, %s)", r.Host, r.State, terminal.Count(r.Tasks, "task"))
		if r.State == v1alpha1.ReasonBlocked || r.State == v1alpha1.ReasonUnknownHost {
			blocked = append(blocked, note)
		} else {
			others = append(others, note)
		}
	}
	f := finding.Pass("hosts", "%d under maintenance", len(reports)).WithNotes(append(blocked, others...)...)
	if len(blocked) > 0 {
		f.Level, f.Fix = finding.Warning, "see pacer agent status"
	}
	return []finding.Finding{f}
}
