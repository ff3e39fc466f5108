// Package files reads Marathon apps from files: saved replies of Marathon, and the definitions that people deploy.
package files

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// sizeLimit bounds a file, and a folder's files together. A listing of 10,000 apps takes about 43 MB.
const sizeLimit = 256 << 20

// Load returns the apps in a file, or in the .json, .yaml and .yml files at any depth of a
// folder, sorted by id. An app of the wrong shape has Err set. An id may come more than once.
func Load(path string) ([]*workload.App, error) {
	paths, err := list(path)
	if err != nil {
		return nil, err
	}
	found := newCollection()
	for _, path := range paths {
		text, err := textfile.Read(path, sizeLimit)
		if err != nil {
			return nil, err
		}
		parse := parseJSON
		if isYAML(path) {
			parse = parseYAML
		}
		if err := parse(path, text, found); err != nil {
			return nil, err
		}
	}
	return sorted(found.apps), nil
}

// Read is Load for a stream of JSON, which errors call name.
func Read(name string, r io.Reader) ([]*workload.App, error) {
	text, err := textfile.Decode(r, sizeLimit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	found := newCollection()
	if err := parseJSON(name, text, found); err != nil {
		return nil, err
	}
	return sorted(found.apps), nil
}

func isYAML(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	return ext == ".yaml" || ext == ".yml"
}

func list(root string) ([]string, error) {
	info, err := os.Stat(root)
	if err != nil || !info.IsDir() {
		return []string{root}, err
	}
	var paths []string
	var size int64
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || (!isYAML(name) && !strings.EqualFold(filepath.Ext(name), ".json")):
			return nil
		}
		path := filepath.Join(root, name)
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if size += info.Size(); size > sizeLimit {
			return fmt.Errorf("its files are larger than the limit of %d MiB in all", sizeLimit>>20)
		}
		paths = append(paths, path)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", root, err)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s: the folder has no .json, .yaml or .yml file", root)
	}
	return paths, nil
}

func sorted(apps []*workload.App) []*workload.App {
	slices.SortStableFunc(apps, func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
	return apps
}
