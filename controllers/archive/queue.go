package archive

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/journal"
)

const (
	// soon lets the entries of one burst share a write, and atLeisure lets the burst pass.
	soon      = 100 * time.Millisecond
	atLeisure = time.Minute
	// spacing is the least time between two writes of one part, however noisy its apps are.
	spacing = time.Second
	retry   = 5 * time.Second
)

// queue holds what the archive lacks, by part.
type queue struct {
	mu    sync.Mutex
	parts map[string]*part
	seed  maphash.Seed
	// woken is signalled when a part may be due earlier.
	woken chan struct{}
}

type part struct {
	// waiting has the bounds of a stored part, so a store that is away for long costs no more memory than that.
	waiting        v1alpha1.ChangeArchive
	due, notBefore time.Time
	// archived has a digest of each line that is stored, or is being stored.
	archived map[uint64]struct{}
}

func newQueue() *queue {
	return &queue{parts: map[string]*part{}, seed: maphash.MakeSeed(), woken: make(chan struct{}, 1)}
}

func (q *queue) part(name string) *part {
	if q.parts[name] == nil {
		q.parts[name] = &part{archived: map[uint64]struct{}{}}
	}
	return q.parts[name]
}

func (q *queue) digest(name string, line journal.Line) uint64 {
	return maphash.Comparable(q.seed, [2]string{name, string(line)})
}

// unarchived keeps, in place, the lines that the archive lacks.
func (q *queue) unarchived(subject journal.Subject, lines []journal.Line) []journal.Line {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.DeleteFunc(lines, func(line journal.Line) bool {
		filed := subject
		if subject.Object == journal.OfDevice {
			filed.Name = cmp.Or(line.Service(), subject.Name)
		}
		_, has := q.part(journal.PartOf(filed)).archived[q.digest(filed.Name, line)]
		return has
	})
}

func (q *queue) add(record v1alpha1.ChangeRecord, within time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p := q.part(journal.PartOf(record.ChangeSubject))
	journal.Add(&p.waiting, []v1alpha1.ChangeRecord{record})
	if due := time.Now().Add(within); p.due.IsZero() || due.Before(p.due) {
		p.due = due
		select {
		case q.woken <- struct{}{}:
		default:
		}
	}
}

// next returns the part that is due first, and when. The name is empty if nothing waits.
func (q *queue) next() (name string, at time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for candidate, p := range q.parts {
		due := slices.MaxFunc([]time.Time{p.due, p.notBefore}, time.Time.Compare)
		if !p.due.IsZero() && (name == "" || due.Before(at)) {
			name, at = candidate, due
		}
	}
	return name, at
}

// take empties a part's queue. Call stored or failed after it.
func (q *queue) take(name string) v1alpha1.ChangeArchive {
	q.mu.Lock()
	defer q.mu.Unlock()
	p := q.part(name)
	batch := p.waiting
	p.waiting, p.due, p.notBefore = v1alpha1.ChangeArchive{}, time.Time{}, time.Now().Add(spacing)
	maps.Copy(p.archived, q.digests(batch.Records))
	return batch
}

func (q *queue) digests(records []v1alpha1.ChangeRecord) map[uint64]struct{} {
	digests := map[uint64]struct{}{}
	for _, record := range records {
		for _, line := range journal.Lines(record.Changes) {
			digests[q.digest(record.Name, line)] = struct{}{}
		}
	}
	return digests
}

func (q *queue) stored(archive *v1alpha1.ChangeArchive) {
	digests := q.digests(archive.Records)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.part(archive.Name).archived = digests
}

func (q *queue) failed(name string, batch *v1alpha1.ChangeArchive) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p := q.part(name)
	journal.AddPart(&p.waiting, batch)
	p.due, p.notBefore = time.Now(), time.Now().Add(retry)
	clear(p.archived)
}
