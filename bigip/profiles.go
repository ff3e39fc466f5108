package bigip

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pacer-lb/pacer/bigip/icontrol"
)

const (
	defaultHTTPProfile = "/Common/http"
	defaultTCPProfile  = "/Common/tcp"
)

// role is a job that a virtual server gives to one profile, so that a second would clash with it.
type role string

const (
	roleTransport role = "transport"
	roleHTTP      role = "http"
	roleClientTLS role = "client TLS"
	roleServerTLS role = "server TLS"
)

var profileKinds = map[icontrol.Kind]role{
	"ltm/profile/tcp": roleTransport, "ltm/profile/udp": roleTransport, "ltm/profile/fastl4": roleTransport,
	"ltm/profile/http": roleHTTP, "ltm/profile/client-ssl": roleClientTLS, "ltm/profile/server-ssl": roleServerTLS,
}

// builtInRoles spares a device that has only stock profiles the reading of their types.
var builtInRoles = map[string]role{
	defaultTCPProfile: roleTransport, "/Common/udp": roleTransport, "/Common/fastL4": roleTransport,
	defaultHTTPProfile: roleHTTP, "/Common/clientssl": roleClientTLS, "/Common/serverssl": roleServerTLS,
}

// readRoles finds the roles of the profiles on the virtual servers among the objects, whose own reads do not give them.
// It asks the device only when it meets a profile for the first time.
func (d *driver) readRoles(ctx context.Context, objects []icontrol.Object) error {
	roles := map[string]role{}
	d.mu.Lock()
	for _, obj := range objects {
		if v, ok := obj.(*icontrol.Virtual); ok && v.AppService == "" {
			for _, ref := range v.ProfilesReference.Items {
				if _, seen := d.roles[ref.Path()]; !seen {
					roles[ref.Path()] = ""
				}
			}
		}
	}
	d.mu.Unlock()
	if len(roles) == 0 {
		return nil
	}
	for kind, role := range profileKinds {
		profiles, err := d.client.List(ctx, kind, "")
		if err != nil && !icontrol.Refused(err) {
			return err
		}
		for _, profile := range profiles {
			roles[profile.Common().FullPath] = role
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.Copy(d.roles, roles)
	return nil
}

// profilesFor returns the profiles that a virtual server should have: the wanted ones, and those that people added.
func (p *planner) profilesFor(v *desiredVirtual, from *icontrol.Virtual, authored fieldSet) []icontrol.Reference {
	roleOf := func(ref icontrol.Reference) role { return cmp.Or(v.roles[ref.Path()], p.roles[ref.Path()]) }
	wanted := paths(v.profiles)
	var added []icontrol.Reference
	pacers := map[role]bool{}
	for _, ref := range from.ProfilesReference.Items {
		path := ref.Path()
		// The device adds a stock transport by itself, and it suits only one protocol.
		outdated := builtInRoles[path] == roleTransport && from.IPProtocol != v.protocol
		if slices.Contains(wanted, path) || authored.has(entryProfile+path) || outdated {
			pacers[roleOf(ref)] = true
		} else {
			added = append(added, ref)
		}
	}
	profiles := []icontrol.Reference{}
	for _, ref := range v.profiles {
		role := roleOf(ref)
		rival := func(other icontrol.Reference) bool { return role != "" && !pacers[role] && roleOf(other) == role }
		// A person's profile stands in for a stock one, and gives way to one that the settings name.
		if stock := ref.Path() == defaultHTTPProfile || ref.Path() == defaultTCPProfile; stock && slices.ContainsFunc(added, rival) {
			continue
		}
		added = slices.DeleteFunc(added, rival)
		profiles = append(profiles, ref)
	}
	return append(profiles, added...)
}

// rulesFor puts the wanted iRules in the places of pacer's, since their order among people's matters.
func rulesFor(wanted, existing []string, authored fieldSet) []string {
	rules := []string{}
	next := wanted
	for _, path := range existing {
		switch {
		case !slices.Contains(wanted, path) && !authored.has(entryRule+path):
			rules = append(rules, path)
		case len(next) > 0:
			rules, next = append(rules, next[0]), next[1:]
		}
	}
	return append(rules, next...)
}
