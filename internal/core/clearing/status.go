package clearing

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxApps, maxMessage = 200, 1024

// Describe brings an Evacuation's status up to date. apps are the outlooks of its tenants.
// Before Marathon's first listing, the counts stay as they were.
func (inv *Inventory) Describe(e *v1alpha1.Evacuation, apps []v1alpha1.AppAtRisk, now time.Time, listed bool) {
	for _, host := range Hosts(e) {
		apps = append(apps, inv.Pods[host]...)
	}
	apps = append(apps, inv.unlistedOn(e.Names())...)
	slices.SortStableFunc(apps, func(a, b v1alpha1.AppAtRisk) int {
		if a.Blocked == b.Blocked {
			return strings.Compare(a.App, b.App)
		} else if a.Blocked {
			return -1
		}
		return 1
	})

	tasks, blocked := 0, 0
	for i, app := range apps {
		apps[i].Message = strings.ToValidUTF8(app.Message[:min(len(app.Message), maxMessage)], "")
		tasks += len(app.Tasks)
		if app.Blocked {
			blocked += len(app.Tasks)
		}
	}
	status := &e.Status
	status.ObservedGeneration = e.Generation
	if listed {
		status.Apps = apps[:min(len(apps), maxApps)]
		status.Tasks, status.MostTasks = int32(tasks), max(status.MostTasks, int32(tasks))
	}
	_, due := e.Due(now)
	condition := inv.verdict(e, due, blocked)
	condition.Type, condition.ObservedGeneration = v1alpha1.ConditionClear, e.Generation
	condition.LastTransitionTime = metav1.NewTime(now)
	meta.SetStatusCondition(&status.Conditions, condition)
}

// Hosts returns each of an Evacuation's names once.
func Hosts(e *v1alpha1.Evacuation) []string {
	return slices.Compact(slices.Sorted(slices.Values(e.Names())))
}

func (inv *Inventory) verdict(e *v1alpha1.Evacuation, due bool, blocked int) metav1.Condition {
	status := &e.Status
	left := metav1.Condition{Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonMoving}
	left.Message = terminal.Count(status.Tasks, "task") + " left"
	switch {
	case inv.Doubt != "":
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonUnreachable, Message: inv.Doubt}
	case status.Tasks == 0 && inv.hiddenTasksReason() != "":
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonRemovalHeld, Message: inv.hiddenTasksReason()}
	case status.MostTasks == 0:
		return inv.neverUsed(e.Names())
	case status.Tasks == 0:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonClear, Message: "Marathon runs nothing there"}
	case !due:
		left.Reason = v1alpha1.ReasonScheduled
		left.Message = terminal.Count(status.Tasks, "task") + " there; moves begin at " + e.Spec.NotBefore.UTC().Format(time.RFC3339)
	case blocked > 0:
		left.Reason = v1alpha1.ReasonBlocked
	}
	if blocked > 0 {
		left.Message += fmt.Sprintf("; %d will stay until someone acts", blocked)
	}
	return left
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// neverUsed judges a host on which nothing was seen. That says nothing unless its tasks would have been recognised.
func (inv *Inventory) neverUsed(names []string) metav1.Condition {
	const unseen = "no task has been seen there"
	var unresolved []string
	for host, address := range inv.addresses {
		if address == "" {
			unresolved = append(unresolved, host)
		}
	}
	unknown := metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonUnknownHost}
	switch {
	case !slices.ContainsFunc(names, isAddress):
		unknown.Message = unseen + ", and DNS has no address for the name" + inv.hint(names[0])
	case isAddress(names[0]) && len(unresolved) > 0:
		unknown.Message = unseen + ", but it may be " + slices.Min(unresolved) + ", for which DNS has no address"
	default:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonNeverUsed, Message: unseen + inv.hint(names[0])}
	}
	return unknown
}

// hint points out a host that differs only in its domain.
func (inv *Inventory) hint(name string) string {
	var near []string
	short, _, _ := strings.Cut(name, ".")
	for host := range inv.addresses {
		if other, _, _ := strings.Cut(host, "."); other == short && !isAddress(host) {
			near = append(near, host)
		}
	}
	if len(near) == 0 {
		return ""
	}
	return "; Marathon has tasks on " + slices.Min(near)
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// ObjectName is the text itself where that is a valid name, as most hosts are, and else a slug with a hash.
func ObjectName(text string) string {
	if len(validation.IsDNS1123Subdomain(text)) == 0 {
		return text
	}
	slug := notInSlug.ReplaceAllString(strings.ToLower(text), "-")
	sum := sha256.Sum256([]byte(text))
	return strings.TrimLeft(fmt.Sprintf("%s-%x", strings.Trim(slug[:min(len(slug), 52)], "-"), sum[:5]), "-")
}
