package labels

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

var (
	labelDeploymentGroup = define("HAPROXY_DEPLOYMENT_GROUP")
	labelStartedAt       = define("HAPROXY_DEPLOYMENT_STARTED_AT")

	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
)

const (
	maxGroupLength      = 1024
	maxObjectNameLength = 63
)

// Group returns the key under which apps feed the same services: PACER_GROUP, else the
// deployment group, else the app id. A pod always goes by its id.
func Group(app *workload.App) string {
	return cmp.Or(PinnedGroup(app), deploymentGroup(app), string(app.ID))
}

// deploymentGroup is empty for an app that is labelled for a BIG-IP alone. F5's controller
// knew no groups, so such an app stays on its own and keeps the pools it has.
func deploymentGroup(app *workload.App) string {
	group, _ := intended(app, labelDeploymentGroup, 0)
	group = strings.TrimSpace(group)
	if group == "" || app.IsPod() || len(group) > maxGroupLength || CopyOfVersion(app) {
		return ""
	}
	if _, f5 := intended(app, labelPartition, 0); f5 && !hasHAProxyGroup(app) {
		return ""
	}
	return printableGroup(group)
}

// printableGroup spells out control characters, as the name is stored even for an invalid service.
func printableGroup(group string) string {
	if !strings.ContainsFunc(group, terminal.IsControl) {
		return group
	}
	return terminal.Clip(terminal.Escape(group), maxGroupLength-len("…"))
}

// bySeniority puts the oldest app of a group first. An app that is no version was there before
// any version, and scaling a version does not count as a change of its configuration.
func bySeniority(a, b *workload.App) int {
	age := func(app *workload.App) (rank int, since string) {
		if PinnedGroup(app) == "" {
			return 0, startedAt(app)
		}
		return 1, cmp.Or(app.VersionInfo.LastConfigChangeAt, app.Version)
	}
	rankA, sinceA := age(a)
	rankB, sinceB := age(b)
	return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(sinceA, sinceB), cmp.Compare(a.ID, b.ID))
}

// startedAt gives the label in a form that sorts. depcon writes a time zone and zdd.py none, which counts as UTC.
func startedAt(app *workload.App) string {
	text := strings.TrimSpace(app.Labels[string(labelStartedAt)])
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC().Format("2006-01-02T15:04:05.000000000")
		}
	}
	return text
}

// ObjectName names the LoadBalancerService of one port of a group on a BIG-IP, such as
// shop-cart-0-1a2b3c4d5e. Stored objects are found by it, so its result must never change.
func ObjectName(group string, portIndex int) string { return objectName(group, portIndex, "") }

// HAProxyObjectName is ObjectName for HAProxy, such as shop-cart-haproxy-0-1a2b3c4d5e.
func HAProxyObjectName(group string, portIndex int) string {
	return objectName(group, portIndex, "-haproxy")
}

func objectName(group string, portIndex int, kind string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d%s", group, portIndex, kind))
	suffix := fmt.Sprintf("%s-%d-%x", kind, portIndex, sum[:5])
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(group), "-"), "-")
	slug = strings.TrimRight(slug[:min(len(slug), maxObjectNameLength-len(suffix))], "-")
	return cmp.Or(slug, "app") + suffix
}
