package bigipsim

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	savePath     = "mgmt/tm/sys/config"
	saveTaskPath = "mgmt/tm/task/sys/config"
)

func (d *Device) readVersion(c *call) []byte {
	if c.path == "mgmt/tm/sys" {
		return fmt.Appendf(nil, `{"kind":"tm:sys:syscollectionstate","selfLink":%q,"items":[{"reference":{"link":%q}}]}`,
			d.url("sys"), d.url("sys/application"))
	}
	return d.statusReply("sys/version", func(w *writer) {
		w.describe("Product", "BIG-IP")
		w.describe("Version", d.opts.Version)
	})
}

// statusReply wraps entries in the nesting that status calls share.
func (d *Device) statusReply(location string, entries func(*writer)) []byte {
	w := &writer{d: d}
	_, name, _ := strings.Cut(location, "/")
	w.open('{')
	w.text("kind", "tm:"+strings.ReplaceAll(location, "/", ":")+":"+name+"stats")
	w.text("selfLink", d.url(location))
	w.nest("entries", func() { w.nested(location+"/0", func() { entries(w) }) })
	w.close('}')
	return w.buf
}

func (w *writer) nested(location string, entries func()) {
	w.nest(linkBase+location, func() { w.nest("nestedStats", func() { w.nest("entries", entries) }) })
}

// saveTask is a save that runs in the background until ends.
type saveTask struct {
	state string
	ends  time.Time
}

func (d *Device) saveNow() {
	d.saves++
	d.saved = map[key]*object{}
}

func (t *tx) save(c *call) (reply, error) {
	if !c.user.administers() && (c.user.role != Manager || t.quirks.ManagerCannotSave) {
		return nil, refuse("01070822", "Access Denied: user (%s) may not save the configuration", c.user.name)
	}
	if id, ok := strings.CutPrefix(c.path, saveTaskPath+"/"); ok {
		switch {
		case t.saveTasks[id].state == "":
			return nil, notFound("task", id)
		case c.method == http.MethodDelete:
			delete(t.saveTasks, id)
			return fixed(nil), nil
		case c.method != http.MethodPut || c.body.text("_taskState") != "VALIDATING":
			return nil, badMethod(c)
		}
		t.saveNow()
		t.saveTasks[id] = saveTask{"VALIDATING", time.Now().Add(time.Duration(t.saveTime.Load()))}
		return fixed(t.renderTask(id)), nil
	}
	if c.method != http.MethodPost {
		return nil, badMethod(c)
	}
	if c.body.text("command") != "save" {
		return nil, badValue("command", quote(c.body.text("command")))
	}
	if c.path == saveTaskPath {
		t.lastID++
		id := strconv.FormatInt(t.lastID, 10)
		t.saveTasks[id] = saveTask{state: "STARTED"}
		return fixed(t.renderTask(id)), nil
	}
	t.saveNow()
	return fixed([]byte(`{"kind":"tm:sys:config:savestate","command":"save"}`)), nil
}

func (d *Device) renderTask(id string) []byte {
	return fmt.Appendf(nil, `{"_taskId":%s,"_taskState":%q,"selfLink":%q}`, id, d.saveTasks[id].state, d.url("task/sys/config/"+id))
}

func (d *Device) pollSave(c *call) ([]byte, error) {
	id := strings.TrimPrefix(c.path, saveTaskPath+"/")
	switch task := d.saveTasks[id]; {
	case task.state == "":
		return nil, notFound("task", id)
	case task.state == "VALIDATING" && !time.Now().Before(task.ends):
		d.saveTasks[id] = saveTask{state: "COMPLETED"}
	}
	return d.renderTask(id), nil
}

// SetSaveTime replaces Options.SaveTime.
func (d *Device) SetSaveTime(takes time.Duration) { d.saveTime.Store(int64(takes)) }

// Saves counts the times the configuration was saved.
func (d *Device) Saves() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.saves
}

// Unsaved reports whether anything was written since the last save, or the start.
func (d *Device) Unsaved() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.saved) > 0
}

// Reload goes back to the saved configuration and forgets tokens and
// transactions, as a reboot does.
func (d *Device) Reload() error {
	err := d.commit(console, func(t *tx) error {
		t.overwrite(maps.Clone(d.saved))
		clear(d.tokens)
		clear(d.transactions)
		return nil
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.saved, func(k key, o *object) bool { return sameSettings(o, d.get(k)) })
	return err
}
