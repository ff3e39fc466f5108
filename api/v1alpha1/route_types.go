package v1alpha1

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
)

// PathType is how a route's path is compared with a request's.
// +kubebuilder:validation:Enum=Prefix;Segments
type PathType string

// The ways to compare a path.
const (
	PathPrefix   PathType = "Prefix"
	PathSegments PathType = "Segments"
)

// AnyHost is the host of a route that matches every host.
const AnyHost = "*"

// Route matches requests on a shared listener.
type Route struct {
	// Host is the request's host name, in lower case. *.example.com matches every name that ends in .example.com,
	// and * alone matches all.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^(\*|(\*\.)?[a-z0-9_.-]+)$`
	Host string `json:"host"`

	// HostPort is the port that the request's Host header must name. Absent matches any port, or none.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	HostPort int32 `json:"hostPort,omitempty"`

	// Path is how the request's path begins. Absent matches all.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/[!-~]*$`
	Path string `json:"path,omitempty"`

	// PathType is Prefix, where /cart also matches /cartoon, or Segments, where it matches only /cart and what is
	// below it. Absent means Prefix.
	// +optional
	PathType PathType `json:"pathType,omitempty"`

	// IgnoreCase matches the path in any letter case.
	// +optional
	IgnoreCase bool `json:"ignoreCase,omitempty"`

	// Priority orders the path routes of one host, highest first. Ties go to the longer path.
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// RedirectToHTTPS answers plain HTTP with a redirect to HTTPS.
	// +optional
	RedirectToHTTPS bool `json:"redirectToHTTPS,omitempty"`
}

// Wildcard reports whether the route matches more than one host name.
func (r Route) Wildcard() bool { return strings.HasPrefix(r.Host, AnyHost) }

// Prefix returns what every matching path begins with. A final slash does not count in whole segments.
func (r Route) Prefix() string {
	if r.PathType == PathSegments {
		return strings.TrimRight(r.Path, "/")
	}
	return r.Path
}

// Matches reports whether a request with this Host header and path, without its query, is for the route.
func (r Route) Matches(host, path string) bool { return r.MatchesHost(host) && r.MatchesPath(path) }

// MatchesHost reports whether a Host header is for the route.
func (r Route) MatchesHost(header string) bool {
	host := url.URL{Host: strings.ToLower(header)}
	if r.HostPort != 0 && host.Port() != strconv.Itoa(int(r.HostPort)) {
		return false
	}
	if suffix, wildcard := strings.CutPrefix(r.Host, AnyHost); wildcard {
		return strings.HasSuffix(host.Hostname(), suffix)
	}
	return host.Hostname() == r.Host
}

// MatchesPath reports whether a path is for the route.
func (r Route) MatchesPath(path string) bool {
	prefix := r.Prefix()
	if r.IgnoreCase {
		path, prefix = strings.ToLower(path), strings.ToLower(prefix)
	}
	rest, found := strings.CutPrefix(path, prefix)
	if r.PathType == PathSegments {
		return found && (rest == "" || rest[0] == '/')
	}
	return found
}

// String returns the route as HOST[:PORT][/PATH].
func (r Route) String() string {
	if r.HostPort != 0 {
		return r.Host + ":" + strconv.Itoa(int(r.HostPort)) + r.Path
	}
	return r.Host + r.Path
}

// CompareRoutes orders routes as every device tries them: exact hosts, then wildcards from the longest. Within a host,
// paths come before the host alone, by priority and then by length. Of two equals, the narrower is first.
func CompareRoutes(a, b Route) int {
	return cmp.Or(
		compareHosts(a, b),
		trueFirst(a.Prefix() != "", b.Prefix() != ""),
		cmp.Compare(b.Priority, a.Priority),
		cmp.Compare(len(b.Prefix()), len(a.Prefix())),
		trueFirst(a.HostPort != 0, b.HostPort != 0),
		trueFirst(a.PathType == PathSegments, b.PathType == PathSegments),
	)
}

func compareHosts(a, b Route) int {
	if a.Wildcard() && b.Wildcard() {
		return cmp.Or(cmp.Compare(len(b.Host), len(a.Host)), cmp.Compare(a.Host, b.Host))
	}
	return cmp.Or(trueFirst(!a.Wildcard(), !b.Wildcard()), cmp.Compare(a.Host, b.Host))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
