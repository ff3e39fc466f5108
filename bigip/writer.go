package bigip

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// hangsAfter is how long a request may go unanswered before others stop waiting for it.
// A device that is slow with every request gets longer, up to hangsAtLatest, so that its services keep their order.
const (
	hangsAfter    = 2 * time.Second
	hangsAtLatest = 10 * time.Second
)

// writerLock is a lock that is held during I/O, and that knows when its holder hangs.
type writerLock struct {
	*semaphore.Weighted
	hangsAfter time.Duration
	holder     atomic.Pointer[holder]
	// last is how long the latest request took, and usual is the shorter of the latest two.
	last, usual atomic.Int64
}

// holder is whose request the device has, and when it last answered one.
type holder struct {
	name     string
	answered time.Time
}

// hangError says why a lock was not waited for.
type hangError struct{ name string }

func (e *hangError) Error() string {
	return "waiting for the device, which has not answered a request for " + e.name
}

func newWriterLock() *writerLock {
	return &writerLock{Weighted: semaphore.NewWeighted(1), hangsAfter: hangsAfter}
}

// take waits for the lock, but returns a *hangError rather than wait for a holder that hangs.
func (l *writerLock) take(ctx context.Context, name string) error {
	for {
		patience := min(l.hangsAfter+2*time.Duration(l.usual.Load()), hangsAtLatest)
		if h := l.holder.Load(); h != nil {
			if patience -= time.Since(h.answered); patience <= 0 {
				return &hangError{h.name}
			}
		}
		limited, cancel := context.WithTimeout(ctx, patience)
		err := l.Acquire(limited, 1)
		cancel()
		if err == nil {
			l.holder.Store(&holder{name, time.Now()})
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// answered is for the holder to call.
func (l *writerLock) answered() {
	if h := l.holder.Load(); h != nil {
		took := int64(time.Since(h.answered))
		l.usual.Store(min(took, l.last.Swap(took)))
		l.holder.CompareAndSwap(h, &holder{h.name, time.Now()})
	}
}

func (l *writerLock) release() {
	l.holder.Store(nil)
	l.Release(1)
}

func hangs(err error) bool {
	_, ok := errors.AsType[*hangError](err)
	return ok
}
