package routing

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
)

const (
	// These end the names of an entry's rules, in their order. The last is for the requests that the entry does not serve.
	suffixOff, suffixClimb, suffixServe, suffixReset = "_off", "_climb", "_serve", "_reset"

	// A location is Tcl, so no text of a user's ever goes into one.
	locationHost = "tcl:https://[getfield [HTTP::host] : 1]"
	locationURI  = "[HTTP::uri]"
	// HTTPSPort is the port that a location need not name.
	HTTPSPort = 443
)

var reset = clause("forward", "reset")

// climbs matches a segment that begins with two dots, however that is encoded. A longer list would slow every write of the policy.
var climbs = condition([]string{
	"%2f%2e%2e", "%2f%2e.", "%2f.%2e", "%2f..", "%5c%2e%2e", "%5c%2e.", "%5c.%2e", "%5c..", "/%2e%2e", "/%2e.", "/.%2e", "/..",
}, "httpUri", "path", "contains")

// noRoute comes last. Without it, a request on a kept connection could stay with the pool of the one before.
var noRoute = rule("no_route", "", nil, reset)

func clause(flags ...string) icontrol.Clause {
	return icontrol.Clause{Flags: append([]string{"request"}, flags...)}
}

func condition(values []string, flags ...string) icontrol.Clause {
	c := clause(flags...)
	c.Values = values
	return c
}

func rule(name, record string, conditions []icontrol.Clause, action icontrol.Clause) icontrol.PolicyRule {
	action.Name = "0"
	r := icontrol.PolicyRule{Name: name, Description: record, Conditions: slices.Clone(conditions), Actions: []icontrol.Clause{action}}
	for i := range r.Conditions {
		r.Conditions[i].Name = strconv.Itoa(i)
	}
	return r
}

// rules returns the entry's rules in their order.
func (e Entry) rules() (rules []icontrol.PolicyRule) {
	name := fmt.Sprintf("route_%.8x", sha256.Sum256([]byte(e.Service+" "+e.Name())))
	record := e.record()
	matches := slices.Concat(hostConditions(e.Route), pathConditions(e.Route))
	if e.Off {
		rules = append(rules, rule(name+suffixOff, record, matches, reset))
	}
	if e.Edited() {
		return append(rules, e.edited...)
	}
	if e.Confined {
		rules = append(rules, rule(name+suffixClimb, record, append(slices.Clone(matches), climbs), reset))
	}
	if e.Open() {
		rules = append(rules, rule(name+suffixServe, record, slices.Concat(matches, sourceConditions(e.Sources)), e.action()))
	}
	if !e.Open() || len(e.Sources) > 0 {
		rules = append(rules, rule(name+suffixReset, record, matches, reset))
	}
	return rules
}

func hostConditions(r v1alpha1.Route) []icontrol.Clause {
	name, wildcard := strings.CutPrefix(r.Host, v1alpha1.AnyHost)
	part, comparison := "host", "equals"
	if r.HostPort != 0 {
		part, name = "all", fmt.Sprintf("%s:%d", name, r.HostPort)
	}
	if wildcard {
		comparison = "endsWith"
	}
	if name == "" {
		return nil
	}
	return []icontrol.Clause{condition([]string{name}, "httpHost", part, comparison)}
}

// HasEmptySegment reports whether a route has a path that a device cannot match segment by segment.
func HasEmptySegment(r v1alpha1.Route) bool {
	return r.PathType == v1alpha1.PathSegments && strings.Contains(r.Prefix(), "//")
}

func pathConditions(r v1alpha1.Route) (conditions []icontrol.Clause) {
	flags := []string{"httpUri"}
	if !r.IgnoreCase {
		flags = append(flags, "caseSensitive")
	}
	switch {
	case r.Path == "":
		return nil
	case r.PathType != v1alpha1.PathSegments || HasEmptySegment(r):
		return []icontrol.Clause{condition([]string{r.Path}, append(flags, "path", "startsWith")...)}
	}
	flags = append(flags, "pathSegment", "equals")
	for i, segment := range strings.Split(strings.TrimPrefix(r.Path, "/"), "/") {
		conditions = append(conditions, condition([]string{segment}, flags...))
		conditions[i].Index = i + 1
	}
	return conditions
}

