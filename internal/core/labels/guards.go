package labels

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// guardsAsked returns the protection that one port of a definition asks for. The rest of its labels
// need not be valid. A guard counts even if its name is misspelt, or its value cannot be used.
func guardsAsked(app *workload.App, index int, opts Options) (guards []v1alpha1.Guard) {
	r := &reader{app: respelt(app, index), index: index, opts: opts}
	if opts.onBigIP {
		guards = append(guards, f5Guards(r)...)
	}
	if opts.onHAProxy {
		guards = append(guards, haproxyGuards(r)...)
	}
	return guards
}

// respelt returns an app that has only the labels for one port, with each near miss also under its right name.
func respelt(app *workload.App, index int) *workload.App {
	labels := map[string]string{}
	for name, value := range app.Labels {
		if !forAnotherPort(name, index) {
			labels[name] = value
		}
	}
	for _, s := range unreadLabels(&workload.App{Labels: labels}, index+1) {
		if _, present := labels[s.meant.at(index)]; !present && s.nearMiss() && s.concerns(index) {
			labels[s.meant.at(index)] = labels[s.name]
		}
	}
	narrowed := *app
	narrowed.Labels = labels
	return &narrowed
}

// guard returns no guard if the label is absent.
func (r *reader) guard(l label, kind v1alpha1.GuardKind, values []string) []v1alpha1.Guard {
	if !r.has(l) {
		return nil
	}
	return []v1alpha1.Guard{{Kind: kind, Values: values}}
}

func (r *reader) filled(l label) bool {
	return len(r.list(l)) > 0 || len(r.app.Labels[r.name(l)]) > maxLabelBytes
}

func (r *reader) pathTexts(l label) (texts []string) {
	for _, path := range r.paths(l) {
		texts = append(texts, string(path))
	}
	return texts
}

func f5Guards(r *reader) []v1alpha1.Guard {
	if r.filled(labelTemplate) {
		var names []string
		for _, l := range r.guardLabels() {
			names = append(names, r.name(l))
		}
		return unsupportedGuard(names)
	}
	guards := slices.Concat(
		r.guard(labelServerSSLProfile, v1alpha1.GuardServerTLS, r.pathTexts(labelServerSSLProfile)),
		r.guard(labelAllowedSources, v1alpha1.GuardAllowedSources, r.networks(labelAllowedSources)),
		r.guard(labelIRules, v1alpha1.GuardIRules, r.pathTexts(labelIRules)),
		r.guard(labelVLANs, v1alpha1.GuardVLANs, r.pathTexts(labelVLANs)),
		f5RouteGuards(r),
	)
	if r.filled(labelSSLProfile) {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardTLS, Values: r.pathTexts(labelSSLProfile)})
	}
	return guards
}

func haproxyGuards(r *reader) (guards []v1alpha1.Guard) {
	if r.filled(labelHACert) {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardTLS})
	}
	if r.filled(labelHAAllowed) {
		networks := r.networks(labelHAAllowed)
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardAllowedSources, Values: networks[:min(len(networks), maxSources)]})
	}
	if r.filled(labelHAPath) {
		paths, _ := readPaths(r)
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardPaths, Values: paths[:min(len(paths), maxRoutes)]})
	}
	if r.flag(labelHARedirect) {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardRedirect})
	}
	if r.has(labelHAAuth) {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardAuth})
	}
	if asksForHSTS(r) {
		guards = append(guards, v1alpha1.Guard{Kind: v1alpha1.GuardHSTS})
	}
	guards = append(guards, bindGuards(r)...)
	unsupported := &reader{app: r.app, index: r.index}
	reportUnsupported(unsupported)
	return withTemplateGuards(r, append(guards, unsupportedGuard(unsupported.blockingLabels())...))
}

// asksForHSTS is false in the mode tcp, where the label does nothing.
func asksForHSTS(r *reader) bool {
	ports := r.app.ServicePorts()
	if !r.flag(labelHAHSTS) || r.index >= len(ports) {
		return false
	}
	s := &v1alpha1.Settings{}
	readPlainHAProxy(&reader{app: r.app, ports: ports, index: r.index, opts: r.opts}, s)
	return s.HAProxy.HSTS
}

// bindGuards cannot tell what options that it cannot read would have kept out, so nothing gives those.
func bindGuards(r *reader) []v1alpha1.Guard {
	if !r.filled(labelHABindOptions) {
		return nil
	}
	s := &v1alpha1.Settings{Listener: &v1alpha1.Listener{}, HAProxy: &v1alpha1.HAProxySettings{}}
	if file, _ := r.word(labelHACert); file != "" {
		s.Listener.TLS = &v1alpha1.TLS{CertificateFile: file}
	}
	s.Routes = readHosts(r)
	own := &reader{app: r.app, index: r.index}
	readBindOptions(own, s)
	switch {
	case own.invalid:
		return unsupportedGuard([]string{r.name(labelHABindOptions)})
	case s.Listener.TLS != nil && !r.filled(labelHACert):
		return append(s.HAProxy.Guards(), v1alpha1.Guard{Kind: v1alpha1.GuardTLS})
	}
	return s.HAProxy.Guards()
}

// protection returns what the labels of a service on HAProxy ask for to keep clients out, or nil.
// It is for invalid labels, which give no settings to say so.
func protection(app *workload.App, index int, opts Options) *v1alpha1.Protection {
	r := &reader{app: respelt(app, index), index: index, opts: opts}
	groups, _ := haproxyGroups(app, index)
	s := &v1alpha1.Settings{}
	readRoutes(r, s)
	return v1alpha1.NewProtection(haproxyGuards(r), groups[:min(len(groups), maxHAProxyGroups)], s.Routes)
}

func unsupportedGuard(names []string) []v1alpha1.Guard {
	if len(names) == 0 {
		return nil
	}
	return []v1alpha1.Guard{{Kind: v1alpha1.GuardUnsupported, Values: names}}
}

// noteGuards records guards in a set, and returns what its members call them.
func noteGuards(set *v1alpha1.MemberSet, guards []v1alpha1.Guard) (id string) {
	if len(guards) == 0 {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", guards))
	id = fmt.Sprintf("%x", sum[:6])
	if !slices.ContainsFunc(set.Guards, func(known v1alpha1.GuardSet) bool { return known.ID == id }) {
		set.Guards = append(set.Guards, v1alpha1.GuardSet{ID: id, Guards: guards})
	}
	return id
}
