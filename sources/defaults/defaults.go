// Package defaults reads the Marathon app fields that are merged under every app.
package defaults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/pacer-lb/pacer/internal/textfile"
	"github.com/pacer-lb/pacer/sources/files/watch"
)

const (
	// maxBytes is small because every Rollout keeps a copy.
	maxBytes = 32 << 10
	// settle is how long a change must stand. Half a YAML file is often valid YAML.
	settle = 500 * time.Millisecond
)

// Watch reads dir at once and after every change, until ctx ends, and gives each outcome to read.
func Watch(ctx context.Context, dir string, log logr.Logger, read func(values []byte, err error)) {
	var last []byte
	started := false
	watch.Run(ctx, dir, watch.Options{Log: log}, func() {
		values, err := Read(dir)
		for unsure := last; err == nil && started && !bytes.Equal(values, unsure); values, err = Read(dir) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(settle):
				unsure = values
			}
		}
		if started = true; err == nil && !bytes.Equal(values, last) {
			log.Info("Read new shared defaults", "dir", dir)
			last = values
		}
		read(values, err)
	})
}

// Read merges the JSON and YAML files below dir into one JSON object. One bad file fails them all,
// since the rest alone would take its fields from every app.
func Read(dir string) ([]byte, error) {
	files, err := watch.List(dir)
	if err != nil {
		return nil, err
	}
	var merged *value
	for _, file := range files {
		name, kind := filepath.Join(dir, file.Name), strings.ToLower(path.Ext(file.Name))
		if file.Err != nil {
			return nil, fmt.Errorf("%s: %w", name, file.Err)
		}
		if kind != ".json" && kind != ".yaml" && kind != ".yml" {
			continue
		}
		text, err := textfile.Read(file.Path, textfile.SmallLimit)
		if err != nil {
			return nil, err
		}
		documents, err := parse(name, text, kind == ".json")
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			if err := check(document); err != nil {
				return nil, err
			}
			if merged, err = merge(merged, document, ""); err != nil {
				return nil, err
			}
		}
	}
	if merged == nil {
		return nil, fmt.Errorf("%s has no .json, .yaml or .yml file; for no defaults, give it one that holds {}", dir)
	}
	values, err := json.Marshal(merged)
	if err == nil && len(values) > maxBytes {
		err = fmt.Errorf("the defaults in %s are larger than the limit of %d KiB", dir, maxBytes>>10)
	}
	if err = errors.Join(err, checkRivals(merged)); err != nil {
		return nil, err
	}
	return values, nil
}

// merge joins objects key by key. No file outranks another, so any other overlap is an error.
func merge(into, from *value, at string) (*value, error) {
	if into == nil {
		return from, nil
	}
	if into.fields == nil || from.fields == nil {
		return nil, from.errorf("%q is already set at %s", at, into.place)
	}
	for _, key := range from.keys() {
		merged, err := merge(into.fields[key], from.fields[key], strings.TrimPrefix(at+"."+key, "."))
		if err != nil {
			return nil, err
		}
		into.fields[key] = merged
	}
	return into, nil
}

// value is a JSON value that knows where it was written.
type value struct {
	// place is FILE:LINE.
	place string
	// fields is set for an object, items for a list, and otherwise scalar, which is Marathon's to judge.
	fields map[string]*value
	items  []*value
	scalar any
}

func (v *value) keys() []string { return slices.Sorted(maps.Keys(v.fields)) }

func (v *value) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", v.place, fmt.Errorf(format, args...))
}

// MarshalJSON implements json.Marshaler.
func (v *value) MarshalJSON() ([]byte, error) {
	switch {
	case v.fields != nil:
		return json.Marshal(v.fields)
	case v.items != nil:
		return json.Marshal(v.items)
	}
	return json.Marshal(v.scalar)
}
