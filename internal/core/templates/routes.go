package templates

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const maxRoutes = 256

// forwardPathToHost is marathon-acme's way to take its path on every host.
const forwardPathToHost = "redirect prefix http://{hostname} code 302 if !host_{cleanedUpHostname} path_{backend}"

var (
	routeHost = regexp.MustCompile(`^(\*\.)?[a-z0-9_.-]{1,251}$`)
	routePath = regexp.MustCompile(`^/[!-~]*$`)
	// domainPattern matches the regular expressions that mean a domain's subdomains, or the domain too.
	domainPattern = regexp.MustCompile(`^\^?(?:(\.[*+]\\\.|\\\.)|\(\.[*+]\\\.\)\?|\(\^\|\\\.\))((?:[a-z0-9_-]|\\?\.|\{hostname\})+)\$?$`)
)

// portLines is what the templates of one shared port say.
type portLines struct {
	// blame is the first template that differs from its default, if any does.
	blame string
	// served and redirected hold routes with only a host and a path.
	served, redirected []v1alpha1.Route
	asksLogin          bool
}

// sharedPorts reads the templates that marathon-lb picks for the service's hosts, path, password and redirect.
func (t *translation) sharedPorts() {
	if len(t.s.Routes) == 0 {
		return
	}
	first := t.s.Routes[0]
	several := slices.ContainsFunc(t.s.Routes, func(r v1alpha1.Route) bool { return r.Host != first.Host || r.HostPort != first.HostPort })
	plainNames, tlsNames := routeTemplates(several, first.Path != "", t.s.HAProxy.Auth != nil, first.RedirectToHTTPS)
	plain, tls := t.readPort(plainNames), t.readPort(tlsNames)
	if plain.blame == "" && tls.blame == "" {
		return
	}
	for _, port := range []portLines{plain, tls} {
		if t.s.HAProxy.Auth != nil && port.blame != "" && len(port.served) > 0 && !port.asksLogin && len(port.redirected) == 0 {
			t.keep(port.blame, "the password", "AUTH")
		}
	}
	t.joinPorts(plain, tls)
}

func routeTemplates(several, path, auth, redirect bool) (plain, tls []string) {
	const acl, routing = "HTTP_FRONTEND_ACL", "HTTP_FRONTEND_ROUTING_ONLY"
	with, only := "", ""
	switch {
	case path && auth:
		with, only = "_WITH_AUTH_AND_PATH", "_WITH_PATH_AND_AUTH"
	case path:
		with, only = "_WITH_PATH", "_WITH_PATH"
	case auth:
		with, only = "_WITH_AUTH", "_WITH_AUTH"
	}
	tls = []string{"HTTPS_FRONTEND_ACL" + with}
	matches := []string{acl + "_ONLY"}
	if path {
		tls = slices.Insert(tls, 0, "HTTPS_FRONTEND_ACL_ONLY_WITH_PATH")
		if several {
			matches = append(matches, acl+"_ONLY"+only)
		} else {
			matches = append(matches, acl+"_ONLY_WITH_PATH")
		}
	}
	switch {
	case redirect && path:
		return append(matches, redirectToTLS+"_WITH_PATH"), tls
	case redirect && several:
		return append(matches, redirectToTLS), tls
	case redirect:
		return []string{acl, redirectToTLS}, tls
	case several:
		return append(matches, routing+only), tls
	}
	return []string{acl + with}, tls
}

func (t *translation) readPort(names []string) (port portLines) {
	var all []directive
	for _, name := range names {
		lines, changed := t.lines(name)
		if changed && port.blame == "" {
			port.blame = name
		}
		all = append(all, lines...)
	}
	clear(t.acls)
	for _, d := range all {
		if d.line == 0 && port.blame != "" { // A default fails only through what a person wrote.
			d.template = port.blame
		}
		if d.word(0) == "acl" {
			_ = t.defineACL(d)
		} else if err := t.routeLine(d, &port); err != nil {
			t.refuseLine(d, err)
		}
	}
	return port
}

func (t *translation) routeLine(d directive, port *portLines) error {
	if d.err != nil {
		return d.err
	}
	if d.key() == forwardPathToHost {
		routes, err := t.routesFor([]factor{{condition: t.acls["path_{backend}"]}})
		port.served = append(port.served, routes...)
		return err
	}
	words, c, err := t.cutClause(d.words)
	action := strings.Join(words, " ")
	switch {
	case d.onlyTunes():
		t.reportLine(d, errors.New("it would change the shared port for every service"))
		return nil
	case err != nil:
		return err
	case action == "default_backend {backend}", action == "use_backend {backend}" && len(c.terms) == 0:
		c.terms = [][]factor{nil}
	case c.unless:
		return errCondition
	case action == "http-request auth realm {realm}" && len(c.terms) == 1:
		port.asksLogin = true
		return asksEveryone(c.terms[0])
	case httpsRule.MatchString(action) && len(c.terms) == 1:
		return t.redirectRoutes(d, c.terms[0], redirectCode(action), port)
	case action != "use_backend {backend}":
		return errNoSetting
	}
	for _, term := range c.terms {
		routes, err := t.routesFor(term)
		if err != nil {
			return err
		}
		port.served = append(port.served, routes...)
	}
	if len(port.served) > maxTests {
		port.served = nil
		return errTooManyRoutes
	}
	return nil
}

