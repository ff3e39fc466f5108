package templates

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Site is what the templates in marathon-lb's environment and templates folder ask for. Whoever runs pacer wrote them,
// so the parts about HAProxy itself stay text, as in --haproxy-template.
type Site struct {
	// Apps replace the defaults of every app's templates.
	Apps map[string]string
	// Head holds the global and defaults sections. Empty means pacer's own.
	Head string
	// HTTP, HTTPS and AppID are the shared ports.
	HTTP, HTTPS, AppID Listener
	// StatsAddress is empty unless HEAD moves the statistics.
	StatsAddress string
	// Warnings name what is left out.
	Warnings []string
}

// Listener is what a template says of a shared port. The zero value changes nothing.
type Listener struct {
	// Address is IP:PORT or :PORT, and empty for the usual one.
	Address      string
	Certificates []string
	// BindOptions and Lines are HAProxy's configuration.
	BindOptions string
	Lines       []string
}

var (
	optionName = regexp.MustCompile(`^[a-z][a-z0-9 ._/-]*$`)
	optionLine = regexp.MustCompile(`(?m)^[ \t]*option[ \t].*\n?`)
)

// ReadSite takes templates by name, the text of HAPROXY_GLOBAL_DEFAULT_OPTIONS, and the head that holds without them.
func ReadSite(texts map[string]string, defaultOptions, base string) (Site, error) {
	r := siteReader{texts: texts}
	r.Head = r.withOptions(base, defaultOptions)
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		r.read(name, texts[name])
	}
	r.tryApps()
	return r.Site, errors.Join(r.errs...)
}

type siteReader struct {
	Site
	texts map[string]string
	errs  []error
}

func (r *siteReader) refuse(d directive, why string) {
	r.errs = append(r.errs, fmt.Errorf("HAPROXY_%s %s cannot be translated: %s", d.template, d.describe(), why))
}

