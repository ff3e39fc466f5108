package backup

import (
	"context"
	"fmt"
	"os"

	"github.com/pacer-lb/pacer/internal/store/objects"
)

// noteRestored tells the devices of a new store that it now has what people decided. It comes after all else.
func noteRestored(ctx context.Context, store *objects.Client) error {
	balancers, err := store.Balancers(ctx)
	if err != nil {
		return err
	}
	for i := range balancers {
		lb := balancers[i].DeepCopy()
		err := store.Edit(ctx, lb, func() error {
			// A device that has yet to be read may turn out to have something.
			if accepted := lb.Acceptance(); len(lb.Status.Inherited) > 0 || lb.Status.LastVerify == nil {
				accepted.Restored = true
				lb.Spec.Accept = &accepted
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("tell %s of the restore; it is safe to run it again: %w", lb.Name, err)
		}
	}
	return nil
}

// MayReplace keeps a nightly job from replacing the last good backup with that of a store which has lost everything.
func MayReplace(ctx context.Context, store *objects.Client, path string) error {
	if info, _ := os.Stat(path); info == nil || info.Size() == 0 {
		return nil
	}
	balancers, err := store.Balancers(ctx)
	if err != nil {
		return err
	}
	for i := range balancers {
		if lb := &balancers[i]; len(lb.Status.Inherited) > 0 && !lb.Acceptance().Restored {
			return fmt.Errorf("the store is new, so %s may hold what it has lost: run pacer restore or pacer accept, or name another file", path)
		}
	}
	return nil
}
