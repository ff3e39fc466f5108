package routing

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// A virtual server with several client SSL profiles picks one by its server name. It needs exactly one default, and no name
// twice. People's profiles are never changed: where one does not fit, a child of it, which inherits the rest, stands in.

// defaultName is the server name of a child that is only the default. No client asks for it.
const defaultName = "default.invalid"

// Certificate is a client SSL profile as it is, or a child of it.
type Certificate struct {
	Profile    string
	ServerName string
	Default    bool
	// Child says that ServerName and Default are not the profile's own.
	Child bool
}

// Certificates chooses the profiles that give each host its service's certificate.
type Certificates struct {
	// Lookup returns a profile as the device has it.
	Lookup func(path string) (Certificate, bool)
	// ByHand are those that people have added to the virtual server.
	ByHand []Certificate
	// Incumbent is the profile that now answers clients that give no name.
	Incumbent string
	// KeepDefault keeps the incumbent as the default after its service has gone, for a user who may not make a child.
	KeepDefault bool
}

// For returns the profiles to attach besides those that people added. It passes over a profile that does not exist.
func (c Certificates) For(t *Table) []Certificate {
	profiles, byHost := c.wanted(t)
	if len(profiles) == 0 || len(profiles)+len(c.ByHand) == 1 {
		return profiles
	}
	s := selection{byName: map[string]string{}}
	for _, cert := range c.ByHand {
		s.note(cert)
	}
	for _, cert := range profiles {
		if s.fits(cert, byHost) {
			s.add(cert)
		}
	}
	if old, exists := c.Lookup(c.Incumbent); c.KeepDefault && exists && old.Default && s.fits(old, byHost) {
		s.add(old)
	}
	if s.fallback == "" {
		s.add(Certificate{Profile: profiles[0].Profile, ServerName: defaultName, Default: true, Child: true})
	}
	// Wider names come first, as their children may take the narrower ones.
	wider := func(a, b string) int { return v1alpha1.CompareRoutes(v1alpha1.Route{Host: b}, v1alpha1.Route{Host: a}) }
	for _, host := range slices.SortedFunc(maps.Keys(byHost), wider) {
		if host != v1alpha1.AnyHost && s.byName[host] == "" && !s.surelyGives(host, byHost[host]) {
			s.add(Certificate{Profile: byHost[host], ServerName: host, Child: true})
		}
	}
	return s.chosen
}

// wanted returns the entries' profiles, the best default first, and the profile of each host.
func (c Certificates) wanted(t *Table) (profiles []Certificate, byHost map[string]string) {
	byHost = map[string]string{}
	seen := map[string]bool{}
	for _, e := range t.Entries() {
		cert, exists := c.Lookup(e.Terms.Certificate)
		if !exists {
			continue
		}
		byHost[e.Route.Host] = cmp.Or(byHost[e.Route.Host], cert.Profile)
		if !seen[cert.Profile] {
			seen[cert.Profile] = true
			profiles = append(profiles, cert)
		}
	}
	rank := func(cert Certificate) int {
		return slices.Index([]string{c.Incumbent, byHost[v1alpha1.AnyHost]}, cert.Profile)
	}
	slices.SortFunc(profiles, func(a, b Certificate) int { return cmp.Or(rank(b)-rank(a), cmp.Compare(a.Profile, b.Profile)) })
	return profiles, byHost
}

type selection struct {
	chosen []Certificate
	// byName and fallback say whose certificate a name gets, and whose any other does.
	byName   map[string]string
	fallback string
}

func (s *selection) note(cert Certificate) {
	s.byName[cert.ServerName] = cert.Profile
	if cert.Default {
		s.fallback = cert.Profile
	}
}

func (s *selection) add(cert Certificate) {
	s.note(cert)
	s.chosen = append(s.chosen, cert)
}

// fits reports whether a profile can be attached as it is, without taking another's name.
func (s *selection) fits(cert Certificate, byHost map[string]string) bool {
	owner, wanted := byHost[cert.ServerName]
	switch {
	case s.byName[cert.ServerName] != "", wanted && owner != cert.Profile:
		return false
	case cert.Default:
		return s.fallback == "" && cmp.Or(byHost[v1alpha1.AnyHost], cert.Profile) == cert.Profile
	}
	return cert.ServerName != ""
}

// surelyGives reports whether a host with no profile of its own name gets the certificate. Which of two
// wildcards a device prefers is not confirmed, nor whether one covers more than one label.
func (s *selection) surelyGives(host, profile string) bool {
	covered := s.fallback == profile
	for rest, depth := host, 0; strings.Contains(rest, "."); depth++ {
		_, rest, _ = strings.Cut(rest, ".")
		given, ok := s.byName["*."+rest]
		if ok && given != profile {
			return false
		}
		covered = covered || (ok && depth == 0)
	}
	return covered
}