func sourceConditions(sources []netip.Prefix) []icontrol.Clause {
	if len(sources) == 0 {
		return nil
	}
	return []icontrol.Clause{condition(Texts(sources), "tcp", "address", "matches")}
}

func (e Entry) action() icontrol.Clause {
	if e.Redirect == 0 {
		action := clause("forward", "select")
		action.Pool = e.Pool
		return action
	}
	action := clause("httpReply", "redirect")
	action.Code = http.StatusMovedPermanently
	action.Location = locationHost + locationURI
	if e.Redirect != HTTPSPort {
		action.Location = fmt.Sprintf("%s:%d%s", locationHost, e.Redirect, locationURI)
	}
	return action
}

func testsSource(c icontrol.Clause) bool { return slices.Contains(c.Flags, "tcp") }

// readRules fills in what the record leaves to the rules themselves.
func (e *Entry) readRules(rules []icontrol.PolicyRule) {
	recorded := *e
	e.held = false
	for _, r := range rules {
		e.Off = e.Off || strings.HasSuffix(r.Name, suffixOff)
		e.Confined = e.Confined || strings.HasSuffix(r.Name, suffixClimb)
		if !strings.HasSuffix(r.Name, suffixServe) || len(r.Actions) == 0 {
			continue
		}
		e.Pool, e.Redirect = r.Actions[0].Pool, redirectPort(r.Actions[0].Location)
		if i := slices.IndexFunc(r.Conditions, testsSource); i >= 0 {
			e.Sources = networks(r.Conditions[i].Values)
		}
	}
	if e.Open() == recorded.held && slices.EqualFunc(e.rules(), rules, sameRule) {
		return
	}
	e.held = recorded.held
	e.edited = []icontrol.PolicyRule{}
	for _, r := range rules {
		if !strings.HasSuffix(r.Name, suffixOff) {
			e.edited = append(e.edited, r)
		}
	}
}

func redirectPort(location string) uint16 {
	rest, ok := strings.CutPrefix(location, locationHost)
	if !ok {
		return 0
	}
	port, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSuffix(rest, locationURI), ":"), 10, 16)
	if err != nil {
		return HTTPSPort
	}
	return uint16(port)
}

// networks allows for the device dropping the length of a single address. What it cannot read is the zero value.
func networks(values []string) []netip.Prefix {
	found := make([]netip.Prefix, len(values))
	for i, value := range values {
		found[i], _ = netip.ParsePrefix(value)
		if addr, err := netip.ParseAddr(value); err == nil {
			found[i] = netip.PrefixFrom(addr, addr.BitLen())
		}
	}
	slices.SortFunc(found, netip.Prefix.Compare)
	return found
}

// impliedFlags say nothing: a device may add them to a clause, or leave them out.
var impliedFlags = []string{"all", "caseInsensitive", "equals", "external", "present", "remote", "request", "select"}

func sameRule(want, have icontrol.PolicyRule) bool {
	return want.Name == have.Name &&
		slices.EqualFunc(want.Conditions, have.Conditions, sameClause) && slices.EqualFunc(want.Actions, have.Actions, sameClause)
}

func sameClause(want, have icontrol.Clause) bool {
	telling := func(c icontrol.Clause) []string {
		flags := slices.Sorted(slices.Values(c.Flags))
		return slices.DeleteFunc(flags, func(flag string) bool { return slices.Contains(impliedFlags, flag) })
	}
	sameValues := slices.Equal(slices.Sorted(slices.Values(want.Values)), slices.Sorted(slices.Values(have.Values)))
	if testsSource(want) {
		sameValues = slices.Equal(networks(want.Values), networks(have.Values))
	}
	// A version that cannot choose the code of a redirect has none.
	sameCode := have.Code == 0 || have.Code == want.Code
	return sameValues && sameCode && slices.Equal(telling(want), telling(have)) &&
		want.Index == have.Index && want.Pool == have.Pool && want.Location == have.Location
}
