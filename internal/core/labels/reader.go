package labels

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// The reasons of problems, besides v1alpha1.ReasonInvalidLabel.
const (
	ReasonInvalidApp         = "InvalidApp"
	ReasonInvalidHealthCheck = "InvalidHealthCheck"
	ReasonNoPorts            = "NoPorts"
	// ReasonTooManyMembers is also given to each task of such a service.
	ReasonTooManyMembers = "TooManyMembers"
)

const (
	maxLabelBytes = 64 << 10
	// maxServiceBytes bounds the labels of one service together, which keeps its object storable.
	maxServiceBytes = 256 << 10
	maxNameLength   = 255
	maxProblems     = 50
	maxQuotedBytes  = 120
)

// label is a label's name as the manual writes it: _n_ stands for the port index, and a final _key for any text.
type label string

// catalog lists every label that pacer reads. A test holds docs/labels.md to it.
var catalog []label

func define(name label) label {
	catalog = append(catalog, name)
	return name
}

// reader reads the labels of one port of one app, and collects what is wrong with them.
type reader struct {
	app   *workload.App
	ports []workload.Port
	index int
	opts  Options

	problems  []v1alpha1.Problem
	invalid   bool
	bytesRead int
}

func (l label) at(portIndex int) string {
	return strings.Replace(string(l), "_n_", "_"+strconv.Itoa(portIndex)+"_", 1)
}

func (r *reader) name(l label) string { return l.at(r.index) }

// text returns a label's value as written. One over the limit or with a control character is refused, and reads as absent.
func (r *reader) text(name string) (string, bool) {
	value, ok := r.app.Labels[name]
	if !ok || r.bytesRead > maxServiceBytes {
		return "", false
	}
	size := len(name) + len(value)
	if size > maxLabelBytes {
		r.refuse(name, "is longer than the limit of %d KiB", maxLabelBytes>>10)
		return "", false
	}
	if r.bytesRead += size; r.bytesRead > maxServiceBytes {
		r.refuse(name, "takes this service's labels past the limit of %d KiB in all", maxServiceBytes>>10)
		return "", false
	}
	if i := strings.IndexFunc(name+value, terminal.IsControl); i >= 0 {
		char, _ := utf8.DecodeRuneInString((name + value)[i:])
		r.refuse(name, "has the control character %U", char)
		return "", false
	}
	return value, true
}

// word is text without the spaces around it.
func (r *reader) word(name string) (string, bool) {
	value, ok := r.text(name)
	return strings.TrimSpace(value), ok
}

// keyed yields, in order, the key, full name and value of each label of a _key family.
func (r *reader) keyed(l label, each func(key, name, value string)) {
	prefix := strings.TrimSuffix(r.name(l), "key")
	var names []string
	for name := range r.app.Labels {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		if len(name) > maxNameLength {
			r.refuse(name, "has a name longer than %d characters", maxNameLength)
		} else if value, ok := r.text(name); ok {
			each(name[len(prefix):], name, value)
		}
	}
}

// refuse makes the service invalid because of a label.
func (r *reader) refuse(name, format string, args ...any) {
	r.report(r.labelProblem(v1alpha1.ReasonInvalidLabel, name, fmt.Sprintf(format, args...), true))
}

// ignore reports a label that has no effect, which leaves the service valid.
func (r *reader) ignore(name, why string) {
	r.report(r.labelProblem(v1alpha1.ReasonInvalidLabel, name, "has no effect: "+why, false))
}

// fail makes the service invalid for a cause that is not a label.
func (r *reader) fail(reason, format string, args ...any) {
	r.report(v1alpha1.Problem{Reason: reason, Message: fmt.Sprintf(format, args...), Blocking: true})
}

// warn reports something that leaves the service valid.
func (r *reader) warn(reason, format string, args ...any) {
	r.report(v1alpha1.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (r *reader) report(p v1alpha1.Problem) {
	// The first blocking problem is always kept, since it is why there are no settings.
	if len(r.problems) < maxProblems || (p.Blocking && !r.invalid) {
		r.problems = append(r.problems, p)
	}
	r.invalid = r.invalid || p.Blocking
}

func (r *reader) labelProblem(reason, name, complaint string, blocking bool) v1alpha1.Problem {
	value, present := r.app.Labels[name]
	name = strings.ToValidUTF8(name[:min(len(name), maxNameLength)], "")
	subject := Printable(name)
	if strings.ContainsFunc(name, terminal.IsControl) {
		name = subject
	}
	if present {
		subject += "=" + quote(value)
	}
	return v1alpha1.Problem{Reason: reason, Label: name, Message: subject + " " + complaint + invisibleIn("", value), Blocking: blocking}
}

func quote(value string) string {
	if len(value) > maxQuotedBytes {
		return strconv.Quote(strings.ToValidUTF8(value[:maxQuotedBytes], "")) + "..."
	}
	return strconv.Quote(value)
}

// Printable returns text as it is if that is safe for a terminal, and quoted if not.
func Printable(text string) string {
	if quoted := strconv.Quote(text); quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}
