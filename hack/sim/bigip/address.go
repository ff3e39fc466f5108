package bigipsim

import (
	"net/netip"
	"strconv"
	"strings"
)

// address is an IP address in a route domain.
type address struct {
	ip     netip.Addr
	domain int
}

func (a address) String() string { return a.ip.String() + "%" + strconv.Itoa(a.domain) }

func domainClaim(id int) string { return "domain " + strconv.Itoa(id) }

// parseAddress reads ip[%domain].
func parseAddress(s string, defaultDomain int) (address, bool) {
	host, suffix, explicit := strings.Cut(s, "%")
	switch host {
	case "any":
		host = "0.0.0.0"
	case "any6":
		host = "::"
	}
	ip, err := netip.ParseAddr(host)
	if err != nil || !explicit {
		return address{ip, defaultDomain}, err == nil
	}
	id, err := strconv.ParseUint(suffix, 10, 16)
	return address{ip, int(id)}, err == nil
}

func (d *Device) defaultDomain(partition string) int {
	if p := d.get(partitionKind.key(partition)); p != nil {
		return p.number("defaultRouteDomain")
	}
	return 0
}

// address parses s for an object in partition, and checks its route domain.
func (d *Device) address(s, partition string) (address, error) {
	a, ok := parseAddress(s, d.defaultDomain(partition))
	if !ok {
		return a, invalid("invalid IP address %q", s)
	}
	if d.claimant(domainClaim(a.domain)) == nil {
		return a, refuse("01070734", "Configuration error: the route domain (%d) of address %s does not exist.", a.domain, s)
	}
	return a, nil
}

// suffix is the route domain as a read in partition shows it.
func (d *Device) suffix(domain int, partition string) string {
	if domain == d.defaultDomain(partition) && (domain == 0 || !d.quirks.DropOnlyZeroSuffix) {
		return ""
	}
	return "%" + strconv.Itoa(domain)
}

func (d *Device) showAddress(a address, partition string) string {
	return showIP(a.ip) + d.suffix(a.domain, partition)
}

func showIP(ip netip.Addr) string {
	switch ip {
	case netip.IPv4Unspecified():
		return "any"
	case netip.IPv6Unspecified():
		return "any6"
	}
	return ip.String()
}

func hostMask(ip netip.Addr) string {
	switch {
	case ip.IsUnspecified():
		return showIP(ip)
	case ip.Is4():
		return "255.255.255.255"
	}
	return "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
}

// portSeparator is a dot after an IPv6 address and a colon after anything else.
func portSeparator(host string) string {
	if strings.Count(host, ":") > 1 || strings.HasPrefix(host, "any6") {
		return "."
	}
	return ":"
}

func splitPort(s string) (host string, port uint16, ok bool) {
	i := strings.LastIndex(s, portSeparator(s))
	if i <= 0 {
		return "", 0, false
	}
	if s[i+1:] == "any" {
		return s[:i], 0, true
	}
	n, err := strconv.ParseUint(s[i+1:], 10, 16)
	return s[:i], uint16(n), err == nil && strconv.FormatUint(n, 10) == s[i+1:]
}

func joinPort(host string, port uint16) string {
	if port == 0 {
		return host + portSeparator(host) + "any"
	}
	return host + portSeparator(host) + strconv.Itoa(int(port))
}
