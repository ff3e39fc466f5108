package tree

import (
	"fmt"
	"math"
	"slices"
)

type kind string

const (
	null    kind = "nothing"
	text    kind = "text"
	number  kind = "a number"
	boolean kind = "true or false"
	list    kind = "a list"
	mapping kind = "a mapping"
)

// value is a part of a YAML or JSON file that knows its line. Aliases and merges are resolved.
type value struct {
	kind kind
	// key is its name in the mapping that holds it.
	key  string
	line int
	// text is a scalar as it was written, and scalar is what it means.
	text   string
	scalar any
	items  []*value
}

// object is Marathon's JSON, which must pass through whole.
type object = map[string]any

// fault is an error at a line. It names its file only if that is not the one being parsed.
type fault struct {
	file    string
	line    int
	message string
}

func (f *fault) Error() string { return f.message }

func faultAt(line int, format string, args ...any) error {
	return &fault{line: line, message: fmt.Sprintf(format, args...)}
}

// get follows keys down from v, which may be nil. A null counts as absent.
func (v *value) get(keys ...string) *value {
	for _, key := range keys {
		if v == nil || v.kind != mapping {
			return nil
		}
		i := slices.IndexFunc(v.items, func(item *value) bool { return item.key == key })
		if i < 0 || v.items[i].kind == null {
			return nil
		}
		v = v.items[i]
	}
	return v
}

func (v *value) isScalar() bool { return v.kind == text || v.kind == number || v.kind == boolean }

// str is empty for a value that is absent or no scalar.
func (v *value) str() string {
	if v == nil || !v.isScalar() {
		return ""
	}
	return v.text
}

func (v *value) float() float64 {
	if n, ok := v.scalar.(int64); ok {
		return float64(n)
	}
	f, _ := v.scalar.(float64)
	return f
}

// is checks the kind. Any scalar will do for text.
func (v *value) is(want kind) error {
	if v.kind == want || (want == text && v.isScalar()) {
		return nil
	}
	return faultAt(v.line, "%s must be %s, not %s", v.key, want, v.kind)
}

func (v *value) whole(least, most int32) (int32, error) {
	if f := v.float(); v.kind == number && f == math.Trunc(f) && f >= float64(least) && f <= float64(most) {
		return int32(f), nil
	}
	return 0, faultAt(v.line, "%s must be a whole number from %d to %d", v.key, least, most)
}

// blank reports whether a key was given nothing, not even null.
func (v *value) blank() bool { return v.kind == null && v.text == "" }

// withoutNulls returns a copy whose mappings lack them.
func (v *value) withoutNulls() *value {
	out := *v
	out.items = nil
	for _, item := range v.items {
		if item.kind != null || v.kind == list {
			out.items = append(out.items, item.withoutNulls())
		}
	}
	return &out
}

// plain returns the value for encoding/json. A null stays, as it leaves a shared default out. With quoted,
// scalars are the text that was written, so that 1.10 and 010 reach a task's environment unchanged.
func (v *value) plain(quoted bool) any {
	switch {
	case v.kind == list:
		items := make([]any, len(v.items))
		for i, item := range v.items {
			items[i] = item.plain(quoted)
		}
		return items
	case v.kind == mapping:
		fields := object{}
		for _, item := range v.items {
			if !item.blank() {
				fields[item.key] = item.plain(quoted || slices.Contains(textFields, item.key))
			}
		}
		return fields
	case quoted && v.isScalar():
		return v.text
	}
	return v.scalar
}

// textFields hold only text in Marathon, at any depth.
var textFields = []string{"id", "cmd", "args", "user", "env", "labels", "constraints", "parameters"}

// child returns the object at a key, which it adds if need be.
func child(parent object, key string) object {
	inner, ok := parent[key].(object)
	if !ok {
		inner = object{}
		parent[key] = inner
	}
	return inner
}
