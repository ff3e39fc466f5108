package journal

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// RecentLimit bounds, in bytes, the entries that a spec or a status carries. Those of the latest write are kept whatever their size.
const RecentLimit = 1536

// droppedPrefix begins a line with the time of the last entry that made way. A reader looks for that entry in the archive.
const droppedPrefix = "archived up to "

// StatusCarrier is an object whose status carries entries.
type StatusCarrier interface{ StatusChanges() *string }

// Recent returns the text of the entries that an object's spec and status carry. A nil object has none.
func Recent(obj metav1.Object) (spec, status string) {
	if obj == nil {
		return "", ""
	}
	if carrier, ok := obj.(StatusCarrier); ok {
		status = *carrier.StatusChanges()
	}
	return obj.GetAnnotations()[v1alpha1.ChangesAnnotation], status
}

// Append adds lines to those that an object carries, and drops the oldest to make room.
func Append(recent string, added []Line) string {
	if len(added) == 0 {
		return recent
	}
	kept, dropped := Lines(recent), droppedAt(recent)
	for excess := Size(kept) + Size(added) - RecentLimit; excess > 0 && len(kept) > 0; kept = kept[1:] {
		excess -= len(kept[0]) + 1
		if kept[0].Service() == "" {
			dropped = kept[0].stamp()
		}
	}
	text := join(append(kept, added...))
	if dropped == "" {
		return text
	}
	return droppedPrefix + dropped + "\n" + text
}

func droppedAt(recent string) string {
	first, _, _ := strings.Cut(recent, "\n")
	if stamp, ok := strings.CutPrefix(first, droppedPrefix); ok {
		return stamp
	}
	return ""
}

// Gained reports whether a write added an entry. One from before a given time has only come along in a saved manifest.
func Gained(before, after string, notBefore time.Time) bool {
	lines := Lines(after)
	if len(lines) == 0 {
		return false
	}
	last := lines[len(lines)-1]
	return last.stamp() >= stamp(notBefore) && !strings.Contains(before, string(last))
}

// LastAuthor returns who made the latest of the entries that an object carries.
func LastAuthor(recent string) string {
	lines := Lines(recent)
	if len(lines) == 0 {
		return ""
	}
	entry, _ := lines[len(lines)-1].entry()
	return entry.Who
}

// notes collects the entries of one write.
type notes struct {
	author  Author
	entries []Entry
}

func (n *notes) add(kind Kind, what, why string) {
	n.entries = append(n.entries, Entry{Kind: kind, What: what, Why: why})
}

func (n *notes) lines(now time.Time) (lines []Line) {
	for _, entry := range n.entries {
		entry.Time, entry.Who = now, cmp.Or(entry.Who, n.author.Name)
		lines = append(lines, entry.line())
	}
	return lines
}
