package labels

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const reasonUnread = "UnreadLabel"

// Unread reports the labels that look meant for pacer and do nothing: unknown ones, and those of a port that the app lacks.
func Unread(app *workload.App) (problems []v1alpha1.Problem) {
	if app.Err != nil {
		return nil
	}
	for _, s := range unreadLabels(app, len(app.ServicePorts())) {
		problems = append(problems, s.problem(max(s.port, 0), len(app.ServicePorts())))
	}
	return problems
}

func unreadLabels(app *workload.App, ports int) (found []unknownLabel) {
	for name := range app.Labels {
		if s := spell(name); s.prefix != "" && (!s.exact || s.port >= max(ports, 1)) {
			found = append(found, unknownLabel{name, s})
		}
	}
	slices.SortFunc(found, func(a, b unknownLabel) int { return strings.Compare(a.name, b.name) })
	return found
}

// problem leaves the value out, as it may be a password.
func (s unknownLabel) problem(port, ports int) v1alpha1.Problem {
	complaint := "is not a label that pacer reads"
	switch {
	case s.exact:
		complaint = fmt.Sprintf("is for port %d, but the app's ports end at %d", s.port, ports-1)
	case s.meant != "":
		complaint += invisibleIn(s.name, "") + "; did you mean " + s.rightName(port) + "?"
	}
	name := strings.ToValidUTF8(s.name[:min(len(s.name), maxNameLength)], "")
	return v1alpha1.Problem{Reason: reasonUnread, Label: Printable(name), Message: Printable(name) + " " + complaint}
}

// rightName keeps the key that the user wrote, where the label takes one.
func (s unknownLabel) rightName(port int) string {
	stem, keyed := strings.CutSuffix(s.meant.at(port), "key")
	words := strings.Count(stem, "_")
	if parts := strings.SplitN(s.name, "_", words+1); keyed && len(parts) > words && len(s.name) <= maxNameLength {
		return Printable(stem + parts[words])
	}
	return s.meant.at(port)
}

// reportUnread makes the service invalid if a label that it would obey is misspelt, and warns of the others.
func (r *reader) reportUnread(f family, unread []unknownLabel) {
	for _, s := range unread {
		if s.port < len(r.ports) && !s.concerns(r.index) {
			continue
		}
		problem := s.problem(max(s.port, r.index), len(r.ports))
		obeyed := s.concerns(r.index) && (s.prefix == f.prefix || s.prefix == prefixPacer)
		switch {
		case obeyed && s.nearMiss():
			problem.Reason, problem.Blocking = v1alpha1.ReasonInvalidLabel, true
		case obeyed && r.reported(s.name):
			continue
		}
		r.report(problem)
	}
}

func (r *reader) reported(name string) bool {
	return slices.ContainsFunc(r.problems, func(p v1alpha1.Problem) bool { return p.Label == name })
}

// Misspelt reports whether an app has a near miss of a label that names its group, so that it may not have left the one it had.
func Misspelt(app *workload.App) bool {
	_, found := nearMissOf(app, labelPinnedGroup, 0)
	return found
}

// Partition returns the BIG-IP partition that an app asks for, served or not.
func Partition(app *workload.App) string {
	partition, _ := intended(app, labelPartition, 0)
	return strings.TrimSpace(withoutPasted(partition))
}
