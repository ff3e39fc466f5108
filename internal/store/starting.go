package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/client-go/rest"

	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	// launchTime is how long a pacer that was launched a moment ago may need to lock its data directory.
	launchTime = 2 * time.Second
	// openTime is how long it may then need to open its store.
	openTime     = time.Minute
	pollInterval = 50 * time.Millisecond
)

// notRunning is an error that passes if a pacer is starting on the directory.
type notRunning struct {
	error
	dataDir string
}

func (e notRunning) Unwrap() error { return e.error }

// LockPath is the file that a pacer locks for as long as it runs.
func LockPath(dataDir string) string { return filepath.Join(dataDir, "lock") }

// Await is Connect, but waits for a pacer that is starting on the data directory.
func Await(ctx context.Context, where Location) (*rest.Config, string, error) {
	for began := time.Now(); ; {
		config, namespace, err := Connect(where)
		absent, mayBeStarting := errors.AsType[notRunning](err)
		switch waited := time.Since(began); {
		case !mayBeStarting, waited > launchTime && !InUse(absent.dataDir):
			return config, namespace, err
		case waited > openTime:
			return nil, "", fmt.Errorf("a pacer holds the data directory %s, but has opened no store there in %s; see its log",
				absent.dataDir, openTime)
		}
		if backoff.Sleep(ctx, pollInterval) != nil {
			return nil, "", err
		}
	}
}

// InUse reports whether a pacer has locked the directory.
// It holds the lock for an instant if it is free, so a pacer tries more than once to get it.
func InUse(dataDir string) bool {
	lock := flock.New(LockPath(dataDir), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Close() // There is nothing to lose.
	return err == nil && !free
}
