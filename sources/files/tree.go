package files

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/document"
	"github.com/pacer-lb/pacer/internal/document/textfile"
	"github.com/pacer-lb/pacer/sources/files/watch"
)

const (
	maxFileSize = 1 << 20
	maxTreeSize = 64 << 20
)

// Tree reads the app files below Root, again and again.
type Tree struct {
	Root string
	appfile.Reader

	seen map[string]identity
}

// identity numbers the files that have had one name.
type identity struct {
	info   fs.FileInfo
	number int
}

// Read fails only if nothing at all can be said of the tree.
func (t *Tree) Read(now time.Time) (*appfile.Tree, error) {
	listed, err := watch.Documents(t.Root)
	if err != nil {
		return nil, err
	}
	var files []appfile.File
	seen := map[string]identity{}
	size := 0
	for _, entry := range listed {
		if entry.Err == nil && t.ForOtherCluster(entry.Name) {
			continue
		}
		id := t.seen[entry.Name]
		file, info := load(entry)
		if info != nil && !os.SameFile(id.info, info) {
			id = identity{info, id.number + 1}
		}
		seen[entry.Name] = id
		file.Identity = id.number
		size += len(file.Text)
		if size > maxTreeSize {
			return nil, tooLarge(t.Root, maxTreeSize)
		}
		files = append(files, file)
	}
	t.seen = seen
	return t.Reader.Read(files, now), nil
}

func load(entry watch.File) (_ appfile.File, info fs.FileInfo) {
	var text []byte
	err := entry.Err
	if err == nil {
		text, err = textfile.Read(entry.Path, maxFileSize)
	}
	if err == nil {
		info, err = os.Stat(entry.Path) // After the read, so that the time is never older than the text.
	}
	if err != nil {
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err) // The wrappers add only the resolved path.
		}
		return appfile.File{Name: entry.Name, Err: document.FaultAt(0, "%v", err)}, nil
	}
	return appfile.File{Name: entry.Name, Text: string(text), ModTime: info.ModTime()}, info
}
