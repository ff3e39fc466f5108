package archive

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/journal"
)

// writeTimeout keeps a store that hangs from holding up the other parts for good.
const writeTimeout = 30 * time.Second

// run writes the parts as they come due, and what is left once ctx ends.
func (a *Archiver) run(ctx context.Context) {
	a.load(ctx)
	failing := false
	for ctx.Err() == nil {
		name, at := a.queue.next()
		var due <-chan time.Time
		if name != "" {
			due = time.After(time.Until(at))
		}
		select {
		case <-ctx.Done():
		case <-a.queue.woken:
		case <-due:
			err := a.flush(ctx, name)
			if err != nil && !failing && ctx.Err() == nil {
				a.log.Error(err, "Cannot write the ChangeArchive, so older history is only in memory; will retry", "name", name)
			}
			failing = err != nil
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastFlush)
	defer cancel()
	a.archiveUnwritten(last)
	for name, _ := a.queue.next(); name != ""; name, _ = a.queue.next() {
		if err := a.flush(last, name); err != nil {
			a.log.Error(err, "Stopping with some history not archived")
			return
		}
	}
}

// load learns what is archived already. Without that, entries are only offered twice.
func (a *Archiver) load(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var all v1alpha1.ChangeArchiveList
	if err := a.store.Live().List(ctx, &all, client.InNamespace(a.namespace)); err != nil && !errors.Is(err, context.Canceled) {
		a.log.Error(err, "Cannot read the ChangeArchives; apply pacer crds and the Roles, or pacer history will have only recent changes")
	}
	for i := range all.Items {
		a.queue.stored(&all.Items[i])
	}
}

func (a *Archiver) flush(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	batch := a.queue.take(name)
	archive, err := a.write(ctx, name, &batch)
	if err != nil {
		a.queue.failed(name, &batch)
		return err
	}
	a.queue.stored(archive)
	return nil
}

// write reads the part from the store, as no cache holds the archive.
func (a *Archiver) write(ctx context.Context, name string, batch *v1alpha1.ChangeArchive) (*v1alpha1.ChangeArchive, error) {
	archive := &v1alpha1.ChangeArchive{}
	err := a.store.Live().Get(ctx, client.ObjectKey{Namespace: a.namespace, Name: name}, archive)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	before := archive.DeepCopy()
	journal.AddPart(archive, batch)
	switch {
	case apierrors.IsNotFound(err):
		archive.Namespace, archive.Name = a.namespace, name
		return archive, a.store.Create(ctx, archive)
	case equality.Semantic.DeepEqual(before, archive):
		return archive, nil
	}
	return archive, a.store.Update(ctx, archive)
}
