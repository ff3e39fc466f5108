package addresses

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/big"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

var poolName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// ValidName reports whether a pool can have this name.
func ValidName(name string) bool { return poolName.MatchString(name) }

// Pool is ranges of one IP version, in rising order.
type Pool []Range

// Pools are the address pools by name.
type Pools map[string]Pool

// ParsePools reads items of the form NAME=RANGE. A name that repeats has several ranges. The result is never nil without an error.
func ParsePools(items []string) (Pools, error) {
	pools := Pools{}
	for _, item := range items {
		if err := pools.add(item); err != nil {
			return nil, fmt.Errorf("%.200q: %w", item, err)
		}
	}
	return pools, nil
}

func (p Pools) add(item string) error {
	name, text, found := strings.Cut(item, "=")
	if !found || strings.Contains(text, ",") {
		return errors.New("write NAME=CIDR or NAME=FIRST-LAST, and repeat the name for each range")
	}
	if !ValidName(name) {
		return errors.New("the name must be 1 to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit")
	}
	r, err := ParseRange(text)
	if err != nil {
		return err
	}
	if r.First.IsUnspecified() || r.First.IsMulticast() || r.Last.IsMulticast() {
		return errors.New("a pool cannot hold the wildcard address or multicast addresses")
	}
	if strings.Contains(text, "/") {
		r = r.hosts()
	}
	if len(p[name]) > 0 && p[name].IsIPv4() != r.First.Is4() {
		return errors.New("a pool has one IP version; give this range another name")
	}
	for _, other := range p.Names() {
		if slices.ContainsFunc(p[other], r.overlaps) {
			return fmt.Errorf("it overlaps the pool %s", other)
		}
	}
	p[name] = append(p[name], r)
	slices.SortFunc(p[name], func(a, b Range) int { return a.First.Compare(b.First) })
	return nil
}

// Names returns the names in order.
func (p Pools) Names() []string { return slices.Sorted(maps.Keys(p)) }

// of returns the name of the pool that may hold an address, or "".
func (p Pools) of(a Address) string {
	for _, name := range p.Names() {
		if _, ok := p[name].spell(a); ok {
			return name
		}
	}
	return ""
}

// hosts leaves out a network's own address and its broadcast address, unless it has no others.
func (r Range) hosts() Range {
	if r.First == r.Last || r.First.Next() == r.Last {
		return r
	}
	r.First = r.First.Next()
	if r.First.Is4() {
		r.Last = r.Last.Prev()
	}
	return r
}

// IsIPv4 tells the version of a pool's addresses.
func (p Pool) IsIPv4() bool { return p[0].First.Is4() }

// spell returns an address as the pool writes it, if the pool may hold it.
func (p Pool) spell(a Address) (Address, bool) {
	for _, r := range p {
		if r.Covers(a.IP) && domainsMayMeet(r.Domain, a.Domain) {
			return Address{a.IP, r.Domain}, true
		}
	}
	return a, false
}

// Size is how many addresses the pool has.
func (p Pool) Size() float64 {
	size, _ := p.size().Float64()
	return size
}

func (p Pool) size() *big.Int {
	size := new(big.Int)
	for _, r := range p {
		size.Add(size, r.size())
	}
	return size
}

func (r Range) size() *big.Int {
	distance := new(big.Int).Sub(number(r.Last), number(r.First))
	return distance.Add(distance, big.NewInt(1))
}

func number(ip netip.Addr) *big.Int { return new(big.Int).SetBytes(ip.AsSlice()) }

// from yields each address once, starting at one that the holder's name picks. An app's
// address thus depends little on which apps came before it, so render can foretell it.
func (p Pool) from(holder string) iter.Seq[Address] {
	sum := sha256.Sum256([]byte(holder))
	offset := new(big.Int).SetBytes(sum[:])
	offset.Mod(offset, p.size())
	first := 0
	for ; offset.Cmp(p[first].size()) >= 0; first++ {
		offset.Sub(offset, p[first].size())
	}
	head, tail := p[first], p[first]
	offset.Add(offset, number(head.First))
	head.First, _ = netip.AddrFromSlice(offset.FillBytes(head.First.AsSlice()))
	tail.Last = head.First.Prev()
	return func(yield func(Address) bool) {
		for _, r := range slices.Concat(Pool{head}, p[first+1:], p[:first], Pool{tail}) {
			for ip := r.First; r.Covers(ip); ip = ip.Next() {
				if !yield(Address{ip, r.Domain}) {
					return
				}
			}
		}
	}
}

// Offer tells someone who named an unknown pool which there are.
func (p Pools) Offer() string {
	if len(p) == 0 {
		return "no --address-pool is given"
	}
	return "--address-pool gives " + strings.Join(p.Names(), ", ")
}
