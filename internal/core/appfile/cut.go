package appfile

import (
	"os"
	"reflect"
	"strings"

	"github.com/pacer-lb/pacer/internal/document/appdoc"
)

// JSON that is cut short does not parse, but YAML usually does.
const (
	cutInLine = "the file stops within a line, so it may be half-written; if it is whole, end it with a newline"
	cutAtLine = "the file has lost its end, so it may be half-written; if it is whole, touch it or save it again"
)

// judge compares a new reading with the one before, and returns that one if nothing has changed.
func (r *Reader) judge(name string, f, was *file) *file {
	switch {
	case was != nil && was.err == nil && f.err == nil && was.text == f.text:
		if was.trimmed && !os.SameFile(was.info, f.info) {
			was.whole, was.trimmed = nil, false
		}
		was.info = f.info
		return was
	case was != nil && was.whole != nil:
		f.whole = was.whole
	case was != nil && was.err == nil:
		f.whole = was
	case r.Known[Problem{File: name, Line: lastLine(f.text), Message: cutAtLine}.String()] && f.err == nil:
		f.whole, was = &file{text: f.text + "...\n", info: f.info, endUnknown: true}, &file{}
	default:
		f.unproven = true
	}
	if f.err == nil && f.whole != nil && isYAML(name) {
		f.err = f.cut(name, was)
	}
	if f.err != nil && was != nil && was.err != nil && was.text == f.text && was.err.Error() == f.err.Error() {
		return was
	}
	return f
}

func (f *file) cut(name string, was *file) error {
	kept, before := strings.TrimSpace(f.text), f.whole.text
	if kept == "" {
		return appdoc.ErrEmpty
	}
	if len(kept) >= len(strings.TrimSpace(before)) {
		return nil
	}
	begins := strings.HasPrefix(before, f.text)
	if !strings.HasSuffix(f.text, "\n") && (begins || strings.HasSuffix(before, "\n")) {
		return appdoc.FaultAt(lastLine(f.text), cutInLine)
	}
	// A file that was renamed into place, or saved a second time, was finished.
	savedAgain := was.text == f.text && !was.info.ModTime().Equal(f.info.ModTime())
	if !begins || !os.SameFile(f.whole.info, f.info) || savedAgain {
		return nil
	}
	if f.trimmed = !f.whole.endUnknown && losesWholeApps(name, before, f.text); !f.trimmed {
		return appdoc.FaultAt(lastLine(f.text), cutAtLine)
	}
	return nil
}

// losesWholeApps reports whether the start of a text leaves each instance or document that it has as it was.
// The rest have then left the tree like any others, and pruning has its own safeguards.
func losesWholeApps(name, whole, start string) bool {
	parts := func(text string) []*appdoc.Value {
		docs, err := rules.Decode(name, []byte(text))
		if err != nil {
			return nil
		}
		if !isInstanceFile(name) {
			return docs
		}
		var instances []*appdoc.Value
		for _, doc := range docs {
			instances = append(instances, doc.Items...)
		}
		return instances
	}
	was, is := parts(whole), parts(start)
	return len(is) > 0 && len(is) <= len(was) && reflect.DeepEqual(is, was[:len(is)])
}

func lastLine(text string) int { return 1 + strings.Count(strings.TrimSuffix(text, "\n"), "\n") }

// Trust ends the doubt about each file that has held nothing back, from the next reading on.
func (r *Reader) Trust(heldBack func(file string) bool) {
	for name, f := range r.files {
		if f.unproven && !heldBack(name) {
			if f.unproven = false; !strings.HasSuffix(f.text, "\n") {
				delete(r.parsed, name)
			}
		}
	}
}
