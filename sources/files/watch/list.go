package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/document"
)

const (
	// MaxEntries bounds the files and folders of a tree together.
	MaxEntries = 50_000
	maxDepth   = 32
)

// File is one file of a tree, or a name in it that cannot be read.
type File struct {
	// Name is the path below the root, with slashes.
	Name string
	// Path is what to open. Links are resolved, so a swap does not change what it holds.
	Path string
	Size int64
	// Err marks a broken link, a loop or a folder that cannot be listed. What is at or below
	// Name is then unknown, which is not the same as absent.
	Err error
}

// List returns the regular files at any depth below root, in the order of a sorted walk. It follows
// links, and leaves out hidden names (so .git and a ConfigMap's ..data) and editors' working copies.
func List(root string) ([]File, error) {
	var w walker
	if err := w.start(root); err != nil {
		return nil, err
	}
	return w.files, nil
}

// Documents is List without the files that are neither JSON nor YAML.
func Documents(root string) ([]File, error) {
	files, err := List(root)
	return slices.DeleteFunc(files, func(f File) bool { return f.Err == nil && !document.IsJSONOrYAML(f.Name) }), err
}

type walker struct {
	files []File
	// folders holds the real path of every folder whose change could change the listing.
	folders map[string]bool
	entries int
}

var errTooMany = fmt.Errorf("it has more than the limit of %d files and folders", MaxEntries)

func (w *walker) start(root string) error {
	w.folders = map[string]bool{}
	dir, err := filepath.Abs(root)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		err = w.folder("", []string{dir})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", root, cause(err))
	}
	return nil
}

// folder lists the last of trail, which holds the real paths from the root down.
func (w *walker) folder(name string, trail []string) error {
	dir := trail[len(trail)-1]
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	w.folders[dir] = true
	w.entries += len(entries)
	if w.entries > MaxEntries {
		return errTooMany
	}
	for _, entry := range entries {
		if ignored(entry.Name()) {
			continue
		}
		file := File{Name: path.Join(name, entry.Name()), Path: filepath.Join(dir, entry.Name())}
		err := w.entry(file, entry.Type()&fs.ModeSymlink != 0, trail)
		if errors.Is(err, errTooMany) {
			return err
		}
		if err != nil {
			file.Err = cause(err)
			w.files = append(w.files, file)
		}
	}
	return nil
}

func (w *walker) entry(file File, link bool, trail []string) (err error) {
	if link {
		if file.Path, err = filepath.EvalSymlinks(file.Path); err != nil {
			// Not wrapped: callers show only the innermost error.
			return fmt.Errorf("the link cannot be followed: %s", cause(err).Error())
		}
	}
	info, err := os.Stat(file.Path)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		file.Size = info.Size()
		w.files = append(w.files, file)
		w.folders[filepath.Dir(file.Path)] = true
		return nil
	case !info.IsDir():
		return errors.New("it is not a regular file")
	case slices.Contains(trail, file.Path):
		return errors.New("the link leads back to a folder above it")
	case len(trail) > maxDepth:
		return fmt.Errorf("folders are nested deeper than the limit of %d", maxDepth)
	}
	return w.folder(file.Name, append(trail, file.Path))
}

func ignored(name string) bool {
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~") || name == "lost+found" {
		return true
	}
	return slices.Contains([]string{".swp", ".tmp", ".bak", ".orig", ".rej"}, path.Ext(name))
}

// cause drops the resolved path, which means nothing to whoever wrote the tree.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
