// Package journal decides what pacer history records, and what it drops when room runs out.
//
// A change is recorded by the write that makes it: each object carries its latest entries, those of the spec in an
// annotation and those of the status in the status. Older entries, and those of deleted objects, move to an archive.
package journal

import (
	"strings"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Kind says what sort of thing changed.
type Kind string

// The kinds of change.
const (
	Created  Kind = "created"
	Removed  Kind = "removed"
	Members  Kind = "members"
	Health   Kind = "health"
	Settings Kind = "settings"
	Traffic  Kind = "traffic"
	Drain    Kind = "drain"
	Pause    Kind = "pause"
	Hold     Kind = "hold"
	Rollout  Kind = "rollout"
	Drift    Kind = "drift"
	State    Kind = "state"
)

// Subject names the object that changed.
type Subject = v1alpha1.ChangeSubject

// Entry is one change.
type Entry struct {
	// Time is in UTC.
	Time time.Time `json:"time"`
	Subject
	Kind Kind   `json:"kind"`
	What string `json:"what"`
	Why  string `json:"why,omitempty"`
	// Who is empty if nobody asked, or if nothing tells who did.
	Who string `json:"who,omitempty"`

	// service is set in a device's entry that belongs in the history of that service.
	service string
}

// Line is an Entry as it is stored. Text is far cheaper than a list of objects for the store to check and copy.
// Lines sort by time.
type Line string

const (
	timeLayout              = "2006-01-02T15:04:05.000Z"
	maxWho, maxWhat, maxWhy = 100, 400, 240
	// requiredColumns are the time, kind, who and what. Why and the service may follow, and a later release may add more.
	requiredColumns = 4
)

func (e Entry) line() Line {
	text := func(value string, limit int) string {
		return terminal.Clip(terminal.Escape(terminal.Clip(value, limit)), limit)
	}
	columns := []string{
		stamp(e.Time), string(e.Kind), text(e.Who, maxWho), text(e.What, maxWhat), text(e.Why, maxWhy), text(e.service, maxWhat),
	}
	return Line(strings.TrimRight(strings.Join(columns, "\t"), "\t"))
}

func stamp(t time.Time) string { return t.UTC().Format(timeLayout) }

// entry reads a line, and reports whether it is one.
func (l Line) entry() (Entry, bool) {
	columns := strings.Split(string(l), "\t")
	at, err := time.Parse(timeLayout, columns[0])
	if err != nil || len(columns) < requiredColumns {
		return Entry{}, false
	}
	columns = append(columns, "", "")
	return Entry{Time: at, Kind: Kind(columns[1]), Who: columns[2], What: columns[3], Why: columns[4], service: columns[5]}, true
}

// Service names the service in whose history a device's line belongs. It is empty for any other line.
func (l Line) Service() string {
	entry, _ := l.entry()
	return entry.service
}

func (l Line) stamp() string {
	stamp, _, _ := strings.Cut(string(l), "\t")
	return stamp
}

func (l Line) kind() Kind {
	_, rest, _ := strings.Cut(string(l), "\t")
	kind, _, _ := strings.Cut(rest, "\t")
	return Kind(kind)
}

// Lines splits stored text. It passes over whatever does not begin with a time.
func Lines(text string) (lines []Line) {
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > len(timeLayout) && line[len(timeLayout)-1:len(timeLayout)+1] == "Z\t" {
			lines = append(lines, Line(line))
		}
	}
	return lines
}

func join(lines []Line) string {
	var text strings.Builder
	text.Grow(Size(lines))
	for _, line := range lines {
		text.WriteString(string(line))
		text.WriteByte('\n')
	}
	return text.String()
}

// Size is how many bytes some lines take.
func Size(lines []Line) (size int) {
	for _, line := range lines {
		size += len(line) + 1
	}
	return size
}
