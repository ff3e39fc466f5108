package bigip

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// checkNetworksKept is for a service with a virtual server for each allowed network, which people may have edited one by one.
// It lets no clients pass to a virtual server that would lack what was set on theirs. A source that is not valid admits everyone.
func (p *planner) checkNetworksKept(heir key, source netip.Prefix) *balancer.Refusal {
	virtuals := p.ownedOf(icontrol.Virtuals)
	if !slices.ContainsFunc(virtuals, func(k key) bool { return strings.Contains(k.path, networkInfix) }) {
		return nil
	}
	from := p.predecessor(heir)
	extras := func(k key) []string { return p.extrasOn(k, slices.Concat(p.authored(k), p.desired.names(k.kind))) }
	for _, old := range virtuals {
		clients := p.model.sockets[old.path].source
		stays := slices.Contains(p.keys, old) && old != p.desired.virtualKey() // Only the first ever changes its source.
		if old == from || stays || whitelisted(p.model.objects[old]) || (source.IsValid() && !source.Overlaps(clients)) {
			continue
		}
		lost := slices.DeleteFunc(extras(old), func(extra string) bool { return slices.Contains(extras(from), extra) })
		// A new virtual server starts disabled if any old one is.
		if from == heir && p.isDisabled(old) && !p.isDisabled(heir) && !p.enabling() && !p.Switch.Disables() {
			lost = append(lost, disabled)
		}
		if len(lost) > 0 {
			return conflict("clients from %s would lose what was set by hand on %s; set it on %s too, or remove it first: %s",
				clients, old, from, strings.Join(lost, ", "))
		}
	}
	return nil
}
