package conf

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// climbing matches a path with a segment .., in each spelling that some server takes for one.
const climbing = `(/|\\|%2f|%5c)(\.|%2e){2}(/|\\|%2f|%5c|;|$)`

// rule is one route of one service.
type rule struct {
	Route
	service *Service
}

// rules returns every route in the order in which they are tried.
func (f File) rules() []rule {
	var rules []rule
	for _, s := range f.Services {
		for _, route := range s.Proxy.Routes {
			rules = append(rules, rule{route, s})
		}
	}
	slices.SortFunc(rules, func(a, b rule) int {
		byWeight := 0
		if f.OrderByWeight {
			byWeight = cmp.Or(cmp.Compare(b.Priority, a.Priority), byApp(a.service, b.service))
		}
		return cmp.Or(byWeight, v1alpha1.CompareRoutes(a.Spec(), b.Spec()), cmp.Compare(a.service.Proxy.Name, b.service.Proxy.Name),
			cmp.Compare(a.Path, b.Path), cmp.Compare(a.HostPort, b.HostPort))
	})
	return rules
}

// byApp is marathon-lb's order of services: by app id, and then by port.
func byApp(a, b *Service) int {
	if order := cmp.Compare(a.appID(), b.appID()); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Proxy.servicePort(), b.Proxy.servicePort()), cmp.Compare(a.Proxy.Name, b.Proxy.Name))
}

// appID gives the name of a deployment group a leading slash too. It is empty for a service that has no app.
func (s *Service) appID() string {
	if s.Group == "" || s.Group[0] == '/' {
		return s.Group
	}
	return "/" + s.Group
}

// servicePort falls back on the end of the name, which has the port even if the service does not listen there.
func (p *Proxy) servicePort() int {
	named, _ := strconv.Atoi(p.Name[strings.LastIndex(p.Name, "_")+1:])
	return cmp.Or(int(p.Port), named)
}

func (w *writer) sharedPorts() {
	w.appIDs()
	rules := w.rules()
	if len(rules) == 0 {
		return
	}
	steps := coverRules(rules)
	if w.bound(SharedHTTP, w.HTTP) {
		w.frontend(SharedHTTP, w.HTTP)
		w.route(steps, true)
		w.redirect(steps)
	}
	if w.bound(SharedHTTPS, w.HTTPS) {
		w.secureFrontend()
		w.route(steps, false)
	}
	w.gates(steps)
}

func (w *writer) route(steps []step, plain bool) {
	w.linef("  http-request set-var(txn.host) req.hdr(host),field(1,:),lower")
	if slices.ContainsFunc(steps, step.HasPath) {
		w.linef("  http-request set-var(txn.climbs) bool(true) if { path_reg -i %s }", quote(climbing))
	}
	for _, s := range steps {
		condition := s.condition()
		switch {
		case s.locked:
			w.useBackend(locked, condition)
			continue
		case plain && s.Redirect: // Before any login, so that no password is asked for in the clear.
			w.useBackend(redirect, condition)
			continue
		case s.login != nil:
			w.useBackend(loginPrefix+s.login.Name, condition+" !"+s.login.loggedIn())
		}
		w.useBackend(s.service.Proxy.Name, condition)
	}
}

func (w *writer) useBackend(name, condition string) {
	w.linef("  use_backend %s if%s", name, cmp.Or(condition, " TRUE"))
}

// redirect is a backend so that it takes its turn among the routes: a frontend's own redirects come before them all.
func (w *writer) redirect(steps []step) {
	if !slices.ContainsFunc(steps, func(s step) bool { return s.Redirect }) {
		return
	}
	port := ""
	if w.HTTPS.IsValid() && w.HTTPS.Port() != 443 {
		port = fmt.Sprintf(":%d", w.HTTPS.Port())
	}
	w.gate(redirect, "redirect prefix https://%[var(txn.host)]"+port+" code 301")
}

// gates writes the backends that turn requests away from a path that another service's route covers.
func (w *writer) gates(steps []step) {
	written := map[*Proxy]bool{}
	for _, s := range steps {
		if s.login != nil && !written[s.login] {
			written[s.login] = true
			w.gate(loginPrefix+s.login.Name, "auth realm "+quote(s.login.Auth.Realm))
		}
	}
	if slices.ContainsFunc(steps, func(s step) bool { return s.locked }) {
		w.gate(locked, "deny deny_status 503")
	}
}

func (w *writer) gate(name, action string) {
	w.linef("\nbackend %s", name)
	w.linef("  mode http")
	w.linef("  http-request %s", action)
}
