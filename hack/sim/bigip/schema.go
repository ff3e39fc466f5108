package bigipsim

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// props holds JSON values by property. A nil value hides the property's default.
type props map[string]json.RawMessage

type property struct {
	name  string
	value json.RawMessage
}

// encode is for the simulator's own values, which always marshal.
func encode[T any](v T) json.RawMessage {
	raw, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return raw
}

func plain(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

func quote(s string) json.RawMessage {
	if plain(s) {
		return json.RawMessage(`"` + s + `"`)
	}
	return encode(s)
}

// unquote gives "" for anything but a string.
func unquote(raw json.RawMessage) string {
	if n := len(raw); n >= 2 && raw[0] == '"' && !slices.Contains(raw, '\\') {
		return string(raw[1 : n-1])
	}
	var s string
	if raw == nil || json.Unmarshal(raw, &s) != nil {
		return ""
	}
	return s
}

func (p props) text(name string) string { return unquote(p[name]) }

func (p props) has(name string) bool {
	_, ok := p[name]
	return ok
}

// decode reads a structured property, which may be absent.
func decode[T any](p props, name string) (T, error) {
	var v T
	if raw := p[name]; raw != nil && json.Unmarshal(raw, &v) != nil {
		return v, badValue(name, raw)
	}
	return v, nil
}

// stored reads a structured property that was checked when it was written.
func stored[T any](o *object, name string) T {
	v, err := decode[T](o.props, name)
	if err != nil {
		panic(err)
	}
	return v
}

func setList[T any](p props, name string, list []T) {
	if delete(p, name); len(list) > 0 {
		p[name] = encode(list)
	}
}

func (o *object) value(name string) json.RawMessage {
	if raw, ok := o.props[name]; ok {
		return raw
	}
	return o.kind.byName[name].fallback
}

func (o *object) text(name string) string { return unquote(o.value(name)) }

func (o *object) number(name string) int {
	n, _ := strconv.Atoi(string(o.value(name))) // checked when written
	return n
}

type fieldType int

const (
	textField fieldType = iota
	numberField
	structuredField // checked by the kind's prepare step
	shownField      // read-only: ignored when sent back
	inputField      // write-only: read from the body by the kind's own steps
)

type field struct {
	name     string
	typ      fieldType
	fallback json.RawMessage
	choices  []string
	limit    int64
	fixed    bool // cannot change after creation
	showNone bool // unset, it reads as "none" and is not left out
}

func text(name string) field { return field{name: name} }

func textOr(name, fallback string) field { return field{name: name, fallback: quote(fallback)} }

const none = "none"

func noneOr(name string) field { return field{name: name, fallback: quote(none), showNone: true} }

// choice defaults to its first value.
func choice(name string, values ...string) field {
	return field{name: name, fallback: quote(values[0]), choices: values}
}

func off(name string) field { return choice(name, "disabled", "enabled") }
func on(name string) field  { return choice(name, "enabled", "disabled") }

func number(name string, fallback int) field {
	return field{name: name, typ: numberField, fallback: encode(fallback), limit: math.MaxUint32}
}

func structured(name string) field { return field{name: name, typ: structuredField} }
func input(name string) field      { return field{name: name, typ: inputField} }

func shown(name, value string) field {
	return field{name: name, typ: shownField, fallback: json.RawMessage(value)}
}

func (f field) upTo(limit int64) field { f.limit = limit; return f }
func (f field) immutable() field       { f.fixed = true; return f }

// assign checks one written value and stores it as the device would.
func (f field) assign(p props, raw json.RawMessage) error {
	if f.typ == shownField || f.typ == inputField {
		return nil
	}
	if string(raw) == "null" {
		delete(p, f.name)
		return nil
	}
	switch f.typ {
	case numberField:
		n, err := strconv.ParseInt(strings.Trim(string(raw), `"`), 10, 64)
		if err != nil || n < 0 || n > f.limit {
			return badValue(f.name, raw)
		}
		raw = strconv.AppendInt(nil, n, 10)
	case textField:
		s := unquote(raw)
		if raw[0] != '"' || f.choices != nil && !slices.Contains(f.choices, s) {
			return badValue(f.name, raw)
		}
		if raw = quote(s); s == "" || s == "none" && f.choices == nil {
			raw = nil
		}
		if raw == nil && f.showNone {
			raw = f.fallback
		}
	}
	if p[f.name] = raw; string(raw) == string(f.fallback) {
		delete(p, f.name)
	}
	return nil
}

// Kinds of one family share a name space.
const (
	monitors    = "monitor"
	profiles    = "profile"
	persistence = "persistence"
)

type kind struct {
	path   string // below /mgmt/tm/
	label  string // as in error messages
	family string
	typ    string // the last part of the path
	stem   string // the JSON kind, less "state" or "collectionstate"
	fields []field
	byName map[string]field
}

func newKind(path, label, family string, fields ...field) *kind {
	k := &kind{path: path, label: label, family: family, byName: map[string]field{}}
	k.typ = path[strings.LastIndexByte(path, '/')+1:]
	k.stem = "tm:" + strings.ReplaceAll(path, "/", ":") + ":" + k.typ
	k.fields = slices.Concat(fields, []field{text("description"), structured("metadata")})
	slices.SortFunc(k.fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	for _, f := range k.fields {
		k.byName[f.name] = f
	}
	return k
}
