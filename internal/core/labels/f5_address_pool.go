package labels

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/addresses"
)

var labelAddressPool = define("F5_n_ADDRESS_POOL")

// readAddressPool returns the pool that gives the listener its address, and whether there is one.
func readAddressPool(r *reader) (name string, pooled bool) {
	name, pooled = r.word(labelAddressPool)
	switch pools := r.opts.AddressPools; {
	case !pooled:
	case r.has(labelBindAddr):
		r.ignore(labelAddressPool, r.name(labelBindAddr)+" gives the address")
		return "", false
	case !addresses.ValidName(name):
		r.refuse(labelAddressPool, "is not the name of an address pool")
	case pools == nil:
	case pools[name] == nil:
		r.refuse(labelAddressPool, "names no address pool; %s", pools.Offer())
	default:
		r.checkSourcesSuit(pools[name])
	}
	return name, pooled
}

// checkSourcesSuit refuses an allowed source that could not reach an address of the pool.
func (r *reader) checkSourcesSuit(pool addresses.Pool) {
	// The label's own faults are reported where it is read.
	sources := (&reader{app: r.app, index: r.index}).networks(labelAllowedSources)
	if i := slices.IndexFunc(sources, func(network string) bool { return pool.IsIPv4() == strings.Contains(network, ":") }); i >= 0 {
		r.refuse(labelAllowedSources, "has %s, which is not of the same IP version as %s", sources[i], r.name(labelAddressPool))
	}
}

// readAddress returns a listener with only its address or its pool, or nil if the labels give neither.
func readAddress(r *reader) *v1alpha1.Listener {
	if pool, pooled := readAddressPool(r); pooled {
		return &v1alpha1.Listener{AddressPool: pool}
	}
	address, ok := r.word(labelBindAddr)
	if !ok {
		return nil
	}
	checkBindAddress(r, address)
	return &v1alpha1.Listener{Address: address}
}
