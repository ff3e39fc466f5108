package routing

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
)

const strategy = "/Common/first-match"

// Table is the routes of one listener. The zero value has none.
type Table struct {
	// entries are by service, and sorted.
	entries map[string][]Entry
	// Damage says how the policy as a whole is not as pacer writes it, if it is not.
	Damage string
}

// Read returns the table of a policy that was read with its subcollections.
func Read(policy *icontrol.Policy) *Table {
	rules := inOrder(policy.RulesReference.Items)
	byRecord := map[string][]icontrol.PolicyRule{}
	for _, r := range rules {
		record := recordIn(r.Description)
		byRecord[record] = append(byRecord[record], r)
	}
	byService := map[string][]Entry{}
	for _, record := range slices.Sorted(maps.Keys(byRecord)) {
		if e, ok := parseRecord(record); ok {
			e.readRules(byRecord[record])
			byService[e.Service] = append(byService[e.Service], e)
		}
	}
	t := &Table{}
	for service, entries := range byService {
		t.Set(service, Sorted(entries))
	}
	sameName := func(a, b icontrol.PolicyRule) bool { return a.Name == b.Name }
	switch {
	case path.Base(policy.Strategy) != path.Base(strategy):
		t.Damage = "the strategy is " + policy.Strategy
	case len(rules) == 0 || !sameRule(noRoute, rules[len(rules)-1]):
		t.Damage = "the last rule does not turn away requests with no route"
	case !slices.EqualFunc(t.rules(), rules, sameName):
		t.Damage = "rules were added or moved"
	}
	return t
}

// inOrder returns rules as they would be written. A device lists them, and their clauses, by name.
func inOrder(read []icontrol.PolicyRule) []icontrol.PolicyRule {
	byNumber := func(a, b icontrol.Clause) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) }
	rules := make([]icontrol.PolicyRule, len(read))
	for i, r := range read {
		rules[i] = icontrol.PolicyRule{
			Name: r.Name, Description: r.Description, Ordinal: r.Ordinal,
			Conditions: slices.SortedFunc(slices.Values(r.ConditionsReference.Items), byNumber),
			Actions:    slices.SortedFunc(slices.Values(r.ActionsReference.Items), byNumber),
		}
	}
	slices.SortStableFunc(rules, func(a, b icontrol.PolicyRule) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return rules
}

// Policy returns the body of a write, without its name.
func (t *Table) Policy() *icontrol.Policy {
	policy := &icontrol.Policy{Strategy: strategy, Requires: []string{"http"}, Controls: []string{"forwarding"}, Rules: t.rules()}
	if slices.ContainsFunc(policy.Rules, func(r icontrol.PolicyRule) bool { return slices.ContainsFunc(r.Conditions, testsSource) }) {
		policy.Requires = append(policy.Requires, "tcp")
	}
	return policy
}

func (t *Table) rules() (rules []icontrol.PolicyRule) {
	for _, e := range t.Entries() {
		rules = append(rules, e.rules()...)
	}
	rules = append(rules, noRoute)
	for i := range rules {
		rules[i].Ordinal = i
	}
	return rules
}

// Clone returns a table that can be changed, and has no damage.
func (t *Table) Clone() *Table { return &Table{entries: maps.Clone(t.entries)} }

// Of returns a service's entries, which must not be changed.
func (t *Table) Of(service string) []Entry { return t.entries[service] }

// Services yields each service that has entries, with them, in no order.
func (t *Table) Services() iter.Seq2[string, []Entry] { return maps.All(t.entries) }

// Entries returns all entries in the order of their rules.
func (t *Table) Entries() (all []Entry) {
	for _, entries := range t.entries {
		all = append(all, entries...)
	}
	slices.SortFunc(all, compare)
	return all
}

// Set replaces a service's entries with sorted ones.
func (t *Table) Set(service string, entries []Entry) {
	switch {
	case len(entries) == 0:
		delete(t.entries, service)
	case t.entries == nil:
		t.entries = map[string][]Entry{service: entries}
	default:
		t.entries[service] = entries
	}
}

// Admit is Set, and takes from other services the routes that the open entries are for.
func (t *Table) Admit(service string, entries []Entry) {
	taken := func(e Entry) bool { return Holds(entries, e.Route) }
	for other, theirs := range t.entries {
		if other != service && slices.ContainsFunc(theirs, taken) {
			t.Set(other, slices.DeleteFunc(slices.Clone(theirs), taken))
		}
	}
	t.Set(service, entries)
}

// Find returns the first of the entries that pass a test, by the name of its service.
func (t *Table) Find(test func(Entry) bool) (first Entry, found bool) {
	for service, entries := range t.entries {
		if found && service > first.Service {
			continue
		}
		if i := slices.IndexFunc(entries, test); i >= 0 {
			first, found = entries[i], true
		}
	}
	return first, found
}

