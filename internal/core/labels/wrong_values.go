package labels

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// minSlipLength is the length of the shortest name in which a slip does not make another name.
const minSlipLength = 4

// siblingMark matches what tells names of one series apart, as in mesos2 or edge-b.
var siblingMark = regexp.MustCompile(`[0-9]+|\b[A-Z]\b`)

// WrongValue is a label whose value keeps an app off a balancer that pacer serves, and looks meant to put it there.
// It may as well name another installation's balancer, so it gives no service. It only keeps one that exists.
type WrongValue struct {
	v1alpha1.Problem
	// Port is the index in the label's name, or 0 if it has none.
	Port int

	everyPort  bool
	objectName func(group string, portIndex int) string
}

// Concerns reports whether the label would have asked for the service that has this object name and source.
func (w WrongValue) Concerns(name string, source *v1alpha1.Source) bool {
	port := int(source.PortIndex)
	return (w.everyPort || w.Port == port) && name == w.objectName(source.Group, port)
}

// WrongValues returns those of an app, in the order of their names.
func WrongValues(app *workload.App, opts Options) (found []WrongValue) {
	if app.ID == opts.IgnoreApp {
		return nil
	}
	for name, value := range app.Labels {
		s, _ := spellExactly(name)
		meant, objectName := "", HAProxyObjectName
		switch s.meant {
		case labelPartition:
			objectName = ObjectName
			if f5Partition(app, opts) == "" {
				meant = resembled(value, opts.Partitions)
			}
		case labelHAGroup, labelHAPortGroup:
			meant = resembledGroup(value, opts)
		case labelHAEnabled:
			if value := withoutPasted(value); !isTrue(value) && !isFalse(value) && inServedGroup(app, s.port, opts) {
				meant = "true"
			}
		}
		if meant == "" || !opts.InScope(Group(app)) {
			continue
		}
		message := fmt.Sprintf("%s=%s asks for no balancer that pacer serves%s; did you mean %s?",
			name, quote(value), invisibleIn("", value), Printable(meant))
		found = append(found, WrongValue{
			Problem: v1alpha1.Problem{Reason: v1alpha1.ReasonInvalidLabel, Label: name, Message: message},
			Port:    max(s.port, 0), everyPort: s.port == noPort, objectName: objectName,
		})
	}
	slices.SortFunc(found, func(a, b WrongValue) int { return strings.Compare(a.Label, b.Label) })
	return found
}

func inServedGroup(app *workload.App, port int, opts Options) bool {
	groups, _ := haproxyGroups(app, port)
	return opts.servesGroups(groups)
}

func resembledGroup(value string, opts Options) string {
	if opts.servesGroups(splitGroups(value)) {
		return ""
	}
	for group := range strings.FieldsFuncSeq(value, func(c rune) bool { return strings.ContainsRune(",; ", c) }) {
		if meant := resembled(group, opts.HAProxyGroups); meant != "" {
			return meant
		}
	}
	return ""
}

// resembled returns the first of the names that a value differs from in form only, or by one slip.
// Two slips are too many: they lead from internal to external.
func resembled(value string, names []string) string {
	value = width.Fold.String(value)
	written := skeleton(value)
	for _, name := range names {
		right := skeleton(name)
		if written == right || (len(right) >= minSlipLength && slips(written, right) == 1 && !siblings(value, name)) {
			return name
		}
	}
	return ""
}

func siblings(a, b string) bool {
	marks := func(name string) []string {
		return siblingMark.FindAllString(strings.ReplaceAll(strings.ToUpper(name), "_", "-"), -1)
	}
	return !slices.Equal(marks(a), marks(b))
}
