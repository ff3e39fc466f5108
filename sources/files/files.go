// Package files reads Marathon apps from files: saved replies of Marathon, and the definitions that people deploy.
package files

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/document"
	"github.com/pacer-lb/pacer/internal/document/textfile"
	"github.com/pacer-lb/pacer/sources/files/watch"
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
	var listing appfile.Listing
	for _, path := range paths {
		text, err := textfile.Read(path, sizeLimit)
		if err == nil {
			err = listing.Add(path, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return sorted(listing.Apps), nil
}

// Read is Load for a stream of JSON, which errors call name.
func Read(name string, r io.Reader) ([]*workload.App, error) {
	text, err := textfile.Decode(r, sizeLimit)
	if err != nil {
		return nil, document.InFile(name, err)
	}
	var listing appfile.Listing
	if err := listing.Add(name, text); err != nil {
		return nil, err
	}
	return sorted(listing.Apps), nil
}

func list(root string) (paths []string, err error) {
	info, err := os.Stat(root)
	if err != nil || !info.IsDir() {
		return []string{root}, err
	}
	found, err := watch.Documents(root)
	if err != nil {
		return nil, err
	}
	var size int64
	for _, file := range found {
		path := filepath.Join(root, file.Name)
		if file.Err != nil {
			return nil, document.InFile(path, file.Err)
		}
		size += file.Size
		paths = append(paths, path)
	}
	switch {
	case size > sizeLimit:
		return nil, tooLarge(root, sizeLimit)
	case len(paths) == 0:
		return nil, fmt.Errorf("%s: the folder has no .json, .yaml or .yml file", root)
	}
	return paths, nil
}

func tooLarge(root string, limit int) error {
	return fmt.Errorf("%s: its files are larger than the limit of %d MiB in all", root, limit>>20)
}

func sorted(apps []*workload.App) []*workload.App {
	slices.SortStableFunc(apps, func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
	return apps
}
