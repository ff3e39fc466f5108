// Package templates translates marathon-lb's templates, which are pieces of HAProxy configuration, into typed settings.
// It does no I/O, and none of an app's text leaves it as configuration.
package templates

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// MaxBytes is the size of the longest template that is read.
const MaxBytes = 64 << 10

// Input is one port of an app.
type Input struct {
	// Labels and Site hold templates by name. The app's label wins over the site's.
	Labels, Site map[string]string
	// Values fill in the variables that the settings do not tell, such as appId.
	Values map[string]string
	// Bind and Balance read what plain labels can say too, into the settings that are being translated.
	Bind    func(words []string) error
	Balance func(algorithm string) error
}

// Result is what a translation gives besides settings.
type Result struct {
	Problems []Problem
	// Target is nil unless traffic goes elsewhere than to each task's own port.
	Target *Target
}

// translation is the work on one service.
type translation struct {
	Input
	Result
	s *v1alpha1.Settings
	// read holds the templates that marathon-lb would have used.
	read map[string]bool
	// acls are the named conditions of the section at hand.
	acls map[string]condition
	// allowed are the sources of an allow rule, which waits for the rule that denies the rest.
	allowed []test
	// guardedBy is the latest line that relies on a forwarded header.
	guardedBy directive
	check     checkLines
}

// Translate changes settings, which are those of the plain labels, as the templates ask.
// They must not be used if one of the problems is a guard.
func Translate(in Input, s *v1alpha1.Settings) Result {
	t := &translation{Input: in, s: s, read: map[string]bool{}, acls: map[string]condition{}}
	t.backend()
	t.servers()
	t.sharedPorts()
	t.ownPort()
	t.checkForwarded()
	t.reportUnread()
	return t.Result
}

func (t *translation) http() bool { return t.s.Mode == v1alpha1.ModeHTTP }

// lines returns the directives of the template that is in force, and whether they differ from the default's.
func (t *translation) lines(name string) (lines []directive, changed bool) {
	t.read[name] = true
	text, ok := t.Labels[name]
	if !ok {
		text, ok = t.Site[name]
	}
	if !ok {
		return defaults()[name], false
	}
	if len(text) > MaxBytes {
		t.refuse(name, fmt.Sprintf("is longer than the limit of %d KiB", MaxBytes>>10))
		return defaults()[name], false
	}
	lines = parse(name, text)
	return lines, !asDefault(name, lines)
}

// changes returns the lines that a template adds to its default, and those that it leaves out.
func (t *translation) changes(name string) (added, removed []directive) {
	lines, changed := t.lines(name)
	if !changed {
		return nil, nil
	}
	added = slices.DeleteFunc(slices.Clone(lines), directive.isDefault)
	removed = slices.DeleteFunc(slices.Clone(defaults()[name]), func(d directive) bool { return d.in(lines) })
	return added, removed
}

// each reads the lines, and reports those that it cannot.
func (t *translation) each(lines []directive, read func(directive) error) {
	for _, d := range lines {
		err := d.err
		if err == nil {
			err = read(d)
		}
		if err != nil {
			t.reportLine(d, err)
		}
	}
}

// fill puts the variables' values into a word.
func (t *translation) fill(word string) (string, error) {
	var err error
	word = formatPart.ReplaceAllStringFunc(word, func(variable string) string {
		value, ok := t.Values[strings.Trim(variable, "{}")]
		if !ok {
			err = errors.New("pacer cannot use " + variable + " there")
		}
		return value
	})
	return showBraces.Replace(word), err
}

// set changes the options, unless that would make them invalid.
func (t *translation) set(change func(*v1alpha1.HAProxyOptions)) error {
	options := t.s.HAProxy.HAProxyOptions
	change(&options)
	if err := options.Validate(); err != nil {
		return err
	}
	if options.NeedsHTTP() && !t.http() {
		return errors.New("it needs the mode http")
	}
	t.s.HAProxy.HAProxyOptions = options
	return nil
}
