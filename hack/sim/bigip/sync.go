package bigipsim

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

const folderPath = "mgmt/tm/sys/folder/"

// SyncBehaviour is how a pair's config sync goes. The command only starts one.
type SyncBehaviour struct {
	// Takes is how long a sync runs; 10 ms if zero.
	Takes time.Duration
	// StatusLag is how long the status stays In Sync after a change.
	StatusLag time.Duration
	// Failure, if set, is why the peer cannot load the configuration.
	Failure string
}

// syncState is what a pair's sync status is made from. Its lock is taken last.
type syncState struct {
	mu        sync.Mutex
	behaviour SyncBehaviour
	running   int
	failure   string
	changedAt time.Time
	// conflict says that both units took changes while both were active.
	conflict bool
	// folders holds the device groups of the partitions that do not inherit the pair's.
	folders map[string]string
	// autoGroups are further sync-only groups, which sync by themselves.
	autoGroups []string
}

// SetSync changes how the device's pair syncs from now on. It must be paired.
func (d *Device) SetSync(behaviour SyncBehaviour) {
	s := &d.pair.Load().state
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = behaviour
}

// SetFolderGroup moves a partition of a pair to another device group: none, the pair's
// own, or any other name, which makes a sync-only group that syncs automatically.
func (d *Device) SetFolderGroup(partition, group string) {
	p := d.pair.Load()
	p.state.mu.Lock()
	defer p.state.mu.Unlock()
	p.state.folders[partition] = group
	if group != "none" && group != p.group {
		p.state.autoGroups = append(p.state.autoGroups, group)
	}
}

// groupOf names the device group that syncs a partition.
func (p *pair) groupOf(partition string) (group string, inherited bool) {
	p.state.mu.Lock()
	defer p.state.mu.Unlock()
	own := p.state.folders[partition]
	return cmp.Or(own, p.group), own == ""
}

func (p *pair) groupOfKey(k key) string {
	o := newObject(k)
	group, _ := p.groupOf(cmp.Or(o.home(), o.name))
	return group
}

// noteChanges runs with the device locked. A change outside the pair's group leaves its status alone.
func (d *Device) noteChanges(changes []change) {
	p := d.pair.Load()
	if p == nil {
		d.unsynced.Store(true)
		return
	}
	for _, c := range changes {
		if p.groupOfKey(c.key) != p.group {
			continue
		}
		peer := p.peer(d)
		p.state.mu.Lock()
		if !d.unsynced.Swap(true) {
			p.state.changedAt = time.Now()
		}
		p.state.conflict = p.state.conflict || (d.Active() && peer.Active() && peer.unsynced.Load())
		p.state.mu.Unlock()
		return
	}
}

func (d *Device) autoSync() {
	p := d.pair.Load()
	if p == nil {
		return
	}
	p.state.mu.Lock()
	groups := append([]string{}, p.state.autoGroups...)
	p.state.mu.Unlock()
	if p.autoSync && d.unsynced.Load() {
		groups = append(groups, p.group)
	}
	for _, group := range groups {
		p.sync(d, group)
	}
}

// sync overwrites the peer's copy of a group's folders. While a unit is away, or the two
// are in conflict, it does nothing, and only the sync status says so.
func (p *pair) sync(from *Device, group string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	to := p.peer(from)
	if !from.reachable() || !to.reachable() {
		return
	}
	p.state.mu.Lock()
	p.state.failure = p.state.behaviour.Failure
	stopped := p.state.conflict || p.state.failure != ""
	p.state.mu.Unlock()
	if stopped {
		return
	}
	objects := map[key]*object{}
	from.mu.Lock()
	for k, o := range from.all() {
		if p.groupOfKey(k) == group {
			objects[k] = o
		}
	}
	if group == p.group {
		from.unsynced.Store(false)
	}
	from.mu.Unlock()
	err := to.commit(console, func(t *tx) error {
		for k := range t.all() {
			if objects[k] == nil && p.groupOfKey(k) == group {
				objects[k] = nil
			}
		}
		t.overwrite(objects)
		if group == p.group {
			t.unsynced.Store(false)
		}
		return nil
	})
	if err != nil {
		from.unsynced.Store(true)
		p.state.mu.Lock()
		defer p.state.mu.Unlock()
		p.state.failure = err.Error()
	}
}

