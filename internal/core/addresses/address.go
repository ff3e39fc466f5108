// Package addresses decides which address each service gets from an address pool.
package addresses

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const maxRouteDomain = 65534

// Address is an IP address on a BIG-IP.
type Address struct {
	IP netip.Addr
	// Domain is the id of its route domain. Empty stands for a partition's default, which may be any.
	Domain string
}

// Parse reads ADDRESS or ADDRESS%ID.
func Parse(text string) (Address, error) {
	host, domain, inDomain := strings.Cut(text, "%")
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return Address{}, fmt.Errorf("%.64q is not an IPv4 or IPv6 address", host)
	}
	if !inDomain {
		return Address{IP: ip.Unmap()}, nil
	}
	id, err := strconv.ParseUint(domain, 10, 16)
	if err != nil || id > maxRouteDomain {
		return Address{}, fmt.Errorf("the route domain %.64q is not a number from 0 to %d", domain, maxRouteDomain)
	}
	return Address{ip.Unmap(), strconv.FormatUint(id, 10)}, nil
}

func (a Address) String() string {
	if a.Domain == "" {
		return a.IP.String()
	}
	return a.IP.String() + "%" + a.Domain
}

// MayBe reports whether the two could be one address on a device.
func (a Address) MayBe(b Address) bool { return a.IP == b.IP && domainsMayMeet(a.Domain, b.Domain) }

func domainsMayMeet(a, b string) bool { return a == b || a == "" || b == "" }

// Set holds addresses, as the route domains of each IP.
type Set map[netip.Addr][]string

// Add puts an address in the set.
func (s Set) Add(a Address) {
	if !slices.Contains(s[a.IP], a.Domain) {
		s[a.IP] = append(s[a.IP], a.Domain)
	}
}

// MayHave reports whether one of the set's addresses could be a.
func (s Set) MayHave(a Address) bool {
	return slices.ContainsFunc(s[a.IP], func(domain string) bool { return domainsMayMeet(domain, a.Domain) })
}

// Range is the addresses from First to Last in one route domain.
type Range struct {
	First, Last netip.Addr
	Domain      string
}

// ParseRange reads one address, FIRST-LAST or a network. As on a BIG-IP, %ID follows an address: 192.0.2.0%2/24.
func ParseRange(text string) (Range, error) {
	if address, length, isNetwork := strings.Cut(text, "/"); isNetwork {
		return parseNetwork(address, length)
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, err := Parse(from)
	if err != nil {
		return Range{}, err
	}
	last, err := Parse(to)
	switch {
	case err != nil:
		return Range{}, err
	case first.IP.Is4() != last.IP.Is4():
		return Range{}, errors.New("the ends of the range are of different IP versions")
	case first.Domain != last.Domain:
		return Range{}, errors.New("the ends of the range are in different route domains; give both the same %ID")
	case last.IP.Less(first.IP):
		return Range{}, errors.New("the range ends before it begins")
	}
	return Range{first.IP, last.IP, first.Domain}, nil
}

func parseNetwork(address, length string) (Range, error) {
	first, err := Parse(address)
	if err != nil {
		return Range{}, err
	}
	network, err := netip.ParsePrefix(first.IP.String() + "/" + length)
	if err != nil {
		return Range{}, fmt.Errorf("%.64q is not a prefix length from 0 to %d; a route domain goes before the slash",
			length, first.IP.BitLen())
	}
	if network != network.Masked() {
		return Range{}, fmt.Errorf("the network begins at %s; for a part of it, write FIRST-LAST", network.Masked().Addr())
	}
	octets := first.IP.AsSlice()
	for bit := network.Bits(); bit < first.IP.BitLen(); bit++ {
		octets[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(octets)
	return Range{first.IP, last, first.Domain}, nil
}

// Covers reports whether an IP is in the range, whatever its route domain.
func (r Range) Covers(ip netip.Addr) bool {
	return r.First.Compare(ip) <= 0 && ip.Compare(r.Last) <= 0
}

func (r Range) overlaps(other Range) bool {
	return domainsMayMeet(r.Domain, other.Domain) && (r.Covers(other.First) || other.Covers(r.First))
}

func (r Range) String() string {
	if r.First == r.Last {
		return Address{r.First, r.Domain}.String()
	}
	return Address{r.First, r.Domain}.String() + "-" + Address{r.Last, r.Domain}.String()
}
