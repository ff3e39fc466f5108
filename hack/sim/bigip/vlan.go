package bigipsim

import (
	"net/netip"
	"slices"
)

// clientsVLAN is where clients arrive unless SetClientVLAN says otherwise.
const clientsVLAN = "/Common/external"

func (t *tx) attachVLANs(o *object) error {
	names, err := decode[[]string](o.props, "vlans")
	if err != nil {
		return err
	}
	for _, name := range names {
		vlan, err := t.resolve(o, name, vlanKind)
		if err != nil {
			return err
		}
		o.vlans, o.uses = append(o.vlans, vlan.path), append(o.uses, vlan.key)
	}
	slices.Sort(o.vlans)
	o.vlans = slices.Compact(o.vlans)
	setList(o.props, "vlans", o.vlans)
	return nil
}

func (d *Device) listensOn(virtual *object, vlan string) bool {
	if len(virtual.vlans) == 0 && d.quirks.NoVLANsMeansAll {
		return true
	}
	return slices.Contains(virtual.vlans, vlan) == virtual.props.has("vlansEnabled")
}

// shareVLAN reports whether two virtuals on one socket are in each other's way.
func (d *Device) shareVLAN(a, b *object) bool {
	same := slices.Equal(a.vlans, b.vlans) && a.props.has("vlansEnabled") == b.props.has("vlansEnabled")
	if same || d.quirks.VLANsMayOverlap {
		return same
	}
	return slices.ContainsFunc(d.list(scope{kind: vlanKind}), func(vlan *object) bool {
		return d.listensOn(a, vlan.path) && d.listensOn(b, vlan.path)
	})
}

// AddVLAN makes a VLAN beside /Common/external and /Common/internal.
func (d *Device) AddVLAN(path string) error {
	return d.add(vlanKind.key(fullPath(common, "", path)), props{})
}

// SetClientVLAN has the client at an address arrive on a VLAN other than /Common/external.
func (d *Device) SetClientVLAN(client netip.Addr, vlan string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.clientVLANs[client] = fullPath(common, "", vlan)
}
