package bigip

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// ip is an address in a route domain. The device writes one ip in several ways.
type ip struct {
	addr   netip.Addr
	domain int
}

type endpoint struct {
	ip
	port uint16
}

// parseIP reads ADDRESS or ADDRESS%ID. A bare address is in the given domain.
func parseIP(text string, domain int) (ip, bool) {
	host, id, explicit := strings.Cut(text, "%")
	if explicit {
		n, err := strconv.ParseUint(id, 10, 31)
		if err != nil {
			return ip{}, false
		}
		domain = int(n)
	}
	switch host {
	case "any":
		host = "0.0.0.0"
	case "any6":
		host = "::"
	}
	addr, err := netip.ParseAddr(host)
	if err != nil {
		return ip{}, false
	}
	return ip{addr, domain}, true
}

// namedIP reads the address of a node or virtual address, which may have kept its route domain only in the name.
func namedIP(name, address string, domain int) (ip, bool) {
	fromName, named := parseIP(name, domain)
	fromAddress, ok := parseIP(address, domain)
	if named && (!ok || (!strings.Contains(address, "%") && fromName.addr == fromAddress.addr)) {
		return fromName, true
	}
	return fromAddress, ok
}

// String spells the route domain out even when it is 0. The old controller wipes a
// partition that has a node named without it, so going back depends on this.
func (i ip) String() string { return i.addr.String() + "%" + strconv.Itoa(i.domain) }

// everyone is the source that admits all clients of i.
func (i ip) everyone() netip.Prefix {
	prefix, _ := i.addr.Prefix(0)
	return prefix
}

// source spells a client network in i's route domain.
func (i ip) source(network netip.Prefix) string {
	return ip{network.Addr(), i.domain}.String() + "/" + strconv.Itoa(network.Bits())
}

func parseSource(text string, of ip) netip.Prefix {
	host, length, _ := strings.Cut(text, "/")
	network, ok := parseIP(host, 0)
	bits, err := strconv.Atoi(length)
	if !ok || err != nil || bits == 0 {
		return of.everyone()
	}
	return netip.PrefixFrom(network.addr, bits).Masked()
}

func (e endpoint) addrPort() netip.AddrPort { return netip.AddrPortFrom(e.addr, e.port) }

// String is for people: it leaves out route domain 0.
func (e endpoint) String() string {
	host := e.addr.String()
	if e.domain != 0 {
		host = e.ip.String()
	}
	return net.JoinHostPort(host, strconv.Itoa(int(e.port)))
}

// joinPort appends a port to a name or path: with a dot after an IPv6 address, else with a colon.
func joinPort(name string, port uint16) string {
	if strings.Contains(name, ":") {
		return name + "." + strconv.Itoa(int(port))
	}
	return name + ":" + strconv.Itoa(int(port))
}

// splitPort undoes joinPort.
func splitPort(text string) (name string, port uint16, ok bool) {
	i := strings.LastIndexAny(text, ":.")
	if i < 0 {
		return text, 0, false
	}
	if text[i+1:] == "any" {
		return text[:i], 0, true
	}
	n, err := strconv.ParseUint(text[i+1:], 10, 16)
	return text[:i], uint16(n), err == nil
}

func fullPath(partition, name string) string { return "/" + partition + "/" + name }

func partitionOf(path string) string {
	partition, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return partition
}

func nameOf(path string) string { return path[strings.LastIndex(path, "/")+1:] }

// inFolder reports whether an object is in a subfolder of its partition. Other tools make those, such as AS3.
func inFolder(path string) bool { return strings.Count(path, "/") > 2 }

// usableFrom reports whether the objects of a partition may refer to the one at path.
func usableFrom(partition, path string) bool {
	return partitionOf(path) == partition || partitionOf(path) == sharedPartition
}
