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

// catalog lists every label that pacer reads. A test holds docs/reference/labels.md to it.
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

// at leaves alone a name that has its index already.
func (l label) at(portIndex int) string {
	if !l.perPort() {
		return string(l)
	}
	return strings.Replace(string(l), "_n_", "_"+strconv.Itoa(portIndex)+"_", 1)
}

func (r *reader) name(l label) string { return l.at(r.index) }

// text returns a label's value as written. One over the limit or with a control character is refused, and reads as absent.
func (r *reader) text(l label) (string, bool) {
	name := r.name(l)
	value, ok := r.app.Labels[name]
	if !ok || r.bytesRead > maxServiceBytes {
		return "", false
	}
	size := len(name) + len(value)
	if size > maxLabelBytes {
		r.refuse(l, "is longer than the limit of %d KiB", maxLabelBytes>>10)
		return "", false
	}
	r.bytesRead += size
	if r.bytesRead > maxServiceBytes {
		r.refuse(l, "takes this service's labels past the limit of %d KiB in all", maxServiceBytes>>10)
		return "", false
	}
	if i := strings.IndexFunc(name+value, terminal.IsControl); i >= 0 {
		char, _ := utf8.DecodeRuneInString((name + value)[i:])
		r.refuse(l, "has the control character %U", char)
		return "", false
	}
	return value, true
}

// word is text without the spaces around it.
func (r *reader) word(l label) (string, bool) {
	value, ok := r.text(l)
	return strings.TrimSpace(value), ok
}

// namesAfter returns, in order, the app's labels that begin with the prefix.
func (r *reader) namesAfter(prefix string) (names []string) {
	for name := range r.app.Labels {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// keyed yields, in order, each label of a _key family with its key and value.
func (r *reader) keyed(l label, each func(l label, key, value string)) {
	prefix := strings.TrimSuffix(r.name(l), "key")
	for _, name := range r.namesAfter(prefix) {
		if len(name) > maxNameLength {
			r.refuse(label(name), "has a name longer than %d characters", maxNameLength)
		} else if value, ok := r.text(label(name)); ok {
			each(label(name), name[len(prefix):], value)
		}
	}
}

// refuse makes the service invalid because of a label.
func (r *reader) refuse(l label, format string, args ...any) {
	r.complain(l, fmt.Sprintf(format, args...), true)
}

// ignore reports a label that has no effect, which leaves the service valid.
func (r *reader) ignore(l label, why string) { r.complain(l, "has no effect: "+why, false) }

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

func (r *reader) complain(l label, complaint string, blocking bool) {
	name := r.name(l)
	value, present := r.app.Labels[name]
	name = strings.ToValidUTF8(name[:min(len(name), maxNameLength)], "")
	subject := Printable(name)
	if strings.ContainsFunc(name, terminal.IsControl) {
		name = subject
	}
	if Secret(name) {
		value = ""
	} else if present {
		subject += "=" + quote(value)
	}
	message := subject + " " + complaint + invisibleIn("", value)
	r.report(v1alpha1.Problem{Reason: v1alpha1.ReasonInvalidLabel, Label: name, Message: message, Blocking: blocking})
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

var (
	labelRetries   = define("F5_n_RETRIES")
	labelHARetries = define("HAPROXY_n_RETRIES")
)

func readRetries(r *reader, l label, s *v1alpha1.Settings) {
	value, ok := r.word(l)
	if !ok {
		return
	}
	retries, err := strconv.ParseUint(value, 10, 31)
	if err != nil || retries > v1alpha1.MaxRetries {
		r.refuse(l, "is not a whole number from 0 to %d", v1alpha1.MaxRetries)
		return
	}
	s.Retries = new(int32(retries))
}
