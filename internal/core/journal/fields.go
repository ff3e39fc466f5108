package journal

import (
	"bytes"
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
	"bigip.iRules", "bigip.monitors", "haproxy.groups", "haproxy.algorithm", "haproxy.hsts", "haproxy.timeouts", "haproxy.keepAlive",
	"haproxy.memberTLS", "haproxy.sendProxy", "haproxy.memberConnectionLimit", "haproxy.check.method", "haproxy.check.statuses",
	"haproxy.omitForwarded", "haproxy.httpsRedirect", "haproxy.allowedSources", "haproxy.forwardedSources", "haproxy.hostCertificateFile",
	"haproxy.noAppIDRoute", "haproxy.accessLog", "haproxy.bind", "haproxy.stripPrefix", "haproxy.hostHeader", "haproxy.replaceLocation",
	"haproxy.rootRedirect", "haproxy.connectCheck", "haproxy.checkPortIndex",
	"instances", "autoscaling", "method", "idPolicy", "marginPercent", "blueGreen", "canary.steps", "minUptime", "minUpPercent",
	"drain.method", "drain.delay", "drain.timeout", "drain.onTimeout", "progressDeadline", "onDeadline",
}

// differences names the fields that differ, with their values where those are safe to show.
func differences[T any](before, after *T) clauses {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	return terminal.Shorten(compare("", asTree(before), asTree(after)), maxListed)
}

func asTree[T any](value *T) (tree any) {
	text, _ := json.Marshal(value) // These types were read from JSON.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

// compare describes the change at a path such as monitors.0.path. A value that is absent is nil.
func compare(path string, was, is any) clauses {
	if reflect.DeepEqual(was, is) || isUnset(was) && isUnset(is) {
		return nil
	}
	wasFields, wasObject := was.(map[string]any)
	isFields, isObject := is.(map[string]any)
	wasItems, wasList := was.([]any)
	isItems, isList := is.([]any)
	switch {
	case (wasObject || isObject) && hasSafeKeys(path):
		return compareFields(path, wasFields, isFields)
	case !isShown(path):
	case wasList || isList:
		return compareItems(path, wasItems, isItems)
	case shown(was) != shown(is):
		return clauses{fmt.Sprintf("%s %s → %s", path, shown(was), shown(is))}
	}
	switch {
	case isUnset(was):
		return clauses{path + " set"}
	case isUnset(is):
		return clauses{path + " removed"}
	}
	return clauses{path + " changed"}
}

func compareFields(path string, was, is map[string]any) (changed clauses) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		changed = append(changed, compare(strings.TrimPrefix(path+"."+key, "."), was[key], is[key])...)
	}
	return changed
}

// compareItems passes over the items that both lists have, or one new item would seem to change each that follows it.
func compareItems(path string, was, is []any) (changed clauses) {
	gone, came := positionsOnlyIn(was, is), positionsOnlyIn(is, was)
	if len(gone)+len(came) == 0 {
		return clauses{path + " reordered"}
	}
	if len(gone) == len(came) {
		for i, at := range came {
			changed = append(changed, compare(fmt.Sprintf("%s.%d", path, at), was[gone[i]], is[at])...)
		}
		return changed
	}
	changed.list(path+" gained", shownAt(is, came))
	changed.list(path+" lost", shownAt(was, gone))
	return changed
}

func positionsOnlyIn(these, others []any) (positions []int) {
	unmatched := map[string]int{}
	for _, item := range others {
		unmatched[fmt.Sprint(item)]++
	}
	for i, item := range these {
		text := fmt.Sprint(item)
		unmatched[text]--
		if unmatched[text] < 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

func isUnset(value any) bool { return value == nil || value == "" }

func isShown(path string) bool {
	return slices.ContainsFunc(shownFields, func(field string) bool { return strings.HasPrefix(path+".", field+".") })
}

// hasSafeKeys is false where an object may be a map, whose keys are users' text too.
func hasSafeKeys(path string) bool {
	leadsToShown := func(field string) bool { return strings.HasPrefix(field, path+".") }
	return !strings.Contains(path, ".") || isShown(path) || slices.ContainsFunc(shownFields, leadsToShown)
}

func shownAt(items []any, positions []int) (texts []string) {
	for _, at := range positions {
		texts = append(texts, shown(items[at]))
	}
	return texts
}

// shown leaves out a URL's query, where a health check may have its key.
func shown(value any) string {
	if isUnset(value) {
		return "unset"
	}
	if fields, isObject := value.(map[string]any); isObject {
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			pairs = append(pairs, key+"="+shown(fields[key]))
		}
		return "{" + strings.Join(pairs, " ") + "}"
	}
	text := fmt.Sprint(value)
	if path, _, hasQuery := strings.Cut(text, "?"); hasQuery {
		text = path + "?…"
	}
	return terminal.Clip(text, maxValue)
}
