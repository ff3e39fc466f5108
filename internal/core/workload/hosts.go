package workload

import "net/netip"

// Lookup is the answer for a host name.
type Lookup struct {
	Addr netip.Addr
	// Unknown says that the lookup failed for a passing reason, as opposed to no such host.
	Unknown bool
}

// HostAddress returns the address of a host that the app's labels name.
func (a *App) HostAddress(host string) (netip.Addr, error) {
	lookup := a.Hosts[host]
	return (&Task{Host: host, HostAddr: lookup.Addr, HostUnknown: lookup.Unknown}).hostAddress()
}