func (d *Device) configSync(c *call) ([]byte, error) {
	args := strings.Fields(c.body.text("utilCmdArgs"))
	forced := len(args) == 4 && args[1] == "force-full-load-push"
	if forced {
		args = append(args[:1], args[2:]...)
	}
	if c.method != http.MethodPost || c.body.text("command") != "run" || len(args) != 3 || args[0] != "config-sync" || args[1] != "to-group" {
		return nil, invalid("expected the command run with config-sync to-group <group>")
	}
	if !c.user.administers() {
		return nil, refuse("01070822", "Access Denied: user (%s) may not synchronize the configuration", c.user.name)
	}
	p := d.pair.Load()
	if p == nil || strings.TrimPrefix(args[2], "/Common/") != p.group {
		return nil, refuse("01070734", "Configuration error: Device group (%s) not found in device group sync", args[2])
	}
	p.state.mu.Lock()
	takes := cmp.Or(p.state.behaviour.Takes, 10*time.Millisecond)
	p.state.running++
	p.state.conflict = p.state.conflict && !forced
	p.state.mu.Unlock()
	d.jobs.Go(func() {
		if sleep(d.ctx, takes) {
			p.sync(d, p.group)
		}
		p.state.mu.Lock()
		defer p.state.mu.Unlock()
		p.state.running--
	})
	return fmt.Appendf(nil, `{"kind":"tm:cm:runstate","command":"run","utilCmdArgs":%s}`, c.body["utilCmdArgs"]), nil
}

// status gives the state of the pair's group as a unit sees it, and the reason for it.
func (p *pair) status(d *Device) (status, color, reason string) {
	peer := p.peer(d)
	if !peer.reachable() {
		return "Disconnected", "red", "The peer cannot be reached"
	}
	s := &p.state
	s.mu.Lock()
	defer s.mu.Unlock()
	pending := d.unsynced.Load() || peer.unsynced.Load()
	switch {
	case s.running > 0:
		return "Not All Devices Synced", "yellow", "The peer did not receive the last sync yet"
	case pending && s.failure != "":
		return "Sync Failure", "red", "A validation error occurred while syncing to a remote device: " + s.failure
	case s.conflict:
		return "Changes Pending", "red", "There is a possible change conflict between bigip1.localdomain and bigip2.localdomain"
	case pending && time.Since(s.changedAt) >= s.behaviour.StatusLag:
		return "Changes Pending", "blue", "There are changes pending"
	}
	return "In Sync", "green", "All devices in the device group are in sync"
}

func (d *Device) syncStatus(w *writer) {
	mode, status, color := "standalone", "Standalone", "green"
	details := []string{"Optional action: Add a device to the trust domain"}
	if p := d.pair.Load(); p != nil {
		var reason string
		mode = "high-availability"
		status, color, reason = p.status(d)
		details = []string{
			"device_trust_group (In Sync): All devices in the device group are in sync",
			fmt.Sprintf("%s (%s): %s", p.group, status, reason),
		}
	}
	w.describe("color", color)
	w.nested("cm/syncStatus/0/details", func() {
		for i, detail := range details {
			w.nested(fmt.Sprint("cm/syncStatus/0/details/", i), func() { w.describe("details", detail) })
		}
	})
	w.describe("mode", mode)
	w.describe("status", status)
	w.describe("summary", " ")
}

func (d *Device) readFolder(c *call) ([]byte, error) {
	name := strings.TrimPrefix(c.path, folderPath+"~")
	if d.get(partitionKind.key(name)) == nil {
		return nil, notFound("folder", "/"+name)
	}
	if !c.user.reads(name) {
		return nil, noReadAccess(c.user, "/"+name)
	}
	group, inherited := "none", true
	if p := d.pair.Load(); p != nil {
		group, inherited = p.groupOf(name)
	}
	if group != "none" {
		group = fullPath(common, "", group)
	}
	return encode(props{
		"kind": quote("tm:sys:folder:folderstate"), "name": quote(name), "subPath": quote("/"), "fullPath": quote("/" + name),
		"generation": encode(1), "selfLink": quote(d.url("sys/folder/~" + name)),
		"deviceGroup": quote(group), "inheritedDevicegroup": quote(fmt.Sprint(inherited)),
	}), nil
}
