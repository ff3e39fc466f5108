package rights

import (
	"slices"
	"strings"
)

// verbs lists, with spaces between them, what may be done to each resource or resource/subresource.
type verbs map[string]string

const (
	read  = "get list watch"
	edit  = read + " update patch"
	write = edit + " create delete"
	scale = "get update patch"
	// look has no watch, whose events the store does not cut down to a grant's records.
	look = "get list"
)

// siteVerbs reach every team, so a grant with a prefix has only appVerbs.
var (
	appVerbs = map[Role]verbs{
		// A Rollout holds its app's env.
		Viewer: {"loadbalancers": read, "loadbalancerservices": read, "changearchives": look},
		Deployer: {
			"loadbalancers": read, "loadbalancerservices": read, "rollouts": write, "rollouts/scale": scale,
			"rolloutenvs": "get", "rolloutrevisions": "get", "changearchives": look,
		},
		Operator: {
			"loadbalancers": read, "loadbalancerservices": edit, "rollouts": write, "rollouts/scale": scale,
			"rolloutenvs": "get", "rolloutrevisions": "get", "changearchives": look,
		},
	}
	siteVerbs = map[Role]verbs{
		Viewer: {"evacuations": read, "relocations": read},
		Member: {
			"loadbalancers": read + " create delete", "loadbalancers/status": "update",
			"loadbalancerservices": read, "loadbalancerservices/status": "update",
		},
		Operator: {
			"evacuations": write, "relocations": read, "loadbalancers": write, "loadbalancerservices": write,
			"rolloutrevisions": "create", // A restore brings back the history.
		},
	}
)

// Allows reports whether the grant may use a verb on some objects of one of pacer's resources.
func (g Grant) Allows(verb, resource string) bool {
	has := func(table map[Role]verbs) bool { return slices.Contains(strings.Fields(table[g.Role][resource]), verb) }
	return has(appVerbs) || (!g.Limited() && has(siteVerbs))
}
