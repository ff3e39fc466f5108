package defaults

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/document"
)

// ownLabels say which app or version something is.
var ownLabels = []string{"HAPROXY_DEPLOYMENT_GROUP", "HAPROXY_APP_ID", "PACER_REVISION", "PACER_SPEC"}

// check refuses what would be wrong for every app, before any is restarted for it.
func check(doc *document.Value) error {
	if doc.Kind != document.Mapping {
		return doc.Errorf("expected an object of Marathon app fields, such as env or labels")
	}
	for _, field := range doc.Items {
		if err := checkField(field.Key, field); err != nil {
			return err
		}
	}
	return nil
}

func checkField(name string, field *document.Value) error {
	if name == "id" || name == "instances" {
		return field.Errorf("%q belongs to each app, and cannot be a default", name)
	}
	for known, kind := range appfile.Fields {
		switch {
		case !strings.EqualFold(known, name):
			continue
		case known != name:
			return field.Errorf("%q must be spelt %q", name, known)
		case kind != document.Null && kind != field.Kind:
			return field.Errorf("%q must be %s", name, kind)
		}
		return checkContents(name, field)
	}
	// Marathon ignores any other field, so a misspelt one would restart every app and change nothing.
	return field.Errorf("%.60q is not a field of a Marathon app", name)
}

func checkContents(name string, field *document.Value) error {
	for _, entry := range field.Items {
		switch key := entry.Key; {
		case name == "labels" && slices.Contains(ownLabels, key):
			return entry.Errorf("the label %s belongs to each app, and cannot be a default", key)
		case name == "env" && entry.Get("secret") != nil:
		case (name == "labels" || name == "env") && entry.Kind != document.Text:
			return entry.Errorf("%q in %s must be text; put its value in quotes", key, name)
		}
	}
	alone, err := json.Marshal(map[string]any{"id": "/app", name: field.Plain(false)})
	if err != nil {
		return err
	}
	app, err := workload.DecodeApp(alone)
	if err == nil {
		err = app.Err
	}
	if err != nil {
		return field.Errorf("%v", err)
	}
	return nil
}

// checkExclusive refuses two fields that set the same thing.
func checkExclusive(merged *document.Value) error {
	for _, pair := range [][2]string{{"cmd", "args"}, {"fetch", "uris"}, {"portDefinitions", "ports"}} {
		if first, second := merged.Get(pair[0]), merged.Get(pair[1]); first != nil && second != nil {
			return second.Errorf("%q cannot go with %q, which is set at %s:%d", pair[1], pair[0], first.File, first.Line)
		}
	}
	return nil
}
