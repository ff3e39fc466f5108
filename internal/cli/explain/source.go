package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

var leftOutFixes = map[string]string{
	labels.ReasonNotRunning:     "see the app's deployment and last task failure in Marathon",
	labels.ReasonUnhealthy:      "mend the task or its Marathon health check",
	labels.ReasonHealthUnknown:  "wait for Marathon's first health result",
	labels.ReasonNotReady:       "wait for the readiness check, or see why it fails",
	labels.ReasonHostUnknown:    "check that pacer can look up the agent's name",
	labels.ReasonNoAddress:      "check the agent's name in DNS, or the container's network",
	labels.ReasonNoPort:         "finish the deployment that adds this port",
	labels.ReasonTooManyMembers: "split the app",
}

// walk is the explanation of one stored service.
type walk struct {
	*Facts
	svc    *v1alpha1.LoadBalancerService
	source *v1alpha1.SourceStatus
	apps   []*workload.App
}

func (f *Facts) stored(svc *v1alpha1.LoadBalancerService) Chain {
	// The stored conditions may be a generation behind.
	svc = svc.DeepCopy()
	summary.Service(svc, f.Balancers)
	w := &walk{Facts: f, svc: svc, source: cmp.Or(svc.Status.Source, &v1alpha1.SourceStatus{})}
	if svc.Status.App != "" {
		w.apps = workload.AppsFirst(f.appsOf(svc.Status.App))
	}
	links := slices.Concat(w.labels(), w.tasks(), w.endpoints(), w.spec(), w.devices(), w.monitor(), w.split())
	return Chain{Service: svc.Name, App: svc.Status.App, Links: links}
}

func problems(list []v1alpha1.Problem, app string, hasSettings bool) (found []finding.Finding) {
	for _, p := range list {
		f := finding.Warn(LinkLabels, "%s", p.Message)
		switch {
		case p.Label != "":
			f = f.WithFix("correct %s of %s in Marathon", p.Label, app)
		case p.Blocking:
			f = f.WithFix("change the definition of %s in Marathon", app)
		}
		if p.Blocking {
			f.Level = finding.Failed
			if hasSettings {
				f.Fix += "; until then the service keeps its last good settings"
			}
		}
		found = append(found, f)
	}
	return found
}

func (w *walk) labels() []finding.Finding {
	spec := &w.svc.Spec
	found := problems(w.source.Problems, w.svc.Status.App, spec.Generated != nil)
	if spec.Source != nil {
		found = append(found, mistyped(w.apps, w.source.Problems)...)
	}
	switch {
	case len(found) > 0:
		return found
	case w.source.Gone && spec.Source != nil:
		return []finding.Finding{finding.Pass(LinkLabels, "none are read, as the app is gone; the last settings stay")}
	case spec.Source == nil:
		return []finding.Finding{finding.Pass(LinkLabels, "none are read, as the object is hand-written")}
	}
	port := "port"
	if w.ofPod() {
		port = "the pod's endpoint"
	}
	return []finding.Finding{finding.Pass(LinkLabels, "pacer found no fault in those of %s %d", port, spec.Source.PortIndex)}
}

func (w *walk) ofPod() bool { return w.svc.Spec.Source != nil && w.svc.Spec.Source.Pod }

func (w *walk) tasks() []finding.Finding {
	members := 0
	known := map[string]bool{}
	for _, set := range w.svc.Spec.MemberSets {
		if set.FromKubernetes() {
			continue
		}
		members += len(set.Members)
		for _, m := range set.Members {
			known[m.TaskID] = true
		}
	}
	f := finding.Pass(LinkTasks, "%s", terminal.Count(members, "member"))
	for _, task := range w.source.LeftOut {
		known[task.TaskID] = true
		f = f.WithNotes(fmt.Sprintf("%s is %s: %s", task.TaskID, task.Reason, task.Message))
		f.Level, f.Fix = finding.Warning, cmp.Or(f.Fix, leftOutFixes[task.Reason])
	}
	if w.source.LeftOutCount > 0 {
		f.Detail += fmt.Sprintf(", and %s left out", terminal.Count(w.source.LeftOutCount, "task"))
	}
	if ready, _ := w.readyEndpoints(); members == 0 && ready > 0 && w.svc.Spec.Side() != nil {
		f = w.withoutTasks(f)
	} else if members == 0 && w.source.Gone {
		f.Detail = "the app is gone, and Kubernetes has no ready member either"
		f.Level, f.Fix = finding.Failed, "bring the pods back, or deploy the app again"
	} else if members == 0 && w.svc.Spec.State != v1alpha1.StateAbsent {
		f.Level, f.Fix = finding.Failed, cmp.Or(f.Fix, "scale the app up, or see in Marathon why no task starts")
		if w.svc.Status.App == "" {
			f.Fix = "add members to spec.memberSets, or set membersFrom"
		}
	}
	found := []finding.Finding{f}
	if w.source.Held {
		const held = "the app or some of its tasks vanished from Marathon unannounced, or are listed as unfit, and their removal is held"
		found = append(found, finding.Fail(LinkTasks, held).WithFix("if they are meant to go, run pacer release"))
	}
	if w.svc.Status.App == "" {
		return found
	}
	if w.noMarathon() {
		return append(found, followsNone)
	}
	if fresh := finding.OfMarathon(w.Balancers); fresh.Level == finding.Failed {
		found = append(found, finding.Fail(LinkTasks, "pacer cannot follow the tasks: %s", fresh.Detail).WithFix("%s", fresh.Fix))
	}
	return append(found, w.againstMarathon(known)...)
}

