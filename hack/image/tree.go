package main

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// tree is the files of a layer, by their paths with no leading slash. Directories above them are implied.
type tree map[string]file

type file struct {
	kind    byte
	mode    int64
	owner   int
	content []byte
	target  string
	// records hold extended attributes.
	records map[string]string
}

func regular(mode int64, content []byte) file {
	return file{kind: tar.TypeReg, mode: mode, content: content}
}

func symlink(target string) file { return file{kind: tar.TypeSymlink, mode: 0o777, target: target} }

// allowLowPorts does what `setcap cap_net_bind_service=ep` does.
func (t tree) allowLowPorts(name string) {
	const revision2, effective, netBindService = 0x02000000, 1, 1 << 10
	var value []byte
	for _, word := range []uint32{revision2 | effective, netBindService, 0, 0, 0} {
		value = binary.LittleEndian.AppendUint32(value, word)
	}
	f := t[name]
	f.records = map[string]string{"SCHILY.xattr.security.capability": string(value)}
	t[name] = f
}

// archive depends on nothing but the files: not on the clock, the umask or who builds.
func (t tree) archive(modified time.Time) ([]byte, error) {
	all := maps.Clone(t)
	for name := range t {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, ok := all[dir]; !ok {
				all[dir] = file{kind: tar.TypeDir, mode: 0o755}
			}
		}
	}
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		f := all[name]
		if f.kind == tar.TypeDir {
			name += "/"
		}
		err := w.WriteHeader(&tar.Header{
			Name: name, Typeflag: f.kind, Mode: f.mode, Uid: f.owner, Gid: f.owner, Size: int64(len(f.content)),
			Linkname: f.target, ModTime: modified, PAXRecords: f.records,
		})
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

func (t tree) layer() (v1.Layer, error) {
	// One time for every release keeps the digest of a layer whose files are the same. Some programs take 0 for no time.
	archive, err := t.archive(time.Unix(1, 0))
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
