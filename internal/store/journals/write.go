package journals

import (
	"context"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// Client is a client whose writes through package objects carry their history entries.
type Client struct {
	client.Client
	// Person is who runs a command. It is empty for pacer's loops.
	Person string
	// Unwritten, if set, returns the entries for others' writes to an object, which the next write of its status takes along.
	Unwritten func(context.Context, client.Object) []journal.Line
}

var _ objects.Journal = Client{}

// NoteSpec implements objects.Journal.
func (c Client) NoteSpec(before, after client.Object, manager string) {
	author := journal.Author{Name: c.Person}
	if c.Person == "" {
		author = journal.Loop(manager)
	}
	NoteSpec(before, after, author)
}

// NoteStatus implements objects.Journal.
func (c Client) NoteStatus(ctx context.Context, before, after client.Object) {
	var unwritten []journal.Line
	if c.Unwritten != nil {
		unwritten = c.Unwritten(ctx, before)
	}
	NoteStatus(before, after, unwritten...)
}

// NoteSpec gives after the entries of before, which is nil for a new object, and those for the difference.
func NoteSpec(before, after metav1.Object, by journal.Author) {
	recent, _ := journal.Recent(before)
	SetAnnotation(after, v1alpha1.ChangesAnnotation, journal.Append(recent, journal.SpecChanges(before, after, by, time.Now())))
}

// NoteStatus is NoteSpec for a status.
func NoteStatus(before, after metav1.Object, earlier ...journal.Line) {
	if carrier, ok := after.(journal.StatusCarrier); ok {
		_, recent := journal.Recent(before)
		*carrier.StatusChanges() = journal.Append(recent, append(earlier, journal.StatusChanges(before, after, time.Now())...))
	}
}

// SetAnnotation removes the annotation if the value is empty. It changes no map, as objects may share one.
func SetAnnotation(obj metav1.Object, key, value string) {
	if old, has := obj.GetAnnotations()[key]; old == value && has == (value != "") {
		return
	}
	annotations := map[string]string{}
	maps.Copy(annotations, obj.GetAnnotations())
	annotations[key] = value
	if value == "" {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		annotations = nil
	}
	obj.SetAnnotations(annotations)
}
