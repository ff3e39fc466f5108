package labels

import (
	"math"
	"math/big"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

var (
	labelPartition  = define("F5_PARTITION")
	labelBindAddr   = define("F5_n_BIND_ADDR")
	labelPort       = define("F5_n_PORT")
	labelMode       = define("F5_n_MODE")
	labelBalance    = define("F5_n_BALANCE")
	labelSSLProfile = define("F5_n_SSL_PROFILE")
)

var balanceModes = []v1alpha1.Balance{
	v1alpha1.BalanceRoundRobin, "fastest-app-response", "fastest-node", "least-sessions", "ratio-session",
	"dynamic-ratio-member", "dynamic-ratio-node",
	"least-connections-member", "least-connections-node",
	"observed-member", "observed-node",
	"predictive-member", "predictive-node",
	"ratio-member", "ratio-node",
	"ratio-least-connections-member", "ratio-least-connections-node",
	"weighted-least-connections-member", "weighted-least-connections-node",
}

var (
	routeDomain = regexp.MustCompile(`%[0-9]+$`)
	profileName = regexp.MustCompile(`^(/[^/]+){2,3}$`)
)

const maxAddressLength = 64

// BindAddressLabel is the name of the label that gives a port its address on a BIG-IP.
func BindAddressLabel(portIndex int) string { return labelBindAddr.at(portIndex) }

var f5Family = family{
	prefix:     prefixF5,
	objectName: ObjectName,
	installed:  func(opts Options) bool { return len(opts.Partitions) > 0 },
	asks:       func(app *workload.App, _ int, opts Options) bool { return f5Partition(app, opts) != "" },
	joins: func(app, lead *workload.App, opts Options) bool {
		return f5Partition(app, opts) == f5Partition(lead, opts)
	},
	read: readF5,
}

func f5Partition(app *workload.App, opts Options) string {
	if partition := Partition(app); slices.Contains(opts.Partitions, partition) {
		return partition
	}
	return ""
}

func readF5(r *reader, s *v1alpha1.Settings) {
	s.BigIP = &v1alpha1.BigIPSettings{Partition: f5Partition(r.app, r.opts), IApp: readIApp(r)}
	if len(s.BigIP.Partition) > maxNameLength {
		r.refuse(labelPartition, "is longer than %d characters", maxNameLength)
	}
	r.refusePasted(labelPartition, strings.TrimSpace(r.app.Labels[string(labelPartition)]))
	port := readPort(r, labelPort, s.BigIP.IApp != nil)
	s.Name = r.deviceName(r.stem(), port.String())
	if s.BigIP.IApp != nil {
		reportIAppExtras(r)
		if r.has(labelAddressPool) {
			r.ignore(labelAddressPool, "an iApp takes its address from the template's variables")
		}
		return
	}
	readListener(r, s, int32(port.Int64()))
	readMonitors(r, s)
	readMonitorExtras(r, s)
	readMonitorHost(r, s)
	readMode(r, s)
	readBalance(r, s)
	readRetries(r, labelRetries, s)
	readSSLProfile(r, s)
	readVirtualExtras(r, s)
}

// lookup returns what finds an invalid service on a BIG-IP, from as much of its settings as could be read.
func (r *reader) lookup(s *v1alpha1.Settings) *v1alpha1.Lookup {
	if s == nil || s.BigIP == nil || max(len(s.Name), len(s.BigIP.Partition)) > maxNameLength {
		return nil
	}
	if s.BigIP.IApp != nil && len(s.BigIP.IApp.Template) > maxNameLength {
		return nil
	}
	portInDoubt := slices.ContainsFunc(r.problems, func(p v1alpha1.Problem) bool { return spell(p.Label).meant == labelPort })
	return &v1alpha1.Lookup{Partition: s.BigIP.Partition, Name: s.Name, AnyPort: portInDoubt && len(r.ports) == 1, IApp: s.BigIP.IApp}
}

// readPort returns a big.Int because an iApp's port only goes into its name, and may be any integer.
func readPort(r *reader, l label, iApp bool) *big.Int {
	value, labelled := r.word(l)
	port := big.NewInt(int64(r.ports[r.index].Service))
	if labelled {
		if _, ok := port.SetString(value, 10); !ok {
			r.refuse(l, "is not a whole number")
			return new(big.Int)
		}
	}
	switch {
	case !labelled && port.Sign() == 0 && r.app.IsPod():
		r.complain(l, "is not set, and a pod has no service port to use in its place: set the label", !iApp)
	case !labelled && port.Sign() == 0:
		const unassigned = "is not set and the service port is 0, which Marathon replaces on deployment: set the label or a service port"
		r.complain(l, unassigned, !iApp)
	case iApp || (port.Sign() > 0 && port.Cmp(big.NewInt(math.MaxUint16)) <= 0):
	case labelled:
		r.refuse(l, "is not a port from 1 to 65535")
		return new(big.Int)
	default:
		r.refuse(l, "is not set and the service port %s is not from 1 to 65535", port)
	}
	return port
}

func readListener(r *reader, s *v1alpha1.Settings, port int32) {
	s.Listener = readAddress(r)
	if s.Listener == nil {
		return
	}
	if len(r.opts.SNATPool) > maxNameLength {
		r.fail(v1alpha1.ReasonMisconfigured, "the name of the SNAT pool is longer than %d characters", maxNameLength)
	}
	s.Listener.Port, s.Listener.SNATPool = port, r.opts.SNATPool
}

func checkBindAddress(r *reader, address string) {
	ip, err := netip.ParseAddr(routeDomain.ReplaceAllString(address, ""))
	if err != nil || ip.Zone() != "" || len(address) > maxAddressLength {
		r.refuse(labelBindAddr, "is not an IPv4 or IPv6 address, with an optional %%ID route domain")
	}
	r.refuseWildcard(labelBindAddr, address)
}

// refuseWildcard stops an app from taking a port on every address that has no virtual server of its own.
func (r *reader) refuseWildcard(l label, address string) {
	address = routeDomain.ReplaceAllString(strings.TrimSpace(address), "")
	ip, _ := netip.ParseAddr(address)
	if !r.opts.AllowWildcard && (ip.Unmap().IsUnspecified() || address == "any" || address == "any6") {
		r.refuse(l, "is a wildcard, which takes the port on all addresses; it needs pacer's --allow-wildcard-address, or declared settings")
	}
}

func readMode(r *reader, s *v1alpha1.Settings) {
	value, ok := r.word(labelMode)
	if !ok {
		s.Mode = defaultMode(r)
		if len(httpLabels(r)) > 0 {
			s.Mode = v1alpha1.ModeHTTP
		}
		if r.ports[r.index].UDP {
			s.Mode = v1alpha1.ModeUDP
		}
		return
	}
	s.Mode = v1alpha1.Mode(strings.ToLower(value))
	if s.Mode != v1alpha1.ModeTCP && s.Mode != v1alpha1.ModeHTTP && s.Mode != v1alpha1.ModeUDP {
		r.refuse(labelMode, "is not tcp, http or udp")
	}
}

func readBalance(r *reader, s *v1alpha1.Settings) {
	s.Balance = v1alpha1.BalanceRoundRobin
	if value, ok := r.word(labelBalance); ok {
		s.Balance = v1alpha1.Balance(strings.ToLower(value))
	}
	if !slices.Contains(balanceModes, s.Balance) {
		r.refuse(labelBalance, "is not a BIG-IP balance mode, such as round-robin or least-connections-member")
	}
}

func readSSLProfile(r *reader, s *v1alpha1.Settings) {
	value, _ := r.word(labelSSLProfile)
	path := "/" + strings.TrimPrefix(value, "/")
	switch {
	case value == "":
	case !profileName.MatchString(path) || len(path) > maxNameLength:
		r.refuse(labelSSLProfile, "is not PARTITION/NAME, such as Common/clientssl")
	case s.Listener != nil:
		s.Listener.TLS = &v1alpha1.TLS{Profile: v1alpha1.Path(path)}
	}
}
