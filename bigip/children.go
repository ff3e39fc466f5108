package bigip

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// pacer never changes people's profiles. Where it needs one a little different, it makes a child, which
// inherits the rest. Any number of virtual servers may use a child, and it goes after the last.

var childPrefixes = map[icontrol.Kind]string{icontrol.HTTPProfiles: "pacer_xff_", icontrol.ClientSSLs: "pacer_sni_"}

var childKinds = []icontrol.Kind{icontrol.HTTPProfiles, icontrol.ClientSSLs}

type child struct {
	key
	fields icontrol.Profile
}

// newChild names a child after what it is, so that none ever has to change.
func newChild(kind icontrol.Kind, partition string, fields icontrol.Profile) child {
	sum := sha256.Sum256([]byte(fields.DefaultsFrom + " " + fields.ServerName))
	return child{key{kind, fullPath(partition, fmt.Sprintf("%s%.6x", childPrefixes[kind], sum))}, fields}
}

func forwardingChild(partition, parent string) child {
	return newChild(icontrol.HTTPProfiles, partition, icontrol.Profile{DefaultsFrom: parent, ForwardedFor: "enabled"})
}

func certificateChild(partition string, cert routing.Certificate) child {
	fields := icontrol.Profile{DefaultsFrom: cert.Profile, ServerName: cert.ServerName, SNIDefault: strconv.FormatBool(cert.Default)}
	if !cert.Default { // Only a default may require a name.
		fields.SNIRequire = "false"
	}
	return newChild(icontrol.ClientSSLs, partition, fields)
}

func (k key) isProfile() bool { return slices.Contains(childKinds, k.kind) }

func (k key) isChild() bool {
	return k.isProfile() && strings.HasPrefix(nameOf(k.path), childPrefixes[k.kind])
}

func childrenOn(v *icontrol.Virtual) (children []key) {
	for _, ref := range v.ProfilesReference.Items {
		for _, kind := range childKinds {
			if strings.HasPrefix(ref.Name, childPrefixes[kind]) {
				children = append(children, key{kind, ref.Path()})
			}
		}
	}
	return children
}

// childSteps makes or repairs the children that a virtual server needs. One with another installation's mark is shared as it is.
func (p *planner) childSteps(v *desiredVirtual) (steps []step) {
	for _, c := range v.children {
		have := lookup[*icontrol.Profile](p.model, c.key)
		m := mark{owner: p.config.Owner}
		if have == nil {
			have = &icontrol.Profile{}
		} else if old, marked := markOf(have); marked {
			m = old
		}
		body := c.fields
		d := diff{body: &body}
		d.differs("defaultsFrom", have.DefaultsFrom, body.DefaultsFrom)
		if c.kind == icontrol.HTTPProfiles {
			d.differs("insertXforwardedFor", have.ForwardedFor, body.ForwardedFor)
		} else {
			d.differs("serverName", have.ServerName, body.ServerName)
			d.differs("sniDefault", have.SNIDefault, body.SNIDefault)
		}
		if s, needed := p.stepFor(c.key, d, m); needed {
			steps = append(steps, s)
		}
	}
	return steps
}

// planChildren is for a service's own virtual servers.
func (p *planner) planChildren() {
	for _, s := range p.childSteps(p.desired.virtual) {
		if s.action == balancer.Create {
			p.unseen = append(p.unseen, s.key)
		}
		p.add(poolPhase, s)
	}
}

// certificate returns a client SSL profile. Until the device's have been read, any is taken to exist.
func (m *model) certificate(path string) (routing.Certificate, bool) {
	profile := lookup[*icontrol.Profile](m, key{icontrol.ClientSSLs, path})
	if profile == nil {
		return routing.Certificate{Profile: path}, path != "" && !m.profilesRead
	}
	cert := routing.Certificate{Profile: path, ServerName: strings.ToLower(profile.ServerName), Default: profile.SNIDefault == "true"}
	if cert.ServerName == "none" {
		cert.ServerName = ""
	}
	return cert, true
}

// clientAuthentication says what a client SSL profile demands of clients.
func (m *model) clientAuthentication(path string) string {
	profile := lookup[*icontrol.Profile](m, key{icontrol.ClientSSLs, path})
	if profile == nil || cmp.Or(profile.PeerCertMode, "ignore") == "ignore" {
		return ""
	}
	return profile.PeerCertMode + " " + profile.CAFile
}

// certificatesFor chooses the client SSL profiles of a shared listener.
func (p *planner) certificatesFor(l shared, table *routing.Table) []routing.Certificate {
	choice := routing.Certificates{Lookup: p.model.certificate, KeepDefault: p.claims.childrenRefused}
	from := p.predecessor(l.virtualKey())
	authored := p.authored(from)
	for _, ref := range cmp.Or(lookup[*icontrol.Virtual](p.model, from), &icontrol.Virtual{}).ProfilesReference.Items {
		k := key{icontrol.ClientSSLs, ref.Path()}
		profile := lookup[*icontrol.Profile](p.model, k)
		if profile == nil {
			continue
		}
		cert, _ := p.model.certificate(k.path)
		named := func(e routing.Entry) bool { return e.Terms.Certificate == k.path }
		switch {
		case !authored.has(entryProfile+k.path) && !table.Has(named):
			choice.ByHand = append(choice.ByHand, cert)
		case choice.Incumbent != "" && !cert.Default:
		case k.isChild():
			choice.Incumbent = profile.DefaultsFrom
		default:
			choice.Incumbent = k.path
		}
	}
	if choice.Incumbent == "" { // A person's profile gives way to the first that settings name.
		choice.ByHand = nil
	}
	return choice.For(table)
}

// needsProfiles reports whether a service's plan depends on the device's profiles.
func (d *desired) needsProfiles() bool {
	if d.shares() {
		return slices.ContainsFunc(d.routes[0].entries, hasProfiles)
	}
	return d != nil && d.virtual != nil && len(d.virtual.children) > 0
}

func hasProfiles(e routing.Entry) bool { return e.Terms.Certificate != "" || e.Terms.ForwardedFor }

// usesProfiles reports whether the device has a shared listener with TLS, or a child in use.
func (m *model) usesProfiles() bool {
	for k := range m.users {
		if k.isProfile() {
			return true
		}
	}
	for _, table := range m.tables {
		if table.Has(hasProfiles) {
			return true
		}
	}
	return false
}

// loadProfiles replaces all HTTP and client SSL profiles.
func (m *model) loadProfiles(profiles map[key]icontrol.Object) {
	for k := range m.objects {
		if k.isProfile() {
			m.drop(k)
		}
	}
	for k, obj := range profiles {
		m.put(k, obj)
	}
	m.profilesRead = true
}

// listProfiles reads the profiles that pacer has to know more of than their names.
func (d *driver) listProfiles(ctx context.Context) (map[key]icontrol.Object, error) {
	profiles := map[key]icontrol.Object{}
	for _, kind := range childKinds {
		err := d.client.Each(ctx, kind, "", func(obj icontrol.Object) { profiles[key{kind, obj.Common().Path()}] = obj })
		if err != nil {
			return nil, err
		}
	}
	return profiles, nil
}

// rereadProfiles needs the writer's lock, or it could miss a child that is being made.
func (d *driver) rereadProfiles(ctx context.Context) error {
	profiles, err := d.listProfiles(ctx)
	if err == nil {
		d.edit(func(m *model) { m.loadProfiles(profiles) })
	}
	return err
}
