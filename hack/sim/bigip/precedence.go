package bigipsim

import (
	"cmp"
	"net/netip"
	"slices"
)

// virtualFor picks among the virtuals at an address and port, and then among wildcard ones. It gives nil for a refusal.
func (d *Device) virtualFor(at endpoint, exact []*object, client netip.Addr) *object {
	v := d.mostSpecific(exact, client)
	if v == nil {
		v = d.mostSpecific(slices.DeleteFunc(slices.Clone(d.list(scope{kind: virtualKind})), func(o *object) bool {
			return !o.covers(at) || o.endpoint() == at.AddrPort
		}), client)
	}
	if v == nil || d.standby.Load() || v.props.has("disabled") || d.get(v.anchor).text("enabled") == "no" {
		return nil
	}
	return v
}

func (o *object) covers(at endpoint) bool {
	address := o.addr.ip == at.Addr() || o.addr.ip.IsUnspecified()
	protocol := o.text("ipProtocol") == at.network || o.text("ipProtocol") == "any"
	return address && protocol && (o.port == at.Port() || o.port == 0)
}

// mostSpecific goes by destination, then source, then port, then VLANs.
func (d *Device) mostSpecific(virtuals []*object, client netip.Addr) *object {
	vlan := cmp.Or(d.clientVLANs[client], clientsVLAN)
	var best *object
	for _, v := range virtuals {
		if !v.source.Contains(client) || !d.listensOn(v, vlan) || v.props.has("disabled") && d.quirks.DisabledVirtualPassesOn {
			continue
		}
		if best == nil || cmp.Or(v.addr.ip.Compare(best.addr.ip), v.source.Bits()-best.source.Bits(),
			cmp.Compare(v.port, best.port), len(v.vlans)-len(best.vlans)) > 0 {
			best = v
		}
	}
	return best
}
