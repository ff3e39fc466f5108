package v1alpha1

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The kinds of guard that HAProxyOptions give.
const (
	GuardNoListener       GuardKind = "NoListener"
	GuardNoAppIDRoute     GuardKind = "NoAppIDRoute"
	GuardMemberTLS        GuardKind = "MemberTLS"
	GuardHTTPSRedirect    GuardKind = "HTTPSRedirect"
	GuardForwardedSources GuardKind = "ForwardedSources"
	GuardHeaders          GuardKind = "Headers"
)

// MaxHeaderRules is the most that requests, or responses, may have.
const MaxHeaderRules = 32

var (
	timeoutText     = regexp.MustCompile(`^([1-9][0-9]{0,9})(ms|s|m|h|d)$`)
	headerName      = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)
	headerValue     = regexp.MustCompile(`^[ -~]*$`)
	framingHeader   = regexp.MustCompile(`(?i)^(content-length|transfer-encoding)(:|$)`)
	checkHeader     = regexp.MustCompile(`^[A-Za-z0-9_-]+: [ -~]+$`)
	checkStatuses   = regexp.MustCompile(`^([1-5][0-9]{2}(-[1-5][0-9]{2})?(,[1-5][0-9]{2}(-[1-5][0-9]{2})?)*)?$`)
	authorityFile   = regexp.MustCompile(`^(/[A-Za-z0-9_.@+=,:~/-]+)?$`)
	tlsServerName   = regexp.MustCompile(`^[A-Za-z0-9_.-]{0,253}$`)
	redirectWhens   = []RedirectWhen{RedirectAlways, RedirectUnlessForwardedHTTPS, RedirectIfForwardedHTTP}
	timeoutUnits    = map[string]int64{"ms": 1, "s": 1000, "m": 60 * 1000, "h": 3600 * 1000, "d": 24 * 3600 * 1000}
	protectiveNames = regexp.MustCompile(`(?i)^(strict-transport-security|content-security-policy|x-frame-options|` +
		`x-content-type-options|x-xss-protection|referrer-policy|permissions-policy|cross-origin-.*|cache-control)$`)
)

// Duration returns 0 for a timeout that is absent, misspelt, or longer than HAProxy can count.
func (t Timeout) Duration() time.Duration {
	parts := timeoutText.FindStringSubmatch(string(t))
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseInt(parts[1], 10, 64) // Ten digits fit.
	milliseconds := number * timeoutUnits[parts[2]]
	if milliseconds > math.MaxInt32 {
		return 0
	}
	return time.Duration(milliseconds) * time.Millisecond
}

// ByName returns the timeouts by HAProxy's names for them.
func (t *HAProxyTimeouts) ByName() map[string]*Timeout {
	return map[string]*Timeout{
		"connect": &t.Connect, "server": &t.Server, "client": &t.Client, "tunnel": &t.Tunnel, "queue": &t.Queue,
		"http-request": &t.HTTPRequest, "http-keep-alive": &t.HTTPKeepAlive,
	}
}

// Validate repeats the CRD's limits, for settings that have not come through a store, and adds those that it cannot state.
func (o *HAProxyOptions) Validate() error {
	t := o.Timeouts
	for _, timeout := range []Timeout{t.Connect, t.Server, t.Client, t.Tunnel, t.Queue, t.HTTPRequest, t.HTTPKeepAlive} {
		if timeout != "" && timeout.Duration() == 0 {
			return fmt.Errorf("the timeout %q is not from 1ms to 24d", timeout)
		}
	}
	for _, network := range slices.Concat(o.AllowedSources, o.ForwardedSources) {
		if _, err := netip.ParsePrefix(network); err != nil {
			return fmt.Errorf("the source %q is not a network", network)
		}
	}
	errs := []error{o.MemberTLS.validate(), o.Check.validate(), o.HTTPSRedirect.validate()}
	for _, rule := range slices.Concat(o.RequestHeaders, o.ResponseHeaders) {
		errs = append(errs, rule.validate())
	}
	switch {
	case max(len(o.RequestHeaders), len(o.ResponseHeaders)) > MaxHeaderRules:
		return fmt.Errorf("requests and responses may each have %d header rules", MaxHeaderRules)
	case max(len(o.AllowedSources), len(o.ForwardedSources)) > 256:
		return errors.New("there are more than 256 networks")
	case slices.ContainsFunc(o.ResponseHeaders, func(rule HeaderRule) bool { return rule.From == FromHost }):
		return errors.New("a response's header cannot take its value from Host")
	case !tlsFile.MatchString(o.HostCertificateFile):
		return errors.New("the certificate file is not an absolute path with no spaces or quotes")
	case !oneOf(o.KeepAlive, "", KeepAliveBoth, KeepAliveClient, KeepAliveNone):
		return errors.New("keepAlive is not Both, Client or None")
	case !oneOf(o.SendProxy, "", ProxyV1, ProxyV2):
		return errors.New("sendProxy is not V1 or V2")
	}
	return errors.Join(errs...)
}

func oneOf[T comparable](value T, allowed ...T) bool { return slices.Contains(allowed, value) }

func (t *MemberTLS) validate() error {
	switch {
	case t == nil:
		return nil
	case (t.CAFile != "") == t.InsecureSkipVerify:
		return errors.New("TLS to members needs either a CA file, or to be told not to verify")
	case len(t.CAFile) > 1024 || !authorityFile.MatchString(t.CAFile):
		return errors.New("the CA file is not an absolute path with no spaces or quotes")
	case !tlsServerName.MatchString(t.ServerName):
		return errors.New("the members' server name is not a host name")
	}
	return nil
}

