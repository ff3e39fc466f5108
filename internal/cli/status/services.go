package status

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/summary"
)

// changeTime is how long a service may be on its way before it needs attention.
const changeTime = time.Minute

// reasonMembersDown comes from the members, and so from no condition.
const reasonMembersDown = "MembersDown"

// Service is a service that needs attention.
type Service struct {
	Name    string        `json:"name"`
	Level   finding.Level `json:"level"`
	App     string        `json:"app,omitempty"`
	Address string        `json:"address,omitempty"`
	Members string        `json:"members,omitempty"`
	Reason  string        `json:"reason"`
	Message string        `json:"message"`
}

// urgency puts lost traffic first, and last what only repeats a device's trouble.
func (s Service) urgency() int {
	switch s.Reason {
	case summary.ReasonNoMemberUp:
		return 1
	case v1alpha1.ReasonUnreachable, v1alpha1.ReasonPaused, v1alpha1.ReasonProgressing, summary.ReasonNoMembers:
		return -1
	}
	return 0
}

// shownElsewhere are the reasons that have a line of their own.
var shownElsewhere = []string{
	v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonDryRun, v1alpha1.ReasonRemovalHeld, v1alpha1.ReasonStandbyBehind,
}

func (r *Report) add(svc *v1alpha1.LoadBalancerService, balancers []v1alpha1.LoadBalancer, now time.Time) {
	status := &svc.Status
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if ready == nil {
		ready = &metav1.Condition{Reason: v1alpha1.ReasonProgressing, Message: "pacer has not seen it yet"}
		ready.LastTransitionTime = svc.CreationTimestamp
	}
	isReady := ready.Status == metav1.ConditionTrue
	underWay := ready.Reason == v1alpha1.ReasonProgressing || ready.Reason == v1alpha1.ReasonRemoving
	changing := underWay && now.Sub(ready.LastTransitionTime.Time) < changeTime
	m := summary.CountMembers(svc, balancers)
	r.Counts.Services++
	r.Counts.Members += m.Total
	r.Counts.MembersUp += m.Up
	if isReady {
		r.Counts.Ready++
	} else if changing {
		r.Counts.Changing++
	}

	flag := func(level finding.Level, reason, message string) {
		r.Services = append(r.Services, Service{svc.Name, level, status.App, status.Address, status.Members, reason, message})
	}
	degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded)
	switch {
	case ready.Reason == v1alpha1.ReasonDisabled:
		flag(finding.Warning, ready.Reason, ready.Message)
	case summary.Outage(svc, balancers) == summary.ReasonNoMemberUp:
		flag(finding.Failed, summary.ReasonNoMemberUp,
			fmt.Sprintf("%d down, %d out of service, %d left out", m.Down, m.Total-m.Down, m.LeftOut))
	case !isReady && !changing && !slices.Contains(shownElsewhere, ready.Reason):
		flag(finding.Failed, ready.Reason, ready.Message)
	case svc.Spec.State == v1alpha1.StateAbsent:
	case degraded != nil && !slices.Contains(shownElsewhere, degraded.Reason):
		flag(finding.Warning, degraded.Reason, degraded.Message)
	case m.Down > 0:
		flag(finding.Warning, reasonMembersDown, fmt.Sprintf("the monitor fails %d of %d", m.Total-m.Up-m.Checking-m.Drained, m.Total))
	case isReady && status.Address != "" && m.Total == 0:
		flag(finding.Warning, summary.ReasonNoMembers, "no task is running")
	}
}
