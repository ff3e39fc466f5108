package explain

import (
	"cmp"
	"fmt"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/terminal"
)

var endpointFixes = map[string]string{
	v1alpha1.ReasonNamespaceNotAllowed: "add the namespace to --endpoints-namespace, or name a Service in one that is allowed",
	v1alpha1.ReasonServiceNotFound:     "create the Service, or name another with pacer shift --service",
	v1alpha1.ReasonPortNotFound:        "name one of its ports with pacer shift --service",
	v1alpha1.ReasonEndpointsUnknown:    "check the API server and pacer's rights in the namespace; pacer catches up by itself",
}

// readyEndpoints counts the members from Kubernetes.
func (w *walk) readyEndpoints() (ready, draining int) {
	for _, set := range w.svc.Spec.MemberSets {
		for _, m := range set.Members {
			if set.FromKubernetes() && m.Draining {
				draining++
			} else if set.FromKubernetes() {
				ready++
			}
		}
	}
	return ready, draining
}

// withoutTasks judges a Marathon side that has no member, while Kubernetes has some.
func (w *walk) withoutTasks(f finding.Finding) finding.Finding {
	if w.source.Gone {
		f.Detail = fmt.Sprintf("Marathon no longer has %s, and the service goes on without it", w.svc.Spec.MembersFrom().App)
	}
	if w.svc.Spec.Side().Percent < 100 {
		f.Level = finding.Warning
		f.Fix = cmp.Or(f.Fix, "start tasks in Marathon, or finish the move: pacer shift "+w.svc.Name+" --kubernetes 100")
	}
	return f
}

func (w *walk) endpoints() []finding.Finding {
	side := w.svc.Spec.Side()
	read := w.svc.KubernetesStatus()
	if side == nil {
		return nil
	}
	noun := "ready pod"
	if side.Target == v1alpha1.TargetNodePorts {
		noun = "ready node"
	}
	ready, draining := w.readyEndpoints()
	f := finding.Pass(LinkEndpoints, "%s has %s", side.Reference(), terminal.Count(ready, noun))
	if draining > 0 {
		f.Detail += fmt.Sprintf(", and %d draining", draining)
	}
	switch {
	case read == nil:
		f = finding.Warn(LinkEndpoints, "pacer has not read %s yet", side.Reference()).
			WithFix("%s", finding.FixFor(v1alpha1.ReasonProgressing))
	case read.Problem != nil:
		f = finding.Warn(LinkEndpoints, "%s", read.Problem.Message).
			WithFix("%s", cmp.Or(endpointFixes[read.Problem.Reason], "change spec.kubernetes or the Service"))
		if read.Problem.Blocking {
			f.Level = finding.Failed
		}
	case ready == 0:
		f.Level = finding.Warning
		f.Fix = fmt.Sprintf("see why no pod is ready: kubectl -n %s describe service %s", side.Namespace, side.Service)
	}
	return []finding.Finding{f}
}

func (w *walk) split() []finding.Finding {
	side := w.svc.Spec.Side()
	report := w.svc.ServingReport(w.Balancers)
	if side == nil || report == nil || report.Split == nil || report.Up == 0 {
		return nil
	}
	if handover := summary.Handover(side, report); handover != "" {
		return []finding.Finding{finding.Warn(LinkSplit, "%s", handover).
			WithFix("the share goes back by itself once a member of that side is healthy")}
	}
	return []finding.Finding{finding.Pass(LinkSplit,
		"Kubernetes gets %d%% and should get %d%%; up are %d of its members and %d of Marathon's",
		report.Split.Percent, side.Percent, report.Split.KubernetesUp, report.Split.MarathonUp)}
}
