package appfile

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/pacer-lb/pacer/internal/document"
)

// JSON that is cut short does not parse, but YAML usually does.
const (
	cutInLine = "the file stops within a line, so it may be half-written; if it is whole, end it with a newline"
	cutAtLine = "the file has lost its end, so it may be half-written; if it is whole, touch it or save it again"
)

// compare sets a new reading beside the one before, and returns that one if nothing has changed.
func (r *Reader) compare(f, was *version) *version {
	switch {
	case was != nil && was.Err == nil && f.Err == nil && was.Text == f.Text:
		if was.trimmed && was.Identity != f.Identity {
			was.whole, was.trimmed = nil, false
		}
		was.File = f.File
		return was
	case was != nil && was.whole != nil:
		f.whole = was.whole
	case was != nil && was.Err == nil:
		f.whole = was
	case f.Err == nil && r.CutBefore[fmt.Sprintf("%s:%d", f.Name, lastLine(f.Text))]:
		f.whole = &version{File: f.File, endUnknown: true}
		f.whole.Text += "...\n"
		was = &version{}
	default:
		f.first = true
	}
	if f.Err == nil && f.whole != nil && document.IsYAML(f.Name) {
		f.Err = f.checkCut(was)
	}
	return f
}

func (f *version) checkCut(was *version) error {
	kept := strings.TrimSpace(f.Text)
	before := f.whole.Text
	if kept == "" {
		return document.ErrEmpty
	}
	if len(kept) >= len(strings.TrimSpace(before)) {
		return nil
	}
	begins := strings.HasPrefix(before, f.Text)
	if !strings.HasSuffix(f.Text, "\n") && (begins || strings.HasSuffix(before, "\n")) {
		return document.FaultAt(lastLine(f.Text), cutInLine)
	}
	// A file that was renamed into place, or saved a second time, was finished.
	savedAgain := was.Text == f.Text && !was.ModTime.Equal(f.ModTime)
	if !begins || f.whole.Identity != f.Identity || savedAgain {
		return nil
	}
	f.trimmed = !f.whole.endUnknown && losesWholeApps(f.Name, before, f.Text)
	if !f.trimmed {
		f.lostEnd = true
		return document.FaultAt(lastLine(f.Text), cutAtLine)
	}
	return nil
}

// losesWholeApps reports whether the start of a text leaves each instance or document that it has as it was.
// The rest have then left the tree like any others, and pruning has its own safeguards.
func losesWholeApps(name, whole, start string) bool {
	parts := func(text string) []*document.Value {
		docs, err := rules.Decode(name, []byte(text))
		if err != nil {
			return nil
		}
		if !isInstanceFile(name) {
			return docs
		}
		var instances []*document.Value
		for _, doc := range docs {
			instances = append(instances, doc.Items...)
		}
		return instances
	}
	was, is := parts(whole), parts(start)
	return len(is) > 0 && len(is) <= len(was) && reflect.DeepEqual(is, was[:len(is)])
}

func lastLine(text string) int { return 1 + strings.Count(strings.TrimSuffix(text, "\n"), "\n") }

// AssumeWhole ends the doubt about each file that has held nothing back, from the next reading on.
func (r *Reader) AssumeWhole(heldBack func(file string) bool) {
	for name, f := range r.files {
		if f.first && !heldBack(name) {
			f.first = false
			if !strings.HasSuffix(f.Text, "\n") {
				delete(r.parsed, name)
			}
		}
	}
}
