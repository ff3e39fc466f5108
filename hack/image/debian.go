package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// debian is one of Debian's packages.
type debian struct {
	name    string
	control []byte
	files   tree
}

// readPackages returns the packages in a directory by name.
func readPackages(dir string) (map[string]debian, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	packages := map[string]debian{}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".deb" {
			continue
		}
		name, _, _ := strings.Cut(entry.Name(), "_")
		if _, twice := packages[name]; twice {
			return nil, fmt.Errorf("%s has two versions of %s: remove one", dir, name)
		}
		deb := filepath.Join(dir, entry.Name())
		if packages[name], err = readPackage(name, deb); err != nil {
			return nil, fmt.Errorf("read %s: %w", deb, err)
		}
	}
	return packages, nil
}

func readPackage(name, deb string) (p debian, err error) {
	p = debian{name: name, files: tree{}}
	if p.control, err = dpkgDeb("--field", deb); err != nil {
		return p, err
	}
	archive, err := dpkgDeb("--fsys-tarfile", deb)
	if err != nil {
		return p, err
	}
	for r := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return p, nil
		}
		if err != nil {
			return p, err
		}
		switch name := path.Clean(header.Name); header.Typeflag {
		case tar.TypeSymlink:
			p.files[name] = symlink(header.Linkname)
		case tar.TypeLink:
			p.files[name] = p.files[path.Clean(header.Linkname)]
		case tar.TypeReg:
			content, err := io.ReadAll(r)
			if err != nil {
				return p, err
			}
			p.files[name] = regular(header.Mode&0o777, content)
		}
	}
}

func dpkgDeb(args ...string) ([]byte, error) {
	cmd := exec.Command("dpkg-deb", args...)
	cmd.Stderr = os.Stderr
	return cmd.Output()
}

// credit adds the package's copyright notice, and the record by which scanners learn its version.
func (p debian) credit(layer tree) {
	layer["var/lib/dpkg/status.d/"+p.name] = regular(0o644, p.control)
	// A package may link its whole folder to that of another.
	for _, name := range []string{"usr/share/doc/" + p.name, "usr/share/doc/" + p.name + "/copyright"} {
		if f, ok := p.files[name]; ok {
			layer[name] = f
		}
	}
}
