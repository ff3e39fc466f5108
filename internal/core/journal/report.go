package journal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Report is a history, as far as it is known.
type Report struct {
	// Entries has the oldest first.
	Entries []Entry `json:"entries"`
	// Notes say where the history is cut, and what could not be read.
	Notes []string `json:"notes,omitempty"`
}

// Book gathers the entries on objects and in the archive.
type Book struct {
	pages map[Subject]*page
	// services holds the subjects by name, for the entries that devices carry.
	services map[string][]Subject
	// cutAt is when the newest record that was dropped whole ended, by part.
	cutAt map[string]time.Time
}

type page struct {
	apps  []string
	lines []Line
	cutAt *metav1.MicroTime
	// dropped has the times of the last entries that left the object, which the archive should have.
	dropped []string
}

// NewBook reads objects and parts of the archive. Read the archive after the objects, as entries move from those to it.
func NewBook(objects []metav1.Object, archive []v1alpha1.ChangeArchive) *Book {
	b := &Book{pages: map[Subject]*page{}, services: map[string][]Subject{}, cutAt: map[string]time.Time{}}
	for i := range archive {
		if at := archive[i].CutAt; at != nil {
			b.cutAt[archive[i].Name] = at.Time
		}
		for _, record := range archive[i].Records {
			b.add(record)
		}
	}
	for _, obj := range objects {
		record := RecordOf(obj)
		spec, status := Recent(obj)
		record.Changes = spec + "\n" + status
		p := b.add(record)
		p.dropped = []string{droppedAt(spec), droppedAt(status)}
	}
	b.handOverDrift()
	return b
}

func (b *Book) add(record v1alpha1.ChangeRecord) *page {
	subject := record.ChangeSubject
	p := b.pages[subject]
	if p == nil {
		p = &page{}
		b.pages[subject] = p
		if subject.Object == OfService {
			b.services[subject.Name] = append(b.services[subject.Name], subject)
		}
	}
	p.apps, p.lines = append(p.apps, record.Apps...), append(p.lines, Lines(record.Changes)...)
	p.cutAt = later(p.cutAt, record.CutAt)
	return p
}

// handOverDrift drops what a device says of a service that the reader cannot see.
func (b *Book) handOverDrift() {
	for subject, p := range b.pages {
		if subject.Object != OfDevice {
			continue
		}
		p.lines = slices.DeleteFunc(p.lines, func(line Line) bool {
			name := line.Service()
			if known := b.services[name]; len(known) > 0 {
				service := b.pages[known[len(known)-1]]
				service.lines = append(service.lines, line)
			}
			return name != ""
		})
	}
}

// Find returns the objects that a word stands for: an app id, a deployment group, an object's name, or a folder of apps.
func (b *Book) Find(word string) (found []Subject) {
	id := "/" + strings.Trim(word, "/")
	exact := func(app string) bool { return app == word || app == id }
	below := func(app string) bool { return strings.HasPrefix(app, strings.TrimSuffix(id, "/")+"/") }
	for _, fits := range []func(string) bool{exact, below} {
		for subject, p := range b.pages {
			if fits(subject.App) || slices.ContainsFunc(p.apps, fits) || subject.Name == word {
				found = append(found, subject)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

// All returns every object that has a history.
func (b *Book) All() []Subject { return slices.Collect(maps.Keys(b.pages)) }

// CutAt returns the time up to which the archive has dropped whole records. It is zero if it never has.
func (b *Book) CutAt() (newest time.Time) {
	for _, at := range b.cutAt {
		if at.After(newest) {
			newest = at
		}
	}
	return newest
}

// Report returns the entries of some objects from a time on.
func (b *Book) Report(subjects []Subject, since time.Time) Report {
	slices.SortFunc(subjects, func(a, b Subject) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Name, b.Name), cmp.Compare(a.App, b.App))
	})
	report := Report{Entries: []Entry{}}
	type sighting struct {
		name string
		line Line
	}
	seen := map[sighting]bool{}
	for _, subject := range subjects {
		p := b.pages[subject]
		if p == nil {
			continue
		}
		for _, line := range p.lines {
			entry, ok := line.entry()
			if ok && !entry.Time.Before(since) && !seen[sighting{subject.Name, line}] {
				seen[sighting{subject.Name, line}] = true
				entry.Subject = subject
				report.Entries = append(report.Entries, entry)
			}
		}
		if at := b.gap(subject, p); !at.IsZero() && !at.Before(since) {
			note := fmt.Sprintf("the history of the %s %s is cut: some changes up to %s are missing",
				subject.Object, subject.Name, stamp(at))
			report.Notes = append(report.Notes, note)
		}
	}
	report.Notes = terminal.Shorten(report.Notes, maxListed)
	slices.SortStableFunc(report.Entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return report
}

// gap returns the time of the newest entry that is known to be missing, or zero.
func (b *Book) gap(subject Subject, p *page) time.Time {
	missing := p.cutAt
	for _, dropped := range p.dropped {
		if !slices.ContainsFunc(p.lines, func(line Line) bool { return line.stamp() == dropped }) {
			missing = later(missing, timeOf(Line(dropped)))
		}
	}
	// With no entry for its creation, an object may have had a record that was dropped whole.
	isBeginning := func(line Line) bool { return line.kind() == Created }
	if at, wasCut := b.cutAt[PartOf(subject)]; wasCut && subject.Object != OfAgent && !slices.ContainsFunc(p.lines, isBeginning) {
		missing = later(missing, &metav1.MicroTime{Time: at})
	}
	if missing == nil {
		return time.Time{}
	}
	return missing.Time
}
