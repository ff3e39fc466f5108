package appfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/document/appdoc"
	"github.com/pacer-lb/pacer/internal/document/textfile"
	"github.com/pacer-lb/pacer/sources/files/watch"
)

const (
	maxFileSize = 1 << 20
	maxTreeSize = 64 << 20
)

// Reader reads one tree again and again. It remembers each file, to parse only what changed and to notice one cut short.
type Reader struct {
	Root string
	Options
	// Settle is how long a changed file must have been left alone. Until then its earlier text counts.
	Settle time.Duration
	// Known holds, as text, the problems from before a restart. A file that was cut short then still is.
	Known map[string]bool

	files  map[string]*file
	parsed map[string]*parser
}

// file is one version of a file.
type file struct {
	text string
	// err, an *appdoc.Fault, says why the text cannot be used.
	err  error
	info fs.FileInfo
	// whole is the version with which to compare the next, if not this one: the latest that had no error.
	whole *file
	// unproven says that there was no earlier version to compare with.
	unproven bool
	// trimmed says that it is whole without its last apps. A slow writer may yet bring back a part of one.
	trimmed bool
	// endUnknown marks a stand-in for a version from before a restart, of which only the start is known.
	endUnknown bool
}

var errSettling = &appdoc.Fault{Message: "the file is being written"}

// Read fails only if nothing at all can be said of the tree.
func (r *Reader) Read(now time.Time) (*Tree, error) {
	listed, err := watch.List(r.Root)
	if err != nil {
		return nil, err
	}
	listed = slices.DeleteFunc(listed, func(f watch.File) bool { return f.Err == nil && !r.matters(f.Name) })
	t, files, size := &Tree{}, map[string]*file{}, 0
	for _, entry := range listed {
		was := r.files[entry.Name]
		f := load(entry)
		if size += len(f.text); size > maxTreeSize {
			return nil, fmt.Errorf("%s: its files are larger than the limit of %d MiB in all", r.Root, maxTreeSize>>20)
		}
		if f.err == nil && (was == nil || was.text != f.text || was.err != nil) && now.Sub(f.info.ModTime()).Abs() < r.Settle {
			if t.Settling, f = true, was; was == nil {
				f = &file{err: errSettling}
			}
		} else {
			f = r.judge(entry.Name, f, was)
		}
		files[entry.Name] = f
	}

	parsed := map[string]*parser{}
	for _, entry := range listed {
		p := r.parsed[entry.Name]
		if p == nil || !p.current(files) {
			p = parse(entry.Name, files, r.Options)
			if f := files[entry.Name]; f.err == nil && !f.trimmed && !p.failed() {
				f.whole = nil
			}
		}
		parsed[entry.Name] = p
		t.Apps, t.Problems = append(t.Apps, p.apps...), append(t.Problems, p.problems...)
	}
	r.files, r.parsed, r.Known = files, parsed, nil
	t.settleRivals()
	return t, nil
}

func isYAML(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext == ".yaml" || ext == ".yml"
}

func isInstanceFile(name string) bool {
	return isYAML(name) && strings.HasPrefix(path.Base(name), "marathon-")
}

func (o Options) matters(name string) bool {
	if isInstanceFile(name) && o.Cluster != "" {
		return path.Base(name) == "marathon-"+o.Cluster+path.Ext(name)
	}
	return isYAML(name) || strings.EqualFold(path.Ext(name), ".json")
}

func load(entry watch.File) *file {
	f, err := &file{}, entry.Err
	if err == nil {
		var data []byte
		data, err = textfile.Read(entry.Path, maxFileSize)
		f.text = string(data)
	}
	if err == nil {
		f.info, err = os.Stat(entry.Path) // After the read, so that the time is never older than the text.
	}
	if err != nil {
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err) // The wrappers add only the resolved path.
		}
		return &file{err: appdoc.FaultAt(0, "%v", err)}
	}
	return f
}
