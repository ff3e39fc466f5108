package conf

import (
	"cmp"
	"net/netip"
)

func (w *writer) bound(proxy string, address netip.AddrPort) bool {
	return address.Port() != 0 && w.Withheld[proxy] == ""
}

func (w *writer) frontend(name string, address netip.AddrPort, certificates ...string) {
	w.linef("\nfrontend %s", name)
	w.linef("  mode http")
	w.bind(address, true, certificates...)
}

func (w *writer) bind(address netip.AddrPort, http bool, certificates ...string) {
	options := ""
	for _, path := range certificates {
		options = cmp.Or(options, " ssl") + " crt " + quote(path)
	}
	w.linef("  bind %s%s", address, options)
	if http {
		// Otherwise a reload closes idle connections, and a request that is on its way is lost.
		w.linef("  option idle-close-on-response")
	}
}
