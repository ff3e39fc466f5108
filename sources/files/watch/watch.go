// Package watch lists a tree of files, and says when it may have changed.
package watch

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/go-logr/logr"

	"github.com/pacer-lb/pacer/internal/progress"
)

// Options tunes Run. The zero value is usable.
type Options struct {
	// Debounce is how long the tree must be quiet before a call; 250 ms by default. A tree that is
	// never quiet is reported after twenty times as long.
	Debounce time.Duration
	// Rescan is the longest time between calls, which covers lost events and file systems that
	// send none; 30 s by default.
	Rescan time.Duration
	Log    logr.Logger
}

// Run calls changed at once, and then whenever the tree at root may have changed, until ctx ends.
// Calls never overlap, and a change during one leads to another. The root need not exist yet.
func Run(ctx context.Context, root string, options Options, changed func()) {
	debounce := cmp.Or(options.Debounce, 250*time.Millisecond)
	rescan := cmp.Or(options.Rescan, 30*time.Second)
	w := watcher{root: root, log: options.Log}
	var events <-chan fsnotify.Event
	var failures <-chan error
	if notify, err := fsnotify.NewWatcher(); err != nil {
		w.warnOnce(err)
	} else {
		defer func() { _ = notify.Close() }()
		w.notify = notify
		events, failures = notify.Events, notify.Errors
	}

	timer := time.NewTimer(0)
	defer timer.Stop()
	var latest time.Time // When the present burst must be reported.
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
			// Watches come first, so that nothing falls between them and the caller's read.
			_, end := progress.Begin(ctx, "files "+root)
			grew := w.sync()
			changed()
			end()
			latest = time.Time{}
			timer.Reset(rescan)
			if grew {
				// A folder made between the walk and its parent's watch has sent no event.
				timer.Reset(min(debounce, rescan))
			}
			continue
		case event := <-events:
			if !w.inside[filepath.Dir(event.Name)] && !w.inside[event.Name] && !w.above[event.Name] {
				continue
			}
			if event.Has(fsnotify.Remove) {
				delete(w.watched, event.Name) // A new folder of that name is new, even if it gets the same inode.
			}
		case <-failures: // An overflow: events were lost.
		}
		if latest.IsZero() {
			latest = time.Now().Add(20 * debounce)
		}
		timer.Reset(min(debounce, time.Until(latest)))
	}
}

type watcher struct {
	root   string
	log    logr.Logger
	notify *fsnotify.Watcher
	// inside holds the tree's folders, and above the names on the way to its root.
	inside, above map[string]bool
	watched       map[string]fs.FileInfo
	warned        bool
}

// sync moves the watches to where the tree is now, and reports whether it added any.
func (w *watcher) sync() (grew bool) {
	if w.notify == nil {
		return false
	}
	var tree walker
	_ = tree.start(w.root) // The caller's own List reports it.
	w.inside = tree.folders
	w.above = namesAbove(w.root)
	wanted := map[string]fs.FileInfo{}
	want := func(dir string) {
		if info, err := os.Stat(dir); err == nil {
			wanted[dir] = info
		}
	}
	for dir := range w.inside {
		want(dir)
	}
	for name := range w.above {
		want(filepath.Dir(name))
	}
	// A watch follows its folder through a rename, so a path that names another folder needs a new one.
	for dir, was := range w.watched {
		if is, ok := wanted[dir]; !ok || !os.SameFile(was, is) {
			_ = w.notify.Remove(dir) // It has gone already if its folder has.
			delete(w.watched, dir)
		}
	}
	for dir := range wanted {
		// Adding again costs little, and covers a new folder that reuses an inode.
		if err := w.notify.Add(dir); err != nil {
			w.warnOnce(err)
			delete(wanted, dir)
		} else if w.watched[dir] == nil {
			grew = true
		}
	}
	w.watched = wanted
	return grew
}

func (w *watcher) warnOnce(err error) {
	if !w.warned && !errors.Is(err, fs.ErrNotExist) {
		w.warned = true
		w.log.Error(err, "Cannot watch a folder; its changes wait for the next rescan", "root", w.root)
	}
}

// namesAbove returns the names whose replacement would put another tree at root: the root itself, each
// link on the way to it, and the first name that is missing.
func namesAbove(root string) map[string]bool {
	names := map[string]bool{}
	root, _ = filepath.Abs(root)
	for name := root; name != filepath.Dir(name); name = filepath.Dir(name) {
		parent, err := filepath.EvalSymlinks(filepath.Dir(name))
		if err != nil {
			continue
		}
		if info, err := os.Lstat(name); err != nil || name == root || info.Mode()&fs.ModeSymlink != 0 {
			names[filepath.Join(parent, filepath.Base(name))] = true
		}
	}
	return names
}
