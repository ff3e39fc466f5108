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
// The path - means the JSON on stdin.
func Load(path string, stdin io.Reader) ([]*workload.App, error) {
	paths, err := list(path)
	if err != nil {
		return nil, err
	}
	var listing appfile.Listing
	for _, path := range paths {
		name, text, err := textfile.ReadArgument(path, stdin, sizeLimit)
		if err == nil {
			err = listing.Add(name, text)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(listing.Apps, func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
	return listing.Apps, nil
}

func list(root string) (paths []string, err error) {
	if info, err := os.Stat(root); root == "-" || err != nil || !info.IsDir() {
		return []string{root}, nil // Reading it reports any error.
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
