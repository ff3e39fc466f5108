package templates

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var (
	headerActions = map[string]v1alpha1.HeaderAction{
		"set-header": v1alpha1.HeaderSet, "add-header": v1alpha1.HeaderAdd, "del-header": v1alpha1.HeaderRemove,
	}
	headerSources = map[string]v1alpha1.HeaderSource{
		"%[src]": v1alpha1.FromClientAddress, "%ci": v1alpha1.FromClientAddress, "%[dst_port]": v1alpha1.FromListenerPort,
		"%fp": v1alpha1.FromListenerPort, "%[hdr(host)]": v1alpha1.FromHost, "%[req.hdr(host)]": v1alpha1.FromHost,
	}
	forwardedLines = map[string]v1alpha1.ForwardedHeader{
		"forwardfor": v1alpha1.ForwardedFor, "X-Forwarded-Port": v1alpha1.ForwardedPort, "X-Forwarded-Proto": v1alpha1.ForwardedProto,
	}
	// headerPattern is how rspidel and its kin name one header.
	headerPattern = regexp.MustCompile(`^\^([A-Za-z0-9_-]+):(\.\*\$?)?$`)
	// prefixPattern is the usual way to take a prefix off the request line.
	prefixPattern = regexp.MustCompile(`^\^\(\[\^ :?\]\*\) (/[\w~/-]*?|\{proxypath\})/?\??\(\.\*\)\$? \\1 /\\2$`)
)

func (t *translation) httpOptions() {
	added, removed := t.changes(httpOptions)
	for _, d := range removed {
		header := forwardedLines[d.word(1)] + forwardedLines[d.word(2)]
		t.s.HAProxy.OmitForwarded = append(t.s.HAProxy.OmitForwarded, header)
	}
	t.each(added, t.backendLine)
}

// forward undoes the omission of a header, for a line that asks for it in other words.
func (t *translation) forward(header v1alpha1.ForwardedHeader) {
	omitted := slices.DeleteFunc(t.s.HAProxy.OmitForwarded, func(other v1alpha1.ForwardedHeader) bool { return other == header })
	t.s.HAProxy.OmitForwarded = slices.Concat(omitted)
}

func (t *translation) forwardFor(d directive) error {
	if len(d.words) == 4 && d.word(2) == "header" {
		rule := v1alpha1.HeaderRule{Action: v1alpha1.HeaderAdd, Name: d.word(3), From: v1alpha1.FromClientAddress}
		return t.addHeaderRule("http-request", rule)
	}
	t.forward(v1alpha1.ForwardedFor)
	if len(d.words) > 2 {
		t.warn(d.template, d.describe()+" is applied without its arguments, for which pacer has no setting")
	}
	return nil
}

func (t *translation) hsts() {
	if !t.s.HAProxy.HSTS {
		return
	}
	added, removed := t.changes(hstsOptions)
	t.each(added, t.backendLine)
	own := func(rule v1alpha1.HeaderRule) bool {
		return strings.EqualFold(rule.Name, "Strict-Transport-Security") && rule.Action != v1alpha1.HeaderRemove
	}
	switch {
	case len(removed) == 0:
	case slices.ContainsFunc(t.s.HAProxy.ResponseHeaders, own):
		t.s.HAProxy.HSTS = false
	default:
		t.keep(hstsOptions, "the HSTS header", "USE_HSTS")
	}
}

// header reads http-request or http-response with set-header, add-header or del-header.
func (t *translation) header(d directive) error {
	rule, err := t.headerRule(d)
	if err == nil {
		err = t.addHeaderRule(d.word(0), rule)
	}
	if err == nil {
		return nil
	}
	name := strings.ToLower(d.word(2))
	for _, header := range []v1alpha1.ForwardedHeader{v1alpha1.ForwardedPort, v1alpha1.ForwardedProto} {
		if strings.EqualFold(name, string(header)) { // Better pacer's own value than one that a client made up.
			t.forward(header)
		}
	}
	if d.word(0) == "http-response" && d.word(1) == "add-header" && strings.HasPrefix(name, "x-") && !v1alpha1.ProtectiveHeader(name) {
		return tuning{err}
	}
	return err
}

