package conf

import (
	"cmp"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// A path of one service often lies on another's host. It then gets that host's redirect, and its password unless it has its own.
// A request carries one password, so two cannot both be asked for. Of the routes around a path, the closest decides.

// step is a rule, or the part of it for some of its hosts, with what the routes around it add.
type step struct {
	rule
	// login is the other service whose password is asked for.
	login  *Proxy
	locked bool
}

// coverRules keeps the order of the rules.
func coverRules(rules []rule) []step {
	var wildcards []rule
	named := map[string][]rule{}
	var all []rule
	for _, r := range rules {
		switch {
		case r.HasPath() && !r.service.Proxy.AsksLogin():
			continue
		case r.Spec().Wildcard():
			wildcards = append(wildcards, r)
		default:
			named[r.Host] = append(named[r.Host], r)
		}
		all = append(all, r)
	}
	steps := make([]step, 0, len(rules))
	for _, r := range rules {
		switch {
		case !r.HasPath():
			steps = append(steps, step{rule: r})
		case r.Spec().Wildcard():
			steps = append(steps, r.steps(all)...)
		default:
			steps = append(steps, r.steps(slices.Concat(named[r.Host], wildcards))...)
		}
	}
	return steps
}

// steps puts first the parts of a path's rule whose hosts are guarded in another way than the rest.
func (r rule) steps(candidates []rule) (steps []step) {
	for _, lock := range r.service.Locks {
		if lock.Surrounds(r.Route) {
			steps = append(steps, step{rule: rule{r.within(lock.Route), r.service}, locked: true})
		}
	}
	around := slices.DeleteFunc(slices.Clone(candidates), func(other rule) bool { return !other.Surrounds(r.Route) })
	slices.SortStableFunc(around, func(a, b rule) int { return closer(a.Route, b.Route) })
	whole := r.covered(around)
	var parts []step
	differs := false
	for _, other := range around {
		if !other.HasHostsOf(r.Route) {
			part := rule{r.within(other.Route), r.service}.covered(around)
			parts = append(parts, part)
			differs = differs || part.login != whole.login || part.Redirect != whole.Redirect
		}
	}
	if differs {
		steps = append(steps, parts...)
	}
	return append(steps, whole)
}

// closer orders routes by how closely they match, whatever their priorities.
func closer(a, b Route) int {
	a.Priority, b.Priority = 0, 0
	return v1alpha1.CompareRoutes(a.Spec(), b.Spec())
}

// covered adds what holds for all the rule's hosts. The routes around it are in order, the closest first.
func (r rule) covered(around []rule) step {
	s := step{rule: r}
	for _, other := range around {
		if !other.HasHostsOf(r.Route) {
			continue
		}
		if other.service.Proxy.AsksLogin() && !r.service.Proxy.AsksLogin() {
			s.login = cmp.Or(s.login, other.service.Proxy)
		}
		if !other.HasPath() {
			// A service may leave a path of its own out of its redirect.
			s.Redirect = s.Redirect || (other.Redirect && other.service != r.service)
			break
		}
	}
	return s
}
