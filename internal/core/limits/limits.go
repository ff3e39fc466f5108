// Package limits decides which address pools, addresses and host names the apps under a prefix may ask for.
package limits

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/addresses"
)

// anything stands for every pool, address or host.
const anything = "*"

var (
	prefixForm = regexp.MustCompile(`^(/|(/[a-z0-9]([a-z0-9.-]*[a-z0-9])?)+/?)$`)
	hostForm   = regexp.MustCompile(`^(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*)$`)
)

// Limit is all that the apps under one prefix may have. A nil Limit allows everything.
type Limit struct {
	Prefix     string
	pools      []string
	hosts      []string
	ranges     []addresses.Range
	anyAddress bool
	// sharedPorts are those on which HAProxy tells services apart by host.
	sharedPorts []int32
}

// Limits has one Limit for each prefix, the longest first.
type Limits []*Limit

// Parse reads items of the forms PREFIX=pool:NAME, PREFIX=address:RANGE, PREFIX=host:NAME and PREFIX=none.
// sharedPorts are HAProxy's.
func Parse(items []string, sharedPorts ...int32) (Limits, error) {
	var limits Limits
	for _, item := range items {
		prefix, grant, _ := strings.Cut(item, "=")
		if !prefixForm.MatchString(prefix) {
			return nil, fmt.Errorf("%.200q: begin with the path of some apps in lower case, as in /shop=pool:public", item)
		}
		prefix = "/" + strings.Trim(prefix, "/")
		i := slices.IndexFunc(limits, func(l *Limit) bool { return l.Prefix == prefix })
		if i < 0 {
			i = len(limits)
			limits = append(limits, &Limit{Prefix: prefix, sharedPorts: sharedPorts})
		}
		if err := limits[i].add(grant); err != nil {
			return nil, fmt.Errorf("%.200q: %w", item, err)
		}
	}
	slices.SortStableFunc(limits, func(a, b *Limit) int { return len(b.Prefix) - len(a.Prefix) })
	return limits, nil
}

func (l *Limit) add(grant string) error {
	switch kind, value, _ := strings.Cut(grant, ":"); {
	case grant == "none":
	case strings.Contains(value, ","):
		return errors.New("give one pool, address or host at a time, and repeat the prefix for each")
	case kind == "pool":
		if value != anything && !addresses.ValidName(value) {
			return errors.New("that is not the name of a pool")
		}
		l.pools = append(l.pools, value)
	case kind == "host":
		host := strings.TrimSuffix(strings.ToLower(value), ".")
		if !hostForm.MatchString(host) {
			return errors.New("that is not a host name, *.DOMAIN or *; leave out any port or path")
		}
		l.hosts = append(l.hosts, host)
	case kind == "address" && value == anything:
		l.anyAddress = true
	case kind == "address":
		r, err := addresses.ParseRange(value)
		if err != nil {
			return err
		}
		l.ranges = append(l.ranges, r)
	default:
		return errors.New("after the = write pool:NAME, address:RANGE, host:NAME or none")
	}
	return nil
}

// CheckPools refuses a limit that names a pool that does not exist, which is most likely a slip.
func (ls Limits) CheckPools(pools addresses.Pools) error {
	for _, l := range ls {
		for _, name := range l.pools {
			if name != anything && pools[name] == nil {
				return fmt.Errorf("%s names the pool %s, but %s", l.Prefix, name, pools.Offer())
			}
		}
	}
	return nil
}

// Of returns the limit with the longest prefix that covers an id, or nil. /shop covers /shop/cart but not /shopping.
func (ls Limits) Of(id string) *Limit {
	for _, l := range ls {
		if strings.HasPrefix(id+"/", strings.TrimSuffix(l.Prefix, "/")+"/") {
			return l
		}
	}
	return nil
}

// Binding is the limits that one app must keep to. The zero value allows everything.
type Binding [2]*Limit

// Check says what the settings have that either limit does not allow.
func (b Binding) Check(s *v1alpha1.Settings) error { return cmp.Or(b[0].Check(s), b[1].Check(s)) }

// Check says what the settings have that the limit does not allow. They may be nil.
func (l *Limit) Check(s *v1alpha1.Settings) error {
	if l == nil || s == nil {
		return nil
	}
	if s.BigIP != nil && s.BigIP.IApp != nil && (!l.anyAddress || !slices.Contains(l.hosts, anything)) {
		return fmt.Errorf("an iApp can take any address and host, which --app-limit does not allow under %s", l.Prefix)
	}
	if pool := s.AddressPool(); pool != "" && !slices.Contains(l.pools, pool) && !slices.Contains(l.pools, anything) {
		return l.refusal("address pool", pool, l.pools)
	}
	if s.Listener != nil && !l.allowsAddress(s.Listener.Address, s.BigIP != nil) {
		var allowed []string
		for _, r := range l.ranges {
			allowed = append(allowed, r.String())
		}
		return l.refusal("address", s.Listener.Address, allowed)
	}
	if l.takesSharedPort(s) && !slices.Contains(l.hosts, anything) {
		return fmt.Errorf("with no host, a service on HAProxy's shared port %d would get every host, "+
			"which --app-limit does not allow under %s",
			s.Listener.Port, l.Prefix)
	}
	for _, route := range s.Routes {
		if !slices.ContainsFunc(l.hosts, func(allowed string) bool { return hostWithin(route.Host, allowed) }) {
			return l.refusal("host", route.Host, l.hosts)
		}
	}
	return nil
}

func (l *Limit) takesSharedPort(s *v1alpha1.Settings) bool {
	if s.HAProxy == nil || s.Listener == nil || len(s.Routes) > 0 || !slices.Contains(l.sharedPorts, s.Listener.Port) {
		return false
	}
	address, err := addresses.Parse(s.Listener.Address)
	return err != nil || address.IP.IsUnspecified()
}

func (l *Limit) allowsAddress(text string, onBigIP bool) bool {
	if text == "" || l.anyAddress {
		return true
	}
	address, err := addresses.Parse(text)
	if err != nil {
		return false
	}
	// On HAProxy the wildcard is what a service with no address gets anyway.
	if address.IP.IsUnspecified() && !onBigIP {
		return true
	}
	return slices.ContainsFunc(l.ranges, func(r addresses.Range) bool { return r.Covers(address.IP) && r.Domain == address.Domain })
}

// hostWithin reports whether allowed matches every name that host does. Either may be a wildcard.
func hostWithin(host, allowed string) bool {
	host = strings.TrimSuffix(host, ".")
	if suffix, wildcard := strings.CutPrefix(allowed, anything); wildcard {
		return strings.HasSuffix(host, suffix)
	}
	return host == allowed
}

func (l *Limit) refusal(kind, value string, allowed []string) error {
	const most = 5
	list := strings.Join(allowed[:min(len(allowed), most)], ", ")
	if len(allowed) == 0 {
		list = "none"
	} else if len(allowed) > most {
		list += " and more"
	}
	return fmt.Errorf("the %s %.260q is outside the --app-limit of %s, which allows %s", kind, value, l.Prefix, list)
}
