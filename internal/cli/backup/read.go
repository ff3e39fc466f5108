package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"sigs.k8s.io/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// sizeLimit bounds a backup file. A service with declared settings takes about 1 KiB.
const sizeLimit = 256 << 20

// Read reads a backup from a file, or for - from stdin.
func Read(path string, stdin io.Reader) (*Backup, error) {
	path, text, err := textfile.ReadArgument(path, stdin, sizeLimit)
	if err != nil {
		return nil, err
	}
	saved, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

// Parse reads a backup whole or not at all.
func Parse(text []byte) (*Backup, error) {
	var head struct {
		Kind    string `json:"kind"`
		Version int    `json:"version"`
	}
	err := json.UnmarshalCaseSensitivePreserveInts(text, &head)
	switch syntax, offset := json.SyntaxErrorOffset(err); {
	case syntax:
		return nil, fmt.Errorf("line %d: not a whole JSON backup: %w", 1+bytes.Count(text[:offset], []byte("\n")), err)
	case head.Kind != kind || head.Version < 1:
		return nil, fmt.Errorf(`not a file that pacer backup wrote, which has "kind": %q and a whole number as "version"`, kind)
	case head.Version > version:
		return nil, fmt.Errorf("the backup has format version %d, and this pacer reads up to %d; restore it with a newer pacer",
			head.Version, version)
	}
	b := &Backup{}
	unknown, err := json.UnmarshalStrict(text, b)
	if err = errors.Join(append(unknown, err)...); err != nil {
		return nil, err
	}
	return b, b.check()
}

// check covers what the store's own validation cannot know.
func (b *Backup) check() error {
	var errs []error
	seen := map[[2]string]bool{}
	once := func(kind, name string) {
		key := [2]string{kind, name}
		if name == "" {
			errs = append(errs, fmt.Errorf("a %s has no name", kind))
		} else if seen[key] {
			errs = append(errs, fmt.Errorf("the %s %q is there twice", kind, name))
		}
		seen[key] = true
	}
	for _, name := range b.PausedDevices {
		once("device", name)
	}
	for _, r := range b.Rollouts {
		once("rollout", r.Name)
	}
	for _, e := range b.Evacuations {
		once("evacuation", e.Name)
	}
	for _, s := range b.Services {
		once("service", s.Name)
		for _, set := range s.MemberSets {
			if set.FromApp() {
				errs = append(errs, fmt.Errorf("service %q: the member set %q is an app's, which only pacer fills", s.Name, set.Name))
			} else if set.FromKubernetes() {
				errs = append(errs, fmt.Errorf("service %q: the member set %q is a Kubernetes Service's, which only pacer fills",
					s.Name, set.Name))
			}
		}
		for name := range s.Weights {
			if !(v1alpha1.MemberSet{Name: name}).FromApp() {
				errs = append(errs, fmt.Errorf("service %q: %q in weights is not an app id", s.Name, name))
			}
		}
	}
	return errors.Join(errs...)
}
