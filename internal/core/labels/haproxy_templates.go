package labels

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/templates"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// templateLabels returns one port's templates by name. Those that only a site can set are among them, to be reported.
func templateLabels(r *reader) map[string]string {
	prefix := label("HAPROXY_n_").at(r.index)
	var texts map[string]string
	for name, text := range r.app.Labels {
		key, ok := strings.CutPrefix(name, prefix)
		if ok && templates.IsSiteName(key) && !slices.Contains(catalog, label("HAPROXY_n_"+key)) {
			if texts == nil {
				texts = map[string]string{}
			}
			texts[key] = text
		}
	}
	return texts
}

// readTemplates must come after the plain labels, whose settings it changes.
func readTemplates(r *reader, s *v1alpha1.Settings) {
	own := templateLabels(r)
	if len(own)+len(r.opts.Templates) == 0 {
		return
	}
	in := templates.Input{Labels: own, Site: r.opts.Templates, Values: templateValues(r, s)}
	in.Bind = func(words []string) error {
		return r.asLabel(labelHABindOptions, "", func(other *reader) { other.readBindWords(labelHABindOptions, words, s) })
	}
	in.Balance = func(algorithm string) error {
		next := s.DeepCopy()
		err := r.asLabel(labelHABalance, algorithm, func(other *reader) { readAlgorithm(other, next) })
		if err == nil {
			s.HAProxy.Algorithm = next.HAProxy.Algorithm
		}
		return err
	}
	for _, p := range templates.Translate(in, s).Problems {
		name := r.name(label("HAPROXY_n_" + p.Template))
		if p.Site {
			name = "HAPROXY_" + p.Template
		}
		problem := v1alpha1.Problem{Reason: v1alpha1.ReasonUnsupported, Label: name, Message: name + " " + p.Message, Blocking: p.Guard}
		if p.Guard {
			problem.Message += "; " + failsClosed
		}
		// The site's warnings are given once, at the start, and no app's owner could mend them.
		if p.Guard || !p.Site {
			r.report(problem)
		}
	}
}

// asLabel reads part of a template as the plain label that can say the same.
func (r *reader) asLabel(l label, value string, read func(*reader)) error {
	other := &reader{app: &workload.App{Labels: map[string]string{r.name(l): value}}, index: r.index}
	read(other)
	if !other.invalid {
		return nil
	}
	_, complaint, _ := strings.Cut(other.problems[0].Message, "="+quote(value)+" ")
	return errors.New("it " + complaint)
}

func templateValues(r *reader, s *v1alpha1.Settings) map[string]string {
	values := map[string]string{
		"backend": s.Name, "mode": string(s.Mode), "balance": "roundrobin", "appId": Group(r.app),
		"servicePort": strconv.Itoa(int(s.Listener.Port)), "network_allowed": strings.Join(s.Listener.AllowedSources, " "),
		"proxypath": s.HAProxy.StripPrefix, "rootpath": s.HAProxy.ReplaceLocation,
	}
	if s.HAProxy.Algorithm != "" {
		values["balance"] = s.HAProxy.Algorithm
	}
	if host := onlyHost(s.Routes); host != "" {
		values["hostname"] = host
	}
	for _, m := range s.Monitors {
		values["healthCheckPath"] = m.Path
		values["healthCheckIntervalSeconds"] = strconv.Itoa(int(m.IntervalSeconds))
		values["healthCheckTimeoutSeconds"] = strconv.Itoa(int(m.TimeoutSeconds))
		if m.Failures != nil {
			values["healthCheckFalls"] = strconv.Itoa(int(*m.Failures))
			values["healthCheckMaxConsecutiveFailures"] = strconv.Itoa(int(*m.Failures - 1))
		}
	}
	return values
}

// withTemplateGuards changes the guards that a port's plain labels ask for into those that it asks for with its templates.
func withTemplateGuards(r *reader, guards []v1alpha1.Guard) []v1alpha1.Guard {
	if len(templateLabels(r))+len(r.opts.Templates) == 0 {
		return guards
	}
	ports := r.app.ServicePorts()
	if r.index >= len(ports) {
		return guards
	}
	s := &v1alpha1.Settings{}
	readPlainHAProxy(&reader{app: r.app, ports: ports, index: r.index, opts: r.opts}, s)
	before := s.Guards()
	own := &reader{app: r.app, ports: ports, index: r.index, opts: r.opts}
	readTemplates(own, s)
	if own.invalid {
		return append(guards, unsupportedGuard(own.blockingLabels())...)
	}
	after := s.Guards()
	changed := map[v1alpha1.GuardKind]bool{}
	for _, guard := range slices.Concat(v1alpha1.Unmet(before, after), v1alpha1.Unmet(after, before)) {
		changed[guard.Kind] = true
	}
	if s.Listener == nil { // It has TLS only for lack of a port, which is a guard of its own.
		delete(changed, v1alpha1.GuardTLS)
	}
	guards = slices.DeleteFunc(guards, func(g v1alpha1.Guard) bool { return changed[g.Kind] })
	return append(guards, slices.DeleteFunc(after, func(g v1alpha1.Guard) bool { return !changed[g.Kind] })...)
}

func (r *reader) blockingLabels() (names []string) {
	for _, problem := range r.problems {
		if problem.Blocking {
			names = append(names, Printable(problem.Label))
		}
	}
	return slices.Compact(names)
}

// allowedSources returns where settings keep them, which depends on whether the service has a port of its own.
func allowedSources(s *v1alpha1.Settings) *[]string {
	if s.Listener == nil {
		return &s.HAProxy.AllowedSources
	}
	return &s.Listener.AllowedSources
}

// copyTemplateGuard is copyGuard for the kinds that only templates give.
func copyTemplateGuard(kind v1alpha1.GuardKind, s, next *v1alpha1.Settings) {
	to, from := s.HAProxy, next.HAProxy
	switch kind {
	case v1alpha1.GuardNoListener:
		to.AllowedSources, s.Listener = *allowedSources(s), nil
	case v1alpha1.GuardMemberTLS:
		to.MemberTLS = from.MemberTLS
	case v1alpha1.GuardHTTPSRedirect:
		to.HTTPSRedirect = from.HTTPSRedirect
	case v1alpha1.GuardForwardedSources:
		to.ForwardedSources = from.ForwardedSources
	case v1alpha1.GuardHeaders:
		to.RequestHeaders = mergeHeaderRules(to.RequestHeaders, from.RequestHeaders)
		to.ResponseHeaders = mergeHeaderRules(to.ResponseHeaders, from.ResponseHeaders)
	case v1alpha1.GuardNoAppIDRoute:
		to.NoAppIDRoute = true
	default:
		return
	}
	if to.NeedsHTTP() {
		s.Mode = next.Mode
	}
}

// mergeHeaderRules keeps the old rules for other headers, as the tasks that rely on them still serve.
func mergeHeaderRules(old, next []v1alpha1.HeaderRule) []v1alpha1.HeaderRule {
	kept := slices.DeleteFunc(slices.Clone(old), func(rule v1alpha1.HeaderRule) bool {
		return slices.ContainsFunc(next, func(other v1alpha1.HeaderRule) bool { return strings.EqualFold(other.Name, rule.Name) })
	})
	return slices.Concat(kept[:min(len(kept), v1alpha1.MaxHeaderRules-len(next))], next)
}