func (t *translation) headerRule(d directive) (rule v1alpha1.HeaderRule, err error) {
	rule = v1alpha1.HeaderRule{Action: headerActions[d.word(1)], Name: d.word(2)}
	length := 4
	if rule.Action == v1alpha1.HeaderRemove {
		length = 3
	}
	if len(d.words) < length {
		return rule, errors.New("it lacks a name or a value")
	}
	if rule.Over, err = t.transport(d.words[length:]); err != nil || rule.Action == v1alpha1.HeaderRemove {
		return rule, err
	}
	if rule.From = headerSources[strings.ToLower(d.word(3))]; rule.From != "" {
		return rule, nil
	}
	if strings.Contains(strings.ReplaceAll(d.word(3), "%%", ""), "%") {
		return rule, errors.New("pacer has no setting for a value that HAProxy works out; write %% for a percent sign")
	}
	rule.Value, err = t.fill(strings.ReplaceAll(d.word(3), "%%", "%"))
	return rule, err
}

// transport reads what may follow a header's value.
func (t *translation) transport(words []string) (v1alpha1.Transport, error) {
	extra, c, err := t.cutClause(words)
	isTLS := func(tests condition) bool { return len(tests) == 1 && tests[0].isTLS() }
	switch {
	case err != nil:
		return "", err
	case len(extra) > 0:
		return "", errors.New("a value with spaces needs quotes")
	case len(c.terms) == 0:
		return "", nil
	case isTLS(c.anyOf()):
		return v1alpha1.OverTLS, nil
	case isTLS(c.exemptions()):
		return v1alpha1.OverPlain, nil
	}
	return "", errCondition
}

// oldHeader reads reqadd, rspadd, reqidel and rspidel, which HAProxy no longer has. Their values are literal.
func (t *translation) oldHeader(d directive) error {
	over, err := t.transport(d.words[min(2, len(d.words)):])
	if err != nil {
		return err
	}
	text, err := t.fill(d.word(1))
	if err != nil {
		return err
	}
	name, value, _ := strings.Cut(text, ":")
	rule := v1alpha1.HeaderRule{Action: v1alpha1.HeaderAdd, Name: name, Value: strings.TrimSpace(value), Over: over}
	if strings.HasSuffix(d.word(0), "del") {
		match := headerPattern.FindStringSubmatch(text)
		if match == nil {
			return errors.New("pacer can only remove a header by its name")
		}
		rule = v1alpha1.HeaderRule{Action: v1alpha1.HeaderRemove, Name: match[1], Over: over}
	}
	if strings.HasPrefix(d.word(0), "req") {
		return t.addHeaderRule("http-request", rule)
	}
	return t.addHeaderRule("http-response", rule)
}

func (t *translation) addHeaderRule(side string, rule v1alpha1.HeaderRule) error {
	return t.set(func(o *v1alpha1.HAProxyOptions) {
		if side == "http-request" {
			o.RequestHeaders = append(o.RequestHeaders, rule)
		} else {
			o.ResponseHeaders = append(o.ResponseHeaders, rule)
		}
	})
}

// rewrites reads the templates behind the labels that change a request's path or a response's Location.
func (t *translation) rewrites() {
	h := t.s.HAProxy
	if h.StripPrefix != "" {
		added, removed := t.changes(proxyPassGlue)
		for _, d := range removed {
			if d.key() == replaceHost {
				h.HostHeader = ""
			} else {
				h.StripPrefix = ""
			}
		}
		t.each(added, t.backendLine)
	}
	if h.ReplaceLocation != "" {
		added, removed := t.changes(revProxyGlue)
		if slices.ContainsFunc(removed, func(d directive) bool { return d.word(0) != "acl" }) {
			h.ReplaceLocation = ""
		}
		t.each(added, t.backendLine)
	}
}

func (t *translation) replaceInRequest(d directive) error {
	match := prefixPattern.FindStringSubmatch(strings.Join(d.words[1:], " "))
	if match == nil || !t.http() || t.s.HAProxy.StripPrefix != "" {
		return errors.New("the only rewrite that pacer makes is to take one prefix off the path, in the mode http")
	}
	prefix, err := t.fill(match[1])
	if err != nil || !v1alpha1.IsStripPrefix(prefix) {
		return errors.New("its prefix is not a plain path")
	}
	t.s.HAProxy.StripPrefix = prefix
	return nil
}
