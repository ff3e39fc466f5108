package bigip

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// desired is a service's settings in the device's terms. Render and the planner both start from it.
type desired struct {
	partition, name string
	iapp            *v1alpha1.IApp

	mode     string
	monitors []desiredMonitor
	// monitorPaths are those of monitors and of the existing ones that the settings name.
	monitorPaths []string
	// keepRule says that the pool keeps the monitors it has.
	keepRule bool
	// retries is the pool's reselectTries, and retriesNamed says that it is from the settings, not the default.
	retries      int64
	retriesNamed bool
	virtual      *desiredVirtual

	warnings []string
	// unusable stops every write for these settings; unsafe stops only those of the listener.
	unusable, unsafe *balancer.Refusal
}

type desiredVirtual struct {
	address  string
	port     uint16
	protocol string
	// source is the zero value when everyone is admitted.
	source   netip.Prefix
	snat     icontrol.SNAT
	profiles []icontrol.Reference
	// roles has those of the profiles whose setting tells what they are.
	roles   map[string]role
	rules   []string
	persist string
	limit   int64
}

func (d *desired) path() string    { return fullPath(d.partition, d.name) }
func (d *desired) poolKey() key    { return key{icontrol.Pools, d.path()} }
func (d *desired) virtualKey() key { return key{icontrol.Virtuals, d.path()} }

func iappKey(partition, name string) key {
	return key{icontrol.IApps, fullPath(partition, name+".app/"+name)}
}

// keys lists the objects that the settings call for, pool first. A nil desired calls for none.
func (d *desired) keys() []key {
	switch {
	case d == nil:
		return nil
	case d.iapp != nil:
		return []key{iappKey(d.partition, d.name)}
	}
	keys := []key{d.poolKey()}
	for _, monitor := range d.monitors {
		keys = append(keys, monitor.key)
	}
	if d.virtual != nil {
		keys = append(keys, d.virtualKey())
	}
	return keys
}

// desiredFrom translates settings, or returns nil if they name no BIG-IP.
func desiredFrom(s *v1alpha1.Settings, weighted bool) *desired {
	if s == nil || s.BigIP == nil {
		return nil
	}
	d := &desired{partition: s.BigIP.Partition, name: s.Name, iapp: s.BigIP.IApp}
	d.refuseUnguarded(s)
	if d.iapp != nil {
		d.checkIApp(weighted)
		if s.Retries != nil {
			d.warn("an iApp takes its retries from the template's variables")
		}
		return d
	}
	d.balance(s.Balance, weighted)
	d.retry(s)
	for i, monitor := range s.Monitors {
		d.addMonitor(i, monitor, s.MonitorHost(monitor))
	}
	d.monitorPaths = append(d.monitorPaths, texts(s.BigIP.Monitors)...)
	slices.Sort(d.monitorPaths)
	d.monitorPaths = slices.Compact(d.monitorPaths)
	if s.Listener != nil {
		d.listen(s)
	}
	return d
}

func (d *desired) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

// balance picks a mode that honours weights, since round-robin ignores them.
func (d *desired) balance(mode v1alpha1.Balance, weighted bool) {
	d.mode = string(cmp.Or(mode, v1alpha1.BalanceRoundRobin))
	if !weighted {
		return
	}
	switch d.mode {
	case "round-robin":
		d.mode = "ratio-member"
	case "least-connections-member":
		d.mode = "ratio-least-connections-member"
	case "ratio-member", "ratio-session", "ratio-least-connections-member":
	default:
		d.warn("the balance mode %s ignores the weights of member sets", d.mode)
	}
}

func (d *desired) listen(s *v1alpha1.Settings) {
	v := &desiredVirtual{
		address: s.Listener.Address, port: uint16(s.Listener.Port), protocol: "tcp", roles: map[string]role{},
		snat: icontrol.SNAT{Type: "automap"}, rules: texts(s.BigIP.IRules), limit: int64(s.Listener.ConnectionLimit),
	}
	d.virtual = v
	if _, ok := parseIP(v.address, 0); !ok {
		d.unsafe = balancer.Refuse(v1alpha1.ReasonInvalidSpec, "the listener address %q is not an IP address", v.address)
	}
	if s.Listener.SNATPool != "" {
		v.snat = icontrol.SNAT{Type: "snat", Pool: s.Listener.SNATPool}
	}
	switch s.Mode {
	case v1alpha1.ModeUDP:
		v.protocol = "udp"
	case v1alpha1.ModeHTTP:
		v.addProfile(cmp.Or(s.BigIP.HTTPProfile, defaultHTTPProfile), "all", roleHTTP)
		fallthrough
	default:
		v.addProfile(cmp.Or(s.BigIP.TCPProfile, defaultTCPProfile), "all", roleTransport)
	}
	if s.BigIP.HTTPProfile != "" && s.Mode != v1alpha1.ModeHTTP {
		d.warn("bigip.httpProfile is used only in the mode http")
	}
	if s.BigIP.TCPProfile != "" && s.Mode == v1alpha1.ModeUDP {
		d.warn("bigip.tcpProfile is not used in the mode udp")
	}
	if tls := s.Listener.TLS; tls != nil {
		if tls.Profile == "" {
			d.unsafe = balancer.Refuse(v1alpha1.ReasonUnsupported,
				"a BIG-IP needs listener.tls.profile, and will not serve without TLS instead")
		}
		v.addProfile(tls.Profile, "", roleClientTLS)
	}
	v.addProfile(s.BigIP.ServerTLSProfile, "serverside", roleServerTLS)
	for _, profile := range s.BigIP.Profiles {
		v.addProfile(profile, "", "")
	}
	if sticky := s.Stickiness; sticky != nil {
		v.persist = cmp.Or(string(sticky.Profile), "/Common/source_addr")
		if sticky.Profile == "" && sticky.Type == v1alpha1.StickyCookie {
			v.persist = "/Common/cookie"
		}
		if sticky.CookieName != "" || sticky.MaxAgeSeconds != 0 {
			d.warn("a BIG-IP takes the cookie's name and age from the persistence profile %s", v.persist)
		}
	}
	d.allow(s.Listener.AllowedSources)
}

// allow never admits more than was asked for: what it cannot express stops the listener.
func (d *desired) allow(sources []string) {
	if len(sources) == 0 {
		return
	}
	network, err := netip.ParsePrefix(sources[0])
	if err != nil || len(sources) > 1 {
		d.unsafe = balancer.Refuse(v1alpha1.ReasonUnsupported,
			"a BIG-IP virtual server takes one allowed source network, not %s; use an iRule for more", strings.Join(sources, ", "))
	}
	d.virtual.source = network.Masked()
}

func (v *desiredVirtual) addProfile(path v1alpha1.Path, context string, role role) {
	if path != "" && !slices.Contains(paths(v.profiles), string(path)) {
		v.profiles = append(v.profiles, icontrol.ReferenceTo(string(path), context))
		v.roles[string(path)] = role
	}
}

// paths returns the sorted full paths of references, each once.
func paths(refs []icontrol.Reference) []string {
	out := make([]string, len(refs))
	for i, ref := range refs {
		out[i] = ref.Path()
	}
	slices.Sort(out)
	return slices.Compact(out)
}

func texts(list []v1alpha1.Path) []string {
	out := make([]string, len(list))
	for i, path := range list {
		out[i] = string(path)
	}
	return out
}