// againstMarathon looks for tasks that the store has not heard of.
func (w *walk) againstMarathon(known map[string]bool) []finding.Finding {
	const fix = "if this lasts, check that pacer follows the same Marathon"
	switch {
	case w.Marathon == nil || w.source.Held || int(w.source.LeftOutCount) > len(w.source.LeftOut):
		return nil
	case w.Marathon.Err != nil:
		return []finding.Finding{finding.New(LinkTasks, finding.Unknown, "Marathon cannot be asked: %v", w.Marathon.Err)}
	case len(w.apps) == 0 && w.Marathon.PodsErr != nil && w.ofPod():
		return []finding.Finding{finding.New(LinkTasks, finding.Unknown, "Marathon's pods cannot be listed: %v", w.Marathon.PodsErr)}
	case len(w.apps) == 0:
		return []finding.Finding{finding.Warn(LinkTasks, "Marathon does not list %s", w.svc.Status.App).WithFix(fix)}
	}
	var unseen []string
	for _, app := range w.apps {
		for i := range app.Tasks {
			if task := &app.Tasks[i]; task.Serving() && !known[task.ID] {
				unseen = append(unseen, task.ID)
			}
		}
	}
	if len(unseen) == 0 {
		return nil
	}
	f := finding.Warn(LinkTasks, "Marathon runs %s that pacer has not stored", terminal.Count(len(unseen), "task"))
	return []finding.Finding{f.WithNotes(unseen...).WithFix(fix)}
}

func (w *walk) spec() []finding.Finding {
	spec := &w.svc.Spec
	settings := w.svc.Spec.Settings()
	one := func(level finding.Level, detail, fix string) []finding.Finding {
		return []finding.Finding{{Check: LinkSpec, Level: level, Detail: detail, Fix: fix}}
	}
	switch {
	case spec.State == v1alpha1.StateAbsent:
		return one(finding.Failed, "the service is retired, and is leaving the devices",
			"if that is a mistake, deploy the app again with its labels, or clear spec.state")
	case settings == nil && spec.Generated != nil:
		return one(finding.Failed, "no settings are approved yet", "run pacer export, review the file and apply it")
	case settings == nil:
		return one(finding.Failed, "there are no settings, so a device keeps what it has", "mend the labels, or write spec.declared")
	}
	found := one(finding.OK, describe(cmp.Or(spec.WithAddress(settings), settings)), "")
	if spec.Declared != nil {
		found[0].Detail = "declared: " + found[0].Detail
	} else if settings.Listener == nil && settings.BigIP != nil && settings.BigIP.IApp == nil && spec.Source != nil {
		found[0].Level = finding.Warning
		found[0].Fix = "if clients should reach it, set " + labels.BindAddressLabel(int(spec.Source.PortIndex))
	}
	found = append(found, w.addressPool()...)
	if c := meta.FindStatusCondition(w.svc.Status.Conditions, v1alpha1.ConditionOverridden); c != nil {
		found = append(found, one(finding.Warning, c.Message, "to follow the labels, apply what pacer export prints")...)
	}
	if spec.Paused {
		found = append(found, one(finding.Warning, "the service is paused", "pacer resume "+w.svc.Name)...)
	}
	return found
}

func describe(s *v1alpha1.Settings) string {
	name := s.Name
	if s.BigIP != nil {
		name = "/" + s.BigIP.Partition + "/" + name
		if s.BigIP.IApp != nil {
			return fmt.Sprintf("%s, an iApp from %s", name, s.BigIP.IApp.Template)
		}
	}
	var ways []string
	if l := s.Listener; l != nil {
		// With no address of its own, a listener has whichever its HAProxy was given.
		text := fmt.Sprintf("%s on %s", cmp.Or(s.Mode, v1alpha1.ModeTCP), strings.TrimSpace(fmt.Sprint(l.Address, " port ", l.Port)))
		if l.TLS != nil {
			text += " with TLS"
		}
		if len(l.VLANs) > 0 {
			text += fmt.Sprint(" on the VLANs ", l.VLANs)
		}
		ways = append(ways, text)
	}
	const maxRoutes = 3
	var routes []string
	for _, route := range s.Routes {
		routes = append(routes, "route "+route.String())
	}
	ways = append(ways, terminal.Shorten(routes, maxRoutes)...)
	return name + ", " + cmp.Or(strings.Join(ways, ", "), "a pool with no listener")
}
