// Package routing turns the routes of the services that share a listener into one LTM policy, and reads them back from it.
// The policy is also the record of who holds what, so nothing is lost with pacer or its store. The package does no I/O.
package routing

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
)

// Entry is one route of one service. With neither Pool nor Redirect it is closed: it keeps the route's requests
// from other services while its own cannot have them, and holds nothing.
type Entry struct {
	Service string
	// Route never has RedirectToHTTPS set.
	Route v1alpha1.Route
	Pool  string
	// Redirect is the port of the HTTPS listener that requests are sent to.
	Redirect uint16
	// Sources are sorted. With none, everyone is admitted.
	Sources []netip.Prefix
	// Confined turns away a path such as /public/../admin, which a task would take for one that no route leads to.
	Confined bool
	// Off says that a person has disabled the service.
	Off   bool
	Terms Terms

	// edited has the entry's rules if they are not as pacer writes them. They stay so until their own service is applied.
	edited []icontrol.PolicyRule
	// held says that an edited entry was written as an open one.
	held bool
}

// Open reports whether the entry holds its route.
func (e Entry) Open() bool { return e.Pool != "" || e.Redirect != 0 || e.held }

// Edited reports whether someone has changed the entry's rules, so that they may do anything.
func (e Entry) Edited() bool { return e.edited != nil }

// Closed returns the closed entry for the same route.
func (e Entry) Closed() Entry { return Entry{Service: e.Service, Route: e.Route, Off: e.Off} }

// Equal reports whether two entries have the same rules.
func (e Entry) Equal(other Entry) bool {
	return e.Service == other.Service && e.Route == other.Route && e.Pool == other.Pool && e.Redirect == other.Redirect &&
		e.Confined == other.Confined && e.Off == other.Off && e.Edited() == other.Edited() &&
		slices.Equal(e.Sources, other.Sources) && e.Terms.equal(other.Terms)
}

// Outcome says what becomes of the route's requests.
func (e Entry) Outcome() string {
	text := "closed"
	switch {
	case e.Edited():
		text = "changed by hand"
	case e.Pool != "":
		text = "pool " + e.Pool
	case e.Redirect != 0:
		text = fmt.Sprintf("redirect to HTTPS on port %d", e.Redirect)
	}
	if len(e.Sources) > 0 {
		text += ", only from " + strings.Join(Texts(e.Sources), " ")
	}
	if e.Pool != "" && !e.Confined && e.Route.Path != "" {
		text += ", with .. allowed"
	}
	if e.Off {
		text += ", disabled"
	}
	return text
}

// Name tells the route from the service's others.
func (e Entry) Name() string {
	name := e.Route.String()
	if e.Route.Prefix() != "" && e.Route.PathType != v1alpha1.PathSegments {
		name += "*"
	}
	if e.Route.IgnoreCase {
		name += " in any case"
	}
	if e.Route.Priority != 0 {
		name += fmt.Sprintf(" with priority %d", e.Route.Priority)
	}
	return name
}

// Normal returns a route in the one spelling that an entry has.
func Normal(r v1alpha1.Route) v1alpha1.Route {
	r.Host, r.Path, r.RedirectToHTTPS = strings.ToLower(r.Host), r.Prefix(), false
	if r.PathType != v1alpha1.PathSegments || r.Path == "" {
		r.PathType = ""
	}
	r.IgnoreCase = r.IgnoreCase && r.Path != ""
	return r
}

// Clash reports whether two routes are for one host and path, so that only one service can have them.
func Clash(a, b v1alpha1.Route) bool {
	if a.Host != b.Host || a.HostPort != b.HostPort {
		return false
	}
	first, second := a.Path, b.Path
	if a.PathType == v1alpha1.PathSegments || b.PathType == v1alpha1.PathSegments || first == "" || second == "" {
		first, second = strings.TrimRight(first, "/"), strings.TrimRight(second, "/")
	}
	return first == second || ((a.IgnoreCase || b.IgnoreCase) && strings.EqualFold(first, second))
}

// compare is the order of the rules. It is total, so that the same entries always give the same policy.
func compare(a, b Entry) int {
	if order := v1alpha1.CompareRoutes(a.Route, b.Route); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Service, b.Service))
}

// Sorted puts entries in the order of their rules, each route once.
func Sorted(entries []Entry) []Entry {
	sorted := slices.Clone(entries)
	slices.SortStableFunc(sorted, compare)
	return slices.CompactFunc(sorted, func(a, b Entry) bool { return compare(a, b) == 0 })
}

// Holds reports whether an open entry is for the host and path of a route.
func Holds(entries []Entry, route v1alpha1.Route) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.Open() && Clash(e.Route, route) })
}

// AnyOpen reports whether any of the entries holds its route.
func AnyOpen(entries []Entry) bool { return slices.ContainsFunc(entries, Entry.Open) }

// Leading returns the one of a service's entries that has all its terms: one with a pool, or else an open one, or else the zero value.
func Leading(entries []Entry) (lead Entry) {
	for _, e := range entries {
		if e.Open() && e.Redirect == 0 {
			return e
		}
		if e.Open() {
			lead = e
		}
	}
	return lead
}

// Texts spells networks.
func Texts(networks []netip.Prefix) []string {
	out := make([]string, len(networks))
	for i, network := range networks {
		out[i] = network.String()
	}
	return out
}