// Serves reports whether some pool now gets the requests that a route would take.
func (t *Table) Serves(route v1alpha1.Route) bool {
	host := strings.Replace(route.Host, v1alpha1.AnyHost, "x", 1)
	var first *Entry
	for _, entries := range t.entries {
		for i, e := range entries {
			if e.Route.MatchesPath(cmp.Or(route.Path, "/")) && e.Route.MatchesHost(host) && (first == nil || compare(e, *first) < 0) {
				first = &entries[i]
			}
		}
	}
	return first != nil && first.Pool != "" && !first.Off
}

// Shadows reports whether a new entry for a route could take requests from an open one.
func (t *Table) Shadows(route v1alpha1.Route) bool {
	return t.Has(func(e Entry) bool {
		return e.Open() && v1alpha1.CompareRoutes(route, e.Route) <= 0 && overlap(route, e.Route)
	})
}

// overlap reports whether some request may match both routes, whatever its port.
func overlap(a, b v1alpha1.Route) bool {
	a.HostPort, b.HostPort = 0, 0
	a.IgnoreCase = a.IgnoreCase || b.IgnoreCase
	b.IgnoreCase = a.IgnoreCase
	hosts := a.MatchesHost(b.Host) || b.MatchesHost(a.Host)
	return hosts && (a.MatchesPath(cmp.Or(b.Path, "/")) || b.MatchesPath(cmp.Or(a.Path, "/")))
}

// Terms returns what the open entries ask of the listener, and whether there are any.
func (t *Table) Terms() (terms Terms, found bool) {
	first, found := t.Find(func(e Entry) bool { return e.Open() && e.Redirect == 0 })
	if !found {
		first, found = t.Find(Entry.Open)
	}
	first.Terms.ForwardedFor = t.Has(func(e Entry) bool { return e.Terms.ForwardedFor })
	return first.Terms, found
}

// Has reports whether any entry passes a test.
func (t *Table) Has(test func(Entry) bool) bool {
	for _, entries := range t.entries {
		if slices.ContainsFunc(entries, test) {
			return true
		}
	}
	return false
}

// Held reports whether any service holds the host and path of a route.
func (t *Table) Held(route v1alpha1.Route) bool {
	return t.Has(func(e Entry) bool { return e.Open() && Clash(e.Route, route) })
}

// Had reports whether an entry's service had its host open on the same terms, so that the listener needs nothing new for it.
func (t *Table) Had(e Entry) bool {
	return slices.ContainsFunc(t.entries[e.Service], func(old Entry) bool {
		return old.Open() && old.Route.Host == e.Route.Host && old.Terms.equal(e.Terms)
	})
}

// Close closes all of a service's entries.
func (t *Table) Close(service string) {
	entries := slices.Clone(t.entries[service])
	for i, e := range entries {
		entries[i] = e.Closed()
	}
	t.Set(service, entries)
}

// Follow gives a service's open entries the terms and sources of another.
func (t *Table) Follow(service string, lead Entry) {
	entries := slices.Clone(t.entries[service])
	for i, e := range entries {
		switch {
		case e.Edited():
			entries[i] = e.Closed()
		case e.Open() && e.Redirect == lead.Redirect:
			entries[i].Terms, entries[i].Sources = lead.Terms, lead.Sources
		case e.Open():
			entries[i].Terms.VLANs, entries[i].Sources = lead.Terms.VLANs, lead.Sources
		}
	}
	t.Set(service, entries)
}

// Changed returns the sorted services whose entries differ in another table.
func (t *Table) Changed(other *Table) (services []string) {
	all := slices.AppendSeq(slices.Collect(maps.Keys(t.entries)), maps.Keys(other.entries))
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(name string) bool {
		return slices.EqualFunc(t.entries[name], other.entries[name], Entry.Equal)
	})
}

// OnTheWayTo returns what the table must be while the listener changes to the terms of the next, which may be laxer.
// Services that are to go are closed, and those that are to have sources have them already.
func (t *Table) OnTheWayTo(next *Table) *Table {
	interim := t.Clone()
	for service, entries := range t.entries {
		switch lead, nextLead := Leading(entries), Leading(next.entries[service]); {
		case !lead.Open() || lead.Redirect != 0:
		case !nextLead.Open() || nextLead.Redirect != 0:
			interim.Close(service)
		case len(lead.Sources) == 0 && len(nextLead.Sources) > 0:
			lead.Sources = nextLead.Sources
			interim.Follow(service, lead)
		}
	}
	return interim
}
