package labels

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

var (
	labelHAGroup     = define("HAPROXY_GROUP")
	labelHAPortGroup = define("HAPROXY_n_GROUP")
	labelHAEnabled   = define("HAPROXY_n_ENABLED")
	labelHAPort      = define("HAPROXY_n_PORT")
	labelHABindAddr  = define("HAPROXY_n_BIND_ADDR")
	labelHAMode      = define("HAPROXY_n_MODE")
	labelHABalance   = define("HAPROXY_n_BALANCE")
	labelHASticky    = define("HAPROXY_n_STICKY")
	labelHACert      = define("HAPROXY_n_SSL_CERT")
	labelHAAllowed   = define("HAPROXY_n_BACKEND_NETWORK_ALLOWED_ACL")
)

var (
	algorithm     = regexp.MustCompile(`^(roundrobin|static-rr|leastconn|first|source|random(\(\d{1,3}\))?|rdp-cookie(\([\w-]+\))?)$`)
	httpAlgorithm = regexp.MustCompile(`^(uri( whole| path-only| (len|depth) \d{1,5})*` +
		`|url_param [\w.-]+( check_post)?|hdr\([\w-]+\)( use_domain_only)?)$`)
	// marathon-lb pasted the value, so what follows a space may be a bind option such as "verify required".
	certificateFile = regexp.MustCompile(`^/[\w.@+=,:~*/-]+$`)
)

// The limits of v1alpha1.Settings.
const (
	maxHAProxyGroups   = 64
	maxFileLength      = 1024
	maxAlgorithmLength = 128
	maxSources         = 256
)

var haproxyFamily = family{
	prefix:     prefixHAProxy,
	objectName: HAProxyObjectName,
	installed:  func(opts Options) bool { return len(opts.HAProxyGroups) > 0 },
	asks:       asksForHAProxy,
	joins: func(app, _ *workload.App, opts Options) bool {
		return hasHAProxyGroup(app) || slices.Contains(opts.HAProxyGroups, "*")
	},
	read: readHAProxy,
}

func hasHAProxyGroup(app *workload.App) bool {
	if _, ok := app.Labels[string(labelHAGroup)]; ok {
		return true
	}
	for name := range app.Labels {
		if meant := spell(name).meant; meant == labelHAGroup || meant == labelHAPortGroup {
			return true
		}
	}
	return false
}

// haproxyGroups returns a port's groups and the label that gave them. As in marathon-lb, spaces count.
func haproxyGroups(app *workload.App, portIndex int) (groups []string, from label) {
	if value, ok := intended(app, labelHAPortGroup, portIndex); ok {
		return splitGroups(value), labelHAPortGroup
	}
	value, _ := intended(app, labelHAGroup, portIndex)
	return splitGroups(value), labelHAGroup
}

func splitGroups(value string) []string {
	return strings.FieldsFunc(withoutPasted(value), func(c rune) bool { return c == ',' })
}

func asksForHAProxy(app *workload.App, portIndex int, opts Options) bool {
	if app.Err != nil && namesServedPortGroup(app, opts) { // Its ports cannot be told apart.
		return true
	}
	groups, from := haproxyGroups(app, portIndex)
	if _, spelt := app.Labels[from.at(portIndex)]; !spelt && !opts.servesGroups(groups) {
		// A misspelt label of the port must not take it out of the app's groups.
		value, _ := intended(app, labelHAGroup, portIndex)
		groups = splitGroups(value)
	}
	// The group * also meets workers and batch jobs, whose lack of a port is no fault.
	if !opts.servesGroups(groups) || (len(groups) == 0 && app.Err == nil && len(app.ServicePorts()) == 0) {
		return false
	}
	if value, ok := app.Labels[labelHAEnabled.at(portIndex)]; ok {
		return isTrue(withoutPasted(value))
	}
	if !opts.HAProxyStrict {
		return true
	}
	_, misspelt := intended(app, labelHAEnabled, portIndex)
	return misspelt
}

// namesServedPortGroup reports whether any one port has a group of its own that pacer serves.
func namesServedPortGroup(app *workload.App, opts Options) bool {
	for name, value := range app.Labels {
		if spell(name).meant == labelHAPortGroup && opts.servesGroups(splitGroups(value)) {
			return true
		}
	}
	return false
}

// isTrue follows marathon-lb, to which 1 is false.
func isTrue(value string) bool {
	return slices.Contains([]string{"true", "t", "yes", "y"}, strings.ToLower(value))
}

// isFalse is true of the values that nobody writes to mean true.
func isFalse(value string) bool {
	return slices.Contains([]string{"", "false", "f", "no", "n", "0", "off"}, strings.ToLower(value))
}

// flag reads a label that is false unless set.
func (r *reader) flag(l label) bool {
	value, _ := r.text(l)
	value = withoutPasted(value)
	if !isTrue(value) && !isFalse(value) {
		r.ignore(l, "only true, t, yes and y mean true")
	}
	return isTrue(value)
}

func readHAProxy(r *reader, s *v1alpha1.Settings) {
	readPlainHAProxy(r, s)
	readTemplates(r, s)
	reportUnsupported(r)
}

