package operator

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/store"
)

// resume has HAProxy serve what it last did, and keeps it running, before any service is known.
// It tries until it has attached or ctx ends, and reports whether there was anything to serve.
func resume(ctx context.Context, driver balancer.Resumer, log *zap.Logger) (attached, resumed bool) {
	failed := false
	err := wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
		var err error
		if resumed, err = driver.Resume(ctx); err != nil && !failed && ctx.Err() == nil {
			failed = true
			log.Error("Cannot resume HAProxy; will retry", zap.Error(err))
		}
		return err == nil, nil
	})
	return err == nil, resumed
}

// stopEarlierHAProxy carries out --haproxy-stop-on-exit for a pacer that is stopped before it has reached its HAProxy.
// It leaves one that may be another pacer's: the leader's, or that of the holder of the data directory.
func (o *Operator) stopEarlierHAProxy(ctx context.Context) (err error) {
	s := o.settings
	if !s.HAProxy.StopOnExit || s.Changes.DryRun {
		return nil
	}
	if o.cluster != nil {
		select {
		case <-o.elected:
		default:
			return nil
		}
	} else {
		lock := flock.New(store.LockPath(s.Store.DataDir), flock.SetPermissions(0o600))
		locked, err := lock.TryLock()
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if !locked {
			return err
		}
		defer func() { _ = lock.Unlock() }() // The process is ending.
	}
	for _, driver := range o.drivers {
		if proxy, ok := driver.(haproxy.Driver); ok {
			err = errors.Join(err, proxy.StopEarlier(ctx))
		}
	}
	return err
}
