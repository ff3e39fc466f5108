package bigip

import (
	"strings"

	"github.com/pacer-lb/pacer/bigip/icontrol"
)

// ownProposed finds the old controller's pool or iApp for a service with no settings to apply, since it must go on following its tasks.
func (p *planner) ownProposed(proposed *desired) {
	k := proposed.keys()[0]
	if p.AnyPort && p.model.objects[k] == nil {
		k = p.poolOnAnyPort(k)
	}
	if obj := p.model.objects[k]; obj != nil && p.holderOf(k) == "" && (legacy(obj) || p.matches(k, proposed)) {
		p.own(k)
	}
}

// poolOnAnyPort returns the one pool of the old controller whose name differs from guess only in the port, or else guess.
func (p *planner) poolOnAnyPort(guess key) key {
	var found []key
	for k, obj := range p.model.objects {
		if k.kind == icontrol.Pools && withoutPort(k.path) == withoutPort(guess.path) && legacy(obj) && len(p.claims.byKey[k]) == 0 {
			found = append(found, k)
		}
	}
	if len(found) != 1 || guess.kind != icontrol.Pools {
		return guess
	}
	return found[0]
}

func withoutPort(path string) string { return strings.TrimRight(path, "0123456789") }
