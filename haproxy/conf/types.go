// Package conf writes HAProxy's configuration file. The file also holds, in comments, the
// record of what was applied, so that one atomic write keeps the two in step.
package conf

import (
	"hash/fnv"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// The JSON names in this file are a stored format: later releases must go on reading them.

// File is everything that a configuration is written from.
type File struct {
	Frame
	// Owner is the installation's owner id. A file with none holds no record.
	Owner string
	// Withheld gives, by proxy name, the reason why a listener is left unbound.
	Withheld map[string]string
	Services []*Service
	// Trial is for a file that HAProxy only checks, and whose cookie maps need not exist.
	Trial bool
}

// Frame is the part of a configuration that comes from pacer's own settings.
type Frame struct {
	// Template holds the global and defaults sections.
	Template string
	// Heads add to the shared ports, by proxy name.
	Heads map[string]Head
	// Dir holds the server state file and the copies of certificates. Empty means that neither is used.
	Dir string
	// BindAddress is for listeners that name none.
	BindAddress netip.Addr
	// HTTP, HTTPS and Stats are off when zero.
	HTTP, HTTPS, Stats netip.AddrPort
	Control            Control
	// AppID is the port that routes by the header X-Marathon-App-Id. It is off when zero.
	AppID netip.AddrPort
	// OrderByWeight tries routes as marathon-lb does: by weight, then by app id and port. Otherwise the closest match wins.
	OrderByWeight bool
	// CertificatesByHost gives each host on the shared HTTPS port the certificate and the TLS options of its service.
	CertificatesByHost bool
	// Certificates are for the shared HTTPS port, and CertificateDigest changes when their content does.
	Certificates      []string
	CertificateDigest string
	// CertificateNames lists the files behind Certificates. It is empty until they have been read.
	CertificateNames []NamedCertificate
	// MovedCertificates gives the real files of some paths that services may name.
	MovedCertificates map[string]string
}

// Service is one applied service. It is never changed once made.
type Service struct {
	Name   string `json:"service"`
	Origin string `json:"origin"`
	Group  string `json:"group,omitempty"`
	Proxy  *Proxy `json:"proxy"`
	// CertificateCopy names the copy of the listener's certificate that HAProxy loads.
	CertificateCopy string `json:"certificateCopy,omitempty"`
	// CopiesDir is Frame.Dir, for the commands that name a copy.
	CopiesDir string `json:"-"`
	// Disabled says that a person has turned the service off. It keeps its port and routes, so that nobody else gets its clients.
	Disabled bool `json:"disabled,omitempty"`
	// Closed says that the service asks for a guard that Proxy lacks, and so serves nobody.
	Closed bool `json:"closed,omitempty"`
	// Locks are other services' routes whose password is not in force. This service's paths within them serve nobody.
	Locks []Lock `json:"locks,omitempty"`
	// Members are sorted by address.
	Members []Member `json:"members,omitempty"`
	// Away are the latest members to leave while a person had them turned off.
	Away []Member `json:"away,omitempty"`
}

// Lock is a route whose password is not in force.
type Lock struct {
	Route
	// By names the service that asks for the password.
	By string `json:"by"`
}

// Proxy is all of a service that only a reload can change.
type Proxy struct {
	Name      string         `json:"name"`
	HTTP      bool           `json:"http,omitempty"`
	Port      uint16         `json:"port,omitempty"`
	Address   netip.Addr     `json:"address,omitzero"`
	TLS       string         `json:"certificate,omitempty"`
	Sources   []netip.Prefix `json:"sources,omitempty"`
	Limit     int32          `json:"connectionLimit,omitempty"`
	Routes    []Route        `json:"routes,omitempty"`
	Algorithm string         `json:"algorithm"`
	Retries   *int32         `json:"retries,omitempty"`
	Cookie    Cookie         `json:"cookie,omitzero"`
	Check     Check          `json:"check,omitzero"`

	Auth    v1alpha1.BasicAuth   `json:"auth,omitzero"`
	Options v1alpha1.BindOptions `json:"bindOptions,omitzero"`
	// TLSByHost says that the shared HTTPS port uses TLS and Options for the routes' hosts.
	TLSByHost bool     `json:"tlsByHost,omitempty"`
	Rewrites  Rewrites `json:"rewrites,omitzero"`

	// Tuning lacks the options that Sources and Check hold.
	Tuning v1alpha1.HAProxyOptions `json:"options,omitzero"`
}

// Cookie is a sticky cookie. The zero value is none.
type Cookie struct {
	Name   string `json:"name"`
	MaxAge int32  `json:"maxAge,omitempty"`
}

// Check is a health check, with times in seconds. The zero value is none.
type Check struct {
	// Path is empty for a check that only connects.
	Path string `json:"path,omitempty"`
	// Method is empty for GET. Headers holds a line for each header besides Host. Statuses win over Status.
	Method   string `json:"method,omitempty"`
	Headers  string `json:"headers,omitempty"`
	Statuses string `json:"statuses,omitempty"`
	// Proxy is the version of the PROXY protocol that the check begins with, if any.
	Proxy v1alpha1.ProxyProtocol `json:"proxy,omitempty"`
	// Host is empty for a request in HTTP/1.0.
	Host     string `json:"host,omitempty"`
	TLS      bool   `json:"tls,omitempty"`
	Port     int32  `json:"port,omitempty"`
	Status   int32  `json:"status,omitempty"`
	Interval int32  `json:"interval"`
	Timeout  int32  `json:"timeout,omitempty"`
	Rise     int32  `json:"rise"`
	Fall     int32  `json:"fall"`
	// NthPort is not 0 if each member has a CheckPort. It says which of the app's ports that is, counting from 1.
	NthPort int32 `json:"nthPort,omitempty"`
}

// Passes reports whether an HTTP status passes the check.
func (c Check) Passes(status int) bool {
	if c.Statuses != "" {
		return v1alpha1.HAProxyCheck{Statuses: c.Statuses}.Passes(status)
	}
	if c.Status != 0 {
		return status == int(c.Status)
	}
	return status >= 200 && status < 400
}

// The proxies that belong to no service. No service's name can hold a colon.
const (
	SharedHTTP  = "pacer:http"
	SharedHTTPS = "pacer:https"
	Stats       = "pacer:stats"
	AppID       = "pacer:app-id"
	redirect    = "pacer:redirect"
	locked      = "pacer:locked"
	loginPrefix = "pacer:login:"
)

// Bind is an address that a proxy listens on.
type Bind struct {
	Proxy   string
	Address netip.AddrPort
}

// Overlap reports whether two listeners would compete for connections.
func Overlap(a, b netip.AddrPort) bool {
	covers := func(wide, other netip.Addr) bool { return wide.IsUnspecified() && (wide.Is6() || other.Is4()) }
	return a.Port() == b.Port() && (a.Addr() == b.Addr() || covers(a.Addr(), b.Addr()) || covers(b.Addr(), a.Addr()))
}

// Binds lists where a proxy is served: its own listener, then the shared ports.
func (f Frame) Binds(p *Proxy) []Bind {
	var binds []Bind
	if p.Port != 0 {
		binds = append(binds, Bind{p.Name, f.listener(p)})
	}
	if len(p.Routes) > 0 && f.HTTP.IsValid() {
		binds = append(binds, Bind{SharedHTTP, f.HTTP})
	}
	if len(p.Routes) > 0 && f.HTTPS.IsValid() {
		binds = append(binds, Bind{SharedHTTPS, f.HTTPS})
	}
	return binds
}

func (f Frame) listener(p *Proxy) netip.AddrPort {
	if p.Address.IsValid() {
		return netip.AddrPortFrom(p.Address, p.Port)
	}
	return netip.AddrPortFrom(f.BindAddress, p.Port)
}

// Member finds the member at an address.
func (s *Service) Member(address netip.AddrPort) (Member, bool) {
	i, found := slices.BinarySearchFunc(s.Members, address, func(m Member, at netip.AddrPort) int { return m.Address.Compare(at) })
	if !found {
		return Member{}, false
	}
	return s.Members[i], true
}

var inServerName = strings.NewReplacer(".", "_", ":", "_")

// ServerName is the name of a member that has no host. The driver finds every server by it.
func ServerName(address netip.AddrPort) string {
	return inServerName.Replace(address.Addr().String()) + "_" + strconv.Itoa(int(address.Port()))
}

// Checked reports whether the proxy has a health check.
func (p *Proxy) Checked() bool { return p.Check != Check{} }

// Hashed reports whether the algorithm picks a server by a hash of the request.
func (p *Proxy) Hashed() bool {
	return !slices.ContainsFunc([]string{"roundrobin", "leastconn", "first", "random"}, func(name string) bool {
		return strings.HasPrefix(p.Algorithm, name)
	})
}

// ServerID derives an id from the address. A consistent hash places servers by id, and ids given in
// order would move clients at each reload. HAProxy uses only the low 20 bits.
func ServerID(address netip.AddrPort) int {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(address.String()))
	return int(hash.Sum32()%(1<<20)) + 1
}
