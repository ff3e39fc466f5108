package marathonsim

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// object is JSON that passes through whole, or that differs with the version.
type object = map[string]any

// encode is for values that cannot fail to encode. Like Marathon, it leaves
// HTML characters alone.
func encode(v any) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return bytes.Clone(buf.Bytes()[:buf.Len()-1])
}

// decodeObject drops null fields, which Marathon reads as unset, and spells
// 1.0 as 1, so that equal definitions encode to equal bytes.
func decodeObject(data []byte) (object, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	doc := object{}
	if err := dec.Decode(&doc); err != nil {
		return nil, err
	}
	if doc == nil {
		return object{}, nil
	}
	tidy(doc)
	return doc, nil
}

func tidy(v any) any {
	switch v := v.(type) {
	case object:
		for key, field := range v {
			if field == nil {
				delete(v, key)
			} else {
				v[key] = tidy(field)
			}
		}
	case []any:
		for i := range v {
			v[i] = tidy(v[i])
		}
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return f
		}
	}
	return v
}

// child returns the object at a path, or nil.
func child(o object, path ...string) object {
	for _, key := range path {
		o, _ = o[key].(object)
	}
	return o
}

// children returns the objects in a list field.
func children(o object, key string) []object {
	list, _ := o[key].([]any)
	var out []object
	for _, item := range list {
		if item, ok := item.(object); ok {
			out = append(out, item)
		}
	}
	return out
}

func fill(o, defaults object) {
	for key, value := range defaults {
		if _, ok := o[key]; !ok {
			o[key] = value
		}
	}
}

func drop(o object, keys ...string) {
	for _, key := range keys {
		delete(o, key)
	}
}

// extend adds fields to a copy of an encoded object that is not empty.
func extend(encoded []byte, fields object) []byte {
	tail := encode(fields)
	out := make([]byte, 0, len(encoded)+len(tail))
	out = append(out, encoded[:len(encoded)-1]...)
	return append(append(out, ','), tail[1:]...)
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

const timeLayout = "2006-01-02T15:04:05.000Z"

func stamp(t time.Time) string { return t.UTC().Format(timeLayout) }

func now() string { return stamp(time.Now()) }

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
