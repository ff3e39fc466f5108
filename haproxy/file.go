package haproxy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// file returns the record as it stands. It needs mu.
func (d *driver) file() conf.File {
	return conf.File{Frame: d.frame, Owner: d.config.Owner, Withheld: d.withheld, Services: slices.Collect(maps.Values(d.applied))}
}

// readFile returns nothing for a file that is missing.
func (d *driver) readFile() ([]byte, error) {
	text, err := os.ReadFile(d.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, misconfigured(err)
	}
	return text, nil
}

func misconfigured(err error) error {
	return &balancer.Fault{Reason: v1alpha1.ReasonMisconfigured, Err: err}
}

// parse returns the record in a file, and whether the file is this installation's. It fails if pacer may not replace the file.
func (d *driver) parse(text []byte) (file conf.File, ours bool, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return file, false, nil
	}
	file, err = conf.Parse(string(text))
	switch {
	case err == nil && file.Owner == d.config.Owner:
		return file, true, nil
	case err != nil && !errors.Is(err, conf.ErrForeign):
		return file, false, misconfigured(fmt.Errorf("%s: %w", d.path, err))
	case d.config.Adopt:
		return file, false, nil
	case err == nil:
		err = fmt.Errorf("it belongs to the installation with owner id %s", file.Owner)
	}
	return file, false, misconfigured(fmt.Errorf("%s: %w; start pacer with --adopt to replace it and keep a copy", d.path, err))
}

// loadRecord reads the record once. After that it only reports whether someone has edited the file.
func (d *driver) loadRecord() (edited bool, err error) {
	d.saving.Lock()
	defer d.saving.Unlock()
	text, err := d.readFile()
	if err != nil {
		return false, err
	}
	if d.saved != nil {
		return !bytes.Equal(text, d.saved), nil
	}
	if len(text) == 0 && d.managed() {
		if text, err = d.recoverFile(); err != nil {
			return false, err
		}
		edited = text != nil
	}
	file, ours, err := d.parse(text)
	if err != nil {
		return false, err
	}
	if d.held = conf.Listeners(string(text)); ours {
		d.saved = text
	}
	d.locked(func() {
		d.applied, d.withheld, d.settled = map[string]*conf.Service{}, file.Withheld, nil
		for _, s := range file.Services {
			d.applied[s.Name] = s
		}
	})
	return edited, nil
}

// replaceFile writes the file and returns what it held. Text that is not pacer's is first copied. It needs saving.
func (d *driver) replaceFile(text []byte) (before []byte, err error) {
	if before, err = d.readFile(); err != nil {
		return nil, err
	}
	if !bytes.Equal(before, d.saved) && len(bytes.TrimSpace(before)) > 0 {
		_, ours, err := d.parse(before)
		if err != nil && !ours && (d.saved == nil || errors.Is(err, conf.ErrForeign)) {
			return nil, err
		}
		if err := d.keepCopy(before, ours); err != nil {
			return nil, err
		}
	}
	return before, renameio.WriteFile(d.path, text, 0o644)
}

// keepCopy keeps the latest edit of pacer's own file, and every file that it takes over.
func (d *driver) keepCopy(text []byte, ours bool) error {
	if ours {
		return renameio.WriteFile(d.path+".edited", text, 0o600)
	}
	path := d.path + ".before-pacer"
	if earlier, err := os.ReadFile(path); err == nil && !bytes.Equal(earlier, text) {
		path += time.Now().UTC().Format("-20060102T150405Z")
	}
	return renameio.WriteFile(path, text, 0o600)
}

// save brings the file up to the members that have changed at run time.
func (d *driver) save() error {
	d.saving.Lock()
	defer d.saving.Unlock()
	var file conf.File
	due := false
	d.locked(func() {
		if due = d.unsaved && d.saved != nil; due {
			file, d.unsaved = d.file(), false
		}
	})
	if !due {
		return nil
	}
	text, _ := d.renderer.Render(file)
	before, err := d.replaceFile(text)
	if err != nil {
		d.locked(func() { d.unsaved = true })
		return d.note(problemSave, fmt.Errorf("a restart of HAProxy would lose member changes: %w", err))
	}
	if !bytes.Equal(before, d.saved) { // HAProxy may have loaded the edit.
		d.locked(func() { d.outdated = true })
	}
	d.saved = text
	d.keepSpare()
	return d.note(problemSave, nil)
}
