package bigip

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
)

// networkInfix comes before the network in the name of each virtual server but a service's first.
const networkInfix = "_from_"

type desiredVirtual struct {
	// suffix follows the service's name in that of the virtual server.
	suffix   string
	address  string
	port     uint16
	protocol string
	// sources are the service's networks, sorted. source is this virtual server's, or the zero value if it admits everyone.
	sources  []netip.Prefix
	source   netip.Prefix
	vlans    []string
	snat     icontrol.SNAT
	profiles []icontrol.Reference
	// roles has those of the profiles whose setting tells what they are.
	roles map[string]role
	// children are those of the profiles that pacer makes.
	children []child
	rules    []string
	persist  string
	limit    int64
	// policy is set on a shared listener, which has no pool.
	policy string
}

// newVirtual leaves out the address, and the client SSL profile.
func newVirtual(partition string, mode v1alpha1.Mode, terms routing.Terms) *desiredVirtual {
	v := &desiredVirtual{
		protocol: "tcp", roles: map[string]role{}, snat: icontrol.SNAT{Type: "automap"},
		vlans: terms.VLANs, rules: terms.IRules, persist: terms.Persistence, limit: terms.Limit,
	}
	if terms.SNATPool != "" {
		v.snat = icontrol.SNAT{Type: "snat", Pool: terms.SNATPool}
	}
	switch http := cmp.Or(terms.HTTPProfile, defaultHTTPProfile); {
	case mode != v1alpha1.ModeHTTP:
	case terms.ForwardedFor:
		v.addChild(forwardingChild(partition, http), "all", roleHTTP)
	default:
		v.addProfile(http, "all", roleHTTP)
	}
	if mode == v1alpha1.ModeUDP {
		v.protocol = "udp"
	} else {
		v.addProfile(cmp.Or(terms.TCPProfile, defaultTCPProfile), "all", roleTransport)
	}
	v.addProfile(terms.ServerTLS, "serverside", roleServerTLS)
	for _, profile := range terms.Profiles {
		v.addProfile(profile, "", "")
	}
	return v
}

func (d *desired) listen(s *v1alpha1.Settings) {
	terms := termsOf(s)
	v := newVirtual(d.partition, s.Mode, terms)
	v.address, v.port = s.Listener.Address, uint16(s.Listener.Port)
	v.addProfile(terms.Certificate, "", roleClientTLS)
	d.virtual = v
	at, ok := parseIP(v.address, 0)
	if !ok {
		d.stopListener(v1alpha1.ReasonInvalidSpec, "the listener address %q is not an IP address", v.address)
	}
	if s.Listener.TLS != nil && terms.Certificate == "" {
		d.stopListener(v1alpha1.ReasonUnsupported, "a BIG-IP needs listener.tls.profile, and will not serve without TLS instead")
	}
	if terms.ForwardedFor && s.Mode != v1alpha1.ModeHTTP {
		d.stopListener(v1alpha1.ReasonInvalidSpec, "X-Forwarded-For needs the mode http")
	}
	if s.BigIP.HTTPProfile != "" && s.Mode != v1alpha1.ModeHTTP {
		d.warn("bigip.httpProfile is used only in the mode http")
	}
	if s.BigIP.TCPProfile != "" && s.Mode == v1alpha1.ModeUDP {
		d.warn("bigip.tcpProfile is not used in the mode udp")
	}
	if sticky := s.Stickiness; sticky != nil && (sticky.CookieName != "" || sticky.MaxAgeSeconds != 0) {
		d.warn("a BIG-IP takes the cookie's name and age from the persistence profile %s", v.persist)
	}
	d.allow(s.Listener.AllowedSources, at.addr)
	if len(s.Routes) > 0 {
		d.route(s)
	} else {
		d.listenOnItsOwn()
	}
}

func persistenceOf(sticky *v1alpha1.Stickiness) string {
	switch {
	case sticky == nil:
		return ""
	case sticky.Type == v1alpha1.StickyCookie:
		return cmp.Or(string(sticky.Profile), "/Common/cookie")
	}
	return cmp.Or(string(sticky.Profile), "/Common/source_addr")
}

// allow never admits more than was asked for. It leaves out networks within others, and those of the other IP version.
func (d *desired) allow(sources []string, address netip.Addr) {
	var networks []netip.Prefix
	for _, source := range sources {
		network, err := netip.ParsePrefix(source)
		if err != nil {
			d.stopListener(v1alpha1.ReasonInvalidSpec, "the allowed source %q is not a network", source)
		} else if network.Addr().Is4() == address.Is4() {
			networks = append(networks, network.Masked())
		}
	}
	if len(networks) == 0 && len(sources) > 0 {
		d.stopListener(v1alpha1.ReasonInvalidSpec, "no client in %s can reach %s, which has the other IP version", list(sources), address)
	}
	v := d.virtual
	slices.SortFunc(networks, func(a, b netip.Prefix) int { return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits()) })
	for _, network := range networks {
		if len(v.sources) == 0 || !v.sources[len(v.sources)-1].Overlaps(network) {
			v.sources = append(v.sources, network)
		}
	}
	slices.SortFunc(v.sources, netip.Prefix.Compare)
}

// listenOnItsOwn gives each network a virtual server, as one has only one source.
func (d *desired) listenOnItsOwn() {
	v := d.virtual
	d.own = []*desired{d}
	if len(v.sources) == 0 {
		return
	}
	v.source = v.sources[0]
	for _, network := range v.sources[1:] {
		other := *v
		other.source = network
		other.suffix = networkInfix + strings.NewReplacer(":", "-", "/", "_").Replace(network.String())
		d.own = append(d.own, &desired{partition: d.partition, name: d.name, virtual: &other})
	}
	d.divideLimit()
}

// divideLimit keeps the service within its connection limit, since each virtual server counts only its own connections.
func (d *desired) divideLimit() {
	limit, networks := d.virtual.limit, int64(len(d.own))
	if limit == 0 || networks == 1 {
		return
	}
	if limit < networks { // A share of 0 would be no limit.
		d.stopListener(v1alpha1.ReasonUnsupported, "a BIG-IP divides the connection limit among the allowed networks, "+
			"so it must be at least %d, not %d", networks, limit)
		return
	}
	for i, own := range d.own {
		own.virtual.limit = limit / networks
		if int64(i) < limit%networks {
			own.virtual.limit++
		}
	}
	d.warn("the connection limit of %d is divided evenly among the %d allowed networks", limit, networks)
}

func (v *desiredVirtual) addProfile(path, context string, role role) {
	if _, listed := v.roles[path]; path != "" && !listed {
		v.profiles = append(v.profiles, icontrol.ReferenceTo(path, context))
		v.roles[path] = role
	} else if listed && role != "" {
		v.roles[path] = role
	}
}

func (v *desiredVirtual) addChild(c child, context string, role role) {
	v.children = append(v.children, c)
	v.addProfile(c.path, context, role)
}
