package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/internal/core/appfile"
)

const prod = "shop/marathon-prod.yaml"

type files map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f files) write(t *testing.T, root string) {
	t.Helper()
	for name, text := range f {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o750))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
}

func (f files) reader(t *testing.T) *Tree {
	t.Helper()
	r := &Tree{Root: t.TempDir(), Reader: appfile.Reader{Options: appfile.Options{Cluster: "prod", CheckLabels: true}}}
	f.write(t, r.Root)
	return r
}

func read(t *testing.T, r *Tree) *appfile.Tree {
	t.Helper()
	tree, err := r.Read(time.Now())
	must(t, err)
	return tree
}

func errorsOf(tree *appfile.Tree) string {
	var lines []string
	for _, p := range tree.Problems {
		if p.Level == appfile.Error {
			lines = append(lines, p.String())
		}
	}
	return strings.Join(lines, "\n")
}

func TestALargeFileStopsNothingElse(t *testing.T) {
	tree := read(t, files{
		prod: strings.Repeat("#\n", 1<<20), "good.json": "\ufeff{\r\n\"id\": \"/good\", \"cmd\": \"run\"}",
		"shop/marathon-dev.yaml": "{", "README.md": "{",
	}.reader(t))
	if errorsOf(tree) != prod+": larger than the limit of 1 MiB" || len(tree.Apps) != 1 || tree.Apps[0].ID != "/good" {
		t.Errorf("got %d apps and %s", len(tree.Apps), errorsOf(tree))
	}
}

func TestEveryCutOfAFileIsNoticed(t *testing.T) {
	const whole = "web:\n  cmd: run\n  instances: 10\n  labels:\n    A: b\nworker:\n  cmd: work\n"
	r := files{prod: whole}.reader(t)
	for n := range len(whole) - 1 {
		if strings.HasPrefix(whole[n:], "worker") {
			continue // Only a whole instance has gone.
		}
		files{prod: whole}.write(t, r.Root)
		if tree := read(t, r); len(tree.Apps) != 2 {
			t.Fatalf("the whole file gives %s", errorsOf(tree))
		}
		files{prod: whole[:n]}.write(t, r.Root)
		for range 2 {
			if tree := read(t, r); len(tree.Apps) > 0 || tree.WhyMissing("/shop.worker", prod) == nil || !strings.HasPrefix(errorsOf(tree), prod+":") {
				t.Fatalf("%q gives %d apps and %q", whole[:n], len(tree.Apps), errorsOf(tree))
			}
		}
	}
}

func TestLosingWholeAppsIsAnEdit(t *testing.T) {
	for name, parts := range map[string][3]string{
		prod:        {"web:\n  cmd: run\n", "worker:\n  cmd: work\n", "  mem: 1\n"},
		"apps.yaml": {"id: /shop.web\ncmd: run\n", "---\nid: /shop.worker\ncmd: work\n", "mem: 1\n"},
	} {
		r := files{name: strings.Join(parts[:], "")}.reader(t)
		read(t, r)
		files{name: parts[0]}.write(t, r.Root)
		for range 2 {
			if tree := read(t, r); len(tree.Apps) != 1 || len(tree.Problems) > 0 {
				t.Fatalf("%s: %d apps and %v", name, len(tree.Apps), tree.Problems)
			}
		}
		// It was a slow writer after all, which now stops within the next app.
		files{name: parts[0] + parts[1]}.write(t, r.Root)
		if tree := read(t, r); len(tree.Apps) > 0 || !strings.Contains(errorsOf(tree), "the file has lost its end") {
			t.Errorf("%s: %d apps and %v", name, len(tree.Apps), tree.Problems)
		}
	}
}

func TestAFileMayLoseItsEndOnPurpose(t *testing.T) {
	const short = "web:\n  cmd: run\n"
	for name, shorten := range map[string]func(r *Tree, path string){
		"by a rename": func(r *Tree, path string) {
			files{"new": short}.write(t, r.Root)
			must(t, os.Rename(filepath.Join(r.Root, "new"), path))
		},
		"with a touch": func(r *Tree, path string) {
			files{prod: short}.write(t, r.Root)
			read(t, r)
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		},
		"to take back a mistake": func(r *Tree, _ string) {
			for _, text := range []string{short + "...\n", short + "# all of it, and more than before\n", short + "# all of it, and more than before\n{"} {
				files{prod: text}.write(t, r.Root)
				read(t, r)
			}
			files{prod: short + "# all of it, and more than before\n"}.write(t, r.Root)
		},
	} {
		r := files{prod: short + "  mem: 1\nworker:\n  cmd: work\n"}.reader(t)
		read(t, r)
		shorten(r, filepath.Join(r.Root, prod))
		if tree := read(t, r); len(tree.Apps) != 1 || tree.WhyMissing("/shop.worker", prod) != nil {
			t.Errorf("%s: %d apps and %q", name, len(tree.Apps), errorsOf(tree))
		}
	}
}

func TestAFileCountsOnceItIsLeftAlone(t *testing.T) {
	r := files{prod: "web: {cmd: one}\n"}.reader(t)
	read(t, r)
	r.MinAge = time.Hour
	files{prod: "web: {cmd: two}\n"}.write(t, r.Root)
	for after, want := range []string{"one", "two"} {
		tree, err := r.Read(time.Now().Add(time.Duration(after) * 2 * time.Hour))
		must(t, err)
		if app := string(tree.Apps[0].Rollout.Spec.App.Raw); !strings.Contains(app, want) || tree.BeingWritten != (want == "one") {
			t.Errorf("want %s, got %s", want, app)
		}
	}
}
