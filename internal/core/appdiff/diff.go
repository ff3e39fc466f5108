// Package appdiff compares two Marathon app definitions. Nothing that it returns holds a value from env.
package appdiff

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/terminal"
)

var errNotObject = errors.New("the app definition is not a JSON object")

// Hidden stands for a value that may be a secret.
const Hidden = "(hidden)"

// Change is one field that differs.
type Change struct {
	// Path is such as container.docker.image or healthChecks[0].path.
	Path string `json:"path"`
	// From and To are JSON, or Hidden. An empty one means that the field is absent.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

func (c Change) String() string {
	switch {
	case c.From == "":
		return fmt.Sprintf("+ %s: %s", c.Path, c.To)
	case c.To == "":
		return fmt.Sprintf("- %s: %s", c.Path, c.From)
	case c.From == Hidden || c.To == Hidden:
		return fmt.Sprintf("~ %s: %s", c.Path, Hidden)
	}
	return fmt.Sprintf("~ %s: %s -> %s", c.Path, c.From, c.To)
}

// Between lists the changes by path. The id, the size and what Marathon or pacer fill in do not count.
func Between(before, after []byte) ([]Change, error) {
	was, err := fieldsOf(before)
	if err != nil {
		return nil, err
	}
	is, err := fieldsOf(after)
	if err != nil {
		return nil, err
	}
	both := maps.Clone(was)
	maps.Copy(both, is)
	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(both)) {
		from, to := was[path], is[path]
		if from.json != to.json && !filledIn(path, from.json, to.json) {
			changes = append(changes, Change{Path: path, From: from.shown(), To: to.shown()})
		}
	}
	return changes, nil
}

// field is a value with no objects in it, or a secret. The zero value is an absent one.
type field struct {
	json   string
	secret bool
}

func (f field) shown() string {
	if f.secret {
		return Hidden
	}
	return f.json
}

type fields map[string]field

func fieldsOf(definition []byte) (fields, error) {
	var doc map[string]any
	if kjson.Unmarshal(definition, &doc) != nil {
		return nil, errNotObject // The decoder's own error may quote a secret.
	}
	delete(doc, "id")
	delete(doc, "instances")
	all := fields{}
	all.add("", doc)
	return all, nil
}

func (f fields) add(path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, inner := range value {
			if isSecret(path, key, value) {
				f[join(path, key)] = field{json: encode(inner), secret: true}
			} else {
				f.add(join(path, key), inner)
			}
		}
	case []any:
		if slices.ContainsFunc(value, isObject) {
			for i, inner := range value {
				f.add(fmt.Sprintf("%s[%d]", path, i), inner)
			}
		} else if len(value) > 0 {
			f[path] = field{json: encode(value)}
		}
	default:
		f[path] = field{json: encode(value), secret: path == "env"}
	}
}

// isSecret also covers the variables that Docker is given as parameters, a registry's password, and the labels that hold a login.
func isSecret(path, key string, holder map[string]any) bool {
	if strings.HasPrefix(path, "container.docker.parameters[") {
		return key == "value" && (holder["key"] == "env" || holder["key"] == "e")
	}
	return (path == "labels" && labels.Secret(key)) || path == "env" || path == "container.docker.credential"
}

func isObject(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

var plainKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// join quotes a key that could be taken for a path, so that no two fields have the same.
func join(path, key string) string {
	if !plainKey.MatchString(key) {
		key = encode(key)
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

// encode leaves the & and > of a shell command as they are.
func encode(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	return string(terminal.EscapeJSON(bytes.TrimSpace(text.Bytes())))
}