func (c HAProxyCheck) validate() error {
	unusable := func(header string) bool {
		return len(header) > 1024 || !checkHeader.MatchString(header) || framingHeader.MatchString(header)
	}
	switch {
	case !oneOf(c.Method, "", "GET", "HEAD", "OPTIONS", "POST"):
		return errors.New("the check's method is not GET, HEAD, OPTIONS or POST")
	case len(c.Headers) > 8 || slices.ContainsFunc(c.Headers, unusable):
		return errors.New("a check may have 8 headers, each NAME: VALUE in printable ASCII, and no body")
	case len(c.Statuses) > 255 || !checkStatuses.MatchString(c.Statuses):
		return errors.New("the check's statuses are not a list such as 200-299,401")
	}
	return nil
}

// Passes reports whether a status is among Statuses.
func (c HAProxyCheck) Passes(status int) bool {
	for span := range strings.SplitSeq(c.Statuses, ",") {
		first, last, _ := strings.Cut(span, "-")
		lowest, errFirst := strconv.Atoi(first)
		highest, errLast := strconv.Atoi(cmp.Or(last, first))
		if errFirst == nil && errLast == nil && lowest <= status && status <= highest {
			return true
		}
	}
	return false
}

func (r *HTTPSRedirect) validate() error {
	if r != nil && (!oneOf(r.When, redirectWhens...) || !oneOf(r.Code, 0, 301, 302, 303, 307, 308)) {
		return errors.New("the redirect needs to say when, and the code 301, 302, 303, 307 or 308")
	}
	return nil
}

// validate leaves the value out of its errors, as it may be a token.
func (r HeaderRule) validate() error {
	switch {
	case !headerName.MatchString(r.Name):
		return errors.New("a header's name may hold only letters, digits, dashes and underscores")
	case framingHeader.MatchString(r.Name):
		return fmt.Errorf("%s says where a message ends, and cannot be changed", r.Name)
	case len(r.Value) > 2048 || !headerValue.MatchString(r.Value):
		return fmt.Errorf("the value of %s is not up to 2048 printable ASCII characters", r.Name)
	case !oneOf(r.Action, HeaderSet, HeaderAdd, HeaderRemove), !oneOf(r.Over, "", OverTLS, OverPlain),
		!oneOf(r.From, "", FromClientAddress, FromListenerPort, FromHost):
		return fmt.Errorf("the rule for %s has an unknown action, from or over", r.Name)
	case r.Action != HeaderRemove && (r.Value == "") == (r.From == ""):
		return fmt.Errorf("the header %s needs either a value or from", r.Name)
	}
	return nil
}

// NeedsHTTP reports whether any option would be lost in the mode tcp.
func (o *HAProxyOptions) NeedsHTTP() bool {
	return len(o.RequestHeaders)+len(o.ResponseHeaders)+len(o.ForwardedSources) > 0 || o.HTTPSRedirect != nil
}

// ProtectiveHeader reports whether a response's header tells browsers to be careful.
func ProtectiveHeader(name string) bool { return protectiveNames.MatchString(name) }

func (o *HAProxyOptions) guards() (guards []Guard) {
	if o.NoAppIDRoute {
		guards = append(guards, Guard{Kind: GuardNoAppIDRoute})
	}
	if len(o.AllowedSources) > 0 {
		guards = append(guards, Guard{Kind: GuardAllowedSources, Values: o.AllowedSources})
	}
	if len(o.ForwardedSources) > 0 {
		guards = append(guards, Guard{Kind: GuardForwardedSources, Values: o.ForwardedSources})
	}
	if o.MemberTLS != nil {
		guard := Guard{Kind: GuardMemberTLS}
		if o.MemberTLS.CAFile != "" {
			guard.Values = []string{"verified"}
		}
		guards = append(guards, guard)
	}
	if r := o.HTTPSRedirect; r != nil {
		guard := Guard{Kind: GuardHTTPSRedirect}
		for _, when := range redirectWhens[max(slices.Index(redirectWhens, r.When), 0):] { // Each covers those after it.
			guard.Values = append(guard.Values, string(when))
		}
		if !r.RoutesOnly {
			guard.Values = append(guard.Values, "EveryPort")
		}
		guards = append(guards, guard)
	}
	if names := o.guardedHeaders(); len(names) > 0 {
		guards = append(guards, Guard{Kind: GuardHeaders, Values: names})
	}
	return guards
}

// guardedHeaders names those that a client cannot forge, those that it must not see, and those that protect it.
func (o *HAProxyOptions) guardedHeaders() (names []string) {
	for _, rule := range o.RequestHeaders {
		// Declared settings have always been free to differ in these two.
		forwarded := strings.EqualFold(rule.Name, string(ForwardedPort)) || strings.EqualFold(rule.Name, string(ForwardedProto))
		if rule.Action != HeaderAdd && !forwarded {
			names = append(names, "request:"+strings.ToLower(rule.Name))
		}
	}
	for _, rule := range o.ResponseHeaders {
		if rule.Action == HeaderRemove || ProtectiveHeader(rule.Name) {
			names = append(names, "response:"+strings.ToLower(rule.Name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
