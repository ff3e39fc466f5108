package main

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

// smallRelease has a package of one file in place of each of Debian's.
func smallRelease(t *testing.T) release {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("HOME", dir)
	r := release{dir: dir + "/images", version: "v1.0.0", binaries: dir + "/pacer_", packages: dir, architectures: []string{"amd64", "arm64"}}
	contents := map[string]string{"ca-certificates": "usr/share/ca-certificates/a.crt", "libc6": "lib/libc.so.6"}
	for name, path := range programs {
		contents[name] = path
	}
	for _, architecture := range r.architectures {
		write(t, r.binaries+architecture, architecture)
		must(t, os.Mkdir(filepath.Join(dir, architecture), 0o755))
		for name, path := range contents {
			root := filepath.Join(t.TempDir(), name)
			write(t, filepath.Join(root, path), name)
			write(t, root+"/DEBIAN/control", "Package: "+name+"\nVersion: 1\nArchitecture: "+architecture+"\n")
			must(t, exec.Command("dpkg-deb", "--build", root, filepath.Join(dir, architecture, name+"_1.deb")).Run())
		}
	}
	return r
}

func TestPushedImagesAreTheBuiltOnes(t *testing.T) {
	r := smallRelease(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host := server.Listener.Addr().String()
	must(t, r.build())
	must(t, r.push(host+"/edge/"))
	must(t, r.build()) // The digests below are then those of two builds.

	for _, i := range images {
		tag, err := name.NewTag(host + "/edge/" + i.name + ":v1.0.0")
		must(t, err)
		pushed, err := remote.Index(tag)
		must(t, err)
		must(t, validate.Index(pushed))
		built, err := r.load(i)
		must(t, err)
		got, _ := pushed.Digest()
		want, _ := built.Digest()
		if got != want {
			t.Errorf("%s is %s in the registry, and %s when built again", i.name, got, want)
		}
		_, err = remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: "arm64"}))
		must(t, err)
	}
}

func TestANewReleaseIsOneLayer(t *testing.T) {
	r := smallRelease(t)
	layers := func() []v1.Hash {
		must(t, r.build())
		index, err := r.load(images[1])
		must(t, err)
		listed, err := index.IndexManifest()
		must(t, err)
		built, err := index.Image(listed.Manifests[0].Digest)
		must(t, err)
		config, err := built.ConfigFile()
		must(t, err)
		return config.RootFS.DiffIDs
	}
	before := layers()
	r.version, r.time = "v1.0.1", time.Unix(1e9, 0)
	write(t, r.binaries+"amd64", "newer")
	if after := layers(); !slices.Equal(before[:2], after[:2]) || before[2] == after[2] {
		t.Errorf("the layers went from %v to %v", before, after)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for want, mistake := range map[string]func(release) error{
		"cannot be an image's tag": func(r release) error { r.version = "v1+x"; return r.build() },
		"PLATFORMS must have":      func(r release) error { r.architectures = nil; return r.build() },
		"no package tini":          func(r release) error { _ = os.Remove(r.packages + "/arm64/tini_1.deb"); return r.build() },
		"two versions of tini":     func(r release) error { write(t, r.packages+"/amd64/tini_2.deb", ""); return r.build() },
		"set REGISTRY":             func(r release) error { return r.push("") },
		"REGISTRY must be a host":  func(r release) error { return r.push("edge") },
		"run make image first":     func(r release) error { return r.push("127.0.0.1:1") },
		"not of version v2":        func(r release) error { must(t, r.build()); r.version = "v2"; return r.push("127.0.0.1:1") },
	} {
		if err := mistake(smallRelease(t)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
