package conf

import (
	"cmp"
	"fmt"
	"slices"
)

type rule struct {
	Route
	backend string
}

// rules puts each host's paths before the host alone, since the first match wins.
func (w *writer) rules() []rule {
	var rules []rule
	for _, s := range w.Services {
		for _, route := range s.Proxy.Routes {
			rules = append(rules, rule{route, s.Proxy.Name})
		}
	}
	slices.SortStableFunc(rules, func(a, b rule) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(min(len(b.Path), 1), min(len(a.Path), 1)),
			cmp.Compare(b.Priority, a.Priority), cmp.Compare(len(b.Path), len(a.Path)))
	})
	return rules
}

func (w *writer) sharedPorts() {
	rules := w.rules()
	if len(rules) == 0 {
		return
	}
	if w.bound(SharedHTTP, w.HTTP) {
		w.frontend(SharedHTTP, w.HTTP)
		w.route(rules, true)
		w.redirect(rules)
	}
	if w.bound(SharedHTTPS, w.HTTPS) {
		w.frontend(SharedHTTPS, w.HTTPS, w.Certificates...)
		w.structure.WriteString(w.CertificateDigest)
		w.route(rules, false)
	}
}

func (w *writer) route(rules []rule, plain bool) {
	w.linef("  http-request set-var(txn.host) req.hdr(host),field(1,:),lower")
	for _, r := range rules {
		if plain && r.Redirect {
			r.backend = redirect
		}
		condition := fmt.Sprintf("{ var(txn.host) -m str -- %s }", quote(r.Host))
		if r.Path != "" && r.IgnoreCase {
			condition += fmt.Sprintf(" { path_beg -i -- %s }", quote(r.Path))
		} else if r.Path != "" {
			condition += fmt.Sprintf(" { path_beg -- %s }", quote(r.Path))
		}
		w.linef("  use_backend %s if %s", r.backend, condition)
	}
}

// redirect is a backend so that it takes its turn among the routes: a frontend's own redirects come before them all.
func (w *writer) redirect(rules []rule) {
	if !slices.ContainsFunc(rules, func(r rule) bool { return r.Redirect }) {
		return
	}
	port := ""
	if w.HTTPS.IsValid() && w.HTTPS.Port() != 443 {
		port = fmt.Sprintf(":%d", w.HTTPS.Port())
	}
	w.linef("\nbackend %s", redirect)
	w.linef("  mode http")
	w.linef("  http-request redirect prefix https://%%[var(txn.host)]%s code 301", port)
}
