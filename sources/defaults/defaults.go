// Package defaults reads the Marathon app fields that are merged under every app.
package defaults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/pacer-lb/pacer/internal/document"
	"github.com/pacer-lb/pacer/internal/document/textfile"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
	"github.com/pacer-lb/pacer/sources/files/watch"
)

const (
	// maxBytes is small because every Rollout keeps a copy.
	maxBytes = 32 << 10
	// minAge is how long a change must stand. Half a YAML file is often valid YAML.
	minAge = 500 * time.Millisecond
)

// The limits stop a file that is small only thanks to aliases, or that is all brackets.
var rules = document.Rules{MaxValues: maxBytes, MaxDepth: 32, Strict: true}

// Watch reads dir at once and after every change, until ctx ends, and gives each outcome to read.
func Watch(ctx context.Context, dir string, log logr.Logger, read func(values []byte, err error)) {
	var last []byte
	started := false
	watch.Run(ctx, dir, watch.Options{Log: log}, func() {
		values, err := Read(dir)
		for unsure := last; err == nil && started && !bytes.Equal(values, unsure); values, err = Read(dir) {
			if backoff.Sleep(ctx, minAge) != nil {
				return
			}
			unsure = values
		}
		started = true
		if err == nil && !bytes.Equal(values, last) {
			log.Info("Read new shared defaults", "dir", dir)
			last = values
		}
		read(values, err)
	})
}

// Read merges the JSON and YAML files below dir into one JSON object. One bad file fails them all,
// since the rest alone would take its fields from every app.
func Read(dir string) ([]byte, error) {
	files, err := watch.Documents(dir)
	if err != nil {
		return nil, err
	}
	var merged *document.Value
	for _, file := range files {
		name := filepath.Join(dir, file.Name)
		if file.Err != nil {
			return nil, fmt.Errorf("%s: %w", name, file.Err)
		}
		text, err := textfile.Read(file.Path, textfile.SmallLimit)
		if err != nil {
			return nil, err
		}
		documents, err := rules.Decode(name, text)
		if errors.Is(err, document.ErrEmpty) { // As a file is while it is being written.
			return nil, fmt.Errorf("%s is empty; delete it, or write {} in it", name)
		} else if err != nil {
			return nil, document.InFile(name, err)
		}
		for _, doc := range documents {
			if err := check(doc); err != nil {
				return nil, err
			}
			if merged, err = merge(merged, doc, ""); err != nil {
				return nil, err
			}
		}
	}
	if merged == nil {
		return nil, fmt.Errorf("%s has no .json, .yaml or .yml file; for no defaults, give it one that holds {}", dir)
	}
	values, err := json.Marshal(merged.Plain(false))
	if err == nil && len(values) > maxBytes {
		err = fmt.Errorf("the defaults in %s are larger than the limit of %d KiB", dir, maxBytes>>10)
	}
	if err = errors.Join(err, checkExclusive(merged)); err != nil {
		return nil, err
	}
	return values, nil
}

// merge joins objects key by key. No file outranks another, so any other overlap is an error.
func merge(into, from *document.Value, at string) (*document.Value, error) {
	if into == nil {
		return from, nil
	}
	if into.Kind != document.Mapping || from.Kind != document.Mapping {
		return nil, from.Errorf("%q is already set at %s:%d", at, into.File, into.Line)
	}
	held := map[string]*document.Value{}
	for _, field := range into.Items {
		held[field.Key] = field
	}
	for _, field := range from.Items {
		if held[field.Key] == nil {
			into.Items = append(into.Items, field)
		} else if _, err := merge(held[field.Key], field, strings.TrimPrefix(at+"."+field.Key, ".")); err != nil {
			return nil, err
		}
	}
	return into, nil
}
