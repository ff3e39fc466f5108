package templates

import (
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const maxNetworks = 256

var (
	oldHeaderRule = regexp.MustCompile(`^(req|rsp)(add|i?del)$`)
	denyRule      = regexp.MustCompile(`^(http-request deny( deny_status \d+)?|block|tcp-request (connection|content) reject)$`)
	allowRule     = regexp.MustCompile(`^(http-request allow|tcp-request (connection|content) accept)$`)
	httpsRule     = regexp.MustCompile(`^(?:http-request )?redirect (?:code (\d{3}) )?scheme https(?: code (\d{3}))?$`)
)

// rule reads a line that acts on requests or responses.
func (t *translation) rule(d directive) error {
	switch {
	case (d.word(0) == "http-request" || d.word(0) == "http-response") && headerActions[d.word(1)] != "":
		return t.header(d)
	case oldHeaderRule.MatchString(d.word(0)):
		return t.oldHeader(d)
	}
	words, c, err := t.cutClause(d.words)
	action := strings.Join(words, " ")
	switch {
	case err != nil:
		return err
	case allowRule.MatchString(action):
		return t.allow(c)
	case denyRule.MatchString(action):
		return t.deny(d, c)
	case httpsRule.MatchString(action):
		return t.redirect(d, c, v1alpha1.HTTPSRedirect{Code: redirectCode(action)})
	}
	return errNoSetting
}

// redirectCode takes the words of an httpsRule.
func redirectCode(action string) int32 {
	match := httpsRule.FindStringSubmatch(action)
	code, err := strconv.ParseInt(match[1]+match[2], 10, 32)
	if err != nil {
		return 302
	}
	return int32(code)
}

func (t *translation) redirect(d directive, c clause, redirect v1alpha1.HTTPSRedirect) error {
	if redirect.When = redirectWhen(c); redirect.When == "" {
		return errCondition
	}
	if have := t.s.HAProxy.HTTPSRedirect; have != nil && *have != redirect {
		return errors.New("a service has one redirect to https")
	}
	if redirect.When != v1alpha1.RedirectAlways {
		t.guardedBy = d
	}
	return t.set(func(o *v1alpha1.HAProxyOptions) { o.HTTPSRedirect = &redirect })
}

func redirectWhen(c clause) v1alpha1.RedirectWhen {
	if tests := c.anyOf(); len(tests) == 1 && tests[0].isProto("http") {
		return v1alpha1.RedirectIfForwardedHTTP
	}
	exempt := c.exemptions()
	forwarded := slices.DeleteFunc(slices.Clone(exempt), test.isTLS)
	switch {
	case len(exempt) == 0, slices.ContainsFunc(forwarded, func(one test) bool { return !one.isProto("https") }):
		return ""
	case len(forwarded) > 0:
		return v1alpha1.RedirectUnlessForwardedHTTPS
	}
	return v1alpha1.RedirectAlways
}

func (t *translation) allow(c clause) error {
	tests := c.anyOf()
	if (!tests.only(source) && !tests.only(forwardedSource)) || len(t.allowed) > maxTests {
		return errCondition
	}
	t.allowed = append(t.allowed, tests...)
	return nil
}

// deny reads a rule that keeps out all but some sources.
func (t *translation) deny(d directive, c clause) error {
	exempt := c.exemptions()
	if len(c.terms) > 0 && len(exempt) == 0 {
		return errCondition
	}
	exempt, t.allowed = slices.Concat(t.allowed, exempt), nil
	networks, err := t.networks(exempt)
	switch {
	case err != nil:
		return err
	case exempt.only(source) && len(t.s.Listener.AllowedSources) == 0:
		t.s.Listener.AllowedSources = networks
		return nil
	case exempt.only(forwardedSource) && len(t.s.HAProxy.ForwardedSources) == 0:
		t.guardedBy = d
		return t.set(func(o *v1alpha1.HAProxyOptions) { o.ForwardedSources = networks })
	}
	return errors.New("pacer takes one list of allowed sources, and one for X-Forwarded-For")
}

func (t *translation) networks(tests condition) (networks []string, err error) {
	for _, one := range tests {
		texts, err := t.fill(one.pattern)
		if err != nil || one.match != "str" || strings.TrimSpace(texts) == "" {
			return nil, errCondition
		}
		for text := range strings.FieldsSeq(texts) {
			network, err := netip.ParsePrefix(text)
			if ip, ipErr := netip.ParseAddr(text); ipErr == nil && ip.Zone() == "" {
				network, err = ip.Prefix(ip.BitLen())
			}
			if err != nil || network.Addr().Is4In6() {
				return nil, errCondition
			}
			networks = append(networks, network.Masked().String())
		}
	}
	slices.Sort(networks)
	if networks = slices.Compact(networks); len(networks) > maxNetworks {
		return nil, errors.New("it has more than 256 networks")
	}
	return networks, nil
}

// allowedNetworks reads the templates that carry out the label BACKEND_NETWORK_ALLOWED_ACL.
func (t *translation) allowedNetworks() {
	if t.Values["network_allowed"] == "" {
		return
	}
	prefix := strings.ToUpper(string(t.s.Mode))
	name := prefix + "_BACKEND_NETWORK_ALLOWED_ACL"
	match, matchChanged := t.lines(name)
	rules, rulesChanged := t.lines(prefix + "_BACKEND_ACL_ALLOW_DENY")
	if !matchChanged && !rulesChanged {
		return
	}
	labelled := t.s.Listener.AllowedSources
	t.s.Listener.AllowedSources = nil
	t.each(match, t.backendLine)
	for _, d := range rules {
		if !rulesChanged && len(match) > 0 { // The line that a person wrote is the one to mend.
			d.template, d.line = name, match[0].line
		}
		t.each([]directive{d}, t.backendLine)
	}
	if len(t.s.Listener.AllowedSources)+len(t.s.HAProxy.ForwardedSources) > 0 {
		return
	}
	t.s.Listener.AllowedSources = labelled
	if !matchChanged {
		name = prefix + "_BACKEND_ACL_ALLOW_DENY"
	}
	t.refuse(name, "leaves out the list of allowed sources, or the rule that denies the rest")
}

// checkForwarded refuses a guard that would see a header as the client sent it, where the template changes it first.
func (t *translation) checkForwarded() {
	h := t.s.HAProxy
	for _, rule := range h.RequestHeaders {
		proto := h.HTTPSRedirect != nil && h.HTTPSRedirect.When != v1alpha1.RedirectAlways &&
			strings.EqualFold(rule.Name, string(v1alpha1.ForwardedProto)) && rule.Over != v1alpha1.OverTLS
		if proto || (len(h.ForwardedSources) > 0 && strings.EqualFold(rule.Name, string(v1alpha1.ForwardedFor))) {
			t.refuseLine(t.guardedBy, errors.New("it relies on a header that another line changes"))
		}
	}
}
