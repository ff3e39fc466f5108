package journal

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// The archive has a fixed number of parts, so a batch costs few writes however many objects it is about.
// The number, and the way that PartOf chooses, are a stored format.
const parts = 64

// The bounds, in bytes.
const (
	PartLimit   = 256 << 10
	RecordLimit = 64 << 10
	// leastShare is what each app keeps in a full part. Below that, the records that have long been quiet go whole.
	leastShare = 2 << 10
	// recordOverhead stands for a record's JSON keys and its time.
	recordOverhead = 90
)

const maxApps = 32

// PartOf names the ChangeArchive that holds an object's record.
func PartOf(subject Subject) string {
	return fmt.Sprintf("part-%02d", crc32.ChecksumIEEE([]byte(subject.Name))%parts)
}

// Merge adds to a record another about the same object. A line that both have is kept once, so a repeat changes nothing.
func Merge(record *v1alpha1.ChangeRecord, more v1alpha1.ChangeRecord) {
	lines := Lines(record.Changes)
	known := make(map[Line]bool, len(lines))
	for _, line := range lines {
		known[line] = true
	}
	for _, line := range Lines(more.Changes) {
		if !known[line] {
			known[line] = true
			lines = append(lines, line)
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(a.stamp(), b.stamp()) })
	record.Changes, record.CutAt = join(lines), later(record.CutAt, more.CutAt)
	for _, app := range more.Apps {
		if !slices.Contains(record.Apps, app) {
			record.Apps = append(record.Apps, app)
		}
	}
	record.Apps = record.Apps[max(0, len(record.Apps)-maxApps):]
	if len(record.Changes) > RecordLimit {
		cut(record, RecordLimit*7/8)
	}
}

// With returns a record that has these lines.
func With(record v1alpha1.ChangeRecord, lines ...Line) v1alpha1.ChangeRecord {
	record.Changes = join(lines)
	return record
}

// cut drops the oldest lines of whichever kind takes most room, so a night of restarts does not push out a change of settings.
func cut(record *v1alpha1.ChangeRecord, limit int) {
	lines := Lines(record.Changes)
	sizes, toDrop := map[Kind]int{}, map[Kind]int{}
	byKind := map[Kind][]Line{}
	for _, line := range lines {
		sizes[line.kind()] += len(line) + 1
		byKind[line.kind()] = append(byKind[line.kind()], line)
	}
	kinds := slices.Sorted(maps.Keys(sizes))
	for size := Size(lines); size > limit; {
		kind := slices.MaxFunc(kinds, func(a, b Kind) int { return cmp.Compare(sizes[a], sizes[b]) })
		oldest := byKind[kind][toDrop[kind]]
		toDrop[kind]++
		sizes[kind] -= len(oldest) + 1
		size -= len(oldest) + 1
		record.CutAt = later(record.CutAt, timeOf(oldest))
	}
	record.Changes = join(slices.DeleteFunc(lines, func(line Line) bool {
		toDrop[line.kind()]--
		return toDrop[line.kind()] >= 0
	}))
}

// Add puts records in a part, and keeps it within its bounds.
func Add(part *v1alpha1.ChangeArchive, records []v1alpha1.ChangeRecord) {
	for _, more := range records {
		at := slices.IndexFunc(part.Records, func(r v1alpha1.ChangeRecord) bool { return r.ChangeSubject == more.ChangeSubject })
		if at < 0 {
			at = len(part.Records)
			part.Records = append(part.Records, v1alpha1.ChangeRecord{ChangeSubject: more.ChangeSubject})
		}
		Merge(&part.Records[at], more)
	}
	for makeRoom(part) {
	}
}

// AddPart is Add for a whole part, which may itself have been cut.
func AddPart(part, more *v1alpha1.ChangeArchive) {
	part.CutAt = later(part.CutAt, more.CutAt)
	Add(part, more.Records)
}

// makeRoom takes from the app that has most, so that a noisy one pushes out only its own past. It reports whether it had to.
func makeRoom(part *v1alpha1.ChangeArchive) bool {
	total, shares := 0, map[string]int{}
	for i := range part.Records {
		record := &part.Records[i]
		total += sizeOf(record)
		shares[ownerOf(record)] += sizeOf(record)
	}
	if total <= PartLimit {
		return false
	}
	largest := &part.Records[0]
	for i := range part.Records {
		record := &part.Records[i]
		if cmp.Or(cmp.Compare(shares[ownerOf(record)], shares[ownerOf(largest)]), cmp.Compare(sizeOf(record), sizeOf(largest))) > 0 {
			largest = record
		}
	}
	owner := ownerOf(largest)
	if shares[owner] > leastShare && len(largest.Changes) > leastShare/4 {
		cut(largest, len(largest.Changes)*7/8)
		return true
	}
	stalest := -1
	for i := range part.Records {
		eligible := shares[owner] <= leastShare || ownerOf(&part.Records[i]) == owner
		if eligible && (stalest < 0 || lastLine(&part.Records[i]) < lastLine(&part.Records[stalest])) {
			stalest = i
		}
	}
	part.CutAt = later(part.CutAt, timeOf(lastLine(&part.Records[stalest])))
	part.Records = slices.Delete(part.Records, stalest, stalest+1)
	return true
}

func ownerOf(record *v1alpha1.ChangeRecord) string { return cmp.Or(record.App, record.Name) }

func sizeOf(record *v1alpha1.ChangeRecord) int {
	size := recordOverhead + len(record.Name) + len(record.App) + len(record.Changes)
	for _, app := range record.Apps {
		size += len(app)
	}
	return size
}

func lastLine(record *v1alpha1.ChangeRecord) Line {
	text := strings.TrimSuffix(record.Changes, "\n")
	return Line(text[strings.LastIndexByte(text, '\n')+1:])
}

func timeOf(line Line) *metav1.MicroTime {
	at, err := time.Parse(timeLayout, line.stamp())
	if err != nil {
		return nil
	}
	return &metav1.MicroTime{Time: at}
}

func later(a, b *metav1.MicroTime) *metav1.MicroTime {
	if a == nil || a.Before(b) {
		return b
	}
	return a
}
