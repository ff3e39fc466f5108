package watch

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// disk is a folder to change as the tools that write trees do.
type disk struct {
	*testing.T
	dir string
}

func (d disk) at(name string) string { return filepath.Join(d.dir, name) }

func (d disk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d disk) write(name, text string) {
	d.must(os.MkdirAll(filepath.Dir(d.at(name)), 0o750))
	d.must(os.WriteFile(d.at(name), []byte(text), 0o600))
}

func (d disk) move(from, to string) { d.must(os.Rename(d.at(from), d.at(to))) }

func (d disk) link(name, target string) {
	d.must(os.Symlink(target, d.at(name+".tmp")))
	d.move(name+".tmp", name)
}

func contents(root string) string {
	files, err := List(root)
	if err != nil {
		return "unreadable"
	}
	var parts []string
	for _, f := range files {
		text, _ := os.ReadFile(f.Path)
		if f.Err != nil {
			text = []byte(f.Err.Error())
		}
		parts = append(parts, f.Name+"="+string(text))
	}
	return strings.Join(parts, " ")
}

// follow watches root with no help from the rescan, and returns a function that waits for contents.
func (d disk) follow(root string) func(string) {
	var seen atomic.Value
	ctx, stop := context.WithCancel(d.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		Run(ctx, d.at(root), Options{Debounce: 5 * time.Millisecond, Rescan: time.Hour}, func() { seen.Store(contents(d.at(root))) })
	}()
	d.Cleanup(func() { stop(); <-done })
	return func(want string) {
		d.Helper()
		for deadline := time.Now().Add(30 * time.Second); seen.Load() != want; time.Sleep(2 * time.Millisecond) {
			if time.Now().After(deadline) {
				d.Fatalf("saw %q, want %q", seen.Load(), want)
			}
		}
		time.Sleep(30 * time.Millisecond) // The next change must be found by its own event.
	}
}

func TestEditsRenamesAndNewFolders(t *testing.T) {
	d := disk{t, t.TempDir()}
	sees := d.follow("x/root")
	sees("unreadable")
	d.write("x/root/a/f", "1")
	sees("a/f=1")
	d.write("x/root/a/.f.swp", "2")
	d.move("x/root/a/.f.swp", "x/root/a/f")
	sees("a/f=2")
	d.write("elsewhere/deep/g", "1")
	d.move("elsewhere", "x/root/b")
	sees("a/f=2 b/deep/g=1")
	d.move("x/root/b", "x/root/c")
	sees("a/f=2 c/deep/g=1")
	d.write("x/root/c/deep/g", "2")
	sees("a/f=2 c/deep/g=2")
	d.must(os.RemoveAll(d.at("x/root")))
	d.write("x/root/a/f", "3")
	sees("a/f=3")
	d.write("x/root/a/f", "4")
	sees("a/f=4")
}

func TestGitSyncSwapsALink(t *testing.T) {
	for root, prefix := range map[string]string{"current": "apps/", "current/apps": "", ".": "current/apps/"} {
		d := disk{t, t.TempDir()}
		d.write(".worktrees/1/apps/f", "1")
		d.link("current", ".worktrees/1")
		sees := d.follow(root)
		sees(prefix + "f=1")
		for _, rev := range []string{"2", "3"} {
			d.write(".worktrees/"+rev+"/apps/f", rev)
			d.link("current", ".worktrees/"+rev)
			sees(prefix + "f=" + rev)
		}
	}
}

func TestConfigMapSwapsItsData(t *testing.T) {
	d := disk{t, t.TempDir()}
	d.write("..1/shop/f", "1")
	d.link("..data", "..1")
	d.link("shop", "..data/shop")
	sees := d.follow(".")
	sees("shop/f=1")
	d.write("..2/shop/f", "2")
	d.link("..data", "..2")
	d.must(os.RemoveAll(d.at("..1")))
	sees("shop/f=2")
}

func TestRescanNeedsNoEvent(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	calls := 0
	Run(ctx, t.TempDir(), Options{Rescan: time.Millisecond}, func() {
		if calls++; calls == 5 {
			stop()
		}
	})
	if calls < 5 {
		t.Errorf("%d calls", calls)
	}
}

func TestListLeavesOutDroppingsAndNamesBadLinks(t *testing.T) {
	d := disk{t, t.TempDir()}
	for _, name := range []string{"a/f", "a/f~", "a/#f#", "a/f.orig", "a/.~tmp~/f", ".git/config"} {
		d.write(name, "1")
	}
	d.link("a/up", "..")
	d.link("broken", "nowhere")
	want := "a/f=1 a/up=the link leads back to a folder above it broken=the link cannot be followed: no such file or directory"
	if diff := cmp.Diff(want, contents(d.dir)); diff != "" {
		t.Error(diff)
	}
}
