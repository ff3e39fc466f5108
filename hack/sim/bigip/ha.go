package bigipsim

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

type pair struct {
	units    [2]*Device
	group    string
	autoSync bool
	mu       sync.Mutex // held through a sync or a failover
	state    syncState
}

func (p *pair) peer(d *Device) *Device {
	if p.units[0] == d {
		return p.units[1]
	}
	return p.units[0]
}

// Pair joins two devices in a sync-failover group, with a active. With autoSync,
// b takes a's configuration, and then each change to one overwrites the other.
func Pair(a, b *Device, group string, autoSync bool) error {
	if a == b || a.pair.Load() != nil || b.pair.Load() != nil {
		return errors.New("a pair needs two devices that are not paired yet")
	}
	p := &pair{units: [2]*Device{a, b}, group: group, autoSync: autoSync}
	p.state.folders = map[string]string{}
	a.pair.Store(p)
	b.pair.Store(p)
	b.setStandby(true)
	differ := a.Dump() != b.Dump()
	a.unsynced.Store(differ)
	b.unsynced.Store(false)
	a.autoSync()
	return nil
}

// Failover swaps the roles in the device's pair, if it has one. Connections
// through the old active unit are cut.
func (d *Device) Failover() {
	p := d.pair.Load()
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	from := d
	if d.standby.Load() {
		from = p.peer(d)
	}
	from.setStandby(true)
	p.peer(from).setStandby(false)
}

// Active reports whether the device carries traffic: it stands alone or is the active unit.
func (d *Device) Active() bool { return !d.standby.Load() }

// SetActive sets one unit's role and leaves its peer's, so that both can be active, as after a lost heartbeat.
func (d *Device) SetActive(active bool) { d.setStandby(!active) }

func (d *Device) setStandby(standby bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.standby.Store(standby)
	d.openListeners()
	if standby {
		for _, pool := range d.list(scope{kind: poolKind}) {
			for _, m := range d.members(pool.path) {
				m.live.cut()
			}
		}
	}
}

func (d *Device) failoverState() string {
	if d.Active() {
		return "active"
	}
	return "standby"
}

func (d *Device) readCluster(c *call) ([]byte, error) {
	collection, name, _ := strings.Cut(strings.TrimPrefix(c.path, "mgmt/tm/cm/"), "/")
	var items []props
	switch collection {
	case "sync-status":
		return d.statusReply("cm/sync-status", d.syncStatus), nil
	case "failover-status":
		return d.statusReply("cm/failover-status", func(w *writer) {
			w.describe("status", strings.ToUpper(d.failoverState()))
			w.describe("summary", "1/1 "+d.failoverState())
		}), nil
	case "device":
		items = d.units()
	case "device-group":
		items = d.groups()
	default:
		return nil, unregistered(c)
	}
	stem := "tm:cm:" + collection + ":" + collection
	for _, item := range items {
		path := fullPath(common, "", item.text("name"))
		item["kind"], item["partition"], item["fullPath"] = quote(stem+"state"), quote(common), quote(path)
		item["generation"], item["selfLink"] = encode(1), quote(d.url("cm/"+collection+"/"+escapePath(path)))
		if name != "" && pathFromURL(nil, name) == path {
			return encode(item), nil
		}
	}
	if name != "" {
		return nil, notFound(collection, name)
	}
	return encode(props{"kind": quote(stem + "collectionstate"), "selfLink": quote(d.url("cm/" + collection)), "items": encode(items)}), nil
}

func (d *Device) units() (items []props) {
	units := []*Device{d}
	if p := d.pair.Load(); p != nil {
		units = p.units[:]
	}
	for i, unit := range units {
		name := quote(fmt.Sprintf("bigip%d.localdomain", i+1))
		items = append(items, props{
			"name": name, "hostname": name, "managementIp": quote("127.0.0.1"), "version": quote(unit.opts.Version),
			"selfDevice": quote(strconv.FormatBool(unit == d)), "failoverState": quote(unit.failoverState()),
		})
	}
	return items
}

func (d *Device) groups() []props {
	group := func(name, typ string, auto bool) props {
		p := props{"name": quote(name), "type": quote(typ), "autoSync": quote("disabled")}
		if auto {
			p["autoSync"] = quote("enabled")
		}
		return p
	}
	// Every device has a trust group that syncs by itself, and carries no LTM objects.
	items := []props{group("device_trust_group", "sync-only", true), group("gtm", "sync-only", false)}
	if p := d.pair.Load(); p != nil {
		items = append(items, group(p.group, "sync-failover", p.autoSync))
		p.state.mu.Lock()
		defer p.state.mu.Unlock()
		for _, name := range p.state.autoGroups {
			items = append(items, group(name, "sync-only", true))
		}
	}
	return items
}
