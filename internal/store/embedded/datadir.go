package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/pacer-lb/pacer/internal/store"
)

// formatVersion rises when an older pacer could no longer use the directory safely.
const formatVersion = 1

// dataDir is a data directory that this process has locked.
type dataDir struct {
	path string
	lock *flock.Flock
}

func openDataDir(path string) (*dataDir, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return nil, unusable(err)
	}
	// A directory that holds other things keeps its mode, and so does a volume that another
	// user owns. Everything that pacer puts there is private in any case.
	if entries, err := os.ReadDir(path); err == nil && len(entries) == 0 {
		_ = os.Chmod(path, 0o700)
	}
	d := &dataDir{path: path}
	d.lock = flock.New(store.LockPath(path), flock.SetPermissions(0o600))
	// A command that asks whether pacer is starting holds the lock for an instant.
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	switch locked, err := d.lock.TryLockContext(ctx, 10*time.Millisecond); {
	case err != nil && ctx.Err() == nil:
		return nil, unusable(err)
	case !locked:
		return nil, fmt.Errorf("the data directory %s is in use by another pacer: stop that one, or give this one its own --data-dir", path)
	}
	if err := d.checkFormat(); err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

func unusable(err error) error {
	return fmt.Errorf("--data-dir must name a directory that pacer can write: %w", err)
}

func (d *dataDir) checkFormat() error {
	text, err := os.ReadFile(d.file("format"))
	if errors.Is(err, fs.ErrNotExist) {
		return d.write("format", fmt.Appendln(nil, formatVersion))
	}
	if err != nil {
		return err
	}
	switch found, err := strconv.Atoi(strings.TrimSpace(string(text))); {
	case err != nil || found < 1:
		return fmt.Errorf("%s does not hold a format version: --data-dir must name an empty directory or one that pacer made",
			d.file("format"))
	case found > formatVersion:
		return fmt.Errorf("the data directory %s has format %d, from a newer pacer, and this one reads format %d: "+
			"upgrade, or use another --data-dir", d.path, found, formatVersion)
	}
	return nil
}

func (d *dataDir) file(name string) string { return filepath.Join(d.path, name) }

// write replaces a private file atomically and durably, unless it already holds content.
func (d *dataDir) write(name string, content []byte) error {
	if old, err := os.ReadFile(d.file(name)); err == nil && bytes.Equal(old, content) {
		return os.Chmod(d.file(name), 0o600)
	}
	if err := renameio.WriteFile(d.file(name), content, 0o600, renameio.WithTempDir(d.path), renameio.IgnoreUmask()); err != nil {
		return err
	}
	return errors.Join(os.Chmod(d.file(name), 0o600), d.sync())
}

// remove deletes a file durably.
func (d *dataDir) remove(name string) error {
	if err := os.Remove(d.file(name)); err != nil {
		return err
	}
	return d.sync()
}

func (d *dataDir) sync() error {
	f, err := os.Open(d.path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (d *dataDir) has(name string) bool {
	_, err := os.Lstat(d.file(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (d *dataDir) close() error { return d.lock.Unlock() }