func (r *siteReader) warn(name, message string) {
	if warning := "HAPROXY_" + name + " " + message; !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

func (r *siteReader) read(name, text string) {
	if len(text) > MaxBytes {
		r.errs = append(r.errs, fmt.Errorf("HAPROXY_%s is longer than the limit of %d KiB", name, MaxBytes>>10))
		return
	}
	lines := parse(name, text)
	switch {
	case name == head:
		r.readHead(lines)
	case name == httpHead:
		r.HTTP = r.listener(name, lines, ":80")
	case name == httpsHead:
		r.HTTPS = r.listener(name, lines, ":443")
	case name == appIDHead:
		r.AppID = r.listener(name, lines, ":9091")
	case asDefault(name, lines):
	case strings.HasPrefix(name, "MAP_"):
		r.errs = append(r.errs, fmt.Errorf("HAPROXY_%s differs from its default, but pacer routes without map files; "+
			"put the change in HAPROXY_%s", name, strings.TrimPrefix(name, "MAP_")))
	case strings.HasPrefix(name, "HTTPS_GROUPED_"):
		r.errs = append(r.errs, fmt.Errorf("HAPROXY_%s differs from its default, but pacer has one HTTPS frontend for all hosts; "+
			"put the change in HAPROXY_%s, or in an app's BIND_OPTIONS", name, httpsHead))
	case name == rootRedirect:
		r.errs = append(r.errs, fmt.Errorf("HAPROXY_%s differs from its default; pacer answers / with a 301 to the app's label", name))
	case IsName(name), name == httpAllowDeny, name == tcpAllowDeny:
		if r.Apps == nil {
			r.Apps = map[string]string{}
		}
		r.Apps[name] = text
	default:
		r.warn(name, "has no effect: marathon-lb never used it")
	}
}

// withOptions puts a list of options in place of the head's own, which must be in its last section.
func (r *siteReader) withOptions(base, list string) string {
	if strings.TrimSpace(list) == "" {
		return base
	}
	if _, replaced := r.texts[head]; replaced {
		r.warn("GLOBAL_DEFAULT_OPTIONS", "has no effect beside HAPROXY_HEAD")
	}
	text := strings.TrimRight(optionLine.ReplaceAllString(base, ""), "\n") + "\n"
	for option := range strings.SplitSeq(list, ",") {
		switch option = strings.TrimSpace(option); {
		case option == "", option == "redispatch": // Each service has it, in the form that tries another member at once.
		case optionName.MatchString(option):
			text += "  option " + option + "\n"
		default:
			r.errs = append(r.errs, fmt.Errorf("HAPROXY_GLOBAL_DEFAULT_OPTIONS has %q, which is not an option of HAProxy's", option))
		}
	}
	return text
}

// tryApps translates the site's templates for every kind of service, so that one which would close them all stops the start.
func (r *siteReader) tryApps() {
	if len(r.Apps) == 0 {
		return
	}
	var refused []string
	for kind := range 1 << 6 {
		s := exampleService(kind)
		in := exampleInput(s)
		in.Site = r.Apps
		result := Translate(in, s)
		if result.Target != nil {
			refused = append(refused, serverOptions+" names a fixed address for every app; make it a label of the app that needs it")
		}
		for _, p := range result.Problems {
			// A rule for requests says nothing against a site that has no service in the mode tcp.
			if p.Guard && (s.Mode == v1alpha1.ModeHTTP || strings.Contains(p.Template, "TCP")) {
				refused = append(refused, p.Template+" "+p.Message)
			} else if s.Mode == v1alpha1.ModeHTTP {
				r.warn(p.Template, p.Message)
			}
		}
	}
	slices.Sort(refused)
	for _, message := range slices.Compact(refused) {
		r.errs = append(r.errs, errors.New("HAPROXY_"+message))
	}
}

func exampleInput(s *v1alpha1.Settings) Input {
	return Input{
		Bind: func([]string) error { return nil }, Balance: func(string) error { return nil },
		Values: map[string]string{
			"backend": "a", "balance": "roundrobin", "mode": string(s.Mode), "hostname": "a.example", "appId": "/a", "servicePort": "1",
			"proxypath": "/a", "rootpath": "/a", "network_allowed": strings.Join(s.Listener.AllowedSources, " "),
			"healthCheckPath": "/a", "healthCheckIntervalSeconds": "1", "healthCheckTimeoutSeconds": "1",
			"healthCheckFalls": "1", "healthCheckMaxConsecutiveFailures": "0",
		},
	}
}

// exampleService has the features that the bits of kind name.
func exampleService(kind int) *v1alpha1.Settings {
	has := func(bit int) bool { return kind&(1<<bit) != 0 }
	s := &v1alpha1.Settings{
		Mode: v1alpha1.ModeTCP, Listener: &v1alpha1.Listener{Port: 1}, HAProxy: &v1alpha1.HAProxySettings{},
		Monitors: []v1alpha1.Monitor{{
			Type: v1alpha1.MonitorHTTP, Path: "/a", IntervalSeconds: 1, TimeoutSeconds: 1, Failures: new(int32(1)),
		}},
	}
	if has(0) {
		s.Listener.AllowedSources = []string{"192.0.2.0/24"}
	}
	if !has(1) {
		return s
	}
	s.Mode, s.Stickiness = v1alpha1.ModeHTTP, &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie}
	s.HAProxy.HSTS, s.HAProxy.StripPrefix, s.HAProxy.ReplaceLocation = has(2), "/a", "/a"
	route := v1alpha1.Route{Host: "a.example", RedirectToHTTPS: has(2)}
	if has(3) {
		route.Path = "/a"
	}
	s.Routes = []v1alpha1.Route{route}
	if has(4) {
		route.Host = "b.example"
		s.Routes = append(s.Routes, route)
	}
	if has(5) {
		s.HAProxy.Auth = &v1alpha1.BasicAuth{}
	}
	return s
}
