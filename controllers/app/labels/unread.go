package labels

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const (
	reasonUnread = "UnreadLabel"
	// maxTypos is how many edits may lie between a label and the one suggested for it.
	maxTypos = 3
)

var portInName = regexp.MustCompile(`^[^_]*_([0-9]{1,6})_`)

// Unread reports the labels that look meant for a BIG-IP and do nothing: mistyped ones, and those of a port that the app lacks.
func Unread(app *marathon.App) (problems []v1alpha1.Problem) {
	if app.Err != nil {
		return nil
	}
	ports := len(app.ServicePorts())
	for _, name := range slices.Sorted(maps.Keys(app.Labels)) {
		if len(name) > maxNameLength {
			continue
		}
		r := &reader{}
		if port := portInName.FindStringSubmatch(name); port != nil {
			r.index, _ = strconv.Atoi(port[1]) // Six digits fit.
		}
		var complaint string
		switch meant, typos := r.nearest(name); {
		case meant == name && (r.index < ports || r.index == 0):
			continue
		case meant == name:
			complaint = fmt.Sprintf("is for port %d, but the app's ports end at %d", r.index, ports-1)
		case typos <= 1 || (typos <= maxTypos && isF5(name)):
			complaint = "is not a label that pacer reads; did you mean " + Printable(meant) + "?"
		case isF5(name):
			complaint = "is not a label that pacer reads"
		default:
			continue
		}
		problems = append(problems, v1alpha1.Problem{Reason: reasonUnread, Label: name, Message: Printable(name) + " " + complaint})
	}
	return problems
}

func isF5(name string) bool { return strings.HasPrefix(strings.ToUpper(strings.TrimSpace(name)), "F5") }

// nearest returns the BIG-IP label of the reader's port that is fewest edits away, not counting letter case.
func (r *reader) nearest(name string) (meant string, typos int) {
	typos = maxNameLength
	for _, l := range catalog {
		known, keyed := strings.CutSuffix(r.name(l), "key")
		if !isF5(known) {
			continue
		}
		if keyed {
			known += name[min(len(name), len(known)):]
		}
		if n := levenshtein.ComputeDistance(strings.ToUpper(name), strings.ToUpper(known)); n < typos {
			meant, typos = known, n
		}
	}
	return meant, typos
}

// Partition returns the BIG-IP partition that an app asks for, served or not.
func Partition(app *marathon.App) string {
	return strings.TrimSpace(app.Labels[string(labelPartition)])
}
