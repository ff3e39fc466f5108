package conf

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Rewrites change requests and responses, as the fields of v1alpha1.HAProxySettings say. The JSON names are a stored format.
type Rewrites struct {
	HSTS            bool   `json:"hsts,omitempty"`
	StripPrefix     string `json:"stripPrefix,omitempty"`
	HostHeader      string `json:"hostHeader,omitempty"`
	ReplaceLocation string `json:"replaceLocation,omitempty"`
	RootRedirect    string `json:"rootRedirect,omitempty"`
}

// literal is quote for the places where HAProxy would evaluate what follows a %.
func literal(text string) string { return quote(strings.ReplaceAll(text, "%", "%%")) }

// hostPatterns returns a regular expression for each of the routes' hosts, with any port.
func (p *Proxy) hostPatterns() (patterns []string) {
	for _, r := range p.Routes {
		name, wildcard := strings.CutPrefix(r.Host, v1alpha1.AnyHost)
		pattern := regexp.QuoteMeta(name) + `(:\d+)?`
		if wildcard {
			pattern = `[^/]*` + pattern
		}
		patterns = append(patterns, pattern)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

func (w *writer) rewrites(p *Proxy) {
	w.redirectRoot(p)
	r := p.Rewrites
	if r.HostHeader != "" {
		w.linef("  http-request set-header Host %s", literal(r.HostHeader))
	}
	if r.StripPrefix != "" {
		w.linef("  http-request replace-path %s '/\\1'", quote("(?i)^"+regexp.QuoteMeta(r.StripPrefix)+"/?(.*)"))
	}
	if r.ReplaceLocation != "" {
		w.linef("  acl own_location res.fhdr(location) -m reg '^/([^/]|$)'")
		for _, host := range p.hostPatterns() {
			if !strings.HasPrefix(host, `[^/]*(`) { // With a route for every host, no URL can be told to be the service's.
				w.linef("  acl own_location res.fhdr(location) -m reg -i %s", quote("^(https?:)?//"+host+"/"))
			}
		}
		w.linef("  http-response set-header Location %s if own_location", literal(r.ReplaceLocation))
	}
	if r.HSTS { // A browser obeys the first, so a member's own policy stands.
		w.linef("  http-response set-header Strict-Transport-Security max-age=15768000" +
			" unless { res.fhdr(strict-transport-security) -m found }")
	}
}

// redirectRoot takes as the root every path that a member would get as /.
func (w *writer) redirectRoot(p *Proxy) {
	r := p.Rewrites
	if r.RootRedirect == "" || len(p.Routes) == 0 {
		return
	}
	for _, host := range p.hostPatterns() {
		w.linef("  acl own_host req.hdr(host) -m reg -i %s", quote("^"+host+"$"))
	}
	w.linef("  acl root path /")
	if r.StripPrefix != "" {
		w.linef("  acl root path -i -- %s %s", quote(r.StripPrefix), quote(r.StripPrefix+"/"))
	}
	target, _, _ := strings.Cut(r.RootRedirect, "?")
	// A target that is itself the root would be redirected for ever.
	w.linef("  http-request redirect location %s code 301 if own_host root !{ path -- %s }", literal(r.RootRedirect), quote(target))
}
