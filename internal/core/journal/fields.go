package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxValue = 60

// shownFields are the fields, of settings or of a Rollout's spec, whose values are recorded. Of any other only the name is,
// so a password hash, a header or an iApp's variable stays out, and so does a field that is added later.
var shownFields = []string{
	"name", "mode", "balance", "retries", "listener", "routes", "stickiness", "monitors", "membersFrom", "appPort",
	"bigip.partition", "bigip.tcpProfile", "bigip.httpProfile", "bigip.forwardedFor", "bigip.profiles", "bigip.serverTLSProfile",
	"bigip.iRules", "bigip.monitors", "haproxy.groups", "haproxy.algorithm", "haproxy.hsts",
	"instances", "autoscaling", "method", "idPolicy", "marginPercent", "blueGreen", "canary.steps", "minUptime", "minUpPercent",
	"drain.method", "drain.delay", "drain.timeout", "drain.onTimeout", "progressDeadline", "onDeadline",
}

// differences names the fields that differ, with their values where those are safe to show.
func differences[T any](before, after *T) (changed clauses) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	was, is := flatten(before), flatten(after)
	all := maps.Clone(was)
	maps.Copy(all, is)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		switch {
		case was[path] == is[path]:
		case isShown(path):
			changed = append(changed, fmt.Sprintf("%s %s → %s", path, shown(was[path]), shown(is[path])))
		default:
			changed = append(changed, hiddenName(path)+" changed")
		}
	}
	return terminal.Shorten(slices.Compact(changed), maxListed)
}

func isShown(path string) bool {
	return slices.ContainsFunc(shownFields, func(field string) bool { return strings.HasPrefix(path+".", field+".") })
}

// hiddenName stops above the keys of any map, which are users' text too.
func hiddenName(path string) string {
	parts := strings.SplitN(path, ".", 3)
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

// shown leaves out a URL's query, where a health check may have its key.
func shown(value string) string {
	if path, _, hasQuery := strings.Cut(value, "?"); hasQuery {
		value = path + "?…"
	}
	return terminal.Clip(cmp.Or(value, "unset"), maxValue)
}

// flatten gives each value by its path, such as monitors.0.path.
func flatten[T any](value *T) map[string]string {
	var tree any
	text, _ := json.Marshal(value) // These types were read from JSON.
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	leaves := map[string]string{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case nil:
		case map[string]any:
			for key, child := range node {
				walk(strings.TrimPrefix(path+"."+key, "."), child)
			}
		case []any:
			for i, child := range node {
				walk(fmt.Sprintf("%s.%d", path, i), child)
			}
		default:
			leaves[path] = fmt.Sprint(node)
		}
	}
	walk("", tree)
	return leaves
}
