package haproxy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// configFile keeps HAProxy's configuration file in step with the record.
type configFile struct {
	path, owner string
	adopt       bool
	state       *sharedState
	process     *process

	// mu is held while the file is written or compared.
	mu sync.Mutex
	// saved is the text that the file should hold. It is nil until the file is pacer's.
	saved    []byte
	renderer conf.Renderer
	maps     cookieMaps
}

// read returns nothing for a file that is missing.
func (f *configFile) read() ([]byte, error) {
	text, err := os.ReadFile(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, misconfigured(err)
	}
	return text, nil
}

func misconfigured(err error) error {
	return &balancer.Fault{Reason: v1alpha1.ReasonMisconfigured, Err: err}
}

// parse returns the record in a file, and whether the file is this installation's. It fails if pacer may not replace the file.
func (f *configFile) parse(text []byte) (file conf.File, ours bool, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return file, false, nil
	}
	file, err = conf.Parse(string(text))
	switch {
	case err == nil && file.Owner == f.owner:
		return file, true, nil
	case err != nil && !errors.Is(err, conf.ErrForeign):
		return file, false, misconfigured(fmt.Errorf("%s: %w", f.path, err))
	case f.adopt:
		return file, false, nil
	case err == nil:
		err = fmt.Errorf("it belongs to the installation with owner id %s", file.Owner)
	}
	return file, false, misconfigured(fmt.Errorf("%s: %w; start pacer with --adopt to replace it and keep a copy", f.path, err))
}

// written reports whether the file is pacer's yet.
func (f *configFile) written() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.saved != nil
}

// load reads the record once, and tells p what the file binds. After that it only reports whether someone has edited the file.
func (f *configFile) load(p *ports) (edited bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, err := f.read()
	if err != nil {
		return false, err
	}
	if f.saved != nil {
		return !bytes.Equal(text, f.saved), nil
	}
	if len(text) == 0 && f.process.managed {
		if text, err = f.process.recoverFile(f.adopt); err != nil {
			return false, err
		}
		edited = text != nil
	}
	file, ours, err := f.parse(text)
	if err != nil {
		return false, err
	}
	p.held = conf.Listeners(string(text))
	if ours {
		f.saved = text
	}
	f.state.with(func(st *state) {
		st.setRecord(map[string]*conf.Service{}, file.Withheld)
		for _, s := range file.Services {
			st.applied[s.Name] = s
		}
	})
	return edited, nil
}

// callsForReload reports whether the file was edited, or it or a worker with this description differs from a record that exists.
func (f *configFile) callsForReload(description string, edited bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	st := f.state.lock()
	file, unsaved := st.file(), st.unsaved
	f.state.unlock()
	text, revision := file.Render()
	differs := edited || description != revision || (!unsaved && !bytes.Equal(text, f.saved))
	return differs && (f.saved != nil || len(file.Services) > 0)
}

// install writes a batch's text and runs load. The batch then becomes the record, or the last good file is put back.
func (f *configFile) install(b *batch, text []byte, load func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.maps) // Any of them may have been deleted, and HAProxy needs them all.
	before, err := f.replace(b.file, text)
	if err != nil {
		return misconfigured(err)
	}
	if err := load(); err != nil {
		if restoreErr := f.write(before); restoreErr != nil {
			return misconfigured(restoreErr)
		}
		return err
	}
	f.maps.prune(b.file.Dir)
	f.noteSaved(text)
	f.state.with(func(st *state) { st.commit(b) })
	return nil
}

// noteSaved needs mu.
func (f *configFile) noteSaved(text []byte) {
	f.saved = text
	f.process.keepCopyInLock(text)
	f.state.setProblem(problemSave, nil)
}

// noteMaster gives an HAProxy that is new its copy of the file.
func (f *configFile) noteMaster(master int) {
	if f.process.setMaster(master) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.process.keepCopyInLock(f.saved)
	}
}

// replace writes the file and its maps, and returns what it held. Text that is not pacer's is first copied. It needs mu.
func (f *configFile) replace(file conf.File, text []byte) (before []byte, err error) {
	if before, err = f.read(); err != nil {
		return nil, err
	}
	if !bytes.Equal(before, f.saved) && len(bytes.TrimSpace(before)) > 0 {
		_, ours, err := f.parse(before)
		if err != nil && !ours && (f.saved == nil || errors.Is(err, conf.ErrForeign)) {
			return nil, err
		}
		if err := f.keepCopy(before, ours); err != nil {
			return nil, err
		}
	}
	if err := f.maps.write(file); err != nil {
		return nil, err
	}
	return before, f.write(text)
}

// write keeps the hashes of passwords from the host's other users. Otherwise the file keeps its mode.
func (f *configFile) write(text []byte) error {
	if conf.HasPasswords(text) {
		// The new file takes the mode of the one that it replaces.
		if err := os.Chmod(f.path, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return renameio.WriteFile(f.path, text, 0o600)
	}
	return renameio.WriteFile(f.path, text, 0o644)
}

// keepCopy keeps the latest edit of pacer's own file, and every file that it takes over.
func (f *configFile) keepCopy(text []byte, ours bool) error {
	if ours {
		return renameio.WriteFile(f.path+".edited", text, 0o600)
	}
	path := f.path + ".before-pacer"
	if earlier, err := os.ReadFile(path); err == nil && !bytes.Equal(earlier, text) {
		path += time.Now().UTC().Format("-20060102T150405Z")
	}
	return renameio.WriteFile(path, text, 0o600)
}

// save brings the file up to the members that have changed at run time.
func (f *configFile) save() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.saved == nil || !f.state.phase().unsaved {
		return nil
	}
	var file conf.File
	f.state.with(func(st *state) {
		file = st.file()
		st.unsaved = false
	})
	text, _ := f.renderer.Render(file)
	before, err := f.replace(file, text)
	if err != nil {
		err = fmt.Errorf("a restart of HAProxy would lose member changes: %w", err)
		f.state.with(func(st *state) { st.unsaved = true })
		f.state.setProblem(problemSave, err)
		return err
	}
	if !bytes.Equal(before, f.saved) { // HAProxy may have loaded the edit.
		f.state.markOutdated()
	}
	f.noteSaved(text)
	return nil
}
