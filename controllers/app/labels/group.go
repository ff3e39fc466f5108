package labels

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/pacer-lb/pacer/sources/marathon"
)

var (
	labelDeploymentGroup = define("HAPROXY_DEPLOYMENT_GROUP")
	labelStartedAt       = define("HAPROXY_DEPLOYMENT_STARTED_AT")

	haproxyGroupLabel = regexp.MustCompile(`^HAPROXY_([0-9]+_)?GROUP$`)
	notInSlug         = regexp.MustCompile(`[^a-z0-9]+`)
)

const (
	maxGroupLength      = 1024
	maxObjectNameLength = 63
)

// Group returns the key under which apps feed the same services: the deployment group, or
// else the app id. F5's controller knew no groups, so an app that is not also labelled for
// HAProxy stays on its own and keeps the pools it has.
func Group(app *marathon.App) string {
	if group := strings.TrimSpace(app.Labels[string(labelDeploymentGroup)]); group != "" && len(group) <= maxGroupLength {
		for name := range app.Labels {
			if haproxyGroupLabel.MatchString(name) {
				return group
			}
		}
	}
	return string(app.ID)
}

// bySeniority puts a group's stable version first: the one whose deployment started earliest.
func bySeniority(a, b *marathon.App) int {
	return cmp.Or(
		cmp.Compare(a.Labels[string(labelStartedAt)], b.Labels[string(labelStartedAt)]),
		cmp.Compare(a.ID, b.ID))
}

// ObjectName names the LoadBalancerService of one port of a group, such as shop-cart-0-1a2b3c4d5e.
// Stored objects are found by it, so its result must never change.
func ObjectName(group string, portIndex int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d", group, portIndex))
	suffix := fmt.Sprintf("-%d-%x", portIndex, sum[:5])
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(group), "-"), "-")
	slug = strings.TrimRight(slug[:min(len(slug), maxObjectNameLength-len(suffix))], "-")
	return cmp.Or(slug, "app") + suffix
}
