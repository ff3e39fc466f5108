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
	labelVLANs            = define("F5_n_VLANS")
	labelMonitorType      = define("F5_n_MONITOR_TYPE")
	labelMonitors         = define("F5_n_MONITORS")
)

var (
	// guardLabels may be what keeps strangers out or traffic private.
	guardLabels   = []label{labelAllowedSources, labelServerSSLProfile, labelIRules, labelProfiles, labelVLANs, labelPath, labelRedirect}
	virtualLabels = append([]label{
		labelPersistence, labelConnectionLimit, labelTCPProfile, labelHTTPProfile, labelVHost, labelForwardedFor,
	}, guardLabels...)

	objectPath = regexp.MustCompile(`^(/\w[\w.-]*){2,3}$`)
)

const maxPaths = 32

// present returns those of the labels that the port has.
func (r *reader) present(labels ...label) []label {
	return slices.DeleteFunc(slices.Clone(labels), func(l label) bool { return !r.has(l) })
}

func (r *reader) has(l label) bool {
	_, ok := r.app.Labels[r.name(l)]
	return ok
}

func (r *reader) guardLabels() []label {
	return slices.DeleteFunc(r.present(guardLabels...), r.switchedOff)
}

func reportIAppExtras(r *reader) {
	for _, l := range r.present(append([]label{labelMonitorType, labelMonitorHost, labelMonitors, labelRetries}, virtualLabels...)...) {
		if slices.Contains(r.guardLabels(), l) {
			r.refuse(l, "cannot be applied to an iApp, which is not served without it; use the template's variables")
		} else {
			r.ignore(l, "an iApp takes its settings from the template's variables")
		}
	}
}

func readVirtualExtras(r *reader, s *v1alpha1.Settings) {
	if s.Listener == nil {
		for _, l := range r.present(virtualLabels...) {
			r.ignore(l, "there is no virtual server without "+r.name(labelBindAddr))
		}
		return
	}
	s.BigIP.IRules = r.paths(labelIRules)
	s.BigIP.Profiles = r.paths(labelProfiles)
	s.BigIP.ServerTLSProfile = r.path(labelServerSSLProfile)
	s.BigIP.TCPProfile = r.path(labelTCPProfile)
	if s.BigIP.TCPProfile != "" && s.Mode == v1alpha1.ModeUDP {
		r.refuse(labelTCPProfile, "cannot be used in the mode udp")
	}
	s.BigIP.HTTPProfile = r.path(labelHTTPProfile)
	if s.BigIP.HTTPProfile != "" && s.Mode != v1alpha1.ModeHTTP {
		r.refuse(labelHTTPProfile, "needs %s=http", r.name(labelMode))
	}
	readPersistence(r, s)
	readAllowedSources(r, s.Listener)
	s.Listener.VLANs = slices.Sorted(slices.Values(r.paths(labelVLANs)))
	readF5Routes(r, s)
	if value, ok := r.word(labelConnectionLimit); ok {
		limit, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			r.refuse(labelConnectionLimit, "is not a whole number from 0 to 2147483647")
		}
		s.Listener.ConnectionLimit = int32(limit)
	}
}

func readPersistence(r *reader, s *v1alpha1.Settings) {
	value, ok := r.word(labelPersistence)
	switch word := strings.ToLower(value); {
	case !ok || word == "none":
	case word == "cookie" && s.Mode != v1alpha1.ModeHTTP:
		r.refuse(labelPersistence, "needs %s=http", r.name(labelMode))
	case word == "cookie":
		s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie}
	case word == "source-address":
		s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickySourceAddress}
	case strings.Contains(value, "/"):
		// The profile decides how clients are recognised. This type is the one that every mode allows.
		s.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickySourceAddress, Profile: r.path(labelPersistence)}
	default:
		r.refuse(labelPersistence, "is not cookie, source-address, none or a profile as /PARTITION/NAME")
	}
}

func readAllowedSources(r *reader, listener *v1alpha1.Listener) {
	if value, ok := r.word(labelAllowedSources); ok && value == "" {
		r.refuse(labelAllowedSources, "names no network; remove the label to admit everyone")
	}
	listener.AllowedSources = r.networks(labelAllowedSources)
	address, err := netip.ParseAddr(routeDomain.ReplaceAllString(listener.Address, ""))
	for _, source := range listener.AllowedSources {
		if err == nil && address.Unmap().Is6() != strings.Contains(source, ":") {
			r.refuse(labelAllowedSources, "has %s, which is not of the same IP version as %s", source, r.name(labelBindAddr))
			return
		}
	}
}

func readMonitorExtras(r *reader, s *v1alpha1.Settings) {
	s.BigIP.Monitors = r.paths(labelMonitors)
	value, ok := r.word(labelMonitorType)
	switch word := strings.ToLower(value); {
	case !ok:
	case word == "none":
		s.Monitors = nil
	case word != "https":
		r.refuse(labelMonitorType, "is not https or none")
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
	var paths []v1alpha1.Path
	for _, text := range r.list(l) {
		path := v1alpha1.Path("/" + strings.TrimPrefix(text, "/"))
		switch {
		case len(path) > maxNameLength || !objectPath.MatchString(string(path)):
			r.refuse(l, "has %s, which is not /PARTITION/NAME", quote(text))
			return nil
		case slices.Contains(paths, path):
		case len(paths) == maxPaths:
			r.refuse(l, "names more than %d objects", maxPaths)
			return nil
		default:
			paths = append(paths, path)
		}
	}
	// An empty value is most often a variable that a deployment script did not fill in.
	if r.has(l) && len(paths) == 0 {
		r.refuse(l, "names nothing; give /PARTITION/NAME, or remove the label")
	}
	return paths
}

func (r *reader) path(l label) v1alpha1.Path {
	paths := r.paths(l)
	if len(paths) > 1 {
		r.refuse(l, "may name only one profile")
	}
	if len(paths) != 1 {
		return ""
	}
	return paths[0]
}
