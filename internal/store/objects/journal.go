package objects

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/internal/core/journal"
)

// Journal adds to a write the history entries that describe it. A Client uses one if the client that it is made from is one too.
type Journal interface {
	// NoteSpec is given a nil before for a new object.
	NoteSpec(before, after client.Object, manager string)
	NoteStatus(ctx context.Context, before, after client.Object)
}

func (c *Client) noteSpec(before, after client.Object) {
	if c.journal != nil {
		c.journal.NoteSpec(before, after, c.manager)
	}
}

func (c *Client) noteStatus(ctx context.Context, before, after client.Object) {
	if c.journal != nil {
		c.journal.NoteStatus(ctx, before, after)
	}
}

// keepChanges returns a function that puts back the entries in a status, so that a writer's older copy of them is no change.
func keepChanges(obj client.Object) func() {
	carrier, ok := obj.(journal.StatusCarrier)
	if !ok {
		return func() {}
	}
	stored := *carrier.StatusChanges()
	return func() { *carrier.StatusChanges() = stored }
}
