package gitops

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/document"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

const (
	// sizeLimit bounds one file. The files of 10,000 typical services take about 5 MB together.
	sizeLimit = 64 << 20
	// header is how export knows its own files, so later releases must go on reading it.
	header = "# Written by pacer export"
)

// File is one service's document in the folder.
type File struct {
	path   string
	line   int
	object v1alpha1.LoadBalancerService
	// exported says that export wrote the file, and that it holds nothing else.
	exported bool
	// text is that of an exported file.
	text string
}

// Folder has the services of a folder by name.
type Folder struct {
	dir   string
	files map[string]*File
}

// ReadFolder reads the .yaml, .yml and .json files at any depth, and names every fault in them.
func ReadFolder(dir string) (*Folder, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	folder := &Folder{dir: dir, files: map[string]*File{}}
	var errs []error
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", dir, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && isManifest(entry.Name()):
			errs = append(errs, folder.read(filepath.Join(dir, name)))
		}
		return nil
	})
	return folder, errors.Join(append(errs, err)...)
}

func isManifest(name string) bool {
	// A kustomization need not say what kind it is.
	return document.IsJSONOrYAML(name) && name != "kustomization"+filepath.Ext(name)
}

func (d *Folder) read(path string) error {
	text, err := textfile.Read(path, sizeLimit)
	if err != nil {
		return err
	}
	files, objects, err := parse(path, text)
	for _, f := range files {
		if other := d.files[f.object.Name]; other != nil {
			err = errors.Join(err, fmt.Errorf("%s: the service %s is also at %s", f.place(), f.object.Name, other.place()))
			continue
		}
		f.exported = objects == 1 && bytes.HasPrefix(text, []byte(header))
		if f.exported {
			f.text = string(text)
		}
		d.files[f.object.Name] = f
	}
	return err
}

func (d *Folder) sorted() []*File {
	return slices.SortedFunc(maps.Values(d.files), func(a, b *File) int { return strings.Compare(a.object.Name, b.object.Name) })
}

func (d *Folder) pathFor(name string) string { return filepath.Join(d.dir, name+".yaml") }

func (f *File) place() string { return fmt.Sprintf("%s:%d", f.path, f.line) }

// handWritten reports whether the service stands without an app's labels.
func (f *File) handWritten() bool {
	declared := f.object.Spec.Declared
	return !generatedName.MatchString(f.object.Name) || (declared != nil && declared.MembersFrom != nil)
}
