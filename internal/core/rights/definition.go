package rights

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

var vipLabel = regexp.MustCompile(`(?i)^vip`)

// checkDefinition judges what a new spec.app adds to the old one.
func (g Grant) checkDefinition(old, next *v1alpha1.Rollout, site *Site) error {
	before, after := old.Spec.App.Raw, next.Spec.App.Raw
	same := bytes.Equal(before, after)
	// The restart token and the fallback are part of the version, which the history would put down to the file.
	sameVersion := same && old.Spec.RestartToken == next.Spec.RestartToken && ptr.Equal(old.Spec.Fallback, next.Spec.Fallback)
	if old.Labels[v1alpha1.AppFilesLabel] == "true" && !sameVersion {
		return g.refusal("change an app that follows an app file")
	}
	if same {
		return nil
	}
	if _, err := strategy.Parse(after); err != nil {
		return g.refusal("store a definition that cannot be checked: %v", err)
	}
	app, oldApp := readApp(after), readApp(before)
	if !readsAlike(app, after) {
		return g.refusal("store a definition with a field in the wrong letter case, which pacer and Marathon would read differently")
	}
	for _, name := range changedKeys(oldApp.Labels, app.Labels) {
		if _, set := app.Labels[name]; set && g.Limited() && labels.Regroups(name) {
			return g.refusal("set the label %.80q, which can join another team's service"+askOperator, name)
		}
	}
	for _, secret := range added(secretsOf(oldApp), secretsOf(app)) {
		folder := Grant{Prefixes: []string{path.Dir(secret)}}
		if !g.CoversApp(secret) && !folder.CoversApp(string(app.ID)) {
			return g.refusal("use the secret %.200q, which is in another team's folder"+askOperator, secret)
		}
	}
	for _, vip := range added(vipsOf(before), vipsOf(after)) {
		name, _, _ := strings.Cut(vip, ":")
		if !g.CoversApp(name) && !g.namesOwn(slug(name)) {
			return g.refusal("join the VIP %.80q, which is not named after its apps"+askOperator, vip)
		}
	}
	return g.checkClaims(site.claimsOfApp(before), site.claimsOfApp(after), site)
}

// readApp reads a definition as pacer does. One that cannot be read is empty.
func readApp(definition []byte) *workload.App {
	app, _ := workload.DecodeApp(definition) // It is nil with an error.
	return cmp.Or(app, &workload.App{})
}

// readsAlike reports whether Marathon, to which letter case matters in a field's name, sees the same app as pacer.
func readsAlike(app *workload.App, definition []byte) bool {
	var exact workload.App
	if kjson.Unmarshal(definition, &exact) != nil {
		return false
	}
	sameLabels := !slices.ContainsFunc(changedKeys(app.Labels, exact.Labels), func(name string) bool {
		return app.Labels[name] != exact.Labels[name] // A null is absent from one, and empty in the other.
	})
	return sameLabels && workload.ParseAppID(string(exact.ID)) == app.ID &&
		slices.Equal(app.ServicePorts(), exact.ServicePorts()) && maps.Equal(app.Secrets, exact.Secrets) &&
		slices.Equal(volumesOf(app), volumesOf(&exact))
}

func added(old, next []string) []string {
	return slices.DeleteFunc(next, func(item string) bool { return slices.Contains(old, item) })
}

func secretsOf(app *workload.App) (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(app.Secrets)) {
		paths = append(paths, path.Join("/", app.Secrets[name].Source))
	}
	return paths
}

func volumesOf(app *workload.App) (names []string) {
	for _, volume := range app.Volumes() {
		if volume.External != nil {
			names = append(names, volume.External.Name)
		}
	}
	return names
}

// vipName drops the port, and what does not tell one DNS name from another.
func vipName(vip string) string {
	name, _, _ := strings.Cut(vip, ":")
	return strings.ToLower(strings.ReplaceAll(name, "/", ""))
}

// vipsOf returns the DC/OS virtual addresses that the ports join. Their traffic passes no balancer that could refuse a clash.
func vipsOf(definition []byte) (vips []string) {
	type ports []struct {
		Labels map[string]string `json:"labels"`
	}
	type mapped struct {
		PortMappings ports `json:"portMappings"`
	}
	var app struct {
		PortDefinitions ports `json:"portDefinitions"`
		Container       struct {
			mapped
			Docker mapped `json:"docker"`
		} `json:"container"`
		IPAddress struct {
			Discovery struct {
				Ports ports `json:"ports"`
			} `json:"discovery"`
		} `json:"ipAddress"`
	}
	_ = kjson.Unmarshal(definition, &app) // Marathon refuses a part that has another shape, and the rest is still read.
	all := slices.Concat(app.PortDefinitions, app.Container.PortMappings, app.Container.Docker.PortMappings, app.IPAddress.Discovery.Ports)
	for _, port := range all {
		for name, value := range port.Labels {
			if vipLabel.MatchString(name) {
				vips = append(vips, value)
			}
		}
	}
	slices.Sort(vips)
	return vips
}
