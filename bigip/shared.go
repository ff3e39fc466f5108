package bigip

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
)

// shared is a listener that services with routes share: a virtual server and a policy of one name.
// Their marks name no service. The policy's rules do.
type shared struct {
	partition string
	endpoint
}

var sharedName = regexp.MustCompile(`^/([^/]+)/routes_([0-9a-f.-]+)(?:_rd(\d+))?_(\d+)$`)

func (l shared) path() string {
	name := "routes_" + strings.ReplaceAll(l.addr.String(), ":", "-")
	if l.domain != 0 {
		name += "_rd" + strconv.Itoa(l.domain)
	}
	return fullPath(l.partition, fmt.Sprintf("%s_%d", name, l.port))
}

func (l shared) virtualKey() key { return key{icontrol.Virtuals, l.path()} }
func (l shared) policyKey() key  { return key{icontrol.Policies, l.path()} }
func (l shared) keys() []key     { return []key{l.policyKey(), l.virtualKey()} }

// sharedAt undoes path.
func sharedAt(path string) (l shared, ok bool) {
	parts := sharedName.FindStringSubmatch(path)
	if parts == nil {
		return l, false
	}
	domain, _ := strconv.Atoi(parts[3])
	port, _ := strconv.ParseUint(parts[4], 10, 16)
	at, ok := parseIP(strings.ReplaceAll(parts[2], "-", ":"), domain)
	l = shared{parts[1], endpoint{at, uint16(port)}}
	return l, ok && l.path() == path
}

// sharedOf returns the listener whose policy or virtual server an object is.
func sharedOf(k key) (l shared, ok bool) {
	l, ok = sharedAt(k.path)
	return l, ok && slices.Contains(l.keys(), k)
}

// table returns the routes that a listener has on the device. It must not be changed.
func (m *model) table(l shared) *routing.Table {
	if table := m.tables[l]; table != nil {
		return table
	}
	return &routing.Table{}
}

// indexPolicy is for anyone's policy, since each keeps its pools from being deleted.
func (m *model) indexPolicy(k key, policy *icontrol.Policy, present bool) {
	for _, rule := range policy.RulesReference.Items {
		for _, action := range rule.ActionsReference.Items {
			if action.Pool != "" {
				m.users.set(key{icontrol.Pools, action.Pool}, k, present)
			}
		}
	}
	l, ok := sharedAt(k.path)
	if !ok {
		return
	}
	if present {
		m.tables[l] = routing.Read(policy)
	}
	for service := range m.tables[l].Services() {
		m.routed.set(service, l, present)
	}
	if !present {
		delete(m.tables, l)
	}
}

// indexAttached notes a virtual server as a user of its policies, and of the profiles that pacer has made.
func (m *model) indexAttached(k key, v *icontrol.Virtual, present bool) {
	for _, ref := range v.PoliciesReference.Items {
		m.users.set(key{icontrol.Policies, ref.Path()}, k, present)
	}
	for _, child := range childrenOn(v) {
		m.users.set(child, k, present)
	}
}

// attached reports whether a listener's virtual server is there, and has its policy.
func (m *model) attached(l shared) bool {
	return slices.Contains(m.users[l.policyKey()], l.virtualKey())
}

// answers reports whether an app now gets some of the requests for a route, by way of a listener or of what it is to replace.
func (m *model) answers(l shared, route v1alpha1.Route) bool {
	if m.attached(l) {
		return m.table(l).Shadows(route)
	}
	return slices.ContainsFunc(m.listeners[l.ip], func(path string) bool {
		return path != l.path() && m.sockets[path].endpoint == l.endpoint && m.sockets[path].protocol == "tcp"
	})
}

// otherOwner returns an object with the listener's name that is not this installation's. A person may have
// removed the mark of one of the two.
func (m *model) otherOwner(l shared, owner string) (foreign key, found bool) {
	marked := false
	for _, k := range l.keys() {
		if m.objects[k] == nil {
			continue
		}
		id, ok := m.owners[k]
		if (ok && id != owner) || (!ok && isMarked(m.objects[k])) {
			return k, true
		}
		marked = marked || ok
		foreign, found = k, true
	}
	return foreign, found && !marked
}

// isOwnDraft reports whether an object is the draft of one of this installation's policies, as a write that was cut short leaves.
func (m *model) isOwnDraft(k key, owner string) bool {
	policy := fullPath(partitionOf(k.path), nameOf(k.path))
	return k.kind == icontrol.Policies && k.path == icontrol.DraftOf(policy) && sharedName.MatchString(policy) && m.owners[k] == owner
}
