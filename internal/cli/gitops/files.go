package gitops

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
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
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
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
	ext := filepath.Ext(name)
	// A kustomization need not say what kind it is.
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(ext)) && name != "kustomization"+ext
}

func (d *Folder) read(path string) error {
	text, err := textfile.Read(path, sizeLimit)
	if err != nil {
		return err
	}
	files, documents, err := parse(path, text)
	for _, f := range files {
		if other := d.files[f.object.Name]; other != nil {
			err = errors.Join(err, fmt.Errorf("%s:%d: the service %s is also at %s:%d", path, f.line, f.object.Name, other.path, other.line))
			continue
		}
		f.exported = documents == 1 && bytes.HasPrefix(text, []byte(header))
		if f.exported {
			f.text = string(text)
		}
		d.files[f.object.Name] = f
	}
	return err
}

func (d *Folder) sorted() []*File {
	files := make([]*File, 0, len(d.files))
	for _, f := range d.files {
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b *File) int { return strings.Compare(a.object.Name, b.object.Name) })
	return files
}

func (d *Folder) pathFor(name string) string { return filepath.Join(d.dir, name+".yaml") }

// handWritten reports whether the service stands without an app's labels.
func (f *File) handWritten() bool {
	declared := f.object.Spec.Declared
	return !generatedName.MatchString(f.object.Name) || (declared != nil && declared.MembersFrom != nil)
}