func readPlainHAProxy(r *reader, s *v1alpha1.Settings) {
	groups, from := haproxyGroups(r.app, r.index)
	if len(groups) > maxHAProxyGroups || slices.ContainsFunc(groups, func(g string) bool { return len(g) > maxNameLength }) {
		r.refuse(from, "may name %d groups of up to %d characters", maxHAProxyGroups, maxNameLength)
	}
	r.refusePasted(from, r.app.Labels[r.name(from)])
	s.HAProxy = &v1alpha1.HAProxySettings{Groups: slices.Compact(slices.Sorted(slices.Values(groups)))}

	if r.ports[r.index].UDP {
		r.fail(v1alpha1.ReasonUnsupported, "the port's protocol is udp, which HAProxy does not balance; label it %s=false",
			r.name(labelHAEnabled))
	}
	port := readPort(r, labelHAPort, false)
	if hashed := r.hashedPort(); hashed != 0 {
		port.SetInt64(int64(hashed))
	}
	stem := r.stem()
	if group := Group(r.app); group == deploymentGroup(r.app) || !strings.HasPrefix(group, "/") {
		stem = flatten(group)
	}
	s.Name = r.deviceName(stem, port.String())
	s.Listener = &v1alpha1.Listener{Port: int32(port.Int64())}

	httpCheck := readHAProxyCheck(r, s)
	readHAProxyMode(r, s, httpCheck)
	readHAProxyListener(r, s.Listener)
	readRoutes(r, s)
	readBindOptions(r, s)
	readAuth(r, s)
	readRewrites(r, s)
	readAlgorithm(r, s)
	readRetries(r, labelHARetries, s)
	if r.flag(labelHASticky) {
		s.HAProxy.ConnectCheck = len(s.Monitors) == 0
		if s.Mode == v1alpha1.ModeHTTP {
			s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie}
		} else {
			r.ignore(labelHASticky, "a cookie needs the mode http")
		}
	}
}

func readHAProxyMode(r *reader, s *v1alpha1.Settings, httpCheck bool) {
	value, _ := r.word(labelHAMode)
	s.Mode = v1alpha1.Mode(strings.ToLower(value))
	switch {
	case s.Mode == v1alpha1.ModeTCP, s.Mode == v1alpha1.ModeHTTP:
	case s.Mode != "":
		r.refuse(labelHAMode, "is not tcp or http")
	case httpCheck || strings.TrimSpace(r.app.Labels[r.name(labelHAVHost)]) != "":
		s.Mode = v1alpha1.ModeHTTP
	default:
		s.Mode = v1alpha1.ModeTCP
	}
}

func readHAProxyListener(r *reader, listener *v1alpha1.Listener) {
	if address, _ := r.word(labelHABindAddr); address != "" && address != "*" {
		ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(address, "["), "]"))
		if err != nil || ip.Zone() != "" {
			r.refuse(labelHABindAddr, "is not an IPv4 or IPv6 address, or *")
		}
		listener.Address = ip.String()
	}
	if file, _ := r.word(labelHACert); file != "" {
		if len(file) > maxFileLength || !certificateFile.MatchString(file) {
			r.refuse(labelHACert, "is not the absolute path of one PEM file, with no spaces or quotes")
		}
		listener.TLS = &v1alpha1.TLS{CertificateFile: file}
	}
	listener.AllowedSources = r.networks(labelHAAllowed)
}

func readAlgorithm(r *reader, s *v1alpha1.Settings) {
	value, _ := r.word(labelHABalance)
	switch http := httpAlgorithm.MatchString(value); {
	case value == "":
	case len(value) > maxAlgorithmLength || (!http && !algorithm.MatchString(value)):
		r.refuse(labelHABalance, "is not a balance algorithm, such as roundrobin, leastconn, source or hdr(NAME)")
	case http && s.Mode != v1alpha1.ModeHTTP:
		r.refuse(labelHABalance, "needs the mode http")
	}
	s.HAProxy.Algorithm = value
}

// list splits a value at commas and white space.
func (r *reader) list(l label) []string {
	value, _ := r.text(l)
	return strings.Fields(strings.ReplaceAll(value, ",", " "))
}

// networks reads addresses and CIDR networks. One bad entry refuses them all, since an empty list admits everyone.
func (r *reader) networks(l label) []string {
	var networks []string
	for _, text := range r.list(l) {
		network, err := netip.ParsePrefix(text)
		if ip, ipErr := netip.ParseAddr(text); ipErr == nil && ip.Zone() == "" {
			network, err = ip.Prefix(ip.BitLen())
		}
		if err != nil || network.Addr().Is4In6() {
			r.refuse(l, "has %s, which is not an address or a network such as 192.0.2.0/24", quote(text))
			return nil
		}
		networks = append(networks, network.Masked().String())
	}
	if networks == nil && strings.Contains(r.app.Labels[r.name(l)], ",") {
		r.refuse(l, "names no network")
	}
	slices.Sort(networks)
	networks = slices.Compact(networks)
	if len(networks) > maxSources {
		r.refuse(l, "has more than %d networks", maxSources)
	}
	return networks
}
