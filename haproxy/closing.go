package haproxy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// A service whose new settings cannot be applied keeps its old ones. If the new ones were to keep someone out, it is closed
// meanwhile, and so are other services' paths that its password was to cover.

// objectsReturnWithin is how long after a start a new store is taken to be filling.
const objectsReturnWithin = 10 * time.Minute

// protectionOf returns what a service asks for to keep clients out, or nil.
func protectionOf(svc *balancer.Service) *v1alpha1.Protection {
	s := svc.Settings
	if svc.Protection != nil || s == nil || s.HAProxy == nil {
		return svc.Protection
	}
	return v1alpha1.NewProtection(s.Guards(), s.HAProxy.Groups, s.Routes)
}

// unmet returns the guards that close a service while it has this proxy.
func (w *want) unmet(p *conf.Proxy) []v1alpha1.Guard {
	if w.protection == nil {
		return nil
	}
	return v1alpha1.Unmet(w.protection.Guards, guardsOf(p))
}

// stuck reports whether a service's protection is not merely waiting for its reload.
func (st *state) stuck(w *want) bool { return w.Protection != nil || st.refusal(w) != nil }

// withClosure returns a record with Closed and Locks as they should be. What is closed opens only once the guard is in force.
func (st *state) withClosure(w *want, s *conf.Service) *conf.Service {
	next := *s
	if w.leaving {
		return &next
	}
	if w.Settings != nil || w.protection != nil {
		next.Closed = len(w.unmet(s.Proxy)) > 0 && (s.Closed || st.stuck(w))
	}
	next.Locks = st.locks(s)
	return &next
}

func (st *state) locks(s *conf.Service) (locks []conf.Lock) {
	if len(st.logins)+len(s.Locks) == 0 || s.Proxy.AsksLogin() || !slices.ContainsFunc(s.Proxy.Routes, conf.Route.HasPath) {
		return nil
	}
	for _, lock := range s.Locks {
		if st.awaited(lock.By) && slices.ContainsFunc(s.Proxy.Routes, lock.Surrounds) {
			locks = append(locks, lock)
			st.logins[lock.By] = true // so that its return wakes this service
		}
	}
	for _, name := range slices.Sorted(maps.Keys(st.logins)) {
		if name == s.Name {
			continue
		}
		for _, login := range st.missingLogins(name) {
			lock := conf.Lock{Route: login, By: name}
			exposed := func(r conf.Route) bool { return login.Surrounds(r) && !st.heldCloser(name, login, r) }
			if slices.ContainsFunc(s.Proxy.Routes, exposed) && (slices.Contains(s.Locks, lock) || st.stuck(st.wants[name])) {
				locks = append(locks, lock)
			}
		}
	}
	slices.SortStableFunc(locks, func(a, b conf.Lock) int { return cmp.Compare(a.By, b.By) })
	return locks
}

// awaited reports whether a service with no object may only have lost it with the store. One that is in the record is
// retired as an orphan if it is really gone. Nothing would retire one that was never applied, so that wait has an end.
func (st *state) awaited(name string) bool {
	return st.wants[name] == nil && (st.applied[name] != nil || time.Since(st.started) < objectsReturnWithin)
}

func describeLocks(locks []conf.Lock) string {
	routes := make([]conf.Route, len(locks))
	for i, lock := range locks {
		routes[i] = lock.Route
	}
	return describeRoutes(routes)
}

// missingLogins returns the routes on which a service asks this HAProxy for a password that is not in force.
func (st *state) missingLogins(name string) (missing []conf.Route) {
	w, have := st.wants[name], st.applied[name]
	if w == nil || w.leaving || w.protection == nil {
		return nil
	}
	status := v1alpha1.LoadBalancerStatus{Driver: v1alpha1.DriverHAProxy, Groups: st.facts.Groups}
	if have == nil && !status.Serves(&v1alpha1.Settings{HAProxy: &v1alpha1.HAProxySettings{Groups: w.protection.Groups}}) {
		return nil
	}
	for _, spec := range w.protection.Logins {
		login := conf.RouteOf(spec)
		gives := func(r conf.Route) bool { return routeKey(r) == routeKey(login) }
		if validRoute(spec) && (have == nil || !have.Proxy.AsksLogin() || !slices.ContainsFunc(have.Proxy.Routes, gives)) {
			missing = append(missing, login)
		}
	}
	return missing
}

// heldCloser reports whether a third service holds the login's route, or the same path on a host that is closer to the inner route.
// The password would then never have covered it.
func (st *state) heldCloser(asker string, login, inner conf.Route) bool {
	closer := func(r conf.Route) bool {
		return r.Spec().Prefix() == login.Spec().Prefix() && login.HasHostsOf(r) && r.HasHostsOf(inner)
	}
	for name, have := range st.applied {
		if name != asker && slices.ContainsFunc(have.Proxy.Routes, closer) {
			return true
		}
	}
	return false
}

// closureChanges lists what withClosure would change.
func (st *state) closureChanges(w *want, have *conf.Service) []balancer.Change {
	if w == nil || have == nil {
		return nil
	}
	next := st.withClosure(w, have)
	change := balancer.Change{Action: balancer.Update, Kind: "backend", Name: have.Proxy.Name}
	change.AddField("closed", fmt.Sprint(have.Closed), fmt.Sprint(next.Closed))
	change.AddField("closed within", describeLocks(have.Locks), describeLocks(next.Locks))
	if len(change.Fields) == 0 {
		return nil
	}
	return []balancer.Change{change}
}

// reportClosure returns the refusal of a service whose paths are closed for another's sake.
func (st *state) reportClosure(report *balancer.Report, w *want, have *conf.Service) *balancer.Refusal {
	if have.Closed {
		report.Warn("it is closed until its guard is in force (%s)", cmp.Or(v1alpha1.DescribeGuards(w.unmet(have.Proxy)), "unknown"))
	}
	if len(have.Locks) == 0 {
		return nil
	}
	return balancer.Refuse(v1alpha1.ReasonGuardNotInForce,
		"its paths within %s are closed, as another service asks for a password there and cannot be applied", have.Locks[0].Spec())
}

// wakeLocked returns the services that must close or open paths, now that the named one has been applied.
func (st *state) wakeLocked(applied string) (names []string) {
	if !st.logins[applied] {
		return nil
	}
	missing := st.missingLogins(applied)
	for name, have := range st.applied {
		if (len(missing) > 0 || len(have.Locks) > 0) && !slices.Equal(have.Locks, st.locks(have)) {
			names = append(names, name)
		}
	}
	if w := st.wants[applied]; w == nil || w.protection == nil || len(w.protection.Logins) == 0 {
		delete(st.logins, applied)
	}
	slices.Sort(names)
	return names
}
