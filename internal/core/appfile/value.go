package appfile

import "github.com/pacer-lb/pacer/internal/document/appdoc"

var rules = appdoc.Rules{MaxValues: 200_000, MaxDepth: 64}

// object is Marathon's JSON, which must pass through whole.
type object = map[string]any

// textFields hold only text in Marathon, at any depth.
var textFields = []string{"id", "cmd", "args", "user", "env", "labels", "constraints", "parameters"}

func plain(v *appdoc.Value) any { return v.Plain(false, textFields...) }

// child returns the object at a key, which it adds if need be.
func child(parent object, key string) object {
	inner, ok := parent[key].(object)
	if !ok {
		inner = object{}
		parent[key] = inner
	}
	return inner
}
