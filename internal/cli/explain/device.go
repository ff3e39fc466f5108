package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func (w *walk) devices() (found []finding.Finding) {
	for _, lb := range summary.Expected(w.svc, w.Balancers) {
		f := w.device(lb)
		f.Device = lb.Name
		found = append(found, f)
	}
	switch {
	case len(found) > 0:
		return found
	case w.svc.Spec.Declared == nil && w.svc.Spec.Generated == nil:
		return []finding.Finding{finding.New(LinkDevice, finding.Unknown, "no device has it")}
	}
	served := strings.Join(slices.Concat(w.Options.Partitions, w.Options.HAProxyGroups), ", ")
	return []finding.Finding{finding.Fail(LinkDevice, "no device of this installation has the partition or group that the settings name").
		WithFix("name one that it has (%s), or add this one to pacer's settings", served)}
}

func (w *walk) device(lb *v1alpha1.LoadBalancer) finding.Finding {
	report := cmp.Or(w.svc.Status.Device(lb.Name), &v1alpha1.DeviceStatus{})
	has := "has its pool, and no listener"
	switch {
	case report.Placement == nil:
		has = "does not have it"
	case report.Disabled:
		has = "has it disabled"
	case len(report.Addresses) > 0:
		has = "serves " + strings.Join(report.Addresses, ", ")
	}
	f := finding.Pass(LinkDevice, "%s %s", lb.Name, has).WithNotes(report.Warnings...)
	if len(report.Kept) > 0 {
		f = f.WithNotes("beyond the settings, and left alone: " + strings.Join(report.Kept, "; "))
	}
	whole := finding.OfDevice(lb, w.Balancers)
	switch {
	case !lb.Status.Reachable && whole.Level != finding.OK:
		f.Level, f.Detail, f.Fix = whole.Level, lb.Name+": "+whole.Detail, whole.Fix
		pastTense := strings.NewReplacer("does not", "did not", "has", "had", "serves", "served")
		return f.WithNotes("at the last look it " + pastTense.Replace(has))
	case summary.Accepted(w.svc, lb.Name):
		if report.Placement == nil {
			f.Level = finding.Unknown
		}
		if len(report.Warnings) > 0 {
			f.Level = finding.Warning
		}
		if report.Disabled {
			f.Level, f.Fix = finding.Warning, finding.FixFor(v1alpha1.ReasonDisabled)
		}
		if lb.Spec.Paused {
			f.Level, f.Detail, f.Fix = finding.Warning, f.Detail+", and is paused", finding.FixFor(v1alpha1.ReasonPaused)
		}
		return f
	case report.ObservedGeneration != w.svc.Generation:
		return finding.Warn(LinkDevice, "%s has yet to report on generation %d", lb.Name, w.svc.Generation).
			WithNotes("it "+has).WithFix("%s", finding.FixFor(v1alpha1.ReasonProgressing))
	}
	f = finding.Fail(LinkDevice, "%s: %s: %s", lb.Name, report.Reason, report.Message).WithNotes("it "+has).
		WithFix("%s", finding.FixFor(report.Reason))
	for _, change := range report.Pending {
		f = f.WithNotes("pending: " + change)
	}
	return f
}

func (w *walk) monitor() []finding.Finding {
	report := w.svc.ServingReport(w.Balancers)
	if report == nil || report.Total == 0 {
		return []finding.Finding{finding.New(LinkMonitor, finding.Unknown, "no member is on a device")}
	}
	probes := probes(w.svc.Spec.Settings())
	f := finding.Pass(LinkMonitor, "%d of %s up", report.Up, terminal.Count(report.Total, "member"))
	if probes != "" {
		f.Detail += ", by " + probes
	}
	states := map[v1alpha1.MemberState]int{}
	byHand := slices.ContainsFunc(report.Members, func(m v1alpha1.MemberStatus) bool { return m.ByHand })
	for _, m := range report.Members {
		states[m.State]++
		f = f.WithNotes(w.member(m))
	}
	switch {
	case states[v1alpha1.MemberDown] > 0:
		f.Level = finding.Warning
		f.Fix = "check that the device can reach these members, and that they answer " + cmp.Or(probes, "its monitor")
	case byHand || slices.ContainsFunc(w.svc.Spec.Drain, func(d v1alpha1.Drain) bool { return !strategy.PrecedesKill(d) }):
		f.Level, f.Fix = finding.Warning, "pacer member enable brings back a member that was disabled by hand"
	case states[v1alpha1.MemberChecking] > 0:
		f.Level, f.Fix = finding.Warning, "wait for the monitor's first result"
	}
	if report.Up == 0 {
		f.Level, f.Fix = finding.Failed, cmp.Or(f.Fix, "look at the members and their nodes on "+report.Name)
	}
	return []finding.Finding{f}
}

func (w *walk) member(m v1alpha1.MemberStatus) string {
	text := fmt.Sprintf("%s is %s", m.Member, m.State)
	if m.TaskID != "" {
		text += " (" + m.TaskID + ")"
	}
	if m.ByHand {
		text += ", turned off on the device"
	}
	if m.State == v1alpha1.MemberOffline && w.superseded(m.TaskID) {
		text += ", replaced by the other colour of its deployment group"
	}
	for _, drain := range w.svc.Spec.Drain {
		if slices.Contains(m.DrainTokens, drain.Token) {
			text += strings.TrimSuffix(fmt.Sprintf(", drained by %s: %s", cmp.Or(drain.RequestedBy, "hand"), drain.Reason), ": ")
		}
	}
	if m.Connections != nil {
		text += ", " + terminal.Count(*m.Connections, "connection")
	}
	return text
}

func (w *walk) superseded(taskID string) bool {
	return slices.ContainsFunc(w.svc.Spec.MemberSets, func(set v1alpha1.MemberSet) bool {
		return slices.ContainsFunc(set.Members, func(m v1alpha1.Member) bool { return m.Superseded && m.TaskID == taskID })
	})
}

// probes describes the monitors, as far as the settings show them.
func probes(s *v1alpha1.Settings) string {
	if s == nil {
		return ""
	}
	var texts []string
	for _, m := range s.Monitors {
		texts = append(texts, strings.Join(strings.Fields(fmt.Sprintf("%s %s every %d s", m.Type, m.Path, m.IntervalSeconds)), " "))
		if m.Port != 0 {
			texts[len(texts)-1] += fmt.Sprint(" on port ", m.Port)
		}
	}
	if s.BigIP != nil {
		if s.BigIP.IApp != nil {
			return ""
		}
		for _, path := range s.BigIP.Monitors {
			texts = append(texts, string(path))
		}
	}
	return cmp.Or(strings.Join(texts, " and "), "no monitor")
}
