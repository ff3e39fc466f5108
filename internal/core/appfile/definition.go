package appfile

import (
	"cmp"
	"encoding/json"

	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/document"
)

var rules = document.Rules{MaxValues: 200_000, MaxDepth: 64}

// object is Marathon's JSON, which must pass through whole.
type object = map[string]any

// textFields hold only text in Marathon, at any depth.
var textFields = []string{"id", "cmd", "args", "user", "env", "labels", "constraints", "parameters"}

func plain(v *document.Value) any { return v.Plain(false, textFields...) }

// Definition is the one Marathon app of a file.
type Definition struct {
	*strategy.Definition
	// JSON is the definition, whole.
	JSON []byte
	// Warnings name the fields that Marathon would ignore, each with its line.
	Warnings []error
}

// ReadDefinition reads a file that holds one app that can be rolled out, as an app in a tree is read.
func ReadDefinition(name string, text []byte) (*Definition, error) {
	docs, err := rules.Decode(name, text)
	if err != nil {
		return nil, document.InFile(name, err)
	}
	app := unwrap(docs[0])
	switch {
	case len(docs) > 1 || app.Kind != document.Mapping:
		return nil, docs[len(docs)-1].Errorf("expected one app, as a JSON object or a YAML mapping")
	case isPod(app):
		return nil, app.Errorf("%v", strategy.ErrPod)
	case groupField(app) != nil:
		return nil, groupField(app).Errorf("this is a group or a list; deploy one app at a time")
	}
	if errs := checkFields(app); len(errs) > 0 {
		return nil, document.InFile(name, errs[0])
	}
	definition, err := define(plain(app).(object), app)
	if err != nil {
		return nil, document.InFile(name, err)
	}
	definition.Warnings = warnings(app)
	return definition, nil
}

func warnings(app *document.Value) (errs []error) {
	for _, item := range unknownFields(app) {
		errs = append(errs, item.Errorf(unknownField, item.Key))
	}
	return errs
}

// unwrap takes an app out of Marathon's answer to GET /v2/apps/ID.
func unwrap(doc *document.Value) *document.Value {
	if app := doc.Get("app"); app != nil && app.Kind == document.Mapping && len(doc.Items) == 1 {
		return app
	}
	return doc
}

// groupField returns the field that makes doc a group, or nil.
func groupField(doc *document.Value) *document.Value {
	return cmp.Or(doc.Get("apps"), doc.Get("groups"), doc.Get("pods"))
}

// define checks that an app, which was written at from, can be rolled out.
func define(app object, from *document.Value) (*Definition, error) {
	whole, err := parseObject(app)
	if err == nil {
		return whole, nil
	}
	// The field at fault is the one that gives the same error by itself.
	for _, item := range from.Items {
		alone := object{"id": "/app"}
		alone[item.Key] = app[item.Key]
		if _, own := parseObject(alone); own != nil && own.Error() == err.Error() {
			return nil, document.FaultAt(item.Line, "%v", err)
		}
	}
	return nil, document.FaultAt(from.Line, "%v", err)
}

func parseObject(app object) (*Definition, error) {
	data, _ := json.Marshal(app) // A document holds nothing that JSON cannot.
	parsed, err := strategy.Parse(data)
	return &Definition{Definition: parsed, JSON: data}, err
}
