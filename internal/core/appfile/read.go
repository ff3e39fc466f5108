package appfile

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/document"
)

// File is one file of a tree as it was found, or a name in it that cannot be read.
type File struct {
	// Name is the path below the root, with slashes.
	Name string
	Text string
	// Err says why the text cannot be used.
	Err     error
	ModTime time.Time
	// Identity changes when another file takes the name, and not when a file is rewritten in place.
	Identity int
}

// Reader is given one tree again and again. It remembers each file, to parse only what changed and to notice one cut short.
type Reader struct {
	Options
	// MinAge is how long a changed file must have been left alone. Until then its earlier text counts.
	MinAge time.Duration
	// CutBefore holds the places, as FILE:LINE, at which files had lost their end before a restart.
	CutBefore map[string]bool

	files  map[string]*version
	parsed map[string]*parser
}

// version is one text that a file has had.
type version struct {
	File
	// whole is the version with which to compare the next, if not this one: the latest that had no error.
	whole *version
	// first says that there was no earlier version to compare with.
	first bool
	// trimmed says that it is whole without its last apps. A slow writer may yet bring back a part of one.
	trimmed bool
	// lostEnd says that Err is about a cut at the end of a line.
	lostEnd bool
	// endUnknown marks a stand-in for a version from before a restart, of which only the start is known.
	endUnknown bool
}

func (f *version) decode() ([]*document.Value, error) {
	if f.Err != nil {
		return nil, f.Err
	}
	return rules.Decode(f.Name, []byte(f.Text))
}

var errBeingWritten = &document.Fault{Message: "the file is being written"}

// Read returns what the files say now.
func (r *Reader) Read(found []File, now time.Time) *Tree {
	t := &Tree{}
	files := map[string]*version{}
	for _, f := range found {
		was := r.files[f.Name]
		changed := f.Err == nil && (was == nil || was.Text != f.Text || was.Err != nil)
		if changed && now.Sub(f.ModTime).Abs() < r.MinAge {
			t.BeingWritten = true
			files[f.Name] = cmp.Or(was, &version{File: File{Err: errBeingWritten}})
		} else {
			files[f.Name] = r.compare(&version{File: f}, was)
		}
	}

	parsed := map[string]*parser{}
	for _, entry := range found {
		p := r.parsed[entry.Name]
		if p == nil || !p.current(files) {
			p = parse(entry.Name, files, r.Options)
			if f := files[entry.Name]; f.Err == nil && !f.trimmed && !p.failed() {
				f.whole = nil
			}
		}
		parsed[entry.Name] = p
		t.Apps = append(t.Apps, p.apps...)
		t.Problems = append(t.Problems, p.problems...)
	}
	r.files, r.parsed = files, parsed
	if !t.BeingWritten {
		r.CutBefore = nil
	}
	t.dropDuplicates()
	return t
}

func isInstanceFile(name string) bool {
	return document.IsYAML(name) && strings.HasPrefix(path.Base(name), "marathon-")
}

// ForOtherCluster reports whether a file holds the instances of a cluster that is not Cluster.
func (o Options) ForOtherCluster(name string) bool {
	return isInstanceFile(name) && o.Cluster != "" && path.Base(name) != "marathon-"+o.Cluster+path.Ext(name)
}
