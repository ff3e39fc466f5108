package labels

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// F5's controller had none of these, so a bad value always makes the service invalid.
var (
	labelPersistence      = define("F5_n_PERSISTENCE")
	labelIRules           = define("F5_n_IRULES")
	labelProfiles         = define("F5_n_PROFILES")
	labelTCPProfile       = define("F5_n_TCP_PROFILE")
	labelHTTPProfile      = define("F5_n_HTTP_PROFILE")
	labelServerSSLProfile = define("F5_n_SERVER_SSL_PROFILE")
	labelConnectionLimit  = define("F5_n_CONNECTION_LIMIT")
	labelAllowedSources   = define("F5_n_ALLOWED_SOURCES")
	labelMonitorType      = define("F5_n_MONITOR_TYPE")
	labelMonitors         = define("F5_n_MONITORS")
)

var (
	// guardLabels may be what keeps strangers out or traffic private.
	guardLabels   = []label{labelAllowedSources, labelServerSSLProfile, labelIRules, labelProfiles}
	virtualLabels = append([]label{labelPersistence, labelConnectionLimit, labelTCPProfile, labelHTTPProfile}, guardLabels...)

	objectPath = regexp.MustCompile(`^(/\w[\w.-]*){2,3}$`)
)

const maxPaths = 32

// set returns the names of those labels that the port has.
func (r *reader) set(labels ...label) []string {
	var names []string
	for _, l := range labels {
		if _, ok := r.app.Labels[r.name(l)]; ok {
			names = append(names, r.name(l))
		}
	}
	return names
}

func reportIAppExtras(r *reader) {
	guards := r.set(guardLabels...)
	for _, name := range r.set(append([]label{labelMonitorType, labelMonitorHost, labelMonitors}, virtualLabels...)...) {
		if slices.Contains(guards, name) {
			r.refuse(name, "cannot be applied to an iApp, which is not served without it; use the template's variables")
		} else {
			r.ignore(name, "an iApp takes its settings from the template's variables")
		}
	}
}

func readVirtualExtras(r *reader, s *v1alpha1.Settings) {
	if s.Listener == nil {
		for _, name := range r.set(virtualLabels...) {
			r.ignore(name, "there is no virtual server without "+r.name(labelBindAddr))
		}
		return
	}
	s.BigIP.IRules = r.paths(labelIRules)
	s.BigIP.Profiles = r.paths(labelProfiles)
	s.BigIP.ServerTLSProfile = r.path(labelServerSSLProfile)
	if s.BigIP.TCPProfile = r.path(labelTCPProfile); s.BigIP.TCPProfile != "" && s.Mode == v1alpha1.ModeUDP {
		r.refuse(r.name(labelTCPProfile), "cannot be used in the mode udp")
	}
	if s.BigIP.HTTPProfile = r.path(labelHTTPProfile); s.BigIP.HTTPProfile != "" && s.Mode != v1alpha1.ModeHTTP {
		r.refuse(r.name(labelHTTPProfile), "needs %s=http", r.name(labelMode))
	}
	readPersistence(r, s)
	readAllowedSource(r, s.Listener)
	if value, ok := r.word(r.name(labelConnectionLimit)); ok {
		limit, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			r.refuse(r.name(labelConnectionLimit), "is not a whole number from 0 to 2147483647")
		}
		s.Listener.ConnectionLimit = int32(limit)
	}
}

func readPersistence(r *reader, s *v1alpha1.Settings) {
	name := r.name(labelPersistence)
	value, ok := r.word(name)
	switch word := strings.ToLower(value); {
	case !ok || word == "none":
	case word == "cookie" && s.Mode != v1alpha1.ModeHTTP:
		r.refuse(name, "needs %s=http", r.name(labelMode))
	case word == "cookie":
		s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie}
	case word == "source-address":
		s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickySourceAddress}
	case strings.Contains(value, "/"):
		// The profile decides how clients are recognised. This type is the one that every mode allows.
		s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickySourceAddress, Profile: r.path(labelPersistence)}
	default:
		r.refuse(name, "is not cookie, source-address, none or a profile as /PARTITION/NAME")
	}
}

func readAllowedSource(r *reader, listener *v1alpha1.Listener) {
	name := r.name(labelAllowedSources)
	value, ok := r.word(name)
	listener.AllowedSources = r.networks(labelAllowedSources)
	switch sources := listener.AllowedSources; {
	case ok && value == "":
		r.refuse(name, "names no network; remove the label to admit everyone")
	case len(sources) > 1:
		r.refuse(name, "names %d networks, but a virtual server takes one; use an iRule for more", len(sources))
	case len(sources) == 1:
		address, err := netip.ParseAddr(routeDomain.ReplaceAllString(listener.Address, ""))
		if err == nil && address.Unmap().Is6() != strings.Contains(sources[0], ":") {
			r.refuse(name, "is not of the same IP version as %s", r.name(labelBindAddr))
		}
	}
}

func readMonitorExtras(r *reader, s *v1alpha1.Settings) {
	s.BigIP.Monitors = r.paths(labelMonitors)
	name := r.name(labelMonitorType)
	value, ok := r.word(name)
	switch word := strings.ToLower(value); {
	case !ok:
	case word == "none":
		s.Monitors = nil
	case word != "https":
		r.refuse(name, "is not https or none")
	case len(s.Monitors) == 0:
		s.Monitors = []v1alpha1.Monitor{{Type: v1alpha1.MonitorHTTPS, Path: "/", IntervalSeconds: 5, TimeoutSeconds: 5}}
	default:
		for i := range s.Monitors {
			s.Monitors[i].Type = v1alpha1.MonitorHTTPS
		}
	}
}

// paths reads a list of objects that exist on the device, in order and each once.
func (r *reader) paths(l label) []v1alpha1.Path {
	name := r.name(l)
	var paths []v1alpha1.Path
	for _, text := range r.list(name) {
		path := v1alpha1.Path("/" + strings.TrimPrefix(text, "/"))
		switch {
		case len(path) > maxNameLength || !objectPath.MatchString(string(path)):
			r.refuse(name, "has %s, which is not /PARTITION/NAME", quote(text))
			return nil
		case slices.Contains(paths, path):
		case len(paths) == maxPaths:
			r.refuse(name, "names more than %d objects", maxPaths)
			return nil
		default:
			paths = append(paths, path)
		}
	}
	// An empty value is most often a variable that a deployment script did not fill in.
	if _, ok := r.app.Labels[name]; ok && len(paths) == 0 {
		r.refuse(name, "names nothing; give /PARTITION/NAME, or remove the label")
	}
	return paths
}

func (r *reader) path(l label) v1alpha1.Path {
	paths := r.paths(l)
	if len(paths) > 1 {
		r.refuse(r.name(l), "may name only one profile")
	}
	if len(paths) != 1 {
		return ""
	}
	return paths[0]
}