// asksEveryone accepts a login rule that exempts nobody on the service's routes.
func asksEveryone(term []factor) error {
	for _, f := range term {
		if f.only(login) != f.negated || (!f.negated && !f.only(host) && !f.only(path)) {
			return errCondition
		}
	}
	return nil
}

func (t *translation) redirectRoutes(d directive, term []factor, code int32, port *portLines) error {
	var where, when []factor
	for _, f := range term {
		if f.only(host) || f.only(path) {
			where = append(where, f)
		} else {
			when = append(when, f)
		}
	}
	routes, err := t.routesFor(where)
	if err != nil {
		return err
	}
	c := clause{terms: [][]factor{when}}
	if len(when) > 0 && redirectWhen(c) != v1alpha1.RedirectAlways {
		// A route's own redirect cannot heed a balancer in front.
		port.served = append(port.served, routes...)
		return t.redirect(d, c, v1alpha1.HTTPSRedirect{Code: code, RoutesOnly: true})
	}
	if code != 301 {
		t.warn(d.template, d.describe()+" is applied with the code 301, as a route's redirect has no other")
	}
	port.redirected = append(port.redirected, routes...)
	return nil
}

var errTooManyRoutes = errors.New("it gives more than 256 routes")

// routesFor returns the routes that match what a term does.
func (t *translation) routesFor(term []factor) (routes []v1alpha1.Route, err error) {
	var hosts, paths []v1alpha1.Route
	for _, f := range term {
		switch {
		case !f.negated && f.only(host) && hosts == nil:
			hosts, err = expand(f.condition, t.hostsFor)
		case !f.negated && f.only(path) && paths == nil:
			paths, err = expand(f.condition, t.pathsFor)
		default:
			err = errCondition
		}
		if err != nil {
			return nil, err
		}
	}
	if hosts == nil {
		hosts = []v1alpha1.Route{{Host: v1alpha1.AnyHost}}
	}
	if paths == nil {
		paths = []v1alpha1.Route{{}}
	}
	if len(hosts)*len(paths) > maxRoutes {
		return nil, errTooManyRoutes
	}
	for _, route := range hosts {
		for _, p := range paths {
			route.Path, route.IgnoreCase = p.Path, p.IgnoreCase
			routes = append(routes, route)
		}
	}
	return routes, nil
}

func expand(tests condition, each func(test) ([]v1alpha1.Route, error)) (routes []v1alpha1.Route, err error) {
	for _, one := range tests {
		more, err := each(one)
		if err != nil {
			return nil, err
		}
		if routes = distinct(append(routes, more...)); len(routes) > maxRoutes {
			return nil, errTooManyRoutes
		}
	}
	return routes, nil
}

func distinct(routes []v1alpha1.Route) []v1alpha1.Route {
	seen := make(map[v1alpha1.Route]bool, len(routes))
	return slices.DeleteFunc(routes, func(r v1alpha1.Route) bool {
		again := seen[r]
		seen[r] = true
		return again
	})
}

// hostsFor ends a suffix at a dot: hdr_end(host) example.com would also have matched badexample.com.
func (t *translation) hostsFor(one test) (routes []v1alpha1.Route, err error) {
	var patterns []string
	switch name, dotted := strings.CutPrefix(strings.ToLower(one.pattern), "."); {
	case one.match == "str" && !dotted:
		patterns = []string{name}
	case one.match == "end" && dotted:
		patterns = []string{"*." + name}
	case one.match == "end", one.match == "dom":
		patterns = []string{name, "*." + name}
	case one.match == "reg":
		patterns = domainPatterns(strings.ToLower(one.pattern))
	}
	if len(patterns) == 0 {
		return nil, errors.New("pacer matches a host by its whole name, or by the domain that it ends in")
	}
	for _, pattern := range patterns {
		for _, own := range t.s.Routes {
			route := v1alpha1.Route{Host: strings.ReplaceAll(pattern, "{hostname}", own.Host)}
			if route.Host != pattern {
				route.HostPort = own.HostPort
			}
			if !routeHost.MatchString(route.Host) {
				return nil, errors.New("it has a host that is not a plain name")
			}
			routes = append(routes, route)
		}
	}
	return routes, nil
}

func domainPatterns(expression string) []string {
	match := domainPattern.FindStringSubmatch(expression)
	if match == nil {
		return nil
	}
	domain := strings.ReplaceAll(match[2], `\`, "")
	if match[1] != "" {
		return []string{"*." + domain}
	}
	return []string{domain, "*." + domain}
}

func (t *translation) pathsFor(one test) (routes []v1alpha1.Route, err error) {
	switch {
	case one.match != "beg":
	case one.pattern == "{path}" && t.s.Routes[0].Path != "":
		for _, own := range t.s.Routes {
			routes = append(routes, v1alpha1.Route{Path: own.Path, IgnoreCase: own.IgnoreCase || one.ignoreCase})
		}
		return routes, nil
	case len(one.pattern) <= 1024 && routePath.MatchString(one.pattern) && !strings.Contains(one.pattern, "{"):
		return []v1alpha1.Route{{Path: one.pattern, IgnoreCase: one.ignoreCase}}, nil
	}
	return nil, errors.New("pacer matches a path by how it begins")
}
