package agent

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// The states of a host, beside the reasons of the Clear condition.
const (
	NotDraining = "NotDraining"
	Pending     = "Pending"
)

// Report is the state of one host.
type Report struct {
	Host  string `json:"host"`
	Clear bool   `json:"clear"`
	// State is NotDraining, Pending, or the reason of the Clear condition.
	State   string `json:"state"`
	Message string `json:"message"`
	// ByHand says that a person asked for the drain, with this Reason.
	ByHand bool                       `json:"byHand"`
	Reason string                     `json:"reason,omitempty"`
	Mesos  *v1alpha1.MesosMaintenance `json:"mesos,omitempty"`
	Tasks  int32                      `json:"tasks"`
	Apps   []v1alpha1.AppAtRisk       `json:"apps"`

	// due says that tasks are being kept off the host by now.
	due bool
}

// Reports has one for each host, sorted.
func Reports(all []v1alpha1.Evacuation, now time.Time) []*Report {
	reports := []*Report{}
	for all = slices.Clone(all); len(all) > 0; {
		names := all[0].Names()
		var same []v1alpha1.Evacuation
		all = slices.DeleteFunc(all, func(e v1alpha1.Evacuation) bool {
			shared := slices.ContainsFunc(e.Names(), func(name string) bool { return slices.Contains(names, name) })
			if shared {
				same = append(same, e)
			}
			return shared
		})
		reports = append(reports, reportOn(names[0], same, now))
	}
	slices.SortFunc(reports, func(a, b *Report) int { return cmp.Compare(a.Host, b.Host) })
	return reports
}

// reportOn goes by the Evacuation that has most to say: one that is not clear, and then one that is due.
func reportOn(host string, known []v1alpha1.Evacuation, now time.Time) *Report {
	r := &Report{Host: host, State: NotDraining, Message: "nobody has asked for a drain", Apps: []v1alpha1.AppAtRisk{}}
	best := -1
	for i := range known {
		e := &known[i]
		r.ByHand = r.ByHand || byHand(*e)
		r.Reason = cmp.Or(r.Reason, e.Spec.Reason)
		r.Mesos = cmp.Or(r.Mesos, e.Spec.Mesos)
		_, due := e.Due(now)
		r.due = r.due || due
		condition := meta.FindStatusCondition(e.Status.Conditions, v1alpha1.ConditionClear)
		if condition == nil || e.Status.ObservedGeneration < e.Generation {
			condition = &metav1.Condition{Reason: Pending, Message: "the request is stored, and pacer has not looked at it yet"}
		}
		isClear := condition.Status == metav1.ConditionTrue
		rank := 0
		for _, telling := range []bool{condition.Reason == Pending, !isClear, due, e.Status.MostTasks > 0} {
			rank *= 2
			if telling {
				rank++
			}
		}
		if rank > best {
			best = rank
			r.Clear = isClear
			r.State, r.Message = condition.Reason, condition.Message
			r.Tasks = e.Status.Tasks
			r.Apps = append(r.Apps[:0], e.Status.Apps...)
		}
	}
	return r
}

// Verdict is the report's first line.
func (r *Report) Verdict() string {
	state := "is not clear"
	switch {
	case r.Clear:
		state = "is clear"
	case r.State == NotDraining:
		state = "is not being drained"
	case r.State == Pending || r.State == v1alpha1.ReasonUnreachable || r.State == v1alpha1.ReasonUnknownHost:
		state = "is not known to be clear"
	}
	return fmt.Sprintf("%s %s: %s", r.Host, state, r.Message)
}

func (r *Report) progress() []string {
	lines := []string{r.Verdict()}
	for _, app := range r.Apps {
		state := ""
		if app.Blocked {
			state = ", blocked"
		}
		lines = append(lines, fmt.Sprintf("  %s (%s%s): %s", app.App, terminal.Count(len(app.Tasks), "task"), state, app.Message))
	}
	return lines
}

// Print writes the verdict, what holds the host up, and who asked.
func (r *Report) Print(out *terminal.Printer) {
	lines := r.progress()
	style := terminal.Bold
	if r.State == v1alpha1.ReasonClear {
		style = terminal.Green
	}
	out.Styled(style, "%s", lines[0])
	for _, line := range lines[1:] {
		out.Line("%s", line)
	}
	if r.Reason != "" {
		out.Line("  Drained by hand: %s", r.Reason)
	}
	if mesos := r.Mesos; mesos != nil {
		text := "under maintenance"
		if mesos.Start != nil {
			text += " from " + mesos.Start.UTC().Format(time.RFC3339)
		}
		if mesos.End != nil {
			text += " to " + mesos.End.UTC().Format(time.RFC3339)
		}
		if mesos.Down {
			text += ", and down"
		}
		out.Line("  Mesos has it %s", text)
	}
}

// Warn notes a host that a person named, and that may be misspelt.
func (r *Report) Warn(notes *terminal.Printer) {
	if r.Mesos == nil && (r.State == v1alpha1.ReasonNeverUsed || r.State == v1alpha1.ReasonUnknownHost) {
		notes.Styled(terminal.Yellow, "Warning: pacer has moved nothing off %s. "+
			"Before you switch it off, check that Marathon knows the agent by this name or address.", r.Host)
	}
}

// Print writes each report, or says that there is none.
func Print(out *terminal.Printer, reports []*Report) {
	if len(reports) == 0 {
		out.Line("No host is being drained.")
	}
	for _, report := range reports {
		report.Print(out)
	}
}
