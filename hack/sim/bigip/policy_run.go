package bigipsim

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
)

const httpsRedirectRule = "/Common/_sys_https_redirect"

// verdict is what a virtual's policies and iRules make of one request.
type verdict struct {
	pool     string // empty if no rule chose one
	reset    bool
	location string
	code     int
	plain    bool // no TLS towards the member
}

// runPolicies runs the policies, which may edit the request's headers, and then the one iRule that the simulator knows.
func (d *Device) runPolicies(virtual *object, policies []*object, req *http.Request, client netip.Addr) verdict {
	var v verdict
	for _, policy := range policies {
		for _, rule := range d.matchingRules(policy, req, client) {
			for i := range rule.actions {
				v.act(&rule.actions[i], req, client)
			}
		}
	}
	if !v.reset && v.location == "" && slices.Contains(virtual.uses, ruleKind.key(httpsRedirectRule)) {
		host, _, _ := strings.Cut(req.Host, ":") // which mangles an IPv6 literal, as the device does
		v.location, v.code = "https://"+host+req.RequestURI, http.StatusFound
	}
	return v
}

func (d *Device) matchingRules(policy *object, req *http.Request, client netip.Addr) []policyRule {
	strategy := path.Base(policy.text("strategy"))
	var matching []policyRule
	for _, rule := range policy.rules {
		if slices.ContainsFunc(rule.conditions, func(c clause) bool { return d.holds(&c, req, client) == c.is("not") }) {
			continue
		}
		if matching = append(matching, rule); strategy == "first-match" {
			break
		}
	}
	if strategy == "best-match" && len(matching) > 0 {
		return []policyRule{slices.MaxFunc(matching, func(a, b policyRule) int { return len(a.conditions) - len(b.conditions) })}
	}
	return matching
}

func (d *Device) holds(c *clause, req *http.Request, client netip.Addr) bool {
	if c.is("tcp") {
		return slices.ContainsFunc(c.values, func(value string) bool {
			network, _ := parseNetwork(value) // checked when written
			return network.Contains(client)
		})
	}
	got := d.operand(c, req)
	return slices.ContainsFunc(c.values, func(value string) bool {
		if !c.is("caseSensitive") {
			got, value = strings.ToLower(got), strings.ToLower(value)
		}
		switch {
		case c.is("startsWith"):
			return strings.HasPrefix(got, value)
		case c.is("endsWith"):
			return strings.HasSuffix(got, value)
		case c.is("contains"):
			return strings.Contains(got, value)
		}
		return got == value
	})
}

func (d *Device) operand(c *clause, req *http.Request) string {
	switch {
	case c.is("httpMethod"):
		return req.Method
	case c.is("httpHeader") && !strings.EqualFold(c.texts["tmName"], "Host"):
		return req.Header.Get(c.texts["tmName"])
	case c.is("httpUri"):
		return d.partOfURI(c, req)
	}
	host, port, err := net.SplitHostPort(req.Host)
	switch {
	case c.is("port"):
		return port
	case c.is("host") && err == nil:
		return host
	}
	return req.Host
}

func (d *Device) partOfURI(c *clause, req *http.Request) string {
	written, query, _ := strings.Cut(req.RequestURI, "?")
	if req.URL.IsAbs() {
		written = req.URL.EscapedPath()
	}
	if c.is("normalized") || d.quirks.PathsNormalized {
		written = normalize(written)
	}
	switch {
	case c.is("host"):
		return req.URL.Host // empty unless the request line has a whole URL
	case c.is("queryString"):
		return query
	case c.is("path"):
		return written
	case c.is("pathSegment"):
		if segments := strings.Split(written, "/"); c.numbers["index"] < len(segments) {
			return segments[c.numbers["index"]]
		}
		return ""
	}
	return req.RequestURI
}

func normalize(written string) string {
	decoded, err := url.PathUnescape(written)
	if err != nil {
		return written
	}
	clean := path.Clean(decoded)
	if strings.HasSuffix(decoded, "/") && clean != "/" {
		clean += "/"
	}
	return clean
}

func (v *verdict) act(action *clause, req *http.Request, client netip.Addr) {
	// An action has a location or a value, never both.
	text, ok := evaluate(action.texts["location"]+action.texts["value"], req, client)
	switch header := action.texts["tmName"]; {
	case !ok, action.is("reset"), action.is("shutdown"):
		v.reset = true
	case action.is("select"):
		v.pool = action.texts["pool"]
	case action.is("redirect"):
		v.location, v.code = text, cmp.Or(action.numbers["code"], http.StatusFound)
	case action.is("serverSsl"):
		v.plain = action.is("disable")
	case action.is("insert"):
		req.Header.Add(header, text)
	case action.is("replace"):
		req.Header.Set(header, text)
	case action.is("remove"):
		req.Header.Del(header)
	}
}

// evaluate expands the few Tcl commands that the simulator knows. Any other is an error, which resets the connection.
func evaluate(text string, req *http.Request, client netip.Addr) (string, bool) {
	script, isTcl := strings.CutPrefix(text, "tcl:")
	if !isTcl {
		return text, true
	}
	host, _, _ := strings.Cut(req.Host, ":")
	written, _, _ := strings.Cut(req.RequestURI, "?")
	known := []string{
		`[getfield [HTTP::host] : 1]`, host, `[getfield [HTTP::host] ":" 1]`, host, `[HTTP::host]`, req.Host,
		`[HTTP::uri]`, req.RequestURI, `[HTTP::path]`, written, `[IP::client_addr]`, client.String(),
	}
	rest := script
	for pair := range slices.Chunk(known, 2) {
		rest = strings.ReplaceAll(rest, pair[0], "")
	}
	return strings.NewReplacer(known...).Replace(script), !strings.ContainsAny(rest, "[$")
}
