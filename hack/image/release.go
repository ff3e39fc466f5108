package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const tagAnnotation = "org.opencontainers.image.ref.name"

var validTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// release is every image, for every architecture, of one version.
type release struct {
	dir, version, revision string
	binaries, packages     string
	architectures          []string
	time                   time.Time
}

func (r release) build() error {
	if !validTag.MatchString(r.version) {
		return fmt.Errorf("the version %q cannot be an image's tag: use letters, digits, _, . and -", r.version)
	}
	if len(r.architectures) == 0 {
		return errors.New("there is nothing to build: PLATFORMS must have linux/amd64 or linux/arm64")
	}
	manifests := map[string][]mutate.IndexAddendum{}
	for _, architecture := range r.architectures {
		binary, err := os.ReadFile(r.binaries + architecture)
		if err != nil {
			return err
		}
		packages, err := readPackages(filepath.Join(r.packages, architecture))
		if err != nil {
			return err
		}
		for _, i := range images {
			layers, err := i.layers(binary, packages)
			if err != nil {
				return err
			}
			manifest, err := r.assemble(i, architecture, layers)
			if err != nil {
				return err
			}
			manifests[i.name] = append(manifests[i.name], manifest)
		}
	}
	for _, i := range images {
		if err := r.save(i, mutate.AppendManifests(empty.Index, manifests[i.name]...)); err != nil {
			return err
		}
	}
	return nil
}

func (r release) assemble(i image, architecture string, layers []tree) (manifest mutate.IndexAddendum, err error) {
	created := v1.Time{Time: r.time}
	config := &v1.ConfigFile{OS: "linux", Architecture: architecture, Created: created, RootFS: v1.RootFS{Type: "layers"}}
	config.Config = v1.Config{
		User:       fmt.Sprintf("%d:%[1]d", user),
		Entrypoint: i.entrypoint(),
		Cmd:        i.args,
		Env:        []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"},
		WorkingDir: "/" + home, // The embedded store makes ./pacer-data here.
		Labels: map[string]string{
			"org.opencontainers.image.title":       i.name,
			"org.opencontainers.image.description": i.description,
			"org.opencontainers.image.version":     r.version,
			"org.opencontainers.image.revision":    r.revision,
		},
	}
	built := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	if built, err = mutate.ConfigFile(built, config); err != nil {
		return manifest, err
	}
	for _, files := range layers {
		layer, err := files.layer()
		if err != nil {
			return manifest, err
		}
		history := v1.History{Created: created, CreatedBy: "make image"}
		if built, err = mutate.Append(built, mutate.Addendum{Layer: layer, History: history}); err != nil {
			return manifest, err
		}
	}
	return mutate.IndexAddendum{Add: built, Descriptor: v1.Descriptor{Platform: config.Platform()}}, nil
}

func (r release) save(i image, index v1.ImageIndex) error {
	dir := filepath.Join(r.dir, i.name)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	saved, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := saved.AppendIndex(index, layout.WithAnnotations(map[string]string{tagAnnotation: r.version})); err != nil {
		return err
	}
	return announce(dir+":"+r.version, index)
}

// load returns an image that was built for this version.
func (r release) load(i image) (v1.ImageIndex, error) {
	dir := filepath.Join(r.dir, i.name)
	saved, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, fmt.Errorf("run make image first: %w", err)
	}
	listed, err := saved.IndexManifest()
	if err != nil {
		return nil, err
	}
	for _, entry := range listed.Manifests {
		if entry.Annotations[tagAnnotation] == r.version {
			return saved.ImageIndex(entry.Digest)
		}
	}
	return nil, fmt.Errorf("%s is not of version %s: run make image with the same VERSION", dir, r.version)
}

// push uses the login that docker, podman or skopeo has saved.
func (r release) push(registry string) error {
	if registry == "" {
		return errors.New("set REGISTRY, such as registry.example.com/edge")
	}
	for _, i := range images {
		// Without strictness, a name that lacks a host would mean Docker Hub.
		tag, err := name.NewTag(strings.TrimSuffix(registry, "/")+"/"+i.name+":"+r.version, name.StrictValidation)
		if err != nil {
			return fmt.Errorf("REGISTRY must be a host and an optional path, such as registry.example.com/edge: %w", err)
		}
		index, err := r.load(i)
		if err != nil {
			return err
		}
		if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("push %s: %w", tag, err)
		}
		if err := announce(tag.String(), index); err != nil {
			return err
		}
	}
	return nil
}

func announce(where string, index v1.ImageIndex) error {
	digest, err := index.Digest()
	if err == nil {
		fmt.Printf("%s@%s\n", where, digest)
	}
	return err
}
